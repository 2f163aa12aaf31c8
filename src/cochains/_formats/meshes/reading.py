"""From a mesh file to a `Mesh`."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.limits import MAX_DECOMPRESSED_BYTES, refuse_above
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh
from cochains._converters.values import is_proper
from cochains._formats.lacking import refuse_lacking_formats

from .gmsh import read_gmsh
from .groups import is_from_gmsh, labelled_groups, region_tables
from .higher_order import curved_mesh
from .listing import DIMENSIONS, Listing, Shape, in_range
from .obj import read_obj
from .off import read_off
from .ply import read_ply
from .simplices import cut_cells, lowered
from .stl import read_stl
from .vtk_legacy import read_vtk_legacy
from .vtk_xml import read_vtk_xml
from .words import reals


def _read_vtk(path: Path, fields: bool) -> Listing:
    """Either family of VTK's formats turns up under the other's ending."""
    content = path.read_bytes()
    if b"<VTKFile" in content[:1000] or (path.suffix.lower() != ".vtk" and content[:1] != b"#"):
        return read_vtk_xml(content, fields, path.parent)
    return read_vtk_legacy(content, fields)


_READERS: dict[str, Callable[[Path, bool], Listing]] = {
    ".obj": lambda path, _: read_obj(path.read_bytes()),
    ".ply": lambda path, fields: read_ply(path.read_bytes(), fields),
    ".off": lambda path, _: read_off(path.read_bytes()),
    ".stl": lambda path, _: read_stl(path.read_bytes()),
    ".vtu": _read_vtk,
    ".msh": lambda path, _: read_gmsh(path.read_bytes()),
    **dict.fromkeys([".vtk", ".vtp", ".pvtu", ".pvtp"], _read_vtk),
}

MESH_SUFFIXES = tuple(_READERS)
"""The endings of the files that `read_mesh` reads, in lower case."""


class MeshFile(NamedTuple):
    """A straight mesh with no regions, and what its file held besides."""

    mesh: Mesh
    listed: list[HostArray]
    """For k from 0 to 3, the k-simplices cut from cells, degenerate and repeated ones included."""
    origins: list[HostArray]
    """The cell that each of those was cut from."""
    dims: HostArray
    """Of each cell. Faces come first, except in the formats of VTK and Gmsh."""
    point_fields: Mapping[str, HostArray]
    cell_fields: Mapping[str, HostArray]
    notes: list[str]
    """What was left out or read otherwise than it was written, degenerate simplices aside."""
    listing: Listing


def read_mesh(path: str | os.PathLike[str], *, curved: bool = True) -> Mesh:
    """Read an OBJ, PLY, OFF, STL, Gmsh (`.msh`) or VTK (`.vtu`, `.vtp`, `.vtk`) file.

    The connectivity is the file's own: vertex `i` is its i-th point, and cells keep their order
    and orientation. Normals, texture seams, groups and materials never split a vertex. STL, which
    has no connectivity, is welded where coordinates are equal. A polygon of m corners becomes
    m - 2 triangles, and hexahedra, wedges and pyramids become tetrahedra that agree across faces.
    Whatever is left out, such as a simplex that names a vertex twice, is named in a warning.

    Gmsh's physical groups and VTK's labels of cells become the mesh's `regions`.

    Args:
        path: The file. For other formats, see `io.from_meshio`.
        curved: Whether cells of second and higher order keep their shape, or only their corners.

    Returns:
        A mesh with float64 points in R³, or in Rⁿ from an `nOFF` file. Points that no cell names
        are not vertices, unless the file has no cells at all.

    >>> _ = open("square.obj", "w").write("v 0 0 0\\nv 1 0 0\\nv 1 1 0\\nv 0 1 0\\nf 1 2 3 4\\n")
    >>> cc.read_mesh("square.obj").complex.simplices(2).tolist()
    [[0, 1, 2], [0, 2, 3]]
    """
    file = read_mesh_file(path)
    with _naming(Path(path)):
        return finished(file, str(path), curved)


def read_mesh_file(path: str | os.PathLike[str], fields: bool = False) -> MeshFile:
    """What `read_mesh` starts from; with all named fields of PLY and VTK if asked."""
    path = Path(path)
    if path.suffix.lower() not in _READERS:
        refuse_lacking_formats([path])
        raise ValueError(
            f"Expected a mesh file ending in {', '.join(_READERS)}; got {path}. Convert it first, "
            "or read it with meshio and pass that to cochains.io.from_meshio."
        )
    size = path.stat().st_size
    refuse_above(MAX_DECOMPRESSED_BYTES, size, "the bytes of a mesh file", "Simplify the mesh.")
    with _naming(path):
        if not size:
            raise ValueError("it is empty")
        return assembled(_READERS[path.suffix.lower()](path, fields))


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        cause = str(error).strip().rstrip(".")
        raise ValueError(f"Cannot read {path} as {path.suffix[1:].upper()}: {cause}.") from error


def finished(file: MeshFile, source: str, curved: bool) -> Mesh:
    """The mesh with its regions and its shape, after a warning of each thing that was left out."""
    listing, mesh, notes = file.listing, file.mesh, list(file.notes)
    groups = [
        *listing.groups,
        *labelled_groups(listing.cell_fields, file.dims, listing.label_names),
    ]
    mesh = mesh._replace(regions=region_tables(groups, mesh.complex, file.listed, file.origins))
    if curved:
        mesh = curved_mesh(mesh, listing, file.listed, file.origins)
    if degenerate := sum((~is_proper(table)).sum() for table in file.listed):
        notes.append(f"dropped {degenerate} degenerate face(s) that name a vertex twice")
    if mesh.complex.dim < 1:
        notes.append("it has no faces or edges, so it is read as points")
    for note in notes:
        warnings.warn(f"{source}: {note}.", stacklevel=3)
    return mesh


def _construction_points(listing: Listing) -> HostArray:
    """The point elements that lie on no other element, if there are others.

    Gmsh writes one for each point of a drawing, such as the centre of a circle.
    """
    cells = listing.cells
    owners = np.repeat(np.arange(len(cells.sizes)), cells.sizes)
    is_point = cells.shapes[owners] == Shape.POINTS
    if is_point.all() or not (listing.is_from_gmsh or is_from_gmsh(listing.cell_fields)):
        return owners[:0]
    return np.asarray(owners[is_point][~np.isin(cells.corners[is_point], cells.corners[~is_point])])


def assembled(listing: Listing) -> MeshFile:
    """Check what a file lists, and cut its cells into simplices."""
    points, cells, notes = np.array(reals(listing.points)), listing.cells, list(listing.notes)
    if not len(points):
        raise ValueError("it has no vertices")
    named = np.concatenate([cells.corners, listing.faces.corners])
    in_range(named, len(points))
    if not (finite := np.isfinite(points).all(axis=1)).all():
        if not len(named) or not finite[named].all():
            point = named[finite[named].argmin()] if len(named) else finite.argmin()
            raise ValueError(f"point {point} (from 0) has a coordinate that is not finite")
        # Scanners mark the pixels at which they saw nothing.
        points[~finite] = points[named[0]]
        notes.append(f"moved {(~finite).sum():,} unused point(s) that are not finite onto a vertex")

    loose = _construction_points(listing)
    if lost := [name for name, group in listing.groups if np.isin(group.cells, loose).any()]:
        notes.append(f"left out the points of {lost[0]!r} that lie on no element; embed them")
    hidden = np.union1d(listing.hidden, loose)
    points, pieces = cut_cells(points, cells, listing.faces)
    origins = [owners[~np.isin(owners, hidden)] for _, owners in pieces]
    listed = [rows[~np.isin(owners, hidden)] for rows, owners in pieces]
    dims = DIMENSIONS[lowered(cells)]
    if thin := np.count_nonzero((cells.shapes == Shape.POLYGON) & (dims < 2) & (cells.sizes > 0)):
        notes.append(f"read {thin:,} face(s) of fewer than three corners as edges or vertices")
    uses = np.bincount(np.concatenate([*origins, hidden]), minlength=len(dims))
    if void := np.count_nonzero(uses == 0):
        notes.append(f"dropped {void:,} cell(s) that are empty or name too few distinct vertices")
    proper = [table[is_proper(table)] for table in listed]
    if not any(map(len, proper)):
        proper = [np.flatnonzero(finite)[:, None]]
    point_fields, cell_fields = (
        {name: values for name, values in fields.items() if values.dtype.kind != "U"}
        for fields in (listing.point_fields, listing.cell_fields)
    )
    mesh = Mesh(SimplicialComplex(*proper), points)
    return MeshFile(mesh, listed, origins, dims, point_fields, cell_fields, notes, listing)
