"""A server's description of its service, and replies under it."""

import unittest
from typing import Any

from mock_server import ServerTest
from stand_in import (
    ALICE,
    GENESIS,
    OPERATOR,
    SERVICE,
    TRANSFER,
    amendment,
    genesis,
    payment,
    release,
)

from sumac_client import BadAnswer
from sumac_client.charter import Charter
from sumac_client.release import Release


class Descriptions(unittest.TestCase):
    def test_a_bound_genesis_has_its_registry_in_its_id(self) -> None:
        service, bound = genesis(release(), b"\x09" * 40)
        self.assertEqual(Charter.decode(service, bound, []).latest.operator, OPERATOR.public)
        with self.assertRaisesRegex(ValueError, "V3"):
            Charter.decode(service, genesis(release(), b"\x08" * 40)[1], [])

    def test_a_bad_genesis_is_refused_by_its_rule(self) -> None:
        for rule, (service, lie) in [
            ("V3", (bytes(32), GENESIS)),
            ("V4", (SERVICE, GENESIS + b"x")),
            ("V5", genesis(release(params=[{"name": "fee", "type": "bool"}]))),
        ]:
            with self.subTest(rule), self.assertRaisesRegex(ValueError, rf"{rule}\)"):
                Charter.decode(service, lie, [])

    def test_a_bad_amendment_is_refused_by_its_rule(self) -> None:
        for rule, lie in [
            ("V36", amendment(1, 0, ALICE, signer=OPERATOR)),
            ("V37", amendment(2, 0, ALICE)),
            ("V38", amendment(1, 0, release(rest=b"\x02\x01"))),
            ("V39", amendment(1, 0, release(layout={"key_bits": 9}))),
            ("V40", amendment(1, 0, release(tables=[]))),
            ("V41", amendment(1, 0, release(params=[{"name": "fee", "type": "bool"}]))),
            ("V42", amendment(1, 0, release(2, b"\x01\x01"))),
        ]:
            with self.subTest(rule), self.assertRaisesRegex(ValueError, rule):
                Charter.decode(SERVICE, GENESIS, [lie])

    def test_keys_rest_on_one_party_unless_two_contributed_or_there_are_none(self) -> None:
        for encoded, expected in [
            (release(1, b"\x01\x01"), True),
            (release(2, b"\x01\x00\x01"), True),
            (release(1, b"\x01\x02" + (1).to_bytes(4) + bytes(32)), True),
            (release(1, b"\x01\x02" + (2).to_bytes(4) + bytes(32)), False),
            (release(2, b"\x01\x01"), False),
        ]:
            self.assertEqual(Release.decode(encoded).rests_on_one_party, expected)

    def test_what_this_client_does_not_know_is_named(self) -> None:
        for encoded, cause in [
            (release(0), "version 0"),
            (release(3), "version 3"),
            (release(1, b"\x03"), "suite 3"),
            (release(2, b"\x01\x02"), "backend 2"),
            (release(2, b"\x01"), "cut short"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(ValueError, cause):
                Release.decode(encoded)

    def test_a_schema_cannot_ask_for_unbounded_work(self) -> None:
        deep: Any = "bool"
        for _ in range(200):
            deep = {"option": deep}
        for kind in [deep, {"array": ["bool", 10**12]}, {"bytes": 10**12}, {"uint": 10**12}]:
            with self.assertRaisesRegex(ValueError, "V6"):
                Release.decode(release(methods=[TRANSFER | {"result": kind}]))


class Replies(ServerTest):
    def test_a_handover_is_learned_and_cannot_be_withheld_again(self) -> None:
        requests = [self.sign(), self.sign()]
        self.server.description.amendments.append(amendment(1, 0, ALICE))
        self.server.operator = ALICE
        self.assertEqual(self.client.submit(requests[0]).seq, 1)
        del self.server.description.amendments[:]
        self.server.operator = OPERATOR
        with self.assertRaisesRegex(BadAnswer, "V53"):
            self.client.submit(requests[1])

    def test_a_reply_has_its_outputs_and_a_time_within_the_window(self) -> None:
        request = self.client.sign(ALICE, "timed", payment(), window=(3, 8))
        for time in (3, 8):
            self.server.outputs = (1, time)
            reply = self.client.submit(request)
            self.assertEqual((reply.published, reply.time), ({"fee": True}, time))
        lies = [((), "V70"), ((1, 2), "V70"), ((1, 9), "V70"), ((5,), "V12"), ((2, 5), "V12")]
        for self.server.outputs, rule in lies:
            with self.subTest(self.server.outputs), self.assertRaisesRegex(BadAnswer, rule):
                self.client.submit(request)

    def test_a_rejection_is_a_reply(self) -> None:
        reply = self.client.submit(self.sign(0))
        self.assertEqual((reply.result, reply.rejected), (None, "Zero"))
