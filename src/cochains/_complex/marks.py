"""Tuples of vertices that ride along with a batch without being simplices of its complex."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, ops, to_numpy

from .complex import SimplicialComplex
from .members import renumbered
from .rows import ranges, starts_of


class Marks(NamedTuple):
    """Tuples of a mesh's vertices that are no simplices of it, for `Mesh.with_attachments`.

    A molecule's angles, rings and stereocentres are such tuples: closing them under faces would
    add edges that are no bonds. In a batch they are renumbered with the vertices.

    Attributes:
        rows: `(m, c)`: the vertices of each tuple, all in one member.
        values: `(m, v)`: numbers that go with each tuple. There are none by default.
        owners: `(m,)`: the member of each tuple, ascending. The mesh fills this in.

    Examples:
        >>> water = cc.Mesh([[0, 1], [0, 2]], np.eye(3))
        >>> water = water.with_attachments(bent=cc.Marks([[1, 0, 2]]))
        >>> cc.batch([water, water]).attachments["bent"].rows.tolist()
        [[1, 0, 2], [4, 3, 5]]
    """

    rows: Array
    values: Array = None
    owners: Array = None

    def corners(self, values: Array) -> list[Array]:
        """For each place in a tuple, the rows of `values` at the vertices there."""
        return [ops(values).take(values, self.rows[:, i]) for i in range(self.rows.shape[1])]

    def sum_at(self, corner: int, values: Array, count: int) -> Array:
        """For each of `count` vertices, the sum of `values` of the tuples with it at `corner`."""
        return ops(values).segment_sum(values, self.rows[:, corner], count)

    def spanned(self, g: Array) -> Array:
        """k! ∫ dg₁ ∧ … ∧ dg_k over the simplex of each tuple's last k + 1 vertices.

        That is the signed volume that its edges span, with g as the coordinates.

        Args:
            g: `(vertices, k, *channels)`, with k up to 3.

        Examples:
            >>> g = np.array([[0, 0], [2, 0], [0, 3]])
            >>> cc.Marks(np.array([[0, 1, 2], [0, 2, 1]])).spanned(g)
            array([ 6, -6])
        """
        if g.ndim < 2 or not 0 < g.shape[1] < min(self.rows.shape[1], 4):
            raise ValueError(
                "Expected g of shape (vertices, k, *channels), with k from 1 to 3 and below the "
                f"length of a tuple, got {tuple(g.shape)}."
            )
        first, *ends = Marks(self.rows[:, -1 - g.shape[1] :]).corners(g)
        xp, (u, *others) = ops(g).xp, [end - first for end in ends]
        # Written out, since the gradient of `det` is wrong at singular matrices.
        if len(others) == 2:
            return xp.sum(u * xp.linalg.cross(*others, axis=1 - g.ndim), axis=1)
        if others:
            return u[:, 0, ...] * others[0][:, 1, ...] - u[:, 1, ...] * others[0][:, 0, ...]
        return xp.squeeze(u, axis=1)


def marks_on(complex: SimplicialComplex, rows: HostArray, values: Array = None) -> Marks:
    """The marks with these rows on consecutive vertices, in the order of the members already."""
    values = np.zeros((len(rows), 0), np.float32) if values is None else values
    return Marks(rows, values, complex.owners(0)[rows[:, 0]])


def checked_marks(marks: Marks, complex: SimplicialComplex) -> Marks:
    """A user's marks with their owners, and in the order of these."""
    rows = to_numpy(as_array(marks.rows, "the rows of marks"))
    if rows.ndim != 2 or not rows.shape[1] or (rows.size and rows.dtype.kind not in "iu"):
        raise ValueError(
            f"Expected integer rows of shape (tuples, vertices), got {rows.dtype.name} of shape "
            f"{rows.shape}."
        )
    values = np.zeros((len(rows), 0), np.float32) if marks.values is None else marks.values
    values = as_array(values, "the values of marks")
    if values.ndim != 2 or values.shape[0] != len(rows):
        raise ValueError(f"Expected values of shape ({len(rows)}, v), got {tuple(values.shape)}.")
    strays = rows[~np.isin(rows, complex.vertices)]
    if strays.size:
        raise ValueError(f"Expected marks on vertices of the mesh, got {strays[0]}, which is none.")
    owners = complex.owners(0)[complex.vertices.searchsorted(rows)]
    crossing = rows[(owners != owners[:, :1]).any(axis=1)]
    if crossing.size:
        raise ValueError(f"Expected each tuple within one member, got {crossing[0].tolist()}.")
    order = np.argsort(owners[:, 0], kind="stable")
    return Marks(rows[order].astype(np.int64), ops(values).take(values, order), owners[order, 0])


def select_marks(
    marks: Mapping[str, Marks], complex: SimplicialComplex, numbers: HostArray
) -> dict[str, Marks]:
    return {name: marks_of_members(own, complex, numbers) for name, own in marks.items()}


def marks_of_members(marks: Marks, complex: SimplicialComplex, numbers: HostArray) -> Marks:
    """Those of the chosen members, numbered as `select_members` numbers their vertices."""
    numbers = np.atleast_1d(numbers)
    first_vertices, vertex_counts = complex._spans(0, numbers)
    shifts, owners = starts_of(vertex_counts) - first_vertices, to_numpy(marks.owners)
    starts = owners.searchsorted(numbers)
    sizes = owners.searchsorted(numbers + 1) - starts
    source, owners = ranges(starts, sizes), np.repeat(np.arange(len(numbers)), sizes)
    rows = to_numpy(marks.rows).take(source, axis=0) + shifts.take(owners)[:, None]
    return Marks(rows, ops(marks.values).take(marks.values, source), owners)


def join_marks(
    marks: Sequence[Marks], complexes: Sequence[SimplicialComplex], joined: SimplicialComplex
) -> Marks:
    """The marks of these complexes, on their disjoint union."""
    shifts = starts_of(np.array([complex.count(0) for complex in complexes]))
    rows = [
        renumbered(complex.vertices, to_numpy(own.rows)) + shift
        for own, complex, shift in zip(marks, complexes, shifts, strict=True)
    ]
    values = ops(marks[0].values).xp.concat([own.values for own in marks], axis=0)
    return marks_on(joined, np.concatenate(rows), values)
