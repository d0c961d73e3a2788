"""Time distkern beside PyTorch, KeOps and Triton on the GPU, from host arrays to host answers.

Prints Markdown. Exits with 1 if distkern is wrong or a peer has no form that works and is accurate.
"""

import argparse
import importlib
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import torch

import native
import reference
import timing
from cases import Shape, synthetic
from gpu_common import DEVICE, exact_corner
from problem import CORES, Answer, Problem, Run, Work

PEERS = {"PyTorch": "gpu_torch", "KeOps": "gpu_keops", "Triton": "gpu_triton"}
# distkern's contract at its default precision. A peer's form counts only if it meets it too.
TOLERANCE = 2e-6
CHECKED_POINTS = 100_000
# Each with the ratio to the fastest peer that it should reach, or None to run distkern alone.
CASES = [
    (Work.GRAM, Shape(50, 100_000, 10), None),
    (Work.GRAM, Shape(50, 10_000, 10), 2.0),
    (Work.GRAM, Shape(50, 10_000, 32), 2.0),
    (Work.GRAM, Shape(2000, 50, 32), 2.0),
    (Work.STEP, Shape(50, 200, 10), 3.0),
]
REHEARSAL = [(Work.GRAM, Shape(4, 70, 10), 2.0), (Work.STEP, Shape(3, 40, 10), 3.0)]


def measure(name: str, run: Run, problem: Problem, exact: Answer) -> float | None:
    """The seconds that a run takes, or None if its answer is wrong."""
    # The first run compiles and tunes, which can leave its output half overwritten.
    run()
    found = run()
    if found.gram is not None and exact.gram is not None:
        found = replace(found, gram=found.gram[: len(exact.gram), : len(exact.gram)])
    error, right = reference.error(found, exact), reference.agrees(found, exact, TOLERANCE)
    seconds = timing.burst(run)
    if seconds < 1:
        seconds = min(seconds, timing.burst(run), timing.burst(run))
    verdict = ("" if error is None else f", error {error:.1e}") + ("" if right else ", wrong")
    print(f"  {problem.pairs / seconds / 1e9:9.3g}  {name}{verdict}", file=sys.stderr, flush=True)
    return seconds if right else None


def fastest_form(peer: str, problem: Problem, exact: Answer) -> float | None:
    times = []
    for form, prepare in importlib.import_module(PEERS[peer]).forms(problem).items():
        try:
            times.append(measure(f"{peer}, {form}", prepare(), problem, exact))
        except Exception as error:
            print(f"  {peer}, {form} failed: {error!r}", file=sys.stderr)
    return min((seconds for seconds in times if seconds), default=None)


def time_peer(peer: str, problem: Problem, exact: Answer) -> float | None:
    """In a process of its own, which holds the GPU's memory only while it is timed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(fastest_form, peer, problem, exact).result()
        except Exception as error:
            print(f"  {peer} failed: {error!r}", file=sys.stderr)
            return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--only", default="", metavar="TEXT", help='such as "2000 x 50" or "step"')
    parser.add_argument("--no-peers", action="store_true", help="time distkern alone")
    parser.add_argument("--rehearse", action="store_true", help="tiny cases, which need no GPU")
    arguments = parser.parse_args()
    if DEVICE != "cuda" and not arguments.rehearse:
        sys.exit("PyTorch sees no GPU")
    library = native.Library(arguments.library)
    where = "a rehearsal, not a GPU result" if arguments.rehearse else torch.cuda.get_device_name()
    print(f"Milliseconds for a Gram or a step, transfers included ({where}).\n")
    print("| case | 10⁹ pairs/s | distkern |", " | ".join(PEERS), "| ratio | target |")
    print("| --- |" + " ---: |" * (len(PEERS) + 4), flush=True)

    complete = True
    for work, shape, target in REHEARSAL if arguments.rehearse else CASES:
        name = f"{work.value}, {shape}"
        if arguments.only.replace("x", "×") not in name:
            continue
        problem = synthetic(work, shape)
        exact = exact_corner(problem, CHECKED_POINTS) if work is Work.GRAM else Answer()
        with native.prepare(library, problem, CORES, "cuda") as run:
            times = {"distkern": measure("distkern", run, problem, exact)}
        if target and not arguments.no_peers:
            times |= {peer: time_peer(peer, problem, exact) for peer in PEERS}
        complete &= all(times.values())

        own, steps = times["distkern"], problem.training.steps if problem.training else 1
        rivals = [seconds for peer in PEERS if (seconds := times.get(peer))]
        cells = [name, f"{problem.pairs / own / 1e9:.4g}" if own else "-"]
        for contestant in ["distkern", *PEERS]:
            seconds, missing = times.get(contestant), "failed" if contestant in times else "-"
            cells.append(f"{1e3 * seconds / steps:.4g}" if seconds else missing)
        cells += [f"{min(rivals) / own:.2f}" if own and rivals else "-", f"{target or '-'}"]
        print("|", " | ".join(cells), "|", flush=True)
    sys.exit(0 if complete else 1)


if __name__ == "__main__":
    main()
