"""Learn a conductivity, as a neural 0-form, from the potentials that three voltages cause."""

import matplotlib.pyplot as plt
import numpy as np
import torch

import cochains as cc
from cochains import plot
from cochains.backends import torch as cct

plate = cct.as_mesh(cc.io.delaunay_complex(np.indices((13, 13)).reshape(2, -1).T / 6 - 1))
x, y = plate.points.T
voltages = cc.Cochain(plate, 0, torch.stack([x, y, x * y], dim=1))


def hidden(points):
    return 1 + 2 * torch.exp(-5 * ((points[..., 0] - 0.3) ** 2 + (points[..., 1] + 0.2) ** 2))


def learned(points):
    return torch.exp(network(points)[..., 0, 0])


def potentials(conductivity):
    return cc.solve(0, plate, boundary="relative", trace=voltages, weight=conductivity).coefficients


torch.manual_seed(0)
network, measured = cct.NeuralForm(2, 0, hidden=(16, 16), activation="tanh"), potentials(hidden)
optimiser = torch.optim.Adam(network.parameters(), 0.03)
for _ in range(80):
    optimiser.zero_grad()
    # Voltages alone leave a constant factor open, so one corner is known too.
    corner = (learned(plate.points[:1]) - hidden(plate.points[:1])) ** 2
    (((potentials(learned) - measured) ** 2).sum() + corner.sum()).backward()
    optimiser.step()

figure, panels = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
for ax, conductivity in zip(panels, (hidden, learned), strict=True):
    plot.mesh(plate, cc.Cochain(plate, 0, conductivity(plate.points).detach()), ax=ax)
    ax.set_title(f"{conductivity.__name__} conductivity")
figure.savefig("conductivity.png", dpi=90)
error = cc.norm(lambda p: learned(p) - hidden(p), plate, exact_to=4).detach()
assert error < 0.1 * cc.norm(hidden, plate, exact_to=4)
