"""What a method answers: a result, or a reason for a rejection."""

from dataclasses import dataclass
from typing import Self

from . import values
from .hashes import Leaf
from .schema import Method
from .values import Value
from .wire import Reader, Violation, encode_leaves


@dataclass(frozen=True, repr=False)
class Response:
    status: int
    """0, or the position of the reason, from 1."""
    result: tuple[int, ...]

    @classmethod
    def read(cls, reader: Reader) -> Self:
        status = reader.number(1)
        return cls(status, () if status else reader.leaves())

    def encode(self) -> bytes:
        return bytes([self.status]) + (b"" if self.status else encode_leaves(self.result))

    def named(self, method: Method, rule: str) -> tuple[Value, str | None]:
        """The result and the reason. It breaks `rule` unless it is a response of `method`."""
        try:
            if self.status:
                return None, method.reasons[self.status - 1]
            return values.read(method.result, self.result), None
        except (IndexError, ValueError):
            raise Violation(rule, "the response is not one of this method's") from None

    def committed(self, method: Method) -> list[Leaf]:
        """The leaves that stand for the result in a commitment."""
        if self.status:
            return [(0, width) for width in values.widths(method.result)]
        return values.fit(method.result, self.result)
