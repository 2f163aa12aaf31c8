"""Arrays of SymPy expressions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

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
        return _slope(f, x)
    real = {symbol: sp.Dummy(real=True) for symbol in coordinates}
    return f.xreplace(real).diff(real[x]).xreplace({new: old for old, new in real.items()})


def _slope(f: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """`f.diff(x)`, without what that spends on each sum and product, and on constants."""
    if f == x or x not in f.free_symbols:
        return sp.S.One if f == x else sp.S.Zero
    parts = f.args
    if f.is_Add:
        return sp.Add(*(_slope(part, x) for part in parts))
    if f.is_Mul:
        slopes = ((i, _slope(part, x)) for i, part in enumerate(parts))
        return sp.Add(*(sp.Mul(*parts[:i], s, *parts[i + 1 :]) for i, s in slopes if s != 0))
    if f.is_Pow and f.exp.is_Number:
        return sp.Mul(f.exp, f.base ** (f.exp - 1), _slope(f.base, x))
    if f.func in (sp.sin, sp.cos, sp.exp, sp.log) and len(parts) == 1:
        return f.fdiff() * _slope(parts[0], x)
    return f.diff(x)


def substituted(place: dict[sp.Symbol, sp.Expr], f: sp.Expr) -> sp.Expr:
    """f at a point. Plain replacement is far quicker, but wrong where a symbol is bound."""
    if f.has(sp.Derivative, sp.Subs, sp.Lambda, ExprWithLimits):
        return f.subs(place, simultaneous=True)
    return f.xreplace(place)


def as_real(expression: sp.Expr) -> sp.Expr:
    """With real stand-ins for plain symbols, for asking about signs."""
    plain = (symbol for symbol in expression.free_symbols if symbol.is_real is None)
    return expression.xreplace({symbol: sp.Dummy(real=True) for symbol in plain})


def vanishes(expression: sp.Expr) -> bool:
    """Whether SymPy can show that the expression is zero."""
    expanded = expression.expand()
    if expanded.is_zero:
        return True
    if sizes := [a for a in expanded.atoms(sp.Abs, sp.sign) if as_real(a.args[0]).is_extended_real]:
        # It vanishes if it does so on either side of each kink.
        inner = min(sizes, key=sp.default_sort_key).args[0]
        cases = ({sp.Abs(inner): side * inner, sp.sign(inner): side} for side in (1, -1))
        changed = [expanded.xreplace(case) for case in cases]
        if expanded not in changed and all(map(vanishes, map(sp.sympify, changed))):
            return True
    if _is_clearly_nonzero(expanded):
        return False
    if not (
        expanded.atoms(sp.Function) or any(not p.exp.is_Integer for p in expanded.atoms(sp.Pow))
    ):
        return bool(sp.cancel(expanded).is_zero)
    return _vanishes_as_fraction(expanded) or bool(sp.simplify(expression).is_zero)


def _is_clearly_nonzero(expression: sp.Expr) -> bool:
    """Whether one point shows it, which spares a long search for a proof that there is none."""
    symbols = sorted(expression.free_symbols, key=sp.default_sort_key)
    if any(s.is_integer or s.is_nonpositive for s in symbols) or not expression.is_Add:
        return False
    point = {symbol: sp.Float(0.3 + 0.61 * i % 1) for i, symbol in enumerate(symbols)}
    try:
        terms = [complex(term.xreplace(point)) for term in expression.args]
    except (TypeError, ValueError):
        return False
    return abs(sum(terms)) > 1e-6 * sum(map(abs, terms))


def _vanishes_as_fraction(expression: sp.Expr) -> bool:
    """By sin² + cos² = 1 alone, which settles most of geometry far sooner than `simplify`."""
    numerator = sp.expand_trig(expression).as_numer_denom()[0].expand()
    squares = {
        power: (1 - sp.cos(*power.base.args) ** 2) ** (power.exp // 2)
        * power.base ** (power.exp % 2)
        for power in numerator.atoms(sp.Pow)
        if isinstance(power.base, sp.sin) and power.exp.is_Integer
    }
    return bool(numerator.xreplace(squares).expand() == 0)
