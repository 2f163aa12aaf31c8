"""Geomview's OFF, with all the prefixes of its keyword."""

import re

import numpy as np

from cochains._base.limits import MAX_COMPONENTS, refuse_above

from .listing import Listing, Shape, cells_of, declared, in_space
from .records import Element, Property, Tables, read_lines, read_stream, refuse_further_faces
from .words import CutShortError, Stream, integers, lines_of, plain, reals, without_mark

# ModelNet's files run the counts into the keyword, as in "OFF490 518 0".
_KEYWORD = re.compile(
    rb"(?:\s|#[^\r\n]*+)*+(?:(?P<extras>(?:ST|C|N|UV)*)(?P<weight>4)?(?P<dim>n)?(?i:OFF)"
    rb"(?P<binary>[ \t]+BINARY[^\n]*\n)?)?"
)
_EXTRA_NUMBERS = {b"ST": 2, b"UV": 2, b"C": 4, b"N": 3}
_WHOLE, _SINGLE, _DOUBLE = np.dtype(">i4"), np.dtype(">f4"), np.dtype("f8")


def read_off(content: bytes) -> Listing:
    content = without_mark(content)
    keyword = _KEYWORD.match(content)
    assert keyword
    body = content[keyword.end() :]
    tables, dim, notes = (_binary if keyword["binary"] else _text)(body, keyword)
    points = np.column_stack([reals(column.raw()) for column in [*tables["vertex"].values()][:dim]])
    if keyword["weight"]:
        with np.errstate(all="ignore"):
            points = points[:, :-1] / points[:, -1:]
    faces = tables["face"]["vertex list"]
    assert faces.sizes is not None
    cells = cells_of(Shape.POLYGON, faces.sizes, integers(faces.raw()))
    return Listing(points if keyword["dim"] else in_space(points), cells, notes=notes)


def _text(body: bytes, keyword: re.Match[bytes]) -> tuple[Tables, int, list[str]]:
    words, lines = lines_of(re.sub(rb"#.*", b"", plain(body)))
    needed = 3 if keyword["dim"] else 2
    if not all(word.isdigit() for word in words[:needed]):
        raise ValueError("it does not start with OFF and the numbers of vertices and faces")
    if len(words) < needed:
        raise CutShortError("it ends within its header")
    *stated, vertices, faces = map(int, words[:needed])
    dim = (stated[0] if stated else 3) + bool(keyword["weight"])
    # The number of edges is not needed, and some writers leave it out.
    end = int(lines[lines.searchsorted(needed)])
    if end == needed and end + 1 in lines[:5] and dim > 1:
        end += 1
    if keyword["weight"] and end == needed + 2:
        raise ValueError("it is Stella's 4OFF, whose cells are polyhedra in four dimensions")
    if end > needed + 2:
        end = needed + 1
    lines = np.append(end, lines[lines > end])
    if not stated and dim == 3 and len(lines) > 1 and (np.diff(lines[: vertices + 1]) == 2).all():
        dim = 2
    tables, spare = read_lines(words, lines, _elements(vertices, faces, dim, _DOUBLE))
    # Some catalogues of polyhedra list the edges of the faces after them.
    is_edges = (np.diff(lines[len(lines) - 1 - spare :]) == 2).all()
    refuse_further_faces(words, lines, spare)
    return tables, dim, [] if is_edges else [f"ignored {spare:,} line(s) after its last face"]


def _binary(body: bytes, keyword: re.Match[bytes]) -> tuple[Tables, int, list[str]]:
    stream = Stream(body, order=">")
    *stated, vertices, faces, _ = stream.take(3 + bool(keyword["dim"]), "i4", "its header").tolist()
    dim = (stated[0] if stated else 3) + bool(keyword["weight"])
    extras = sum(size for prefix, size in _EXTRA_NUMBERS.items() if prefix in keyword["extras"])
    elements = _elements(vertices, faces, dim + extras, _SINGLE)
    elements[1].properties.append(Property("colour", _SINGLE, _WHOLE))
    return read_stream(body, stream.position, elements)[0], dim, []


def _elements(vertices: int, faces: int, width: int, real: np.dtype[np.floating]) -> list[Element]:
    if width < 1:
        raise ValueError(f"its points have {width} coordinates")
    refuse_above(MAX_COMPONENTS, width, "the coordinates of a point", "Check its header.")
    coordinates = [Property(f"coordinate {i + 1}", real) for i in range(width)]
    return [
        Element("vertex", declared(vertices), coordinates),
        Element("face", declared(faces), [Property("vertex list", _WHOLE, _WHOLE)]),
    ]
