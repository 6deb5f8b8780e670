"""Signing, sending, and checking what comes back."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Self, TypeVar
from urllib.parse import urlsplit

import grpc

from . import layouts, values
from .errors import BadAnswer, Refused, Unreachable
from .sendings import Sendings
from .service_pb2 import DescribeReply, DescribeRequest, SubmitReply, SubmitRequest
from .values import Value
from .wallet import Key

LIFETIME = 1 << 17
"""How many requests the service may run before a signed one expires."""
CLOCK_TOLERANCE, WINDOW = 60, 300
"""The seconds before and after its signing in which a request that reads the time may run."""
MAX_ANSWER_BYTES = 64 << 20
PAUSE_SECONDS = 0.2

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """A signed request with its opening. However often it is sent, it runs at most once.

    One from `Client.sign` remembers whether it may have run, and is then never called refused.
    """

    id: bytes
    method: str
    expiry: int
    message: SubmitRequest = field(repr=False)
    _sendings: Sendings | None = field(default=None, repr=False, compare=False)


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

    def save_receipt(self, path: str | PathLike[str]) -> None:
        """Writes a new file for `sumac-verify receipt`."""
        with open(path, "x", encoding="utf-8") as file:
            json.dump(
                {"format": "sumac-receipt", "version": 1, "receipt": self.receipt.hex()}, file
            )


class Client:
    """A connection to the service with the id `service`, at `https://` or `http://HOST:PORT`.

    `timeout` is the seconds to wait for one answer, and `patience` the seconds to keep sending
    again after a lost connection. An overloaded service is waited for without limit.
    """

    def __init__(
        self,
        url: str,
        *,
        service: str,
        token: str | None = None,
        ca_pem: bytes | None = None,
        timeout: float = 30,
        patience: float = 30,
    ) -> None:
        self._service = bytes.fromhex(service)
        self._channel = _open_channel(url, ca_pem)
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._timeout, self._patience = timeout, patience
        self._eras: list[layouts.Era] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def call(self, key: Key, method: str, arguments: Mapping[str, Value]) -> Reply:
        """Signs and submits a request."""
        return self.submit(self.sign(key, method, arguments))

    def sign(
        self,
        key: Key,
        method: str,
        arguments: Mapping[str, Value],
        *,
        window: tuple[int, int] | None = None,
    ) -> Request:
        """Signs a request, for the service as it is now.

        If the method reads the time, the request runs only from the first time of `window` to the
        second, in seconds since 1970: by default from a minute ago until five minutes from now.
        """
        expiry = self._describe() + LIFETIME - 1
        release = self._eras[-1].release
        if method not in release.methods:
            raise ValueError(f"there is no method {method!r}, only {list(release.methods)}")
        if release.methods[method].get("timed"):
            now = int(time.time())
            window = window or (now - CLOCK_TOLERANCE, now + WINDOW)
            if not 0 <= window[0] <= window[1] < 1 << 64:
                raise ValueError("a window is an earliest time, and then a latest")
        elif window:
            raise ValueError(f"{method} does not read the time, so it takes no window")
        kind = {"struct": release.methods[method]["args"]}
        leaves = values.fit(kind, values.flatten(kind, arguments))
        r = values.random_blinding()
        commitment = release.commit_request(r, leaves)
        signed, request_id = layouts.sign_request(
            key, self._service, method, commitment, expiry, window=window
        )
        opening = [value.to_bytes(32) for value, _ in leaves]
        message = SubmitRequest(signed=signed, blinding=r.to_bytes(32), arguments=opening)
        return Request(request_id, method, expiry, message, Sendings())

    def submit(self, request: Request) -> Reply:
        """Sends a request, as often as it takes, and checks the reply."""
        message, sendings = request.message.SerializeToString(), request._sendings or Sendings()
        answer = self._send("Submit", message, SubmitReply.FromString, sendings)
        try:
            return check_reply(self._service, self._eras, request, answer)
        except BadAnswer:
            # The governor may have changed the operator's key or the program.
            try:
                self._describe()
            except Refused as error:
                raise Unreachable(
                    f"the request may have run: its reply cannot be checked ({error.kind})"
                ) from None
            return check_reply(self._service, self._eras, request, answer)

    def _describe(self) -> int:
        """Learns of the governor's changes, and returns the next `seq`."""
        answer = self._send(
            "Describe", DescribeRequest().SerializeToString(), DescribeReply.FromString, Sendings()
        )
        eras = layouts.read_eras(self._service, answer.genesis, answer.amendments)
        # A server that leaves amendments out must not bring a replaced key back.
        self._eras = max(self._eras, eras, key=len)
        if answer.next_seq >> 40:
            raise BadAnswer("the next seq is out of range")
        return answer.next_seq

    def _send(
        self, rpc: str, message: bytes, decode: Callable[[bytes], T], sendings: Sendings
    ) -> T:
        send: grpc.UnaryUnaryMultiCallable[bytes, T] = self._channel.unary_unary(
            f"/sumac.v1.Sumac/{rpc}", response_deserializer=decode
        )
        give_up = time.monotonic() + self._patience
        while True:
            sendings.begin()
            try:
                return send(message, timeout=self._timeout, metadata=self._metadata)
            except grpc.RpcError as error:
                if rpc == "Describe" and error.code() == grpc.StatusCode.UNIMPLEMENTED:
                    raise Refused(error.code().name, "this is not a Sumac service") from None
                overload = sendings.failed(error)
                if overload is not None:
                    give_up = time.monotonic() + overload + self._patience
                elif time.monotonic() >= give_up:
                    raise Unreachable(f"no answer from the service: {error.details()!r}") from None
                time.sleep(PAUSE_SECONDS if overload is None else overload)


def _open_channel(url: str, ca_pem: bytes | None) -> grpc.Channel:
    parts, options = urlsplit(url), [("grpc.max_receive_message_length", MAX_ANSWER_BYTES)]
    if parts.scheme == "https":
        return grpc.secure_channel(parts.netloc, grpc.ssl_channel_credentials(ca_pem), options)
    if parts.scheme == "http" and ca_pem is None:
        return grpc.insecure_channel(parts.netloc, options)
    raise ValueError("write https://HOST:PORT, or http://HOST:PORT without a certificate authority")


def check_reply(
    service: bytes, eras: Sequence[layouts.Era], request: Request, answer: SubmitReply
) -> Reply:
    receipt = layouts.Receipt.decode(answer.receipt)
    era = next((era for era in reversed(eras) if era.last_seq < receipt.seq), None)
    if era is None or request.method not in era.release.methods:
        raise BadAnswer("the receipt is for a method that the service did not have")
    receipt.verify(era.operator)
    if (receipt.service, receipt.request) != (service, request.id) or receipt.seq > request.expiry:
        raise BadAnswer("the receipt is for another request, or past this one's expiry")

    method, status = era.release.methods[request.method], answer.status
    outputs, published = {"struct": method["outputs"]}, list(receipt.published)
    ran_at = published.pop() if method.get("timed") and published else None
    window = layouts.window(request.message.signed)
    if window and (ran_at is None or not window[0] <= ran_at <= window[1]):
        raise BadAnswer("the receipt has no time within the request's window")
    if method.get("timed") and not window:
        raise BadAnswer("the method reads the time, and the request signs no window")
    leaves = [int.from_bytes(leaf) for leaf in answer.result]
    if status:
        leaves = [0] * len(values.widths(method["result"]))
    try:
        rejected = method["reasons"][status - 1] if status else None
        result = values.fit(method["result"], leaves)
        values.fit(outputs, published)
        value = None if status else values.unflatten(method["result"], iter(leaves))
        shown = values.unflatten(outputs, iter(published))
    except (IndexError, ValueError):
        raise BadAnswer("the response is not one of this method's") from None
    r = int.from_bytes(request.message.blinding)
    if era.release.commit_response(r, request.id, status, result) != receipt.response:
        raise BadAnswer("the response is not the one that the receipt is for")
    return Reply(
        seq=receipt.seq,
        result=value,
        rejected=rejected,
        published=shown,
        receipt=receipt.encoded,
        time=ran_at,
    )
