"""Which release and which operator's key are in force at each `seq`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from . import values
from .ed25519 import SIGNATURE_BYTES, is_signed
from .release import Release
from .wire import Reader, Violation, decode, label, require, sha256

OPERATOR_KEY, UPGRADE = 1, 2
MAX_PARAMETERS = 255
BINDING_BYTES = 32 + 8
"""What a genesis that names a registry adds to its header: that registry's id, and a floor."""


@dataclass(frozen=True)
class Era:
    """The operator's key and the release that count after `last_seq`."""

    last_seq: int
    operator: bytes
    release: Release
    hash: bytes
    """Of the genesis's header, or of what the governor signed to begin this era."""
    has_new_release: bool


@dataclass(frozen=True)
class Charter:
    """A genesis and its amendments, each of which begins an era."""

    service: bytes
    eras: tuple[Era, ...]

    @classmethod
    def decode(cls, service: bytes, genesis: bytes, amendments: Iterable[bytes]) -> Self:
        """Checks a server's description against the service id."""
        governor, first = _genesis(service, genesis)
        eras = [first]
        for number, amendment in enumerate(amendments, start=1):
            eras.append(_amend(eras[-1], service, governor, number, amendment))
        return cls(service, tuple(eras))

    @property
    def latest(self) -> Era:
        return self.eras[-1]

    @property
    def releases(self) -> list[Release]:
        return [era.release for era in self.eras if era.has_new_release]

    def at(self, seq: int) -> Era:
        return next(era for era in reversed(self.eras) if era.last_seq < seq)

    def with_first(self, amendments: int) -> Self:
        return replace(self, eras=self.eras[: 1 + amendments])


def _genesis(service: bytes, genesis: bytes) -> tuple[bytes, Era]:
    """The governor's key, and the first era."""
    reader, is_bound = Reader(genesis, "the genesis"), genesis.startswith(label("bound-genesis"))
    reader.label("bound-genesis" if is_bound else "genesis")
    operator, governor = reader.key(), reader.key()
    _nonce, body_hash = reader.take(32), reader.take(32)
    reader.take(BINDING_BYTES if is_bound else 0)
    found = sha256(reader.since(0))
    require(found == service, "V3", f"the server runs service {found.hex()}, not the pinned one")
    is_named = sha256(label("genesis-body") + genesis[reader.position :]) == body_hash
    require(is_named, "V4", "the genesis's body is not the one that its header names")
    params, release = reader.leaves(MAX_PARAMETERS), Release.decode(reader.rest())
    try:
        values.read(release.schema.params, params)
    except ValueError:
        raise Violation("V5", "the parameters do not fit the program") from None
    return governor, Era(0, operator, release, service, has_new_release=True)


def _amend(era: Era, service: bytes, governor: bytes, number: int, amendment: bytes) -> Era:
    what, signature = f"amendment {number}", amendment[-SIGNATURE_BYTES:]
    reader = Reader(amendment[:-SIGNATURE_BYTES], what)
    reader.version()
    stated, last_seq, _head = reader.number(4), reader.number(8), reader.take(32)
    if (kind := reader.number(1)) not in (OPERATOR_KEY, UPGRADE):
        raise reader.malformed(f"is of the kind {kind}; this client may be too old")
    place_and_kind, change = reader.since(1), reader.rest()
    subject = sha256(label("release") + change) if kind == UPGRADE else change
    operator = era.operator if kind == UPGRADE else decode(Reader.key, change, what)
    message = label("amendment") + service + place_and_kind + subject
    require(is_signed(governor, message, signature), "V36", f"the governor did not sign {what}")
    require(stated == number, "V37", f"amendment {stated} comes where {what} should")
    release = era.release
    if kind == UPGRADE:
        era.release.check_upgrade(release := Release.decode(change))
    return Era(last_seq, operator, release, sha256(message), has_new_release=kind == UPGRADE)
