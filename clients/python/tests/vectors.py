"""The test vectors that all clients share."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from sumac_client.charter import Charter

FOLDER = Path(__file__).parents[2] / "vectors"


@cache
def load(name: str) -> Any:
    return json.loads((FOLDER / f"{name}.json").read_bytes())


def cases(name: str) -> list[dict[str, Any]]:
    """A file's cases, with each shared value in its place."""
    shared = load(name).get("shared")

    def resolve(value: Any) -> Any:
        if isinstance(value, list):
            return [resolve(item) for item in value]
        return shared[value[1:]] if shared and str(value).startswith("@") else value

    found = [{key: resolve(value) for key, value in it.items()} for it in load(name)["cases"]]
    assert found, f"{name}.json has no cases"
    return found


def raw(case: dict[str, Any], *names: str) -> list[bytes]:
    return [bytes.fromhex(case[name]) for name in names]


def numbers(leaves: list[str]) -> list[int]:
    return [int(leaf, 16) for leaf in leaves]


def charter(case: dict[str, Any]) -> Charter:
    service, genesis = raw(case, "service", "genesis")
    return Charter.decode(service, genesis, map(bytes.fromhex, case["amendments"]))
