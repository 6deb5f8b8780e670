"""The operator's signed promise of a request's outcome."""

from dataclasses import dataclass
from typing import Self

from .ed25519 import is_signed
from .wire import VERSION, Reader, encode_leaves, label

MAX_OUTPUTS = 255


@dataclass(frozen=True)
class Outcome:
    seq: int
    request: bytes
    response: int
    outputs: tuple[int, ...]

    @classmethod
    def read(cls, reader: Reader) -> Self:
        return cls(reader.seq(), reader.take(32), reader.element(), reader.leaves(MAX_OUTPUTS))

    def encode(self) -> bytes:
        place = self.seq.to_bytes(8) + self.request
        return place + self.response.to_bytes(32) + encode_leaves(self.outputs)


@dataclass(frozen=True)
class Receipt:
    service: bytes
    outcome: Outcome
    signature: bytes

    @classmethod
    def read(cls, reader: Reader) -> Self:
        reader.version()
        return cls(reader.take(32), Outcome.read(reader), reader.signature())

    def encode(self) -> bytes:
        return VERSION + self.service + self.outcome.encode() + self.signature

    def is_signed_by(self, operator: bytes) -> bool:
        message = label("receipt") + self.service + self.outcome.encode()
        return is_signed(operator, message, self.signature)
