"""Generates the messages from the service's .proto file when a wheel is built."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PROTO = "sumac/v1/service.proto"
EDITS = {
    # Pickle finds a class by this name, and the package `sumac` is not ours.
    "'sumac.v1.service_pb2'": "'sumac_client.service_pb2'",
    # A program may have its own stubs of this file, from another release.
    "_descriptor_pool.Default()": "_descriptor_pool.DescriptorPool()",
}


class Messages(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        is_sdist = (root / "proto" / PROTO).exists()
        source = root / "proto" if is_sdist else root.parents[1] / "proto"
        with TemporaryDirectory() as out:
            flags = [f"-I{source}", f"--python_out={out}", f"--pyi_out={out}"]
            subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *flags, PROTO], check=True)
            made = Path(out, PROTO).parent
            code = (made / "service_pb2.py").read_text(encoding="utf-8")
            stubs = (made / "service_pb2.pyi").read_text(encoding="utf-8")
        for old, new in EDITS.items():
            if code.count(old) != 1:
                raise RuntimeError(f"the generated code does not have {old} once")
            code = code.replace(old, new)
        (root / "sumac_client" / "service_pb2.py").write_text(code, encoding="utf-8")
        (root / "sumac_client" / "service_pb2.pyi").write_text(stubs, encoding="utf-8")
