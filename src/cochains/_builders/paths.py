"""Paths and trajectories as chains of oriented edges."""

from typing import Any

import numpy as np

from cochains._base.arrays import Array, as_array, common_ops, is_array, ops
from cochains._complex.mesh import Mesh
from cochains._geometry.paths import path_complex


def from_paths(paths: Array, *, closed: bool = False) -> Mesh:
    """A batch of polygonal paths, each edge pointing from one sample to the next.

    Args:
        paths: Shape `(paths, samples, n)`, or a list of arrays `(samples, n)` of any lengths, on
            any backend. Gradients flow to them.
        closed: Whether an edge leads from the last sample back to the first.

    Example:
        >>> cc.io.from_paths([np.zeros((3, 2)), np.ones((2, 2))]).complex.simplices(1).tolist()
        [[0, 1], [1, 2], [3, 4]]
    """
    is_stacked = is_array(paths) and paths.ndim == 3
    arrays = paths if is_stacked else _listed(paths)
    lengths = [paths.shape[1]] * paths.shape[0] if is_stacked else [a.shape[0] for a in arrays]
    sizes = np.array(lengths, np.int64)
    if (sizes < (fewest := 3 if closed else 1)).any():
        raise ValueError(
            f"Expected at least {fewest} sample(s) in each path, got {sizes.min()} in path "
            f"{sizes.argmin()}."
        )
    complex = path_complex(sizes, closed)
    if is_stacked:
        return Mesh(complex, ops(paths).xp.reshape(paths, (sum(lengths), paths.shape[2])))
    return Mesh(complex, ops(arrays[0]).xp.concat(arrays, axis=0))


def from_path(points: Array, *, closed: bool = False) -> Mesh:
    """One path through `points` of shape `(samples, n)`, as in `from_paths`.

    Example:
        >>> cc.io.from_path([[0, 0], [1, 0], [0, 1]], closed=True).complex.simplices(1).tolist()
        [[0, 1], [1, 2], [2, 0]]
    """
    return from_paths([points], closed=closed)[0]


def _listed(paths: Any) -> list[Any]:
    if is_array(paths) and paths.dtype != object:
        raise ValueError(
            f"Expected paths of shape (paths, samples, n), got {tuple(paths.shape)}. Use "
            "`from_path` for one."
        )
    arrays = [as_array(path, "the samples of a path") for path in paths]
    if not arrays:
        raise ValueError("Expected at least one path, got none.")
    for number, path in enumerate(arrays):
        common_ops(arrays[0], path, "all paths")
        if path.ndim != 2 or path.shape[1] != arrays[0].shape[1]:
            raise ValueError(
                f"Expected each path of shape (samples, n) with one n, got {tuple(path.shape)} for "
                f"path {number}. Give a series of numbers as a column, or pair it with its times."
            )
    return arrays
