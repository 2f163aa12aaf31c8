"""Joining complexes into a batch and cutting members out of one, on the host.

In a batch the vertices are numbered 0, 1, 2, ... and every level is grouped by member.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, to_numpy

from .closure import Level, vertex_level
from .complex import SimplicialComplex
from .rows import starts_of

Selection: TypeAlias = int | slice | Sequence[int] | Array


def member_numbers(members: Selection, size: int) -> HostArray:
    """An integer, slice, mask or list as non-negative positions in a batch of `size`."""
    if isinstance(members, slice):
        return np.arange(*members.indices(size))
    numbers = to_numpy(as_array(members, "members"))
    if numbers.dtype == bool and numbers.shape == (size,):
        return np.flatnonzero(numbers)
    if numbers.ndim > 1 or (numbers.size and numbers.dtype.kind not in "iu"):
        raise TypeError(
            f"Expected an integer, a slice, a list of integers or a mask of length {size}, got "
            f"{numbers.dtype.name} of shape {numbers.shape}."
        )
    numbers = numbers.astype(np.int64)
    outside = (numbers < -size) | (numbers >= size)
    if outside.any():
        raise IndexError(f"Member {numbers[outside][0]} is out of range for a batch of {size}.")
    return np.where(numbers < 0, numbers + size, numbers)


def select_members(
    complex: SimplicialComplex, numbers: HostArray
) -> tuple[SimplicialComplex, list[HostArray]]:
    """The chosen members, and for each dimension where their simplices came from."""
    wanted = np.atleast_1d(numbers)
    levels, sources, shifts = [], [], []
    for dim in range(len(complex._levels)):
        starts, sizes = complex._spans(dim, wanted)
        owners = np.repeat(np.arange(len(wanted)), sizes)
        shifts.append(starts_of(sizes) - starts)
        positions = np.arange(len(owners))
        source = positions - shifts[dim].take(owners)
        if dim:
            rows, faces, signs = (t.take(source, axis=0) for t in complex._host_level(dim)[:3])
            rows += np.repeat(shifts[0], sizes * (dim + 1)).reshape(rows.shape)
            faces += np.repeat(shifts[dim - 1], sizes * (dim + 1)).reshape(faces.shape)
            levels.append(Level(rows, faces, signs, owners))
        else:
            levels.append(vertex_level(positions)._replace(owners=owners))
        sources.append(source)
    members = len(wanted) if numbers.ndim else None
    return SimplicialComplex._from_levels(tuple(levels), members), sources


def join(complexes: Sequence[SimplicialComplex]) -> SimplicialComplex:
    """The disjoint union. A batch among `complexes` contributes each of its members."""
    members = np.array([1 if part._members is None else part._members for part in complexes])
    labels = [part._host_level(0).rows[:, 0] for part in complexes]
    levels, starts = [], []
    for dim in range(max(len(part._levels) for part in complexes)):
        parts = [part._host_level(dim) for part in complexes]
        sizes = np.array([len(part.rows) for part in parts])
        starts.append(starts_of(sizes))
        rows = np.concatenate(list(map(renumbered, labels, (part.rows for part in parts))))
        faces, signs, owners = (
            np.concatenate(tables) for tables in list(zip(*parts, strict=True))[1:]
        )
        levels.append(
            Level(
                rows + np.repeat(starts[0], sizes)[:, None],
                faces + np.repeat(starts[max(dim - 1, 0)], sizes)[:, None],
                signs,
                owners + np.repeat(starts_of(members), sizes),
            )
        )
    return SimplicialComplex._from_levels(tuple(levels), int(members.sum()))


def group_by_owner(
    complex: SimplicialComplex, owners: HostArray, members: int
) -> tuple[SimplicialComplex, HostArray]:
    """The batch in which vertex `v` belongs to member `owners[v]`, and its vertices' old labels."""
    labels = complex.vertices
    levels, orders, places = [], [], []
    for dim in range(len(complex._levels)):
        level = complex._host_level(dim)
        corner_owners = owners[level.rows]
        crossing = corner_owners != corner_owners[:, :1]
        if crossing.any():
            simplex = level.rows[crossing.any(axis=1).argmax()]
            raise ValueError(
                f"Expected each simplex within one member, got {simplex.tolist()}, whose vertices "
                f"belong to members {owners[simplex].tolist()}."
            )
        orders.append(order := np.argsort(corner_owners[:, 0], kind="stable"))
        places.append(np.argsort(order, kind="stable"))
        rows, faces, signs = (table.take(order, axis=0) for table in level[:3])
        rows, faces = places[0][renumbered(labels, rows)], places[max(dim - 1, 0)][faces]
        levels.append(Level(rows, faces, signs, corner_owners[order, 0]))
    grouped = SimplicialComplex._from_levels(tuple(levels), members)
    return grouped, labels[orders[0]] if orders else labels


def renumbered(labels: HostArray, rows: HostArray) -> HostArray:
    """The rows with each vertex's position among the `labels` in place of its label."""
    consecutive = not len(labels) or labels[-1] == len(labels) - 1
    return rows if consecutive else labels.searchsorted(rows)
