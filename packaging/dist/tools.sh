#!/usr/bin/env bash
# tools.sh FOLDER: installs the toolchain that the released libraries are built with.
set -euo pipefail
rust=1.94.0
command -v micromamba >/dev/null || { echo "The release's toolchain is installed with micromamba, which was not found." >&2; exit 1; }

rm -rf "$1"
# Rust's other dependencies are a C compiler and its sysroot, which zig replaces.
micromamba create -y -q -p "$1/rust" -c conda-forge --no-deps rust=$rust rust-src=$rust \
    rust-std-{x86_64,aarch64}-{unknown-linux-gnu,apple-darwin}=$rust
python3 -m venv "$1/python"
"$1/python/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
    cargo-zigbuild==0.24.1 hatchling==1.33.0 ziglang==0.17.1
