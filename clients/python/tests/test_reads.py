"""Sending queries, and following history."""

from itertools import islice, repeat

from grpc import StatusCode
from mock_server import LOST, OVERLOADED, Fault, ServerTest
from stand_in import ALICE, WALLET, payment

from sumac_client import Answer, BadAnswer, Refused, Reply
from sumac_client.service_pb2 import ReadRequest
from sumac_client.wire import encode_leaves

STALE = Fault(StatusCode.FAILED_PRECONDITION, "stale")
ANSWER = (7).to_bytes(8) + b"\x00\x00" + encode_leaves([250])


def page(through: int, has_more: bool, *replies: Reply) -> bytes:
    start = bytes(8) + through.to_bytes(8) + bytes([has_more]) + len(replies).to_bytes(4)
    return start + b"".join(bytes(reply.disclosure) for reply in replies)


class Reads(ServerTest):
    def reads(self, rpc: str) -> list[bytes]:
        return [ReadRequest.FromString(message).signed for message in self.server.received[rpc]]

    def test_each_attempt_has_a_new_nonce_and_a_stale_challenge_is_replaced(self) -> None:
        self.sign()
        self.server.description.challenge = b"\x01" * 32
        self.server.cue("Query", [LOST, OVERLOADED, STALE])
        self.server.answers = iter([ANSWER])
        self.assertEqual(
            self.client.query(ALICE, "transfer", payment()), Answer(7, 250, None, None)
        )
        self.assertEqual([read[33] for read in self.reads("Query")], [0, 0, 0, 1])
        self.assertEqual(len({read[65:97] for read in self.reads("Query")}), 4)

    def test_a_server_that_refuses_its_own_challenges_is_given_up(self) -> None:
        self.server.cue("Query", repeat(STALE))
        self.assertRaises(BadAnswer, self.client.query, ALICE, "transfer", payment())

    def test_an_answer_under_another_key_is_refused(self) -> None:
        self.server.operator, self.server.answers = ALICE, iter([ANSWER])
        self.assertRaisesRegex(BadAnswer, "V67", self.client.query, ALICE, "transfer", payment())

    def test_a_refusal_or_an_old_server_is_named(self) -> None:
        for code in (StatusCode.FAILED_PRECONDITION, StatusCode.DATA_LOSS):
            self.server.cue("ReadHistory", [Fault(code)])
            self.assertRaisesRegex(Refused, code.name, self.client.history, ALICE)
        self.server.description.challenge = b""
        self.assertRaisesRegex(Refused, "too old", self.connect().history, ALICE)

    def test_a_question_out_of_bounds_is_not_sent(self) -> None:
        for bad in [{"after": -1}, {"limit": 0}, {"limit": 1001}, {"wait": 31}]:
            with self.subTest(bad), self.assertRaises(ValueError):
                self.client.history(ALICE, **bad)
        self.assertEqual(self.server.received, {})

    def test_following_asks_on_from_each_page_and_outlasts_an_outage(self) -> None:
        one, two = (self.client.submit(self.sign(amount)) for amount in (5, 0))
        self.server.answers = iter([page(1, True, one), page(1, False), page(9, False, two)])
        self.server.cue("ReadHistory", [None, None, LOST])
        pages = list(islice(self.client.follow(ALICE), 3))
        found = [(it.caller, it.arguments, it.reply) for got in pages for it in got.requests]
        alice = WALLET.address("alice")
        self.assertEqual(found, [(alice, payment(5), one), (alice, payment(0), two)])
        afters = [int.from_bytes(read[105:113]) for read in self.reads("ReadHistory")]
        self.assertEqual(afters, [0, 1, 1, 1])
