"""Time whole jobs at default settings on real data: beside a random forest, or beside a release.

Prints Markdown. The folders are those of `make evaluate`, and reading them is not timed.
"""

import argparse
import csv
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.preprocessing import normalize

import distkern
import timing
from compare import print_heading, print_row
from problem import CORES, Floats

# Those of the forest in docs/accuracy.md.
TREES = 300
QUANTILES = [0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99]
SPARSE_BELOW = 0.02
JOBS = {"encoder": "`fit_encoder`", "fit": "`fit_model`", "validate": "`cross_validate`"}


@dataclass(frozen=True)
class Cohort:
    labels: Any
    points: list[Floats] | None = None
    counts: Any = None

    @property
    def is_regression(self) -> bool:
        return self.labels.dtype.kind == "f" and len(set(self.labels)) > 10


def read(folder: Path) -> Cohort:
    with (folder / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    labels = np.array([row["label"] for row in rows])
    if all(label.replace(".", "").isdigit() for label in labels):
        labels = labels.astype(float)
    if (folder / "images.u8").exists():
        images = np.fromfile(folder / "images.u8", np.uint8).reshape(len(rows), -1)
        return Cohort(labels, counts=images.astype(np.float32))
    has_counts = (folder / "counts.csv").exists()
    path = folder / ("counts.csv" if has_counts else "points.csv")
    table = np.loadtxt(path, delimiter=",", skiprows=1, dtype=str)
    place = {row["bag"]: index for index, row in enumerate(rows)}
    bags, values = np.array([place[bag] for bag in table[:, 0]]), table[:, 1:].astype(float)
    if not has_counts:
        return Cohort(labels, [values[bags == bag] for bag in range(len(rows))])
    counts = csr_array((values[:, 1], np.array([bags, values[:, 0] - 1], np.int32)))
    is_sparse = counts.nnz < SPARSE_BELOW * np.prod(counts.shape)
    return Cohort(labels, counts=counts if is_sparse else counts.toarray())


def fit_forest(cohort: Cohort, jobs: int) -> None:
    if cohort.points is None:
        features = normalize(cohort.counts, "l1")
    else:
        summaries = [[x.mean(0), x.std(0), *np.quantile(x, QUANTILES, 0)] for x in cohort.points]
        features = np.reshape(summaries, (len(summaries), -1))
    forest = RandomForestRegressor if cohort.is_regression else RandomForestClassifier
    forest(TREES, n_jobs=jobs, random_state=0).fit(features, cohort.labels)


def fit_distkern(cohort: Cohort) -> None:
    bags = distkern.Bags(cohort.points) if cohort.points else distkern.count_bags(cohort.counts)
    distkern.fit_model(bags, cohort.labels, task="regress" if cohort.is_regression else "classify")


def best_times(runs: list[Callable[[], float]]) -> list[float]:
    """Of up to three rounds, in which the contestants take turns."""
    rounds: list[list[float]] = []
    deadline = time.perf_counter() + timing.PATIENCE_SECONDS
    while len(rounds) < 3 and time.perf_counter() < deadline:
        rounds.append([run() for run in runs])
    return [min(times) for times in zip(*rounds, strict=True)]


def beside_the_forest(folders: list[Path]) -> None:
    print_heading("data", "distkern, s", "summaries and forest, s", "ratio")
    for folder in folders:
        cohort = read(folder)
        # On a small cohort the forest is quicker without its threads.
        forests = [CORES] if len(cohort.labels) > 1000 else [CORES, 1]
        runs = [partial(fit_distkern, cohort), *(partial(fit_forest, cohort, n) for n in forests)]
        ours, *theirs = best_times([partial(timing.burst, run, 0) for run in runs])
        print_row(folder.name, f"{ours:.3f}", f"{min(theirs):.3f}", f"{min(theirs) / ours:.1f}")


def run_job(program: Path, job: str, file: Path, threads: int) -> float:
    return float(subprocess.check_output([program, job, file, str(threads)]))


def beside_a_release(folders: list[Path], ours: Path, release: Path) -> None:
    print_heading("data", "job", "now, s", "release, s", "ratio", "share on one thread")
    for folder in folders:
        cohort = read(folder)
        if cohort.points is None or cohort.is_regression:
            raise SystemExit(f"{folder} needs bags of points that have classes")
        sizes = [len(bag) for bag in cohort.points]
        head = np.array([len(sizes), cohort.points[0].shape[1], 0, *np.cumsum(sizes)], np.uint64)
        classes = np.unique(cohort.labels, return_inverse=True)[1].astype(float)
        with tempfile.TemporaryDirectory() as temporary:
            file = Path(temporary) / "cohort"
            file.write_bytes(b"".join(part.tobytes() for part in [head, classes, *cohort.points]))
            for job, name in JOBS.items():
                sides = [(ours, CORES), (release, CORES), (ours, 1)]
                now, then, alone = best_times([partial(run_job, p, job, file, n) for p, n in sides])
                # By Amdahl's law, as a share of the time on one thread.
                serial = (CORES * now / alone - 1) / max(CORES - 1, 1)
                figures = f"{now:.3f}", f"{then:.3f}", f"{then / now:.1f}", f"{serial:.0%}"
                print_row(folder.name, name, *figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument(
        "--programs", type=Path, nargs=2, help="jobs.c, built against this library and a release"
    )
    arguments = parser.parse_args()
    if arguments.programs:
        beside_a_release(arguments.folders, *arguments.programs)
    else:
        beside_the_forest(arguments.folders)


if __name__ == "__main__":
    main()
