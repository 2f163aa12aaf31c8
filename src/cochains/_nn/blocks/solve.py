"""A layer whose output solves Hodge's equation, with coefficients that it learns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, common_ops, ops
from cochains._base.checks import instance, integer
from cochains._complex.cell_complex import CellComplex, cells_of
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex, require_same_complex
from cochains._complex.incidence import mean_over_incident
from cochains._complex.mesh import Mesh
from cochains._topology.parts import Part
from cochains._verbs.laplacian import Laplacian

from ..layers import Weights, initial_perceptron, perceptron, prefixed
from .block import Block

# Positive coefficients lie within e^±this of 1, which keeps the system within double precision.
_RANGE = 10.0


@dataclass(frozen=True)
class SolveBlock(Block):
    """The k-cochain u with (Δ + mass) u = source, where perceptrons give metric, mass and source.

    The perceptrons see features, which have no sign. Whatever has one enters linearly: the source
    is a learned mixture of the channels of a cochain. So reversing a cell negates u there, and
    changes nothing else. A direction that means something, as on a one-way road, is such a channel.

    On a complex, the metric is a number for each cell of dimension k − 1 and k + 1, and the mass
    one for each k-cell. On a mesh, they are a `weight` and a `mass` for each top simplex, so that a
    trained block serves on other meshes too.

    Args:
        degree: k.
        features: How many features the cells of each dimension have, as `(0, 16)` for 16 on each
            edge. Other cells see the mean over those that they touch.
        sources: The number of channels of the source.
        width: That of the perceptrons.
        mass: Whether there is one. If not, u and the source lose their harmonic parts.
    """

    degree: int
    features: tuple[int, ...]
    sources: int = 1
    width: int = 32
    mass: bool = True

    def __post_init__(self) -> None:
        integer(self.degree, "degree")
        integer(self.sources, "sources")
        integer(self.width, "width", 1)
        if not isinstance(self.features, tuple | list) or not any(self.features):
            raise ValueError(
                "Expected the number of `features` in each dimension, such as (0, 16) for 16 on "
                f"each edge, got {self.features!r}."
            )
        object.__setattr__(self, "features", tuple(integer(n, "features") for n in self.features))

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        weights = {f"level/{name}": np.zeros(1, np.float32) for name in ("metric", "mass", "trust")}
        for dim, count in enumerate(self.features):
            if count:
                weights |= prefixed(f"cells_{dim}", initial_perceptron((count, self.width), rng))
        # Beside the source's factors, the k-cells get a mass and the weight of a measurement.
        for name, outputs in (("metric", 1), ("own", self.sources + 2)):
            own = initial_perceptron((self.width, self.width, outputs), rng)
            own["1/weight"], own["1/bias"] = own["1/weight"] / 10, own["1/bias"] * 0
            weights |= prefixed(name, own)
        return weights

    def __call__(
        self,
        weights: Weights,
        space: Mesh | SimplicialComplex | CellComplex,
        features: Sequence[Array | None],
        source: Cochain | None = None,
        *,
        measured: Cochain | None = None,
        boundary: Part = "absolute",
        trace: Cochain | None = None,
    ) -> Cochain:
        """The solution, with one value for each k-cell.

        Args:
            space: A mesh, a complex of either kind, or a batch. Under `jit`, close over it.
            features: For each dimension an array `(cells, features)`, or None.
            source: A k-cochain with `sources` channels. In degree 0 it is 1 by default.
            measured: On a complex, noisy values of u, with NaN where there is none. Each pulls u
                towards itself, as hard as the block learns to trust it.
            boundary: As for `Laplacian`; it may be a bool for each k-cell.
            trace: The values at which u is fixed there.
        """
        complex, k = cells_of(space), self.degree
        if k > complex.dim:
            raise ValueError(f"Expected cells of dimension {k}, the degree, got {complex!r}.")
        embedded = self._embedded(weights, complex, features)
        library = ops(like := weights["own/1/bias"])

        def learned(name: str, dim: int) -> Array:
            seen = sum(mean_over_incident(complex, j, dim, own) for j, own in embedded.items())
            return perceptron(weights, name, 2, "silu")(seen)

        def positive(name: str, logarithms: Array) -> Array:
            # A coefficient's overall level may have far to go, so it moves faster than its pattern.
            scaled = weights[f"level/{name}"] + logarithms * (2 / _RANGE)
            return library.xp.exp(_RANGE * library.xp.tanh(scaled))

        own = learned("own", k)
        load = library.xp.sum(own[:, 2:] * self._channels(source, complex, like), axis=1)
        if isinstance(space, Mesh):
            if measured is not None:
                raise ValueError(
                    "Expected `measured` only on a complex. On a mesh, fix values with `boundary` "
                    "and `trace`, or pass mesh.complex."
                )
            mass = positive("mass", learned("own", complex.dim)[:, 0]) if self.mass else None
            weight = positive("metric", learned("metric", complex.dim)[:, 0])
            laplacian = Laplacian(space, k, boundary=boundary, weight=weight, mass=mass)
            u = laplacian.solve(Cochain(complex, k, load), trace=trace, harmonic="remove")
            assert not isinstance(u, Cochain)
            return Cochain(complex, k, u.coefficients)
        metric: list[Array | None] = [None] * (complex.dim + 1)
        for dim in (k - 1, k + 1):
            if 0 <= dim <= complex.dim:
                metric[dim] = positive("metric", learned("metric", dim)[:, 0])
        mass = positive("mass", own[:, 0]) if self.mass else None
        # In units of the mass, the mixture is the guess to which u falls back.
        load = load if mass is None else mass * load
        if measured is not None:
            values = self._values(measured, "measured", complex, 1, like)[:, 0]
            is_blank, zero = library.xp.isnan(values), library.xp.zeros_like(values)
            trust = library.xp.where(is_blank, zero, positive("trust", own[:, 1]))
            mass = trust if mass is None else mass + trust
            load = load + trust * library.xp.where(is_blank, zero, values)
        laplacian = Laplacian(complex, k, boundary=boundary, metric=metric, mass=mass)
        solution = laplacian.solve(load, trace=trace, harmonic="remove")
        assert isinstance(solution, Cochain)
        return solution

    def _embedded(
        self,
        weights: Weights,
        complex: SimplicialComplex | CellComplex,
        features: Sequence[Array | None],
    ) -> dict[int, Array]:
        if not isinstance(features, tuple | list):
            raise TypeError(
                "Expected `features` as a tuple with an array or None for each dimension, such as "
                f"(None, on_edges), got {type(features).__name__}."
            )
        given = {
            dim: as_array(own, "features") for dim, own in enumerate(features) if own is not None
        }
        shapes = {dim: tuple(own.shape) for dim, own in given.items()}
        expected = {dim: (complex.count(dim), n) for dim, n in enumerate(self.features) if n}
        if shapes != expected:
            raise ValueError(f"Expected features of the shapes {expected}, got {shapes}.")
        library, embedded = ops(like := weights["own/1/bias"]), {}
        for dim, own in given.items():
            hidden = perceptron(weights, f"cells_{dim}", 1, "silu")(_beside(own, like, "features"))
            embedded[dim] = library.activate("silu", hidden)
        return embedded

    def _channels(
        self, source: Cochain | None, complex: SimplicialComplex | CellComplex, like: Array
    ) -> Array:
        if source is not None:
            return self._values(source, "source", complex, self.sources, like)
        if self.degree and self.sources:
            raise ValueError(
                f"Expected a `source` of degree {self.degree}, as nothing else tells the block a "
                "direction. If there is none, make the block with `sources=0`."
            )
        return 1

    def _values(
        self,
        given: Cochain,
        name: str,
        complex: SimplicialComplex | CellComplex,
        channels: int,
        like: Array,
    ) -> Array:
        require_same_complex(instance(given, Cochain, name).complex, complex)
        values = given.values[:, None] if given.values.ndim == 1 else given.values
        if (given.degree, *values.shape[1:]) != (self.degree, channels):
            raise ValueError(
                f"Expected `{name}` of degree {self.degree} with {channels} channel(s), got "
                f"{given!r}."
            )
        return _beside(values, like, name)


def _beside(values: Array, like: Array, name: str) -> Array:
    if not isinstance(values, np.ndarray):
        common_ops(values, like, f"`{name}` and the layer's parameters")
    return ops(like).cast(values, like)
