"""Time a table's training plus the Gram of the encoded bags, beside PyTorch, on a folder of counts.

Both train on the folder's training split with distkern's default settings. Prints Markdown, and
exits with 1 if a Gram is wrong or the two trainings end at different losses.
"""

import argparse
import csv
import math
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

import distkern
from compare import PEER_TOLERANCE, TOLERANCE, print_heading, print_row, ratio_cells
from layout import chunked, tiled
from peer_torch import Form, PairSums, entropy_loss
from problem import CORES, Floats, Ints

TARGET = 5.0
ROUNDS = 3
TRIAL_STEPS = 100
CHECKED_BAGS = 20
# The two draw different batches, so their last losses agree only on average.
LAST_STEPS = 200
LOSS_TOLERANCE = 0.05


@dataclass(frozen=True)
class Training:
    outputs: int = 32
    steps: int = 2000
    learning_rate: float = 0.02
    batch_bags: int = 50
    batch_points: int = 10
    logdet: float = 0.001
    bandwidth: float = 1.0
    outer_bandwidth: float = 0.45


@dataclass(frozen=True)
class Counts:
    """Compressed rows, on just the items in use."""

    offsets: Ints
    items: Ints
    counts: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, int(self.items.max()) + 1

    @property
    def weights(self) -> Floats:
        totals = np.add.reduceat(self.counts, self.offsets[:-1])
        weights: Floats = self.counts / np.repeat(totals, np.diff(self.offsets))
        return weights


def read(folder: Path) -> Counts:
    with (folder / "labels.csv").open() as file:
        training = [int(row["bag"]) for row in csv.DictReader(file) if row["split"] == "train"]
    table = np.loadtxt(folder / "counts.csv", delimiter=",", skiprows=1, dtype=np.int64)
    table = table[np.isin(table[:, 0], training)]
    bags, items, counts = table[np.lexsort((table[:, 1], table[:, 0]))].T
    offsets = np.append(np.unique(bags, return_index=True)[1], len(bags))
    return Counts(offsets, np.unique(items, return_inverse=True)[1], counts.astype(np.float64))


def train(data: Counts, training: Training, form: Form) -> tuple[Tensor, list[float]]:
    """Hand-written gradients, and Adam on just the rows of each batch."""
    (bags, items), random = data.shape, np.random.default_rng(0)
    sums, running = PairSums(form, training.bandwidth), np.cumsum(data.weights)
    objective = partial(entropy_loss, bandwidth=training.outer_bandwidth, logdet=training.logdet)
    state, history = torch.zeros(items, 3, training.outputs), []
    state[:, 0] = normalize(torch.from_numpy(random.normal(size=(items, training.outputs))))
    for step in range(1, training.steps + 1):
        chosen = random.choice(bags, training.batch_bags, replace=False)[:, None]
        targets = chosen + random.random((training.batch_bags, training.batch_points))
        entries = np.searchsorted(running[:-1], targets.ravel())
        rows, slots = map(torch.from_numpy, np.unique(data.items[entries], return_inverse=True))
        own = state.index_select(0, rows)
        vectors, mean, square = own.unbind(1)
        loss, by_point = sums.loss_and_gradient(vectors.index_select(0, slots), objective)
        gradient = torch.zeros(len(rows), training.outputs).index_add_(0, slots, by_point)
        gradient.addcmul_(vectors, (gradient * vectors).sum(1, keepdim=True), value=-1)
        mean.lerp_(gradient, 0.1)
        square.mul_(0.999).addcmul_(gradient, gradient, value=0.001)
        seen = math.sqrt(1 - 0.999**step)
        rate = training.learning_rate * seen / (1 - 0.9**step)
        vectors.addcdiv_(mean, square.sqrt().add_(1e-8 * seen), value=-rate)
        vectors.mul_((vectors * vectors).sum(1, keepdim=True).rsqrt())
        state.index_copy_(0, rows, own)
        history.append(float(loss))
    return state[:, 0].contiguous(), history


def gram(data: Counts, table: Tensor, bandwidth: float, block: int) -> Floats:
    """W K Wᵀ by blocks of K's columns. `embedding_bag` is PyTorch's quickest sparse product."""
    torch.set_num_threads(CORES)
    items, offsets = torch.from_numpy(data.items), torch.from_numpy(data.offsets[:-1])
    weights, rate = torch.from_numpy(data.weights).float(), math.log2(math.e) / bandwidth**2

    def mix(rows: Tensor) -> Tensor:
        return embedding_bag(items, rows, offsets, mode="sum", per_sample_weights=weights)

    mixed = torch.empty(data.shape[::-1])
    for columns, out in zip(torch.split(table, block), torch.split(mixed, block), strict=True):
        shift = torch.full((len(columns),), -rate)
        exponents = torch.ops.mkldnn._linear_pointwise(table, columns * rate, shift, "none", [], "")
        out.copy_(mix(exponents.exp2_()).T)
    return torch.cat(
        [mix(part.contiguous()) for part in torch.split(mixed, block, dim=1)], dim=1
    ).numpy()


def error(data: Counts, table: Floats, bandwidth: float, found: Floats) -> float:
    """Against f64 sums over the pairs of items, for the first bags."""
    ends = data.offsets[: CHECKED_BAGS + 1]
    points, weights = table[data.items[: ends[-1]]].astype(np.float64), data.weights[: ends[-1]]
    norms = (points**2).sum(axis=1)
    pairs = np.exp((2 * points @ points.T - norms - norms[:, None]) / (2 * bandwidth**2))
    exact = np.add.reduceat(pairs * np.outer(weights, weights), ends[:-1])
    exact = np.add.reduceat(exact, ends[:-1], axis=1)
    return float(np.abs(found[:CHECKED_BAGS, :CHECKED_BAGS] - exact).max() / exact.max())


@dataclass(frozen=True)
class Result:
    training_seconds: float
    gram_seconds: float
    loss: float
    error: float


def run_distkern(data: Counts, training: Training) -> Result:
    counts = csr_array((data.counts, data.items, data.offsets), data.shape)
    start = time.perf_counter()
    bags = distkern.count_bags(counts)
    encoder = distkern.fit_encoder(bags, **asdict(training))
    trained = time.perf_counter()
    found = distkern.gram(encoder.encode(bags), kernel=encoder.kernel)
    end = time.perf_counter()
    table, losses = encoder.items.points, encoder.details.loss
    wrong = error(data, table, training.bandwidth, found)
    return Result(trained - start, end - trained, float(np.mean(losses[-LAST_STEPS:])), wrong)


def run_torch(data: Counts, training: Training, form: Form, block: int) -> Result:
    start = time.perf_counter()
    table, losses = train(data, training, form)
    trained = time.perf_counter()
    found = gram(data, table, training.bandwidth, block)
    end = time.perf_counter()
    wrong = error(data, table.numpy(), training.bandwidth, found)
    return Result(trained - start, end - trained, float(np.mean(losses[-LAST_STEPS:])), wrong)


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def fastest_torch(data: Counts, training: Training) -> tuple[Form, int]:
    sizes = np.full(training.batch_bags, training.batch_points)
    forms = [Form(tiled(sizes, most), onednn=dnn) for most in (256, 512) for dnn in (True, False)]
    forms.append(Form(chunked(sizes, 256)))
    trial = partial(train, data, replace(training, steps=TRIAL_STEPS))
    table, _ = trial(forms[0])
    gram_trial = partial(gram, data, table, training.bandwidth)
    return (
        min(forms, key=lambda form: seconds(partial(trial, form))),
        min((64, 128, 512), key=lambda block: seconds(partial(gram_trial, block))),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with counts.csv and labels.csv")
    data, training = read(parser.parse_args().data), Training()
    form, block = fastest_torch(data, training)
    print(f"{data.shape[0]} bags, {data.shape[1]} items, {CORES} cores; best of {ROUNDS} rounds.")
    print(f"PyTorch {torch.__version__}: {form}; Gram in blocks of {block}.")
    rounds = [
        (run_distkern(data, training), run_torch(data, training, form, block))
        for _ in range(ROUNDS)
    ]

    def total(result: Result) -> float:
        return result.training_seconds + result.gram_seconds

    ours, theirs = (min(results, key=total) for results in zip(*rounds, strict=True))
    print_heading("", "training, s", "Gram, s", "last loss", "Gram error", "speed-up", "target")
    for name, result in (("PyTorch", theirs), ("distkern", ours)):
        figures = (result.training_seconds, result.gram_seconds, result.loss)
        ratio = ratio_cells(total(theirs) / total(ours), TARGET) if result is ours else ("", "")
        print_row(name, *(f"{figure:.2f}" for figure in figures), f"{result.error:.1e}", *ratio)
    right = ours.error <= TOLERANCE and theirs.error <= PEER_TOLERANCE
    return int(not right or abs(ours.loss - theirs.loss) > LOSS_TOLERANCE * abs(theirs.loss))


if __name__ == "__main__":
    sys.exit(main())
