"""The ordered stream."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from threading import Event
from unittest.mock import patch

import grpc
from grpc import StatusCode
from mock_server import CODES, EXPIRED, LOST, NO_TOKEN, OVERLOADED, Fault, ServerTest

from sumac_client import BadAnswer, Refused, Reply, Request, Unreachable, ordered

WINDOW = 4


def wait_for_the_end(context: grpc.ServicerContext) -> None:
    ended = Event()
    if context.add_callback(ended.set):
        ended.wait()


class Ordered(ServerTest):
    def setUp(self) -> None:
        super().setUp()
        self.enterContext(patch.object(ordered, "WINDOW", WINDOW))
        self.requests = [self.sign(amount) for amount in range(1, 11)]

    def assert_ran_in_order(self, replies: Iterable[Reply]) -> None:
        found = [(reply.seq, reply.result) for reply in replies]
        self.assertEqual(found, [(number, number) for number in range(1, 11)])
        self.assertEqual(self.server.ran, [it.message.SerializeToString() for it in self.requests])

    def doubts(self) -> list[int]:
        return [number for number, it in enumerate(self.requests, 1) if it.may_have_run]

    def test_a_window_is_sent_before_any_reply_and_no_more_is_taken(self) -> None:
        def answer_late(messages: Iterator[bytes], _: object) -> Iterator[bytes]:
            return map(self.server.run, chain(list(islice(messages, WINDOW)), messages))

        self.server.stream, source = answer_late, iter(self.requests)
        stream = self.client.submit_ordered(source)
        first = next(stream)
        self.assertEqual(stream.unanswered, self.requests[1:WINDOW])
        self.assertEqual(self.doubts(), [1, 2, 3, 4])
        self.assert_ran_in_order([first, *stream])
        self.assertEqual(stream.unanswered, [])

    def test_no_requests_make_no_call(self) -> None:
        self.assertEqual(list(self.client.submit_ordered([])), [])
        self.assertEqual(self.server.received["SubmitOrdered"], [])

    def test_it_resumes_from_the_first_unanswered_request(self) -> None:
        self.server.cue("SubmitOrdered", [None, OVERLOADED, None, None, LOST, LOST, OVERLOADED])
        self.assert_ran_in_order(self.client.submit_ordered(self.requests))
        received = [self.server.ran.index(it) + 1 for it in self.server.received["SubmitOrdered"]]
        self.assertEqual(received, [1, 2, 2, 3, 4, 4, 4, 4, 5, 6, 7, 8, 9, 10])

    def test_a_stream_that_ends_early_is_opened_again(self) -> None:
        self.server.stream = lambda messages, _: map(self.server.run, islice(messages, 3))
        self.assert_ran_in_order(self.client.submit_ordered(self.requests))

    def test_a_reply_that_never_comes_times_out_and_is_asked_for_again(self) -> None:
        self.server.cue("SubmitOrdered", [None, wait_for_the_end])
        self.assert_ran_in_order(self.connect(timeout=0.3).submit_ordered(self.requests))

    def test_after_a_refusal_nothing_later_has_run_and_the_stream_can_go_on(self) -> None:
        self.server.cue("SubmitOrdered", [None, None, OVERLOADED, NO_TOKEN])
        stream = self.client.submit_ordered(self.requests)
        replies = list(islice(stream, 2))
        self.assertRaisesRegex(Refused, "UNAUTHENTICATED", next, stream)
        self.assertEqual((stream.unanswered, self.doubts()), (self.requests[2:6], [1, 2]))
        self.assert_ran_in_order([*replies, *stream])

    def test_replies_that_wait_to_be_read_come_before_the_refusal_that_follows_them(self) -> None:
        # If grpcio dropped them, a request that has run would be called refused.
        ended = Event()

        def refuse(context: grpc.ServicerContext) -> None:
            context.add_callback(ended.set)
            EXPIRED(context)

        self.server.cue("SubmitOrdered", [None, None, None, refuse])
        stream = self.client.submit_ordered(self.requests)
        next(stream)
        self.assertTrue(ended.wait(60))
        self.assertRaises(Refused, list, stream)
        self.assertEqual((stream.unanswered[0], self.doubts()), (self.requests[3], [1, 2, 3]))

    def test_no_code_is_believed_without_the_services_trailer(self) -> None:
        client = self.connect(patience=0)
        for code in CODES:
            self.requests = [self.sign() for _ in range(6)]
            self.server.cue("SubmitOrdered", [None, Fault(code)])
            with self.subTest(code), self.assertRaises(Unreachable):
                list(client.submit_ordered(self.requests))
            self.assertEqual(self.doubts(), [1, 2, 3, 4, 5])

    def test_a_refusal_does_not_settle_what_a_lost_stream_carried(self) -> None:
        self.server.cue("SubmitOrdered", [LOST, None, None, NO_TOKEN])
        self.assertRaises(Unreachable, list, self.client.submit_ordered(self.requests))
        self.assertEqual(self.doubts(), [1, 2, 3, 4])

    def test_an_expiry_settles_only_its_own_request(self) -> None:
        self.server.cue("SubmitOrdered", [LOST, EXPIRED])
        self.assertRaises(Refused, list, self.client.submit_ordered(self.requests))
        self.assertEqual(self.doubts(), [2, 3, 4])

    def test_a_reply_that_is_gone_ends_the_stream_in_doubt(self) -> None:
        self.server.cue("SubmitOrdered", [Fault(StatusCode.DATA_LOSS, has_origin=True)])
        self.assertRaisesRegex(Unreachable, "gone", list, self.client.submit_ordered(self.requests))
        self.assertEqual(self.doubts(), [1, 2, 3, 4])

    def test_replies_in_another_order_are_refused(self) -> None:
        self.server.stream = lambda sent, _: map(self.server.run, reversed(list(islice(sent, 2))))
        stream = self.client.submit_ordered(self.requests)
        self.assertRaisesRegex(BadAnswer, "V54", next, stream)
        self.assertEqual(stream.unanswered, self.requests[:WINDOW])

    def test_the_patience_is_for_each_reply(self) -> None:
        self.server.cue("SubmitOrdered", chain.from_iterable(repeat([LOST, None])))
        self.assert_ran_in_order(self.connect(patience=0.01).submit_ordered(self.requests))

    def test_an_error_in_the_source_loses_no_request_that_was_taken(self) -> None:
        def source() -> Iterator[Request]:
            yield from self.requests
            raise KeyError("a bad row")

        stream = self.client.submit_ordered(source())
        replies = list(islice(stream, 7))
        self.assertRaises(KeyError, next, stream)
        self.assert_ran_in_order([*replies, *stream])

    def test_closing_ends_the_call_and_leaves_what_was_sent_in_doubt(self) -> None:
        ended = Event()

        def watch(context: grpc.ServicerContext) -> None:
            context.add_callback(ended.set)

        self.server.cue("SubmitOrdered", [watch])
        with self.client.submit_ordered(self.requests) as stream:
            next(stream)
        self.assertTrue(ended.wait(60))
        self.assertEqual(self.doubts(), [1, 2, 3, 4])
