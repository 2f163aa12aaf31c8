"""Writing a mesh with its cochains for ParaView."""

import base64
import html
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.storage import replacing
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._converters.values import machine_numbers, named_cochains, points_in_space
from cochains._forms.cells import Cells
from cochains._forms.exterior import star_components
from cochains._forms.form import FormLike, components_at
from cochains._forms.integration import form_on, integrate

_CELL_TYPES = (1, 3, 5, 10)
"""VTK's numbers for the simplices of dimension 0 to 3."""
_BLOCK = 1 << 20


def write_vtu(
    path: str | os.PathLike[str], mesh: Mesh, cochains: Mapping[str, Any] | None = None
) -> None:
    """Write a mesh and its cochains as a VTK unstructured grid, all or nothing.

    The cells are the simplices that are no face of another, and all those that carry a cochain,
    each in its own order and orientation. The cell array `dim` tells them apart.

    Args:
        path: Ends in `.vtu`. A file that is there already is replaced.
        mesh: Of dimension at most 3, in at most 3 coordinates, on any backend.
        cochains: By name. Degree 0 becomes point data, and degree k cell data that is NaN on the
            cells of other dimensions. Channels become components. A form gives its values: a
            function at the vertices, and any other at the centres of the top simplices, where
            1-forms and 2-forms are vectors in R³.

    Examples:
        >>> triangle = cc.Mesh([[0, 1, 2]], np.eye(3))
        >>> cc.io.write_vtu("heat.vtu", triangle, {"heat": cc.Cochain(triangle, 0, [1, 2, 3])})
        >>> cc.read_mesh("heat.vtu").complex.counts
        (3, 3, 1)
    """
    path, points, complex = Path(path), points_in_space(mesh), mesh.complex
    if path.suffix.lower() != ".vtu":
        raise ValueError(f"Expected a file name ending in .vtu, got {path}.")
    if not 0 <= complex.dim <= 3:
        raise ValueError(f"Expected a mesh of dimension 0 to 3 for VTU, got {complex.dim}.")
    if isinstance(cochains, Mapping):
        cochains = {name: _sampled(field, mesh) for name, field in cochains.items()}
    named = named_cochains(complex, cochains, complex.dim)

    cells = {}
    for k in range(complex.dim, -1, -1):
        rows = complex.simplices(k)
        if k == 0 or all(cochain.degree != k for cochain in named.values()):
            rows = np.delete(rows, complex._host_level(k + 1).faces.ravel(), axis=0)
        if len(rows):
            cells[k] = rows
    dims = np.repeat(list(cells), list(map(len, cells.values())))
    point_data: dict[str, HostArray] = {}
    cell_data: dict[str, HostArray] = {"dim": dims.astype(np.uint8)}
    for name, cochain in named.items():
        if not name or not name.isprintable() or name == "dim":
            raise ValueError(
                f'Expected a printable name other than "dim" for a field, got {name!r}.'
            )
        values, on_points = _components(cochain, name), cochain.degree == 0
        spread = np.full((len(points if on_points else dims), *values.shape[1:]), np.nan)
        spread[complex.vertices if on_points else dims == cochain.degree] = values
        (point_data if on_points else cell_data)[name] = spread

    sections = {
        "Points": {"Points": points},
        "Cells": {
            "connectivity": np.concatenate([rows.ravel() for rows in cells.values()]),
            "offsets": np.cumsum(dims + 1),
            "types": np.array(_CELL_TYPES, np.uint8)[dims],
        },
        "PointData": point_data,
        "CellData": cell_data,
    }
    with (
        replacing(path) as draft,
        draft.open("w", encoding="ascii", errors="xmlcharrefreplace") as file,
    ):
        file.write(
            '<?xml version="1.0"?>\n<VTKFile type="UnstructuredGrid" version="1.0" '
            'byte_order="LittleEndian" header_type="UInt64" compressor="vtkZLibDataCompressor">\n'
            "<UnstructuredGrid>\n"
            f'<Piece NumberOfPoints="{len(points)}" NumberOfCells="{len(dims)}">\n'
        )
        for tag, arrays in sections.items():
            file.writelines(
                [f"<{tag}>\n", *map(_data_array, arrays, arrays.values()), f"</{tag}>\n"]
            )
        file.write("</Piece>\n</UnstructuredGrid>\n</VTKFile>\n")


def _sampled(field: Any, mesh: Mesh) -> Any:
    if not isinstance(field, FormLike):
        return field
    form, dim = form_on(field, mesh), mesh.complex.dim
    if not form.degree:
        return integrate(form, mesh, exact_to=0)
    centres = Cells.of(mesh, dim).at(np.full((1, dim + 1), 1 / (dim + 1)))
    values, n = machine_numbers(components_at(form, centres))[0], form.ambient_dim
    if form.degree == n > 1:
        return Cochain(mesh, dim, values[..., 0])
    vectors = values if form.degree == 1 else star_components(values, 2, 3)
    return Cochain(mesh, dim, np.pad(vectors, [(0, 0)] * (values.ndim - 1) + [(0, 3 - n)]))


def _components(cochain: Cochain, name: str) -> HostArray:
    values = machine_numbers(cochain.values)
    if values.dtype.kind == "c":
        raise TypeError(f"Expected real values in {name!r}. Write its two parts separately.")
    return (values.reshape(len(values), -1) if values.ndim > 1 else values).astype(np.float64)


def _data_array(name: str, values: HostArray) -> str:
    data = values.astype(values.dtype.newbyteorder("<")).tobytes()
    blocks = [zlib.compress(data[i : i + _BLOCK], 1) for i in range(0, len(data), _BLOCK)]
    header = np.array([len(blocks), _BLOCK, len(data) % _BLOCK, *map(len, blocks)], "<u8")
    text = (base64.b64encode(header.tobytes()) + base64.b64encode(b"".join(blocks))).decode()
    kind = values.dtype.name.title().replace("Ui", "UI")
    width = f' NumberOfComponents="{values.shape[1]}"' if values.ndim > 1 else ""
    start = f'<DataArray type="{kind}" Name="{html.escape(name)}"{width} format="binary">'
    return f"{start}\n{text}\n</DataArray>\n"
