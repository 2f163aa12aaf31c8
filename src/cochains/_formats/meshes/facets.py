"""Abstract complexes from lists of facets."""

import os
import re
from pathlib import Path

from cochains._complex.complex import SimplicialComplex
from cochains._formats.text import read_bytes

_COMMENT = re.compile(rb"#[^\r\n]*")
_START = re.compile(rb"[\[({]\s*[\[({]")
_FACET = re.compile(rb"[\[({]([^][(){}]*)[])}]")


def read_facets(path: str | os.PathLike[str]) -> SimplicialComplex:
    """Read a complex from its facets: `facets:=[[1,2,3],[2,3,4]];`, or one facet a line.

    The first is how GAP, Sage, JSON and the library of Benedetti and Lutz (2014) write them.
    Vertices keep their numbers, and `#` starts a comment.

    Examples:
        >>> _ = open("facets.txt", "w").write("facets:=[ [ 1, 2, 3 ], [ 3, 4 ] ];")
        >>> cc.io.read_facets("facets.txt").counts
        (4, 4, 1)
    """
    text = _content(Path(path))
    if start := _START.search(text):
        rest = _FACET.sub(b"", text := text[start.start() + 1 :])
        if not re.fullmatch(rb"[\s,]*[])}][\s;)]*", rest):
            cause = "holds more than one list" if re.search(rb"[])}]", rest) else "is cut short"
            raise ValueError(f"Expected one list of facets in {path}, but the file {cause}.")
    rows = _FACET.findall(text) or text.splitlines()
    facets = [words for row in rows if (words := row.replace(b",", b" ").split())]
    wrong = next((word for facet in facets for word in facet if not word.isdigit()), None)
    if wrong or not facets:
        found = repr(wrong[:40].decode(errors="replace")) if wrong else "none"
        raise ValueError(f"Expected facets of vertex numbers in {path}, got {found}.")
    try:
        return SimplicialComplex([list(map(int, facet)) for facet in facets])
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def holds_facets(path: Path) -> bool:
    """Whether the file starts as a nested list does, with or without a name."""
    return bool(re.match(rb"\s*([\w .]*:?=\s*)?\[\s*\[\s*\d", _content(path)))


def _content(path: Path) -> bytes:
    return _COMMENT.sub(b"", read_bytes(path).removeprefix(b"\xef\xbb\xbf"))
