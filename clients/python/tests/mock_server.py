"""A server on loopback that runs each request once, and fails on cue."""

import time
import unittest
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Lock
from typing import Any
from unittest.mock import patch

import grpc
import stand_in
from grpc import StatusCode

from sumac_client import Client, Request
from sumac_client.service_pb2 import DescribeReply, ReadReply, ReadRequest, SubmitRequest
from sumac_client.wire import label, sha256


@dataclass(frozen=True)
class Fault:
    code: StatusCode
    refusal: str = ""
    has_origin: bool = False

    def __call__(self, context: grpc.ServicerContext) -> None:
        trailers = [("sumac-origin", "service")] if self.has_origin else []
        if self.refusal:
            trailers += [("sumac-refusal", self.refusal), ("sumac-retry-after-ms", "1")]
        context.set_trailing_metadata(tuple(trailers))
        context.abort(self.code, "on cue")


LOST = Fault(StatusCode.UNAVAILABLE)
OVERLOADED = Fault(StatusCode.RESOURCE_EXHAUSTED, "overloaded")
EXPIRED = Fault(StatusCode.FAILED_PRECONDITION, "expired")
NO_TOKEN = Fault(StatusCode.UNAUTHENTICATED, has_origin=True)
CODES = [code for code in StatusCode if code != StatusCode.OK]

Cue = Callable[[grpc.ServicerContext], bytes | None] | None
"""Comes before a message is handled. It may abort, or give the bytes to answer with."""


class Clock:
    """Stands in for the client's clock, so that no test waits."""

    def __init__(self) -> None:
        self.now = 0.0

    def monotonic(self) -> float:
        return self.now

    def sleep(self, seconds: float) -> None:
        self.now += seconds


class Server:
    def __init__(self) -> None:
        self.cues: dict[str, Iterator[Cue]] = defaultdict(lambda: iter(()))
        self.received: dict[str, list[bytes]] = defaultdict(list)
        self.ran: list[bytes] = []
        self.operator, self.outputs = stand_in.OPERATOR, tuple[int, ...]()
        self.description = DescribeReply(genesis=stand_in.GENESIS, next_seq=1, challenge=bytes(32))
        self.answers: Iterator[bytes] = iter(())
        """What the next reads are answered with."""
        self._lock = Lock()
        unary: dict[str, Callable[[bytes], bytes]] = {
            "Describe": lambda _: self.description.SerializeToString(),
            "Submit": self.run,
            "Query": lambda message: self._answer("query", message),
            "ReadHistory": lambda message: self._answer("history", message),
            "ProveInclusion": lambda _: ReadReply(signed=next(self.answers)).SerializeToString(),
        }
        handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            rpc: grpc.unary_unary_rpc_method_handler(self._cued(rpc, handle))
            for rpc, handle in unary.items()
        }
        self.stream: Callable[[Iterator[bytes], grpc.ServicerContext], Iterator[bytes]]
        one = self._cued("SubmitOrdered", self.run)
        self.stream = lambda messages, context: (one(message, context) for message in messages)
        handlers["SubmitOrdered"] = grpc.stream_stream_rpc_method_handler(
            lambda messages, context: self.stream(messages, context)
        )
        generic = grpc.method_handlers_generic_handler("sumac.v1.Sumac", handlers)
        self.grpc = grpc.server(ThreadPoolExecutor(8), [generic])
        self.port = self.grpc.add_insecure_port("127.0.0.1:0")
        self.grpc.start()

    def cue(self, rpc: str, cues: Iterable[Cue]) -> None:
        self.cues[rpc] = iter(cues)

    def run(self, message: bytes) -> bytes:
        with self._lock:
            if message not in self.ran:
                self.ran.append(message)
            seq = self.ran.index(message) + 1
        request = SubmitRequest.FromString(message)
        return stand_in.reply(request, seq, self.outputs, self.operator).SerializeToString()

    def _answer(self, kind: str, message: bytes) -> bytes:
        terms, answer = ReadRequest.FromString(message).signed[1:-64], next(self.answers)
        start = label(f"{kind}-answer") + sha256(label(kind) + stand_in.SERVICE + terms)
        signed = b"\x01" + answer + self.operator.sign(start + answer)
        return ReadReply(signed=signed).SerializeToString()

    def _cued(self, rpc: str, handle: Callable[[bytes], bytes]) -> Callable[[bytes, Any], bytes]:
        def cued(message: bytes, context: grpc.ServicerContext) -> bytes:
            self.received[rpc].append(message)
            cue = next(self.cues[rpc], None)
            return (cue and cue(context)) or handle(message)

        return cued


class ServerTest(unittest.TestCase):
    """Each test has a server, a client with the default settings, and a clock that it moves."""

    def setUp(self) -> None:
        self.clock, self.server = Clock(), Server()
        self.addCleanup(self.server.grpc.stop, None)
        for name in ("monotonic", "sleep"):
            self.enterContext(patch.object(time, name, getattr(self.clock, name)))
        self.client = self.connect()

    def connect(self, service: bytes = stand_in.SERVICE, **settings: Any) -> Client:
        url = f"http://127.0.0.1:{self.server.port}"
        return self.enterContext(Client(url, service=service.hex(), **settings))

    def sign(self, amount: int = 250) -> Request:
        return self.client.sign(stand_in.ALICE, "transfer", stand_in.payment(amount), refresh=False)
