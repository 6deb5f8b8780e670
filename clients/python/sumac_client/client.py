"""The calls of one service."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

from .asking import ask
from .attestation import Attestation
from .confirmation import Confirmation, confirm
from .connection import Connection
from .disclosure import Disclosure
from .ed25519 import Key
from .ordered import OrderedStream
from .reads import MAX_PAGE, Answer, HistoryPage, Question
from .remote import Remote
from .reply import Reply
from .request import Request, service_id, sign
from .service_pb2 import InclusionReply, InclusionRequest
from .values import Value
from .wire import Reader, decode

LIFETIME = 1 << 17
"""How many requests the service may run before a signed one expires."""
FOLLOW_WAIT_SECONDS = 20
IDLE_PAUSE_SECONDS = 0.1
"""After an empty page, lest a server that does not wait be asked without a break."""


class Client:
    """A connection to the service with the id `service`, at `https://` or `http://HOST:PORT`.

    `timeout` is the seconds to wait for one answer, and `patience` the seconds to keep sending
    again once an answer is lost. An overloaded service is waited for without limit.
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
        pinned = service_id(service)
        self._connection = Connection(url, token, ca_pem, timeout, patience)
        self._remote = Remote(self._connection, pinned)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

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
        refresh: bool = True,
    ) -> Request:
        """Signs a request for the service as it is now, or without `refresh` as it was last heard.

        If the method reads the time, the request runs only from the first time of `window` to the
        second, in seconds since 1970: by default from a minute ago until five minutes from now.
        """
        known = self._remote.refresh() if refresh else self._remote.known()
        return sign(known.charter, key, method, arguments, known.next_seq + LIFETIME - 1, window)

    def submit(self, request: Request) -> Reply:
        """Sends a request, as often as it takes, and checks the reply."""
        answer = self._connection.submit(request.message, request._sendings)
        return self._remote.reply(request, answer)

    def submit_ordered(self, requests: Iterable[Request]) -> OrderedStream:
        """Runs requests in their order, without a round trip for each.

        They are sent as the stream is iterated, and are taken up to 512 ahead of its replies.
        """
        return OrderedStream(self._connection, self._remote.reply, requests)

    def query(self, key: Key, method: str, arguments: Mapping[str, Value]) -> Answer:
        """Runs a method that is marked as a query. It takes no `seq`, and is never proven."""
        known = self._remote.known()
        if method not in known.charter.latest.release.schema.methods:
            known = self._remote.refresh()
        leaves = known.charter.latest.release.schema.method(method).leaves_of(arguments)
        read, reply = ask(self._connection, self._remote, key, Question.query(method, leaves))
        return self._remote.checked(lambda charter: read.check_answer(charter, method, reply))

    def history(
        self, key: Key, *, after: int = 0, limit: int = MAX_PAGE, wait: int = 0
    ) -> HistoryPage:
        """The page of `key`'s history that follows the `seq` `after`.

        If there is no request yet, the server waits up to `wait` seconds for one.
        """
        question = Question.history(after, limit, wait)
        read, reply = ask(self._connection, self._remote, key, question, wait)
        return self._remote.checked(lambda charter: read.check_page(charter, after, reply))

    def follow(self, key: Key, *, after: int = 0) -> Iterator[HistoryPage]:
        """One page of history after another, without end. An idle one is empty."""
        while True:
            page = self.history(key, after=after, wait=FOLLOW_WAIT_SECONDS)
            yield page
            after = page.through
            if not page.requests:
                time.sleep(IDLE_PAUSE_SECONDS)

    def confirm(self, disclosure: Disclosure, *, attestation: bytes, auditor: str) -> Confirmation:
        """Checks a disclosure against the contents of an attestation's file.

        It trusts the service id, and the auditor whose public key is `auditor` in hexadecimal.
        The server learns which `seq` is checked, and nothing else of the disclosure.
        """
        stated = decode(Attestation.read, attestation, "the attestation")
        trusted = decode(Reader.key, bytes.fromhex(auditor), "the auditor's key")
        charter = self._remote.refresh().charter
        return confirm(charter, disclosure._opening, stated, trusted, self._prove)

    def _prove(self, seq: int, epochs: int) -> bytes:
        request = InclusionRequest(seq=seq, epochs=epochs)
        return self._connection.read("ProveInclusion", lambda: request, InclusionReply).proof
