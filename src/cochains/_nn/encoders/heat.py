"""Residual blocks of heat flow and products of 1-forms, on the triangles of surfaces.

The block is that of DiffusionNet (Sharp, Attaiki, Crane and Ovsjanikov, 2022), with inner products
and wedges of learned 1-forms as its features of the gradient. It may also let 2-forms flow, up to
the concave creases of the surface.
"""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import integer, one_of
from cochains._complex.mesh import Mesh
from cochains._geometry.pointwise import inner_of, wedge_of

from ..interfaces import Encoder
from ..layers import Weights, initial_perceptron, prefixed, under
from ..surface import Surface

INVARIANCES = ("similarity", "intrinsic", "rigid", "none")
_CURVATURE_TIMES = (2e-3, 8e-3, 3e-2)
# Coordinates are of order one. One that varies less in training is not magnified any further.
_LEAST_SPREAD = 0.02
_MOST_DEVIATIONS = 8.0
# Logarithms of times are learned in this unit, which lets them move as fast as they must.
_TIME_UNIT = 3.0


@dataclass(frozen=True)
class HeatEncoder(Encoder):
    """Features of whole surfaces, or of their simplices of one `degree`.

    Attributes:
        invariance: Decides the coordinates: heat-kernel signatures alone if "intrinsic"; with
            curvatures if "similarity"; with the size too if "rigid"; with the position if "none".
        times: Those of the signatures.
        pairs: How many pairs of 1-forms each block takes the inner product of.
        wedges: How many of those pairs it also wedges. Their sign tells mirror images apart.
        creases: Whether each block also has the heat flow that creases hold back.
        jitter: In training, the size of each member's random gain and offset of the coordinates.
        warp: Likewise of the random factors of its eigenvalues and of its axes.
        centre: Subtracted from the coordinates.
        whitening: The matrix that they are then multiplied by.
    """

    invariance: str
    modes: int
    times: tuple[float, ...]
    channels: int
    depth: int
    pairs: int
    wedges: int
    degree: int | None
    creases: bool = False
    jitter: float = 0.0
    warp: float = 0.0
    centre: tuple[float, ...] = ()
    whitening: tuple[tuple[float, ...], ...] = ()

    def __post_init__(self) -> None:
        one_of(self.invariance, "the invariance", INVARIANCES)
        integer(self.channels, "channels", 1)

    @property
    def ambient_dim(self) -> int:
        return 7 + 2 * self.modes

    @property
    def width(self) -> int:
        return self.channels

    @property
    def noise_width(self) -> int:
        return 9 + self.modes + 2 * len(self.centre)

    def fitted(self, sample: Mesh) -> Self:
        """With the centre and whitening of these training members."""
        columns = np.concatenate(
            [self._coordinates(Surface(sample[[m]])) for m in range(len(sample))]
        )
        centre = columns.mean(axis=0, dtype=np.float64)
        spread = np.maximum(columns.std(axis=0, dtype=np.float64), _LEAST_SPREAD)
        standard = (columns - centre) / spread
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        matrix = axes / np.sqrt(variances + _LEAST_SPREAD) @ axes.T / spread[:, None]
        whitening = tuple(map(tuple, matrix.round(5).tolist()))
        return dataclasses.replace(self, centre=tuple(centre.tolist()), whitening=whitening)

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        def matrix(inputs: int, outputs: int) -> HostArray:
            return initial_perceptron((inputs, outputs), rng)["0/weight"]

        width = self.channels
        times = (np.log(np.geomspace(1e-3, 0.2, width)) / _TIME_UNIT).astype("f4")
        weights = prefixed("input", initial_perceptron((len(self.centre), width), rng))
        for number in range(self.depth):
            block = initial_perceptron((width, width, width), rng)
            block |= {"times": times.copy(), "heat": matrix(width, width)}
            if self.creases:
                block |= {"creased/times": times.copy(), "creased/heat": matrix(width, width)}
            if self.pairs:
                block["forms"] = 0.3 * matrix(width, 2 * self.pairs)
                block["products"] = matrix(self.pairs + self.wedges, width)
            weights |= prefixed(f"block{number}", block)
        return weights

    def __call__(self, weights: Weights, meshes: Mesh, noise: Array | None = None) -> Array:
        library, surface = ops(meshes.points), Surface(meshes)
        inputs = self._inputs(surface, noise)
        values = library.linear(inputs, weights["input/0/weight"], weights["input/0/bias"])
        if self.degree is None:
            values = library.activate("relu", values)
        for number in range(self.depth):
            values = values + self._block(under(f"block{number}", weights), surface, values)
        if self.degree is None:
            return surface.mean(library.activate("relu", values))
        return _on_simplices(values, surface.areas, meshes, self.degree)

    def _coordinates(self, surface: Surface, noise: Array | None = None) -> Array:
        library = ops(surface.areas)
        xp, warp, stretch = library.xp, None, None
        if noise is not None and self.warp:
            warp = xp.exp(self.warp * noise[:, 9 : 9 + self.modes])
            strain = xp.reshape(self.warp / 2 * noise[:, :9], (-1, 3, 3))
            stretch = library.table(np.eye, 3, like=noise)[None, ...] + strain
        columns = [surface.signatures(self.times, warp)]
        if self.invariance != "intrinsic":
            points, normals = surface.embedding(stretch)
            columns.append(surface.curvatures(points, normals, _CURVATURE_TIMES).T)
            if self.invariance != "similarity":
                columns.append(surface.placement()[:, 3:])
            if self.invariance == "none":
                columns += [points.T, normals.T, surface.placement()[:, :3]]
        return xp.concat(columns, axis=1)

    def _inputs(self, surface: Surface, noise: Array | None) -> Array:
        library, count = ops(surface.areas), len(self.centre)
        centre, whitening = (
            library.table(np.array, table, like=surface.areas)
            for table in (self.centre, self.whitening)
        )
        # Uniform numbers with the mean and variance of standard normal ones.
        noise = None if noise is None else (library.cast(noise, centre) - 0.5) * 12**0.5
        inputs = library.matmul(self._coordinates(surface, noise) - centre[None, :], whitening)
        inputs = library.xp.tanh(inputs * (1 / _MOST_DEVIATIONS)) * _MOST_DEVIATIONS
        if noise is None:
            return inputs
        own = surface.for_triangles(self.jitter * noise[:, -2 * count :])
        return inputs * (1 + own[:, :count]) + own[:, count:]

    def _block(self, weights: Weights, surface: Surface, values: Array) -> Array:
        library = ops(values)
        xp, linear = library.xp, library.linear
        flowed = surface.heat.flowed(values, xp.exp(_TIME_UNIT * weights["times"]))
        hidden = linear(values, weights["0/weight"], weights["0/bias"])
        hidden = hidden + surface.heat.function(linear(flowed, weights["heat"]))
        if self.creases:
            held = surface.creased.flowed(values, xp.exp(_TIME_UNIT * weights["creased/times"]))
            hidden = hidden + surface.creased.function(linear(held, weights["creased/heat"]))
        if self.pairs:
            halves = weights["forms"][: self.pairs, :], weights["forms"][self.pairs :, :]
            left, right = (surface.derivative(linear(flowed, half)) for half in halves)
            products = inner_of(left, right)
            if self.wedges:
                some = ([part[:, : self.wedges] for part in form] for form in (left, right))
                products = xp.concat([products, wedge_of(*some)], axis=1)
            hidden = hidden + linear(xp.tanh(products), weights["products"])
        hidden = library.activate_fresh("relu", hidden)
        return linear(hidden, weights["1/weight"], weights["1/bias"])


def _on_simplices(values: Array, areas: Array, meshes: Mesh, degree: int) -> Array:
    """At each edge the mean of its triangles' rows, and at each vertex their mean by area."""
    if degree == 2:
        return values
    library, level = ops(values), meshes.complex._level(2)
    xp, count = library.xp, meshes.complex.count(degree)
    table, shares = (level.faces, xp.ones_like(areas)) if degree else (level.rows, areas)
    sums, totals = (
        sum(library.segment_sum(rows, table[:, slot], count) for slot in range(3))
        for rows in (values * shares, shares)
    )
    return sums / xp.where(totals > 0, totals, xp.ones_like(totals))
