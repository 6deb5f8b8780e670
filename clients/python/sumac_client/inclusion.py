"""A server's proof of a request into its close, and of that into an attestation: V60 to V62."""

from dataclasses import dataclass
from typing import Self

from .charter import Charter
from .ed25519 import is_signed
from .receipt import Outcome, Receipt
from .wire import Reader, label, require, sha256

MAX_DEPTH = 64
END_BYTES = 8 + 8 + 32 + 32
"""An epoch, its last `seq`, the head of the trace, and the root of its requests."""
CLOSE_LEAF, CLOSE_NODE = b"\x00", b"\x01"

Step = tuple[bool, bytes]
"""Whether the sibling is on the left, and its hash."""


@dataclass(frozen=True)
class Inclusion:
    outcome: Outcome
    to_close: tuple[Step, ...]
    end: bytes
    signature: bytes
    to_root: tuple[Step, ...]

    @classmethod
    def read(cls, reader: Reader) -> Self:
        reader.version()
        outcome, to_close = Outcome.read(reader), reader.items(_read_step, MAX_DEPTH)
        end, signature = reader.take(END_BYTES), reader.signature()
        return cls(outcome, to_close, end, signature, reader.items(_read_step, MAX_DEPTH))

    def confirms(self, receipt: Receipt, charter: Charter, closes: bytes) -> bool:
        """True if the receipt is audited, and false if it is contradicted.

        A violation is the fault of whoever gave the proof.
        """
        close = label("close") + charter.service + self.end
        root = _climb(CLOSE_NODE, sha256(CLOSE_LEAF + close + self.signature), self.to_root)
        require(root == closes, "V60", "the server's close is none that the auditor verified")
        root = _climb(label("node"), sha256(label("leaf") + self.outcome.encode()), self.to_close)
        require(root == self.end[-32:], "V61", "the server's proof does not lead to its close")
        found, promised = self.outcome, receipt.outcome
        if found == promised:
            return True
        # It is evidence only if one key made both signatures.
        operator = charter.at(found.seq).operator
        is_evidence = receipt.is_signed_by(operator) and is_signed(operator, close, self.signature)
        collides = found.seq == promised.seq or found.request == promised.request
        require(collides and is_evidence, "V62", "the server's proof is of another request")
        return False


def _read_step(reader: Reader) -> Step:
    return reader.flag(), reader.take(32)


def _climb(prefix: bytes, node: bytes, steps: tuple[Step, ...]) -> bytes:
    for is_left, sibling in steps:
        node = sha256(prefix + (sibling + node if is_left else node + sibling))
    return node
