"""Packs the libraries that Cargo built for one target as a folder, an archive and a wheel."""

import argparse
import importlib.util
import os
import re
import shutil
import struct
import subprocess
import sys
import tomllib
from pathlib import Path

import crates
from crates import ROOT

# The shared library comes first.
LIBRARIES = {
    "linux": ["libdistkern.so", "libdistkern.a"],
    "darwin": ["libdistkern.dylib", "libdistkern.a"],
    "windows": ["distkern.dll", "libdistkern.dll.a", "libdistkern.a"],
}


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def needed_glibc(library: Path) -> str:
    needs = subprocess.check_output(["readelf", "--version-info", library], encoding="utf-8")
    version: str = max(re.findall(r"GLIBC_([\d.]+)", needs), key=numbers)
    return version


def needed_macos(library: Path) -> tuple[int, int]:
    """The oldest macOS that the load commands of a 64-bit Mach-O file allow."""
    place_of_version = {0x24: 8, 0x32: 12}  # LC_VERSION_MIN_MACOSX and LC_BUILD_VERSION
    content, start = library.read_bytes(), 32
    while (command := struct.unpack_from("<II", content, start))[0] not in place_of_version:
        start += command[1]
    _, minor, major = struct.unpack_from("<BBH", content, start + place_of_version[command[0]])
    return major, minor


def wheel_platform(system: str, processor: str, library: Path, glibc: str) -> str:
    if system == "windows":
        return "win_amd64"
    if system == "darwin":
        major, minor = needed_macos(library)
        return f"macosx_{major}_{minor}_{processor.replace('aarch64', 'arm64')}"
    if numbers(needed := needed_glibc(library)) > numbers(glibc):
        raise SystemExit(f"{library} needs glibc {needed}, which is newer than {glibc}")
    return f"manylinux_{glibc.replace('.', '_')}_{processor}"


def runtime_notices(system: str) -> dict[str, Path]:
    """The notices of the code that the compiler and the linker add."""
    sysroot = subprocess.check_output(["rustc", "--print=sysroot"], encoding="utf-8").strip()
    notices = {"rust-std.html": Path(sysroot, "share/doc/rust/COPYRIGHT-library.html")}
    if system == "windows":
        return notices | {
            "mingw-w64.txt": Path("/usr/share/doc/mingw-w64-common/copyright"),
            "libgcc.txt": Path("/usr/share/doc/gcc-mingw-w64-base/copyright"),
        }
    package = importlib.util.find_spec("ziglang")
    assert package and package.origin
    zig = Path(package.origin).parent
    return notices | {
        "zig.txt": zig / "LICENSE",
        "libunwind.txt": zig / "lib/libunwind/LICENSE.TXT",
    }


def fill(folder: Path, target: str, system: str, built: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for headers in ("include", "bindings/cpp/include"):
        shutil.copytree(ROOT / headers, folder / "include", dirs_exist_ok=True)
    for file in [ROOT / "LICENSE", *(built / name for name in LIBRARIES[system])]:
        shutil.copy(file, folder)
    (licences := folder / "third-party-licenses").mkdir()
    (licences / "crates.txt").write_text(crates.licences(crates.compiled(target)), "utf-8")
    for name, notice in runtime_notices(system).items():
        shutil.copy(notice, licences / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", help="Rust's target triple")
    parser.add_argument("built", type=Path, help="the folder that holds Cargo's libraries")
    parser.add_argument("out", type=Path)
    parser.add_argument("--glibc", required=True, help="the oldest glibc that must load it")
    given = parser.parse_args()
    target, out = given.target, given.out.resolve()
    system = next(system for system in LIBRARIES if system in target)
    shared = LIBRARIES[system][0]
    platform = wheel_platform(system, target.split("-")[0], given.built / shared, given.glibc)

    fill(out / target, target, system, given.built)
    version = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))["package"]["version"]
    kind = "zip" if system == "windows" else "gztar"
    print(shutil.make_archive(str(out / f"distkern-{version}-{target}"), kind, out, target))
    wheel = {"DISTKERN_LIBRARY": str(out / target / shared), "DISTKERN_WHEEL_PLATFORM": platform}
    command = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={out}"]
    subprocess.run(command, cwd=ROOT, env=os.environ | wheel, check=True)


if __name__ == "__main__":
    main()
