"""Paths and trajectories as chains of oriented edges."""

from typing import Any

import numpy as np

from cochains._base.arrays import as_array, common_ops, is_array, ops
from cochains._base.limits import MAX_SIMPLICES, refuse_above
from cochains._complex.batching import partition
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh
from cochains._complex.rows import starts_of


def from_paths(paths: Any, *, closed: bool = False) -> Mesh:
    """A batch of polygonal paths, each edge pointing from one sample to the next.

    Args:
        paths: Shape `(paths, samples, n)`, or a list of arrays `(samples, n)` of any lengths, on
            any backend. Gradients flow to them.
        closed: Whether an edge leads from the last sample back to the first.
    """
    if is_array(paths) and paths.ndim == 3:
        count, length, dim = paths.shape
        _refuse_oversized(count * length)
        points = ops(paths).xp.reshape(paths, (count * length, dim))
        sizes = np.full(count, length)
    else:
        points, sizes = _end_to_end(paths)
    if (sizes < (fewest := 3 if closed else 1)).any():
        raise ValueError(
            f"Expected at least {fewest} sample(s) in each path, got {sizes.min()} in path "
            f"{sizes.argmin()}."
        )
    vertices, firsts = np.arange(sizes.sum()), starts_of(sizes)
    edges, lasts = np.column_stack([vertices, vertices + 1]), firsts + sizes - 1
    edges[lasts, 1] = firsts
    complex = SimplicialComplex(vertices[:, None], edges if closed else np.delete(edges, lasts, 0))
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return partition(Mesh(complex, points), owners, batch_size=len(sizes))


def from_path(points: Any, *, closed: bool = False) -> Mesh:
    """One path through `points` of shape `(samples, n)`, as in `from_paths`."""
    return from_paths([points], closed=closed)[0]


def _end_to_end(paths: Any) -> tuple[Any, Any]:
    if is_array(paths) and paths.dtype != object:
        raise ValueError(
            f"Expected paths of shape (paths, samples, n), got {tuple(paths.shape)}. Use "
            "`from_path` for one."
        )
    arrays = [as_array(path, "the samples of a path") for path in paths]
    if not arrays:
        raise ValueError("Expected at least one path, got none.")
    for number, path in enumerate(arrays):
        library = common_ops(arrays[0], path, "all paths")
        if path.ndim != 2 or path.shape[1] != arrays[0].shape[1]:
            raise ValueError(
                f"Expected each path of shape (samples, n) with one n, got {tuple(path.shape)} for "
                f"path {number}. Give a series of numbers as a column, or pair it with its times."
            )
    sizes = np.array([path.shape[0] for path in arrays])
    _refuse_oversized(sizes.sum())
    return library.xp.concat(arrays, axis=0), sizes


def _refuse_oversized(samples: int) -> None:
    remedy = "Convert the paths one mini-batch at a time."
    refuse_above(MAX_SIMPLICES, 2 * samples, "the simplices made from paths", remedy)
