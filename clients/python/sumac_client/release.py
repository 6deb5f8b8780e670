"""A release: a program's schema, with the way in which its backend commits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from . import hashes, pedersen
from .hashes import SUITES, Hash, Leaf
from .schema import Schema
from .wire import Reader, label, require, sha256

NAMES_BACKEND = 2
"""The version of a release that names its backend. The first is for Groth16."""
GROTH16, SPARTAN = 0, 1
ONE_PARTY, CEREMONY = 1, 2
MAX_RELEASE_BYTES = 3 << 20


@dataclass(frozen=True)
class Origin:
    """How Groth16 keys are claimed to have been made."""

    contributions: int
    encoded: bytes

    @classmethod
    def read(cls, reader: Reader) -> Self:
        start, kind, contributions = reader.position, reader.number(1), 1
        if kind == CEREMONY:
            contributions, _powers_of_tau = reader.number(4), reader.take(32)
        elif kind != ONE_PARTY:
            raise reader.malformed("names an unknown origin of keys")
        return cls(contributions, reader.since(start))


@dataclass(frozen=True)
class Release:
    hash: bytes
    schema: Schema
    suite: Hash
    origin: Origin | None
    """Spartan has no keys."""

    @classmethod
    def decode(cls, encoded: bytes) -> Self:
        """It skips the keys and the circuits."""
        reader = Reader(encoded, "a release")
        if len(encoded) > MAX_RELEASE_BYTES:
            raise reader.malformed(f"takes over {MAX_RELEASE_BYTES} bytes")
        version = reader.version(NAMES_BACKEND)
        schema, suite = Schema.decode(reader.take(reader.number(4))), reader.number(1)
        if suite not in SUITES:
            raise reader.malformed(f"has the hash suite {suite}; this client may be too old")
        backend = reader.number(1) if version == NAMES_BACKEND else GROTH16
        if backend not in (GROTH16, SPARTAN):
            raise reader.malformed(f"has the backend {backend}; this client may be too old")
        origin = Origin.read(reader) if backend == GROTH16 else None
        return cls(sha256(label("release") + encoded), schema, SUITES[suite], origin)

    @property
    def is_spartan(self) -> bool:
        return self.origin is None

    @property
    def rests_on_one_party(self) -> bool:
        return self.origin is not None and self.origin.contributions < 2

    def check_upgrade(self, new: Self) -> None:
        before, after = self.schema, new.schema
        require(self.is_spartan == new.is_spartan, "V42", "an upgrade changes the backend")
        require(self.suite is new.suite, "V38", "an upgrade changes the hash suite")
        require(before.layout == after.layout, "V39", "an upgrade changes the record layout")
        keeps_tables = all(table in after.tables for table in before.tables)
        require(keeps_tables, "V40", "an upgrade changes or drops a table")
        require(before.params == after.params, "V41", "an upgrade changes the parameters")

    def commit_request(self, r: int, arguments: Sequence[Leaf]) -> int:
        if self.is_spartan:
            return pedersen.commit_request(r, arguments)
        return hashes.commit_request(self.suite, r, arguments)

    def commit_response(self, r: int, request: bytes, status: int, result: Sequence[Leaf]) -> int:
        if self.is_spartan:
            return pedersen.commit_response(r, request, status, result)
        return hashes.commit_response(self.suite, r, status, result)
