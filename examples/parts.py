"""The parts of generated pots, learned from a dozen of them and found on new ones in any pose.

The new pots are turned, resized and meshed more finely than any in training. The model is made of
integrals and of heat flow, so none of that matters to it.
"""

import sys
import time

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

import cochains as cc
from cochains import plot
from cochains.estimators import NeuralFormSegmenter

PARTS = {"foot": "#56b4e9", "belly": "#e69f00", "neck": "#009e73", "lip": "#cc79a7"}
rng = np.random.default_rng(0)


def pot(rings, spokes):
    """A leaning surface of revolution, and the part of each triangle."""
    joints = np.array([0.18, 0.62, 0.88]) + rng.uniform(-0.05, 0.05, 3)
    knots = [0, joints[0], joints[:2].mean(), joints[1], joints[2], 1]
    profile = CubicSpline(knots, [0.3, 0.16, 0.42, 0.17, 0.13, 0.22] * rng.uniform(0.8, 1.2, 6))
    heights, turns = np.meshgrid(
        np.linspace(0, 1, rings), np.arange(spokes) / spokes, indexing="ij"
    )
    around = profile(heights) * np.exp(2j * np.pi * turns) + rng.normal(0, 0.1) * heights**2
    points = np.stack([around.real, around.imag, rng.uniform(1.3, 1.8) * heights], axis=-1)
    index = np.arange(rings * spokes).reshape(rings, spokes)
    a, b = index[:-1].ravel(), np.roll(index, -1, axis=1)[:-1].ravel()
    faces = np.vstack([np.c_[a, b, b + spokes], np.c_[a, b + spokes, a + spokes]])
    labels = joints.searchsorted(heights.ravel()[faces].mean(axis=1))
    return cc.Mesh(faces, points.reshape(-1, 3)), labels


def posed(mesh):
    turn = Rotation.from_euler("zyx", rng.uniform(-np.pi, np.pi, 3) * [1, 1, 0.15])
    return mesh.with_points(rng.uniform(0.5, 5) * turn.apply(mesh.points))


pots, labels = zip(
    *(pot(rng.integers(18, 24), rng.integers(10, 14)) for _ in range(12)), strict=True
)
started = time.perf_counter()
segmenter = NeuralFormSegmenter(epochs=2, channels=32).fit(pots, labels)
print(f"Trained on {len(pots)} pots in {time.perf_counter() - started:.0f} s.")

new, truth = zip(*(pot(36, 24) for _ in range(5)), strict=True)
new = list(map(posed, new))
found = segmenter.predict(new)
accuracy = np.mean(np.concatenate(found) == np.concatenate(truth))
print(
    f"Right on {accuracy:.1%} of the triangles of {len(new)} new pots, turned, resized and finer."
)
assert accuracy > 0.88

figure = plt.figure(figsize=(11, 4.6), layout="constrained")
style = {"cmap": ListedColormap(list(PARTS.values())), "colorbar": False}
rows = {
    "training: labels given": (pots, labels),
    "new pose and mesh: labels predicted": (new, found),
}
for row, (title, (meshes, parts)) in zip(figure.subfigures(2), rows.items(), strict=True):
    row.suptitle(title)
    panels = row.subplots(1, 5, subplot_kw={"projection": "3d"})
    for ax, mesh, own in zip(panels, meshes, parts, strict=False):
        plot.mesh(mesh, cc.Cochain(mesh, 2, own), ax=ax, **style)
        ax.set_box_aspect(ax.get_box_aspect(), zoom=1.2)
        ax.set_axis_off()
picture = sys.argv[1] if len(sys.argv) > 1 else "parts.png"
figure.savefig(picture, dpi=90)
print(f"Saved {picture}")
