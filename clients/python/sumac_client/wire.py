"""What all signed layouts are made of. The rules have their numbers from docs/trace.md."""

import hashlib
from collections.abc import Callable, Sequence
from typing import TypeVar

from . import ed25519
from .hashes import P

VERSION = b"\x01"
MAX_LEAVES = 512
MAX_SEQ = (1 << 40) - 1

T = TypeVar("T")


class Violation(ValueError):
    """Bytes that break a rule."""

    def __init__(self, rule: str, reason: str) -> None:
        super().__init__(rule, reason)
        self.rule, self.reason = rule, reason

    def __str__(self) -> str:
        return f"{self.reason} (rule {self.rule})"


def require(holds: bool, rule: str, reason: str) -> None:
    if not holds:
        raise Violation(rule, reason)


def label(name: str) -> bytes:
    """What a hashed or signed message starts with."""
    return f"sumac/v1/{name}\0".encode()


def sha256(message: bytes) -> bytes:
    return hashlib.sha256(message).digest()


def encode_name(name: str) -> bytes:
    return bytes([len(name.encode())]) + name.encode()


def encode_leaves(leaves: Sequence[int]) -> bytes:
    return len(leaves).to_bytes(4) + b"".join(leaf.to_bytes(32) for leaf in leaves)


class Reader:
    """Reads `what` from the front of `data`, in its one encoding and within its bounds (V1)."""

    def __init__(self, data: bytes, what: str) -> None:
        self._data, self._what = data, what
        self.position = 0

    def malformed(self, problem: str) -> Violation:
        return Violation("V1", f"{self._what} {problem}")

    def take(self, size: int) -> bytes:
        start, self.position = self.position, self.position + size
        if self.position > len(self._data):
            raise self.malformed("is cut short")
        return self.since(start)

    def since(self, start: int) -> bytes:
        """What has been read from the position `start` on."""
        return self._data[start : self.position]

    def rest(self) -> bytes:
        return self.take(len(self._data) - self.position)

    def label(self, name: str) -> None:
        if self.take(len(label(name))) != label(name):
            raise self.malformed("does not start with its label")

    def version(self, latest: int = 1) -> int:
        if not 1 <= (version := self.number(1)) <= latest:
            raise self.malformed(f"is of version {version}; this client may be too old")
        return version

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def flag(self) -> bool:
        if (flag := self.number(1)) > 1:
            raise self.malformed("has a flag that is neither 0 nor 1")
        return bool(flag)

    def seq(self) -> int:
        if not 1 <= (seq := self.number(8)) <= MAX_SEQ:
            raise self.malformed(f"has a seq outside 1 to {MAX_SEQ}")
        return seq

    def element(self) -> int:
        if (element := self.number(32)) >= P:
            raise self.malformed("holds a number outside the field")
        return element

    def name(self) -> str:
        try:
            return self.take(self.number(1)).decode()
        except UnicodeDecodeError:
            raise self.malformed("has a name that is not UTF-8") from None

    def key(self) -> bytes:
        key = self.take(ed25519.KEY_BYTES)
        if ed25519.point(key) is None:
            raise self.malformed("holds a key that is not on the curve")
        require(ed25519.strong_point(key) is not None, "V2", f"{self._what} holds a weak key")
        return key

    def signature(self) -> bytes:
        return self.take(ed25519.SIGNATURE_BYTES)

    def items(self, read: Callable[["Reader"], T], limit: int) -> tuple[T, ...]:
        if (count := self.number(4)) > limit:
            raise self.malformed(f"has a list of more than {limit}")
        return tuple(read(self) for _ in range(count))

    def leaves(self, limit: int = MAX_LEAVES) -> tuple[int, ...]:
        return self.items(Reader.element, limit)

    def finish(self) -> None:
        if self.rest():
            raise self.malformed("has bytes left over")


def decode(read: Callable[[Reader], T], data: bytes, what: str) -> T:
    """Reads all of `data`."""
    reader = Reader(data, what)
    value = read(reader)
    reader.finish()
    return value
