"""One hidden layer approximates any smooth form, unless its activation is a polynomial.

The ridges are random and the last layer is fitted by least squares. The picture is saved as
universal_approximation.png.
"""

import matplotlib.pyplot as plt
import numpy as np

import cochains as cc

rng = np.random.default_rng(0)
waves, phases = 2 * rng.normal(size=(2, 2)), rng.uniform(0, 2 * np.pi, 2)
target = cc.Form(lambda p: np.sin(p @ waves + phases), degree=1, ambient_dim=2)
seen, unseen = rng.uniform(-1.1, 1.1, (3000, 2)).clip(-1, 1), rng.uniform(-1, 1, (3000, 2))

mesh = cc.Mesh([[0, 1, 2], [0, 2, 3]], [[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
mesh = cc.subdivide(cc.subdivide(mesh))
lengths = cc.integrate_volume(1, mesh, dim=1)


def fit(width, activation):
    """The 1-form C·σ(Ax + b) that is nearest to the target on the points seen."""
    weight = rng.normal(size=(width, 2))
    bias = np.sum(weight * rng.uniform(-1, 1, (width, 2)), axis=1)
    last = np.linalg.lstsq(activation(seen @ weight.T + bias), target(seen))[0]
    return cc.Form(lambda p: activation(p @ weight.T + bias) @ last, degree=1, ambient_dim=2)


widths = [4, 8, 16, 32, 64, 128, 256]
activations = {"ReLU": lambda t: np.maximum(t, 0), "tanh": np.tanh, "cubic": lambda t: t**3}
figure, axes = plt.subplots(figsize=(6.4, 4.2), layout="constrained")
errors = {}
for name, activation in activations.items():
    gaps = [fit(width, activation) - target for width in widths]
    errors[name] = np.array([np.linalg.norm(gap(unseen), axis=-1).max() for gap in gaps])
    integrals = [abs(cc.integrate(gap, mesh, exact_to=19).values / lengths).max() for gap in gaps]
    assert np.all(integrals <= errors[name])
    (line,) = axes.loglog(widths, errors[name], "o-", label=f"{name}: sup error")
    axes.loglog(widths, integrals, ":", color=line.get_color(), label="integral error / length")
    print(f"{name:>5}: sup error {errors[name][0]:.1e} → {errors[name][-1]:.1e}")

assert errors["ReLU"][-1] < errors["ReLU"][0] / 10
assert errors["tanh"][-1] < errors["tanh"][0] / 1000
# From 10 units on, the cubes span all cubics and can do no better.
assert np.allclose(errors["cubic"][2:], errors["cubic"][-1])

axes.set(xlabel="hidden units", ylabel="error", title="Approximating a smooth 1-form on a square")
axes.set_xticks(widths, map(str, widths))
axes.tick_params(axis="x", which="minor", bottom=False)
axes.legend()
figure.savefig("universal_approximation.png", dpi=150)
