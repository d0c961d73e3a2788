"""What the GPU peers share. They get bags of equal size, which is the easiest case for them."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from batches import initial_weights
from problem import Answer, Problem, Run, Work

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

# From bags × points × dim, scaled so that the kernel is 2^(-r²/2), to G.
Gram = Callable[[Tensor], Tensor]


def scale(bandwidth: float) -> float:
    return math.sqrt(math.log2(math.e)) / bandwidth


def upload(problem: Problem) -> Tensor:
    points = torch.from_numpy(problem.points).to(DEVICE)
    return points.view(len(problem.sizes), -1, points.shape[1])


def mirrored(gram: Tensor) -> Tensor:
    return gram.triu() + gram.triu(1).T


def loss_of(gram: Tensor, bandwidth: float, logdet: float) -> Tensor:
    norms = gram.diagonal()
    density = ((2 * gram - norms[:, None] - norms) / (2 * bandwidth**2)).exp() / len(gram)
    # Unlike `cholesky`, this does not wait for the device.
    factor: Tensor = torch.linalg.cholesky_ex(density)[0]
    return density.square().sum().log() - 2 * logdet * factor.diagonal().log().sum()


def fit_run(problem: Problem, gram: Gram, graph: bool) -> Run:
    """Batches are drawn on the device, with replacement. `graph` replays a step as a CUDA graph."""
    training = problem.training
    assert training is not None
    data = upload(problem)
    start = [torch.tensor(w, device=DEVICE) for w in initial_weights(data.shape[2], training)]
    weights = [w.clone().requires_grad_() for w in start]
    adam = torch.optim.Adam(weights, lr=training.learning_rate, fused=True, capturable=graph)
    shape, loss = (training.batch_bags, training.batch_points), torch.zeros((), device=DEVICE)

    def step() -> None:
        bags = torch.rand(len(data), device=DEVICE).argsort()[: shape[0], None]
        points = data[bags, torch.randint(data.shape[1], shape, device=DEVICE)].flatten(0, 1)
        hidden = torch.addmm(weights[1], points, weights[0]).relu()
        code = torch.nn.functional.normalize(torch.addmm(weights[3], hidden, weights[2]))
        found = gram(code.view(*shape, -1) * scale(training.bandwidth))
        value = loss_of(found, training.outer_bandwidth, training.logdet)
        adam.zero_grad()
        torch.autograd.backward(value)
        adam.step()
        loss.copy_(value.detach())

    advance = captured(step) if graph else step

    def run() -> Answer:
        data.copy_(upload(problem))
        with torch.no_grad():
            for weight, initial in zip(weights, start, strict=True):
                weight.copy_(initial)
            for state in adam.state.values():
                for value in state.values():
                    value.zero_()
        history = torch.empty(training.steps, device=DEVICE)
        for index in range(training.steps):
            advance()
            history[index] = loss
        return Answer(history=history.cpu().numpy())

    return run


def captured(step: Callable[[], None]) -> Callable[[], None]:
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def prepare(problem: Problem, gram: Gram, graph: bool = False) -> Run:
    """A run that goes from the host's array to the answer on the host, as distkern's does."""
    if problem.work is Work.STEP:
        return fit_run(problem, gram, graph)
    return lambda: Answer(gram=gram(upload(problem) * scale(problem.bandwidth)).cpu().numpy())
