"""Compile distkern.cu to PTX with NVRTC, which needs neither a GPU nor a toolkit.

Usage: build_ptx.py LIBNVRTC OUTPUT

NVRTC numbers registers and orders moves differently from run to run, so two builds cannot be
compared. A digest of the sources, in the first line, shows instead whether a PTX file is current.
"""

import ctypes
import hashlib
import sys
from pathlib import Path

# The oldest release that the library supports: newer ones write PTX that older drivers reject.
NVRTC_VERSION = (12, 0)
SOURCE = Path(__file__).resolve().with_name("distkern.cu")
OPTIONS = [
    "--gpu-architecture=compute_80",
    "--std=c++17",
    "--device-as-default-execution-space",
    # formula_names.inc is Rust too, so its semicolon is in the file that includes it.
    "--diag-suppress=1644",
]


def stamp() -> bytes:
    digest = hashlib.sha256(repr((NVRTC_VERSION, OPTIONS)).encode())
    for path in sorted(SOURCE.parent.iterdir()):
        if path.suffix in (".cu", ".cuh", ".inc"):
            digest.update(f"{path.name}\0{path.read_text(encoding='utf-8')}\0".encode())
    return f"// SHA-256 of the sources and options: {digest.hexdigest()}\n".encode()


def fetch(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{what}")(program, text)
    return text.value


def main() -> None:
    library, output = map(Path, sys.argv[1:])
    nvrtc = ctypes.CDLL(str(library))
    major, minor = ctypes.c_int(), ctypes.c_int()
    nvrtc.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    if (major.value, minor.value) != NVRTC_VERSION:
        sys.exit(f"{library} is NVRTC {major.value}.{minor.value}, and the PTX is built with 12.0")
    # NVRTC opens this by name, and does not look beside itself.
    ctypes.CDLL(str(library.with_name("libnvrtc-builtins.so.12.0")))

    program = ctypes.c_void_p()
    name = SOURCE.name.encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), SOURCE.read_bytes(), name, 0, None, None)
    options = [option.encode() for option in (*OPTIONS, f"--include-path={SOURCE.parent}")]
    status = nvrtc.nvrtcCompileProgram(
        program, len(options), (ctypes.c_char_p * len(options))(*options)
    )
    log = fetch(nvrtc, program, "ProgramLog").decode().strip()
    if status != 0 or log:
        sys.exit(log or f"NVRTC failed with status {status}")
    output.write_bytes(stamp() + fetch(nvrtc, program, "PTX"))


if __name__ == "__main__":
    main()
