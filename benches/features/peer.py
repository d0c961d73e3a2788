"""The contestant that runs each case with other libraries. `features.c` has the same cases."""

import math
import os
import sys
import zlib
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import scipy.sparse
import torch
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from threadpoolctl import ThreadpoolController

import counts
import peer_numpy
import peer_torch
import reference
import timing
from batches import initial_weights
from features import pipeline, rows
from features.pipeline import Classifier, Tiles, Transform, grams, represent, share
from layout import chunked, tiled
from problem import CORES, Floats, Ints, Problem, Training, Work

Run = Callable[[], object]
BLAS = ThreadpoolController()
ROWS_PER_BLOCK = 2048


def quickest(*forms: Run) -> Run:
    def seconds(run: Run) -> float:
        return min(counts.seconds(run) for _ in range(2))

    return min(forms, key=seconds)


def on_all_cores(run: Run) -> Run:
    """For one large call. Elsewhere each Python thread runs BLAS on its own."""

    def threaded() -> object:
        with BLAS.limit(limits=CORES):
            return run()

    return threaded


def in_blocks(points: Floats, width: int, layers: Callable[[torch.Tensor], torch.Tensor]) -> None:
    blocks = torch.split(torch.from_numpy(points), ROWS_PER_BLOCK)
    outs = torch.split(torch.empty(len(points), width), ROWS_PER_BLOCK)

    def fill(index: int) -> None:
        outs[index].copy_(layers(blocks[index]))

    share(fill, len(blocks))


class Cases:
    """Each public method prepares the case of its name, and returns the work to time."""

    def __init__(self, file: Path) -> None:
        self.file, self.cohort = file, rows.read(file)
        self.points, self.sizes = self.cohort.points, self.cohort.sizes
        self.outcomes = self.cohort.outcomes

    def _first(self, bags: int) -> tuple[Floats, Ints]:
        return self.points[: self.cohort.offsets[bags]], self.sizes[:bags]

    @cached_property
    def _model(self) -> Classifier:
        return Classifier(self.points, self.sizes, self.outcomes, plain=True)

    def _group(self, points: Floats, ids: Ints) -> Run:
        """Its ids are small whole numbers already, and it keeps the columns apart."""
        codes = ids.astype(np.uint16)

        def run() -> None:
            ordered = bool((codes[1:] >= codes[:-1]).all())
            order = None if ordered else codes.argsort(kind="stable")
            out = np.empty(points.shape[::-1])
            np.bincount(codes)

            def fill(feature: int) -> None:
                if order is None:
                    out[feature] = points[:, feature]
                else:
                    points[:, feature].take(order, out=out[feature], mode="clip")
                assert np.isfinite(out[feature]).all()

            share(fill, len(out), points.size)

        return run

    def table(self) -> Run:
        return self._group(self.points, self.cohort.owners)

    def shuffled(self) -> Run:
        shuffle = self.cohort.shuffle
        return self._group(np.asfortranarray(self.points[shuffle]), self.cohort.owners[shuffle])

    def matrices(self) -> Run:
        parts = [part.copy() for part in np.split(self.points, self.cohort.offsets[1:-1])]
        return lambda: np.isfinite(np.concatenate(parts)).all()

    def _encode(self, transform: Transform, training: Training) -> None:
        weights = list(map(torch.from_numpy, initial_weights(self.points.shape[1], training)))
        in_blocks(transform(self.points), training.outputs, partial(peer_torch.encode, weights))

    def _transform(self, fit: Callable[[Floats], Transform]) -> Run:
        """distkern's transforms are reached through a linear encoder, so this has one too."""
        weights = torch.ones(self.points.shape[1], 2)

        def linear(block: torch.Tensor) -> torch.Tensor:
            code = block @ weights
            return code * (code * code).sum(dim=1, keepdim=True).rsqrt()

        return lambda: in_blocks(fit(self.points)(self.points), 2, linear)

    def standardise(self) -> Run:
        return self._transform(pipeline.standardise)

    def rank(self) -> Run:
        return self._transform(pipeline.rank)

    def network(self) -> Run:
        """Its batches have bags of one size, the mean of distkern's."""
        points = int(np.minimum(self.sizes, 32).mean())
        training = Training(min(32, len(self.sizes)), points, steps=20)
        random, starts = np.random.default_rng(0), self.cohort.offsets

        def run(form: peer_torch.Form) -> None:
            transform, sums = pipeline.rank(self.points), peer_torch.PairSums(form, 1.0)
            objective = partial(peer_torch.entropy_loss, bandwidth=0.316, logdet=training.logdet)
            start = initial_weights(self.points.shape[1], training)
            weights = [torch.tensor(layer, requires_grad=True) for layer in start]
            adam = torch.optim.Adam(weights, lr=training.learning_rate, fused=True)
            for _ in range(training.steps):
                bags = random.choice(len(self.sizes), training.batch_bags, replace=False)[:, None]
                drawn = random.integers(starts[bags], starts[bags + 1], (len(bags), points))
                inputs = torch.from_numpy(transform(self.points[drawn.ravel()]))
                code = peer_torch.encode(weights, inputs)
                adam.zero_grad()
                torch.autograd.backward(code, sums.loss_and_gradient(code.detach(), objective)[1])
                adam.step()

        sizes = training.batch_sizes
        layout = chunked(sizes, 256) if points > 100 else tiled(sizes, 256)
        return partial(run, peer_torch.Form(layout, threaded=points > 100))

    def encode(self) -> Run:
        return partial(self._encode, pipeline.rank(self.points), Training(0, 0))

    def landmarks(self) -> Run:
        """k-means++ and three rounds, on as many points as distkern's fewest candidates."""
        search = KMeans(min(256, len(self.points)), n_init=1, max_iter=3, random_state=0)
        return lambda: search.fit(self.points[self.cohort.shuffle[:8192]].astype(np.float32))

    def embed(self) -> Run:
        chosen = self.points[self.cohort.shuffle[:256]]
        whitening = np.linalg.inv(np.eye(len(chosen)) + np.tri(len(chosen)))
        landmarks = Tiles(chosen, np.ones(len(chosen), np.int64), 5.0)
        return lambda: grams(Tiles(self.points, self.sizes, 5.0), landmarks, [1])[0] @ whitening

    def gram(self) -> Run:
        problem = Problem(Work.GRAM, self.points, self.sizes, 5.0, checked_bags=4)
        found = grams(Tiles(self.points, self.sizes, 5.0), None, [1])[0]
        assert np.allclose(found[:4, :4], reference.checked_corner(problem), rtol=1e-4)
        return lambda: grams(Tiles(self.points, self.sizes, 5.0), None, [1])

    def sliced(self) -> Run:
        """Bags of one size need no merging of quantiles, which makes the distances one product."""
        sizes = np.full_like(self.sizes, self.sizes.mean())
        points = np.ascontiguousarray(self.points[: sizes.sum()], np.float32)
        directions = np.random.default_rng(0).standard_normal((128, points.shape[1]))
        problem = Problem(Work.SLICED2, points, sizes, directions=directions)
        return quickest(*(peer_numpy.sliced_run(problem, group) for group in (8, 64)))

    def hausdorff(self) -> Run:
        def run() -> None:
            tiles = Tiles(self.points, self.sizes, 1.0)
            layout, owners = tiles.layout, torch.from_numpy(tiles.layout.owner)
            nearest = torch.empty(layout.tiles, len(self.sizes), layout.group)

            def strip(i: int) -> None:
                blocks = (pipeline.times_transpose(left, tiles.right[i]) for left in tiles.left)
                best = torch.cat([b.view(layout.group, layout.rows, -1).amax(1) for b in blocks])
                by_bag = torch.full((len(self.sizes), best.shape[1]), -math.inf)
                by_bag.scatter_reduce_(0, owners[:, None].expand_as(best), best, "amax")
                torch.amin(by_bag.view(len(by_bag), layout.group, -1), 2, out=nearest[i])

            share(strip, layout.tiles)

        return run

    def fisher(self) -> Run:
        mixture = GaussianMixture(8, covariance_type="diag", random_state=0)

        def run() -> Floats:
            mixture.fit(self.points[self.cohort.shuffle[:8192]])
            shares = mixture.predict_proba(self.points)
            powers = np.column_stack([self.points, self.points**2])
            ends = zip(self.cohort.offsets, self.cohort.offsets[1:], strict=False)
            vectors = np.array([(shares[a:b].T @ powers[a:b]).ravel() for a, b in ends])
            return reference.squared_distances(vectors @ vectors.T)

        return run

    def classify(self) -> Run:
        return partial(Classifier, self.points, self.sizes, self.outcomes)

    def _gram(self) -> Floats:
        return represent(self.points, self.sizes)[1]

    def regress(self) -> Run:
        def run() -> Floats:
            kernels = pipeline.outer_kernels(*represent(self.points, self.sizes))
            return pipeline.search_penalties(kernels, self.outcomes)

        return run

    def validate(self) -> Run:
        def fold(tested: Ints) -> Floats:
            (kept, rest), by_point = (tested == 0, tested == 1), tested[self.cohort.owners]
            model = Classifier(self.points[by_point == 0], self.sizes[kept], self.outcomes[kept])
            return model.predict(self.points[by_point == 1], self.sizes[rest])

        folds = np.arange(len(self.sizes)) // 2 % 3
        return lambda: [fold((folds == index).astype(np.int64)) for index in range(3)]

    def one(self) -> Run:
        return partial(self._model.predict, *self._first(1))

    def many(self) -> Run:
        return partial(self._model.predict, *self._first(len(self.sizes) // 4))

    def explain(self) -> Run:
        return partial(self._model.explain, *self._first(len(self.sizes) // 4))

    def importance(self) -> Run:
        """The unchanged bags and each feature's shuffle, as one batch."""
        model, sizes, dim = self._model, np.minimum(self.sizes[:8], 100), self.points.shape[1]

        def run() -> Floats:
            copies = np.tile(self.points[: sizes.sum()], (dim + 1, 1, 1))
            for feature in range(dim):
                np.random.default_rng(0).shuffle(copies[feature, :, feature])
            return model.predict(copies.reshape(-1, dim), np.tile(sizes, dim + 1))

        return run

    def map(self) -> Run:
        return lambda: pipeline.leading_axes(self._gram())

    def groups(self) -> Run:
        return lambda: pipeline.p_value(self._gram(), self.outcomes)

    def pair(self) -> Run:
        """The same blocks of points as distkern permutes."""
        points, sizes = self._first(2)
        size = max(1, min(len(points) // 256, int(sizes.min()) // 16))
        blocks = np.full(len(points) // size, size)
        sides = np.arange(len(blocks)) - sizes[0] / size + 0.5
        return lambda: pipeline.p_value(represent(points[: blocks.sum()], blocks)[1], sides)

    def save(self) -> Run:
        """The floor: the points' bytes and their checksum, on the disk."""
        points = np.ascontiguousarray(self.points).data

        def run() -> None:
            with self.file.with_suffix(".raw").open("wb") as file:
                file.write(points)
                file.write(zlib.crc32(points).to_bytes(4))
                file.flush()
                os.fsync(file.fileno())

        return run

    def load(self) -> Run:
        self.save()()
        return lambda: zlib.crc32(self.file.with_suffix(".raw").read_bytes())

    def svm(self) -> Run:
        return partial(pipeline.search_costs, [self.points.T], self.outcomes)

    def ridge(self) -> Run:
        run = partial(pipeline.search_penalties, [self.points.T], self.outcomes)
        return on_all_cores(run) if len(self.sizes) > 500 else run

    @cached_property
    def _counts(self) -> counts.Counts:
        return counts.Counts(self.cohort.offsets, self.points[:, 0].astype(int), self.points[:, 1])

    def _matrix(self, values: Floats) -> scipy.sparse.csr_array:
        indices = (part.astype(np.int32) for part in (self._counts.items, self._counts.offsets))
        return scipy.sparse.csr_array((values, *indices))

    def sparse(self) -> Run:
        by_item = self._matrix(self._counts.counts).tocsc()

        def run() -> Floats:
            by_bag = by_item.tocsr()
            assert by_bag.data.min() >= 0
            return counts.Counts(by_bag.indptr, by_bag.indices, by_bag.data).weights

        return run

    def dense(self) -> Run:
        matrix = self._matrix(self._counts.counts).toarray()

        def run() -> Floats:
            places = np.flatnonzero(matrix != 0)
            offsets = np.searchsorted(places, np.arange(len(matrix) + 1) * matrix.shape[1])
            return counts.Counts(offsets, places % matrix.shape[1], matrix.take(places)).weights

        return run

    def overlap(self) -> Run:
        weights = self._matrix(self._counts.weights)

        def by_blas() -> object:
            dense = weights.astype(np.float32).toarray()
            return dense @ dense.T

        return quickest(lambda: (weights @ weights.T).toarray(), by_blas, on_all_cores(by_blas))

    def items(self) -> Run:
        training = counts.Training(steps=100, batch_bags=min(50, len(self.sizes)))
        sizes = np.full(training.batch_bags, training.batch_points)
        forms = [peer_torch.Form(tiled(sizes, min(most, int(sizes.sum())))) for most in (256, 512)]
        return quickest(*(partial(counts.train, self._counts, training, form) for form in forms))


def main() -> None:
    cases, runs, warm = None, dict[str, Run](), set[str]()
    BLAS.limit(limits=1)
    for line in sys.stdin:
        case, seconds, file = line.rstrip("\n").split(" ", 2)
        if cases is None or cases.file != Path(file):
            cases, runs = Cases(Path(file)), {}
        if case not in runs:
            torch.set_num_threads(1)
            runs = {case: getattr(cases, case)()}
        if case not in warm:
            # A first call may import and compile.
            runs[case]()
            warm.add(case)
        print(timing.burst(runs[case], float(seconds)), flush=True)


main()
