"""The polygon file format (Turk, 1994), in text and binary."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.storage import replacing
from cochains._complex.mesh import Mesh
from cochains._complex.rows import starts_of
from cochains._converters.values import points_in_space

from .listing import ListedCells, Listing, Shape, cells_of, declared, in_space, joined, table_cells
from .records import (
    Column,
    Element,
    Property,
    Tables,
    read_lines,
    read_stream,
    refuse_further_faces,
)
from .words import CutShortError, integers, lines_of, plain, reals, shown, without_mark

_NAMES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
_NAMES |= {"f4": "float", "f8": "double", "i8": "long", "u8": "ulong", "f2": "half"}
_TYPES = {name: code for code, old in _NAMES.items() for name in (old, np.dtype(code).name)}
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_SOLIDS = {4: Shape.TETRAHEDRON, 5: Shape.PYRAMID, 6: Shape.PRISM, 8: Shape.PRISM}


def read_ply(content: bytes, fields: bool = False) -> Listing:
    """The faces, then any strips, edges and solids."""
    content = without_mark(content)
    first = re.match(rb"(?i)\s*ply[ \t]*(\r*\n|\r)?", content)
    if not first:
        raise ValueError(f"it starts with {shown(content[:20])}, not with 'ply'")
    # Binary data may start with the byte of a line break, so the first line says which is used.
    ending = rb"\r" if first[1] == b"\r" else rb"\r*\n"
    last = re.search(rb"(?i)[\r\n][ \t]*end_header[ \t]*(?:" + ending + rb"|\Z)", content)
    if not last:
        raise CutShortError("its header has no end_header line")
    order, elements = _header(content[: last.start()].decode(errors="replace"))
    if order == "=":
        words, lines = lines_of(plain(content[last.end() :]))
        tables, spare = read_lines(words, lines, elements)
        refuse_further_faces(words, lines, spare)
    else:
        tables, end = read_stream(content, last.end(), elements)
        spare = len(content[end:].strip(b"\0\x1a \t\r\n"))
        if spare and _is_face(content, end, elements):
            raise ValueError("more faces follow than its header announces")
    unit = "line(s)" if order == "=" else "byte(s)"
    notes = [f"ignored {spare:,} {unit} beyond what its header announces"] if spare else []

    vertex = tables.pop("vertex", None) or tables.pop("vertices", {})
    named = {name.lower(): column for name, column in vertex.items() if column.sizes is None}
    if not {"x", "y"} <= named.keys():
        raise ValueError("it has no vertices with the properties x, y and z")
    points = np.column_stack([_coordinates(named[axis]) for axis in "xyz" if axis in named])
    face = tables.pop("face", None) or tables.pop("faces", {})
    cells = joined([*_faces(face), *_other_cells(tables)])
    point_fields, cell_fields = (_fields(table) if fields else {} for table in (vertex, face))
    return Listing(in_space(points), cells, point_fields, cell_fields, notes=notes)


def _is_face(content: bytes, position: int, elements: list[Element]) -> bool:
    """Whether one more row of the last element stands here, and names three or more vertices."""
    if not elements:
        return False
    try:
        (row,) = read_stream(content, position, [elements[-1]._replace(length=1)])[0].values()
        found = _vertex_lists(row)
    except ValueError:
        return False
    return bool(
        found and found[0][0] >= 3 and 0 <= min(found[1]) < max(found[1]) < elements[0].length
    )


def _header(text: str) -> tuple[str, list[Element]]:
    stated = re.search(r"(?i)[\r\n]\s*format\s+(\S+)", text)
    if not stated or stated[1].lower() not in _ORDERS:
        raise ValueError(f"its header names none of the formats {', '.join(_ORDERS)}")
    order = _ORDERS[stated[1].lower()]
    types = {name: np.dtype(order + code) for name, code in _TYPES.items()}
    elements: list[Element] = []
    for line in re.split(r"[\r\n]+", text):
        match line.lower().split():
            case ["element", name, count] if count.isdecimal():
                elements.append(Element(name, declared(int(count)), []))
            case ["property", "list", counter, kind, _, *_] if elements and (
                {counter, kind} <= types.keys()
            ):
                name = line.split(None, 4)[4].strip()
                elements[-1].properties.append(Property(name, types[kind], types[counter]))
            case ["property", kind, _, *_] if elements and kind in types:
                elements[-1].properties.append(
                    Property(line.split(None, 2)[2].strip(), types[kind])
                )
            case ["element" | "property", *_]:
                raise ValueError(f"its header has the malformed line {line.strip()[:80]!r}")
    elements = [element for element in elements if element.length]
    if len({element.name for element in elements}) < len(elements):
        raise ValueError("its header has two elements of one name")
    return order, elements


def _coordinates(column: Column) -> HostArray:
    return column.values() if column.dtype.kind == "f" else reals(column.raw())


def _vertex_lists(table: Mapping[str, Column]) -> tuple[HostArray, HostArray] | None:
    """The sizes and the entries of the property that names vertices."""
    for name, column in table.items():
        if column.sizes is not None and re.fullmatch(
            r"(?i)vert(ex|ices)?_?(ind.*|ids?)?|indices", name
        ):
            return column.sizes, integers(column.raw())
    return None


def _faces(table: Mapping[str, Column]) -> list[ListedCells]:
    if not table:
        return []
    lists = [c for c in table.values() if c.sizes is not None and c.dtype.kind != "f"]
    found = _vertex_lists(table) or (lists and _vertex_lists({"vertices": lists[0]}))
    if not found:
        raise ValueError("its faces have no list of vertices, such as vertex_indices")
    return [cells_of(Shape.POLYGON, *found)]


def _other_cells(tables: Tables) -> list[ListedCells]:
    parts = []
    for name, table in tables.items():
        lists = _vertex_lists(table)
        if name == "edge" and not lists:
            ends = [
                c for key, c in table.items() if re.fullmatch(r"v(ertex)?_?\d|source|target", key)
            ]
            if len(ends) == 2:
                edges = np.column_stack([integers(end.raw()) for end in ends])
                parts.append(table_cells(Shape.PATH, edges))
            else:
                raise ValueError("its edges have no properties vertex1 and vertex2")
        elif not lists or name == "range_grid":
            continue
        elif name == "tristrips":
            parts.append(_strips(*lists))
        elif name in ("edge", "line", "polyline"):
            parts.append(cells_of(Shape.PATH, *lists))
        elif name in ("tetra", "voxel", "cell") and np.isin(lists[0], list(_SOLIDS)).all():
            shapes = np.select([lists[0] == size for size in _SOLIDS], list(_SOLIDS.values()))
            parts.append(cells_of(shapes, *lists))
        else:
            raise ValueError(f"it has cells of the kind {name!r}, which are not read")
    return parts


def _strips(sizes: HostArray, entries: HostArray) -> ListedCells:
    """Within a list, -1 ends one strip and starts the next."""
    is_corner = entries != -1
    starts = np.append(starts_of(sizes), np.flatnonzero(~is_corner))
    strips = np.cumsum(np.bincount(starts, minlength=len(entries)))[: len(entries)]
    lengths = np.bincount(strips[is_corner])
    return cells_of(Shape.STRIP, lengths[lengths > 0], entries[is_corner])


def _fields(table: Mapping[str, Column]) -> dict[str, HostArray]:
    found = {}
    for name, column in table.items():
        if column.sizes is None and name not in ("x", "y", "z"):
            with contextlib.suppress(ValueError):
                found[name] = column.values()
    return found


def write_ply(
    path: str | os.PathLike[str], mesh: Mesh, fields: Mapping[int, Mapping[str, HostArray]]
) -> None:
    """Write the triangles of a mesh as binary PLY, all or nothing.

    `fields[k]` has, by name, a number for each point (k = 0) or each triangle (k = 2). Viewers
    take uint8 fields called red, green and blue as colours.
    """
    points, triangles = points_in_space(mesh), mesh.complex.simplices(2).astype("<i4")
    corners = {"count": np.full(len(triangles), 3, np.uint8), "vertex_indices": triangles}
    elements = [(0, "vertex", dict(zip("xyz", points.T, strict=True))), (2, "face", corners)]
    header, body = ["ply", "format binary_little_endian 1.0"], []
    for k, element, own in elements:
        count, extra = len(next(iter(own.values()))), fields.get(k, {})
        for name, values in extra.items():
            if not re.fullmatch(r"[!-~]+", name) or name in own or np.shape(values) != (count,):
                raise ValueError(
                    f"Expected {count} values under a new name of ASCII characters without spaces, "
                    f"got shape {np.shape(values)} under {name!r}."
                )
        columns = {name: _storable(values) for name, values in {**own, **extra}.items()}
        header.append(f"element {element} {count}")
        header += ["property list uchar int vertex_indices"] * (k == 2)
        header += [
            f"property {_NAMES[values.dtype.str[1:]]} {name}"
            for name, values in columns.items()
            if k != 2 or name in extra
        ]
        rows = np.empty(count, [(name, v.dtype, v.shape[1:]) for name, v in columns.items()])
        for name, values in columns.items():
            rows[name] = values
        body.append(rows.tobytes())
    with replacing(Path(path)) as draft:
        Path(draft).write_bytes(b"".join(["\n".join([*header, "end_header\n"]).encode(), *body]))


def _storable(values: HostArray) -> HostArray:
    """In one of the types that every reader of PLY knows."""
    values = np.asarray(values)
    if values.dtype in (np.uint8, np.bool_):
        return values.astype("u1")
    fits = values.dtype.kind in "iu" and (values == values.astype("i4")).all()
    return values.astype("<i4" if fits else "<f8")
