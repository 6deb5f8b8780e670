"""Between Python values and leaves, by the types of a schema."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from . import address
from .hashes import FIELD_BITS, Leaf, P

Value: TypeAlias = bool | int | str | Sequence["Value"] | Mapping[str, "Value"]
Type: TypeAlias = Any
"""A type as the schema's JSON has it."""

WIDTHS = {"bool": 1, "code": 48, "address": 160, "field": FIELD_BITS, "blinding": FIELD_BITS}
CODE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,5}")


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
        case _:
            return [kind["uint"]]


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
        case "address", str():
            return [address.to_leaf(value)]
        case {"uint": _} | "field" | "blinding", int() if not isinstance(value, bool):
            return [value]
    raise ValueError(f"this {type(value).__name__} is not a value of type {kind}")


def unflatten(kind: Type, leaves: Iterator[int]) -> Value:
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
    return next(leaves)
