"""Ed25519, verified as ZIP 215 says and without weak keys, so as to agree with every verifier."""

import hashlib
from typing import TYPE_CHECKING

from Crypto.Signature import eddsa

if TYPE_CHECKING:
    from Crypto.PublicKey._point import EccPoint

FIELD = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
COFACTOR = 8
SIGN_BIT = 1 << 255
IDENTITY = 1
KEY_BYTES, SIGNATURE_BYTES = 32, 64
BASE = eddsa.import_public_key(b"\x58" + b"\x66" * 31).pointQ


class Key:
    """An Ed25519 signing key."""

    def __init__(self, seed: bytes) -> None:
        self._key = eddsa.import_private_key(seed)
        self.public: bytes = self._key.public_key().export_key(format="raw")

    def sign(self, message: bytes) -> bytes:
        return eddsa.new(self._key, "rfc8032").sign(message)


def point(encoded: bytes) -> "EccPoint | None":
    """The point of any encoding, up to a part of small order, which the cofactor takes away."""
    number = int.from_bytes(encoded, "little")
    # The library takes only canonical encodings, and in some versions no point of order 2 or 4.
    y = number % SIGN_BIT % FIELD
    canonical = IDENTITY if y in (0, 1, FIELD - 1) else y | number & SIGN_BIT
    try:
        return eddsa.import_public_key(canonical.to_bytes(KEY_BYTES, "little")).pointQ
    except ValueError:
        return None


def strong_point(key: bytes) -> "EccPoint | None":
    """The point of a public key that keeps V2."""
    is_canonical = len(key) == KEY_BYTES and int.from_bytes(key, "little") % SIGN_BIT < FIELD
    found = point(key) if is_canonical else None
    return None if found is None or (found * COFACTOR).is_point_at_infinity() else found


def is_signed(key: bytes, message: bytes, signature: bytes) -> bool:
    if len(signature) != SIGNATURE_BYTES:
        return False
    nonce, s = signature[:KEY_BYTES], int.from_bytes(signature[KEY_BYTES:], "little")
    a, r = strong_point(key), point(nonce)
    if a is None or r is None or s >= ORDER:
        return False
    k = int.from_bytes(hashlib.sha512(nonce + key + message).digest(), "little") % ORDER
    return (BASE * s * COFACTOR).xy == ((r + a * k) * COFACTOR).xy
