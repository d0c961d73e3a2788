"""Time distkern beside JAX, PyTorch and NumPy on the CPU, and check the answers against f64 sums.

Prints Markdown. Exits with 1 if an answer is wrong; a missed speed target is only marked.
"""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import cases
import ours
import peers
import reference
import timing
from problem import CORES, Answer

# distkern's contract at its default precision.
TOLERANCE = 2e-6
FAST_TOLERANCE = 1e-3
# The peers' f32 dot-product form cancels under narrow kernels. They are not held to the contract.
PEER_TOLERANCE = 2e-4
ABSENT = "-"


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row("---", *["---:"] * (len(cells) - 1))


def ratio_cells(ratio: float | None, target: float) -> tuple[str, str]:
    if ratio is None:
        return ABSENT, f"{target:.2g}"
    return f"{ratio:.2f}", f"{target:.2g}" + ("" if ratio >= target else " (missed)")


def error_cell(answers: Sequence[Answer], exact: Answer) -> str:
    errors = [error for found in answers if (error := reference.error(found, exact)) is not None]
    return f"{np.max(errors):.1e}" if errors else ABSENT


def log_forms(peer: str, seconds: dict[str, float], pairs: int) -> None:
    for form, taken in seconds.items():
        print(f"  {pairs / taken / 1e9:6.2f}  {peer}: {form}", file=sys.stderr)


def run_case(
    case: cases.Case, with_ours: bool, rivals: list[peers.Peer], verbose: bool
) -> list[str]:
    """Prints the case's row, and returns the wrong answers."""
    problem = case.build()
    rivals = [peer for peer in rivals if peer.name in case.peers]
    exact = reference.solve(problem)
    answers: dict[str, Answer] = {}
    bursts: dict[str, Callable[[], float]] = {}
    for peer in rivals:
        time.sleep(timing.PAUSE_SECONDS)
        tried, answers[peer.name] = peer.choose(problem)
        bursts[peer.name] = peer.burst
        if verbose:
            log_forms(peer.name, tried, problem.pairs)
    if with_ours:
        run = ours.prepare(problem, CORES)
        answers["distkern"], bursts["distkern"] = run(), partial(timing.burst, run)
    seconds = timing.race(list(bursts.values()))

    rates = {name: problem.pairs / taken / 1e9 for name, taken in zip(bursts, seconds, strict=True)}
    ratio = rates["distkern"] / max(rates[p.name] for p in rivals) if with_ours and rivals else None
    print_row(
        case.name,
        *(
            f"{rates[name]:.2f}" if name in rates else ABSENT
            for name in ["distkern", *peers.MODULES]
        ),
        *ratio_cells(ratio, case.target),
        error_cell([answers["distkern"]] if with_ours else [], exact),
        error_cell([answers[peer.name] for peer in rivals], exact),
    )
    tolerance = FAST_TOLERANCE if problem.precision == "fast" else TOLERANCE
    return [
        f"{name} on {case.name}"
        for name, found in answers.items()
        if not reference.agrees(found, exact, tolerance if name == "distkern" else PEER_TOLERANCE)
    ]


def run_variation(case: cases.Variation) -> list[str]:
    """Prints the variation's row, and returns the wrong answers."""
    problem = varied = case.build()
    exact = reference.solve(problem)
    if case.column_major_f64:
        varied = replace(problem, points=np.asfortranarray(problem.points, dtype=np.float64))
    if case.fast:
        varied = replace(problem, precision="fast")
    plain_threads, varied_threads = case.threads or (CORES, CORES)
    plain_run, varied_run = (
        ours.prepare(problem, plain_threads),
        ours.prepare(varied, varied_threads),
    )
    answers = [plain_run(), varied_run()]
    seconds = timing.race([partial(timing.burst, run) for run in (varied_run, plain_run)])
    print_row(
        case.name,
        *(f"{problem.pairs / taken / 1e9:.2f}" for taken in seconds),
        *ratio_cells(seconds[1] / seconds[0], case.target),
        error_cell(answers, exact),
    )
    bounds = (TOLERANCE, FAST_TOLERANCE if case.fast else TOLERANCE)
    right = all(map(reference.agrees, answers, (exact, exact), bounds))
    return [] if right else [f"distkern on {case.name}"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="add narrow kernels on this folder's points.csv")
    add("--only", default="", metavar="SUBSTRING", help="select cases by name; x may stand for ×")
    add("--verbose", action="store_true", help="log the rate of every form that a peer tries")
    side = parser.add_mutually_exclusive_group()
    side.add_argument("--no-peers", action="store_true", help="time distkern alone")
    side.add_argument("--peers-only", action="store_true", help="time the peers alone")
    arguments = parser.parse_args()
    if arguments.data and not (arguments.data / "points.csv").is_file():
        parser.error(f"{arguments.data} has no points.csv")
    return arguments


def matches(name: str, wanted: str) -> bool:
    def plain(text: str) -> str:
        return text.lower().replace("×", "x").replace(" ", "")

    return plain(wanted) in plain(name)


def main() -> None:
    arguments = parse_arguments()
    with_ours = not arguments.peers_only
    known = [*cases.against_peers(arguments.data), *cases.other_comparisons(ours.directions)]
    selected = [c for c in known if matches(c.name, arguments.only)]
    variations = [
        c for c in cases.against_itself() if with_ours and matches(c.name, arguments.only)
    ]
    if not selected and not variations:
        sys.exit(f"no case matches {arguments.only!r}")

    print(f"Rates are in 10⁹ point pairs a second, on {CORES} cores.")
    print("Shapes are bags × points × dim. Errors are relative to the largest exact entry.")
    wrong: list[str] = []
    if selected:
        print_heading(
            "case", "distkern", *peers.MODULES, "ratio", "target", "error", "peers' error"
        )
        with ExitStack() as stack:
            names = [] if arguments.no_peers else list(peers.MODULES)
            rivals = [stack.enter_context(peers.start(name)) for name in names]
            for case in selected:
                wrong += run_case(case, with_ours, rivals, arguments.verbose)
    if variations:
        print_heading("case", "varied", "plain", "ratio", "target", "error")
        for variation in variations:
            wrong += run_variation(variation)
    if wrong:
        sys.exit("wrong answers:\n  " + "\n  ".join(wrong))


if __name__ == "__main__":
    main()
