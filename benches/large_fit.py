"""Time a default fit on a whole cohort, and see whether it finds a cluster of 0.1% of the points.

Prints Markdown. Half the bags have the cluster. AUC is that of a second cohort, drawn likewise.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import cohorts
import distkern
from cases import median_distance
from compare import print_heading, print_row
from ours import bags_of
from problem import Floats, Problem, Work

BACKGROUNDS = ("one normal", "clusters", "clusters of varying shares")


def auc(negative: Floats, positive: Floats) -> float:
    return float(np.searchsorted(np.sort(negative), positive).mean() / len(negative))


def two_cohorts(background: str, bags: int, size: int, dim: int, share: float) -> list[Problem]:
    """The odd bags begin with the rare cluster."""
    rng, sizes = np.random.default_rng(1), np.full(2 * bags, size)
    if background == BACKGROUNDS[0]:
        points: Floats = rng.standard_normal((sizes.sum(), dim), dtype=np.float32)
    else:
        points = cohorts.clustered(sizes, dim, varied=background == BACKGROUNDS[2])
    for bag in np.split(points, len(sizes))[1::2]:
        cohorts.plant(bag, share, rng)
    bandwidth = median_distance(points[:: len(sizes)]) / 2
    return [Problem(Work.GRAM, half, sizes[:bags], bandwidth) for half in np.split(points, 2)]


def run(train: Problem, test: Problem, share: float) -> list[str]:
    count, size = len(train.sizes), int(train.sizes[0])
    start = time.perf_counter()
    model = distkern.fit_model(bags_of(train), np.arange(count) % 2)
    fitted = time.perf_counter()
    scores = model.predict(new := bags_of(test), "score")
    predicted = time.perf_counter()
    pulls = model.explain(new)
    times = np.diff([start, fitted, predicted, time.perf_counter()])
    with tempfile.TemporaryDirectory() as folder:
        model.save(file := Path(folder) / "model")
        megabytes = file.stat().st_size / 1e6
    rare, usual = np.split(pulls[size : 2 * size, 1], [round(share * size)])
    figures = [*times, megabytes, auc(scores[::2, 1], scores[1::2, 1]), auc(usual, rare)]
    return [f"{figure:.2f}" for figure in figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in [("bags", 50), ("points", 100_000), ("dim", 12), ("share", 0.001)]:
        parser.add_argument(f"--{name}", type=type(default), default=default)
    given = parser.parse_args()
    print_heading("background", "fit, s", "predict, s", "explain, s", "MB", "AUC", "points' AUC")
    for background in BACKGROUNDS:
        train, test = two_cohorts(background, given.bags, given.points, given.dim, given.share)
        print_row(background, *run(train, test, given.share))


if __name__ == "__main__":
    main()
