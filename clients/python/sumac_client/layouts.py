"""The signed byte layouts."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from Crypto.Signature import eddsa

from . import hashes, pedersen
from .errors import BadAnswer
from .hashes import SUITES, Hash, Leaf
from .wallet import Key, label

VERSION = b"\x01"
WITH_WINDOW = b"\x02"
"""The version of a request that signs an earliest and a latest time."""
FIRST_RELEASE, NAMED_RELEASE = 1, 2
"""The versions of a release. The second names its backend."""
GROTH16, SPARTAN = 0, 1
SIGNATURE_BYTES = 64
BINDING_BYTES = 32 + 8
"""What a genesis that names a registry adds to its header: that registry's id, and a floor."""


def _sha256(message: bytes) -> bytes:
    return hashlib.sha256(message).digest()


def _verify(key: bytes, message: bytes, signature: bytes, what: str) -> None:
    try:
        eddsa.new(eddsa.import_public_key(key), "rfc8032").verify(message, signature)
    except ValueError:
        raise BadAnswer(f"{what} has a bad signature") from None


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, size: int) -> bytes:
        if size > len(self.rest):
            raise BadAnswer("a message is cut short")
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def leaves(self) -> list[int]:
        return [self.number(32) for _ in range(self.number(4))]

    def expect(self, version: bytes) -> None:
        if self.take(len(version)) != version:
            raise BadAnswer("a message is not of version 1; this client may be too old")


def sign_request(
    key: Key,
    service: bytes,
    method: str,
    commitment: int,
    expiry: int,
    *,
    window: tuple[int, int] | None = None,
) -> tuple[bytes, bytes]:
    """The signed request, and its id."""
    terms = bytes([len(method)]) + method.encode() + commitment.to_bytes(32)
    terms += b"".join(number.to_bytes(8) for number in (expiry, *(window or ())))
    version = WITH_WINDOW if window else VERSION
    signed = version + terms + key.public + key.sign(label("request") + service + terms)
    return signed, _sha256(label("request-id") + service + terms + key.public)


def window(signed: bytes) -> tuple[int, int] | None:
    """The earliest and the latest time of a signed request, if it has them."""
    if not signed.startswith(WITH_WINDOW):
        return None
    read = _Reader(signed[2 + signed[1] + 32 + 8 :])
    return read.number(8), read.number(8)


@dataclass(frozen=True)
class Receipt:
    service: bytes
    seq: int
    request: bytes
    response: int
    published: list[int]
    encoded: bytes

    @classmethod
    def decode(cls, encoded: bytes) -> Self:
        read = _Reader(encoded)
        read.expect(VERSION)
        service, seq, request = read.take(32), read.number(8), read.take(32)
        receipt = cls(service, seq, request, read.number(32), read.leaves(), encoded)
        if len(read.rest) != SIGNATURE_BYTES or seq == 0:
            raise BadAnswer("the receipt is malformed")
        return receipt

    def verify(self, operator: bytes) -> None:
        promise, signature = self.encoded[1:-SIGNATURE_BYTES], self.encoded[-SIGNATURE_BYTES:]
        _verify(operator, label("receipt") + promise, signature, "the receipt")


@dataclass(frozen=True)
class Release:
    methods: Mapping[str, Mapping[str, Any]]
    suite: Hash
    is_spartan: bool = False

    @classmethod
    def decode(cls, encoded: bytes) -> Self:
        read = _Reader(encoded)
        version = read.number(1)
        if version not in (FIRST_RELEASE, NAMED_RELEASE):
            raise BadAnswer(f"a release is of version {version}; this client may be too old")
        schema, suite = json.loads(read.take(read.number(4))), read.number(1)
        if suite not in SUITES:
            raise BadAnswer(f"hash suite {suite} is unknown; this client may be too old")
        backend = read.number(1) if version == NAMED_RELEASE else GROTH16
        if backend not in (GROTH16, SPARTAN):
            raise BadAnswer(f"backend {backend} is unknown; this client may be too old")
        methods = {method["name"]: method for method in schema["methods"]}
        return cls(methods, SUITES[suite], is_spartan=backend == SPARTAN)

    def commit_request(self, r: int, arguments: Sequence[Leaf]) -> int:
        if self.is_spartan:
            return pedersen.commit_request(r, arguments)
        return hashes.commit_request(self.suite, r, arguments)

    def commit_response(self, r: int, request: bytes, status: int, result: Sequence[Leaf]) -> int:
        if self.is_spartan:
            return pedersen.commit_response(r, request, status, result)
        return hashes.commit_response(self.suite, r, status, result)


@dataclass(frozen=True)
class Era:
    """The operator's key and the release that count after `last_seq`."""

    last_seq: int
    operator: bytes
    release: Release


def read_eras(service: bytes, genesis: bytes, amendments: Iterable[bytes]) -> list[Era]:
    """Checks a description against the service id."""
    is_bound = genesis.startswith(label("bound-genesis"))
    start = label("bound-genesis" if is_bound else "genesis")
    size = len(start) + 4 * 32 + (BINDING_BYTES if is_bound else 0)
    header, body = _Reader(genesis[:size]), _Reader(genesis[size:])
    if _sha256(header.rest) != service:
        raise BadAnswer(f"the server runs service {_sha256(header.rest).hex()}, not the pinned one")
    header.expect(start)
    operator, governor, _nonce, body_hash = (header.take(32) for _ in range(4))
    if _sha256(label("genesis-body") + body.rest) != body_hash:
        raise BadAnswer("the genesis's body is not the one that its header names")
    body.leaves()
    eras = [Era(0, operator, Release.decode(body.rest))]
    for number, amendment in enumerate(amendments, start=1):
        eras.append(_amend(eras[-1], service, governor, number, amendment))
    return eras


def _amend(era: Era, service: bytes, governor: bytes, number: int, amendment: bytes) -> Era:
    read, signature = _Reader(amendment[:-SIGNATURE_BYTES]), amendment[-SIGNATURE_BYTES:]
    read.expect(VERSION)
    place, kind, change = read.take(4 + 8 + 32), read.take(1), read.rest
    subject = change if kind == b"\x01" else _sha256(label("release") + change)
    message = label("amendment") + service + place + kind + subject
    _verify(governor, message, signature, f"amendment {number}")
    if int.from_bytes(place[:4]) != number or kind not in (b"\x01", b"\x02"):
        raise BadAnswer(f"amendment {number} is out of order, or of an unknown kind")
    last_seq = int.from_bytes(place[4:12])
    if kind == b"\x01":
        return Era(last_seq, change, era.release)
    return Era(last_seq, era.operator, Release.decode(change))
