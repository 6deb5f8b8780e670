"""Sending a read. The server answers each once, so every attempt is signed anew."""

import secrets
import time

from .connection import Connection
from .ed25519 import Key
from .errors import BadAnswer, Refused
from .reads import Question, SignedRead
from .remote import Description, Remote
from .service_pb2 import ReadReply, ReadRequest

RPCS = {"query": "Query", "history": "ReadHistory"}
CHALLENGE_BYTES = NONCE_BYTES = 32
LIFETIME_SECONDS = 300
"""Half of what a server allows, so that either clock may be the one that is ahead."""
MAX_CHALLENGES = 4
"""How often a read is signed anew because the server has drawn another challenge."""


def ask(
    connection: Connection, remote: Remote, key: Key, question: Question, wait: int = 0
) -> tuple[SignedRead, bytes]:
    """The read that was answered, and its unchecked reply."""
    known = remote.known()
    if not known.challenge:
        known = remote.refresh()
    for _ in range(MAX_CHALLENGES):
        try:
            return _ask_under(known, connection, key, question, wait)
        except Refused as error:
            if error.kind != "stale":
                raise
        known = remote.refresh()
    raise BadAnswer("the server refuses its own challenges")


def _ask_under(
    known: Description, connection: Connection, key: Key, question: Question, wait: int
) -> tuple[SignedRead, bytes]:
    if len(known.challenge) != CHALLENGE_BYTES:
        raise Refused("UNIMPLEMENTED", "the server is too old for queries and history")
    latest: list[SignedRead] = []

    def sign() -> ReadRequest:
        nonce, expiry = secrets.token_bytes(NONCE_BYTES), int(time.time()) + LIFETIME_SECONDS
        latest[:] = [question.sign(key, known.charter.service, known.challenge, nonce, expiry)]
        return ReadRequest(signed=latest[0].encoded)

    reply = connection.read(RPCS[question.kind], sign, ReadReply, wait)
    return latest[0], reply.signed
