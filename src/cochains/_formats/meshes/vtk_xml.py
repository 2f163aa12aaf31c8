"""VTK's XML formats for unstructured grids and polygonal data, in one piece or several."""

import base64
import binascii
import contextlib
import copy
import lzma
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.limits import MAX_DECOMPRESSED_BYTES, refuse_above
from cochains._base.optional import require
from cochains._complex.rows import ranges, starts_of
from cochains._formats.text import composed

from .groups import may_be_label
from .listing import (
    NO_FACES,
    Faces,
    ListedCells,
    Listing,
    Typed,
    cells_of,
    declared,
    in_range,
    in_space,
    joined,
)
from .vtk_cells import (
    POLY_DATA,
    POLYHEDRON,
    sizes_between,
    streamed_faces,
    typed_cells,
    vtk_layout,
    with_ghosts_hidden,
)
from .vtk_pieces import merged
from .words import CutShortError, Stream, integers, typed, whole_number, without_mark, words_of


def read_vtk_xml(content: bytes, fields: bool = False, folder: Path | None = None) -> Listing:
    """The pieces one after the other. Those in files of their own are sought in `folder`."""
    document = _Document(without_mark(content))
    kind = document.root.get("type", "")
    if kind in ("PUnstructuredGrid", "PPolyData") and folder:
        sources = (piece.get("Source", "") for piece in document.root.iter("Piece"))
        return merged([_source(folder / source, fields) for source in sources])
    if kind not in ("UnstructuredGrid", "PolyData", ""):
        raise ValueError(f"it holds {kind}, not an UnstructuredGrid or PolyData; convert it first")
    pieces = document.root.iter("Piece")
    return merged([_piece(document, piece, kind, fields) for piece in pieces])


def _source(path: Path, fields: bool) -> Listing:
    if not path.is_file():
        raise ValueError(f"its piece {path} is missing")
    refuse_above(MAX_DECOMPRESSED_BYTES, path.stat().st_size, "the bytes of a mesh file", "")
    try:
        return read_vtk_xml(path.read_bytes(), fields)
    except ValueError as error:
        raise ValueError(f"of its piece {path.name}, {error}") from error


class _Document:
    """The XML, and the means to decode its arrays."""

    def __init__(self, content: bytes) -> None:
        if b"<VTKFile" not in content:
            raise ValueError("it has no <VTKFile>, or is cut short")
        end = content.rfind(b"</VTKFile>")
        if end < 0:
            raise CutShortError("it has no closing </VTKFile>")
        # Appended data is not XML.
        opening = re.search(rb"<AppendedData\b([^>]*)(?<!/)>\s*_?", content)
        self.appended = content[opening.end() : content.rfind(b"</Appended")] if opening else b""
        self.is_raw = not opening or b"base64" not in opening[1]
        markup = content[content.find(b"<VTKFile") : opening.start() if opening else end]
        try:
            self.root = ElementTree.fromstring(markup.decode(errors="replace") + "</VTKFile>")
        except ElementTree.ParseError as error:
            raise ValueError(f"its XML is damaged: {error} after <VTKFile>") from error
        self.order = ">" if self.root.get("byte_order") == "BigEndian" else "<"
        self.header = "u8" if self.root.get("header_type", "").endswith("64") else "u4"
        offsets = (tag.get("offset", "").strip() for tag in self.root.iter())
        self.offsets = [int(offset) for offset in offsets if offset.isdecimal()]

    def array(self, tag: Element) -> HostArray:
        name, kind = f"the array {tag.get('Name', '')!r}", tag.get("type", "").strip().lower()
        if not re.fullmatch(r"u?int(8|16|32|64)|float(32|64)", kind):
            raise ValueError(f"{name} has the type {tag.get('type')!r}, which is not a number")
        dtype, layout = (
            np.dtype(self.order + np.dtype(kind).str[1:]),
            tag.get("format", "ascii").lower(),
        )
        # Children hold remarks, such as the range of the values.
        text = " ".join(filter(None, [tag.text, *(child.tail for child in tag)])).encode()
        if layout == "ascii":
            return typed(words_of(text), dtype)
        start = max(whole_number(tag.get("offset", "0")), 0) if layout == "appended" else 0
        if layout != "appended":
            data = _from_base64(text, name)
        elif self.is_raw:
            data = self.appended
        else:
            end = min((offset for offset in self.offsets if offset > start), default=None)
            data, start = _from_base64(self.appended[start:end], name), 0
        data = self._unpacked(Stream(data, start, self.order), name) if data else b""
        return typed(np.frombuffer(data, dtype, len(data) // dtype.itemsize), dtype)

    def texts(self, tag: Element) -> HostArray:
        """Strings are stored as their bytes, with a zero after each."""
        as_bytes = copy.copy(tag)
        as_bytes.attrib = tag.attrib | {"type": "Int8"}
        text = self.array(as_bytes).astype(np.uint8).tobytes().decode()
        return np.array(composed(text).split("\0")[:-1], str)

    def _unpacked(self, stream: Stream, name: str) -> bytes:
        count = int(stream.take(1, self.header, name)[0])
        if not (compressor := self.root.get("compressor")):
            return stream.take(count, "u1", name).tobytes()
        if not count:
            return b""
        full, last, *packed = stream.take(count + 2, self.header, name).tolist()
        sizes = [full] * (count - 1) + [last or full]
        refuse_above(MAX_DECOMPRESSED_BYTES, sum(sizes), "the bytes of an array", "Split the mesh.")
        blocks = (stream.take(size, "u1", name).tobytes() for size in packed)
        return b"".join(
            _inflated(compressor, *pair, name) for pair in zip(blocks, sizes, strict=True)
        )


def _from_base64(text: bytes, name: str) -> bytes:
    """Writers encode an array's header with its data or apart, so padding may occur within."""
    parts = text.translate(None, b" \t\r\n").split(b"=")
    try:
        return b"".join(base64.b64decode(part + b"==") for part in parts if part)
    except binascii.Error as error:
        raise ValueError(f"{name} is damaged: it is not base64") from error


def _inflated(compressor: str, block: bytes, size: int, name: str) -> bytes:
    failures: tuple[type[Exception], ...] = (zlib.error, lzma.LZMAError)
    try:
        if compressor == "vtkZLibDataCompressor":
            return zlib.decompressobj().decompress(block, size + 1)
        if compressor == "vtkLZMADataCompressor":
            return lzma.LZMADecompressor().decompress(block, size + 1)
        if compressor == "vtkLZ4DataCompressor":
            lz4 = require("lz4.block", extra="meshes")
            failures = (lz4.LZ4BlockError, OverflowError)
            return bytes(lz4.decompress(block, uncompressed_size=size))
    except failures as error:
        raise ValueError(f"{name} is damaged: it does not decompress") from error
    raise ValueError(f"it is compressed with {compressor}; save it with ZLib, LZMA or LZ4")


class _Section:
    """The arrays under one tag, by name."""

    def __init__(self, document: _Document, piece: Element, tag: str) -> None:
        self.document, self.tag = document, tag
        listed = piece.findall(f"{tag}/*[@type]")
        self.arrays = {array.get("Name", "").lower(): array for array in reversed(listed)}

    def integers(self, name: str) -> HostArray:
        if name not in self.arrays:
            raise ValueError(f"its <{self.tag}> has no array {name!r}")
        return integers(self.document.array(self.arrays[name]))

    def lists(self, entries: str, ends: str, count: int | None) -> tuple[HostArray, HostArray]:
        """The sizes and the entries of lists."""
        values, offsets = self.integers(entries), self.integers(ends)
        if count is not None and len(offsets) == count + 1 and not offsets[0]:
            offsets = offsets[1:]
        if count not in (None, len(offsets)):
            raise ValueError(f"it promises {count:,} {self.tag}, but lists {len(offsets):,}")
        sizes = sizes_between(offsets, len(values))
        return sizes, values[: sizes.sum()]


def _piece(document: _Document, piece: Element, kind: str, fields: bool) -> Listing:
    def count(what: str) -> int:
        return declared(whole_number(piece.get(f"NumberOf{what}", "0")))

    points, faces, with_nodes = np.zeros((0, 3)), NO_FACES, None
    if count("Points"):
        if (tag := piece.find("Points/*[@type]")) is None:
            raise ValueError("a piece has no <Points>")
        values, width = document.array(tag), 2 if tag.get("NumberOfComponents") == "2" else 3
        if len(values) < width * count("Points"):
            raise ValueError(
                f"it promises {count('Points'):,} points, but has {len(values) // width:,}"
            )
        points = in_space(values[: width * count("Points")].reshape(-1, width))
    parts = [
        cells_of(
            shape, *_Section(document, piece, tag).lists("connectivity", "offsets", count(tag))
        )
        for tag, shape in POLY_DATA.items()
        if count(tag)
    ]
    if kind != "PolyData" and count("Cells"):
        section = _Section(document, piece, "Cells")
        types = section.integers("types")
        listed = ListedCells(types, *section.lists("connectivity", "offsets", count("Cells")))
        with_nodes = None if parts else Typed(listed, vtk_layout)
        parts.append(typed_cells(*listed))
        if (types == POLYHEDRON).any():
            faces = _polyhedra(section, types == POLYHEDRON)
    cells = joined(parts)
    for corners in (cells.corners, faces.corners):
        in_range(corners, len(points))
    sizes = {"PointData": len(points), "CellData": len(cells.sizes)}
    data = (dict(_fields(document, piece, tag, size, fields)) for tag, size in sizes.items())
    listing = Listing(points, cells, next(data), next(data), faces, typed=with_nodes)
    return with_ghosts_hidden(listing)


def _polyhedra(section: _Section, chosen: HostArray) -> Faces:
    if "faces" in section.arrays:
        ends = section.integers("faceoffsets")
        ends = ends[chosen] if len(ends) == len(chosen) else ends
        if len(ends) != chosen.sum() or ends.min() < 0:
            raise ValueError("its faceoffsets do not fit its polyhedra")
        starts = np.append(0, ends[:-1])
        return streamed_faces(np.flatnonzero(chosen), starts, section.integers("faces"))
    sizes, corners = section.lists("face_connectivity", "face_offsets", None)
    counts, faces = section.lists("polyhedron_to_faces", "polyhedron_offsets", len(chosen))
    if len(faces) and not 0 <= faces.min() <= faces.max() < len(sizes):
        raise ValueError("a polyhedron names a face that is not listed")
    owners = np.repeat(np.arange(len(chosen)), counts)
    return Faces(owners, sizes[faces], corners[ranges(starts_of(sizes)[faces], sizes[faces])])


def _fields(
    document: _Document, piece: Element, tag: str, count: int, all_wanted: bool
) -> Iterator[tuple[str, HostArray]]:
    for array in piece.findall(f"{tag}/*[@Name]"):
        with contextlib.suppress(ValueError):
            name, kind = array.attrib["Name"], array.get("type", "")
            width = whole_number(array.get("NumberOfComponents", "1"))
            if all_wanted or may_be_label(name, kind, width):
                values = document.texts(array) if kind == "String" else document.array(array)
                yield name, values.reshape((count, width) if width > 1 else (count,))
