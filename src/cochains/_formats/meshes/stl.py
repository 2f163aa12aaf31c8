"""STL, in text and binary. It has no connectivity, so equal corners are welded."""

import re

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.rows import row_ranks
from cochains._converters.values import is_proper

from .listing import Listing, Shape, cells_of
from .words import CutShortError, plain, reals, without_mark, words_of

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def read_stl(content: bytes) -> Listing:
    # The word "solid" starts many binary files too. But read as a count, four characters of text
    # would announce gigabytes.
    count = int.from_bytes(content[_HEADER - 4 : _HEADER], "little")
    text, notes = without_mark(content), list[str]()
    if b"\0" in text.rstrip(b"\0")[: 2 * _HEADER] or len(content) == _HEADER + 50 * count:
        if re.match(rb"(?is)\s*solid[^\n]*\n\s*facet\s", text[:1000]) and b"vertex" in text.lower():
            corners, sizes = _text(text)
        else:
            corners = _binary(content, count, notes)
            sizes = np.full(len(corners) // 3, 3)
    else:
        corners, sizes = _text(text)
    if not len(corners):
        raise ValueError("it has no triangles")
    points, numbers = _welded(corners)
    return Listing(points, cells_of(Shape.POLYGON, sizes, numbers), notes=notes)


def _binary(content: bytes, count: int, notes: list[str]) -> HostArray:
    room, rest = divmod(len(content) - _HEADER, _FACET.itemsize)
    if room < count:
        raise CutShortError(f"its header promises {count:,} triangles, but {max(room, 0):,} follow")
    if room > count and content[_HEADER + _FACET.itemsize * count :].strip(b"\0\x1a \t\r\n"):
        if count and _continues(np.frombuffer(content, _FACET, room, _HEADER)["corners"], count):
            raise ValueError(f"its header announces {count:,} triangles, but {room:,} follow")
        if count or rest > 2:
            notes.append(f"ignored room for {room - count:,} triangle(s) beyond its header's count")
        else:
            # A program that writes to a pipe cannot go back to fill in the count.
            count = room
    return np.frombuffer(content, _FACET, count, _HEADER)["corners"].reshape(-1, 3)


def _continues(triangles: HostArray, count: int) -> bool:
    """Whether a proper triangle after the first `count` shares a corner, as junk would not."""
    corners = np.ascontiguousarray(triangles).view("V12")
    _, kinds, uses = np.unique(corners.ravel(), return_inverse=True, return_counts=True)
    later = kinds.reshape(-1, 3)[count:]
    return bool((uses[later[is_proper(later)]] > 1).any())


def _text(content: bytes) -> tuple[HostArray, HostArray]:
    # A solid's name is free text, which may hold any keyword.
    text = re.sub(
        rb"solid(?:(?!\sfacet\s+normal\s+\S+\s+\S+\s+\S+\s+outer).)*", b"solid", plain(content)
    )
    words = words_of(text)
    keywords = words.astype("S9")
    vertices = np.flatnonzero(keywords == b"vertex")
    if not len(vertices) and b"solid" not in text:
        raise ValueError("it has neither the word 'solid' of a text file nor a binary header")
    closed = max(text.rfind(b"endsolid"), text.rfind(b"end solid"))
    if closed < 0 or re.search(rb"vertex|facet|\ssolid", text[closed + 9 :]):
        raise CutShortError("its last solid has no endsolid")
    if len(vertices) and vertices[-1] + 3 >= len(words):
        raise ValueError("its last vertex lacks coordinates")
    # The vertices of one facet follow each other directly.
    firsts = np.flatnonzero(np.diff(vertices, prepend=-9) != 4)
    sizes = np.diff(firsts, append=len(vertices))
    corners = reals(words[vertices[:, None] + np.arange(1, 4)])
    if (sizes < 3).any():
        raise ValueError(f"facet {(sizes < 3).argmax()} (from 0) has fewer than three vertices")
    return corners, sizes


def _welded(corners: HostArray) -> tuple[HostArray, HostArray]:
    """The distinct corners in the order of their first appearance, and the number of each."""
    with np.errstate(invalid="ignore"):
        corners = corners + 0.0  # Now -0.0 has the bytes of 0.0.
    keys = corners.view(f"u{corners.itemsize}")
    columns = [np.unique(column, return_inverse=True)[1] for column in keys.T]
    some, kinds = row_ranks(np.column_stack(columns))
    first = np.full(len(some), len(corners))
    np.minimum.at(first, kinds, np.arange(len(corners)))
    return corners[np.sort(first)], np.argsort(np.argsort(first))[kinds]
