"""Arrays of SymPy expressions."""

import functools
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from cochains._base.arrays import HostArray

Formula: TypeAlias = sp.Expr | complex | Fraction
Formulas: TypeAlias = Formula | sp.MatrixBase | HostArray | Sequence["Formulas"]
Range = tuple[sp.Symbol, sp.Expr, sp.Expr]
"""A variable, its start and its end. In a list of them, limits may hold the later variables."""
Point = dict[sp.Basic, sp.Expr]

INFINITE = sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds
COMPLEX_PARTS = sp.conjugate, sp.re, sp.im, sp.arg
AS_CONDITIONS = sp.Max, sp.Min, sp.KroneckerDelta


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


def parts_of(entries: Iterable[sp.Basic]) -> set[sp.Basic]:
    """All subexpressions. Unlike `atoms` and `has`, this visits a repeated one only once."""
    found, waiting = set(), list(entries)
    while waiting:
        if (part := waiting.pop()) not in found:
            found.add(part)
            waiting += part.args
    return found


def is_polynomial(f: sp.Expr) -> bool:
    """In all its symbols. SymPy's own test reads all of a long formula before it says no."""
    if f.is_Add or f.is_Mul or (f.is_Pow and f.exp.is_Integer and f.exp.is_positive):
        return all(map(is_polynomial, f.args))
    return bool(f.is_Symbol or f.is_number)


def in_order(parts: Iterable[sp.Basic]) -> list[Any]:
    """So that no result depends on the order of a set."""
    return sorted(parts, key=sp.default_sort_key)


def substituted(place: Point, f: sp.Expr) -> sp.Expr:
    """f at a point. Plain replacement is far quicker, but wrong where a symbol is bound."""
    if f.has(sp.Derivative, sp.Subs, sp.Lambda, ExprWithLimits):
        return f.subs(place, simultaneous=True)
    return f.xreplace(place)


def as_fraction(number: sp.Float) -> sp.Rational:
    """The decimal that a float stands for, which is 1/100 for both 0.01 and 0.1 * 0.1."""
    short, exact = sp.Rational(str(number)), sp.Rational(number)
    return short if abs(short - exact) <= abs(exact) / 2**51 else exact


def without_floats(f: sp.Expr) -> sp.Expr:
    return f.xreplace({number: as_fraction(number) for number in f.atoms(sp.Float)})


def without_noise(number: sp.Expr) -> sp.Expr:
    """Without a real or imaginary part that only rounding has left."""
    real, imaginary = (p if abs(p) > 1e-18 * abs(number) else 0 for p in number.as_real_imag())
    return real + sp.I * imaginary


def with_conditions(f: sp.Expr) -> sp.Expr:
    """Maxima and the like as `Piecewise`."""
    return f.rewrite(*AS_CONDITIONS, sp.Piecewise)


def is_plain(symbol: sp.Symbol) -> bool:
    """Whether it was made with no assumption, not even `complex=True`."""
    return symbol.is_real is None and symbol.is_complex is None


@functools.lru_cache(maxsize=1024)
def real_twin(symbol: sp.Symbol) -> sp.Symbol:
    return symbol if symbol.is_real else sp.Dummy(symbol.name, real=True)


def as_real(f: sp.Expr) -> sp.Expr:
    """With real stand-ins for plain symbols, for asking about signs."""
    return f.xreplace({symbol: real_twin(symbol) for symbol in f.free_symbols if is_plain(symbol)})


def complex_constants(f: sp.Expr, coordinates: Iterable[sp.Symbol]) -> set[sp.Symbol]:
    """Those declared so, and plain ones of which f takes the conjugate or a part."""
    taken_apart = {symbol for part in f.atoms(*COMPLEX_PARTS) for symbol in part.free_symbols}
    unsure = (symbol for symbol in f.free_symbols - set(coordinates) if not symbol.is_real)
    return {symbol for symbol in unsure if symbol in taken_apart or not is_plain(symbol)}


def with_real_symbols(
    operation: Callable[..., sp.Expr], symbols: Iterable[sp.Symbol], *arguments: sp.Expr
) -> sp.Expr:
    """`operation(*arguments)` as SymPy does it once it knows that these symbols are real."""
    twins = {symbol: real_twin(symbol) for symbol in symbols}
    result = operation(*(argument.xreplace(twins) for argument in arguments))
    return result.xreplace({twin: symbol for symbol, twin in twins.items()})
