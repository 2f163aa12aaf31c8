"""Classify surfaces by learning one 2-form on R³ for each class, and draw their densities.

A surface's score for class j is ∫ ω_j over it. The forms live in space, not on a mesh, so a model
trained on coarse triangulations classifies fine ones unchanged.
"""

import matplotlib.pyplot as plt
import numpy as np
import torch

from cochains import io, plot
from cochains.backends import torch as cct

CLASSES = {"bowl": (1, 1), "dome": (-1, -1), "saddle": (1, -1)}
rng = np.random.default_rng(0)
torch.manual_seed(0)


def sample(count, pixels):
    """Randomly turned and raised quadrics, as height surfaces over the unit square."""
    labels = np.arange(count) % 3
    x, y = np.meshgrid(*2 * [np.linspace(-0.5, 0.5, pixels)])
    turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi, (count, 1, 1)))
    curvatures = np.array(list(CLASSES.values()))[labels] * rng.uniform(0.7, 1.3, (count, 2))
    a, b = curvatures.T[..., None, None]
    heights = a * turned.real**2 + b * turned.imag**2 + rng.uniform(-0.3, 0.3, (count, 1, 1))
    return cct.as_mesh(io.from_images(heights)), torch.tensor(labels)


coarse, labels = sample(60, pixels=5)
form = cct.NeuralForm(ambient_dim=3, degree=2, channels=3, hidden=(16,), activation="tanh")
scores = cct.IntegrationLayer(form, readout="sum", exact_to=2)
optimiser = torch.optim.Adam(scores.parameters(), lr=0.03)
for _ in range(120):
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(scores(coarse), labels).backward()
    optimiser.step()

fine, new_labels = sample(90, pixels=14)
accuracy = (scores(fine).argmax(dim=1) == new_labels).float().mean().item()
print(f"accuracy on new, finer surfaces: {accuracy:.2f}")
assert accuracy > 0.95

figure = plt.figure(figsize=(12, 3.6), layout="constrained")
for label, name in enumerate(CLASSES):
    ax = figure.add_subplot(1, 3, label + 1, projection="3d", title=f"the form for a {name}")
    plot.density(form, fine[label], channel=label, ax=ax)
figure.savefig("surface_classification.png")
