"""From meshio, which reads the formats that have no reader here."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains._complex.rows import starts_of

from .layouts import CELL_NAMES, GMSH, NodeLayout, layout
from .listing import (
    DIMENSIONS,
    CellGroup,
    ListedCells,
    Listing,
    Shape,
    Typed,
    in_space,
    joined,
    table_cells,
)
from .reading import assembled, finished
from .vtk_cells import vtk_layout

if TYPE_CHECKING:
    import meshio  # type: ignore[import-untyped]

# The shape, the number of corners, and VTK's type of the cell of any order.
_FAMILIES = {
    "vertex": (Shape.POINTS, 1, 1),
    "line": (Shape.PATH, 2, 68),
    "triangle": (Shape.POLYGON, 3, 69),
    "quad": (Shape.POLYGON, 4, 70),
    "polygon": (Shape.POLYGON, None, 7),
    "tetra": (Shape.TETRAHEDRON, 4, 71),
    "pyramid": (Shape.PYRAMID, 5, 74),
    "wedge": (Shape.PRISM, 6, 73),
    "hexahedron": (Shape.PRISM, 8, 72),
}
_VTK_SPELLINGS = {"curve": "line", "quadrilateral": "quad", "tetrahedron": "tetra"}
# meshio orders the nodes of these as VTK's types do, and leaves the others as Gmsh has them.
_AS_VTK = {"tetra10": 24, "hexahedron20": 25, "wedge15": 26, "pyramid13": 27, "hexahedron27": 29}
_AS_GMSH = 1_000


def from_meshio(mesh: "meshio.Mesh", *, curved: bool = True) -> Mesh:
    """The mesh of a `meshio.Mesh`, as `read_mesh` would read it from a file.

    This is the way in for Medit, Abaqus, XDMF, Exodus and meshio's other formats. Sets of cells,
    physical groups and labels of cells become `regions`. Sets of points do not. A vertex cell on
    no other cell is left out, as a point of the drawing that a mesher started from.

    Args:
        mesh: What `meshio.read` gives. Its points keep their number of coordinates.
        curved: Whether cells of higher order keep their shape.

    Examples:
        >>> import meshio
        >>> corners = [[0, 0], [1, 0], [1, 1], [0, 1]]
        >>> square = meshio.Mesh(corners, [("quad", [[0, 1, 2, 3]])], cell_sets={"a": [[0]]})
        >>> cc.io.from_meshio(square).regions["a"].complex.counts
        (4, 5, 2)
    """
    if not all(hasattr(mesh, name) for name in ("points", "cells", "cell_data", "cell_sets")):
        raise TypeError(
            f"Expected a meshio.Mesh, got {type(mesh).__name__}. Read a file with meshio.read."
        )
    try:
        result = finished(assembled(_listing(mesh)), "meshio's mesh", curved)
    except ValueError as error:
        raise ValueError(f"Cannot convert meshio's mesh: {str(error).rstrip('.')}.") from error
    return result.with_points(result.points[:, : np.shape(mesh.points)[1]])


def _listing(mesh: Any) -> Listing:
    corners, nodes = [], []
    for block in mesh.cells:
        shape, count, kind = _family(block.type)
        table = np.asarray(block.data, np.int64)
        corners.append(table_cells(shape, table[:, :count]))
        nodes.append(ListedCells(np.full(len(table), kind), *table_cells(shape, table)[1:]))
    starts = starts_of(np.array([len(block.data) for block in mesh.cells], np.int64))
    groups = [
        (name, CellGroup(start + np.asarray(cells, np.int64)))
        for name, blocks in mesh.cell_sets.items()
        if not name.startswith("gmsh:")
        for start, cells in zip(starts, blocks, strict=False)
        if cells is not None
    ]
    fields = {name: _joined_field(blocks) for name, blocks in mesh.cell_data.items()}
    # For Gmsh's groups, this holds the tag and the dimension under the name.
    pairs = {name: pair for name, pair in mesh.field_data.items() if np.shape(pair) == (2,)}
    return Listing(
        in_space(np.asarray(mesh.points)),
        joined(corners),
        cell_fields=fields,
        typed=Typed(joined(nodes), _layout),
        groups=groups,
        is_from_gmsh=True,
        label_names={(int(dim), int(tag)): name for name, (tag, dim) in pairs.items()},
    )


def _joined_field(blocks: list[Any]) -> HostArray:
    values = np.concatenate([np.ravel(block) for block in blocks] or [np.zeros(0)])
    return np.asarray(values.astype(str) if values.dtype.kind in "OS" else values)


def _family(name: str) -> tuple[Shape, int | None, int]:
    """The shape, the number of corners, and a number that tells `_layout` how nodes are listed."""
    stem = re.sub(r"^vtk_lagrange_|\d+$", "", name.lower())
    if (family := _FAMILIES.get(_VTK_SPELLINGS.get(stem, stem))) is None:
        raise ValueError(f"it has cells of the type {name!r}, which are not read")
    shape, corners, kind = family
    if name.startswith("VTK"):
        return family
    return shape, corners, _AS_VTK.get(name, _AS_GMSH + kind)


def _layout(kind: int, size: int) -> NodeLayout | None:
    if kind < _AS_GMSH:
        return vtk_layout(kind, size)
    shape, corners, _ = next(own for own in _FAMILIES.values() if own[2] == kind - _AS_GMSH)
    # meshio leaves the order of a wedge's 18 nodes as the file had it, and does not say which.
    if (shape, corners) == (Shape.PRISM, 6):
        return None
    return layout(GMSH, CELL_NAMES[DIMENSIONS[shape], corners or 0], size)
