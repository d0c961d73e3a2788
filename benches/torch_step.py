"""Time a PyTorch network's training step on distkern's loss, beside the same step in PyTorch alone.

All have the same network, batches and optimiser, each in its own process. One peer leaves the
loss's gradient to autograd, and the other has it written by hand. The target is against the
quicker. Prints Markdown, and exits with 1 if the trainings part ways.
"""

import sys
from contextlib import ExitStack
from functools import partial

import numpy as np
import torch
from torch import Tensor

import distkern.torch
import peer_torch
import peers
import timing
from cases import Shape, synthetic
from compare import print_heading, print_row, ratio_cells
from problem import CORES, Forms, Problem, Run, Work

TARGET = 2.0
SIDES = {"autograd": "peer_autograd", "by hand": "peer_torch", "distkern": "torch_step"}
SHAPES = [Shape(16, 200, 10), Shape(50, 200, 10), Shape(32, 32, 10)]
# On the loss of every step. Rounding grows as training goes on.
TOLERANCE = 2e-3


def prepare(problem: Problem, threads: int) -> Run:
    training = problem.training
    assert training is not None
    torch.set_num_threads(threads)
    inner, outer = map(distkern.Kernel.gaussian, (training.bandwidth, training.outer_bandwidth))
    sizes = training.batch_sizes

    def backward(code: Tensor) -> Tensor:
        loss = distkern.torch.entropy_loss(
            code, sizes, inner=inner, outer=outer, logdet=training.logdet
        )
        torch.autograd.backward(loss)
        return loss.detach()

    return peer_torch.training_run(problem, backward)


def forms(problem: Problem) -> Forms:
    return {f"PyTorch on {n} threads": partial(prepare, problem, n) for n in sorted({1, CORES})}


def main() -> None:
    print(f"Milliseconds a step on {CORES} cores, with PyTorch {torch.__version__}.")
    print("Batches are bags × points × dim. Each side runs the quickest of its forms.")
    print_heading("batch", *SIDES, "over autograd", "over the quicker", "target", "gap in the loss")
    gaps = []
    with ExitStack() as stack:
        sides = [stack.enter_context(peers.start(*side)) for side in SIDES.items()]
        for shape in SHAPES:
            problem = synthetic(Work.STEP, shape)
            assert problem.training
            histories, scale = [], 1e3 / problem.training.steps
            for side in sides:
                tried, answer = side.choose(problem)
                histories.append(answer.history)
                for form, seconds in tried.items():
                    print(f"  {scale * seconds:6.2f}  {side.name}: {form}", file=sys.stderr)
            *theirs, ours = times = timing.race([side.burst for side in sides])
            gaps.append(np.ptp(np.array(histories), axis=0).max())
            ratios = f"{theirs[0] / ours:.2f}", *ratio_cells(min(theirs) / ours, TARGET)
            print_row(str(shape), *(f"{scale * t:.2f}" for t in times), *ratios, f"{gaps[-1]:.1e}")
    sys.exit(not np.max(gaps) <= TOLERANCE)


if __name__ == "__main__":
    main()
