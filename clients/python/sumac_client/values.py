"""Between Python values and leaves, by the types of a schema."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from . import address
from .hashes import FIELD_BITS, Leaf, P

Value: TypeAlias = bool | int | str | bytes | Sequence["Value"] | Mapping[str, "Value"] | None
Type: TypeAlias = Any
"""A type as the schema's JSON has it."""

WIDTHS = {"bool": 1, "code": 48, "address": 160, "field": FIELD_BITS, "blinding": FIELD_BITS}
CODE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,5}")
RAW_CODE = re.compile(r"0x[0-9a-fA-F]{12}")
"""How a code that spells no text is written."""
TEXT = re.compile(r"[ -~]*")
LEAF_BYTES = 10


def random_blinding() -> int:
    """A uniformly random field element."""
    return secrets.randbelow(P)


def widths(kind: Type) -> list[int]:
    match kind:
        case str():
            return [WIDTHS[kind]]
        case {"struct": members}:
            return [width for member in members for width in widths(member["type"])]
        case {"array": [element, length]}:
            return widths(element) * int(length)
        case {"bytes": length} | {"text": length}:
            return [8 * len(chunk) for chunk in _chunks(bytes(length))]
        case {"enum": names}:
            return [max(len(names) - 1, 1).bit_length()]
        case {"option": inner}:
            return [1, *widths(inner)]
        case {"uint": bits} | {"int": bits}:
            return [bits]
    raise ValueError(f"the type {kind} is unknown; this client may be too old")


def _chunks(string: bytes) -> list[bytes]:
    """A string is cut into leaves from its end."""
    ends = reversed(range(len(string), 0, -LEAF_BYTES))
    return [string[max(end - LEAF_BYTES, 0) : end] for end in ends]


def fit(kind: Type, values: Sequence[int]) -> list[Leaf]:
    """Gives each leaf its width, or raises `ValueError` unless they are a value of this type."""
    leaves = list(zip(values, widths(kind), strict=True))
    for position, (value, width) in enumerate(leaves):
        if not 0 <= value < min(1 << width, P):
            raise ValueError(f"value {position} is negative, or does not fit in {width} bits")
    return leaves


def flatten(kind: Type, value: Value) -> list[int]:
    match kind, value:
        case {"struct": members}, Mapping():
            names = [member["name"] for member in members]
            if set(names) != set(value):
                raise ValueError(f"expected exactly the names {names}")
            return [leaf for m in members for leaf in flatten(m["type"], value[m["name"]])]
        case {"array": [element, length]}, list() | tuple() if len(value) == length:
            return [leaf for item in value for leaf in flatten(element, item)]
        case "bool", bool():
            return [int(value)]
        case "code", str() if CODE.fullmatch(value):
            return [int.from_bytes(value.encode().ljust(6, b"\0"))]
        case "code", str() if RAW_CODE.fullmatch(value):
            return [int(value, 16)]
        case "address", str():
            return [address.to_leaf(value)]
        case {"uint": _} | "field" | "blinding", int() if not isinstance(value, bool):
            return [value]
        case {"int": bits}, int() if not isinstance(value, bool) and value >> bits - 1 in (0, -1):
            return [value % (1 << bits)]
        case {"bytes": length}, bytes() if len(value) == length:
            return [int.from_bytes(chunk) for chunk in _chunks(value)]
        case {"text": length}, str() if TEXT.fullmatch(value) and len(value) <= length:
            return flatten({"bytes": length}, value.encode().ljust(length, b"\0"))
        case {"enum": names}, str() if value in names:
            return [names.index(value)]
        case {"option": _}, None:
            return [0] * len(widths(kind))
        case {"option": inner}, _:
            return [1, *flatten(inner, value)]
    raise ValueError(f"this {type(value).__name__} is not a value of type {kind}")


def unflatten(kind: Type, leaves: Iterator[int]) -> Value:
    """The value of leaves that fit their widths. It raises `ValueError` if they are none."""
    match kind:
        case {"struct": members}:
            return {member["name"]: unflatten(member["type"], leaves) for member in members}
        case {"array": [element, length]}:
            return [unflatten(element, leaves) for _ in range(length)]
        case "bool":
            return bool(next(leaves))
        case "code":
            raw = next(leaves).to_bytes(6)
            text = raw.rstrip(b"\0").decode("latin-1")
            return text if CODE.fullmatch(text) else f"0x{raw.hex()}"
        case "address":
            return address.to_text(next(leaves))
        case {"int": bits}:
            half: int = 1 << bits - 1
            return (next(leaves) ^ half) - half
        case {"bytes": _}:
            return _string(kind, leaves)
        case {"text": _}:
            if not TEXT.fullmatch(text := _string(kind, leaves).rstrip(b"\0").decode("latin-1")):
                raise ValueError("a text is printable ASCII, and then only zero bytes")
            return text
        case {"enum": names}:
            if (tag := next(leaves)) >= len(names):
                raise ValueError("the enum has no such tag")
            return str(names[tag])
        case {"option": inner}:
            if next(leaves):
                return unflatten(inner, leaves)
            if sum(next(leaves) for _ in widths(inner)):
                raise ValueError("an option that is none must be zero")
            return None
    return next(leaves)


def read(kind: Type, leaves: Sequence[int]) -> Value:
    """The value that these leaves are. It raises `ValueError` if they are none of this type."""
    fit(kind, leaves)
    return unflatten(kind, iter(leaves))


def _string(kind: Type, leaves: Iterator[int]) -> bytes:
    return b"".join(next(leaves).to_bytes(width // 8) for width in widths(kind))
