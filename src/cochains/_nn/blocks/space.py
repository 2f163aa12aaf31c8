"""The layer for points in space, such as atoms."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import Array, HostArray, common_ops, ops
from cochains._base.checks import integer, positive
from cochains._complex.cochain import Cochain
from cochains._complex.marks import Marks
from cochains._complex.mesh import Mesh
from cochains._geometry.neighbours import neighbours, points_of

from ..layers import Weights, initial_perceptron, perceptron, prefixed, under
from .block import Block, feature_values, like_features

_PAIR_BUMPS, _ARM_BUMPS, _ANGLE_BUMPS = 20, 8, 8
_VOLUMES = 4
# Lengths are resolved from these shares of the reach and of the arm upwards. For atoms, with a
# reach of 4.5 Å and arms of 2.3 Å, both are 0.8 Å: a little less than the shortest bond.
_SHORTEST_PAIR, _SHORTEST_ARM = 0.8 / 4.5, 0.8 / 2.3
# Added to a length in quadrature, as a share of the reach, so that it is smooth at zero.
_BLUR = 0.01 / 4.5


class Environments(NamedTuple):
    """What a block measures of the points. No weight enters, so blocks in a row may share it.

    Attributes:
        pairs: The points within reach of each other.
        lengths: For each pair, bumps of its length and then a constant, which all fade out.
        directions: For each pair, the unit vector from its first point to its second.
        angles: Rows (centre, end, end), if there is an arm.
        shapes: For each angle, bumps of its arms and of its cosine.
        fading: For each angle, the factor by which it fades out with its arms.
    """

    pairs: Marks
    lengths: Array
    directions: Array
    angles: Marks | None = None
    shapes: Array = None
    fading: Array = None


@dataclass(frozen=True)
class SpaceBlock(Block):
    """A residual layer on points in space, which no rigid motion or renumbering changes.

    Each point hears those within `reach`, through learned filters of their distance (SchNet;
    Schütt et al., 2017). Every term fades out with its lengths, so the result is smooth in the
    positions, and its gradient gives forces. The neighbours are found anew in every call.

    Args:
        channels: The width of the features.
        reach: In the unit of the positions. Distances under a sixth of it look much alike.
        arm: If given, each point also hears the angles between two neighbours this near.
        handed: Whether it also hears signed volumes, which tell mirror images apart. In R³ only.
        most: As for `cochains.neighbours`, within the reach.
    """

    channels: int
    reach: float
    arm: float | None = None
    handed: bool = False
    most: int = 96

    def __post_init__(self) -> None:
        integer(self.channels, "channels", 1)
        integer(self.most, "most", 1)
        positive(self.reach, "reach")
        if self.arm is not None:
            positive(self.arm, "arm")

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        def layers(name: str, *widths: int, gain: float = 1) -> dict[str, HostArray]:
            own = initial_perceptron(widths, rng)
            return prefixed(name, own | {"0/weight": gain * own["0/weight"]})

        width = self.channels
        weights = layers("filter", _PAIR_BUMPS, width, gain=3)
        weights |= layers("source", width, width, gain=2)
        weights |= layers("update", 2 * width, width, width)
        if self.arm is not None:
            weights |= layers("triangles/shape", _ARM_BUMPS + _ANGLE_BUMPS + 1, width, gain=3)
            weights |= layers("triangles/corners", width, 2 * width)
            weights |= layers("triangles/update", width, width)
        if self.handed:
            weights["volumes/filter"] = initial_perceptron((width, 3 * _VOLUMES), rng)["0/weight"]
            weights |= layers("volumes/update", _VOLUMES, width, gain=0.3)
        return weights

    def __call__(
        self, weights: Weights, features: Array | Cochain, space: Mesh | Array
    ) -> Array | Cochain:
        """New features, as an array or a `Cochain` like those given.

        Args:
            features: `(points, channels)`.
            space: Their positions: a mesh, a batch, or an array `(points, n)`.
        """
        positions = points_of(space)
        h = feature_values(features, weights, (positions.shape[0], self.channels))
        if not isinstance(positions, np.ndarray):
            common_ops(h, positions, "the features and the positions")
        if self.handed and positions.shape[1] != 3:
            raise ValueError(f"Expected points in R^3 with `handed`, got R^{positions.shape[1]}.")
        around = self.measured(positions, self.near(space), like=weights["filter/0/bias"])
        return like_features(features, self.among(weights, h, around))

    def near(self, space: Mesh | Array) -> dict[str, Marks]:
        """The pairs, and the angles if it has an arm."""
        found = {"near_pairs": neighbours(space, self.reach, most=self.most)}
        if self.arm is not None:
            # The ball of the arm holds fewer points, by its volume.
            most = max(12, math.ceil(self.most * (self.arm / self.reach) ** 3))
            found["near_angles"] = neighbours(space, self.arm, arms=2, most=most)
        return found

    def measured(self, positions: Array, near: Mapping[str, Marks], like: Array) -> Environments:
        """The geometry of what is `near` at these very positions, in the precision of `like`."""
        library = ops(like)
        xp, pairs, angles = library.xp, near["near_pairs"], near.get("near_angles")

        def edges(tuples: Marks) -> Iterator[tuple[Array, Array]]:
            """The directions and the lengths from each tuple's first point to its others."""
            origins, *tips = tuples.corners(positions)
            for tip in tips:
                # Points may lie far from the origin, so only their differences are narrowed.
                vectors = library.cast(tip - origins, like)
                squares = xp.sum(vectors * vectors, axis=1, keepdims=True)
                lengths = xp.sqrt(squares + (_BLUR * self.reach) ** 2)
                yield vectors / lengths, lengths

        ((directions, lengths),) = edges(pairs)
        shortest, longest = math.log(_SHORTEST_PAIR * self.reach), math.log(self.reach)
        bumps = _bumps(xp.log(lengths), shortest, longest, _PAIR_BUMPS)
        fading = _fading(lengths, self.reach) * library.cast(pairs.values, like)
        of_pairs = pairs, xp.concat([bumps * fading, fading], axis=1), directions
        if angles is None or (arm := self.arm) is None:
            return Environments(*of_pairs)
        (u, a), (v, b) = edges(angles)
        cosines = xp.sum(u * v, axis=1, keepdims=True)
        first, second = [_bumps(length, _SHORTEST_ARM * arm, arm, _ARM_BUMPS) for length in (a, b)]
        turns = _bumps(cosines, -1, 0.75, _ANGLE_BUMPS)
        shapes = xp.concat([first + second, turns, 3 * cosines], axis=1)
        fading = _fading(a, arm, 8) * _fading(b, arm, 8) * library.cast(angles.values, like)
        return Environments(*of_pairs, angles, shapes, fading)

    def among(self, weights: Weights, h: Array, around: Environments) -> Array:
        """The new features of points with these surroundings."""
        library = ops(h)
        xp, pairs, count = library.xp, around.pairs, h.shape[0]
        matrix = xp.concat([weights["filter/0/weight"], weights["filter/0/bias"][:, None]], axis=1)
        filters = library.linear(around.lengths, matrix)
        at_tail, at_head = pairs.corners(_affine(weights, "source", h))
        arriving = at_head * filters, at_tail * filters
        total = _at_both_ends(pairs, arriving, count)
        h = h + perceptron(weights, "update", 2, "silu")(xp.concat([h, total], axis=1))
        if self.arm is not None:
            h = h + _triangles(under("triangles", weights), h, around)
        if self.handed:
            h = h + _volumes(under("volumes", weights), arriving, around, count)
        return h


def _triangles(weights: Weights, h: Array, around: Environments) -> Array:
    """A perceptron of each triangle's corners, arms and angle, added up at its centre."""
    library, (count, channels), angles = ops(h), h.shape, around.angles
    assert angles is not None
    corners = _affine(weights, "corners", h)
    centre = library.take(corners[:, :channels], angles.rows[:, 0])
    one, other = Marks(angles.rows[:, 1:]).corners(corners[:, channels:])
    hidden = centre + one + other + _affine(weights, "shape", around.shapes)
    values = library.activate("silu", hidden) * around.fading
    return _affine(weights, "update", angles.sum_at(0, values, count))


def _volumes(
    weights: Weights, arriving: tuple[Array, Array], around: Environments, count: int
) -> Array:
    """At each point, signed volumes of three weighted sums of the directions to its neighbours."""
    library = ops(around.directions)
    terms = [
        library.linear(own, weights["filter"])[:, :, None] * way[:, None, :]
        for own, way in zip(arriving, (around.directions, -around.directions), strict=True)
    ]
    xp = library.xp
    frames = xp.reshape(_at_both_ends(around.pairs, terms, count), (count, 3, _VOLUMES, 3))
    u, v, w = [frames[:, i, ...] for i in range(3)]
    return _affine(weights, "update", xp.tanh(xp.sum(u * xp.linalg.cross(v, w), axis=-1)))


def _at_both_ends(pairs: Marks, values: Sequence[Array], count: int) -> Array:
    return pairs.sum_at(0, values[0], count) + pairs.sum_at(1, values[1], count)


def _affine(weights: Weights, name: str, values: Array) -> Array:
    return ops(values).linear(values, weights[f"{name}/0/weight"], weights[f"{name}/0/bias"])


def _fading(lengths: Array, end: float, power: int = 2) -> Array:
    """From 1 to 0, which it reaches at `end` with two continuous derivatives."""
    return ops(lengths).activate("relu", 1 - (lengths / end) ** power) ** 3


def _bumps(values: Array, first: float, last: float, count: int) -> Array:
    """Overlapping bells at even steps. Gaussians' tails would be slow, subnormal numbers."""
    library = ops(values)
    steps = (values - first) * ((count - 1) / (last - first))
    offsets = steps - library.table(np.arange, count, like=values)[None, :]
    return (1 + offsets * offsets / 4) ** -2
