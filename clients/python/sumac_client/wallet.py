"""Wallets, as `sumac wallet new` makes them."""

import hmac
import json
import secrets
import unicodedata
import warnings
from contextlib import suppress
from typing import Self

from . import address, files
from .ed25519 import Key
from .files import AnyPath
from .names import ADDRESS_START, spelled
from .wire import label

SECRET_BYTES, CHECK_BYTES = 32, 4
MAX_LITERAL_CHARS = 32
"""Version 0.1.0 took any name up to this length, and respelled no mark in it."""


class Wallet:
    """One secret, from which each name gets a key."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret

    @classmethod
    def create(cls, path: AnyPath) -> Self:
        """Makes a wallet in a new file that only its owner can read. It never replaces a file."""
        wallet = cls(secrets.token_bytes(SECRET_BYTES))
        stored = {"secret": wallet._secret.hex(), "check": wallet._check()}
        files.create(path, json.dumps({"format": "sumac-wallet", "version": 1, **stored}))
        return wallet

    @classmethod
    def open(cls, path: AnyPath) -> Self:
        match files.parse(files.read(path)):
            case {"format": "sumac-wallet", "version": 1, "secret": str(secret), "check": check}:
                with suppress(ValueError):
                    if (wallet := cls(bytes.fromhex(secret)))._check() == check:
                        return wallet
        raise ValueError(f"{path} is not a Sumac wallet of version 1, or it is damaged")

    def key(self, name: str) -> Key:
        """The key of a name. Pass what people have typed through `spelled` first.

        A name of up to 32 characters keeps the key that version 0.1.0 gave it, with a warning if
        other clients would respell or refuse it.
        """
        return Key(self._derive("wallet-key", _spelling(name)))

    def address(self, name: str) -> str:
        return address.of_key(Key(self._derive("wallet-key", _spelling(name))).public)

    def _check(self) -> str:
        return self._derive("wallet-check", "")[:CHECK_BYTES].hex()

    def _derive(self, purpose: str, name: str) -> bytes:
        return hmac.digest(self._secret, label(purpose) + name.encode(), "sha256")


def _spelling(text: str) -> str:
    """Money may lie under a key of version 0.1.0, so a name that it took is never respelled."""
    literal = unicodedata.normalize("NFC", " ".join(text.split()))
    if not 0 < len(literal) <= MAX_LITERAL_CHARS or literal.lower().startswith(ADDRESS_START):
        return spelled(text)
    with suppress(ValueError):
        if spelled(literal) == literal:
            return literal
    warnings.warn(
        "other Sumac clients respell or refuse this name, so only Python has its key; "
        "use sumac_client.spelled(name), unless the key is in use already",
        stacklevel=3,
    )
    return literal
