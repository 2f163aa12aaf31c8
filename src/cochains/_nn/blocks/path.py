"""Neural 1-forms along paths, integrated over windows of time."""

import math
from dataclasses import dataclass

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import instance, integer
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._geometry.accumulation import accumulate
from cochains._geometry.paths import lift_paths

from ..layers import Weights, initial_perceptron
from .block import Block, feature_values, like_features


@dataclass(frozen=True)
class PathBlock(Block):
    """h ↦ h + relu(a mixture of the means of a(h) dt and f(h) dg(h) over windows of time).

    The features h are coordinates of the paths, and a, f and g are learned functions of them.
    Each form has one window, before or after every vertex. Blocks in a row give iterated integrals
    (Chen 1957). The result belongs to the timed curve, and converges as it is sampled more finely.

    Args:
        channels: The number of features, in and out, and of forms a dt.
        products: The number of forms f dg. Both numbers of forms are rounded up, so that every
            window gets as many.
        windows: Their lengths, as shares of a path's duration. With none, the block sees only
            a(h) at the vertex itself.
        time_unit: The forms f dg are counted per this share of the duration, which gives them
            about the size of the others.
        duration: A time that takes the place of each path's own duration in those two.
    """

    channels: int
    products: int = 16
    windows: tuple[float, ...] = (1 / 32, 1 / 16, 1 / 8, 1 / 4)
    time_unit: float = 1 / 16
    duration: float | None = None

    def __post_init__(self) -> None:
        integer(self.channels, "channels", 1)
        integer(self.products, "products", 1)
        object.__setattr__(self, "windows", tuple(map(float, self.windows)))
        if not all(0 < share < math.inf for share in (*self.windows, self.time_unit)):
            raise ValueError(
                f"Expected positive windows and a positive time unit, got {self.windows} and "
                f"{self.time_unit}."
            )

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        groups = 2 * len(self.windows) or 1
        forms, products = (groups * math.ceil(n / groups) for n in (self.channels, self.products))
        shapes = {"a": (self.channels, forms), "mix_a": (forms, self.channels)}
        if self.windows:
            shapes |= dict.fromkeys("fg", (self.channels, products))
            shapes |= {"mix_f": (products, self.channels)}
        weights = {}
        for name, widths in shapes.items():
            weights[f"{name}/weight"], bias = initial_perceptron(widths, rng).values()
            # d removes the constant of g, and the mixtures need only one between them.
            if name not in ("g", "mix_f"):
                weights[f"{name}/bias"] = bias
        return weights

    def __call__(
        self,
        weights: Weights,
        features: Array | Cochain,
        paths: Mesh,
        times: Array | str | None = None,
    ) -> Array | Cochain:
        """New features `(vertices, channels)`, as an array or a `Cochain` like those given.

        The `paths` are from `io.from_paths`. `times` has one for each vertex, as for `accumulate`;
        by default they are even. With `"arc_length"`, the block ignores the pace at which the
        points of `paths` are passed.
        """
        shape = instance(paths, Mesh, "paths").complex.count(0), self.channels
        h = feature_values(features, weights, shape)
        if isinstance(times, str):
            times = lift_paths(paths, times=times, scales=()).points[:, paths.ambient_dim]
        library, unit = ops(h), rms_normalised(h)

        def linear(name: str, values: Array) -> Array:
            return linear_by_column(values, weights[f"{name}/weight"], weights.get(f"{name}/bias"))

        a = library.activate("relu", linear("a", unit))
        if not self.windows:
            return like_features(features, h + library.activate("relu", linear("mix_a", a)))
        f, g = library.xp.tanh(linear("f", unit)), linear("g", unit)
        a, f, g = (Cochain(paths, 0, values) for values in (a, f, g))
        windows = tuple(side * width for width in self.windows for side in (-1, 1))
        a_dt = accumulate(a, window=windows, times=times, duration=self.duration).values
        f_dg = accumulate(f, against=g, window=windows, times=times, duration=self.duration).values

        def mixed_means(name: str, integrals: Array, unit: float) -> Array:
            # Scaling the weights is cheaper than scaling the integrals at every vertex.
            factors = library.table(_per_window, windows, integrals.shape[1], unit, like=h)
            weight = weights[f"{name}/weight"] * factors
            return linear_by_column(integrals, weight, weights.get(f"{name}/bias"))

        change = mixed_means("mix_a", a_dt, 1.0) + mixed_means("mix_f", f_dg, self.time_unit)
        return like_features(features, h + library.activate("relu", change))


def _per_window(windows: tuple[float, ...], forms: int, unit: float) -> HostArray:
    return np.repeat(unit / np.abs(windows), forms // len(windows))[None]


def linear_by_column(values: Array, weight: Array, bias: Array | None) -> Array:
    """A linear layer whose result has each column in one piece of memory.

    Windows then multiply it as it lies. Torch would spend a third of a step on transposing.
    """
    columns = ops(values).linear(weight, values)
    return (columns if bias is None else columns + bias[:, None]).T


def rms_normalised(features: Array) -> Array:
    """Each vertex's features over their root mean square (Zhang and Sennrich 2019)."""
    squares = ops(features).xp.sum(features * features, axis=1, keepdims=True)
    return features * (squares / features.shape[1] + 1e-5) ** -0.5
