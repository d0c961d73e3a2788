"""Time a whole cohort's Gram under a tolerance, beside Nyström and Fourier features in PyTorch.

Prints Markdown. Errors are those of D against 2,048 landmarks, which are themselves checked against
exact sums on the first bags. Exits with 1 if the error is over the tolerance.
"""

import argparse
import math
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

import cohorts
from cases import median_distance
from compare import print_heading, print_row
from problem import CORES, Floats, Problem, Work

REFERENCE_LANDMARKS = 2048
EXACT_BAGS = 3
# A block of this many kernel values stays in a core's cache.
BLOCK = 1 << 17
FOURIER_FEATURES = 1024


def bag_means(
    points: Tensor, bags: int, right: Tensor, finish: Callable[[Tensor], Tensor]
) -> Tensor:
    """Each bag's mean of finish(points @ right.T), by oneDNN with a Python thread for each core."""

    def mean(bag: Tensor) -> Tensor:
        sums = [
            finish(torch.ops.mkldnn._linear_pointwise(rows, right, None, "none", [], "")).sum(dim=0)
            for rows in torch.split(bag, max(256, BLOCK // len(right)))
        ]
        return torch.stack(sums).double().sum(dim=0) / len(bag)

    with ThreadPoolExecutor(CORES) as pool:
        return torch.stack(list(pool.map(mean, points.chunk(bags))))


def nystrom(problem: Problem, count: int) -> Floats:
    """Uniform landmarks. The norms are extra columns, so one product gives the whole exponent."""
    points, scale = torch.from_numpy(problem.points), math.log2(math.e) / problem.bandwidth**2
    chosen = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
    left = torch.ones(len(points), points.shape[1] + 2)
    left[:, :-2], left[:, -2] = points, torch.einsum("ij,ij->i", points, points)
    norms = (chosen * chosen).sum(dim=1, keepdim=True)
    right = scale * torch.cat([chosen, torch.full_like(norms, -0.5), -0.5 * norms], dim=1)
    sums = bag_means(left, len(problem.sizes), right, Tensor.exp2_)
    within = (-0.5 * scale * torch.cdist(chosen.double(), chosen.double()) ** 2).exp2()
    root = torch.linalg.cholesky(within + 1e-7 * torch.eye(count))
    embedded = torch.linalg.solve_triangular(root, sums.T, upper=False)
    return np.asarray(embedded.T @ embedded)


def fourier(problem: Problem, count: int) -> Floats:
    """A cosine and a sine for each frequency."""
    points = torch.from_numpy(problem.points)
    frequencies = torch.randn(count // 2, points.shape[1]) / problem.bandwidth
    parts = [
        bag_means(points, len(problem.sizes), frequencies, f) for f in (Tensor.cos_, Tensor.sin_)
    ]
    embedded = torch.cat(parts, dim=1)
    return np.asarray(embedded @ embedded.T * 2 / count)


def timed(run: Callable[[], Floats]) -> tuple[Floats, float]:
    """The answer, and the better time of two."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - start)
    return answer, min(times)


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in [("bags", 50), ("points", 100_000), ("dim", 12), ("tolerance", 0.01)]:
        parser.add_argument(f"--{name}", type=type(default), default=default)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    sizes = np.full(arguments.bags, arguments.points)
    points = cohorts.clustered(sizes, arguments.dim)
    problem = Problem(Work.GRAM, points, sizes, median_distance(points[:: len(sizes)]) / 2)

    before = peak_bytes()
    runs = [cohorts.gram(problem, arguments.tolerance) for _ in range(3)]
    ours, memory = min(runs, key=lambda run: run.seconds), (peak_bytes() - before) / points.nbytes
    embedded = cohorts.embeddings(problem, REFERENCE_LANDMARKS)
    truth = embedded @ embedded.T
    few = replace(problem, points=points[: problem.offsets[EXACT_BAGS]], sizes=sizes[:EXACT_BAGS])
    exact = cohorts.gram(few)
    slack = cohorts.distance_error(truth[:EXACT_BAGS, :EXACT_BAGS], exact.values)
    error = cohorts.distance_error(ours.values, truth)
    print(f"{arguments.bags} × {arguments.points} × {arguments.dim} on {CORES} cores.")
    print(f"The reference errs by {slack:.1e} on the first {EXACT_BAGS} bags.")
    print(f"distkern estimates {ours.estimated_error:.1e}, in {memory:.2f} × the input's memory.")

    def row(name: str, seconds: float, error: float) -> None:
        print_row(name, f"{seconds:.2f}", f"{error:.1e}", f"{seconds / ours.seconds:.1f}")

    print_heading("method", "seconds", "error", "time over distkern's")
    row(f"distkern, {ours.landmarks} landmarks", ours.seconds, error)
    row("exact, at its rate on the first bags", exact.seconds * (len(sizes) / EXACT_BAGS) ** 2, 0)
    for count in (64, 128, 192, 256, 384, 512, 768, 1024, 1536):
        found, seconds = timed(partial(nystrom, problem, count))
        row(f"Nyström, {count} landmarks", seconds, cohorts.distance_error(found, truth))
        if cohorts.distance_error(found, truth) <= error:
            break
    found, seconds = timed(partial(fourier, problem, FOURIER_FEATURES))
    row(f"Fourier, {FOURIER_FEATURES} features", seconds, cohorts.distance_error(found, truth))
    sys.exit(error > arguments.tolerance)


if __name__ == "__main__":
    main()
