"""What a client has learned of its service, and the checking of answers against that."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from threading import Lock
from typing import TypeVar

from .charter import Charter
from .connection import Connection
from .errors import BadAnswer, Refused, Unreachable
from .reply import Reply, check_reply
from .request import Request, opening_of
from .service_pb2 import DescribeReply, DescribeRequest, SubmitReply
from .wire import MAX_SEQ, Violation

T = TypeVar("T")


@dataclass(frozen=True)
class Description:
    charter: Charter
    next_seq: int
    challenge: bytes
    """A server of the first release has none."""


class Remote:
    def __init__(self, connection: Connection, service: bytes) -> None:
        self._connection, self._service = connection, service
        self._lock = Lock()
        self._known: Description | None = None

    def known(self) -> Description:
        return self._known or self.refresh()

    def refresh(self) -> Description:
        """Learns of the governor's changes, and how far the service has come."""
        told = self._connection.read("Describe", lambda: DescribeRequest(brief=True), DescribeReply)
        try:
            charter = Charter.decode(self._service, told.genesis, told.amendments)
        except Violation as violation:
            raise BadAnswer(str(violation)) from None
        if told.next_seq > MAX_SEQ:
            raise BadAnswer("the next seq is out of range")
        with self._lock:
            # A server that leaves amendments out must not bring a replaced key back.
            if self._known and len(self._known.charter.eras) > len(charter.eras):
                charter = self._known.charter
            self._known = Description(charter, told.next_seq, told.challenge)
            return self._known

    def checked(self, check: Callable[[Charter], T]) -> T:
        """An answer that fails gets a second chance, since the governor may have acted."""
        with suppress(Violation):
            return check(self.known().charter)
        try:
            return check(self.refresh().charter)
        except Violation as violation:
            raise BadAnswer(str(violation)) from None

    def reply(self, request: Request, answer: SubmitReply) -> Reply:
        request._sendings.answered()
        try:
            reply = self.checked(lambda it: check_reply(it, opening_of(request.message, answer)))
        except Refused as error:
            raise Unreachable(
                f"the request may have run: its reply cannot be checked ({error.kind})"
            ) from None
        with self._lock:
            if self._known and self._known.next_seq <= reply.seq:
                self._known = replace(self._known, next_seq=reply.seq + 1)
        return reply
