"""vendor.py PACKAGE: adds the crates' source and their credits to a copy of the R package."""

import sys
import tarfile
import tempfile
from pathlib import Path

import crates

# Where R runs. Other Unix systems need no crate that these do not.
TARGETS = [
    "aarch64-apple-darwin",
    "aarch64-pc-windows-gnullvm",
    "aarch64-unknown-linux-gnu",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-gnu",
    "x86_64-unknown-freebsd",
    "x86_64-unknown-linux-gnu",
    "x86_64-unknown-linux-musl",
]

if __name__ == "__main__":
    package, used = Path(sys.argv[1]), crates.compiled(*TARGETS)
    (package / "inst").mkdir(exist_ok=True)
    (package / "inst/COPYRIGHTS").write_text(crates.licences(used), "utf-8")
    # In an archive, the crates' hidden files and long paths do not trouble R CMD check.
    # R's untar warns about Python's default format.
    packed = package / "tools/core/vendor.tar.xz"
    with (
        tempfile.TemporaryDirectory() as work,
        tarfile.open(packed, "w:xz", format=tarfile.GNU_FORMAT) as archive,
    ):
        crates.vendor(Path(work, "vendor"), used)
        archive.add(Path(work, "vendor"), "vendor")
