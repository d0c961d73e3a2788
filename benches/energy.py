"""Time the energy distances between the samples of an AnnData, beside pertpy.

Each side goes from the AnnData to the matrix. Prints Markdown, and exits with 1 if they disagree.
"""

import argparse
import sys
import time
from collections.abc import Callable
from importlib.metadata import version

import anndata
import numpy as np
import pandas as pd
import pertpy

import cohorts
import distkern
from compare import print_heading, print_row, ratio_cells
from problem import CORES, Floats

TARGET = 15.0
ROUNDS = 3
# As a share of the largest distance. pertpy also subtracts in single precision.
TOLERANCE = 1e-4


def cohort(samples: int, cells: int, components: int) -> anndata.AnnData:
    """Cells in no order, with principal components in single precision, as scanpy leaves them."""
    order = np.random.default_rng(0).permutation(samples * cells)
    ids = pd.Categorical([f"sample {row // cells}" for row in order])
    points = cohorts.clustered(np.full(samples, cells), components)[order]
    obs = pd.DataFrame({"sample": ids}, index=order.astype(str))
    return anndata.AnnData(obs=obs, obsm={"X_pca": points})


def with_distkern(data: anndata.AnnData) -> pd.DataFrame:
    x = distkern.Bags(data, "sample", obsm="X_pca")
    return pd.DataFrame(distkern.distances(x, kernel="energy", squared=True), x.names, x.names)


def with_pertpy(data: anndata.AnnData) -> pd.DataFrame:
    distance = pertpy.tools.Distance("edistance", obsm_key="X_pca")
    return distance.pairwise(data, groupby="sample", show_progressbar=False)


def timed(
    side: Callable[[anndata.AnnData], pd.DataFrame], data: anndata.AnnData
) -> tuple[float, float, Floats]:
    """Wall time, CPU time and the matrix, in the order of the samples' names."""
    # pertpy may keep distances in the AnnData.
    fresh = data.copy()
    wall, cpu = time.perf_counter(), time.process_time()
    found = side(fresh)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    names = sorted(data.obs["sample"].unique())
    return wall, cpu, found.loc[names, names].to_numpy(dtype=np.float64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in [("samples", 200), ("cells", 500), ("components", 50), ("rounds", ROUNDS)]:
        parser.add_argument(f"--{name}", type=int, default=default)
    given, sides = parser.parse_args(), (with_distkern, with_pertpy)
    data = cohort(given.samples, given.cells, given.components)
    # This leaves numba's compiling out of the timing.
    for side in sides:
        side(cohort(3, given.cells, given.components))
    rounds = [[timed(side, data) for side in sides] for _ in range(given.rounds)]
    ours, theirs = (min(runs, key=lambda run: run[0]) for runs in zip(*rounds, strict=True))
    gap = np.abs(ours[2] - theirs[2]).max() / theirs[2].max()

    print(f"{given.samples} × {given.cells} × {given.components} on {CORES} cores.")
    print(f"The best of {given.rounds}. They differ by {gap:.1e} of the largest distance.")
    print_heading("", "seconds", "CPU seconds", "speed-up", "target")
    print_row(f"pertpy {version('pertpy')}", f"{theirs[0]:.2f}", f"{theirs[1]:.2f}", "", "")
    print_row(
        "distkern", f"{ours[0]:.2f}", f"{ours[1]:.2f}", *ratio_cells(theirs[0] / ours[0], TARGET)
    )
    sys.exit(not gap <= TOLERANCE)


if __name__ == "__main__":
    main()
