"""Layers of neural 1-forms along a path, whose integrals are the coordinates of the next layer."""

from dataclasses import dataclass

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.mesh import Mesh

from ..interfaces import Encoder
from ..layers import Weights, initial_perceptron, prefixed


@dataclass(frozen=True)
class PathEncoder(Encoder):
    """For paths of `cells` vertices each, at even times.

    A layer has the 1-forms a(h) dt and f(h) dg(h) of its coordinates h. It integrates each over a
    window of time before or after every vertex, and adds a mixture of the integrals to h. Layers
    in a row give iterated integrals (Chen 1957). The features are ∫ φ(h) dt and the maximum of φ.

    Attributes:
        channels: The number of functions φ.
        hidden: The number of coordinates h, and of forms a dt.
        products: The number of forms f dg.
        windows: Their lengths, as shares of the time. The forms are dealt out evenly among them.
        integrates: If not, a layer sees only a(h) at the vertex itself: there are only 0-forms.
        takes_max: Whether the maxima are features too.
    """

    ambient_dim: int
    cells: int
    channels: int = 128
    hidden: int = 64
    products: int = 16
    depth: int = 3
    windows: tuple[float, ...] = (1 / 32, 1 / 16, 1 / 8, 1 / 4)
    integrates: bool = True
    takes_max: bool = True

    @property
    def width(self) -> int:
        return self.channels * (1 + self.takes_max)

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        shapes = {"in": (self.ambient_dim, self.hidden), "out": (self.hidden, self.channels)}
        for layer in range(self.depth):
            shapes[f"a{layer}"] = shapes[f"mix_a{layer}"] = self.hidden, self.hidden
            if self.integrates:
                shapes[f"f{layer}"] = shapes[f"g{layer}"] = self.hidden, self.products
                shapes[f"mix_f{layer}"] = self.products, self.hidden
        weights: dict[str, HostArray] = {}
        for name, widths in shapes.items():
            weights |= prefixed(name, initial_perceptron(widths, rng))
        # d removes the constant of g, and the mixtures need only one between them.
        idle = tuple(f"{name}{n}/0/bias" for name in ("g", "mix_f") for n in range(self.depth))
        return {name: weight for name, weight in weights.items() if name not in idle}

    def __call__(self, weights: Weights, meshes: Mesh, noise: Array | None = None) -> Array:
        library = ops(meshes.points)
        xp, count = library.xp, len(meshes)

        # With a row for each coordinate, mixing and integrating are both plain matrix products.
        def linear(name: str, values: Array) -> Array:
            mixed, bias = weights[f"{name}/0/weight"] @ values, weights.get(f"{name}/0/bias")
            return mixed if bias is None else mixed + bias[:, None]

        def relu(values: Array) -> Array:
            return library.activate("relu", values)

        h = linear("in", meshes.points[: count * self.cells, :].T)
        for layer in range(self.depth):
            unit = _normalised(h)
            a = relu(linear(f"a{layer}", unit))
            if self.integrates:
                f, g = xp.tanh(linear(f"f{layer}", unit)), linear(f"g{layer}", unit)
                a_dt, f_dg = self.integrals(a, f, g)
                h = h + relu(linear(f"mix_a{layer}", a_dt) + linear(f"mix_f{layer}", f_dg))
            else:
                h = h + relu(linear(f"mix_a{layer}", a))
        values = xp.reshape(relu(linear("out", _normalised(h))), (self.channels, count, self.cells))
        readouts = [xp.mean(values, axis=2), xp.max(values, axis=2)][: 1 + self.takes_max]
        return xp.concat(readouts, axis=0).T

    def integrals(self, a: Array, f: Array, g: Array) -> tuple[Array, Array]:
        """∫ a dt and ∫ f dg over each vertex's window, over its length; all `(forms, vertices)`.

        The functions are linear along each edge, so these are exact. t counts the edges, and
        g is doubled to give both kinds about one size.
        """
        library = ops(a)
        xp, settings = library.xp, (self.cells, self.windows)
        a_dt, f_dg = (library.table(_windows, *settings, kind, like=a) for kind in (True, False))
        by_window = 2 * len(self.windows), -1, self.cells
        middles, d = (library.table(_on_edges, self.cells, sign, like=a) for sign in (1, -1))
        on_edges = (xp.reshape(f, by_window) @ middles) * (xp.reshape(g, by_window) @ d)
        return (
            xp.reshape(xp.reshape(a, by_window) @ a_dt, a.shape),
            xp.reshape(on_edges @ f_dg, f.shape),
        )


def _normalised(h: Array) -> Array:
    """Each vertex's coordinates over their root mean square (Zhang and Sennrich 2019)."""
    return h * (ops(h).xp.mean(h * h, axis=0, keepdims=True) + 1e-5) ** -0.5


def _on_edges(cells: int, sign: int) -> HostArray:
    """`(vertices, edges)`: each edge's head plus or minus its tail."""
    return np.eye(cells, cells - 1, -1) + sign * np.eye(cells, cells - 1)


def _windows(cells: int, windows: tuple[float, ...], of_vertices: bool) -> HostArray:
    """`(windows · 2, edges, vertices)`: the 1-chains that start and that end at each vertex.

    With `of_vertices`, they act on a function's values at the vertices, through the trapezoid rule.
    """
    ahead = np.arange(cells - 1)[:, None] - np.arange(cells)
    chains = np.array(
        [
            np.clip(window * cells - gap, 0, 1) * (gap >= 0) / (window * cells)
            for window in windows
            for gap in (ahead, -1 - ahead)
        ]
    )
    return _on_edges(cells, 1) / 2 @ chains if of_vertices else chains
