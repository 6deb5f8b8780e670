"""Many requests in order, without a round trip for each."""

from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice
from queue import SimpleQueue
from threading import Timer
from typing import Self, cast

import grpc

from .connection import Connection
from .reply import Reply
from .request import Request
from .retry import Retry
from .service_pb2 import SubmitReply, SubmitRequest
from .status import Status

WINDOW = 512
"""The most requests that are taken and not yet answered."""


class _Call:
    """One gRPC call, which has been handed the first `sent` of the unanswered requests."""

    def __init__(self, connection: Connection) -> None:
        outgoing: SimpleQueue[SubmitRequest | None] = SimpleQueue()
        self._outgoing, self._timeout, self.sent = outgoing, connection.timeout, 0
        self._replies = connection.open_stream(iter(outgoing.get, None))
        # However the call ends, grpcio's thread must not wait for more requests.
        self._replies.add_callback(lambda: outgoing.put(None))

    def send(self, request: Request) -> None:
        request._sendings.begin()
        self.sent += 1
        self._outgoing.put(request.message)

    def receive(self) -> SubmitReply | Status:
        # gRPC's own deadline would be for the whole stream.
        timer = Timer(self._timeout, self.close)
        timer.start()
        try:
            return cast(SubmitReply, next(self._replies))
        except StopIteration:
            return Status(grpc.StatusCode.UNAVAILABLE, "the server ended the stream")
        except grpc.RpcError as error:
            if self._replies.cancelled():
                return Status(grpc.StatusCode.DEADLINE_EXCEEDED, "no reply came in time")
            return Status.of(error).on_stream()
        finally:
            timer.cancel()

    def close(self) -> None:
        self._replies.cancel()
        self._outgoing.put(None)


class OrderedStream:
    """An iterator of the replies to requests that run in their order. See `Client.submit_ordered`.

    After an overload or a lost connection it sends the unanswered requests again, so each runs
    once and none overtakes another. An error is about the first of `unanswered`, as one of
    `Client.submit` is. Iterating further sends that one again.
    """

    def __init__(
        self,
        connection: Connection,
        check: Callable[[Request, SubmitReply], Reply],
        requests: Iterable[Request],
    ) -> None:
        self._connection, self._check, self._source = connection, check, iter(requests)
        self._unanswered: deque[Request] = deque()
        self._call: _Call | None = None

    @property
    def unanswered(self) -> list[Request]:
        """The requests that were taken and have no reply. Ask each if it `may_have_run`."""
        return list(self._unanswered)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the call. Requests that are under way may still run."""
        call, self._call = self._call, None
        if call:
            call.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Reply:
        try:
            self._unanswered.extend(islice(self._source, WINDOW - len(self._unanswered)))
            if not self._unanswered:
                raise StopIteration
            reply = self._check(self._unanswered[0], self._answer())
            self._unanswered.popleft()
        except BaseException:
            # The call may be out of step with the unanswered requests.
            self.close()
            raise
        return reply

    def _answer(self) -> SubmitReply:
        """What the server answers to the oldest request, on as many calls as it takes."""
        retry = Retry(self._connection.patience)
        while True:
            call = self._call = self._call or _Call(self._connection)
            for request in islice(self._unanswered, call.sent, None):
                call.send(request)
            if not isinstance(answer := call.receive(), Status):
                call.sent -= 1
                return answer
            self.close()
            # After a refusal, nothing later in the stream runs.
            for request in self._unanswered:
                request._sendings.ended(answer)
            self._unanswered[0]._sendings.raise_if_final(answer)
            retry.wait(answer)
