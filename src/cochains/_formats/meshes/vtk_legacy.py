"""VTK's legacy format, in text and binary: all five kinds of data set, up to version 5.1."""

import contextlib
import math
import re
import urllib.parse
from collections.abc import Iterator

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.rows import starts_of
from cochains._formats.text import composed

from .groups import may_be_label
from .listing import (
    NO_FACES,
    ListedCells,
    Listing,
    Shape,
    Typed,
    cells_of,
    declared,
    joined,
    table_cells,
)
from .vtk_cells import (
    POLY_DATA,
    POLYHEDRON,
    counted_lists,
    sizes_between,
    streamed_faces,
    typed_cells,
    vtk_layout,
    with_ghosts_hidden,
)
from .words import CutShortError, Stream, integers, reals, typed, whole_number, without_mark

_CODES = {"char": "i1", "short": "i2", "int": "i4", "long": "i8", "long_long": "i8"}
_CODES |= {f"unsigned_{name}": "u" + code[1] for name, code in _CODES.items()}
_CODES |= {"signed_char": "i1", "float": "f4", "double": "f8", "vtkidtype": "i4"}
_CODES |= {f"vtktype{np.dtype(code).name}": code for code in _CODES.values()}
_SECTIONS = ("vertices", "lines", "polygons", "triangle_strips")
_WIDTHS = {"vectors": 3, "normals": 3, "tensors": 9, "tensors6": 6}
_WIDTHS |= {"global_ids": 1, "pedigree_ids": 1, "edge_flags": 1}
_WORD = re.compile(rb"\s*+(?:#[^\n]*+\s*+)*+(\S+)")
_LINE = re.compile(rb"[^\n]*\n?")


class _Scanner:
    """Keywords in text, between arrays in text or binary."""

    def __init__(self, content: bytes, position: int, binary: bool) -> None:
        self.content, self.position, self.binary = content, position, binary

    def peek(self) -> str:
        found = _WORD.match(self.content, self.position)
        return found[1].decode(errors="replace").lower() if found else ""

    def word(self) -> str:
        if not (found := _WORD.match(self.content, self.position)):
            raise CutShortError("it ends within the heading of a section")
        self.position = found.end()
        return found[1].decode(errors="replace")

    def count(self) -> int:
        return whole_number(self.word())

    def line(self) -> bytes:
        found = _LINE.match(self.content, self.position)
        assert found
        self.position = found.end()
        return found[0]

    def array(self, count: int, kind: str, what: str, width: int = 1) -> HostArray:
        """`count` tuples of words or numbers, end to end, which stand below the current line."""
        kind, count = kind.lower(), count * width
        if self.binary or "string" in kind or kind == "variant":
            self.line()
        if "string" in kind or kind == "variant":
            values = np.array(list(self._strings(count, self.binary and kind != "variant")), object)
        elif not self.binary:
            *words, rest = (self.content[self.position :] + b" .").split(None, max(count, 0))
            values = Stream(np.fromiter(words, object, len(words))).take(count, "u1", what)
            self.position = len(self.content) + 2 - len(rest)
        else:
            stream = Stream(self.content, self.position, ">")
            if kind == "bit":
                values = np.unpackbits(stream.take(-(-count // 8), "u1", what))[:count]
            else:
                values = stream.take(count, _dtype(kind), what)
            self.position = stream.position
        if self.peek() == "metadata":
            self._skip_metadata(width if count else 0)
        return values

    def _strings(self, count: int, binary: bool) -> Iterator[bytes]:
        for _ in range(count):
            if self.position >= len(self.content):
                raise CutShortError("it ends within an array of strings")
            if binary:
                # The top two bits say how many bytes hold the length.
                head = 8 >> (self.content[self.position] >> 6)
                stated = int.from_bytes(self.content[self.position : self.position + head], "big")
                start = self.position + head
                self.position = start + stated % (1 << 8 * head - 2)
                yield self.content[start : self.position]
            else:
                yield self.line().strip()

    def _skip_metadata(self, width: int) -> None:
        """It ends with an empty line; but a component without a name has an empty line too."""
        self.word(), self.line()
        while line := self.line().strip():
            for _ in range(width if line.upper() == b"COMPONENT_NAMES" else 0):
                self.line()


def _dtype(kind: str) -> np.dtype[np.generic]:
    if kind.lower() not in _CODES:
        raise ValueError(f"it has an array of the unknown type {kind[:40]!r}")
    return np.dtype(_CODES[kind.lower()])


def read_vtk_legacy(content: bytes, fields: bool = False) -> Listing:
    content = without_mark(content)
    start = re.search(
        rb"(?i)[\r\n]\s*(ascii|binary)\s+(?:#.*\s+)*dataset\s+(\w+)\s", content[:4096]
    )
    if not start:
        raise ValueError("it has no lines ASCII or BINARY and DATASET, or is cut short")
    scanner = _Scanner(content, start.end(), start[1].lower() == b"binary")
    arrays: dict[str, HostArray] = {}
    lists: dict[str, tuple[HostArray, HostArray]] = {}
    while (key := scanner.peek()).strip("\0\x1a") not in ("", "point_data", "cell_data"):
        scanner.word()
        if key in ("points", "x_coordinates", "y_coordinates", "z_coordinates"):
            count, kind = declared(scanner.count()), scanner.word()
            values = scanner.array(count, kind, key.upper(), 3 if key == "points" else 1)
            arrays[key] = typed(values, _dtype(kind)) if _dtype(kind).kind == "f" else reals(values)
        elif key in ("cells", *_SECTIONS):
            lists[key] = _lists(scanner, key.upper())
        elif key == "cell_types":
            arrays[key] = integers(scanner.array(declared(scanner.count()), "int", key.upper()))
        elif key in ("dimensions", "origin", "spacing", "aspect_ratio", "extent"):
            words = [scanner.word().encode() for _ in range(6 if key == "extent" else 3)]
            arrays["spacing" if key == "aspect_ratio" else key] = reals(np.array(words, object))
        elif key == "field":
            list(_field(scanner))
        else:
            raise ValueError(
                f"it has {key[:40]!r} in place of a keyword: a count before it is wrong, or the "
                "file is cut short"
            )
    listing = _geometry(start[2].decode().lower(), arrays, lists)
    point_fields, cell_fields = _attributes(scanner, listing, fields)
    listing = listing._replace(point_fields=point_fields, cell_fields=cell_fields)
    is_from_gmsh = b"Created by Gmsh" in content[: start.start()]
    return with_ghosts_hidden(listing)._replace(is_from_gmsh=is_from_gmsh)


def _lists(scanner: _Scanner, what: str) -> tuple[HostArray, HostArray]:
    count, entries = declared(scanner.count()), scanner.count()
    if scanner.peek() != "offsets":
        return counted_lists(integers(scanner.array(entries, "int", what)), 0, count)
    scanner.word()
    sizes = sizes_between(integers(scanner.array(count, scanner.word(), what))[1:], entries)
    scanner.word()
    return sizes, integers(scanner.array(entries, scanner.word(), what))[: sizes.sum()]


def _geometry(
    kind: str, arrays: dict[str, HostArray], lists: dict[str, tuple[HostArray, HostArray]]
) -> Listing:
    points, faces = arrays.get("points", np.zeros(0)).reshape(-1, 3), NO_FACES
    with_nodes = None
    if kind in ("structured_points", "structured_grid", "rectilinear_grid"):
        return _grid(kind, arrays, points)
    if kind not in ("polydata", "unstructured_grid"):
        raise ValueError(f"it holds a data set of the kind {kind.upper()}, which is no mesh")
    sections = zip(_SECTIONS, POLY_DATA.values(), strict=True)
    parts = [cells_of(shape, *lists[key]) for key, shape in sections if key in lists]
    if "cells" in lists:
        if "cell_types" not in arrays and len(lists["cells"][0]):
            raise CutShortError("it has CELLS but no CELL_TYPES")
        (sizes, nodes), types = lists["cells"], arrays.get("cell_types", np.zeros(0, np.int64))
        cells, with_nodes = typed_cells(types, sizes, nodes), ListedCells(types, sizes, nodes)
        owners = np.flatnonzero(types == POLYHEDRON)
        faces = streamed_faces(owners, starts_of(sizes)[owners], nodes)
        kept = np.repeat(types != POLYHEDRON, cells.sizes)
        parts.insert(
            0, ListedCells(cells.shapes, cells.sizes * (types != POLYHEDRON), cells.corners[kept])
        )
    return Listing(
        points, joined(parts), faces=faces, typed=with_nodes and Typed(with_nodes, vtk_layout)
    )


def _grid(kind: str, arrays: dict[str, HostArray], points: HostArray) -> Listing:
    """Points in rows along x, and the segments, quadrilaterals or hexahedra between them."""
    if "extent" in arrays:
        first, last = integers(arrays["extent"]).reshape(3, 2).T
    else:
        first, last = np.zeros(3, np.int64), integers(arrays.get("dimensions", np.zeros(3))) - 1
    shape = [declared(size) for size in last - first + 1]
    count = declared(math.prod(shape))
    if kind != "structured_grid":
        origin, spacing = arrays.get("origin", np.zeros(3)), arrays.get("spacing", np.ones(3))
        axes = [origin[i] + spacing[i] * np.arange(first[i], last[i] + 1) for i in range(3)]
        if kind == "rectilinear_grid":
            axes = [arrays.get(f"{axis}_coordinates", np.zeros(0)) for axis in "xyz"]
        if list(map(len, axes)) == shape:
            points = np.stack(np.meshgrid(*axes[::-1], indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    if len(points) != count or not count:
        raise ValueError(f"its points do not fill its DIMENSIONS {shape}, or it is cut short")
    numbers = np.arange(count).reshape(shape[::-1]).squeeze()
    steps = [step // numbers.itemsize for step in numbers.strides[::-1]]
    around = [
        (0, 0, 0),
        (1, 0, 0),
        (1, 1, 0),
        (0, 1, 0),
        (0, 0, 1),
        (1, 0, 1),
        (1, 1, 1),
        (0, 1, 1),
    ]
    offsets = np.array(around)[: 2**numbers.ndim, : numbers.ndim] @ np.array(steps, np.int64)
    table = numbers[(slice(-1),) * numbers.ndim].reshape(-1, 1) + offsets
    cell = (Shape.POINTS, Shape.PATH, Shape.POLYGON, Shape.PRISM)[numbers.ndim]
    return Listing(points, table_cells(cell, table))


_Array = tuple[str, str, int, HostArray]
"""A name, a type, the number of components, and the values."""


def _field(scanner: _Scanner) -> Iterator[_Array]:
    scanner.word()
    for _ in range(scanner.count()):
        if (name := scanner.word()) != "NULL_ARRAY":
            width, count, kind = scanner.count(), scanner.count(), scanner.word()
            yield name, kind, width, scanner.array(count, kind, repr(name), width)


def _attribute(scanner: _Scanner, key: str, count: int) -> Iterator[_Array]:
    if key == "field":
        yield from _field(scanner)
        return
    name = scanner.word()
    colour = "unsigned_char" if scanner.binary else "float"
    if key == "scalars":
        kind, stated = scanner.word(), scanner.line().split()
        width = whole_number(stated[0]) if stated else 1
        if scanner.peek() == "lookup_table":
            scanner.word(), scanner.word()
        else:
            scanner.position -= 1
    elif key == "texture_coordinates":
        width, kind = scanner.count(), scanner.word()
    elif key == "color_scalars":
        width, kind = scanner.count(), colour
    elif key == "lookup_table":
        count, width, kind = scanner.count(), 4, colour
    elif key in _WIDTHS:
        width, kind = _WIDTHS[key], scanner.word()
    else:
        raise ValueError(f"it has the unknown attribute {key!r}")
    values = scanner.array(count, kind, repr(name), width)
    if key != "lookup_table":
        yield name, kind, width, values


def _texts(values: HostArray, scanner: _Scanner) -> HostArray:
    """A file in text writes a space as %20."""
    decode = bytes.decode if scanner.binary else urllib.parse.unquote
    return np.array([composed(decode(value)) for value in values], str)


def _attributes(scanner: _Scanner, listing: Listing, wanted: bool) -> list[dict[str, HostArray]]:
    """The fields on points and on cells: all if `wanted`, and otherwise those that may be labels.

    Only the end of the file within one is an error.
    """
    counts = {"point_data": len(listing.points), "cell_data": len(listing.cells.sizes)}
    found: dict[str, dict[str, HostArray]] = {key: {} for key in counts}
    place, count = "", 0
    try:
        while scanner.peek().strip("\0\x1a"):
            if (key := scanner.word().lower()) in counts:
                place, count = key, scanner.count()
                continue
            for name, kind, width, values in _attribute(scanner, key, count):
                if place and (wanted or may_be_label(name, kind, width)):
                    with contextlib.suppress(ValueError):
                        shape = (counts[place], width) if width > 1 else (counts[place],)
                        is_text = "string" in kind.lower()
                        field = _texts(values, scanner) if is_text else typed(values, _dtype(kind))
                        found[place][urllib.parse.unquote(name)] = field.reshape(shape)
    except CutShortError:
        raise
    except ValueError:
        pass
    return list(found.values())
