"""From heights at the vertices to Euler characteristic curves, exact or smooth."""

from collections.abc import Sequence

from cochains._base.arrays import Array, ops
from cochains._base.limits import refuse_above

from ._morse import (
    Skeleton,
    Terms,
    all_terms,
    critical_terms,
    detached,
    is_readable,
    moved_to,
    runs,
)

MAX_NUMBERS = 1_000_000_000
_CHUNK_SIGMOIDS = 2**22


def refuse_oversized(size: int, what: str) -> None:
    """Raise if one array of a transform would hold more than `MAX_NUMBERS`."""
    remedy = "Use fewer directions, thresholds, vertices or meshes in one call."
    refuse_above(MAX_NUMBERS, size, what, remedy)


def euler_curves(
    heights: Array,
    skeleton: Skeleton,
    thresholds: Array,
    sharpness: Array | None,
    weights: Sequence[Array] | None = None,
) -> Array:
    """The curves `(members, F, T)` of heights `(V, F)`. All arrays are of one library."""
    library = ops(heights)
    shape = (skeleton.members, heights.shape[1], thresholds.shape[0])
    count = shape[0] * shape[1]
    refuse_oversized(count * shape[2], "values of Euler curves")
    readable, like = is_readable(heights, skeleton), heights
    if readable:
        values = detached(heights)
        _require_finite(values)
        if sharpness is None and weights is None and library.is_concrete(thresholds):
            # Counts have no gradient, and NumPy is the quickest at small arrays of any shape.
            heights, thresholds = values, moved_to(thresholds, values)
    if readable and weights is None:
        terms = critical_terms(heights, skeleton)
    else:
        terms = all_terms(heights, skeleton, weights)
    if sharpness is None:
        curves = library.move(_sum_of_steps(terms, count, thresholds), like)
    else:
        curves = _sum_of_sigmoids(terms, count, thresholds, sharpness)
    return library.xp.reshape(curves, shape)


def _require_finite(heights: Array) -> None:
    xp = ops(heights).xp
    if not bool(xp.all(xp.isfinite(heights))):
        raise ValueError(
            "Expected a finite height at every vertex, got NaN or infinity. Remove or replace "
            "such points or values."
        )


def _sum_of_steps(terms: Terms, count: int, thresholds: Array) -> Array:
    """A histogram of the terms over the sorted thresholds, and its running sum."""
    library = ops(thresholds)
    xp = library.xp
    thresholds = library.stop_gradient(thresholds)
    order = xp.argsort(thresholds)
    # The bin of a height is the number of thresholds strictly below it, so that a tie counts.
    bins = xp.searchsorted(library.take(thresholds, order), library.stop_gradient(terms.heights))
    width = thresholds.shape[0] + 1
    indices = terms.indices
    if not library.is_floating(indices):
        indices = xp.astype(indices, terms.curves.dtype)
    histogram = library.segment_sum(indices, terms.curves * width + bins, count * width)
    running = xp.cumulative_sum(xp.reshape(histogram, (count, width)), axis=1)
    return library.take(running, xp.argsort(order), axis=1)


def sigmoids(heights: Array, thresholds: Array, sharpness: Array) -> Array:
    """sigmoid(sharpness · (t − height)), of shape `(heights, thresholds)`."""
    return ops(heights).activate("sigmoid", sharpness * (thresholds[None, :] - heights[:, None]))


def _sum_of_sigmoids(terms: Terms, count: int, thresholds: Array, sharpness: Array) -> Array:
    """The `count` smooth curves that the terms add up to."""
    library = ops(thresholds)
    size, width = terms.heights.shape[0], thresholds.shape[0]
    indices = library.cast(terms.indices, thresholds)

    def total(part: slice) -> Array:
        steps = sigmoids(terms.heights[part], thresholds, sharpness)
        return library.segment_sum(indices[part][:, None] * steps, terms.curves[part], count)

    inputs = [terms.heights, indices, thresholds, sharpness]
    if any(not library.is_concrete(array) or library.tracks_gradient(array) for array in inputs):
        # A backward pass keeps every sigmoid, so that chunks would save little.
        refuse_oversized(size * width, "sigmoids that are traced or kept for a gradient")
        return total(slice(None))
    return sum(map(total, runs(size, max(count, _CHUNK_SIGMOIDS // max(1, width)))))
