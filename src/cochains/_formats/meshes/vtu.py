"""Writing a mesh with its cochains for ParaView."""

import base64
import html
import itertools
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, to_numpy
from cochains._base.checks import instance
from cochains._base.storage import replacing
from cochains._complex.cochain import Cochain
from cochains._complex.curved import own_node_rows
from cochains._complex.lagrange import all_nodes, inner_nodes
from cochains._complex.mesh import Mesh
from cochains._complex.rows import find_rows
from cochains._converters.values import cochain_on, machine_numbers, points_in_space
from cochains._forms.cells import Cells
from cochains._forms.exterior import star_components
from cochains._forms.form import FormLike, components_at
from cochains._forms.integration import form_on, integrate

from .groups import REGION_PREFIX
from .layouts import CELL_NAMES, VTK, node_places

Field: TypeAlias = Cochain | FormLike | Mapping[str, float] | Array

_CELL_TYPES = np.array([[1, 3, 5, 10], [1, 21, 22, 24], [1, 68, 69, 71]], np.uint8)
"""VTK's numbers for the simplices of dimension 0 to 3: straight, quadratic, and of any order."""
_BLOCK = 1 << 20


def write_vtu(
    path: str | os.PathLike[str], mesh: Mesh, cochains: Mapping[str, Field] | None = None
) -> None:
    """Write a mesh and its fields as a VTK unstructured grid, all or nothing.

    The cells are the simplices that are no face of another, and all those that carry a cochain or
    make up a region, each in its own order, orientation and curved shape. The cell array `dim`
    tells them apart, and `region:NAME` marks each region.

    Args:
        path: Ends in `.vtu`. A file that is there already is replaced.
        mesh: Of dimension at most 3, in at most 3 coordinates, on any backend.
        cochains: Fields by name. A cochain of degree 0 becomes point data, and one of degree k
            cell data that is NaN on the cells of other dimensions. Channels become components. A
            form gives its values: a function at the points, and any other at the centres of the
            top simplices, where 1-forms and 2-forms are vectors in R³. An array has a row for each
            top simplex or for each vertex, and a mapping a number for each of some regions.

    Examples:
        >>> triangle = cc.Mesh([[0, 1, 2]], np.eye(3))
        >>> cc.io.write_vtu("heat.vtu", triangle, {"heat": [1, 2, 3], "error": [0.25]})
        >>> cc.read_mesh("heat.vtu").complex.counts
        (3, 3, 1)
    """
    path, points, complex = Path(path), points_in_space(mesh), mesh.complex
    if path.suffix.lower() != ".vtu":
        raise ValueError(f"Expected a file name ending in .vtu, got {path}.")
    if not 0 <= complex.dim <= 3:
        raise ValueError(f"Expected a mesh of dimension 0 to 3 for VTU, got {complex.dim}.")
    fields = {} if cochains is None else cochains
    if not isinstance(fields, Mapping):
        raise TypeError(
            f'Expected cochains by name, such as {{"flow": c}}, got {type(cochains).__name__}.'
        )
    for name in [*fields, *mesh.regions]:
        if not instance(name, str, "a field's name").isprintable():
            raise ValueError(f"Expected a printable name for a field or a region, got {name!r}.")
    if taken := [name for name in fields if name in ("", "dim") or name.startswith(REGION_PREFIX)]:
        raise ValueError(f'Expected a name other than "dim" or "region:…", got {taken[0]!r}.')
    named = {name: _as_cochain(field, mesh, name) for name, field in fields.items()}

    cells = _written_simplices(mesh, {cochain.degree for cochain in named.values()} - {0})
    nodes = [_nodes_in_vtk_order(mesh, k, positions) for k, positions in cells.items()]
    counts = list(map(len, nodes))
    dims = np.repeat(list(cells), counts)
    point_data: dict[str, HostArray] = {}
    cell_data: dict[str, HostArray] = {"dim": dims.astype(np.uint8)}
    for name, cochain in named.items():
        values, on_points = _components(cochain.values, name), cochain.degree == 0
        spread = np.full((len(points if on_points else dims), *values.shape[1:]), np.nan)
        spread[complex.vertices if on_points else dims == cochain.degree] = values
        if on_points:
            _fill_inner_nodes(spread, fields[name], mesh)
        (point_data if on_points else cell_data)[name] = spread

    sections = {
        "Points": {"Points": points}.items(),
        "Cells": {
            "connectivity": np.concatenate([rows.ravel() for rows in nodes], dtype=np.int64),
            "offsets": np.cumsum(np.repeat([rows.shape[1] for rows in nodes], counts)),
            "types": _CELL_TYPES[min(mesh.order, 3) - 1, dims],
        }.items(),
        "PointData": point_data.items(),
        "CellData": itertools.chain(cell_data.items(), _region_arrays(mesh, cells)),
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
            file.writelines([f"<{tag}>\n", *itertools.starmap(_data_array, arrays), f"</{tag}>\n"])
        file.write("</Piece>\n</UnstructuredGrid>\n</VTKFile>\n")


def _written_simplices(mesh: Mesh, whole_dims: set[int]) -> dict[int, HostArray]:
    """The positions of the simplices that become cells, from the top dimension down."""
    cells = {}
    for k in range(mesh.complex.dim, -1, -1):
        is_written = (mesh.complex._coface_counts(k) == 0) | (k in whole_dims)
        for name in mesh.regions:
            is_written[mesh.regions.positions(name, k)] = True
        if is_written.any():
            cells[k] = np.flatnonzero(is_written)
    return cells


def _nodes_in_vtk_order(mesh: Mesh, k: int, positions: HostArray) -> HostArray:
    if mesh.order == 1 or k == 0:
        return mesh.complex.simplices(k)[positions]
    places = node_places(VTK, CELL_NAMES[k, k + 1], mesh.order)
    columns = find_rows(all_nodes(k, mesh.order)[:, 1:], places)
    return to_numpy(own_node_rows(mesh, k, positions))[:, columns]


def _region_arrays(mesh: Mesh, cells: dict[int, HostArray]) -> Iterator[tuple[str, HostArray]]:
    for name in mesh.regions:
        signs = {k: np.zeros(len(positions), np.int8) for k, positions in cells.items()}
        for k, table in mesh.regions._tables_of(name).items():
            signs[k][cells[k].searchsorted(table[:, 0])] = table[:, 1]
        yield REGION_PREFIX + name, np.concatenate(list(signs.values()))


def _as_cochain(field: Field, mesh: Mesh, name: str) -> Cochain:
    complex, dim = mesh.complex, mesh.complex.dim
    if isinstance(field, FormLike):
        return _sampled(field, mesh)
    if isinstance(field, Mapping):
        return _by_region(field, mesh)
    if hasattr(field, "complex"):
        return cochain_on(complex, field, repr(name), dim)
    values = as_array(field, repr(name))
    degrees = [k for k in {0, dim} if tuple(values.shape[:1]) == (complex.count(k),)]
    if len(degrees) != 1:
        raise ValueError(
            f"Expected {name!r} to have a row either for each of the {complex.count(dim)} top "
            f"simplices or for each of the {complex.count(0)} vertices, got shape "
            f"{tuple(values.shape)}. Say which simplices are meant with Cochain(mesh, k, values)."
        )
    return Cochain(complex, degrees[0], values)


def _by_region(numbers: Mapping[str, float], mesh: Mesh) -> Cochain:
    """NaN outside the regions; where they overlap, the last one counts."""
    dims = {max(mesh.regions._tables_of(region)) for region in numbers}
    if len(dims) != 1:
        raise ValueError(f"Expected regions of one dimension in a field, got {list(numbers)}.")
    values = np.full(mesh.complex.count(k := dims.pop()), np.nan)
    for region, number in numbers.items():
        values[mesh.regions.positions(region, k)] = _components(as_array(number, region), region)
    return Cochain(mesh, k, values)


def _sampled(field: FormLike, mesh: Mesh) -> Cochain:
    form, dim = form_on(field, mesh), mesh.complex.dim
    if not form.degree:
        return integrate(form, mesh, exact_to=0)
    centres = Cells.of(mesh, dim).at(np.full((1, dim + 1), 1 / (dim + 1)))
    values, n = machine_numbers(components_at(form, centres))[0], form.ambient_dim
    if form.degree == n > 1:
        return Cochain(mesh, dim, values[..., 0])
    vectors = values if form.degree == 1 else star_components(values, 2, 3)
    return Cochain(mesh, dim, np.pad(vectors, [(0, 0)] * (values.ndim - 1) + [(0, 3 - n)]))


def _fill_inner_nodes(on_points: HostArray, field: Field, mesh: Mesh) -> None:
    """A function is evaluated at the nodes of curved cells, and other values are interpolated."""
    for k in mesh._nodes:
        weights = inner_nodes(k, mesh.order) / mesh.order
        rows = to_numpy(own_node_rows(mesh, k, np.arange(mesh.complex.count(k)))).T
        if isinstance(field, FormLike):
            found = to_numpy(components_at(field.as_form(), Cells.of(mesh, k).at(weights)))
        else:
            found = np.tensordot(weights, on_points[rows[: k + 1]], 1)
        inner = rows[-len(weights) :]
        on_points[inner] = found.reshape(*inner.shape, *on_points.shape[1:])


def _components(values: Array, name: str) -> HostArray:
    host = machine_numbers(values)
    if host.dtype.kind == "c":
        raise TypeError(f"Expected real values in {name!r}. Write its two parts separately.")
    return (host.reshape(len(host), -1) if host.ndim > 1 else host).astype(np.float64)


def _data_array(name: str, values: HostArray) -> str:
    data = values.astype(values.dtype.newbyteorder("<")).tobytes()
    blocks = [zlib.compress(data[i : i + _BLOCK], 1) for i in range(0, len(data), _BLOCK)]
    header = np.array([len(blocks), _BLOCK, len(data) % _BLOCK, *map(len, blocks)], "<u8")
    text = (base64.b64encode(header.tobytes()) + base64.b64encode(b"".join(blocks))).decode()
    kind = values.dtype.name.title().replace("Ui", "UI")
    width = f' NumberOfComponents="{values.shape[1]}"' if values.ndim > 1 else ""
    start = f'<DataArray type="{kind}" Name="{html.escape(name)}"{width} format="binary">'
    return f"{start}\n{text}\n</DataArray>\n"
