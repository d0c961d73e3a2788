"""Time a Gram from Python beside the bare C calls, making the bags included. Prints Markdown."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

import distkern
from compare import print_heading, print_row

BAGS, SIZE, DIM = 50, 200, 10
ROUNDS, REPEATS = 50, 20
BANDWIDTH = 2.0


def forms(points: np.ndarray) -> dict[str, Callable[[], distkern.Bags]]:
    arrays, sizes = np.split(points, BAGS), np.full(BAGS, SIZE)
    made = {
        "a list of arrays": lambda: distkern.Bags(arrays),
        "an array and sizes": lambda: distkern.Bags(points, sizes=sizes),
    }
    if find_spec("pandas"):
        import pandas as pd

        table = pd.DataFrame(points).assign(
            id=[f"patient {row // SIZE}" for row in range(len(points))]
        )
        made["a data frame with text ids"] = lambda: distkern.Bags(table, "id")
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the program built from gram.c")
    program = parser.parse_args().program
    points = np.random.default_rng(1).standard_normal((BAGS * SIZE, DIM))
    kernel, makers = distkern.Kernel.gaussian(BANDWIDTH), forms(points)
    seconds: dict[str, list[float]] = {name: [] for name in ["C", *makers]}
    with tempfile.NamedTemporaryFile() as file:
        points.tofile(file.name)
        command = [program, file.name, *map(str, [BAGS, SIZE, DIM, BANDWIDTH, REPEATS])]
        # The sides take turns, so that a change in the machine's load reaches them all.
        for _ in range(ROUNDS):
            total, *times = map(float, subprocess.check_output(command).split())
            seconds["C"] += times
            for name, make in makers.items():
                np.testing.assert_allclose(distkern.gram(make(), kernel=kernel).sum(), total)
                for _ in range(REPEATS):
                    start = time.perf_counter()
                    distkern.gram(make(), kernel=kernel)
                    seconds[name].append(time.perf_counter() - start)

    threads = distkern.info().threads
    print(f"Gram of {BAGS} × {SIZE} × {DIM} on {threads} threads, medians of {ROUNDS * REPEATS}.")
    print_heading("from", "ms", "over C")
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        print_row(name, f"{1e3 * median:.2f}", f"{median / medians['C'] - 1:+.1%}")


if __name__ == "__main__":
    main()
