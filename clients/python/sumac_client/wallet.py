"""Wallets, as `sumac wallet new` makes them."""

import hmac
import json
import unicodedata
from os import PathLike
from pathlib import Path
from typing import Self

from Crypto.Signature import eddsa

from . import address


def label(name: str) -> bytes:
    """What a hashed or signed message starts with."""
    return f"sumac/v1/{name}\0".encode()


class Key:
    """An Ed25519 signing key."""

    def __init__(self, seed: bytes) -> None:
        self._key = eddsa.import_private_key(seed)
        self.public: bytes = self._key.public_key().export_key(format="raw")

    def sign(self, message: bytes) -> bytes:
        return eddsa.new(self._key, "rfc8032").sign(message)


class Wallet:
    """One secret, from which each name gets a key."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        match json.loads(Path(path).read_bytes()):
            case {"format": "sumac-wallet", "version": 1, "secret": str(secret), "check": check}:
                wallet = cls(bytes.fromhex(secret))
                if wallet._derive("wallet-check", "")[:4].hex() == check:
                    return wallet
        raise ValueError(f"{path} is not a Sumac wallet of version 1, or it is damaged")

    def key(self, name: str) -> Key:
        name = unicodedata.normalize("NFC", " ".join(name.split()))
        if not 0 < len(name) <= 32 or name.lower().startswith("sumac1"):
            raise ValueError("a name has 1 to 32 characters, and is not an address")
        return Key(self._derive("wallet-key", name))

    def address(self, name: str) -> str:
        return address.of_key(self.key(name).public)

    def _derive(self, purpose: str, name: str) -> bytes:
        return hmac.digest(self._secret, label(purpose) + name.encode(), "sha256")
