"""VTK's types of cell, which its legacy and XML formats share."""

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.rows import ranges, starts_of

from .layouts import CELL_NAMES, VTK, NodeLayout, layout, rowwise_quadrilateral
from .listing import DIMENSIONS, NO_FACES, Faces, ListedCells, Listing, Shape
from .records import Element, Property, read_stream

POLY_DATA = {"Verts": Shape.POINTS, "Lines": Shape.PATH, "Polys": Shape.POLYGON}
POLY_DATA["Strips"] = Shape.STRIP
"""The sections of polygonal data, in the order in which VTK numbers their cells."""

_ALL = 0
# Cells of higher order list their corners first.
_FAMILIES = {
    (Shape.POINTS, _ALL): [0, 1, 2],
    (Shape.PATH, _ALL): [3, 4],
    (Shape.PATH, 2): [21, 35, 68, 75],
    (Shape.POLYGON, _ALL): [7, 36],
    (Shape.POLYGON, 3): [5, 22, 34, 69, 76],
    (Shape.POLYGON, 4): [8, 9, 23, 28, 30, 70, 77],
    (Shape.STRIP, _ALL): [6],
    (Shape.TETRAHEDRON, 4): [10, 24, 71, 78],
    (Shape.PYRAMID, 5): [14, 27, 37, 74, 81],
    (Shape.PRISM, 6): [13, 26, 31, 32, 73, 80],
    (Shape.PRISM, 8): [12, 25, 29, 33, 72, 79],
    (Shape.PRISM, 10): [15],
    (Shape.PRISM, 12): [16],
    (Shape.POLYHEDRON, _ALL): [42],
}
_TYPES = {kind: family for family, kinds in _FAMILIES.items() for kind in kinds}
_EMPTY, _PIXEL, _QUADRATIC_POLYGON, POLYHEDRON = 0, 8, 36, 42
_UNREAD = {11: "voxels", 41: "convex point sets"}
_LINEAR = [5, *range(8, 17)]
_REGULAR = (*range(21, 30), 32, 35, 68, 69, 71)
"""The types of higher order whose nodes follow `layouts.VTK`."""
_LAGRANGE_QUADRILATERAL = 70
# The bits of vtkGhostType: a copy of another piece's cell, one that finer ones replace, a blank.
_DUPLICATE, _REFINED, _HIDDEN_CELL, _HIDDEN_POINT = 1, 8, 32, 2


def typed_cells(types: HostArray, sizes: HostArray, nodes: HostArray) -> ListedCells:
    """The cells of an unstructured grid, by their corners."""
    if len(types) != len(sizes):
        raise ValueError(f"it has {len(sizes):,} cells but {len(types):,} cell types")
    kinds, numbers = np.unique(types, return_inverse=True)
    for kind in set(kinds.tolist()) - _TYPES.keys():
        name = _UNREAD.get(kind, f"cells of VTK's type {kind}")
        raise ValueError(f"it has {name}, which are not read; apply ParaView's Tetrahedralize")
    shapes, kept = np.array([_TYPES[kind] for kind in kinds], np.int64).reshape(-1, 2)[numbers].T
    kept = np.where(kept == _ALL, sizes, kept)
    if (wrong := (sizes < kept) | ((sizes > kept) & np.isin(types, _LINEAR))).any():
        cell = wrong.argmax()
        raise ValueError(
            f"cell {cell} (from 0) of VTK's type {types[cell]} has {sizes[cell]} points"
        )
    kept[types == _QUADRATIC_POLYGON] //= 2
    kept[types == _EMPTY] = 0
    corners, starts = nodes[ranges(starts_of(sizes), kept)], starts_of(kept)
    # Pixels number their corners row by row, not around the face.
    swapped = starts[types == _PIXEL]
    corners[swapped + 2], corners[swapped + 3] = corners[swapped + 3], corners[swapped + 2]
    return ListedCells(shapes, kept, corners)


def vtk_layout(kind: int, size: int) -> NodeLayout | None:
    if kind == _LAGRANGE_QUADRILATERAL:
        return rowwise_quadrilateral(size)
    shape, corners = _TYPES[kind]
    return layout(VTK, CELL_NAMES[DIMENSIONS[shape], corners], size) if kind in _REGULAR else None


def with_ghosts_hidden(listing: Listing) -> Listing:
    """Hide the cells that parallel programs copy from their neighbours, and those blanked out."""
    cells = listing.cells
    is_ghost = np.zeros(len(cells.sizes), bool)
    for name, marks in listing.cell_fields.items():
        if marks.shape == is_ghost.shape and marks.dtype.kind in "iu":
            if name == "vtkGhostType":
                is_ghost |= marks & (_DUPLICATE | _REFINED | _HIDDEN_CELL) != 0
            elif name in ("vtkGhostLevels", "avtGhostZones"):
                is_ghost |= marks != 0
    marks = listing.point_fields.get("vtkGhostType", np.zeros(0))
    if marks.ndim == 1 and marks.dtype.kind in "iu":
        is_blank = np.isin(cells.corners, np.flatnonzero(marks & _HIDDEN_POINT))
        is_ghost[np.repeat(np.arange(len(is_ghost)), cells.sizes)[is_blank]] = True
    return listing._replace(hidden=np.flatnonzero(is_ghost))


def sizes_between(offsets: HostArray, entries: int) -> HostArray:
    """The lengths of lists that end at `offsets`, among `entries` values."""
    sizes = np.diff(offsets, prepend=0)
    if (sizes < 0).any() or sizes.sum() > entries:
        raise ValueError("its offsets do not fit its connectivity")
    return sizes


def counted_lists(values: HostArray, start: int, count: int) -> tuple[HostArray, HostArray]:
    """The sizes and entries of `count` lists, each of which follows its length."""
    whole = np.dtype(np.int64)
    element = Element("cell", count, [Property("vertex list", whole, whole)])
    try:
        column = read_stream(values, start, [element])[0]["cell"]["vertex list"]
    except ValueError as error:
        raise ValueError("the sizes of its cells do not fit the numbers listed") from error
    assert column.sizes is not None
    return column.sizes, column.raw()


def streamed_faces(owners: HostArray, starts: HostArray, stream: HostArray) -> Faces:
    """The faces of polyhedra, each of which lists their number and then each as a counted list."""
    if not len(owners):
        return NO_FACES
    if starts.max() >= len(stream) or stream[starts].min() < 1:
        raise ValueError("a polyhedron has no faces")
    counts = stream[starts]
    lists = [counted_lists(stream, start + 1, stream[start]) for start in starts.tolist()]
    return Faces(np.repeat(owners, counts), *map(np.concatenate, zip(*lists, strict=True)))
