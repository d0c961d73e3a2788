"""Holds the C ABI and the options to what was released. Additions are allowed.

usage: check.py LIBRARY [--record]

released.txt has a line for each declaration, constant, exported symbol, option and choice.
"""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

RELEASED = Path(__file__).with_name("released.txt")
ROOT = Path(__file__).parents[2]


def output_of(command: list[str], given: str = "") -> str:
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


def header_facts(header: str) -> set[str]:
    """As the compiler sees it, so that comments and line breaks do not count."""
    own_lines = re.sub(r"(?m)^#include .*", "", header)
    preprocess = [*shlex.split(os.environ.get("CC", "cc")), "-E", "-P", "-xc", "-"]
    macros = output_of([*preprocess, "-dM"], own_lines).splitlines()
    code = " ".join(output_of(preprocess, own_lines).split())
    # A struct is one declaration, so that no field can be added, moved or retyped.
    declarations = re.findall(r"(?:[^;{]|\{[^}]*\})+;", code)
    constants = [line for line in macros if re.match("#define DK_(?!ABI_VERSION )", line)]
    return {fact.strip() for fact in declarations + constants}


def option_facts(manual: str) -> set[str]:
    """Each call's options, the inherited ones included."""
    calls: dict[str, list[str]] = {}
    for section in manual.split("\n## ")[1:]:
        parents = re.findall(r"takes the options of \[(\w+)\]", section)
        options = [option for parent in parents for option in calls[parent]]
        for name, values in re.findall(r"(?m)^\| `(\w+)` \| (.*?) \|", section):
            choices = values.removeprefix("one of ").split(", ") if "one of " in values else []
            options += [name, *(f"{name} = {choice}" for choice in choices)]
        calls[section.split()[0]] = options
    return {f"option of {call}: {option}" for call, options in calls.items() for option in options}


@dataclass(frozen=True)
class Interface:
    header: str
    manual: str
    symbols: str

    @staticmethod
    def of(library: str) -> "Interface":
        return Interface(
            header=(ROOT / "include/distkern.h").read_text(),
            manual=(ROOT / "docs/options.md").read_text(encoding="utf-8"),
            symbols=output_of(["nm", "--dynamic", "--defined-only", library]),
        )

    def facts(self) -> set[str]:
        symbols = {f"symbol {name}" for name in re.findall(r"\bdk_\w+", self.symbols)}
        return header_facts(self.header) | option_facts(self.manual) | symbols

    def broken(self, released: set[str]) -> list[str]:
        return sorted(released - self.facts())


def main(library: str, *flags: str) -> None:
    interface = Interface.of(library)
    if flags == ("--record",):
        RELEASED.write_text("".join(f"{fact}\n" for fact in sorted(interface.facts())))
    released = set(RELEASED.read_text().splitlines())
    if broken := interface.broken(released):
        sys.exit("\n  ".join(["These were released, and have changed or gone:", *broken]))
    print(
        f"abi: {len(released)} released facts hold, and {len(interface.facts() - released)} are new"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
