"""The grid of a transform: unit vectors that cover a sphere evenly, and thresholds."""

from typing import Any

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, ops, to_numpy
from cochains._base.checks import integer, positive
from cochains._complex.readout import safe_sqrt

from ._arguments import checked_directions, checked_thresholds
from ._curves import refuse_oversized

_MOST_TO_REPEL = 1024
_REPULSION_STEPS = 60


def spread_directions(count: int, ambient_dim: int, *, seed: int = 0) -> HostArray:
    """`count` distinct unit vectors, spread evenly over the sphere in Rⁿ.

    They are equally spaced in the plane and lie on a Fibonacci spiral in space. In more
    dimensions, random vectors repel each other, or past 1,024 of them follow a Sobol sequence.

    Args:
        count: The number of directions; at most 2 on a line.
        ambient_dim: n.
        seed: Chooses among equally good sets if n > 3.

    Returns:
        A NumPy array `(count, n)`, which `ect` accepts beside a mesh on any backend.

    Examples:
        >>> from cochains.ect import spread_directions
        >>> spread_directions(4, 2).round().astype(int).tolist()
        [[1, 0], [0, 1], [-1, 0], [0, -1]]
    """
    count, dim = integer(count, "count"), integer(ambient_dim, "ambient_dim", 1)
    rng = np.random.default_rng(integer(seed, "seed"))
    refuse_oversized(count * dim, "coordinates of directions")
    steps = np.arange(count)
    if dim == 1:
        if count > 2:
            raise ValueError(f"Expected at most 2 directions, all that a line has, got {count}.")
        return np.array([[1.0], [-1.0]])[:count]
    if dim == 2:
        angles = 2 * np.pi * steps / max(count, 1)
        return np.stack([np.cos(angles), np.sin(angles)], axis=1)
    if dim == 3:
        heights = 1 - (2 * steps + 1) / max(count, 1)
        radii, angles = np.sqrt(1 - heights**2), np.pi * (3 - np.sqrt(5)) * steps
        return np.stack([radii * np.cos(angles), radii * np.sin(angles), heights], axis=1)
    if count > _MOST_TO_REPEL:
        from scipy.stats.qmc import MultivariateNormalQMC, Sobol

        normal = MultivariateNormalQMC(np.zeros(dim), engine=Sobol(dim, seed=rng))
        return np.asarray(unit_rows(normal.random(1 << (count - 1).bit_length())[:count]))
    return _repelled(unit_rows(rng.standard_normal((count, dim))))


def direction_set(directions: Any, ambient_dim: int, seed: int = 0) -> Array:
    """Unit directions from their number or from vectors, on the host unless those are traced."""
    like = np.zeros((0, integer(ambient_dim, "ambient_dim", 1)))
    given = as_array(directions, "directions")
    if given.ndim == 0:
        return spread_directions(integer(given.item(), "directions", 1), ambient_dim, seed=seed)
    if ops(given).is_concrete(given):
        return unit_rows(checked_directions(to_numpy(given), like))
    return unit_rows(checked_directions(given, ops(given).floating(ops(given).move(like, given))))


def threshold_set(thresholds: Any, radius: float) -> HostArray:
    """Thresholds on the host, from heights or from their number, which spans ±`radius`."""
    radius = positive(radius, "radius")
    given = to_numpy(as_array(thresholds, "thresholds"))
    if given.ndim == 0:
        return np.linspace(-radius, radius, integer(given.item(), "thresholds", 2))
    return np.asarray(checked_thresholds(given, np.zeros(0)))


def unit_rows(vectors: Array) -> Array:
    """Each row at unit length, on any backend. A zero row stays zero, with a finite gradient."""
    xp = ops(vectors).xp
    lengths = safe_sqrt(xp.sum(vectors * vectors, axis=1, keepdims=True))
    return vectors / xp.where(lengths > 0, lengths, xp.ones_like(lengths))


def _repelled(vectors: HostArray) -> HostArray:
    """Descend the energy Σ 1/distance⁶, by shrinking fractions of each nearest distance."""
    if len(vectors) < 2:
        return vectors
    for fraction in np.linspace(0.25, 0.01, _REPULSION_STEPS):
        squares = np.maximum(2 - 2 * vectors @ vectors.T, 1e-12)
        np.fill_diagonal(squares, np.inf)
        nearest = squares.min(axis=1, keepdims=True)
        push = -np.square(np.square(nearest / squares)) @ vectors
        push -= vectors * np.sum(push * vectors, axis=1, keepdims=True)
        vectors = unit_rows(vectors + fraction * np.sqrt(nearest) * unit_rows(push))
    return vectors
