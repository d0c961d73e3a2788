"""Time every public feature from C, R and Julia, beside its best peer. Prints Markdown."""

import argparse
import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import peers
from compare import ABSENT, matches, print_heading, print_row
from features.rows import COLUMNS, SECTIONS, Row, Section
from problem import CORES

LANGUAGES = ("C", "R", "Julia")
BURST_SECONDS = 0.04
# Long enough for the last contestant's idle threads to stop spinning.
PAUSE_SECONDS = 0.01
MOST_ROUNDS = 2
PATIENCE_SECONDS = 1.0

# The seconds of each language, and of "peer".
Times = dict[str, float]


class Contestant:
    def __init__(self, stack: ExitStack, command: str, environment: dict[str, str]) -> None:
        self._command, pipe = command, subprocess.PIPE
        self._process = stack.enter_context(
            subprocess.Popen(command, shell=True, stdin=pipe, stdout=pipe, env=environment)
        )

    def burst(self, case: str, file: Path) -> float:
        assert self._process.stdin and self._process.stdout
        time.sleep(PAUSE_SECONDS)
        self._process.stdin.write(f"{case} {BURST_SECONDS} {file}\n".encode())
        self._process.stdin.flush()
        answer = self._process.stdout.readline()
        if not answer:
            sys.exit(f"{self._command} failed on {case}")
        return float(answer)


def race(contestants: dict[str, Contestant], case: str, file: Path) -> Times:
    """Each one's best burst. They take turns, so a busy spell cannot single one out."""
    entries = [(name, contestant, case) for name, contestant in contestants.items()]
    if "R" in contestants and "peer" in contestants:
        entries.append(("peer", contestants["R"], f"peer_{case}"))
    best = dict.fromkeys(contestants, math.inf)
    for _ in range(MOST_ROUNDS):
        for name, contestant, request in entries:
            best[name] = min(best[name], contestant.burst(request, file))
        if sum(best.values()) > PATIENCE_SECONDS:
            break
    return best


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    return f"{1e3 * seconds:.0f}" if seconds >= 0.00995 else f"{1e3 * seconds:#.2g}"


def cell(times: Times) -> str:
    ours = " / ".join(milliseconds(times[name]) for name in LANGUAGES if name in times)
    return f"{ours} ({times['peer'] / times['C']:.1f}×)" if "peer" in times else ours


def run_section(
    section: Section, rows: list[Row], columns: list[str], contestants: dict[str, Contestant]
) -> None:
    shapes = dict(zip(COLUMNS, section.shapes, strict=True))
    cells: dict[tuple[Row, str], str] = {}
    for column in columns:
        if (shape := shapes[column]) is None:
            continue
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "cohort"
            section.make(shape).write(file)
            for row in rows:
                cells[row, column] = cell(race(contestants, row.case, file))
                print(f"{row.name}, {column}: {cells[row, column]}", file=sys.stderr)
    print_heading(section.name, *(str(shapes[column] or ABSENT) for column in columns), "peer")
    for row in rows:
        print_row(row.name, *(cells.get((row, column), ABSENT) for column in columns), row.peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--c", required=True, metavar="COMMAND", help="the program built from features.c")
    add("--r", metavar="COMMAND", help="runs r/features.R")
    add("--julia", metavar="COMMAND", help="runs julia/features.jl")
    add("--only", default="", metavar="A,B", help="select rows by parts of their names")
    add("--sizes", default="", metavar="A,B", help=f"select columns, among: {', '.join(COLUMNS)}")
    add("--skip", default="", metavar="A,B", help="leave out any of R, Julia and peer")
    arguments = parser.parse_args()

    sizes, parts = (arguments.sizes or ",".join(COLUMNS)).split(","), arguments.only.split(",")
    columns = [c for c in COLUMNS if any(matches(c, size) and matches(size, c) for size in sizes)]
    chosen = {s: [r for r in s.rows if any(matches(r.name, p) for p in parts)] for s in SECTIONS}
    if not columns or not any(chosen.values()):
        print(f"No feature matches {arguments.only!r} and {arguments.sizes!r}.")
        return
    commands = {"C": arguments.c, "R": arguments.r, "Julia": arguments.julia}
    commands["peer"] = f"{shlex.quote(sys.executable)} -m features.peer"
    with ExitStack() as stack:
        contestants = {
            name: Contestant(
                stack, command, peers.environment() if name == "peer" else dict(os.environ)
            )
            for name, command in commands.items()
            if command and (name == "C" or name not in arguments.skip.split(","))
        }
        languages = " / ".join(name for name in LANGUAGES if name in contestants)
        print(f"Milliseconds from {languages} on {CORES} cores, and the peer's time over C's.")
        for section, rows in chosen.items():
            if rows:
                run_section(section, rows, columns, contestants)


main()
