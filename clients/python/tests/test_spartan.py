"""The curve, the commitments and the release of the Spartan backend."""

import json
import random
import unittest
from dataclasses import replace

from example import ERA, METHOD, REQUEST, SERVICE, WALLET, R, answer, leaves, number, raw

from sumac_client import BadAnswer, hashes, layouts, pedersen
from sumac_client.client import check_reply
from sumac_client.curve import IDENTITY, Point, Q, combine
from sumac_client.hashes import P
from sumac_client.service_pb2 import SubmitRequest


def release(version: int, rest: bytes) -> bytes:
    schema = json.dumps({"methods": [{"name": "transfer", **METHOD}]}).encode()
    return bytes([version]) + len(schema).to_bytes(4) + schema + rest


SPARTAN = layouts.Release.decode(release(2, b"\x01\x01the circuits"))


class Curve(unittest.TestCase):
    def test_addition_takes_identity_equal_and_opposite_points(self) -> None:
        base = pedersen.generator(b"G", 0)
        scalars = [0, 1, 2, P - 1, P - 2, random.Random(0).randrange(P)]
        multiples = {scalar: combine([(scalar, base)]) for scalar in scalars}
        for a in scalars:
            for b in scalars:
                with self.subTest((a, b)):
                    total = multiples[a].plus(multiples[b])
                    self.assertEqual(total.compress(), combine([((a + b) % P, base)]).compress())
                    # (0, 0, 0), which an incomplete law gives, would pass for the identity.
                    self.assertNotEqual(total.y, 0)
        self.assertEqual(combine([(P, base)]).compress(), IDENTITY.compress())
        self.assertEqual(multiples[P - 1].compress(), Point(base.x, Q - base.y, 1).compress())

    def test_only_the_flag_tells_a_point_from_its_opposite(self) -> None:
        self.assertEqual(Point.above(1), Point(1, 2, 1))
        self.assertIsNone(Point.above(0))
        self.assertEqual(Point(1, 2, 1).compress(), b"\x01" + bytes(31))
        self.assertEqual(Point(1, Q - 2, 1).compress(), b"\x01" + bytes(30) + b"\x80")


class WorkedExample(unittest.TestCase):
    def test_each_step_of_both_commitments(self) -> None:
        blocks = hashes.pack_response(0, [(750, 64)])
        blinding = pedersen.response_blinding(R, raw("spartan.id"), blocks)
        commitment = SPARTAN.commit_request(R, leaves())
        signed = layouts.sign_request(WALLET.key("alice"), SERVICE, "transfer", commitment, 1000)
        for name, value in {
            "generator.G0": pedersen.generator(b"G", 0).compress(),
            "generator.G1": pedersen.generator(b"G", 1).compress(),
            "generator.H": pedersen.generator(b"H", 0).compress(),
            "request.point": pedersen.point(R, hashes.pack_request(leaves())),
            "request.spartan": commitment.to_bytes(32),
            "spartan.id": signed[1],
            "response.block0": blocks[0].to_bytes(32),
            "response.blinding": blinding.to_bytes(32),
            "response.point": pedersen.point(blinding, blocks),
            "response.spartan": pedersen.commit(blinding, blocks).to_bytes(32),
        }.items():
            with self.subTest(name):
                self.assertEqual(value, raw(name))

    def test_the_identity_and_a_long_vector(self) -> None:
        self.assertEqual(pedersen.point(0, [0]), raw("identity.point"))
        self.assertEqual(SPARTAN.commit_request(0, []), number("identity.spartan"))
        self.assertEqual(pedersen.point(P - 1, range(P - 1, P - 21, -1)), raw("long.point"))

    def test_the_reply_is_accepted_and_no_lie_is(self) -> None:
        era, receipt = replace(ERA, release=SPARTAN), raw("spartan.receipt")
        request = replace(REQUEST, id=raw("spartan.id"))
        self.assertEqual(check_reply(SERVICE, [era], request, answer(receipt=receipt)).result, 750)
        other_r = replace(request, message=SubmitRequest(blinding=(R + 1).to_bytes(32)))
        lies = [
            (era, request, answer(result=751, receipt=receipt)),
            (era, request, answer(result=750 + P, receipt=receipt)),
            (era, request, answer(status=1, receipt=receipt)),
            (era, other_r, answer(receipt=receipt)),
            # Each backend's receipt, from a service of the other.
            (ERA, request, answer(receipt=receipt)),
            (era, REQUEST, answer()),
        ]
        for position, (in_force, sent, reply) in enumerate(lies):
            with self.subTest(position), self.assertRaisesRegex(BadAnswer, "response is not"):
                check_reply(SERVICE, [in_force], sent, reply)


class Releases(unittest.TestCase):
    def test_version_1_is_groth16_whatever_follows_the_suite(self) -> None:
        groth16 = layouts.Release.decode(release(1, b"\x01\x01the keys"))
        self.assertEqual(groth16.commit_request(R, leaves()), number("request.mimc"))

    def test_what_this_client_does_not_know_is_named(self) -> None:
        for encoded, cause in [
            (release(0, b"\x01\x01"), "version 0"),
            (release(3, b"\x01\x01"), "version 3"),
            (release(2, b"\x01\x02"), "backend 2"),
            (release(2, b"\x01"), "cut short"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(BadAnswer, cause):
                layouts.Release.decode(encoded)
