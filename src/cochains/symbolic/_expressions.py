"""Arrays of SymPy expressions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp

from cochains._base.arrays import HostArray


def each(operation: Callable[[Any], Any], array: HostArray) -> HostArray:
    """`operation` applied to every entry."""
    return np.fromiter(map(operation, array.flat), object, array.size).reshape(array.shape)


def expressions(values: Any) -> HostArray:
    """Numbers and expressions as an array of SymPy expressions. Text is never parsed."""
    if isinstance(values, sp.MatrixBase) and 1 in values.shape:
        values = list(values)
    return each(_expression, np.asarray(values, object))


def _expression(value: Any) -> sp.Expr:
    try:
        expression = sp.sympify(value, strict=True)
    except sp.SympifyError:
        expression = None
    if not isinstance(expression, sp.Expr):
        raise TypeError(f"Expected a number or a SymPy expression, got {value!r}.")
    return expression


def checked_coordinates(coordinates: Any) -> tuple[sp.Symbol, ...]:
    symbols = tuple(coordinates) if np.iterable(coordinates) else (coordinates,)
    if not all(isinstance(symbol, sp.Symbol) for symbol in symbols):
        raise TypeError(
            f"Expected SymPy symbols as coordinates, got {coordinates!r}. Make them with "
            'sympy.symbols("x y").'
        )
    if not symbols or len(set(symbols)) < len(symbols):
        raise ValueError(f"Expected one or more distinct coordinates, got {symbols}.")
    return symbols


def symbols_in(array: HostArray) -> set[sp.Symbol]:
    return {symbol for entry in array.flat for symbol in getattr(entry, "free_symbols", ())}


def refuse_namesakes(array: HostArray, coordinates: tuple[sp.Symbol, ...]) -> None:
    """A symbol that only prints like a coordinate would pass for a constant, with derivative 0."""
    names = set(map(str, coordinates))
    for symbol in symbols_in(array) - set(coordinates):
        if str(symbol) in names:
            raise ValueError(
                f"Expected the coordinate {symbol}, got another symbol of that name. SymPy tells "
                "them apart by assumptions such as real=True; use the same one throughout."
            )


def partial_derivative(x: sp.Symbol, coordinates: tuple[sp.Symbol, ...], f: sp.Expr) -> sp.Expr:
    """∂f/∂x for real coordinates. A plain symbol is complex, where |x| has no derivative."""
    if not f.has(sp.Abs, sp.sign, sp.re, sp.im, sp.conjugate, sp.arg):
        return f.diff(x)
    real = {symbol: sp.Dummy(real=True) for symbol in coordinates}
    return f.xreplace(real).diff(real[x]).xreplace({new: old for old, new in real.items()})


def vanishes(expression: sp.Expr) -> bool:
    """Whether SymPy can show that the expression is zero."""
    expanded = expression.expand()
    if expanded.is_zero:
        return True
    if not (
        expanded.atoms(sp.Function) or any(not p.exp.is_Integer for p in expanded.atoms(sp.Pow))
    ):
        return bool(sp.cancel(expanded).is_zero)
    return bool(sp.simplify(expression).is_zero)
