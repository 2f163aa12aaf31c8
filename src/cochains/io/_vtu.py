"""Writing a mesh with its cochains for ParaView."""

import html
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.optional import require
from cochains._base.storage import replacing
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh

from ._values import machine_numbers, named_cochains, points_in_space

_CELL_TYPES = ("vertex", "line", "triangle", "tetra")


def write_vtu(
    path: str | os.PathLike[str], mesh: Mesh, cochains: Mapping[str, Cochain] | None = None
) -> None:
    """Write a mesh and its cochains as a VTK unstructured grid, all or nothing.

    The cells are the simplices that are no face of another, and all those that carry a cochain,
    each in its own order and orientation. The cell array `dim` tells them apart.

    Args:
        path: Ends in `.vtu`. A file that is there already is replaced.
        mesh: Of dimension at most 3, in at most 3 coordinates, on any backend.
        cochains: By name. Degree 0 becomes point data, and degree k cell data that is NaN on the
            cells of other dimensions. Channels become components.
    """
    path, points, complex = Path(path), points_in_space(mesh), mesh.complex
    if path.suffix.lower() != ".vtu":
        raise ValueError(f"Expected a file name ending in .vtu, got {path}.")
    if not 0 <= complex.dim <= 3:
        raise ValueError(f"Expected a mesh of dimension 0 to 3 for VTU, got {complex.dim}.")
    named = named_cochains(complex, cochains, complex.dim)

    cells = {}
    for k in range(complex.dim, -1, -1):
        rows = complex.simplices(k)
        if k == 0 or all(cochain.degree != k for cochain in named.values()):
            rows = np.delete(rows, complex._host_level(k + 1).faces.ravel(), axis=0)
        if len(rows):
            cells[k] = rows
    point_data = {}
    cell_data = {"dim": [np.full(len(rows), k, np.uint8) for k, rows in cells.items()]}
    for name, cochain in named.items():
        values = _components(cochain, name)
        if cochain.degree == 0:
            point_data[_as_xml(name)] = spread = _missing(len(points), values)
            spread[complex.vertices] = values
        else:
            cell_data[_as_xml(name)] = [
                values if k == cochain.degree else _missing(len(rows), values)
                for k, rows in cells.items()
            ]

    meshio = require("meshio", extra="meshes")
    blocks = [(_CELL_TYPES[k], rows) for k, rows in cells.items()]
    grid = meshio.Mesh(points, blocks, point_data, cell_data)
    with replacing(path) as draft:
        meshio.vtu.write(draft, grid)


def _components(cochain: Cochain, name: str) -> HostArray:
    values = machine_numbers(cochain.values)
    if values.dtype.kind == "c":
        raise TypeError(f"Expected real values in {name!r}. Write its two parts separately.")
    return (values.reshape(len(values), -1) if values.ndim > 1 else values).astype(np.float64)


def _missing(count: int, like: HostArray) -> HostArray:
    return np.full((count, *like.shape[1:]), np.nan)


def _as_xml(name: str) -> str:
    """meshio writes names into the XML unescaped, and in the locale's encoding."""
    if not name or not name.isprintable() or name == "dim":
        raise ValueError(f'Expected a printable name other than "dim" for a cochain, got {name!r}.')
    return html.escape(name).encode("ascii", "xmlcharrefreplace").decode()
