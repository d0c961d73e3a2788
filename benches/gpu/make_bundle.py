"""Gather the tests and the GPU benchmark into a folder that needs neither Rust nor a network."""

import argparse
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SHARED_MODULES = ["batches", "cases", "native", "problem", "reference", "timing"]
# The GPU machine needs PyTorch and Triton of its own. These are small, and pure Python.
KEOPS = ["pykeops==2.3", "keopscore==2.3", "pybind11==3.1.0"]
SUITES = ["conformance", "gpu", "counts", "comparisons", "landmarks", "model"]
MOST_BYTES = 50_000_000


def rust_tests(cargo: str) -> dict[str, Path]:
    """Builds the test programs, and returns them by their targets' names."""
    command = [cargo, "test", "--release", "--locked", "--no-run", "--message-format=json"]
    command += ["--lib", *(f"--test={suite}" for suite in SUITES)]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    built = [message for message in map(json.loads, lines) if message.get("executable")]
    return {message["target"]["name"]: Path(message["executable"]) for message in built}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of the release build")
    parser.add_argument("bundle", type=Path, help="the folder to make, which must not exist")
    parser.add_argument("--cargo", default="cargo")
    arguments = parser.parse_args()
    build, bundle = arguments.build, arguments.bundle

    tests = rust_tests(arguments.cargo) | {"host": build / "c/tests/gpu/host"}
    files = {"run.sh": HERE / "run.sh", "lib/libdistkern.so": build / "libdistkern.so"}
    files |= {f"python/{name}.py": HERE.parent / f"{name}.py" for name in SHARED_MODULES}
    files |= {f"python/{path.name}": path for path in HERE.glob("gpu_*.py")}
    bundle.mkdir(parents=True)
    for name, source in files.items():
        (bundle / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, bundle / name)
    # Each program holds a copy of the library, so together they fit only when compressed.
    with tarfile.open(bundle / "tests.tar.gz", "w:gz", compresslevel=1) as archive:
        for name, source in tests.items():
            archive.add(source, name)
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*install, "--target", bundle / "keops", *KEOPS], check=True)

    size = sum(path.stat().st_size for path in bundle.rglob("*") if path.is_file())
    print(f"{bundle}: {size / 1e6:.1f} MB. Copy it to the GPU machine and run its run.sh.")
    if size > MOST_BYTES:
        sys.exit(f"the bundle is over {MOST_BYTES / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
