"""Puts the shared library and its header into the wheel."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FILE = {"darwin": "libdistkern.dylib", "win32": "distkern.dll"}.get(sys.platform, "libdistkern.so")


def built_library(root: Path) -> Path:
    if given := os.environ.get("DISTKERN_LIBRARY"):
        return Path(given).resolve(strict=True)
    if not (cargo := shutil.which(os.environ.get("CARGO", "cargo"))):
        raise RuntimeError("building distkern needs Rust's cargo, or a library in DISTKERN_LIBRARY")
    command = [cargo, "build", "--release", "--locked", "--lib", "--target-dir", "target"]
    subprocess.run(command, cwd=root, check=True)
    return root / "target" / "release" / FILE


class LibraryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        library = built_library(root)
        # An editable install runs from the checkout, and finds both files there.
        if version == "editable":
            return
        build_data["force_include"][str(library)] = f"distkern/_native/{FILE}"
        build_data["force_include"][str(root / "include/distkern.h")] = (
            "distkern/_native/distkern.h"
        )
        # The library does not link to Python, so one wheel serves every version of it.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
