"""The curve and the commitments of the Spartan backend."""

import random
import unittest

from example import SERVICE, SPARTAN, R, leaves, number, raw, signed

from sumac_client import hashes, pedersen
from sumac_client.curve import IDENTITY, Point, Q, combine
from sumac_client.hashes import P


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
        for name, value in {
            "generator.G0": pedersen.generator(b"G", 0).compress(),
            "generator.G1": pedersen.generator(b"G", 1).compress(),
            "generator.H": pedersen.generator(b"H", 0).compress(),
            "request.point": pedersen.point(R, hashes.pack_request(leaves())),
            "request.spartan": commitment.to_bytes(32),
            "spartan.id": signed(SPARTAN).id(SERVICE),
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
