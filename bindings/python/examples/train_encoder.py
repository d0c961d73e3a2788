"""Trains a small PyTorch network on the entropy loss, without labels, and checks what it learned.

Each bag's points lie on a ring of its own radius, beside eight features of noise. The network must
find the ring for the bags to become distinct.
"""

import numpy as np
import torch
from torch.nn.functional import normalize

import distkern
import distkern.torch

torch.manual_seed(0)
radii = torch.linspace(0.5, 2.5, 40)
points = torch.randn(len(radii), 200, 10)
points[..., :2] = normalize(points[..., :2], dim=2) * radii[:, None, None]

network = torch.nn.Sequential(torch.nn.Linear(10, 64), torch.nn.ReLU(), torch.nn.Linear(64, 8))
optimiser = torch.optim.Adam(network.parameters(), lr=0.01)


def encode(bags: torch.Tensor) -> torch.Tensor:
    return normalize(network(bags), dim=2)


def agreement() -> float:
    """The correlation of the distances between encoded bags with the gaps between their radii."""
    with torch.no_grad():
        found = distkern.distances(encode(points).numpy(), kernel="gaussian(1)")
    return float(np.corrcoef(found.ravel(), (radii[:, None] - radii).abs().ravel())[0, 1])


before = agreement()
for step in range(200):
    batch = points[:, torch.randint(points.shape[1], (32,))]
    loss = distkern.torch.entropy_loss(encode(batch), logdet=0.001)
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    optimiser.step()
    if step % 50 == 0:
        print(f"step {step}: loss {loss.item():.3f}")

after = agreement()
print(f"Distances follow the radii with a correlation of {before:.2f} before, {after:.2f} after.")
