"""What a user writes in coordinates: their differentials, functions of them, and metrics."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
import sympy as sp

from cochains._forms.metric import Metric

from ._expressions import Formulas, checked_coordinates, expressions
from ._form import SymbolicForm

Coordinates: TypeAlias = sp.Symbol | Sequence[sp.Symbol]
"""One symbol among several arguments, or all of them in one."""


def differentials(*coordinates: Coordinates) -> tuple[SymbolicForm, ...]:
    """The 1-forms dx₁, …, dx_n of the space that has these coordinates, in this order.

    Examples:
        >>> import sympy as sp
        >>> from cochains import symbolic
        >>> x, y = sp.symbols("x y")
        >>> dx, dy = symbolic.differentials(x, y)
        >>> cc.wedge(y * dy, dx)
        -y*dx∧dy
    """
    symbols = _unpacked(coordinates)
    return tuple(SymbolicForm(row, 1, symbols) for row in np.eye(len(symbols), dtype=int))


def function(expression: Formulas, *coordinates: Coordinates) -> SymbolicForm:
    """An expression as a 0-form on the space with these coordinates; a list gives channels.

    Examples:
        >>> import sympy as sp
        >>> from cochains import symbolic
        >>> x, y = sp.symbols("x y")
        >>> cc.d(symbolic.function(x * y, x, y))
        y*dx + x*dy
    """
    return SymbolicForm(expressions(expression)[..., None], 0, _unpacked(coordinates))


def metric(
    matrix: Formulas, *coordinates: Coordinates, assuming: sp.Basic | Iterable[sp.Basic] = ()
) -> Metric:
    """The `Metric` with these entries g_ij, of any signature, in these coordinates.

    Args:
        matrix: A symmetric SymPy matrix, or nested lists.
        *coordinates: The n symbols, in order.
        assuming: Inequalities that hold on the chart, as for `Metric.assuming`.

    Examples:
        >>> import sympy as sp
        >>> from cochains import symbolic
        >>> r, t = sp.symbols("r t")
        >>> polar = symbolic.metric(sp.diag(1, r**2), r, t)
        >>> polar.volume_form, polar.assuming(r > 0).volume_form
        (Abs(r)*dr∧dt, r*dr∧dt)
    """
    entries = function(
        matrix.tolist() if isinstance(matrix, sp.MatrixBase) else matrix, *coordinates
    )
    stated = tuple(assuming) if np.iterable(assuming) else (assuming,)
    return Metric(entries).assuming(*stated) if stated else Metric(entries)


def _unpacked(coordinates: tuple[Coordinates, ...]) -> tuple[sp.Symbol, ...]:
    listed = len(coordinates) == 1 and isinstance(coordinates[0], list | tuple)
    return checked_coordinates(coordinates[0] if listed else coordinates)
