"""An auditor's signed word on a trace: V57 to V59."""

from dataclasses import dataclass
from typing import Self

from .charter import Charter
from .ed25519 import is_signed
from .release import Origin
from .wire import Reader, require

MAX_AMENDMENTS = 1 << 14


@dataclass(frozen=True)
class Attestation:
    service: bytes
    auditor: bytes
    time: int
    epochs: int
    last_seq: int
    closes: bytes
    grounds: tuple[tuple[bytes, Origin | None], ...]
    amendments: tuple[tuple[int, bytes], ...]
    statement: bytes
    signature: bytes

    @classmethod
    def read(cls, reader: Reader) -> Self:
        start = reader.position
        reader.label("attestation")
        service, auditor = reader.take(32), reader.key()
        time, epochs, last_seq, _as_of = (reader.number(8) for _ in range(4))
        closes, grounds = reader.take(32), reader.items(_read_ground, MAX_AMENDMENTS + 1)
        amendments = reader.items(lambda it: (it.number(8), it.take(32)), MAX_AMENDMENTS)
        signed = reader.since(start), reader.signature()
        return cls(service, auditor, time, epochs, last_seq, closes, grounds, amendments, *signed)

    def check(self, auditor: bytes, offered: Charter) -> Charter:
        """The part of the charter that a server has `offered` which `auditor` has verified."""
        holds = self.auditor == auditor and is_signed(auditor, self.statement, self.signature)
        require(holds, "V57", f"the attestation is not signed by the auditor {auditor.hex()}")
        require(self.service == offered.service, "V58", "the attestation is of another service")
        charter = offered.with_first(len(self.amendments))
        amendments = tuple((era.last_seq, era.hash) for era in charter.eras[1:])
        grounds = tuple((release.hash, release.origin) for release in charter.releases)
        require(
            (amendments, grounds) == (self.amendments, self.grounds),
            "V59",
            "the server withholds an amendment that the auditor saw, or has another in its place",
        )
        return charter


def _read_ground(reader: Reader) -> tuple[bytes, Origin | None]:
    return reader.take(32), Origin.read(reader) if reader.flag() else None
