"""Pack the tests and the GPU benchmarks into an archive that needs neither Rust nor a network."""

import argparse
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
# The GPU machine needs NumPy, PyTorch and Triton of its own. These are small, and pure Python.
PACKAGES = ["pykeops==2.3", "keopscore==2.3", "pybind11==3.1.0", "pycparser==2.23"]
# This is compiled, so the bundle has one for each version of Python.
CFFI, PYTHONS = "cffi==2.1.1", ["3.11", "3.12", "3.13"]
SUITES = ["conformance", "gpu", "counts", "comparisons", "landmarks", "model"]
MOST_BYTES = 50_000_000


def rust_tests(cargo: str) -> dict[str, Path]:
    """Builds the test programs, and returns them by their targets' names."""
    command = [cargo, "test", "--release", "--locked", "--no-run", "--message-format=json"]
    command += ["--lib", *(f"--test={suite}" for suite in SUITES)]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    built = [message for message in map(json.loads, lines) if message.get("executable")]
    return {message["target"]["name"]: Path(message["executable"]) for message in built}


def install_packages(folder: Path) -> None:
    """`folder` is kept from one bundle to the next."""
    wanted, stamp = " ".join([*PACKAGES, CFFI, *PYTHONS]), folder / "contents.txt"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    shutil.rmtree(folder, ignore_errors=True)
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*install, "--target", folder / "any", *PACKAGES], check=True)
    for version in PYTHONS:
        wheel = ["--only-binary=:all:", "--python-version", version, CFFI]
        subprocess.run([*install, "--target", folder / version, *wheel], check=True)
    stamp.write_text(wanted)


def without_caches(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.endswith("__pycache__") else member


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of the release build")
    parser.add_argument("archive", type=Path, help="the .tar.gz file to write")
    parser.add_argument("--cargo", default="cargo")
    arguments = parser.parse_args()
    build, archive = arguments.build, arguments.archive

    install_packages(packages := build / "gpu-packages")
    programs = rust_tests(arguments.cargo) | {"host": build / "c/tests/gpu/host"}
    scripts = [*HERE.parent.glob("*.py"), *HERE.glob("gpu_*.py")]
    files = {
        "run.sh": HERE / "run.sh",
        "packages": packages,
        "python/distkern": ROOT / "bindings/python/distkern",
        "python/distkern/_native/distkern.h": ROOT / "include/distkern.h",
        "python/distkern/_native/libdistkern.so": build / "libdistkern.so",
        **{f"python/{path.name}": path for path in scripts},
        **{f"tests/{name}": path for name, path in programs.items()},
    }
    # Each program holds a copy of the library, so together they fit only when compressed.
    with tarfile.open(archive, "w:gz", compresslevel=1, dereference=True) as bundle:
        for name, source in files.items():
            bundle.add(source, f"gpu-bundle/{name}", filter=without_caches)

    size = archive.stat().st_size
    print(
        f"{archive}: {size / 1e6:.1f} MB. Unpack it on the GPU machine, and run gpu-bundle/run.sh."
    )
    if size > MOST_BYTES:
        sys.exit(f"the bundle is over {MOST_BYTES / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
