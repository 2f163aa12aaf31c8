"""XYZ files of atoms, plain or extended, with any number of frames."""

import re
from pathlib import Path
from typing import NamedTuple

from cochains._formats.tables.numbers import looks_numeric
from cochains._formats.tables.table import distinct_names
from cochains._formats.text import read_text

_SPECIAL = ("properties", "lattice", "pbc")
_QUOTED = r""" "(?:[^"\\]|\\.)*" | '[^']*' """
_ARRAY = r"\[ (?: [^\[\]] | \[[^\[\]]*\] )* \] | \{ [^{}]* \}"
# A key, and its value unless it has none. Other programs part their pairs by commas.
_PROPERTY = re.compile(
    rf"""( {_QUOTED} | [^\s=,;]+ )
    (?: \s*=\s* ( (?: {_QUOTED} | {_ARRAY} ) (?![^\s,;]) | [^\s;]*[^\s,;] ) )?""",
    re.VERBOSE,
)
_CELL = re.compile(rf"{_QUOTED} | \S+", re.VERBOSE)
# `splitlines` would also break a comment at characters such as the form feed.
_LINE = re.compile(r"(?!\Z)([^\r\n]*)(?:\r\n?|\n|\Z)")
_PLAIN_LAYOUT = "species:S:1:pos:R:3"
_ATOM = re.compile(r"\s*[A-Za-z]\w*(\s+[-+]?\.?\d\S*){3}")
# Fortran and Mathematica write exponents in their own ways.
_EXPONENT = re.compile(r"[dD]|\*\^")


class XyzFrame(NamedTuple):
    """One molecule, as text. If it cannot be read, it has a `problem` and no atoms."""

    properties: dict[str, str]
    symbols: list[str]
    positions: list[list[float]]
    problem: str = ""
    unread: tuple[str, ...] = ()
    """The names of the atoms' other columns, such as `forces`."""


def read_xyz(path: Path) -> list[XyzFrame]:
    """The frames. Notes between them are passed over, unless they look like atoms."""
    lines, frames, at = _LINE.findall(read_text(path)), [], 0
    while at < len(lines):
        if (first := lines[at].strip()).isdecimal():
            count = int(first)
            if at + 2 + count > len(lines):
                raise ValueError(
                    f"{path} is truncated: line {at + 1} announces {count} atoms, and fewer follow."
                )
            frames.append(_frame(lines[at + 1], lines[at + 2 : at + 2 + count]))
            at += 1 + count
        elif first and (not frames or _ATOM.match(first)):
            raise ValueError(
                f"Expected the number of atoms in line {at + 1} of {path}, got {first[:40]!r}. "
                "Each molecule has that number, a line of comment, and then a line for each atom."
            )
        at += 1
    if not frames:
        raise ValueError(f"Expected molecules in {path}, but it is empty.")
    return frames


def _frame(comment: str, lines: list[str]) -> XyzFrame:
    pairs = [(_unquoted(key), value) for key, value in _PROPERTY.findall(comment)]
    special = {key.lower(): _unquoted(v) for key, v in pairs if v and key.lower() in _SPECIAL}
    # In an extended file a key alone is a flag that is set. In a plain one it is a word of prose.
    pairs = [(key, v or "T") for key, v in pairs if (v or special) and key.lower() not in special]
    keys = distinct_names(key for key, _ in pairs)
    named = {key: _unquoted(value) for key, (_, value) in zip(keys, pairs, strict=True)}
    if not (named or special):
        named = {"energy" if looks_numeric(comment) else "title": comment.strip()}
    if re.search("[Tt1]", special.get("pbc", "T" * ("lattice" in special))):
        return XyzFrame(named, [], [], "it is periodic, and no molecule")
    try:
        starts = _columns(special.get("properties", _PLAIN_LAYOUT))
        folded = {name.lower(): start for name, start in starts.items()}
        symbol, position = folded["species" if "species" in folded else "z"], folded["pos"]
        cells = [_CELL.findall(line) if '"' in line else line.split() for line in lines]
        positions = [
            [float(_EXPONENT.sub("e", row[position + axis])) for axis in range(3)] for row in cells
        ]
        unread = tuple(name for name in starts if name.lower() not in ("species", "z", "pos"))
        return XyzFrame(named, [row[symbol].strip('"') for row in cells], positions, "", unread)
    except (ValueError, LookupError):
        return XyzFrame(named, [], [], "an atom lacks its element or one of three coordinates")


def _unquoted(text: str) -> str:
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "\"'":
        return text
    return re.sub(r'\\(["\\n])', lambda escape: escape[1].replace("n", "\n"), text[1:-1])


def _columns(layout: str) -> dict[str, int]:
    """Where each of an atom's columns starts, from triples such as `pos:R:3`."""
    words, starts, at = layout.split(":"), {}, 0
    for name, width in zip(words[::3], words[2::3], strict=True):
        starts[name], at = at, at + int(width)
    return starts
