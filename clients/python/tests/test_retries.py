"""What is sent again, and what is said of a request that gets no reply."""

from itertools import chain, repeat

import grpc
from grpc import StatusCode
from mock_server import CODES, EXPIRED, LOST, NO_TOKEN, OVERLOADED, Fault, ServerTest

from sumac_client import Forgotten, Refused, Unreachable


class Retries(ServerTest):
    def test_the_same_request_is_sent_again(self) -> None:
        self.server.cue("Submit", [OVERLOADED, LOST, Fault(StatusCode.UNIMPLEMENTED)])
        self.assertEqual(self.client.submit(request := self.sign()).result, 250)
        self.assertEqual(self.server.received["Submit"], [request.message.SerializeToString()] * 4)

    def test_a_call_that_times_out_is_sent_again_under_the_defaults(self) -> None:
        def time_out(context: grpc.ServicerContext) -> None:
            self.clock.sleep(30)
            Fault(StatusCode.DEADLINE_EXCEEDED)(context)

        self.server.cue("Submit", [time_out])
        self.assertEqual(self.client.submit(self.sign()).seq, 1)
        self.server.cue("Submit", repeat(time_out))
        with self.assertRaisesRegex(Unreachable, "DEADLINE_EXCEEDED"):
            self.client.submit(self.sign())

    def test_a_reply_that_grpcio_cannot_decode_is_a_lost_answer(self) -> None:
        self.server.cue("Submit", [lambda _: b"\xff", NO_TOKEN])
        with self.assertLogs("grpc"), self.assertRaisesRegex(Unreachable, "another sending"):
            self.client.submit(self.sign())

    def test_an_overload_is_waited_out_without_patience(self) -> None:
        self.server.cue("Submit", [OVERLOADED] * 5)
        self.assertEqual(self.connect(patience=0).submit(self.sign()).seq, 1)

    def test_a_refusal_of_every_sending_or_an_expiry_is_refused(self) -> None:
        for faults, kind in [
            ([OVERLOADED, NO_TOKEN], "UNAUTHENTICATED"),
            ([Fault(StatusCode.FAILED_PRECONDITION)], "FAILED_PRECONDITION"),
            ([LOST, EXPIRED], "expired"),
        ]:
            self.server.cue("Submit", faults)
            with self.subTest(kind), self.assertRaisesRegex(Refused, kind):
                self.client.submit(request := self.sign())
            self.assertFalse(request.may_have_run)

    def test_no_status_after_a_lost_answer_is_a_refusal(self) -> None:
        too_early = Fault(StatusCode.FAILED_PRECONDITION, "too-early")
        misplaced = Fault(StatusCode.INVALID_ARGUMENT, "expired")
        client = self.connect(patience=0.2)
        for fault in [too_early, misplaced, *map(Fault, CODES)]:
            self.server.cue("Submit", chain([LOST], repeat(fault)))
            with self.subTest(fault), self.assertRaises(Unreachable):
                client.submit(request := self.sign())
            self.assertTrue(request.may_have_run)

    def test_a_request_that_had_a_reply_is_never_called_expired(self) -> None:
        self.server.cue("Submit", [None, EXPIRED])
        self.client.submit(request := self.sign())
        with self.assertRaises(Unreachable):
            self.client.submit(request)

    def test_no_status_that_keeps_a_reply_from_being_checked_is_a_refusal(self) -> None:
        request, client = self.sign(), self.connect(patience=0)
        for code in CODES:
            self.server.cue("Describe", [Fault(code)])
            with self.subTest(code), self.assertRaises(Unreachable):
                client.submit(request)

    def test_a_request_remembers_a_lost_answer_when_it_is_submitted_again(self) -> None:
        request, client = self.sign(), self.connect(patience=0)
        self.server.cue("Submit", [LOST, NO_TOKEN])
        for _ in range(2):
            with self.assertRaises(Unreachable):
                client.submit(request)

    def test_a_reply_that_is_gone_leaves_the_outcome_open(self) -> None:
        for fault, error in [
            (Fault(StatusCode.DATA_LOSS), Unreachable),
            (Fault(StatusCode.ALREADY_EXISTS), Unreachable),
            (Fault(StatusCode.FAILED_PRECONDITION, "forgotten"), Forgotten),
        ]:
            self.server.cue("Submit", [fault])
            with self.subTest(fault), self.assertRaisesRegex(error, "may have run"):
                self.client.submit(request := self.sign())
            self.assertTrue(request.may_have_run)
