"""The names from which a wallet derives keys, by the rules in docs/api.md."""

import regex
import unicodedata2

from . import address

MAX_CHARS = 256
SHORT_CHARS = 32
"""A name that is no longer than this is not what a slip of the hand leaves of an address."""
ADDRESS_START = "sumac1"

ALNUM = r"\p{Alphabetic}\p{N}"
RESPELLINGS = (
    (regex.compile(r"[\xad\u061c\u200b-\u200f\u202a-\u202c\u2060\u2066-\u2069\ufeff]"), ""),
    (regex.compile(r"[\u2018-\u201b]"), "'"),
    (regex.compile(r"[\xab\xbb\u201c-\u201f]"), '"'),
    (regex.compile(r"[\u2010-\u2015\u2212]"), "-"),
    (regex.compile(r"(?:(?!\p{Cc})\p{White_Space})+"), " "),
)
WIDE_MARKS = {code + 0xFEE0: code for code in range(0x21, 0x7F) if not chr(code).isalnum()}
PUNCTUATION = "¡¿·°®™№・、。「」\u060c\u05f3\u05f4\u05be"
FORBIDDEN = regex.compile(rf"[^ -_a-~{ALNUM}\p{{M}}{PUNCTUATION}]")
START = regex.compile(rf"""[@+$_("¡¿「]?[{ALNUM}]|#[0-9]|'[st][ -]""")
LONG_WORD = regex.compile(rf"[a-z0-9]{{{SHORT_CHARS + 1},}}")


def spelled(text: str) -> str:
    """The one spelling of a name, which has the same key in every Sumac client.

    It raises `ValueError` if `sumac` would not take `text` as a name.
    """
    name: str = text.translate(WIDE_MARKS)
    for pattern, plain in RESPELLINGS:
        name = pattern.sub(plain, name)
    name = unicodedata2.normalize("NFC", name.strip(" "))
    if problem := _problem(name):
        raise ValueError(f"this is not a name for a wallet's key: {problem}")
    return name


def _problem(name: str) -> str | None:
    if not 1 <= len(name) <= MAX_CHARS:
        return f"a name has 1 to {MAX_CHARS} characters"
    if _holds_address(name):
        return "it looks like an address"
    if found := FORBIDDEN.search(name):
        return f"it holds U+{ord(found[0]):04X}"
    if not START.match(name):
        return f"it starts with U+{ord(name[0]):04X}, not a letter or digit"
    quotes = name.count('"')
    if quotes == 1 or (quotes == 2 and name[0] == name[-1] == '"'):
        return "it has a quote that is not closed, or is all in quotes"
    return None


def _holds_address(name: str) -> bool:
    lower = name.encode("ascii", "replace").decode().lower()
    if len(name) <= SHORT_CHARS:
        return lower.startswith(ADDRESS_START)
    return ADDRESS_START in lower or any(map(_is_address, LONG_WORD.findall(lower)))


def _is_address(word: str) -> bool:
    try:
        address.to_leaf(ADDRESS_START + word[-address.DIGITS - address.CHECK_DIGITS :])
    except ValueError:
        return address.PREFIX in word
    return True
