"""Finds the shared library, and reads the types of its functions from its header."""

import os
import re
import sys
from pathlib import Path
from typing import Any

import cffi

_FILE = {"darwin": "libdistkern.dylib", "win32": "distkern.dll"}.get(sys.platform, "libdistkern.so")
_HERE = Path(__file__).resolve().parent


def _locate() -> tuple[Path, Path]:
    """A wheel carries the header and the library in this folder. A checkout has them as built."""
    if (_HERE / "distkern.h").exists():
        return _HERE / "distkern.h", _HERE / _FILE
    checkout = _HERE.parents[3]
    return checkout / "include" / "distkern.h", checkout / "target" / "release" / _FILE


def _declarations(header: Path) -> str:
    """The header without the lines for the preprocessor that cffi cannot read."""
    source = re.sub(r"#ifdef __cplusplus.*?#endif", "", header.read_text("utf-8"), flags=re.DOTALL)
    return re.sub(r"^#(?!define DK_).*$", "", source, flags=re.MULTILINE)


_header, _default = _locate()
PATH = Path(os.environ.get("DISTKERN_LIBRARY") or _default).absolute()
if not PATH.is_file():
    raise ImportError(f"distkern's library {PATH} does not exist; in a checkout, run `make` first")

ffi: Any = cffi.FFI()
ffi.cdef(_declarations(_header))
lib: Any = ffi.dlopen(str(PATH))
if lib.dk_abi_version() < lib.DK_ABI_VERSION:
    raise ImportError(f"{PATH} is older than this package, which needs ABI {lib.DK_ABI_VERSION}")


def decoded(pointer: object) -> str:
    text: str = ffi.string(pointer).decode(errors="replace")
    return text


VERSION = decoded(lib.dk_version())
