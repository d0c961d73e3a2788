"""Time distkern on the GPU beside itself on this machine's cores.

Prints Markdown. `calls` shows the size from which the GPU pays, `fits` times default fits to large
cohorts, and `threads` shows how the CPU's time falls with their number.
"""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import distkern
import ours
import timing
from cases import Shape, synthetic
from problem import CORES, Floats, Work

CALLS = [
    *((Work.GRAM, Shape(20, size, dim)) for dim in (10, 256) for size in (5, 20, 80, 320, 1280)),
    *((Work.LOSS, Shape(20, size, 10)) for size in (5, 20, 80, 320)),
    *((Work.STEP, Shape(32, size, 10)) for size in (8, 32, 128)),
]
# Each with the ratio to the CPU that it should reach.
FITS = [
    (Shape(40, 1000, 12), None),
    (Shape(50, 100_000, 12), None),
    (Shape(200, 10_000, 1024), 5.0),
]
THREADED = Shape(50, 100_000, 12)
REHEARSED = Shape(8, 100, 3)
# The two devices choose their landmarks apart, so their scores agree only as two fits do.
LEAST_CORRELATION = 0.99


def print_row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def print_heading(*names: str) -> None:
    print()
    print_row(*names)
    print_row("---", *["---:"] * (len(names) - 1))


def cohort(shape: Shape) -> tuple[distkern.Bags, Floats]:
    """Standard normal points, with one feature shifted by each bag's label."""
    points = np.empty((shape.bags, shape.points, shape.dim), dtype=np.float32)
    labels = np.linspace(0, 1, shape.bags)

    def draw(bag: int) -> None:
        np.random.default_rng(bag).standard_normal(dtype=np.float32, out=points[bag])
        points[bag, :, 0] += labels[bag]

    with ThreadPoolExecutor(CORES) as threads:
        list(threads.map(draw, range(shape.bags)))
    sizes = np.full(shape.bags, shape.points)
    return distkern.Bags(points.reshape(-1, shape.dim), sizes=sizes), labels


def seconds_of(run: Callable[[], object]) -> float:
    """A quick run is timed again, once its memory is in place."""
    first = timing.burst(run, 0)
    return min(first, timing.burst(run)) if first < 3 else first


def calls(rehearse: bool) -> None:
    print_heading("call", "CPU, ms", "GPU, ms", "ratio")
    for work, shape in CALLS[:1] if rehearse else CALLS:
        problem = synthetic(work, shape)
        cpu, gpu = (seconds_of(ours.prepare(problem, CORES, device)) for device in ("cpu", "cuda"))
        print_row(f"{work.value}, {shape}", 1e3 * cpu, 1e3 * gpu, cpu / gpu)


def fit(bags: distkern.Bags, labels: Floats, **options: int | str) -> tuple[float, distkern.Model]:
    models = []
    seconds = seconds_of(lambda: models.append(distkern.fit_model(bags, labels, **options)))  # type: ignore[arg-type]
    return seconds, models[0]


def fits(rehearse: bool) -> None:
    print_heading(
        "default fit", "CPU, s", "GPU, s", "ratio", "target", "correlation of predictions"
    )
    for shape, target in [(REHEARSED, None)] if rehearse else FITS:
        bags, labels = cohort(shape)
        (gpu, found), (cpu, expected) = (fit(bags, labels, device=name) for name in ("cuda", "cpu"))
        predictions = [np.ravel(model.predict(bags, device="cuda")) for model in (found, expected)]
        correlation = float(np.corrcoef(predictions)[0, 1])
        print_row(shape, cpu, gpu, cpu / gpu, target or "-", f"{correlation:.5f}")
        if not correlation >= LEAST_CORRELATION:
            sys.exit("the two devices' models disagree")


def threads(rehearse: bool) -> None:
    shape = REHEARSED if rehearse else THREADED
    (bags, labels), gram = cohort(shape), synthetic(Work.GRAM, Shape(24, shape.points // 25, 10))
    print_heading("threads on the CPU", f"default fit to {shape}, s", "Gram, 10⁹ pairs/s")
    for count in sorted({min(2**power, CORES) for power in range(1, 7)}):
        rate = gram.pairs / seconds_of(ours.prepare(gram, count)) / 1e9
        print_row(count, fit(bags, labels, threads=count)[0], rate)


def main() -> None:
    parts = {part.__name__: part for part in (calls, threads, fits)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=[*parts])
    parser.add_argument("--rehearse", action="store_true", help="tiny cases, which need no GPU")
    arguments = parser.parse_args()
    card = distkern.info(device="cuda").gpu
    print("A rehearsal, not a GPU result." if arguments.rehearse else f"{card}, and {CORES} cores.")
    for name in arguments.parts:
        parts[name](arguments.rehearse)


if __name__ == "__main__":
    main()
