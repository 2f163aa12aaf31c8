"""Wavefront OBJ."""

import re

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.rows import ranges

from .listing import Listing, Shape, cells_of, in_space, joined
from .words import CutShortError, integers, lines_of, plain, reals, without_mark


def read_obj(content: bytes) -> Listing:
    """The faces, then the lines, then the points."""
    text = plain(without_mark(content))
    # Comments, a corner's texture and normal, and a backslash that continues a line.
    for unused in (rb"#.*", rb"/\S*", rb"\\ *\n"):
        text = re.sub(unused, b" ", text)
    words, lines = lines_of(text)
    keywords, starts, sizes = words[lines[:-1]].astype("S5"), lines[:-1] + 1, np.diff(lines) - 1
    is_vertex, is_face = keywords == b"v", (keywords == b"f") | (keywords == b"fo")
    if not is_vertex.any():
        raise ValueError("it has no vertices, or is not text in ASCII or UTF-8")
    if is_face[-1] and sizes[-1] < 3 and not text.rstrip(b" ").endswith(b"\n"):
        raise CutShortError(f"face {is_face.sum() - 1} (from 0) has only {sizes[-1]} vertices")

    seen, parts = np.cumsum(is_vertex), []
    kinds = {Shape.POLYGON: is_face, Shape.PATH: keywords == b"l", Shape.POINTS: keywords == b"p"}
    for shape, chosen in kinds.items():
        numbers = integers(words[ranges(starts[chosen], sizes[chosen])])
        if not numbers.all():
            raise ValueError("it names vertex 0, but OBJ counts vertices from 1")
        # Negative numbers count back from the latest vertex.
        numbers += np.where(numbers < 0, np.repeat(seen[chosen], sizes[chosen]), -1)
        parts.append(cells_of(shape, sizes[chosen], numbers))
    curves, surfaces = (np.count_nonzero(keywords == word) for word in (b"curv", b"surf"))
    if surfaces or (curves and not is_face.any()):
        raise ValueError("it has free-form geometry, which is not read; export it as polygons")
    notes = [f"left out {curves} free-form curve(s) beside its faces"] if curves else []
    return Listing(_points(words, starts[is_vertex], sizes[is_vertex]), joined(parts), notes=notes)


def _points(words: HostArray, starts: HostArray, sizes: HostArray) -> HostArray:
    """The positions, without the weights or colours that may follow them."""
    dim = 2 if (sizes == 2).all() else 3
    if (short := sizes < dim).any():
        raise ValueError(
            f"a vertex needs three coordinates, but vertex {short.argmax()} (from 0) has "
            f"{sizes[short.argmax()]}" + ("; the file may be cut short" if short[-1] else "")
        )
    return in_space(reals(words[starts[:, None] + np.arange(dim)]))
