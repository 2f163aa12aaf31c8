"""Train a neural function to be harmonic on a patch of the sphere, and verify it by the formula."""

import numpy as np
import sympy as sp
import torch

import cochains as cc
from cochains import symbolic
from cochains.backends import torch as cct

theta, phi = sp.symbols("theta phi")
sphere = symbolic.metric(sp.diag(1, sp.sin(theta) ** 2), theta, phi)
exact = symbolic.function(sp.tan(theta / 2) * sp.cos(phi), theta, phi)
assert cc.hodge_laplacian(exact, metric=sphere) == 0

chart = cc.io.delaunay_complex(np.indices((7, 7)).reshape(2, -1).T / 6 + [0.5, -0.5])
rim = torch.tensor(chart.points[cc.boundary_complex(chart).complex.vertices])
chart = cct.as_mesh(chart, torch.float64)

torch.manual_seed(0)
network = cct.NeuralForm(2, 0, hidden=(16,), activation="tanh").double()
network.layers[0].weight.data *= 2
optimiser = torch.optim.LBFGS(network.parameters(), max_iter=120, line_search_fn="strong_wolfe")


def residual():
    optimiser.zero_grad()
    inside = cc.hodge_laplacian(network, metric=sphere)(chart.points)
    loss = inside.square().mean() + 30 * (network - exact)(rim).square().mean()
    loss.backward()
    return loss


optimiser.step(residual)
report = cc.verify(network, chart, reference=exact, tolerance=0.02)
print(report)
assert report
