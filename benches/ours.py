"""distkern's side of each problem."""

from dataclasses import asdict

import numpy as np

import distkern
from kernels import KERNELS
from problem import Answer, Floats, Problem, Run, Work


def bags_of(problem: Problem, threads: int | None = None) -> distkern.Bags:
    return distkern.Bags(problem.points, sizes=problem.sizes, threads=threads)


def directions(dim: int, count: int | None = None) -> Floats:
    """Those of a sliced Wasserstein distance, one in each row."""
    origin = [np.zeros((1, dim))]
    comparison = distkern.fit_comparison(origin, "sliced_wasserstein1", directions=count)
    return np.asarray(comparison.details.direction_vectors)


def prepare(problem: Problem, threads: int, device: str = "cpu") -> Run:
    """A run that goes from the caller's array to the answer, so packing is inside the timing."""
    inner = distkern.Kernel(KERNELS[problem.kernel].text.format(problem.bandwidth))
    outer = distkern.Kernel.gaussian(problem.outer_bandwidth)
    options = {"threads": threads, "device": device, "precision": problem.precision}

    def gram(bags: distkern.Bags) -> Answer:
        return Answer(gram=distkern.gram(bags, None, kernel=inner, **options))

    def loss(bags: distkern.Bags) -> Answer:
        found = distkern.entropy_loss(bags, inner=inner, outer=outer, gradient=True, **options)
        return Answer(loss=found[0], gradient=found[1])

    def train(bags: distkern.Bags) -> Answer:
        assert problem.training
        settings = asdict(problem.training) | {"threads": threads, "device": device}
        distkern.fit_encoder(bags, transform="none", **settings)
        return Answer()

    def compare(bags: distkern.Bags) -> Answer:
        comparison = distkern.fit_comparison(bags, problem.work.value, threads=threads)
        return Answer(gram=comparison.distances(bags, None, squared=True, **options))

    work = {Work.GRAM: gram, Work.LOSS: loss, Work.STEP: train}.get(problem.work, compare)
    return lambda: work(bags_of(problem, threads))
