"""Time a default fit on a whole cohort, and see whether it finds a cluster of 0.1% of the points.

Prints Markdown. Half the bags have the cluster. AUC is that of a second cohort, drawn likewise.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import cohorts
from cases import median_distance
from compare import LIBRARY, print_heading, print_row
from native import Library, view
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


def run(library: Library, train: Problem, test: Problem, share: float) -> list[str]:
    count, size = len(train.sizes), int(train.sizes[0])
    classes, scores = np.arange(count)[:, None] % 2.0, np.empty((count, 2))
    pulls = np.empty((len(test.points), 2))
    with ExitStack() as stack:
        own, start = stack.enter_context, time.perf_counter()
        on = own(cohorts.handles(library, train))
        labels = own(library.handle("labels", "dk_labels_numbers", view(classes)))
        model = own(
            library.handle("model", "dk_fit_model", on.context, on.bags, labels, None, None)
        )
        fitted = time.perf_counter()
        new, options = own(cohorts.handles(library, test)), own(library.options({"type": "score"}))
        library.call("dk_predict", on.context, model, new.bags, options, view(scores))
        predicted = time.perf_counter()
        library.call("dk_explain", on.context, model, new.bags, None, view(pulls))
        times = np.diff([start, fitted, predicted, time.perf_counter()])
        file = Path(own(tempfile.TemporaryDirectory())) / "model"
        library.call("dk_model_save", model, bytes(file))
        megabytes = file.stat().st_size / 1e6
    rare, usual = np.split(pulls[size : 2 * size, 1], [round(share * size)])
    figures = [*times, megabytes, auc(scores[::2, 1], scores[1::2, 1]), auc(usual, rare)]
    return [f"{figure:.2f}" for figure in figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in [("bags", 50), ("points", 100_000), ("dim", 12), ("share", 0.001)]:
        parser.add_argument(f"--{name}", type=type(default), default=default)
    given, library = parser.parse_args(), Library(LIBRARY)
    print_heading("background", "fit, s", "predict, s", "explain, s", "MB", "AUC", "points' AUC")
    for background in BACKGROUNDS:
        train, test = two_cohorts(background, given.bags, given.points, given.dim, given.share)
        print_row(background, *run(library, train, test, given.share))


if __name__ == "__main__":
    main()
