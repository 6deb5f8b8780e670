"""A signed request with its opening, and its saved form."""

import json
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from google.protobuf import json_format

from . import files, values
from .charter import Charter
from .disclosure import Opening
from .ed25519 import Key
from .files import AnyPath
from .receipt import Receipt
from .response import Response
from .schema import Method
from .sendings import Sendings
from .service_pb2 import SubmitReply, SubmitRequest
from .signed_request import SignedRequest
from .values import Value
from .wire import MAX_LEAVES, Reader, decode, require

CLOCK_TOLERANCE, WINDOW = 60, 300
"""The seconds before and after its signing in which a request that reads the time may run."""


@dataclass(frozen=True)
class Request:
    """A signed request with its opening. However often it is sent, it runs at most once.

    It remembers, with its copies, whether it may have run, and is then never called refused.
    """

    id: bytes
    method: str
    expiry: int
    message: SubmitRequest = field(repr=False)
    _sendings: Sendings = field(default_factory=Sendings, repr=False, compare=False)

    @property
    def may_have_run(self) -> bool:
        """While this is true, a new request in its place could pay twice: send this one again.

        It is true of one that was saved, loaded or pickled, since its twin may have been sent,
        until the service calls it expired.
        """
        return self._sendings.may_have_run

    def to_json(self) -> str:
        """The saved request, as `sumac sign` prints it. It shows the arguments."""
        self._sendings.begin()
        return json.dumps(json_format.MessageToDict(self.message))

    @classmethod
    def from_json(cls, text: str | bytes, *, service: str) -> Self:
        """Loads a saved request for the service with this id."""
        message, pinned = _parse_message(text), service_id(service)
        signed = decode(SignedRequest.read, message.signed, "the request")
        signed.verify(pinned)
        _elements([message.blinding], "the blinding")
        _elements(message.arguments, "an argument")
        return cls(signed.id(pinned), signed.method, signed.expiry, message)

    def save(self, path: AnyPath) -> None:
        """Writes `to_json` durably, to a new file that only its owner can read."""
        files.create(path, self.to_json())

    @classmethod
    def open(cls, path: AnyPath, *, service: str) -> Self:
        return cls.from_json(files.read(path), service=service)


def service_id(digits: str) -> bytes:
    with suppress(ValueError):
        if len(service := bytes.fromhex(digits)) == 32:
            return service
    raise ValueError("a service id is 64 hexadecimal digits")


def sign(
    charter: Charter,
    key: Key,
    name: str,
    arguments: Mapping[str, Value],
    expiry: int,
    window: tuple[int, int] | None,
) -> Request:
    release = charter.latest.release
    method, r = release.schema.method(name), values.random_blinding()
    window, leaves = _window(method, window), method.leaves_of(arguments)
    commitment = release.commit_request(r, values.fit(method.args, leaves))
    signed = SignedRequest.sign(key, charter.service, name, commitment, expiry, window)
    opening = [leaf.to_bytes(32) for leaf in leaves]
    message = SubmitRequest(signed=signed.encode(), blinding=r.to_bytes(32), arguments=opening)
    return Request(signed.id(charter.service), name, expiry, message, Sendings(is_new=True))


def opening_of(asked: SubmitRequest, answer: SubmitReply) -> Opening:
    result = () if answer.status else _elements(answer.result, "the result")
    return Opening(
        decode(SignedRequest.read, asked.signed, "the request"),
        decode(Reader.element, asked.blinding, "the blinding"),
        _elements(asked.arguments, "an argument"),
        Response(answer.status, result),
        decode(Receipt.read, answer.receipt, "the receipt"),
    )


def _window(method: Method, window: tuple[int, int] | None) -> tuple[int, int] | None:
    if not method.timed:
        if window:
            raise ValueError(f"{method.name} does not read the time, so it takes no window")
        return None
    now = int(time.time())
    earliest, latest = window or (now - CLOCK_TOLERANCE, now + WINDOW)
    if not 0 <= earliest <= latest < 1 << 64:
        raise ValueError("a window is an earliest time, and then a latest")
    return earliest, latest


def _parse_message(text: str | bytes) -> SubmitRequest:
    # The parser's error would show the arguments.
    with suppress(json_format.ParseError):
        if isinstance(stored := files.parse(text), dict):
            return json_format.ParseDict(stored, SubmitRequest())
    raise ValueError("this is not a request as `sumac sign` prints it, or it is damaged")


def _elements(leaves: Iterable[bytes], what: str) -> tuple[int, ...]:
    elements = tuple(decode(Reader.element, leaf, what) for leaf in leaves)
    require(len(elements) <= MAX_LEAVES, "V1", f"there are more than {MAX_LEAVES} leaves")
    return elements
