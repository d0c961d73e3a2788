"""Time distkern beside PyTorch, KeOps and Triton on the GPU, from host arrays to host answers.

Prints Markdown, which says where a peer failed. Exits with 1 if distkern is wrong.
"""

import argparse
import importlib
import multiprocessing
import sys
import time
from dataclasses import replace
from multiprocessing.connection import Connection

import distkern
import ours
import reference
import timing
from cases import Shape, synthetic
from problem import CORES, Answer, Problem, Run, Work

PEERS = {"Triton": "gpu_triton", "KeOps": "gpu_keops", "PyTorch": "gpu_torch"}
# distkern's contract at its default precision. A peer's form counts only if it meets it too.
TOLERANCE = 2e-6
CHECKED_POINTS = 50_000
# Each with the ratio to the fastest peer that it should reach, or None to run distkern alone.
CASES = [
    (Work.GRAM, Shape(50, 100_000, 10), None),
    (Work.GRAM, Shape(50, 10_000, 10), 2.0),
    (Work.GRAM, Shape(50, 10_000, 32), 2.0),
    (Work.GRAM, Shape(2000, 50, 32), 2.0),
    (Work.STEP, Shape(50, 200, 10), 3.0),
    (Work.GRAM, Shape(50, 1000, 1024), None),
    (Work.LOSS, Shape(16, 200, 10), None),
]
REHEARSAL = [(Work.GRAM, Shape(4, 70, 10), 2.0), (Work.STEP, Shape(3, 20, 10), 3.0)]


def exact_answer(problem: Problem) -> Answer:
    """In f64 on the CPU. Of a large Gram, only the corner between the first bags."""
    if problem.work is not Work.GRAM:
        return reference.solve(problem)
    sizes = problem.sizes[: max(2, CHECKED_POINTS // int(problem.sizes[0]))]
    corner = replace(problem, points=problem.points[: sizes.sum()], sizes=sizes, precision="double")
    return ours.prepare(corner, CORES)()


def measure(name: str, run: Run, problem: Problem, exact: Answer) -> float | None:
    """The seconds that a run takes, or None if its answer is wrong."""
    # The first run compiles and tunes, which can leave its output half overwritten.
    run()
    found = run()
    error, right = reference.error(found, exact), reference.agrees(found, exact, TOLERANCE)
    seconds = timing.burst(run)
    if seconds < 1:
        seconds = min(seconds, timing.burst(run), timing.burst(run))
    verdict = ("" if error is None else f", error {error:.1e}") + ("" if right else ", wrong")
    print(f"  {problem.pairs / seconds / 1e9:9.3g}  {name}{verdict}", file=sys.stderr, flush=True)
    return seconds if right else None


def send_times(peer: str, problem: Problem, exact: Answer, results: Connection) -> None:
    """Each form's time as soon as it is known, since the process may be stopped."""
    try:
        forms = importlib.import_module(PEERS[peer]).forms(problem)
    except Exception as error:
        sys.exit(f"  {peer} failed: {error!r}")
    for form, prepare in forms.items():
        try:
            results.send(measure(f"{peer}, {form}", prepare(), problem, exact))
        except Exception as error:
            print(f"  {peer}, {form} failed: {error!r}", file=sys.stderr)


def time_peer(
    peer: str, problem: Problem, exact: Answer, limit: float
) -> tuple[float | None, bool]:
    """The time of its fastest form, and whether it tried them all.

    It has a process of its own, which holds the GPU's memory only while it is timed.
    """
    context = multiprocessing.get_context("spawn")
    results, sender = context.Pipe(duplex=False)
    process = context.Process(target=send_times, args=(peer, problem, exact, sender))
    process.start()
    sender.close()
    times, finished, deadline = [], False, time.monotonic() + limit
    try:
        while results.poll(max(0, deadline - time.monotonic())):
            times.append(results.recv())
    except EOFError:
        finished = True
    process.kill()
    process.join()
    return min(filter(None, times), default=None), finished


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help='such as "2000 x 50" or "step"')
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=[*PEERS], help="may be none")
    parser.add_argument("--peer-seconds", type=float, default=40, help="for a peer in one case")
    parser.add_argument("--rehearse", action="store_true", help="tiny cases, which need no GPU")
    arguments = parser.parse_args()
    card = distkern.info(device="cuda").gpu
    where = "a rehearsal, not a GPU result" if arguments.rehearse else card
    print(f"Milliseconds for a call or a step, transfers included ({where}).\n")
    print(
        "| case | 10⁹ pairs/s |", " | ".join(["distkern", *arguments.peers]), "| ratio | target |"
    )
    print("| --- |" + " ---: |" * (len(arguments.peers) + 4), flush=True)

    right = True
    for work, shape, target in REHEARSAL if arguments.rehearse else CASES:
        name = f"{work.value}, {shape}"
        if arguments.only.replace("x", "×") not in name or (arguments.peers and not target):
            continue
        problem = synthetic(work, shape)
        exact, steps = exact_answer(problem), problem.training.steps if problem.training else 1
        own = measure("distkern", ours.prepare(problem, CORES, "cuda"), problem, exact)
        right &= own is not None
        peers = [
            time_peer(peer, problem, exact, arguments.peer_seconds) for peer in arguments.peers
        ]

        cells = [name, f"{problem.pairs / own / 1e9:.4g}" if own else "-"]
        for seconds, finished in [(own, True), *peers]:
            cell = f"{1e3 * seconds / steps:.4g}" if seconds else "failed"
            cells.append(cell if finished else f"{cell} (out of time)")
        rivals = [seconds for seconds, _ in peers if seconds]
        cells += [f"{min(rivals) / own:.2f}" if own and rivals else "-", f"{target or '-'}"]
        print("|", " | ".join(cells), "|", flush=True)
    sys.exit(0 if right else 1)


if __name__ == "__main__":
    main()
