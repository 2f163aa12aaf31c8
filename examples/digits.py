"""Handwritten digits as surfaces in R³, classified with neural 2-forms.

Each 8×8 image becomes a triangulated height surface. The data ship with scikit-learn and were
collected by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, 1998).
"""

import sys
import time

import matplotlib.pyplot as plt
import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import cochains as cc
from cochains import io, plot
from cochains.backends import torch as cct

EPOCHS, BATCH_SIZE = 8, 32

digits = load_digits()
surfaces = io.from_images(digits.images / 8, spacing=0.5)
surfaces = surfaces.with_points(surfaces.points - surfaces.points.mean(axis=0))
labels = torch.tensor(digits.target)
train, test = train_test_split(
    np.arange(len(labels)), test_size=0.2, stratify=labels, random_state=0
)

torch.manual_seed(0)
form = cct.NeuralForm(ambient_dim=3, degree=2, channels=32, hidden=(64,))
model = torch.nn.Sequential(
    cct.IntegrationLayer(form, readout="sum", exact_to=1),
    torch.nn.BatchNorm1d(32),
    torch.nn.Linear(32, 64),
    torch.nn.ReLU(),
    torch.nn.Linear(64, 10),
)
steps = len(train) // BATCH_SIZE
optimiser = torch.optim.Adam(model.parameters())
schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=EPOCHS * steps)

started, rng = time.perf_counter(), np.random.default_rng(0)
for _ in range(EPOCHS):
    for members in np.array_split(rng.permutation(train), steps):
        logits = model(cct.as_mesh(surfaces[members]))
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits, labels[members]).backward()
        optimiser.step()
        schedule.step()

with torch.no_grad():
    guesses = model.eval()(cct.as_mesh(surfaces[test])).argmax(dim=1)
accuracy = float((guesses == labels[test]).float().mean())
parameters = sum(parameter.numel() for parameter in model.parameters())
print(f"Trained {parameters:,} parameters in {time.perf_counter() - started:.1f} s.")
print(f"Test accuracy on {len(test)} digits: {accuracy:.1%}")
assert accuracy > 0.9

figure = plt.figure(figsize=(11, 4.2), layout="constrained")
figure.suptitle("Digits as surfaces, and one learned 2-form integrated over each triangle")
for column, digit in enumerate((0, 1, 2, 4, 7, 8)):
    position = int(np.flatnonzero(labels[test] == digit)[0])
    surface = surfaces[test[position]]
    with torch.no_grad():
        integrals = cc.integrate(form, cct.as_mesh(surface), exact_to=1).values[:, 0]
    above = figure.add_subplot(2, 6, column + 1, projection="3d")
    heights = cc.Cochain(surface, 2, surface.points[surface.complex.simplices(2), 2].mean(axis=1))
    plot.mesh(surface, heights, ax=above, cmap="bone_r", colorbar=False)
    above.view_init(elev=75, azim=-80)
    above.set_title(f"{digit}, read as {guesses[position]}")
    below = figure.add_subplot(2, 6, column + 7)
    flat = surface.with_points(surface.points[:, :2])
    plot.mesh(flat, cc.Cochain(flat, 2, integrals), ax=below, colorbar=False)
    above.set_axis_off()
    below.set_axis_off()
picture = sys.argv[1] if len(sys.argv) > 1 else "digits.png"
figure.savefig(picture, dpi=90)
print(f"Saved {picture}")
