"""Symbolic forms as text and as LaTeX."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import sympy as sp

from cochains._base.arrays import HostArray


class _Notation(NamedTuple):
    expression: Callable[[sp.Expr], str]
    differential: str
    wedge: str
    times: str
    group: str
    channels: str


_TEXT = _Notation(sp.sstr, "d{}", "∧", "*", "({})", "[{}]")
_LATEX = _Notation(
    sp.latex, r"\mathrm{{d}}{}", r" \wedge ", r"\,", r"\left({}\right)", r"\left[{}\right]"
)


def as_text(components: HostArray, degree: int, coordinates: tuple[sp.Symbol, ...]) -> str:
    if components.ndim != 3 or not components.size:
        return _written(components, degree, coordinates, _TEXT)
    rows = [[_written(entry, degree, coordinates, _TEXT) for entry in row] for row in components]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "[[" + "],\n [".join(", ".join(map(str.rjust, row, widths)) for row in rows) + "]]"


def as_latex(components: HostArray, degree: int, coordinates: tuple[sp.Symbol, ...]) -> str:
    if components.ndim != 3:
        return _written(components, degree, coordinates, _LATEX)
    rows = (" & ".join(_written(e, degree, coordinates, _LATEX) for e in row) for row in components)
    return r"\left[\begin{matrix}" + r" \\ ".join(rows) + r"\end{matrix}\right]"


def as_field(components: HostArray, coordinates: tuple[sp.Symbol, ...], latex: bool) -> str:
    notation = (_LATEX if latex else _TEXT)._replace(
        differential=r"\partial_{{{}}}" if latex else "∂{}"
    )
    return _written(components, 1, coordinates, notation)


def _written(
    components: HostArray, degree: int, coordinates: tuple[sp.Symbol, ...], notation: _Notation
) -> str:
    if components.ndim > 1:
        channels = [_written(channel, degree, coordinates, notation) for channel in components]
        return notation.channels.format(", ".join(channels))
    if degree == 0:
        return notation.expression(components[0])
    names = [notation.differential.format(notation.expression(x)) for x in coordinates]
    text = ""
    for value, basis in zip(components, itertools.combinations(names, degree), strict=True):
        if value.is_zero:
            continue
        negative = not value.is_Add and value.could_extract_minus_sign()
        size = -value if negative else value
        factor = notation.expression(size)
        factor = notation.group.format(factor) if size.is_Add else factor
        sign = (" - " if negative else " + ") if text else ("-" if negative else "")
        text += sign + ("" if size == 1 else factor + notation.times) + notation.wedge.join(basis)
    return text or "0"
