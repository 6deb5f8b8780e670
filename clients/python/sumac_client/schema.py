"""A program's schema, checked as far as a client relies on it (V6)."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from . import files, values
from .values import Type, Value
from .wire import MAX_LEAVES, Violation, require

MAX_DEPTH = 128
MAX_INTEGER_BITS = 128
MAX_STRING_BYTES = 240
NAME = re.compile(r"\w[\w-]{0,63}", re.ASCII)


@dataclass(frozen=True)
class Method:
    name: str
    args: Type
    result: Type
    reasons: Sequence[str]
    outputs: Type
    timed: bool

    @classmethod
    def of(cls, stated: Any) -> Self:
        match stated:
            case {"name": name, "args": args, "result": result, "reasons": list(reasons)}:
                _check_names([name])
                _check_names(reasons)
                args, outputs = {"struct": args}, {"struct": stated.get("outputs")}
                for kind in (args, result, outputs):
                    _parts(kind)
                return cls(name, args, result, reasons, outputs, stated.get("timed") is True)
        raise Violation("V6", "the schema has a malformed method")

    def leaves_of(self, arguments: Mapping[str, Value]) -> list[int]:
        """It raises `ValueError` unless these are the method's arguments."""
        return [leaf for leaf, _ in values.fit(self.args, values.flatten(self.args, arguments))]


@dataclass(frozen=True)
class Schema:
    methods: Mapping[str, Method]
    params: Type
    tables: Sequence[Any]
    layout: Any

    @classmethod
    def decode(cls, encoded: bytes) -> Self:
        match files.parse(encoded):
            case {"methods": list(stated), "params": params, "tables": list(tables), **others}:
                methods = [Method.of(method) for method in stated]
                _check_names([method.name for method in methods])
                _parts(params := {"struct": params})
                by_name = {method.name: method for method in methods}
                return cls(by_name, params, tables, others.get("layout"))
        raise Violation("V1", "a release holds no schema")

    def method(self, name: str) -> Method:
        if name not in self.methods:
            raise ValueError(f"there is no method {name!r}, only {list(self.methods)}")
        return self.methods[name]


def _check_names(names: Sequence[Any]) -> None:
    are_names = all(isinstance(name, str) and NAME.fullmatch(name) for name in names)
    require(are_names and len(set(names)) == len(names), "V6", "the schema has a bad name")


def _parts(kind: Type, depth: int = 0) -> int:
    """Checks a type, and counts its parts."""
    require(depth < MAX_DEPTH, "V6", f"a type is more than {MAX_DEPTH} deep")
    is_compound = isinstance(kind, dict) and len(kind) == 1
    match kind if is_compound or isinstance(kind, str) else None:
        case str() if kind in values.WIDTHS:
            inside = 0
        case {"uint": int(bits)} | {"int": int(bits)} if 1 <= bits <= MAX_INTEGER_BITS:
            inside = 0
        case {"bytes": int(length)} | {"text": int(length)} if 1 <= length <= MAX_STRING_BYTES:
            inside = len(values.widths(kind)) - 1
        case {"enum": [_, *_] as names}:
            _check_names(names)
            inside = 0
        case {"option": inner}:
            inside = _parts(inner, depth + 1)
        case {"array": [element, int(length)]} if length >= 0:
            inside = _parts(element, depth + 1) * length
        case {"struct": list(members)} if all(isinstance(member, dict) for member in members):
            _check_names([member.get("name") for member in members])
            inside = sum(_parts(member.get("type"), depth + 1) for member in members)
        case _:
            raise Violation("V6", "the schema has an unknown type; this client may be too old")
    require(inside < MAX_LEAVES, "V6", f"a type has more than {MAX_LEAVES} parts")
    return inside + 1
