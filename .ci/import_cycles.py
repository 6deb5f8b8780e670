"""Fails if Rust source files import each other, directly or round a ring.

A name counts against the file that defines it, through any re-exports. A module and those inside
it may use each other. Test modules within a file are left out.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Name = tuple[str, ...]

NOT_CODE = re.compile(
    r"""//.*|r(#+)"(?s:.*?)"\1|"(?:\\(?s:.)|[^"\\])*"|'\\?.'"""
    r"""|^\#\[cfg\(test\)\]\nmod \w+ \{(?s:.*)""",
    re.MULTILINE,
)
USE = re.compile(r"\buse\s+([^;<]+);")
INLINE_PATH = re.compile(r"\b\w+(?:::\w+)+")


@dataclass(frozen=True)
class Module:
    file: Path
    imports: dict[str, Name]
    paths: list[Name]


def use_tree(tree: str) -> Iterator[tuple[str, Name]]:
    """Each name that a `use` brings in, with its path."""
    prefixes: list[Name] = [()]
    for path, alias, mark in re.findall(r"([\w:*]*)(?:\s+as\s+(\w+))?\s*([{},])", tree + ","):
        name = prefixes[-1] + tuple(part for part in path.split("::") if part)
        if mark == "{":
            prefixes.append(name)
        elif path:
            name = name[:-1] if name[-1] == "self" else name
            yield alias or name[-1], name
        if mark == "}":
            prefixes.pop()


def read(file: Path) -> Module:
    code = NOT_CODE.sub("", file.read_text(encoding="utf-8"))
    imports = [item for tree in USE.findall(code) for item in use_tree(tree)]
    inline = [tuple(path.split("::")) for path in INLINE_PATH.findall(USE.sub("", code))]
    # A later import of a name is in an inline module, such as a prelude.
    return Module(file, dict(reversed(imports)), [path for _, path in imports] + inline)


def modules(root: Path) -> dict[Name, Module]:
    """The modules of the crate whose root file is `root`."""
    found = {}
    for file in root.parent.rglob("*.rs"):
        parts = file.relative_to(root.parent).with_suffix("").parts
        is_folder = file == root or parts[-1] == "mod"
        found[parts[:-1] if is_folder else parts] = read(file)
    return found


def definer(crate: dict[Name, Module], at: Name, path: Name) -> Name | None:
    """The module that defines `path`, as module `at` writes it, unless another crate does."""
    for index, part in enumerate(path):
        imported = crate[at].imports.get(part)
        if part in ("crate", "super", "self"):
            at = {"crate": (), "super": at[:-1], "self": at}[part]
        elif (*at, part) in crate:
            at = (*at, part)
        elif imported and imported[0] != part:
            return definer(crate, at, imported + path[index + 1 :])
        else:
            return at if index else None
    return at


def ring(crate: dict[Name, Module]) -> list[Path]:
    """Files that import each other, if there are any."""
    graph: TopologicalSorter[Path] = TopologicalSorter()
    for name, module in crate.items():
        for path in module.paths:
            used = definer(crate, name, path)
            if used is not None and name[: len(used)] != used[: len(name)]:
                graph.add(crate[used].file, module.file)
    try:
        graph.prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def main() -> int:
    command = ["git", "ls-files", "*/lib.rs", "*/main.rs"]
    files = subprocess.run(command, capture_output=True, check=True, text=True).stdout.split()
    # Of a library and its binary, which share a folder, the library is the root.
    roots = {Path(file).parent: Path(file) for file in sorted(files, reverse=True)}
    rings = [found for root in roots.values() if (found := ring(modules(root)))]
    for files_in_ring in rings:
        print("import cycle:", " -> ".join(map(str, files_in_ring)), file=sys.stderr)
    return 1 if rings else 0


if __name__ == "__main__":
    sys.exit(main())
