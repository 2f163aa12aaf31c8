"""Shape a drum so that its overtones stand in given ratios, by gradients in the mesh's points."""

import matplotlib.pyplot as plt
import numpy as np
import torch

import cochains as cc
from cochains import plot

WANTED = torch.tensor([5 / 4, 6 / 4], dtype=torch.float64)  # With the lowest tone, a major triad.

rings = [r / 5 * np.exp(2j * np.pi * np.arange(6 * r) / (6 * r)) for r in range(1, 6)]
flat = np.concatenate([[0], *rings])
disc = cc.io.delaunay_complex(np.column_stack([flat.real, flat.imag]))
waves = torch.tensor(np.stack([f(n * np.angle(flat)) for n in (2, 3, 4) for f in (np.cos, np.sin)]))
amounts = torch.tensor([0.1, 0, 0.02, 0.01, 0.02, 0], dtype=torch.float64, requires_grad=True)


def drum(amounts):
    shaped = disc.with_points(torch.tensor(disc.points) * torch.exp(amounts @ waves)[:, None])
    values, modes = cc.eigenforms(shaped, 0, 3, order=2, boundary="relative")
    return shaped, (values[1:] / values[0]).sqrt(), modes


def mismatch():
    optimiser.zero_grad()
    loss = ((drum(amounts)[1] - WANTED) ** 2).sum()
    loss.backward()
    return loss


optimiser = torch.optim.LBFGS([amounts], max_iter=20, line_search_fn="strong_wolfe")
optimiser.step(mismatch)

figure, panels = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
for ax, own in zip(panels, (0 * amounts.detach(), amounts.detach()), strict=True):
    shaped, ratios, modes = drum(own)
    plot.mesh(shaped, modes[2], ax=ax, colorbar=False)
    ax.set_title(" : ".join(f"{4 * ratio:.2f}" for ratio in (1, *ratios)))
    ax.set_axis_off()
figure.suptitle("The lowest three tones, and the third mode")
figure.savefig("drum.png", dpi=90)
assert (ratios - WANTED).abs().max() < 1e-3
