"""Learn smooth 1-forms whose integrals are the lowest eigenvectors of a Hodge Laplacian.

On a plate with two holes, the first two eigenvectors are harmonic: they circle the holes.
"""

import matplotlib.pyplot as plt
import numpy as np
import torch
from scipy.spatial import Delaunay

import cochains as cc
from cochains import plot
from cochains.backends import torch as cct

COUNT = 4

# A grid around two circles, triangulated everywhere but inside them.
holes = np.array([-1.1, 1.1])
circle = np.exp(2j * np.pi * np.arange(12) / 12)
grid = np.add.outer(np.linspace(-2.4, 2.4, 17), 1j * np.linspace(-1.2, 1.2, 9)).ravel()
grid = grid[np.abs(grid[:, None] - holes).min(axis=1) > 0.75]
points = np.append(grid, np.add.outer(holes, 0.6 * circle)).view(float).reshape(-1, 2)
triangles = Delaunay(points).simplices
coarse = cc.Mesh(triangles[triangles.min(axis=1) < len(grid)], points)
plate = cc.subdivide(coarse)
eigenvalues, eigenvectors = cc.hodge_eigenvectors(plate, 1, COUNT, metric="whitney")
assert (eigenvalues < 1e-9).sum() == cc.betti_numbers(plate)[1] == 2

torch.manual_seed(0)
form = cct.NeuralForm(ambient_dim=2, degree=1, channels=COUNT, hidden=(32, 32), activation="tanh")
with torch.no_grad():
    form.layers[0].weight *= 3  # Sharper first features suit the fields near the holes.
mesh, target = cct.as_mesh(plate), torch.tensor(eigenvectors.values, dtype=torch.float32)
optimiser = torch.optim.LBFGS(form.parameters(), max_iter=300, line_search_fn="strong_wolfe")


def squared_errors():
    integrals = cc.integrate(form, mesh, exact_to=3).values
    return ((integrals - target) ** 2).sum(dim=0) / (target**2).sum(dim=0)


def loss():
    optimiser.zero_grad()
    total = squared_errors().sum()
    total.backward()
    return total.detach()


optimiser.step(loss)
errors = squared_errors().detach().sqrt().numpy()
print("eigenvalues", eigenvalues.round(3), "relative errors", errors.round(3))
assert errors.max() < 0.15

places = coarse.points[coarse.complex.simplices(2)].mean(axis=1)
fields = {
    "Whitney form of eigenvector": cc.whitney_form(eigenvectors, plate)(places),
    "learned form": form(torch.tensor(places, dtype=torch.float32)).detach().numpy(),
}
figure, panels = plt.subplots(2, COUNT, figsize=(15, 5.2), layout="constrained")
for row, (name, arrows) in zip(panels, fields.items(), strict=True):
    for channel, ax in enumerate(row):
        plot.mesh(cc.boundary_complex(plate), ax=ax)
        ax.quiver(*places.T, *arrows[:, channel].T, color="tab:red", pivot="middle", scale=12)
        ax.set_title(f"{name} {channel}, λ = {eigenvalues[channel]:.2f}")
        ax.set_axis_off()
figure.savefig("hodge_eigenforms.png", dpi=110)
