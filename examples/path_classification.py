"""Classify paths by learning one vector field for each class, and draw the fields.

A path's score for class j is the work ∫ ω_j along it, so training turns each field to follow its
class. The first two classes cover the same points and differ only in direction, which no model of
point clouds could see. After Maggs, Hacker and Rieck, "Simplicial Representation Learning with
Neural k-Forms", 2024.

Fixed fields know each path by where it lies. The estimator at the end puts its forms on a lift of
the paths instead, so it also copes when they are moved, unevenly timed and full of gaps.
"""

import matplotlib.pyplot as plt
import numpy as np
import torch

from cochains import io, plot
from cochains.backends import torch as cct
from cochains.estimators import NeuralFormClassifier

CLASSES = ["counter-clockwise", "clockwise", "outwards"]
rng = np.random.default_rng(0)
torch.manual_seed(0)


def sample(count):
    labels = np.arange(count) % 3
    time = np.linspace(0, 1, 12)
    turn, growth = np.array([[1.5, 0], [-1.5, 0], [0, 0.7]])[labels].T[..., None]
    radius = rng.uniform(0.2, 0.95 - growth) + growth * time
    angle = rng.uniform(0, 2 * np.pi, (count, 1)) + turn * time
    points = radius[..., None] * np.stack([np.cos(angle), np.sin(angle)], axis=-1)
    points += rng.normal(scale=0.012, size=points.shape)
    return io.from_paths(points), torch.tensor(labels)


paths, labels = sample(150)
batch = cct.as_mesh(paths)
form = cct.NeuralForm(ambient_dim=2, degree=1, channels=3, hidden=(16,), activation="tanh")
scores = cct.IntegrationLayer(form, readout="sum", exact_to=3)
optimiser = torch.optim.Adam(scores.parameters(), lr=0.03)
for _ in range(100):
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(scores(batch), labels).backward()
    optimiser.step()

new_paths, new_labels = sample(150)
accuracy = (scores(cct.as_mesh(new_paths)).argmax(dim=1) == new_labels).float().mean().item()
print(f"accuracy on new paths: {accuracy:.2f}")
assert accuracy > 0.95

figure, panels = plt.subplots(1, 3, figsize=(11, 3.9), layout="constrained")
for label, ax in enumerate(panels):
    plot.vector_field(form, (-1, 1), channel=label, resolution=14, ax=ax, colorbar=False)
    for path in new_paths[label:24:3]:
        ax.plot(*path.points.T, color="tab:red", marker="o", markevery=[-1], markersize=5)
    ax.set_title(CLASSES[label])
figure.suptitle("The learned field of each class, and new paths, which end in dots")
figure.savefig("path_classification.png")


def as_recorded(paths):
    """Each path somewhere else, at uneven times, with a fifth of its values missing."""
    return [
        (
            np.cumsum(rng.exponential(size=12)),
            np.where(rng.random((12, 2)) < 0.2, np.nan, path.points + rng.normal(size=2)),
        )
        for path in paths
    ]


classifier = NeuralFormClassifier(invariance="reparametrisation", epochs=4)
classifier.fit(as_recorded(paths), labels.numpy())
accuracy = classifier.score(as_recorded(new_paths), new_labels.numpy())
print(f"accuracy on new paths, moved and with gaps: {accuracy:.2f}")
assert accuracy > 0.9
