"""The commitments of the Spartan backend."""

import hashlib
from collections.abc import Sequence
from functools import cache
from itertools import count

from .curve import Point, Q, combine
from .hashes import Leaf, P, pack_request, pack_response
from .wire import label


@cache
def generator(name: bytes, index: int) -> Point:
    prefix = label("spartan-generator") + name + index.to_bytes(4)
    hashes = (hashlib.sha256(prefix + attempt.to_bytes(4)).digest() for attempt in count())
    return next(filter(None, (Point.above(int.from_bytes(x) % Q) for x in hashes)))


def point(blinding: int, blocks: Sequence[int]) -> bytes:
    terms = [(block, generator(b"G", index)) for index, block in enumerate(blocks)]
    return combine([*terms, (blinding, generator(b"H", 0))]).compress()


def commit(blinding: int, blocks: Sequence[int]) -> int:
    hashed = hashlib.sha256(label("spartan-point") + point(blinding, blocks))
    return int.from_bytes(hashed.digest()) % P


def response_blinding(r: int, request_id: bytes, blocks: Sequence[int]) -> int:
    hidden = b"".join(block.to_bytes(32) for block in blocks)
    hashed = hashlib.sha512(label("spartan-response") + r.to_bytes(32) + request_id + hidden)
    return int.from_bytes(hashed.digest()) % P


def commit_request(r: int, arguments: Sequence[Leaf]) -> int:
    return commit(r, pack_request(arguments))


def commit_response(r: int, request_id: bytes, status: int, result: Sequence[Leaf]) -> int:
    blocks = pack_response(status, result)
    return commit(response_blinding(r, request_id, blocks), blocks)
