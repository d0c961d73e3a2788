"""Compare the true error of `tolerance` with the error asked for, over data and bandwidths.

Prints Markdown. Each cell has the landmarks used and the worst true error over the tolerance, or
"exact" and its time over that of plain exact sums, each the better of two. Exits with 1 if fewer
than 95% of the landmark runs are within the tolerance, or if one is over twice it.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import cohorts
from cases import median_distance
from compare import matches, print_heading, print_row
from problem import Floats, Ints, Problem, Work

TOLERANCES = (0.1, 0.03, 0.01, 0.003, 0.001)
BANDWIDTHS = (2.0, 1.0, 0.5, 0.25, 0.125)
# NumPy's threads spin for this long after a matrix product.
SETTLING_SECONDS = 0.2


def simulated(total: int) -> Iterator[tuple[str, Floats, Ints]]:
    rng, equal = np.random.default_rng(1), np.full(12, total // 12)
    ragged = np.geomspace(1, 300, 30)
    ragged = (ragged * total / ragged.sum()).astype(np.int64)
    small = np.full(total // 300, 300)

    def shifted(noise: Floats, sizes: Ints, spread: float) -> Floats:
        shifts = spread * rng.standard_normal((len(sizes), noise.shape[1]))
        return (noise + np.repeat(shifts, sizes, axis=0)).astype(np.float32)

    def normal(sizes: Ints, dim: int, spread: float = 0) -> Floats:
        return shifted(rng.standard_normal((sizes.sum(), dim)), sizes, spread)

    for dim in (2, 5, 12, 40):
        yield f"clusters, dim {dim}", cohorts.clustered(equal, dim), equal
    for dim in (3, 12, 30):
        yield f"one distribution, dim {dim}", normal(equal, dim), equal
    yield "shifted means, dim 20", normal(equal, 20, 0.1), equal
    yield "heavy tails, dim 6", shifted(rng.standard_t(2, (equal.sum(), 6)), equal, 0.05), equal
    yield "ragged clusters, dim 8", cohorts.clustered(ragged, 8), ragged
    yield "small bags, dim 8", cohorts.clustered(small, 8), small
    points = normal(equal, 10)
    cohorts.plant(points[: equal[0]], 0.02, rng)
    yield "a rare cluster in one bag, dim 10", points, equal
    points = normal(equal, 4)
    points[: equal.sum() // 2] = points[: equal.sum() // 2].round()
    yield "half the bags rounded, dim 4", points, equal


def cell(problem: Problem, seeds: int, ratios: list[float]) -> list[str]:
    """One row's cells. Adds each landmark run's error over its tolerance to `ratios`."""
    time.sleep(SETTLING_SECONDS)
    exact = cohorts.gram(problem)
    cells: list[str] = []
    for tolerance in TOLERANCES:
        errors, most = [], 0
        for seed in range(seeds):
            found = cohorts.gram(problem, tolerance, seed)
            if not found.landmarks:
                break
            errors.append(cohorts.distance_error(found.values, exact.values) / tolerance)
            most = max(most, found.landmarks)
        ratios += errors
        if not errors:
            # A tighter tolerance would repeat the same attempts.
            plain = min(exact.seconds, cohorts.gram(problem).seconds)
            tried = min(found.seconds, cohorts.gram(problem, tolerance).seconds)
            return [*cells, f"exact, {tried / plain:.2f}"]
        cells.append(f"{most}, {max(errors):.2f}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, nargs="*", default=[], metavar="DIR", help="folders with points.csv")
    add("--only", default="", metavar="SUBSTRING", help="select data by name")
    add("--points", type=int, default=120_000, help="points in each simulated cohort")
    add("--seeds", type=int, default=3, help="runs of each case")
    arguments = parser.parse_args()
    real = [(folder.resolve().name, *cohorts.read(folder)) for folder in arguments.data]
    ratios: list[float] = []
    print_heading("data", "bandwidth / median", *map(str, TOLERANCES))
    for name, points, sizes in [*simulated(arguments.points), *real]:
        for multiple in BANDWIDTHS if matches(name, arguments.only) else ():
            problem = Problem(Work.GRAM, points, sizes, multiple * median_distance(points))
            print_row(name, str(multiple), *cell(problem, arguments.seeds, ratios))
    within, worst = sum(ratio <= 1 for ratio in ratios), max(ratios, default=0)
    print(f"\n{within} of {len(ratios)} landmark runs are within the tolerance.")
    print(f"The worst error is {worst:.2f} of it.")
    sys.exit(within < 0.95 * len(ratios) or worst > 2)


if __name__ == "__main__":
    main()
