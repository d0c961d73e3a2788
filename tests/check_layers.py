"""Check that each folder of src/ uses only those above it in the architecture page's table."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "src"


def folders_in_order() -> list[str]:
    manual = (ROOT / "docs/maintainers/architecture.md").read_text(encoding="utf-8")
    return re.findall(r"^\| `(\w+)/` \|", manual, re.MULTILINE)


def homes_of_exports() -> dict[str, str]:
    """The folder of each name that lib.rs exports, since `crate::Name` uses that folder."""
    exports = re.findall(r"pub use (\w+)::([^;]+);", (SOURCE / "lib.rs").read_text("utf-8"))
    return {name: folder for folder, names in exports for name in re.findall(r"\w+", names)}


def names_from_root(code: str, depth: int) -> Iterator[tuple[int, str]]:
    """The line and the first names of each path from the root, in a module this far below it."""
    from_root = rf"\b(?:crate::|(?:super::){{{depth}}})(\w+|\{{[^;]*)"
    for path in re.finditer(from_root, code):
        for name in re.findall(r"(?<![:\w])\w+", path[1]):
            yield code.count("\n", 0, path.start()) + 1, name


def faults() -> Iterator[str]:
    order = folders_in_order()
    homes = homes_of_exports() | {folder: folder for folder in order}
    for path in sorted(SOURCE.glob("*/**/*.rs")):
        parts = path.relative_to(SOURCE).parts
        folder, depth = parts[0], len(parts) - (path.name == "mod.rs")
        if folder not in order:
            yield f"src/{folder}/ is not in the table of docs/maintainers/architecture.md"
            continue
        # Comments may link to any folder, and a module of tests may use the public API.
        code = re.sub(r"//.*", "", path.read_text("utf-8")).split("#[cfg(test)]\nmod tests {")[0]
        for line, name in names_from_root(code, depth):
            if name in homes and order.index(homes[name]) > order.index(folder):
                yield f"{path.relative_to(ROOT)}:{line}: {folder}/ must not use {homes[name]}/"


if __name__ == "__main__":
    sys.exit("\n".join(dict.fromkeys(faults())) or None)
