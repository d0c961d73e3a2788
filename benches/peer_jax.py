"""JAX at its fastest.

XLA threads a cache-sized block poorly. Making each core a device, with its own share of the
upper triangle of tiles, about doubles the rate. The backward pass is written by hand, which lets
one exponential serve the loss and both tiles' gradients.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from batches import batches, initial_weights
from kernels import KERNELS
from layout import Layout, chunked, tiled
from problem import CORES, Answer, Forms, Problem, Run, Work

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", CORES)
MESH = jax.make_mesh((CORES,), ("cores",), axis_types=(AxisType.Auto,))
EVERYWHERE = PartitionSpec()

# XLA picks a slower matrix product for operands narrower than this.
NARROWEST = 12

T = TypeVar("T")
Objective = Callable[[Array], Array]
# The weights, and Adam's two running averages for each.
State = list[tuple[Array, Array, Array]]


@dataclass(frozen=True)
class Form:
    layout: Layout
    batch: int  # tile pairs in one loop iteration

    def __str__(self) -> str:
        return f"tiles of {self.layout}, {self.batch} at a time"


class PairSums:
    """This core's share of the tile pairs. It exists only while `on_every_core` traces."""

    def __init__(self, form: Form, points: Array, bandwidth: float) -> None:
        self.form, self.layout, self.bandwidth = form, form.layout, bandwidth
        self.dim = points.shape[1]
        self.pair_counts = np.outer(self.layout.sizes, self.layout.sizes).astype(np.float32)

        # With the norms as extra columns, left @ right is the whole exponent.
        z = (points[self.layout.source] if self.layout.padded else points) / bandwidth
        norm = self.layout.mask[:, None] - 0.5 * (z * z).sum(axis=1, keepdims=True)
        one, zeros = jnp.ones_like(norm), jnp.zeros((len(z), max(0, NARROWEST - self.dim - 2)))
        shape = (self.layout.tiles, self.layout.group * self.layout.rows, -1)
        self.left = jnp.hstack([z, one, norm, zeros]).reshape(shape)
        self.right = jnp.hstack([z, norm, one, zeros]).reshape(shape).mT
        self.values = self.left[..., : self.dim + 1].mT

        # Results are added to their transpose, so a diagonal tile counts half.
        i, j = np.triu_indices(self.layout.tiles)
        share = np.where(i == j, 0.5, 1.0)
        filler = (0, -len(i) % (CORES * form.batch))
        core = jax.lax.axis_index("cores")
        self.i, self.j, self.share = (
            jnp.asarray(np.pad(column, filler).reshape(CORES, -1))[core] for column in (i, j, share)
        )

    def each_pair(self, body: Callable[..., T], *extras: Array) -> T:
        batch = self.form.batch if self.form.batch > 1 else None
        result: T = jax.lax.map(lambda row: body(*row), (self.i, self.j, *extras), batch_size=batch)
        return result

    def kernel(self, i: Array, j: Array) -> Array:
        """Chunks of tile i × their rows × the slots of tile j."""
        # JAX builds exp2 out of exp, so base 2 would gain nothing.
        block = jnp.exp(self.left[i] @ self.right[j])
        return block.reshape(self.layout.group, self.layout.rows, -1)

    def chunk_sums(self, i: Array, j: Array) -> Array:
        group = self.layout.group
        return self.kernel(i, j).sum(axis=1).reshape(group, group, -1).sum(axis=2)

    def moments(self, i: Array, j: Array, weights: Array | None = None) -> tuple[Array, Array]:
        """For each slot of both tiles, the sum of k [z, 1] over the other tile."""
        block = self.kernel(i, j)
        if weights is not None:
            block *= jnp.repeat(weights, self.layout.rows, axis=1)[:, None]
        block = block.reshape(-1, block.shape[2])
        return self.values[j] @ block.T, self.values[i] @ block

    def pool(self, sums: Array) -> Array:
        tiles, group, bags = self.layout.tiles, self.layout.group, len(self.layout.sizes)
        blocks = jnp.zeros((tiles, tiles, group, group))
        blocks = blocks.at[self.i, self.j].add(sums * self.share[:, None, None])
        half = blocks.transpose(0, 2, 1, 3).reshape(tiles * group, -1)
        if not np.array_equal(self.layout.owner, np.arange(bags)):
            for _ in range(2):
                half = jax.ops.segment_sum(half, self.layout.owner, bags).T
        total: Array = jax.lax.psum(half, "cores")
        return (total + total.T) / self.pair_counts

    def gram(self) -> Array:
        return self.pool(self.each_pair(self.chunk_sums))

    def pair_weights(self, by_gram: Array) -> Array:
        owner = jnp.asarray(self.layout.owner).reshape(self.layout.tiles, -1)
        weights: Array = (by_gram + by_gram.T) / self.pair_counts
        return weights[owner[self.i, :, None], owner[self.j, None, :]] * self.share[:, None, None]

    def loss_and_gradient(self, objective: Objective) -> tuple[Array, Array]:
        if self.layout.group == 1:
            # One weight covers a whole tile pair, so it can be applied after the only pass.
            of_i, of_j = self.each_pair(self.moments)
            gram = self.pool(of_j[:, self.dim].sum(axis=1)[:, None, None])
            loss, by_gram = jax.value_and_grad(objective)(gram)
            weights = self.pair_weights(by_gram)
            of_i, of_j = of_i * weights, of_j * weights
        else:
            loss, by_gram = jax.value_and_grad(objective)(self.gram())
            of_i, of_j = self.each_pair(self.moments, self.pair_weights(by_gram))
        total = jnp.zeros_like(self.values).at[self.i].add(of_i).at[self.j].add(of_j)
        pull = total[:, : self.dim] - self.values[:, : self.dim] * total[:, self.dim :]
        gradient = jax.lax.psum(pull.mT.reshape(-1, self.dim) / self.bandwidth, "cores")
        return loss, gradient[self.layout.slot] if self.layout.padded else gradient


class OtherPairSums(PairSums):
    """For the Gram of a kernel other than the Gaussian, whose values at filler points are not 0."""

    def __init__(self, form: Form, points: Array, problem: Problem) -> None:
        assert not form.layout.padded
        super().__init__(form, points, problem.bandwidth)
        self.other = KERNELS[problem.kernel]
        if self.other.radial:
            self.left *= -2
        else:
            self.left *= jnp.arange(self.left.shape[2]) < self.dim

    def kernel(self, i: Array, j: Array) -> Array:
        argument = self.left[i] @ self.right[j]
        block: Array = self.other.formula(jnp, abs(argument) if self.other.radial else argument)
        return block.reshape(self.layout.group, self.layout.rows, -1)


def any_gram(problem: Problem, form: Form, points: Array) -> Array:
    if problem.kernel == "gaussian":
        return PairSums(form, points, problem.bandwidth).gram()
    bags = points.reshape(len(problem.sizes), -1, points.shape[1])
    if problem.kernel == "linear":
        means = jnp.full(bags.shape[1], 1 / bags.shape[1]) @ bags
        return means @ means.T
    gram = OtherPairSums(form, points, problem).gram()
    if problem.kernel == "energy":
        norms = jnp.linalg.norm(bags, axis=2).mean(axis=1)
        gram += norms[:, None] + norms
    return gram


def on_every_core(function: Callable[..., Any]) -> Callable[..., Any]:
    return jax.jit(
        jax.shard_map(
            function, mesh=MESH, in_specs=EVERYWHERE, out_specs=EVERYWHERE, check_vma=False
        )
    )


def entropy_loss(gram: Array, bandwidth: float, logdet: float = 0.0) -> Array:
    norms = jnp.diag(gram)
    outer = jnp.exp((2 * gram - norms[:, None] - norms) / (2 * bandwidth**2)) / len(gram)
    loss = jnp.log((outer * outer).sum())
    if logdet:
        loss -= 2 * logdet * jnp.log(jnp.diag(jnp.linalg.cholesky(outer))).sum()
    return loss


def encode(weights: list[Array], points: Array) -> Array:
    code = jnp.maximum(points @ weights[0] + weights[1], 0) @ weights[2] + weights[3]
    return code * jax.lax.rsqrt((code * code).sum(axis=1, keepdims=True))


def adam(state: State, gradients: list[Array], count: Array, rate: float) -> State:
    updated = []
    for (weight, mean, square), gradient in zip(state, gradients, strict=True):
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient**2
        move = mean / (1 - 0.9**count) / (jnp.sqrt(square / (1 - 0.999**count)) + 1e-8)
        updated.append((weight - rate * move, mean, square))
    return updated


def gram_run(problem: Problem, form: Form) -> Run:
    compiled = on_every_core(partial(any_gram, problem, form))
    points = jax.device_put(problem.points, NamedSharding(MESH, EVERYWHERE))
    return lambda: Answer(gram=np.asarray(compiled(points)))


def loss_run(problem: Problem, form: Form) -> Run:
    objective = partial(entropy_loss, bandwidth=problem.outer_bandwidth)
    compiled = on_every_core(
        lambda points: PairSums(form, points, problem.bandwidth).loss_and_gradient(objective)
    )
    points = jax.device_put(problem.points, NamedSharding(MESH, EVERYWHERE))

    def run() -> Answer:
        loss, gradient = compiled(points)
        return Answer(loss=float(loss), gradient=np.asarray(gradient))

    return run


def fit_run(problem: Problem, form: Form) -> Run:
    training = problem.training
    assert training is not None
    objective = partial(entropy_loss, bandwidth=training.outer_bandwidth, logdet=training.logdet)

    @on_every_core
    def step(state: State, points: Array, count: Array) -> tuple[State, Array]:
        code, backward = jax.vjp(partial(encode, points=points), [entry[0] for entry in state])
        loss, by_code = PairSums(form, code, training.bandwidth).loss_and_gradient(objective)
        return adam(state, backward(by_code)[0], count, training.learning_rate), loss

    weights = initial_weights(problem.points.shape[1], training)
    start = jax.device_put([(w, 0 * w, 0 * w) for w in weights], NamedSharding(MESH, EVERYWHERE))

    def run() -> Answer:
        state, history = start, []
        for count, points in enumerate(batches(problem, training), start=1):
            state, loss = step(state, points, np.float32(count))
            history.append(float(loss))
        return Answer(history=np.array(history))

    return run


def forms(problem: Problem) -> Forms:
    sizes = problem.training.batch_sizes if problem.training else problem.sizes
    if problem.work is Work.GRAM:
        choices = [
            Form(tiled(sizes, most), batch) for most, batch in [(256, 1), (256, 8), (512, 1)]
        ]
        choices.append(Form(tiled(sizes, 1100), 1))
    else:
        choices = [Form(chunked(sizes, 256), batch) for batch in (1, 4)]
        if problem.work is Work.LOSS:
            choices += [Form(tiled(sizes, most), 1) for most in (128, 256)]
    prepare = {Work.GRAM: gram_run, Work.LOSS: loss_run, Work.STEP: fit_run}[problem.work]
    return {str(form): partial(prepare, problem, form) for form in choices}
