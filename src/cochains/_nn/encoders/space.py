"""Learned densities on the edges and triangles between nearby atoms, and volumes at each atom.

The filters of the edges are those of SchNet (Schütt et al., 2017). Every term fades out smoothly
with its edges' lengths, so the features are smooth in the positions, and no rigid motion changes
them. Only the volumes tell a molecule from its mirror image.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import integer
from cochains._complex.cochain import Cochain
from cochains._complex.marks import Marks
from cochains._complex.mesh import Mesh
from cochains._forms.exterior import minors
from cochains._forms.form import Form

from ..interfaces import Encoder
from ..layers import Weights, initial_perceptron, perceptron, prefixed, under

_BUMPS, _ARM_BUMPS, _ANGLE_BUMPS = 20, 8, 8
_SHORTEST = 0.8
_VOLUMES = 4


@dataclass(frozen=True)
class SpaceEncoder(Encoder):
    """Readouts of the atoms' features, and then the number of atoms of each counted element.

    Attributes:
        counted: How many of the last coordinates are indicators of elements, to be counted.
        reach: As for the recipe.
        arm: Likewise.
        triangles: Whether there are triangles and volumes, or edges alone.
    """

    ambient_dim: int
    counted: int
    reach: float
    arm: float
    channels: int
    depth: int
    readouts: tuple[str, ...]
    triangles: bool = True

    def __post_init__(self) -> None:
        integer(self.channels, "channels", 1)

    @property
    def width(self) -> int:
        return self.channels * len(self.readouts) + self.counted

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        def layers(name: str, *widths: int, gain: float = 1) -> dict[str, HostArray]:
            own = initial_perceptron(widths, rng)
            return prefixed(name, own | {"0/weight": gain * own["0/weight"]})

        width = self.channels
        weights = layers("input", self.ambient_dim - 3 - self.counted, width, gain=4)
        for number in range(self.depth):
            weights |= layers(f"layer{number}/filter", _BUMPS, width, gain=3)
            weights |= layers(f"layer{number}/source", width, width, gain=2)
            weights |= layers(f"layer{number}/update", 2 * width, width, width)
        if self.triangles:
            weights |= layers("triangles/shape", _ARM_BUMPS + _ANGLE_BUMPS + 1, width, gain=3)
            weights |= layers("triangles/corners", width, 2 * width)
            weights |= layers("triangles/update", width, width)
            weights["volumes/filter"] = initial_perceptron((width, 3 * _VOLUMES), rng)["0/weight"]
            weights |= layers("volumes/update", _VOLUMES, width, gain=0.3)
        return weights | layers("output", width, width, gain=2)

    def forms(self, weights: Weights) -> list[Form]:
        """The first features of the elements. What follows depends on pairs of points."""

        def components(points: Array) -> Array:
            return _affine(weights, "input", points[..., 3 : self.ambient_dim - self.counted])[
                ..., None
            ]

        return [Form(components, 0, self.ambient_dim)]

    def cochains(
        self, weights: Weights, meshes: Mesh, noise: Array | None = None
    ) -> Iterator[tuple[Cochain, str]]:
        library, points = ops(meshes.points), meshes.points
        xp, end = library.xp, self.ambient_dim - self.counted
        positions, pairs = points[:, :3], meshes.attachments["pairs"].rows
        ends = pairs[:, 0], pairs[:, 1]
        edges, lengths = _edges(positions, *ends)
        bumps = _bumps(xp.log(lengths), math.log(_SHORTEST), math.log(self.reach), _BUMPS)
        fading, h = _fading(lengths, self.reach), _affine(weights, "input", points[:, 3:end])
        bumps = xp.concat([bumps * fading, fading], axis=1)
        for number in range(self.depth):
            own = under(f"layer{number}", weights)
            matrix = xp.concat([own["filter/0/weight"], own["filter/0/bias"][:, None]], axis=1)
            filters, sources = library.linear(bumps, matrix), _affine(own, "source", h)
            arriving = [library.take(sources, other) * filters for other in ends[::-1]]
            total = _at_ends(arriving, ends, h.shape[0])
            h = h + perceptron(own, "update", 2, "silu")(xp.concat([h, total], axis=1))
            if self.triangles and number == 0:
                angles = meshes.attachments["angles"]
                h = h + self._triangles(under("triangles", weights), h, positions, angles)
        if self.triangles:
            h = h + _volumes(under("volumes", weights), arriving, edges / lengths, ends, h.shape[0])
        values = Cochain(meshes, 0, library.activate("silu", _affine(weights, "output", h)))
        yield from ((values, kind) for kind in self.readouts)
        yield Cochain(meshes, 0, points[:, end:]), "sum"

    def _triangles(self, weights: Weights, h: Array, positions: Array, angles: Marks) -> Array:
        """A perceptron of each triangle's corners, arms and angle, added up at its centre."""
        library, (centres, *ends) = ops(h), (angles.rows[:, corner] for corner in range(3))
        xp, corners = library.xp, _affine(weights, "corners", h)
        (u, a), (v, b) = (_edges(positions, centres, end) for end in ends)
        cosines = xp.sum(u * v, axis=1, keepdims=True) / (a * b)
        arms = sum(_bumps(length, _SHORTEST, self.arm, _ARM_BUMPS) for length in (a, b))
        shape = xp.concat([arms, _bumps(cosines, -1, 0.75, _ANGLE_BUMPS), 3 * cosines], axis=1)
        hidden = library.take(corners[:, : self.channels], centres)
        hidden = sum((library.take(corners[:, self.channels :], end) for end in ends), hidden)
        values = library.activate("silu", hidden + _affine(weights, "shape", shape))
        values = values * (_fading(a, self.arm, 8) * _fading(b, self.arm, 8))
        return _affine(weights, "update", library.segment_sum(values, centres, h.shape[0]))


def _at_ends(values: list[Array], ends: tuple[Array, Array], count: int) -> Array:
    return sum(ops(v).segment_sum(v, own, count) for v, own in zip(values, ends, strict=True))


def _volumes(
    weights: Weights,
    arriving: list[Array],
    directions: Array,
    ends: tuple[Array, Array],
    count: int,
) -> Array:
    """At each atom, signed volumes of three weighted sums of the directions to its neighbours."""
    library = ops(directions)
    xp, factors = library.xp, (library.linear(own, weights["filter"]) for own in arriving)
    terms = [
        own[:, :, None] * way[:, None, :]
        for own, way in zip(factors, (directions, -directions), strict=True)
    ]
    frames = xp.reshape(_at_ends(terms, ends, count), (count, 3, _VOLUMES, 3))
    return _affine(
        weights, "update", xp.tanh(minors(xp.permute_dims(frames, (1, 0, 2, 3)))[..., 0])
    )


def _affine(weights: Weights, name: str, values: Array) -> Array:
    return perceptron(weights, name, 1, "silu")(values)


def _edges(positions: Array, tails: Array, heads: Array) -> tuple[Array, Array]:
    """The vectors, and lengths `(edges, 1)` that are smooth even where two atoms coincide."""
    library = ops(positions)
    vectors = library.take(positions, heads) - library.take(positions, tails)
    return vectors, library.xp.sqrt(library.xp.sum(vectors * vectors, axis=1, keepdims=True) + 1e-4)


def _fading(lengths: Array, end: float, power: int = 2) -> Array:
    """From 1 to 0, which it reaches at `end` with two continuous derivatives."""
    return ops(lengths).xp.clip(1 - (lengths / end) ** power, min=0) ** 3


def _bumps(values: Array, first: float, last: float, count: int) -> Array:
    """Overlapping bells at even steps. Gaussians' tails would be slow, subnormal numbers."""
    library = ops(values)
    steps = (values - first) * ((count - 1) / (last - first))
    offsets = steps - library.table(np.arange, count, like=values)[None, :]
    return (1 + offsets * offsets / 4) ** -2
