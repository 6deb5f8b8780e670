"""The public part of a request, which enters the trace."""

from dataclasses import dataclass, replace
from typing import Self

from .ed25519 import Key, is_signed
from .wire import Reader, encode_name, label, require, sha256

PLAIN, WITH_WINDOW = 1, 2
"""The versions of a request. The second signs an earliest and a latest time."""


@dataclass(frozen=True)
class SignedRequest:
    method: str
    commitment: int
    expiry: int
    window: tuple[int, int] | None
    caller: bytes
    signature: bytes

    @classmethod
    def sign(
        cls,
        key: Key,
        service: bytes,
        method: str,
        commitment: int,
        expiry: int,
        window: tuple[int, int] | None = None,
    ) -> Self:
        unsigned = cls(method, commitment, expiry, window, key.public, b"")
        return replace(unsigned, signature=key.sign(unsigned._message(service)))

    @classmethod
    def read(cls, reader: Reader) -> Self:
        version = reader.version(WITH_WINDOW)
        method, commitment, expiry = reader.name(), reader.element(), reader.number(8)
        window = (reader.number(8), reader.number(8)) if version == WITH_WINDOW else None
        return cls(method, commitment, expiry, window, reader.key(), reader.signature())

    def encode(self) -> bytes:
        version = WITH_WINDOW if self.window else PLAIN
        return bytes([version]) + self._terms() + self.caller + self.signature

    def id(self, service: bytes) -> bytes:
        return sha256(label("request-id") + service + self._terms() + self.caller)

    def verify(self, service: bytes) -> None:
        holds = is_signed(self.caller, self._message(service), self.signature)
        require(holds, "V13", "the request is not signed by its caller for this service")

    def _message(self, service: bytes) -> bytes:
        return label("request") + service + self._terms()

    def _terms(self) -> bytes:
        limits = b"".join(number.to_bytes(8) for number in (self.expiry, *(self.window or ())))
        return encode_name(self.method) + self.commitment.to_bytes(32) + limits
