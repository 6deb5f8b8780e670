"""The layouts of queries and history, and the checks of their answers: V67 and V68."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self, TypeVar

from .charter import Charter
from .disclosure import Opening
from .ed25519 import Key, is_signed
from .reply import Disclosed, check_disclosure
from .response import Response
from .values import Value
from .wire import VERSION, Reader, Violation, encode_leaves, encode_name, label, require, sha256

MAX_PAGE = 1000
MAX_WAIT_SECONDS = 30

T = TypeVar("T")


@dataclass(frozen=True)
class Answer:
    """What the operator says that a query would answer. It is signed, and no audit covers it."""

    as_of: int
    """The last `seq` whose effects it saw, or 0."""
    result: Value | None = field(repr=False)
    rejected: str | None = field(repr=False)
    time: int | None


@dataclass(frozen=True)
class HistoryPage:
    """A stretch of an address's history. Only the operator's word says that none is left out."""

    requests: Sequence[Disclosed]
    """The address's own requests and the accepted ones that notified it, by rising `seq`."""
    through: int
    """The last `seq` that was searched. The next page is the one after this."""
    has_more: bool
    """Whether requests beyond that had run already. A page may be empty and still have more."""
    kept_after: int
    """The service keeps no request up to this `seq`."""


@dataclass(frozen=True, repr=False)
class Question:
    kind: str
    encoded: bytes

    @classmethod
    def query(cls, method: str, arguments: Sequence[int]) -> Self:
        return cls("query", encode_name(method) + encode_leaves(arguments))

    @classmethod
    def history(cls, after: int, limit: int, wait: int) -> Self:
        if not 0 <= after < 1 << 64:
            raise ValueError("`after` is a seq, or 0")
        if not 1 <= limit <= MAX_PAGE:
            raise ValueError(f"a page has a limit of 1 to {MAX_PAGE} requests")
        if not 0 <= wait <= MAX_WAIT_SECONDS:
            raise ValueError(f"a server waits from 0 to {MAX_WAIT_SECONDS} seconds")
        return cls("history", after.to_bytes(8) + limit.to_bytes(4) + bytes([wait]))

    def sign(
        self, key: Key, service: bytes, challenge: bytes, nonce: bytes, expiry: int
    ) -> "SignedRead":
        terms = key.public + challenge + nonce + expiry.to_bytes(8) + self.encoded
        message = label(self.kind) + service + terms
        answer_start = label(f"{self.kind}-answer") + sha256(message)
        return SignedRead(VERSION + terms + key.sign(message), answer_start)


@dataclass(frozen=True, repr=False)
class SignedRead:
    encoded: bytes
    answer_start: bytes
    """What the operator signs before its answer to this very read."""

    def check_answer(self, charter: Charter, name: str, reply: bytes) -> Answer:
        as_of, time, response = self._open(charter, reply, _read_answer)
        if (method := charter.latest.release.schema.methods.get(name)) is None:
            raise Violation("V11", "the answer is of a method that the service does not have")
        return Answer(as_of, *response.named(method, "V1"), time)

    def check_page(self, charter: Charter, after: int, reply: bytes) -> HistoryPage:
        kept_after, through, has_more, openings = self._open(charter, reply, _read_page)
        seqs = [after, *(opening.receipt.outcome.seq for opening in openings)]
        rises = all(a < b for a, b in pairwise(seqs)) and seqs[-1] <= through
        require(rises, "V68", "the page of history is out of order")
        require(through > after or not has_more, "V68", "the page of history gets no further")
        requests = [check_disclosure(charter, opening) for opening in openings]
        return HistoryPage(requests, through, has_more, kept_after)

    def _open(self, charter: Charter, reply: bytes, read: Callable[[Reader], T]) -> T:
        reader = Reader(reply, "the answer")
        reader.version()
        answer, encoded, signature = read(reader), reader.since(1), reader.signature()
        reader.finish()
        holds = is_signed(charter.latest.operator, self.answer_start + encoded, signature)
        require(holds, "V67", "the operator did not sign this answer for this read")
        return answer


def _read_answer(reader: Reader) -> tuple[int, int | None, Response]:
    return reader.number(8), reader.number(8) if reader.flag() else None, Response.read(reader)


def _read_page(reader: Reader) -> tuple[int, int, bool, Sequence[Opening]]:
    return reader.number(8), reader.number(8), reader.flag(), reader.items(Opening.read, MAX_PAGE)
