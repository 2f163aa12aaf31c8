"""What a mesh file lists, in terms that all formats share."""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.limits import MAX_SIMPLICES, refuse_above

from .layouts import NodeLayout


class Shape(IntEnum):
    """The kinds of cell. Solids number their corners as VTK does."""

    POINTS = 0
    PATH = 1
    POLYGON = 2
    STRIP = 3
    TETRAHEDRON = 4
    PYRAMID = 5
    PRISM = 6
    """Two polygons of m corners, one over the other: a wedge if m = 3, a hexahedron if m = 4."""
    POLYHEDRON = 7


DIMENSIONS = np.array([0, 1, 2, 2, 3, 3, 3, 3])


class ListedCells(NamedTuple):
    """Cells of any shapes, in the file's order."""

    shapes: HostArray
    sizes: HostArray
    corners: HostArray
    """The points of all cells, end to end."""


class Faces(NamedTuple):
    """The polygons that bound solid cells."""

    owners: HostArray
    sizes: HostArray
    corners: HostArray


NOTHING = np.zeros(0, np.int64)
NO_FACES = Faces(NOTHING, NOTHING, NOTHING)


class Typed(NamedTuple):
    """The first cells, or all, as their format has them: with a type's number and all nodes."""

    cells: ListedCells
    layout: Callable[[int, int], NodeLayout | None]
    """Where the nodes lie, for a type and a number of nodes; None if that is not known."""


class CellGroup(NamedTuple):
    """Cells that a file gathers under one name."""

    cells: HostArray
    signs: HostArray | int = 1
    """-1 for those that the group turns over."""


class Listing(NamedTuple):
    """The content of a file, unchecked."""

    points: HostArray
    cells: ListedCells
    point_fields: Mapping[str, HostArray] = {}
    cell_fields: Mapping[str, HostArray] = {}
    faces: Faces = NO_FACES
    """Of the cells whose shape is `POLYHEDRON`."""
    notes: Sequence[str] = ()
    """What the user should be warned of."""
    typed: Typed | None = None
    groups: Sequence[tuple[str, CellGroup]] = ()
    label_names: Mapping[tuple[int, Any], str] = {}
    """What the labels in the fields of cells stand for, by dimension and label."""
    hidden: HostArray = NOTHING
    """The cells that are listed but are no part of the mesh."""
    is_from_gmsh: bool = False


def cells_of(shape: int | HostArray, sizes: HostArray, corners: HostArray) -> ListedCells:
    return ListedCells(np.full(len(sizes), shape, np.int8), sizes, corners)


def table_cells(shape: int, table: HostArray) -> ListedCells:
    """A cell for each row."""
    return cells_of(shape, np.full(len(table), table.shape[1]), table.ravel())


def joined(parts: Sequence[ListedCells]) -> ListedCells:
    if len(parts) == 1:
        return parts[0]
    return ListedCells(
        *map(np.concatenate, zip(cells_of(0, NOTHING, NOTHING), *parts, strict=True))
    )


def in_space(points: HostArray) -> HostArray:
    """Points of the line or the plane, with zeros for their other coordinates."""
    return np.pad(points, ((0, 0), (0, max(3 - points.shape[1], 0))))


def declared(count: int) -> int:
    """A number of points or cells that a file announces, if it can be one."""
    if count < 0:
        raise ValueError(f"it announces {count} points or cells")
    refuse_above(MAX_SIMPLICES, count, "the points or cells of a file", "Simplify the mesh.")
    return int(count)


def in_range(corners: HostArray, count: int) -> None:
    """Raise unless each corner is one of `count` points."""
    outside = (corners < 0) | (corners >= count)
    if outside.any():
        raise ValueError(
            f"a cell names point {corners[outside][0]} (from 0), but there are {count} points"
        )
