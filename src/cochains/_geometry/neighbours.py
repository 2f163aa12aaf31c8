"""The tuples of points that lie near each other, found anew from the points as they are."""

import math

from cochains._base.arrays import Array, as_array, ops
from cochains._base.checks import integer, positive
from cochains._complex.curved import require_straight
from cochains._complex.marks import Marks
from cochains._complex.mesh import Mesh

# There is always room for this many tuples, so that a few dozen points may all be neighbours.
_LEAST_ROOM = 2**15


def neighbours(space: Mesh | Array, reach: float, *, arms: int = 1, most: int = 96) -> Marks:
    """The pairs of points within `reach` of each other, or the angles between two such pairs.

    Points of different members are never neighbours. The search runs on the host at every call,
    also under `torch.compile`, `jit` and `vmap`, so it follows points that move. Where shapes must
    be fixed, filler tuples of vertex 0 come last.

    Args:
        space: A mesh or a batch, whose simplices play no part, or points `(N, n)`.
        reach: The largest distance.
        arms: 1 for rows (i, j) with i < j. 2 for rows (centre, i, j), with both near the centre.
        most: Under `jax.jit`, there is room for this many neighbours of the average point. More
            raise an error, and none is dropped.

    Returns:
        Marks whose one value is 1, and 0 for filler.

    Examples:
        >>> line = np.array([[0.0], [1.0], [2.0], [9.0]])
        >>> cc.neighbours(line, 1.5).rows.tolist(), cc.neighbours(line, 1.5, arms=2).rows.tolist()
        ([[0, 1], [1, 2]], [[1, 2, 0]])
    """
    points = points_of(space)
    library = ops(points)
    count: int = points.shape[0]
    xp, reach = library.xp, positive(reach, "reach")
    if integer(arms, "arms", 1) > 2:
        raise ValueError(f"Expected 1 or 2 `arms`, got {arms}.")
    if isinstance(space, Mesh) and space.complex.batch_size is not None:
        owners = library.move(space.complex._level(0).owners, points)
        # Padding has an owner past the members.
        searched = xp.where(owners < space.complex.batch_size, owners, -1)
    else:
        searched = owners = 0 * library.move(xp.arange(count), points)

    def room() -> int:
        def tuples(each: int) -> int:
            return count * each // 2 if arms == 1 else count * math.comb(each, 2)

        return min(tuples(max(count - 1, 0)), max(tuples(integer(most, "most", 1)), _LEAST_ROOM))

    rows = library.near_tuples(points, searched, reach, arms, room)
    is_real, rows = library.cast(rows[:, :1] >= 0, points), xp.where(rows < 0, 0, rows)
    return Marks(rows, is_real, library.take(owners, rows[:, 0]))


def points_of(space: Mesh | Array) -> Array:
    """The floating points of a mesh, or the array itself."""
    require_straight(space, "a search among its points")
    points = space.points if isinstance(space, Mesh) else as_array(space, "points")
    if points.ndim != 2 or not points.shape[1]:
        raise ValueError(f"Expected a mesh, or points of shape (N, n), got {tuple(points.shape)}.")
    return ops(points).floating(points)
