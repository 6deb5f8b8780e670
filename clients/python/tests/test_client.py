"""Holds the client against the worked example, and against a server that fails on cue."""

import unittest
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, repeat
from unittest.mock import patch

import grpc
from example import ERA, EXAMPLE, REQUEST, SERVICE, WALLET, R, answer, leaves, number, raw

from sumac_client import (
    BadAnswer,
    Client,
    Refused,
    Unreachable,
    Value,
    address,
    hashes,
    layouts,
)
from sumac_client.client import check_reply


class WorkedExample(unittest.TestCase):
    def test_commitments_under_both_suites(self) -> None:
        for suite in hashes.SUITES.values():
            request = hashes.commit_request(suite, R, leaves())
            response = hashes.commit_response(suite, R, 0, [(750, 64)])
            self.assertEqual(request, number(f"request.{suite.__name__}"))
            self.assertEqual(response, number(f"response.{suite.__name__}"))

    def test_every_width_of_poseidon(self) -> None:
        total = sum(hashes.poseidon(2, range(1, n + 1)) for n in range(1, 14))
        self.assertEqual(total % hashes.P, number("poseidon.sum"))

    def test_the_signed_request(self) -> None:
        self.assertEqual(WALLET.address("bob"), EXAMPLE["bob"])
        key, commitment = WALLET.key("alice"), number("request.mimc")
        signed = layouts.sign_request(key, SERVICE, "transfer", commitment, 1000)
        self.assertEqual(signed, (raw("signed"), raw("request.id")))

    def test_the_reply_is_accepted_and_no_lie_is(self) -> None:
        reply = check_reply(SERVICE, [ERA], REQUEST, answer())
        self.assertEqual((reply.seq, reply.result, reply.rejected), (9, 750, None))
        handed_over = replace(ERA, last_seq=8, operator=WALLET.key("other").public)
        lies = [
            (SERVICE, [ERA], REQUEST, answer(result=751)),
            (SERVICE, [ERA], REQUEST, answer(result=750 + hashes.P)),
            (SERVICE, [ERA], REQUEST, answer(status=1)),
            (SERVICE, [ERA], REQUEST, answer(status=2)),
            (SERVICE, [ERA], REQUEST, answer(receipt=raw("receipt")[:-1])),
            (SERVICE, [ERA], replace(REQUEST, id=bytes(32)), answer()),
            (SERVICE, [ERA], replace(REQUEST, expiry=8), answer()),
            (SERVICE, [ERA, handed_over], REQUEST, answer()),
            (bytes(32), [ERA], REQUEST, answer()),
        ]
        for position, lie in enumerate(lies):
            with self.subTest(position), self.assertRaises(BadAnswer):
                check_reply(*lie)

    def test_bad_arguments_are_refused(self) -> None:
        bob = EXAMPLE["bob"]
        bad: list[dict[str, Value]] = [{"amount": n} for n in (-1, 1 << 128, True, "5")]
        bad += [{"to": text} for text in ("bob", bob[:-1], bob.replace("7", "8"), bob + "q")]
        bad += [{"asset": "TOOLONG"}, {"memo": 1}]
        for changes in bad:
            with self.subTest(changes), self.assertRaises(ValueError):
                leaves(**changes)
        self.assertEqual(address.to_leaf(bob.upper()), number("bob.bytes"))


Fault = tuple[grpc.StatusCode, str]
LOST = (grpc.StatusCode.UNAVAILABLE, "")
OVERLOADED = (grpc.StatusCode.RESOURCE_EXHAUSTED, "overloaded")
CODES = [code for code in grpc.StatusCode if code != grpc.StatusCode.OK]


class Retries(unittest.TestCase):
    def connect(self, faults: Iterable[Fault | None], patience: float) -> Client:
        """A client of a server that fails in these ways first. `None` is a garbled reply."""
        self.received: list[bytes] = []
        script = iter(faults)

        def handle(message: bytes, context: grpc.ServicerContext) -> bytes:
            self.received.append(message)
            for fault in script:
                if fault is None:
                    return answer(result=751).SerializeToString()
                code, refusal = fault
                if refusal:
                    context.set_trailing_metadata(
                        (("sumac-refusal", refusal), ("sumac-retry-after-ms", "1"))
                    )
                context.abort(code, "on cue")
            return answer().SerializeToString()

        handler = grpc.method_handlers_generic_handler(
            "sumac.v1.Sumac",
            {rpc: grpc.unary_unary_rpc_method_handler(handle) for rpc in ("Submit", "Describe")},
        )
        server = grpc.server(ThreadPoolExecutor(1), [handler])
        url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        self.addCleanup(server.stop, None)
        client = self.enterContext(Client(url, service=SERVICE.hex(), patience=patience))
        client._eras = [ERA]
        return client

    def test_the_same_request_is_sent_again(self) -> None:
        faults = [OVERLOADED, LOST, (grpc.StatusCode.UNIMPLEMENTED, "")]
        self.assertEqual(self.connect(faults, patience=30).submit(REQUEST).result, 750)
        self.assertEqual(self.received, [REQUEST.message.SerializeToString()] * 4)

    def test_a_refusal_of_every_sending_or_an_expiry_is_refused(self) -> None:
        code = grpc.StatusCode
        for faults, kind in [
            ([OVERLOADED, (code.UNAUTHENTICATED, "")], "UNAUTHENTICATED"),
            ([(code.FAILED_PRECONDITION, "")], "FAILED_PRECONDITION"),
            ([LOST, (code.FAILED_PRECONDITION, "expired")], "expired"),
        ]:
            with self.subTest(kind), self.assertRaisesRegex(Refused, kind):
                self.connect(faults, patience=30).submit(REQUEST)

    def test_no_status_after_a_lost_answer_is_a_refusal(self) -> None:
        too_early = (grpc.StatusCode.FAILED_PRECONDITION, "too-early")
        for fault in [too_early, *((code, "") for code in CODES)]:
            with self.subTest(fault), self.assertRaises(Unreachable):
                self.connect(chain([LOST], repeat(fault)), patience=0.1).submit(REQUEST)

    def test_no_status_that_keeps_a_reply_from_being_checked_is_a_refusal(self) -> None:
        for code in CODES:
            with self.subTest(code), self.assertRaises(Unreachable):
                self.connect([None, (code, "")], patience=0).submit(REQUEST)

    def test_a_request_remembers_a_lost_answer_when_it_is_submitted_again(self) -> None:
        client = self.connect([LOST, (grpc.StatusCode.UNAUTHENTICATED, "")], patience=0)
        with patch.object(client, "_describe", return_value=1):
            arguments: dict[str, Value] = {"asset": "USD", "to": EXAMPLE["bob"], "amount": 1}
            request = client.sign(WALLET.key("alice"), "transfer", arguments)
        for _ in range(2):
            with self.assertRaises(Unreachable):
                client.submit(request)

    def test_a_reply_that_is_gone_leaves_the_outcome_open(self) -> None:
        for fault in [
            (grpc.StatusCode.DATA_LOSS, ""),
            (grpc.StatusCode.ALREADY_EXISTS, ""),
            (grpc.StatusCode.FAILED_PRECONDITION, "forgotten"),
        ]:
            with self.subTest(fault), self.assertRaisesRegex(Unreachable, "may have run"):
                self.connect([fault], patience=30).submit(REQUEST)
