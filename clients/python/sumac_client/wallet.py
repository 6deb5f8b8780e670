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
LEGACY = "If you used it with version 0.1.0, `Wallet.legacy_key` has that key"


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
        """The key that `sumac` gives a name. It raises `ValueError` if `sumac` refuses it."""
        return Key(self._derive("wallet-key", _spelling(name)))

    def address(self, name: str) -> str:
        return address.of_key(Key(self._derive("wallet-key", _spelling(name))).public)

    def legacy_key(self, name: str) -> Key:
        """The key that version 0.1.0 gave a name, to move what lies under it."""
        if (literal := _literal(name)) is None:
            raise ValueError("version 0.1.0 did not take this name")
        return Key(self._derive("wallet-key", literal))

    def _check(self) -> str:
        return self._derive("wallet-check", "")[:CHECK_BYTES].hex()

    def _derive(self, purpose: str, name: str) -> bytes:
        return hmac.digest(self._secret, label(purpose) + name.encode(), "sha256")


def _literal(text: str) -> str | None:
    """The spelling of version 0.1.0, unless that refused `text`."""
    literal = unicodedata.normalize("NFC", " ".join(text.split()))
    is_taken = 0 < len(literal) <= MAX_LITERAL_CHARS
    return literal if is_taken and not literal.lower().startswith(ADDRESS_START) else None


def _spelling(text: str) -> str:
    literal = _literal(text)
    try:
        # Programs pass lines with their ends, which version 0.1.0 took for spaces.
        name = spelled(literal or text)
    except ValueError as error:
        raise ValueError(f"{error}. {LEGACY}" if literal else error) from None
    if literal not in (None, name):
        warnings.warn(f"this name is respelled, as `sumac` does. {LEGACY}", stacklevel=3)
    return name
