"""Which points lie near each other. It is here, since Torch registers it as an operator."""

import numpy as np

from ..limits import MAX_CLOSURE_ENTRIES, refuse_above

_MOST = MAX_CLOSURE_ENTRIES // 5
_TINY = 1e-150
_REMEDY = "Lower the reach, or give the points in its unit."


def near_tuples(points: np.ndarray, owners: np.ndarray, reach: float, arms: int) -> np.ndarray:
    """The pairs of points of one owner within `reach`, or with two `arms` their `angles_of`.

    A point with a negative owner is near no other.
    """
    from scipy.spatial import KDTree

    real = np.flatnonzero(owners >= 0)
    if not np.isfinite(points[real]).all():
        raise ValueError("Expected finite positions, got NaN or infinity.")
    # One more coordinate keeps the owners out of each other's reach.
    apart = np.column_stack([points[real], 2.0 * reach * owners[real]])
    # SciPy cuts a tie at the next number up. After zero that is subnormal, and so is zero again in
    # JAX's threads, where the tree would then recurse until the process crashes.
    tree = KDTree(np.where(np.abs(apart) < _TINY, _TINY, apart))
    if np.sum(np.bincount(owners[real]) ** 2) > _MOST:
        refuse_above(_MOST, tree.count_neighbors(tree, reach) / 2, "near pairs", _REMEDY)
    pairs = real[tree.query_pairs(reach, output_type="ndarray")]
    pairs = pairs[np.argsort(pairs[:, 0] * len(points) + pairs[:, 1])]
    return pairs if arms == 1 else angles_of(pairs, len(points))


def angles_of(edges: np.ndarray, count: int) -> np.ndarray:
    """A row (centre, end, end) for each two edges that meet, in the order of the centres."""
    arms = np.concatenate([edges, edges[:, ::-1]])
    centres, ends = arms[np.argsort(arms[:, 0], kind="stable")].T
    after = np.arange(1, len(centres) + 1)
    later = np.cumsum(np.bincount(centres, minlength=count))[centres] - after
    refuse_above(_MOST, later.sum(), "angles between near points", _REMEDY)
    partners = np.arange(later.sum()) + np.repeat(after - (np.cumsum(later) - later), later)
    return np.column_stack([centres.repeat(later), ends.repeat(later), ends[partners]])


def filled(rows: np.ndarray, room: int) -> np.ndarray:
    """The rows, and then rows of -1 up to `room`."""
    if len(rows) > room:
        raise ValueError(
            f"Expected at most {room:,} tuples of near points under `jit`, found {len(rows):,}. "
            "Lower the reach, raise `most`, or call this outside `jit`."
        )
    return np.pad(rows, ((0, room - len(rows)), (0, 0)), constant_values=-1)
