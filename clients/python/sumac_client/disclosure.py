"""A disclosure's bytes, and its file."""

import json
from dataclasses import dataclass
from typing import Any, Self

from . import address, files
from .files import AnyPath
from .receipt import Receipt
from .response import Response
from .signed_request import SignedRequest
from .wire import Reader, decode, encode_leaves, label


@dataclass(frozen=True, repr=False)
class Opening:
    """All that was asked and answered in one request. Nothing of it is checked yet."""

    request: SignedRequest
    blinding: int
    arguments: tuple[int, ...]
    response: Response
    receipt: Receipt

    @classmethod
    def read(cls, reader: Reader) -> Self:
        reader.label("disclosure")
        request, blinding = SignedRequest.read(reader), reader.element()
        return cls(request, blinding, reader.leaves(), Response.read(reader), Receipt.read(reader))

    def encode(self) -> bytes:
        asked = self.request.encode() + self.blinding.to_bytes(32) + encode_leaves(self.arguments)
        return label("disclosure") + asked + self.response.encode() + self.receipt.encode()


@dataclass(frozen=True, repr=False)
class Disclosure:
    """Shows a third party one whole request. `Client.confirm` checks it, and gives its contents.

    `bytes(disclosure)` is what `from_bytes` takes.
    """

    _opening: Opening

    @classmethod
    def from_bytes(cls, encoded: bytes) -> Self:
        return cls(decode(Opening.read, encoded, "the disclosure"))

    def __bytes__(self) -> bytes:
        return self._opening.encode()

    @classmethod
    def open(cls, path: AnyPath) -> Self:
        """Reads a disclosure's file. It raises `ValueError` if that is damaged or misleading."""
        match stored := files.parse(files.read(path)):
            case {"format": "sumac-disclosure", "version": 1, "disclosure": str(digits)}:
                disclosure = cls.from_bytes(bytes.fromhex(digits))
            case _:
                raise ValueError(f"{path} is not a Sumac disclosure of version 1, or it is damaged")
        # The rest is for people, who must not be shown one thing while another is checked.
        honest = disclosure._stored() | {"disclosure": digits}
        for name, value in stored.items():
            if name not in honest or (type(value), value) != (type(honest[name]), honest[name]):
                raise ValueError(f"{path} is altered: its {name[:32]!r} is not what was signed")
        return disclosure

    def save(self, path: AnyPath) -> None:
        """Writes a new file for `sumac-verify disclosure`, which only its owner can read."""
        files.create(path, json.dumps(self._stored(), indent=2))

    def _stored(self) -> dict[str, Any]:
        request, receipt = self._opening.request, self._opening.receipt
        return {
            "format": "sumac-disclosure",
            "version": 1,
            "service": receipt.service.hex(),
            "seq": receipt.outcome.seq,
            "caller": address.of_key(request.caller),
            "method": request.method,
            "disclosure": bytes(self).hex(),
        }
