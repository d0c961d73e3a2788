"""Prints expected.json: some bags, and their distances according to POT, SciPy and NumPy.

PYTHONPATH=benches:bindings/python python tests/comparisons/expected.py > FILE

Only the directions come from distkern, which must be built.
"""

import json
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import ot
import scipy
from scipy.spatial.distance import cdist, directed_hausdorff
from scipy.stats import energy_distance

import ours
from problem import Floats

SIZES = [7, 7, 1, 19, 7]
DIRECTIONS = 21
Bag = tuple[Floats, Floats]

rng = np.random.default_rng(0)
points = (rng.standard_normal((sum(SIZES), 3)) + rng.integers(0, 2, (sum(SIZES), 1))).round(2)
weights = rng.integers(1, 9, len(points)).astype(float)
weights[[2, 20]] = 0
projections = ours.directions(3, DIRECTIONS).T


def sliced(order: int) -> Callable[[Bag, Bag], float]:
    return lambda a, b: ot.sliced_wasserstein_distance(
        a[0], b[0], a[1], b[1], projections=projections, p=order
    )


def hausdorff(a: Bag, b: Bag) -> float:
    x, y = a[0][a[1] > 0], b[0][b[1] > 0]
    return max(directed_hausdorff(x, y)[0], directed_hausdorff(y, x)[0])


def energy(a: Bag, b: Bag) -> float:
    def mean(a: Bag, b: Bag) -> float:
        return a[1] @ cdist(a[0], b[0]) @ b[1]

    return 2 * mean(a, b) - mean(a, a) - mean(b, b)


def energy_on_a_line(a: Bag, b: Bag) -> float:
    return energy_distance(a[0][:, 0], b[0][:, 0], a[1], b[1])


def matrices(weights: Floats) -> dict[str, list[float]]:
    spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *SIZES]))]
    bags = [(points[span], weights[span] / weights[span].sum()) for span in spans]
    distances = {
        "sliced_wasserstein1": sliced(1),
        "sliced_wasserstein2": sliced(2),
        "hausdorff": hausdorff,
        "energy": energy,
        "energy_on_a_line": energy_on_a_line,
    }
    return {name: [float(d(a, b)) for a in bags for b in bags] for name, d in distances.items()}


entries = {
    "made_with": f"expected.py, POT {ot.__version__}, SciPy {scipy.__version__}",
    "directions": DIRECTIONS,
    "sizes": SIZES,
    "points": points.ravel().tolist(),
    "weights": weights.tolist(),
    **matrices(np.ones(len(points))),
    **{f"weighted_{name}": values for name, values in matrices(weights).items()},
}
print(
    "{\n" + ",\n".join(f'"{name}": {json.dumps(value)}' for name, value in entries.items()) + "\n}"
)
