"""Addresses as text: Bech32m of 160 bits, with the prefix `sumac`."""

import hashlib

PREFIX = "sumac"
ALPHABET = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
GENERATOR = (0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)
BECH32M = 0x2BC830A3
DIGITS = 32
CHECK_DIGITS = 6


def _digits(number: int, count: int) -> list[int]:
    return [(number >> 5 * place) & 31 for place in reversed(range(count))]


def _checksum(digits: list[int]) -> list[int]:
    prefix = [ord(c) >> 5 for c in PREFIX] + [0] + [ord(c) & 31 for c in PREFIX]
    remainder = 1
    for digit in prefix + digits + [0] * CHECK_DIGITS:
        top, remainder = remainder >> 25, (remainder & 0x1FFFFFF) << 5 | digit
        for bit, term in enumerate(GENERATOR):
            remainder ^= term * (top >> bit & 1)
    return _digits(remainder ^ BECH32M, CHECK_DIGITS)


def to_text(leaf: int) -> str:
    digits = _digits(leaf, DIGITS)
    return PREFIX + "1" + "".join(ALPHABET[digit] for digit in digits + _checksum(digits))


def to_leaf(text: str) -> int:
    leaf = 0
    for c in text.lower()[len(PREFIX) + 1 : -CHECK_DIGITS]:
        leaf = leaf << 5 | ALPHABET.find(c) & 31
    if leaf >> 5 * DIGITS or text not in (to_text(leaf), to_text(leaf).upper()):
        raise ValueError(f"{text!r} is not an address, or fails its checksum")
    return leaf


def of_key(public_key: bytes) -> str:
    return to_text(int.from_bytes(hashlib.sha256(b"sumac/v1/address" + public_key).digest()[:20]))
