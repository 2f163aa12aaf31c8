"""Gmsh's MSH format: versions 1, 2, 4.0 and 4.1, in text and binary."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.rows import ranges, starts_of

from .gmsh_groups import physical_groups
from .layouts import CELL_NAMES, GMSH, NodeLayout, layout
from .listing import DIMENSIONS, NOTHING, ListedCells, Listing, Shape, Typed, declared
from .records import Element, Property, read_stream
from .words import CutShortError, Stream, integers, lines_of, plain, reals, shown, without_mark

# For each shape and number of corners, its types of every order and their numbers of nodes.
_FAMILIES = {
    (Shape.POINTS, 1): "15:1",
    (Shape.PATH, 2): "1:2 8:3 26:4 27:5 28:6 62:7 63:8 64:9 65:10 66:11",
    (Shape.POLYGON, 3): "2:3 9:6 20:9 21:10 22:12 23:15 24:15 25:21 42:28 43:36 44:45 45:55 46:66 "
    "52:18 53:21 54:24 55:27 56:30",
    (Shape.POLYGON, 4): "3:4 10:9 16:8 36:16 37:25 38:36 39:12 40:16 41:20 47:49 48:64 49:81 "
    "50:100 51:121 57:24 58:28 59:32 60:36 61:40",
    (Shape.TETRAHEDRON, 4): "4:4 11:10 29:20 30:35 31:56 32:22 33:28 71:84 72:120 73:165 74:220 "
    "75:286 79:34 80:40 81:46 82:52 83:58 137:16",
    (Shape.PYRAMID, 5): "7:5 14:14 19:13 118:30 119:55 120:91 121:140 122:204 123:285 124:385 "
    "125:21 126:29 127:37 128:45 129:53 130:61 131:69",
    (Shape.PRISM, 6): "6:6 13:18 18:15 90:40 91:75 106:126 107:196 108:288 109:405 110:550 111:24 "
    "112:33 113:42 114:51 115:60 116:69 117:78",
    (Shape.PRISM, 8): "5:8 12:27 17:20 92:64 93:125 94:216 95:343 96:512 97:729 98:1000 99:32 "
    "100:44 101:56 102:68 103:80 104:92 105:104",
}
_TYPES = {
    int(kind): (shape, corners, int(nodes))
    for (shape, corners), listed in _FAMILIES.items()
    for kind, nodes in re.findall(r"(\d+):(\d+)", listed)
}
# These have nodes on their edges alone, and as many as a complete element of a lower order.
_EDGES_ONLY = (24, 40, 53, 60)
_Nodes = tuple[HostArray, HostArray]
"""Tags and coordinates."""


class _Elements(NamedTuple):
    kinds: HostArray
    nodes: HostArray
    """The tags of all their nodes, end to end."""
    labels: HostArray
    """The physical group of each, or from version 4 on its entity."""


def read_gmsh(content: bytes) -> Listing:
    version, order, size = 1.0, None, "u8"
    nodes: list[_Nodes] = []
    parts = [_Elements(NOTHING, NOTHING, NOTHING)]
    sections = {}
    for name, body in _sections(without_mark(content)):
        sections[name] = body
        if name == "meshformat":
            version, order, size = _format(body)
        elif name in ("nod", "nodes", "parametricnodes"):
            if version < 3:
                nodes.append(_old_nodes(body, order, name == "parametricnodes"))
            else:
                nodes += _node_blocks(_stream(body, order), version, size)
        elif name in ("elm", "elements"):
            if version >= 3:
                parts += _element_blocks(_stream(body, order), version, size)
            else:
                parts += _old_elements(body, order) if order else [_element_lines(body, version)]
    if not sections.keys() & {"meshformat", "nod"}:
        raise ValueError("it has no $MeshFormat, so it is of a program other than Gmsh")
    if not nodes or not sections.keys() & {"elm", "elements"}:
        raise ValueError(f"it has no ${'Elements' if nodes else 'Nodes'}, or is cut short")
    tags, points = map(np.concatenate, zip(*nodes, strict=True))
    kinds, named, labels = map(np.concatenate, zip(*parts, strict=True))
    (shapes, corners, sizes), named = _families(kinds), _positions(tags, named)
    cells = ListedCells(shapes, corners, named[ranges(starts_of(sizes), corners)])
    entities: dict[str, Stream] = {
        name: _stream(sections[name], order)
        for name in ("entities", "partitionedentities")
        if name in sections
    }
    try:
        names = sections.get("physicalnames", b"")
        groups = physical_groups(names, entities, version, size, DIMENSIONS[shapes], labels)
        notes = []
    except ValueError as error:
        groups, notes = [], [f"its physical groups are left out, since {error}"]
    typed = Typed(ListedCells(kinds, sizes, named), _layout)
    return Listing(points, cells, notes=notes, typed=typed, groups=groups, is_from_gmsh=True)


def _layout(kind: int, size: int) -> NodeLayout | None:
    shape, corners, _ = _TYPES[kind]
    return layout(GMSH, CELL_NAMES[DIMENSIONS[shape], corners], size, kind in _EDGES_ONLY)


def _sections(content: bytes) -> Iterator[tuple[str, bytes]]:
    opening, position = re.compile(rb"\$(\w+)[ \t]*(?:\r?\n|\r|\Z)"), 0
    while start := opening.search(content, position):
        if start[1].lower().startswith(b"end"):
            position = start.end()
            continue
        end = re.compile(rb"\$(?i:End" + start[1] + rb")\b").search(content, start.end())
        if not end:
            raise CutShortError(f"it has no closing $End{start[1].decode()}")
        yield start[1].decode().lower(), content[start.end() : end.start()]
        position = end.end()


def _format(body: bytes) -> tuple[float, str | None, str]:
    """The version, the byte order unless the file is text, and the type of its sizes."""
    stated = re.match(rb"\s*([124](?:\.\d)?)[\d.]*\s+([01])\s+(\d+)[ \t]*(?:\r?\n|\r)?", body)
    if not stated:
        raise ValueError(f"its format {shown(body.strip())} is none of 1, 2 and 4; save it as 4.1")
    order = ">" if body[stated.end() :].startswith(b"\0\0\0\1") else "<"
    return float(stated[1]), order if int(stated[2]) else None, "u4" if stated[3] == b"4" else "u8"


def _stream(body: bytes, order: str | None) -> Stream:
    return Stream(body, order=order) if order else Stream(lines_of(plain(body))[0])


def _counts(stream: Stream, count: int, dtype: str, what: str) -> list[int]:
    return list(integers(stream.take(count, dtype, what)).tolist())


def _tagged_points(stream: Stream, count: int, width: int) -> _Nodes:
    """Rows of a tag and `width` reals, of which the first three are the position."""
    whole, real = (np.dtype(stream.order + code) for code in ("i4", "f8"))
    row = [Property("tag", whole), *(Property(str(i), real) for i in range(width))]
    tables, stream.position = read_stream(
        stream.source, stream.position, [Element("node", count, row)]
    )
    tags, *axes = (column.raw() for column in [*tables["node"].values()][:4])
    return integers(tags), reals(np.column_stack(axes))


def _counted(body: bytes, order: str) -> tuple[int, Stream]:
    """In version 2, a line of text with the count precedes the binary data."""
    count = re.match(rb"\s*(\d+)[ \t]*\r?\n", body)
    if not count:
        raise ValueError("a section does not start with its number of entries")
    return declared(int(count[1])), Stream(body, count.end(), order)


def _rows(body: bytes, what: str, least: int) -> tuple[HostArray, HostArray, HostArray]:
    """The words of a section of version 1 or 2, and where each entry's line starts and ends."""
    words, lines = lines_of(plain(body))
    count, lines = declared(_counts(Stream(words), 1, "i8", what)[0]), lines[1:]
    if count != len(lines) - 1:
        raise ValueError(f"it promises {count:,} {what}s, but {len(lines) - 1:,} lines follow")
    if (short := np.diff(lines) < least).any():
        raise ValueError(f"the line of {what} {short.argmax()} (from 0) is incomplete")
    return words, lines[:-1], lines[1:]


def _old_nodes(body: bytes, order: str | None, parametric: bool) -> _Nodes:
    if not order:
        words, starts, _ = _rows(body, "node", 4)
        return integers(words[starts]), reals(words[starts[:, None] + np.arange(1, 4)])
    count, stream = _counted(body, order)
    if not parametric:
        return _tagged_points(stream, count, 3)
    tags, points = [], []
    for _ in range(count):
        tags += _counts(stream, 1, "i4", "a node")
        points.append(stream.take(3, "f8", "a node"))
        dim = _counts(stream, 2, "i4", "a node")[0]
        stream.take(dim % 3, "f8", "a node")
    return np.array(tags, np.int64), np.reshape(points, (count, 3))


def _node_blocks(stream: Stream, version: float, size: str) -> Iterator[_Nodes]:
    for _ in range(_counts(stream, 4 if version > 4 else 2, size, "$Nodes")[0]):
        *entity, parametric = _counts(stream, 3, "i4", "$Nodes")
        count = declared(_counts(stream, 1, size, "$Nodes")[0])
        width = 3 + (entity[version == 4] % 4 if parametric else 0)
        if version == 4:
            yield _tagged_points(stream, count, width)
        else:
            tags = integers(stream.take(count, size, "$Nodes"))
            points = stream.take(count * width, "f8", "$Nodes").reshape(count, width)
            yield tags, reals(points[:, :3])


def _type(kind: int) -> tuple[Shape, int, int]:
    if kind not in _TYPES:
        raise ValueError(f"it has elements of Gmsh's type {kind}, which is not read")
    return _TYPES[kind]


def _families(kinds: HostArray) -> HostArray:
    """The shape, the number of corners and the number of nodes of each element."""
    distinct, numbers = np.unique(kinds, return_inverse=True)
    return np.array([*map(_type, distinct)], np.int64).reshape(-1, 3)[numbers].T


def _element_lines(body: bytes, version: float) -> _Elements:
    words, starts, ends = _rows(body, "element", 4)
    nodes = _families(kinds := integers(words[starts + 1]))[2]
    firsts = starts + (5 if version < 2 else 3 + integers(words[starts + 2]).clip(0))
    if (wrong := firsts + nodes > ends).any():
        raise ValueError(f"element {wrong.argmax()} (from 0) has too few nodes for its type")
    # The first of an element's tags, if it has any, is its physical group.
    labels = integers(words[starts + (2 if version < 2 else 3)]) * (firsts > starts + 3)
    return _Elements(kinds, integers(words[ranges(firsts, nodes)]), labels)


def _old_elements(body: bytes, order: str) -> Iterator[_Elements]:
    remaining, stream = _counted(body, order)
    while remaining > 0:
        start = stream.position
        kind, count, tags = header = _counts(stream, 3, "i4", "$Elements")
        nodes = _type(kind)[2]
        width = 1 + declared(tags) + nodes
        if count == 1:
            # Gmsh repeats the header for each element, so read on while it stays the same.
            stream.position, width = start, width + 3
            rows = np.frombuffer(body, f"{order}i4", (len(body) - start) // 4, start)
            rows = rows[: len(rows) // width * width].reshape(-1, width)[:remaining]
            while count < len(rows) and (same := (rows[count : 2 * count, :3] == header).all(1))[0]:
                count += len(same) if same.all() else int(same.argmin())
        table = stream.take(declared(count) * width, "i4", "$Elements").reshape(count, width)
        labels = integers(table[:, -nodes - tags]) * (tags > 0)
        yield _Elements(np.full(count, kind), integers(table[:, -nodes:]).ravel(), labels)
        remaining -= count


def _element_blocks(stream: Stream, version: float, size: str) -> Iterator[_Elements]:
    for _ in range(_counts(stream, 4 if version > 4 else 2, size, "$Elements")[0]):
        *entity, kind = _counts(stream, 3, "i4", "$Elements")
        nodes, count = _type(kind)[2], declared(_counts(stream, 1, size, "$Elements")[0])
        table = stream.take(count * (1 + nodes), size if version > 4 else "i4", "$Elements")
        named = integers(table.reshape(count, 1 + nodes)[:, 1:]).ravel()
        yield _Elements(np.full(count, kind), named, np.full(count, entity[version > 4]))
    rest = stream.source[stream.position :]
    if len(rest.strip() if isinstance(rest, bytes) else rest):
        raise ValueError("$Elements holds more than it announces")


def _positions(tags: HostArray, named: HostArray) -> HostArray:
    """Where the nodes with these tags stand in the file."""
    if np.array_equal(tags, np.arange(1, len(tags) + 1)):
        positions, known = named - 1, (named >= 1) & (named <= len(tags))
    else:
        order = np.argsort(tags, kind="stable")
        positions = order.take(tags[order].searchsorted(named), mode="clip")
        known = tags[positions] == named
    if not known.all():
        raise ValueError(f"an element names the node {named[~known][0]}, which $Nodes lacks")
    return positions
