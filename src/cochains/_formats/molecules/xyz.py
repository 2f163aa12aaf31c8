"""XYZ files of atoms, plain or extended, with any number of frames."""

import re
from pathlib import Path
from typing import NamedTuple

from cochains._formats.tables.numbers import looks_numeric
from cochains._formats.text import read_text

_SPECIAL = ("properties", "lattice", "pbc")
_PROPERTY = re.compile(r"""([^\s=,;]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;]*[^\s,;]))""")
_ATOM = re.compile(r"\s*[A-Za-z]\w*(\s+[-+]?\.?\d\S*){3}")
# Fortran and Mathematica write exponents in their own ways.
_EXPONENT = re.compile(r"[dD]|\*\^")


class XyzFrame(NamedTuple):
    """One molecule, as text. If it cannot be read, it has a `problem` and no atoms."""

    properties: dict[str, str]
    symbols: list[str]
    positions: list[list[float]]
    problem: str = ""


def read_xyz(path: Path) -> list[XyzFrame]:
    """The frames. Notes between them are passed over, unless they look like atoms."""
    lines, frames, at = read_text(path).splitlines(), [], 0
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
    named = {name: "".join(value) for name, *value in _PROPERTY.findall(comment)}
    special = {name.lower(): named.pop(name) for name in [*named] if name.lower() in _SPECIAL}
    if not (named or special):
        named = {"energy" if looks_numeric(comment) else "title": comment.strip()}
    if "T" in special.get("pbc", "T" * ("lattice" in special)).upper():
        return XyzFrame(named, [], [], "it is periodic, and no molecule")
    try:
        symbol, position = _columns(special.get("properties", "species:S:1:pos:R:3"))
        cells = [line.split() for line in lines]
        positions = [
            [float(_EXPONENT.sub("e", row[position + axis])) for axis in range(3)] for row in cells
        ]
        return XyzFrame(named, [row[symbol] for row in cells], positions)
    except (ValueError, LookupError):
        return XyzFrame(named, [], [], "an atom lacks its element or one of three coordinates")


def _columns(layout: str) -> tuple[int, int]:
    """Where the element and the position start, from triples such as `pos:R:3`."""
    words, starts, at = layout.lower().split(":"), {}, 0
    for name, width in zip(words[::3], words[2::3], strict=True):
        starts[name], at = at, at + int(width)
    return starts["species" if "species" in starts else "z"], starts["pos"]
