"""Puts the shared library and its header into the wheel."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def library_file(platform: str) -> str:
    if platform.startswith("macosx"):
        return "libdistkern.dylib"
    return "distkern.dll" if platform.startswith(("win", "mingw")) else "libdistkern.so"


def built_library(root: Path, file: str) -> Path:
    if given := os.environ.get("DISTKERN_LIBRARY"):
        return Path(given).resolve(strict=True)
    if not (cargo := shutil.which(os.environ.get("CARGO", "cargo"))):
        raise RuntimeError("building distkern needs Rust's cargo, or a library in DISTKERN_LIBRARY")
    command = [cargo, "build", "--release", "--locked", "--lib", "--target-dir", "target"]
    subprocess.run(command, cwd=root, check=True)
    return root / "target" / "release" / file


class LibraryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # `make dist` names the platform, since it packs libraries for other machines.
        platform = os.environ.get("DISTKERN_WHEEL_PLATFORM") or sysconfig.get_platform()
        file = library_file(platform)
        library = built_library(root, file)
        # An editable install runs from the checkout, and finds both files there.
        if version == "editable":
            return
        build_data["force_include"][str(library)] = f"distkern/_native/{file}"
        build_data["force_include"][str(root / "include/distkern.h")] = (
            "distkern/_native/distkern.h"
        )
        for notice in library.parent.glob("third-party-licenses/*"):
            build_data["extra_metadata"][str(notice)] = f"third-party-licenses/{notice.name}"
        # The library does not link to Python, so one wheel serves every version of it.
        tag = platform.replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{tag}")
