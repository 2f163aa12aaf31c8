"""The distance between two transforms, minimised over rotations."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, ops, to_numpy
from cochains._base.checks import instance, integer, positive
from cochains._base.limits import refuse_above
from cochains._complex.batching import vertex_points
from cochains._complex.curved import require_straight
from cochains._complex.mesh import Mesh

from ._arguments import checked_directions, checked_thresholds, real
from ._curves import refuse_oversized, sigmoids
from ._morse import critical_pairs, skeleton_of
from ._transform import ect

MAX_ALIGNMENT_DIM = 64
# Sharpness times the largest height: a blurred transform has fewer local minima, so it goes first.
_BLURS = (6.0, 24.0)
_ITERATIONS = 100


class Alignment(NamedTuple):
    """The best rotation that `align` found, and the distance that it leaves.

    Examples:
        >>> from cochains.ect import align
        >>> edge = cc.Mesh([[0, 1]], [[0, 0], [1, 0]])
        >>> distance, rotation = align(edge, edge, np.eye(2), [-0.5, 0.5], starts=1)
        >>> distance, rotation.tolist()
        (0.0, [[1.0, 0.0], [0.0, 1.0]])
    """

    distance: float
    """The root mean square difference of the two transforms."""
    rotation: HostArray
    """R in SO(n): `second.points @ R.T` is aligned with the first mesh."""


def align(
    first: Mesh,
    second: Mesh,
    directions: Array,
    thresholds: Array,
    sharpness: float | None = None,
    *,
    starts: int = 16,
    seed: int = 0,
) -> Alignment:
    """min over R in SO(n) of ‖ECT(first) − ECT(R · second)‖, in the root mean square.

    Rotations are about the origin, so centre the meshes first. The search descends smooth
    transforms from several starts: the identity, rotations that match principal axes, and random
    ones. It may miss the global minimum, so the distance is an upper bound, attained by the
    rotation returned. It runs on the host, without gradients.

    Args:
        first: A single mesh.
        second: Another in the same Rⁿ, with any number of vertices.
        directions: As in `ect`.
        thresholds: As in `ect`.
        sharpness: That of the transforms which are compared; None for exact ones.
        starts: The number of rotations to descend from.
        seed: Chooses the random ones.

    Examples:
        >>> from cochains.ect import align, spread_directions
        >>> flat, upright = (cc.Mesh([[0, 1]], [[0, 0], end]) for end in np.eye(2))
        >>> found = align(flat, upright, spread_directions(8, 2), np.linspace(-1, 1, 8), 4.0)
        >>> found.rotation.round().astype(int).tolist()
        [[0, 1], [-1, 0]]
    """
    first, second = _on_host(first, "first"), _on_host(second, "second")
    dim = first.ambient_dim
    if second.ambient_dim != dim:
        raise ValueError(
            f"Expected meshes in one Rⁿ, got n = {dim} and {second.ambient_dim}. Pad the points."
        )
    remedy = "Project the points on their leading principal axes first."
    refuse_above(MAX_ALIGNMENT_DIM, dim, "the dimension in which rotations are searched", remedy)
    directions = checked_directions(to_numpy(as_array(directions, "directions")), first.points)
    thresholds = checked_thresholds(to_numpy(as_array(thresholds, "thresholds")), first.points)
    if not len(directions) or not len(thresholds):
        raise ValueError("Expected at least one direction and one threshold to compare, got none.")
    sharpness = None if sharpness is None else positive(sharpness, "sharpness")
    rng = np.random.default_rng(integer(seed, "seed"))
    guesses = itertools.islice(_guesses(first, second, rng), integer(starts, "starts", 1))

    farthest = max(np.linalg.norm(m.points, axis=1).max(initial=0) for m in (first, second))
    reach = farthest * np.linalg.norm(directions, axis=1).max() or 1.0
    schedule = [blur / reach for blur in _BLURS]
    if sharpness is not None:
        schedule = [*(blurred for blurred in schedule if blurred < sharpness), sharpness]
    stages = [_Mismatch(first, second, directions, thresholds, slope) for slope in schedule]
    target = ect(first, directions, thresholds, sharpness)

    def scored(rotation: HostArray) -> Alignment:
        turned = ect(second, directions @ rotation, thresholds, sharpness)
        return Alignment(float(np.sqrt(np.mean(np.square(turned - target)))), rotation)

    found = []
    for rotation in guesses:
        found.append(scored(rotation))
        for stage in stages if dim > 1 else ():
            rotation = stage.descend(rotation)
            found.append(scored(rotation))
    return min(found, key=lambda alignment: alignment.distance)


def _on_host(mesh: Mesh, name: str) -> Mesh:
    require_straight(mesh, "`align`")
    if instance(mesh, Mesh, name).complex.batch_size is not None:
        raise TypeError(f"Expected {name} to be a single mesh, got a batch. Take `meshes[i]`.")
    return mesh._moved(to_numpy(real(mesh.points, "points")).astype(float), to_numpy)


def _guesses(first: Mesh, second: Mesh, rng: np.random.Generator) -> Iterator[HostArray]:
    dim = first.ambient_dim
    yield np.eye(dim)
    to, away = _principal_axes(first), _principal_axes(second)
    # The axes of least variance come first, and their signs are the least certain.
    for signs in itertools.islice(itertools.product((1, -1), repeat=dim), 16):
        rotation = (to * signs[::-1]) @ away.T
        if np.linalg.det(rotation) > 0:
            yield rotation
    while True:
        orthogonal, triangle = np.linalg.qr(rng.standard_normal((dim, dim)))
        orthogonal *= np.sign(np.diag(triangle))
        orthogonal[:, 0] *= np.sign(np.linalg.det(orthogonal))
        yield orthogonal


def _principal_axes(mesh: Mesh) -> HostArray:
    """As columns, by rising variance, each pointing to where the third moment is positive."""
    points = vertex_points(mesh)
    axes = np.linalg.eigh(points.T @ points)[1]
    return np.asarray(np.where(np.sum((points @ axes) ** 3, axis=0) < 0, -axes, axes))


class _Mismatch:
    """Half the squared distance of two smooth transforms, as the second mesh turns."""

    def __init__(
        self,
        first: Mesh,
        second: Mesh,
        directions: HostArray,
        thresholds: HostArray,
        sharpness: float,
    ) -> None:
        self.target = ect(first, directions, thresholds, sharpness)
        self.points = vertex_points(second)
        self.skeleton = skeleton_of(second.complex, consecutive=False)
        self.directions, self.thresholds, self.sharpness = directions, thresholds, sharpness

    def with_gradient(self, rotation: HostArray) -> tuple[float, HostArray]:
        """Its value and gradient. Indices are locally constant, so only heights ⟨Rx, v⟩ move."""
        heights = self.points @ (self.directions @ rotation).T
        vertices, curves, indices = critical_pairs(heights, self.skeleton)
        refuse_oversized(len(vertices) * len(self.thresholds), "sigmoids kept for a gradient")
        steps = sigmoids(heights[vertices, curves], self.thresholds, self.sharpness)
        terms = indices[:, None] * steps
        residual = ops(terms).segment_sum(terms, curves, len(self.directions)) - self.target
        slopes = -self.sharpness * np.sum(residual[curves] * terms * (1 - steps), axis=1)
        gradient = (slopes[:, None] * self.directions[curves]).T @ self.points[vertices]
        return float(np.sum(residual**2) / 2), gradient

    def descend(self, start: HostArray) -> HostArray:
        """A local minimum near `start`, in the Cayley chart A ↦ (I − A)⁻¹(I + A) · start."""
        from scipy.optimize import minimize

        identity, upper = np.eye(len(start)), np.triu_indices(len(start), 1)

        def chart(entries: HostArray) -> tuple[HostArray, HostArray]:
            skew = np.zeros_like(identity)
            skew[upper] = entries
            inverse = np.linalg.inv(identity - skew + skew.T)
            return (2 * inverse - identity) @ start, inverse

        def objective(entries: HostArray) -> tuple[float, HostArray]:
            rotation, inverse = chart(entries)
            value, gradient = self.with_gradient(rotation)
            pulled = 2 * inverse.T @ gradient @ start.T @ inverse.T
            return value, (pulled - pulled.T)[upper]

        origin = np.zeros(len(upper[0]))
        best = minimize(
            objective, origin, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS}
        )
        return chart(best.x)[0]
