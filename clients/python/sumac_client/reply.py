"""Replies and disclosures that have been held against a charter: V53 to V56."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import cast

from . import address, values
from .charter import Charter
from .disclosure import Disclosure, Opening
from .files import AnyPath
from .release import Release
from .schema import Method
from .values import Value
from .wire import Violation, require

EXPIRY_WINDOW = 1 << 20


@dataclass(frozen=True)
class Reply:
    """An answer that the operator has signed for. It has a `result`, or is `rejected`."""

    seq: int
    result: Value | None = field(repr=False)
    rejected: str | None = field(repr=False)
    published: Value
    receipt: bytes
    time: int | None = None
    """When it ran, in seconds since 1970, if its method reads the time."""
    _disclosure: Disclosure | None = field(default=None, repr=False, compare=False)

    @property
    def disclosure(self) -> Disclosure:
        """All that shows a third party what was asked and answered."""
        if self._disclosure is None:
            raise AttributeError("only a reply that a client has checked has a disclosure")
        return self._disclosure

    def save_receipt(self, path: AnyPath) -> None:
        """Writes a new file for `sumac-verify receipt`."""
        with open(path, "x", encoding="utf-8") as file:
            json.dump(
                {"format": "sumac-receipt", "version": 1, "receipt": self.receipt.hex()}, file
            )


@dataclass(frozen=True)
class Disclosed:
    """A request that its caller signed, with the reply that the operator signed for it."""

    id: bytes
    caller: str
    method: str
    arguments: Mapping[str, Value] = field(repr=False)
    reply: Reply


def check_reply(charter: Charter, opening: Opening) -> Reply:
    """Checks the operator's half of a request of one's own."""
    _check_receipt(charter, opening)
    return _open_response(*_find_method(charter, opening), opening)


def check_disclosure(charter: Charter, opening: Opening) -> Disclosed:
    """Checks that the caller signed just these arguments, and the operator just this response."""
    request = opening.request
    _check_receipt(charter, opening)
    request.verify(charter.service)
    release, method = _find_method(charter, opening)
    arguments = _open_arguments(release, method, opening)
    reply = _open_response(release, method, opening)
    caller = address.of_key(request.caller)
    return Disclosed(request.id(charter.service), caller, method.name, arguments, reply)


def _check_receipt(charter: Charter, opening: Opening) -> None:
    receipt, seq = opening.receipt, opening.receipt.outcome.seq
    require(receipt.service == charter.service, "V53", "the receipt is of another service")
    is_issued = receipt.is_signed_by(charter.at(seq).operator)
    require(is_issued, "V53", f"the operator's key for seq {seq} did not sign the receipt")
    is_own = receipt.outcome.request == opening.request.id(charter.service)
    require(is_own, "V54", "the receipt is for another request")


def _find_method(charter: Charter, opening: Opening) -> tuple[Release, Method]:
    """The method as it was at the receipt's `seq`, if the request could run there and then."""
    request, outcome = opening.request, opening.receipt.outcome
    require(outcome.seq <= request.expiry, "V14", "the receipt is past the request's expiry")
    require(request.expiry < outcome.seq + EXPIRY_WINDOW, "V15", "the expiry is too far ahead")
    release = charter.at(outcome.seq).release
    if (method := release.schema.methods.get(request.method)) is None:
        raise Violation("V11", "the request calls a method that the service did not have")
    agrees = method.timed == (request.window is not None)
    require(agrees, "V69", "a request signs a window if its method reads the time, and only then")
    if request.window:
        earliest, latest = request.window
        is_within = bool(outcome.outputs) and earliest <= outcome.outputs[-1] <= latest
        require(is_within, "V70", "the receipt has no time within the request's window")
    return release, method


def _open_arguments(release: Release, method: Method, opening: Opening) -> Mapping[str, Value]:
    try:
        arguments = values.read(method.args, opening.arguments)
    except ValueError:
        raise Violation("V55", "the arguments are not this method's") from None
    found = release.commit_request(opening.blinding, values.fit(method.args, opening.arguments))
    is_own = found == opening.request.commitment
    require(is_own, "V55", "the arguments are not those that the caller signed")
    return cast(Mapping[str, Value], arguments)


def _open_response(release: Release, method: Method, opening: Opening) -> Reply:
    response, outcome = opening.response, opening.receipt.outcome
    result, rejected = response.named(method, "V56")
    leaves = response.committed(method)
    found = release.commit_response(opening.blinding, outcome.request, response.status, leaves)
    require(found == outcome.response, "V56", "the response is not the one in the receipt")
    outputs = list(outcome.outputs)
    time = outputs.pop() if method.timed else None
    try:
        published = values.read(method.outputs, outputs)
    except ValueError:
        raise Violation("V12", "the receipt's outputs are not this method's") from None
    receipt = opening.receipt.encode()
    return Reply(outcome.seq, result, rejected, published, receipt, time, Disclosure(opening))
