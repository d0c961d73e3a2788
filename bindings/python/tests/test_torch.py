"""The autograd functions, against finite differences and plain PyTorch."""

import runpy
from pathlib import Path

import pytest
import torch
from torch.autograd import gradcheck
from torch.testing import assert_close

from distkern.torch import entropy_loss, gram

SIZES = [1, 4, 3, 5]


def points(count=13, dtype=torch.float64):
    generator = torch.Generator().manual_seed(count)
    return torch.randn(count, 3, generator=generator).to(dtype).requires_grad_()


def plain_loss(rows):
    bags = rows.split(SIZES)
    means = [[((a[:, None] - b).square().sum(2) / -2).exp().mean() for b in bags] for a in bags]
    inner = torch.stack([torch.stack(row) for row in means])
    squares = inner.diagonal() + inner.diagonal()[:, None] - 2 * inner
    return ((squares / (-2 * 0.316**2)).exp() / len(bags)).square().sum().log()


@pytest.mark.parametrize("kernel", ["gaussian(1)", "matern52(2) + 0.5*linear", "energy"])
def test_gradcheck_passes_for_the_gram(kernel):
    assert gradcheck(lambda a: gram(a, SIZES, kernel=kernel), points())
    assert gradcheck(lambda a, b: gram(a, SIZES, b, [2, 5], kernel=kernel), (points(), points(7)))
    assert gradcheck(lambda a: gram(a, SIZES, a, [6, 7], kernel="gaussian(1)"), points())


@pytest.mark.parametrize(
    "options", [{"precision": "double"}, {"logdet": 0.1}, {"objective": "variance"}]
)
def test_gradcheck_passes_for_the_loss(options):
    assert gradcheck(lambda a: 3 * entropy_loss(a, SIZES, **options), points())


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_the_loss_is_plain_pytorch_s_in_the_points_type(dtype):
    rows = points(dtype=dtype)
    found, expected = entropy_loss(rows, torch.tensor(SIZES)), plain_loss(rows.double())
    assert_close(found, expected.to(dtype))
    assert_close(*(torch.autograd.grad(loss, rows)[0] for loss in (found, expected)))
    assert torch.autograd.grad(gram(rows, SIZES).sum(), rows)[0].dtype == dtype


def test_the_forms_of_points_agree():
    rows = points(12)
    expected = gram(rows, [4, 4, 4])
    assert_close(gram(rows.view(3, 4, 3)), expected)
    assert_close(gram(rows.T.contiguous().T.split(4)), expected)
    with torch.no_grad():
        assert not entropy_loss(rows, [4, 4, 4]).requires_grad


def test_duplicates_leave_the_gradient_finite():
    rows = points(4).detach().repeat(4, 1).requires_grad_()
    loss = entropy_loss(rows, [8, 8], inner="laplacian(1)", logdet=0.01)
    assert loss.isfinite() and torch.autograd.grad(loss, rows)[0].isfinite().all()


def test_what_has_no_gradient_is_refused():
    for options, message in [({"kernel": "gaussian"}, "bandwidth"), ({"tolerance": 0.1}, "toler")]:
        with pytest.raises(ValueError, match=message):
            gram(points(), SIZES, **options)
    with pytest.raises(ValueError, match="add up to 12"):
        entropy_loss(points(), [6, 6])
    rows = points()
    (slope,) = torch.autograd.grad(entropy_loss(rows, SIZES) ** 2, rows, create_graph=True)
    with pytest.raises(RuntimeError, match="differentiate twice"):
        slope.sum().backward()


def test_the_example_learns():
    found = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "train_encoder.py"))
    assert found["after"] > found["before"] + 0.05
