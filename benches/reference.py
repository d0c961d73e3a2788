"""Plain f64 answers, and how far another answer is from them."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, pairwise

import numpy as np

from kernels import KERNELS
from problem import Answer, Floats, Problem, Work

# Entries of a gradient or a loss may err this many times more than those of G.
GRADIENT_ALLOWANCE = 50


def squared_distances(products: Floats) -> Floats:
    norms = np.diag(products)
    return np.asarray(norms[:, None] + norms - 2 * products)


def scaled_bags(problem: Problem) -> list[Floats]:
    points = problem.points.astype(np.float64) / problem.bandwidth
    return [points[start:end] for start, end in pairwise(problem.offsets)]


def weighted_kernels(bags: list[Floats]) -> Iterator[tuple[int, int, Floats]]:
    # In f64 the dot-product form cancels far less than the errors that are measured against it.
    norms = [-0.5 * (bag**2).sum(axis=1) - np.log(len(bag)) for bag in bags]
    for i, j in combinations_with_replacement(range(len(bags)), 2):
        block = bags[i] @ bags[j].T
        block += norms[i][:, None]
        block += norms[j]
        yield i, j, np.exp(block, out=block)


def gram(problem: Problem) -> Floats:
    result = np.empty((len(problem.sizes),) * 2)
    for i, j, block in weighted_kernels(scaled_bags(problem)):
        result[i, j] = result[j, i] = block.sum()
    return result


def checked_corner(problem: Problem) -> Floats:
    """G under any kernel, from differences, among the bags that are checked."""
    kernel, bags = KERNELS[problem.kernel], scaled_bags(problem)[: problem.checked_bags]
    result = np.empty((len(bags),) * 2)
    for i, j in combinations_with_replacement(range(len(bags)), 2):
        columns = zip(bags[i].T, bags[j].T, strict=True)
        squares = (np.subtract.outer(x, y) ** 2 for x, y in columns)
        argument = sum(squares) if kernel.radial else bags[i] @ bags[j].T
        with np.errstate(divide="ignore"):
            result[i, j] = result[j, i] = kernel.formula(np, argument).mean()
    if problem.kernel == "energy":
        norms = np.array([np.linalg.norm(bag, axis=1).mean() for bag in bags])
        result += norms[:, None] + norms
    return result


def sliced(problem: Problem, directions: Floats) -> Floats:
    values = np.sort([directions @ bag.T for bag in scaled_bags(problem)])
    cost = np.abs if problem.work is Work.SLICED1 else np.square
    return np.array([[cost(x - y).mean() for y in values] for x in values])


def loss_and_gradient(problem: Problem) -> Answer:
    rate = 1 / problem.outer_bandwidth**2
    squares = np.exp(-rate * squared_distances(gram(problem)))
    by_distance = -rate * squares / squares.sum()
    by_gram = 2 * (np.diag(by_distance.sum(axis=1)) - by_distance)

    bags = scaled_bags(problem)
    parts = [np.zeros_like(bag) for bag in bags]
    for i, j, block in weighted_kernels(bags):
        block *= 2 * by_gram[i, j] / problem.bandwidth
        parts[i] += block @ bags[j] - block.sum(axis=1)[:, None] * bags[i]
        if i != j:
            parts[j] += block.T @ bags[i] - block.sum(axis=0)[:, None] * bags[j]
    return Answer(loss=float(np.log(squares.mean())), gradient=np.concatenate(parts))


def solve(problem: Problem) -> Answer:
    if problem.directions is not None:
        return Answer(gram=sliced(problem, problem.directions))
    if problem.work is Work.GRAM:
        return Answer(gram=checked_corner(problem) if problem.checked_bags else gram(problem))
    if problem.work is Work.LOSS:
        return loss_and_gradient(problem)
    # Each contestant draws its own weights and batches, so a fit has no single right answer.
    return Answer()


def relative_error(found: Floats | float | None, exact: Floats | float) -> float:
    if found is None:
        return np.inf
    return float(np.abs(np.subtract(found, exact)).max() / np.abs(exact).max())


def error(found: Answer, exact: Answer) -> float | None:
    """The largest error over the largest entry, or None when there is nothing to compare."""
    if exact.gram is not None:
        size = len(exact.gram)
        return relative_error(None if found.gram is None else found.gram[:size, :size], exact.gram)
    if exact.gradient is not None and exact.loss is not None:
        in_gradient = relative_error(found.gradient, exact.gradient)
        return float(np.maximum(in_gradient, relative_error(found.loss, exact.loss)))
    return None


def agrees(found: Answer, exact: Answer, gram_tolerance: float) -> bool:
    distance = error(found, exact)
    if distance is None:
        return found.history is None or bool(found.history[-5:].mean() < found.history[:5].mean())
    return distance <= gram_tolerance * (1 if exact.gradient is None else GRADIENT_ALLOWANCE)
