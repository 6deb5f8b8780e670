"""The gRPC channel, and the calls on it."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from urllib.parse import urlsplit

import grpc
from google.protobuf.message import Message

from .errors import Refused
from .retry import Retry
from .sendings import Sendings
from .service_pb2 import SubmitReply, SubmitRequest
from .status import REFUSALS, Status

MAX_ANSWER_BYTES = 64 << 20
FIRST_RECONNECT_MILLIS, MAX_RECONNECT_MILLIS = 100, 1000
READ_REFUSALS = (*REFUSALS, grpc.StatusCode.DATA_LOSS)

M = TypeVar("M", bound=Message)


class Connection:
    def __init__(
        self, url: str, token: str | None, ca_pem: bytes | None, timeout: float, patience: float
    ) -> None:
        # grpcio's own error would show the token.
        if token and not (token.isascii() and token.isprintable()):
            raise ValueError("a token is printable ASCII, with no line break")
        self._channel = _open_channel(url, ca_pem)
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self.timeout, self.patience = timeout, patience

    def close(self) -> None:
        self._channel.close()

    def submit(self, request: SubmitRequest, sendings: Sendings) -> SubmitReply:
        """Sends a request until it has a reply, or a status that settles it."""
        retry = Retry(self.patience)
        while True:
            sendings.begin()
            answer = self._call("Submit", request, SubmitReply, self.timeout)
            if not isinstance(answer, Status):
                return answer
            sendings.ended(answer)
            sendings.raise_if_final(answer)
            retry.wait(answer)

    def read(self, rpc: str, ask: Callable[[], Message], reply: type[M], wait: int = 0) -> M:
        """Makes a call that changes nothing, with a new message from `ask` for each attempt."""
        retry = Retry(self.patience)
        while isinstance(answer := self._call(rpc, ask(), reply, self.timeout + wait), Status):
            if answer.code == grpc.StatusCode.UNIMPLEMENTED:
                raise Refused(answer.kind, f"this is no Sumac service, or one too old for {rpc}")
            if answer.code in READ_REFUSALS:
                raise Refused(answer.kind, answer.details)
            retry.wait(answer)
        return answer

    def open_stream(self, requests: Iterator[SubmitRequest]) -> Any:
        """A call of `SubmitOrdered`: a `grpc.Call` that is also an iterator of replies."""
        start: grpc.StreamStreamMultiCallable[SubmitRequest, SubmitReply]
        start = self._channel.stream_stream(
            "/sumac.v1.Sumac/SubmitOrdered", SubmitRequest.SerializeToString, SubmitReply.FromString
        )
        return start(requests, metadata=self._metadata)

    def _call(self, rpc: str, message: Message, reply: type[M], timeout: float) -> M | Status:
        send: grpc.UnaryUnaryMultiCallable[bytes, M] = self._channel.unary_unary(
            f"/sumac.v1.Sumac/{rpc}", response_deserializer=reply.FromString
        )
        try:
            return send(message.SerializeToString(), timeout=timeout, metadata=self._metadata)
        except grpc.RpcError as error:
            return Status.of(error)


def _open_channel(url: str, ca_pem: bytes | None) -> grpc.Channel:
    options = [
        ("grpc.max_receive_message_length", MAX_ANSWER_BYTES),
        # By default these grow from one second to 120.
        ("grpc.initial_reconnect_backoff_ms", FIRST_RECONNECT_MILLIS),
        ("grpc.max_reconnect_backoff_ms", MAX_RECONNECT_MILLIS),
        # A sending that grpcio repeats by itself would not be counted.
        ("grpc.enable_retries", 0),
    ]
    parts = urlsplit(url)
    if parts.scheme == "https":
        return grpc.secure_channel(parts.netloc, grpc.ssl_channel_credentials(ca_pem), options)
    if parts.scheme == "http" and ca_pem is None:
        # The proxy in `https_proxy` would read the token and the arguments.
        return grpc.insecure_channel(parts.netloc, [*options, ("grpc.enable_http_proxy", 0)])
    raise ValueError("write https://HOST:PORT, or http://HOST:PORT without a certificate authority")
