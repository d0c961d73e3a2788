"""The crates that go into the library: their licences, and their source for an offline build."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOTICE = re.compile("licen[cs]e|copying|copyright|notice|unlicense", re.IGNORECASE)
UNREAD = re.compile(r"\..*|Cargo\.lock|CHANGELOG\.md|benches|ci|examples|test_data|tests")


@dataclass(frozen=True)
class Crate:
    name: str
    version: str
    licence: str
    authors: str
    folder: Path

    @property
    def credit(self) -> str:
        return f"{self.name} {self.version}\n  Authors: {self.authors}\n  Licence: {self.licence}\n"


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=ROOT, encoding="utf-8")


@cache
def locked() -> list[Crate]:
    """Every crate of Cargo.lock, which includes some that no build compiles."""
    return [
        Crate(
            package["name"],
            package["version"],
            package["license"],
            ", ".join(package["authors"]) or f"the contributors to {package['name']}",
            Path(package["manifest_path"]).parent,
        )
        for package in json.loads(cargo("metadata", "--format-version=1"))["packages"]
        if package["source"]
    ]


def compiled(*targets: str) -> list[Crate]:
    """The crates that a build of the library compiles for any of these target triples."""
    chosen = [f"--target={target}" for target in targets]
    tree = cargo("tree", "--edges=normal,build", "--prefix=none", *chosen)
    used = {tuple(line.split()[:2]) for line in tree.splitlines()}
    return [crate for crate in locked() if (crate.name, f"v{crate.version}") in used]


def notices(crate: Crate) -> list[str]:
    files = [path for path in sorted(crate.folder.iterdir()) if NOTICE.match(path.name)]
    texts = [path.read_text("utf-8").strip() for path in files if path.is_file()]
    if any("licen" in path.name.lower() for path in files):
        return texts
    if "MIT" not in crate.licence.split(" OR "):
        raise SystemExit(f"{crate.name} ships no text of its licence, {crate.licence}")
    terms = (ROOT / "LICENSE").read_text("utf-8").partition("Permission")[1:]
    return [f"MIT License\n\nCopyright (c) {crate.authors}\n\n{''.join(terms)}".strip(), *texts]


def licences(crates: list[Crate]) -> str:
    """Each crate's authors and licence, then each distinct text with the crates that carry it."""
    carriers: dict[str, list[str]] = {}
    for crate in crates:
        for text in notices(crate):
            carriers.setdefault(text, []).append(f"{crate.name} {crate.version}")
    parts = ["distkern is built from these Rust crates. The texts of their licences follow.\n"]
    parts += [crate.credit for crate in crates]
    parts += [f"{'=' * 79}\n{', '.join(names)}\n\n{text}\n" for text, names in carriers.items()]
    return "\n".join(parts)


def vendor(folder: Path, crates: list[Crate]) -> None:
    """`cargo vendor`, cut down to what a build of `crates` reads, since CRAN limits the size."""
    cargo("vendor", "--quiet", "--versioned-dirs", str(folder))
    for crate in locked():
        copy = folder / f"{crate.name}-{crate.version}"
        for path in copy.iterdir():
            # Cargo reads the manifest of every locked crate, even of one that it will not compile.
            if path.name in {"Cargo.toml", ".cargo-checksum.json"}:
                continue
            if crate not in crates or UNREAD.fullmatch(path.name):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        checksums = copy / ".cargo-checksum.json"
        sums = json.loads(checksums.read_text("utf-8"))
        sums["files"] = {name: sum for name, sum in sums["files"].items() if (copy / name).exists()}
        checksums.write_text(json.dumps(sums), "utf-8")
        if crate not in crates:
            # Cargo refuses a manifest that has no source at all.
            (copy / "src").mkdir()
            (copy / "src/lib.rs").touch()
