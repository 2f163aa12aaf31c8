"""Recover a point cloud from its Euler characteristic transform by gradient descent.

The transform determines the shape. Matching a blurred one first draws the points to the right
regions, and sharper ones then put each in its place.
"""

import matplotlib.pyplot as plt
import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import cochains as cc
from cochains import plot
from cochains.ect import ect, spread_directions

COUNT = 40
angles = np.linspace(0, 2 * np.pi, COUNT, endpoint=False)
hidden = (0.6 + 0.25 * np.cos(5 * angles))[:, None] * np.c_[np.cos(angles), np.sin(angles)]
cloud = cc.Mesh(np.arange(COUNT)[:, None], torch.tensor(hidden))
directions, thresholds = spread_directions(31, 2), np.linspace(-1, 1, 48)

start = np.random.default_rng(0).uniform(-0.7, 0.7, (COUNT, 2))
points = torch.tensor(start, requires_grad=True)
for sharpness in (5, 15, 45):
    optimiser = torch.optim.Adam([points], lr=0.25 / sharpness)
    target = ect(cloud, directions, thresholds, sharpness)
    for _ in range(150):
        optimiser.zero_grad()
        guess = ect(cloud.with_points(points), directions, thresholds, sharpness)
        (guess - target).square().mean().backward()
        optimiser.step()

found = points.detach().numpy()
distances = cdist(hidden, found)
error = distances[linear_sum_assignment(distances)].max()
print(f"Every one of the {COUNT} points is recovered to within {error:.0e}.")
assert error < 1e-3

figure, (left, *others) = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
plot.ect(ect(cloud, directions, thresholds), thresholds, ax=left).set_title("the transform")
for ax, title, shown in zip(others, ("start", "recovered"), (start, found), strict=True):
    ax.scatter(*hidden.T, s=90, facecolors="none", edgecolors="grey")
    ax.scatter(*shown.T, s=14)
    ax.set(title=f"{title} (rings: the hidden cloud)", aspect="equal", xticks=[], yticks=[])
figure.savefig("ect_inversion.png", dpi=120)
