"""Checks of the transforms' arguments, which end up in the library and dtype of the points."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cochains._base.arrays import Array, as_array, common_ops, ops, to_numpy
from cochains._base.checks import positive
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex


def real(values: Any, what: str) -> Array:
    """`values` as an array of real floats."""
    if isinstance(values, Cochain):
        raise TypeError(f"Expected an array as {what}, got a Cochain. Pass its `.values`.")
    array = as_array(values, what)
    array = ops(array).floating(array)
    if not ops(array).xp.isdtype(array.dtype, "real floating"):
        raise TypeError(f"Expected real numbers as {what}, got complex ones. Take the real part.")
    return array


def _real_for(like: Array, values: Any, what: str) -> Array:
    """As `real`. `torch.compile` cannot read a NumPy dtype, so a trace converts first."""
    if isinstance(values, (np.ndarray, list, tuple)) and not ops(like).is_concrete(like):
        values = ops(like).cast(values, like)
    return real(values, what)


def _cast_like(array: Array, like: Array, what: str) -> Array:
    """Host arrays may accompany points of any library; other arrays only their own."""
    if not isinstance(array, (np.ndarray, np.generic)):
        common_ops(like, array, f"the points and the {what}")
    return ops(like).cast(array, like)


def _can_inspect(array: Array, like: Array) -> bool:
    return ops(like).is_concrete(like) and ops(array).is_concrete(array)


def checked_directions(values: Any, points: Array) -> Array:
    """Directions `(D, n)` in the library and type of `points`."""
    directions, dim = _real_for(points, values, "directions"), points.shape[1]
    if directions.ndim != 2 or directions.shape[1] != dim:
        raise ValueError(
            f"Expected directions of shape (D, {dim}), one row for each direction in R^{dim}, got "
            f"{tuple(directions.shape)}. `spread_directions(64, {dim})` makes such a set."
        )
    if _can_inspect(directions, points):
        host = to_numpy(directions)
        usable = np.isfinite(host).all(axis=1) & host.any(axis=1)
        if not usable.all():
            row = int(usable.argmin())
            raise ValueError(
                f"Expected finite, non-zero directions, got {host[row]} in row {row}. Remove it."
            )
    return _cast_like(directions, points, "directions")


def checked_thresholds(values: Any, like: Array) -> Array:
    """Thresholds `(T,)` in the library and type of `like`."""
    thresholds = _real_for(like, values, "thresholds")
    if thresholds.ndim != 1:
        raise ValueError(
            f"Expected thresholds of shape (T,), got {tuple(thresholds.shape)}. Give the heights "
            "themselves, such as `numpy.linspace(-1, 1, 64)`."
        )
    if _can_inspect(thresholds, like) and np.isnan(to_numpy(thresholds)).any():
        raise ValueError("Expected numbers as thresholds, got NaN. Remove it.")
    return _cast_like(thresholds, like, "thresholds")


def checked_sharpness(value: Any, like: Array) -> Array | None:
    """None, or a scalar array in the library and type of `like`."""
    if value is None:
        return None
    if not hasattr(value, "ndim"):
        return ops(like).cast(positive(value, "sharpness"), like)
    sharpness = real(value, "sharpness")
    if sharpness.ndim:
        raise ValueError(f"Expected one number as sharpness, got shape {tuple(sharpness.shape)}.")
    if _can_inspect(sharpness, like):
        positive(float(to_numpy(sharpness)), "sharpness")
    return _cast_like(sharpness, like, "sharpness")


def checked_weights(values: Any, complex: SimplicialComplex, like: Array) -> list[Array] | None:
    """None, or one array `(n_k,)` for each dimension, in the library and type of `like`."""
    if values is None:
        return None
    expected = [(count,) for count in complex.counts]
    advice = "Give a list with one array for each dimension, in the order of `simplices(k)`."
    if not isinstance(values, Sequence):
        raise TypeError(f"Expected weights of shapes {expected}, got one object. {advice}")
    weights = [_real_for(like, part, "weights") for part in values]
    shapes = [tuple(part.shape) for part in weights]
    if shapes != expected:
        raise ValueError(f"Expected weights of shapes {expected}, got {shapes[:8]}. {advice}")
    if any(_can_inspect(part, like) and not np.isfinite(to_numpy(part)).all() for part in weights):
        raise ValueError("Expected finite weights, got NaN or infinity. Replace them.")
    return [_cast_like(part, like, "weights") for part in weights] or [like[:, 0]]
