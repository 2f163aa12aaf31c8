"""The Euler characteristic transform, and the curve of any vertex function."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cochains._base.arrays import Array, as_array, ops
from cochains._base.checks import instance
from cochains._complex.batching import vertex_points
from cochains._complex.cochain import Cochain
from cochains._complex.complex import require_same_complex
from cochains._complex.curved import require_straight
from cochains._complex.mesh import ComplexLike, Mesh, complex_of

from ._arguments import (
    checked_directions,
    checked_sharpness,
    checked_thresholds,
    checked_weights,
    real,
)
from ._curves import euler_curves, refuse_oversized
from ._morse import skeleton_of


def ect(
    mesh: Mesh,
    directions: Array,
    thresholds: Array,
    sharpness: float | Array | None = None,
    *,
    weights: Sequence[Array] | None = None,
) -> Array:
    """ECT(v, t) = Σ_σ (-1)^dim σ · [h_v(σ) ≤ t], where h_v(σ) is the largest ⟨x, v⟩ on σ.

    This is the Euler characteristic of the part of the mesh at or below height t in direction v.
    With a `sharpness` the step becomes sigmoid(sharpness · (t − h_v(σ))), which has gradients in
    every argument (Röell and Rieck, ICLR 2024, arXiv:2310.07630).

    Args:
        mesh: A mesh or a batch, of any dimension and on any backend.
        directions: Shape `(D, n)`. They are used as given, not scaled to unit length.
        thresholds: Shape `(T,)`, in any order.
        sharpness: A positive number, or None for exact counts.
        weights: One array `(n_k,)` for each dimension k, which multiplies each simplex's term.

    Returns:
        Shape `(D, T)`, or `(B, D, T)` for a batch, in the library of the points: integers if
        exact and unweighted, and otherwise floats like the points.

    Examples:
        >>> from cochains.ect import ect
        >>> loop = cc.Mesh([[0, 1], [1, 2], [2, 0]], [[0, 0], [1, 1], [0, 2]])
        >>> ect(loop, [[0, 1]], [-1, 0, 1, 2])  # nothing, a point, an edge, the loop
        array([[0, 1, 1, 0]])
    """
    require_straight(mesh, "an Euler characteristic transform")
    complex = instance(mesh, Mesh, "mesh").complex
    heights, thresholds = heights_of(vertex_points(mesh), directions, thresholds, sharpness)
    curves = euler_curves(
        heights,
        skeleton_of(complex, consecutive=complex.count(0) == mesh.points.shape[0]),
        thresholds,
        checked_sharpness(sharpness, heights),
        checked_weights(weights, complex, heights),
    )
    return curves[0, ...] if complex.batch_size is None else curves


def euler_curve(
    complex: ComplexLike,
    values: Cochain | Array,
    thresholds: Array,
    sharpness: float | Array | None = None,
    *,
    weights: Sequence[Array] | None = None,
) -> Array:
    """χ(t) = Σ_σ (-1)^dim σ · [f ≤ t at every vertex of σ], for any function f on the vertices.

    Args:
        complex: A complex, a mesh, a batch of either, or a list of simplices.
        values: f, on any backend: a 0-cochain, or an array `(n_0, *channels)` in the order of
            `complex.vertices`.
        thresholds: Shape `(T,)`, in any order.
        sharpness: As in `ect`.
        weights: As in `ect`.

    Returns:
        Shape `(*channels, T)`, or `(B, *channels, T)` for a batch.

    Examples:
        >>> from cochains.ect import euler_curve
        >>> euler_curve([[0, 1], [1, 2]], [0, 2, 1], thresholds=[0, 1, 2])
        array([1, 2, 1])
    """
    complex = complex_of(complex)
    if isinstance(values, Cochain):
        if values.degree:
            raise ValueError(f"Expected a cochain of degree 0, got one of degree {values.degree}.")
        require_same_complex(complex, values.complex)
        values = values.values
    given = as_array(values, "values")
    values, count = real(given, "values"), complex.count(0)
    if values.ndim == 0 or values.shape[0] != count:
        raise ValueError(
            f"Expected values of shape ({count}, ...), one row for each vertex, got "
            f"{tuple(values.shape)}."
        )
    xp, channels = ops(values).xp, tuple(values.shape[1:])
    heights = xp.reshape(values, (count, math.prod(channels)))
    levels = checked_thresholds(thresholds, heights)
    if sharpness is None and _are_exact(given, thresholds):
        heights, levels = _ranked(given.reshape(heights.shape), thresholds)
    curves = euler_curves(
        heights,
        skeleton_of(complex, consecutive=complex.batch_size is not None),
        levels,
        checked_sharpness(sharpness, heights),
        checked_weights(weights, complex, heights),
    )
    members = () if complex.batch_size is None else (complex.batch_size,)
    return xp.reshape(curves, (*members, *channels, levels.shape[0]))


def heights_of(
    given: Array, directions: Array, thresholds: Array, sharpness: float | Array | None
) -> tuple[Array, Array]:
    """The points' heights `(V, D)` and the thresholds; with no sharpness, only their order."""
    points = real(given, "points")
    vectors, levels = checked_directions(directions, points), checked_thresholds(thresholds, points)
    refuse_oversized(points.shape[0] * vectors.shape[0], "heights of vertices")
    if sharpness is None and _are_exact(given, directions, thresholds):
        return _ranked(given.astype(object) @ np.asarray(directions, object).T, thresholds)
    return ops(points).matmul(points, vectors.T), levels


def _are_exact(values: Array, *others: Any) -> bool:
    """Whether there are fractions or SymPy numbers among these, and no array of floats."""
    if not isinstance(values, np.ndarray):
        return False
    kinds = {np.asarray(array).dtype.kind for array in (values, *others)}
    return "O" in kinds and "f" not in kinds


def _ranked(heights: Array, thresholds: Any) -> tuple[Array, Array]:
    """Floats in the same order as these exact numbers, so that rounding decides no tie."""
    numbers = np.concatenate([heights.ravel(), np.asarray(thresholds, object)])
    ranks = np.unique(numbers, return_inverse=True)[1].astype(float)
    return ranks[: heights.size].reshape(heights.shape), ranks[heights.size :]
