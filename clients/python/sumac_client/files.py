"""Reading JSON files of bounded size, and making private ones that appear whole or not at all."""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

MAX_FILE_BYTES = 1 << 20

AnyPath: TypeAlias = str | os.PathLike[str]


def read(path: AnyPath) -> bytes:
    with open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"{path} is too large: such a file has at most {MAX_FILE_BYTES} bytes")
    return data


def parse(text: str | bytes) -> Any:
    """The JSON in `text`, or `None` if it is damaged. A parser's error would hold the secrets."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, object_pairs_hook=_unique)
    return None


def _unique(members: list[tuple[str, Any]]) -> dict[str, Any]:
    # A person might read one of the two, while the other counts.
    if len(unique := dict(members)) < len(members):
        raise ValueError("a member is there twice")
    return unique


def create(path: AnyPath, text: str) -> None:
    """Writes a file durably, for its owner alone. It raises `FileExistsError` if there is one."""
    folder = Path(path).parent
    try:
        descriptor, draft = tempfile.mkstemp(prefix=".sumac-", dir=folder)
        try:
            with open(descriptor, "w", encoding="utf-8") as file:
                print(text, file=file, flush=True)
                os.fsync(descriptor)
            # Unlike a renaming, this never replaces a file.
            os.link(draft, path)
        finally:
            os.unlink(draft)
    except OSError as error:
        # The draft's name means nothing to the caller.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    _sync_names(folder)


def _sync_names(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
