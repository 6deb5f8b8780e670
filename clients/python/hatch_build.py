"""Generates the messages from the service's .proto file when the package is built."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Messages(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source = Path(self.root).parents[1] / "proto" / "sumac" / "v1"
        out = Path(self.root) / "sumac_client"
        flags = [f"-I{source}", f"--python_out={out}", f"--pyi_out={out}"]
        command = [sys.executable, "-m", "grpc_tools.protoc", *flags, "service.proto"]
        subprocess.run(command, check=True)
