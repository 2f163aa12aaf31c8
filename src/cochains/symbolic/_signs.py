"""Signs that hold for all values of the symbols. What cannot be shown is never guessed."""

import math
from collections.abc import Sequence

import sympy as sp

from ._expressions import Range, in_order

_REAL_ON_REALS = sp.sin, sp.cos, sp.tan, sp.cot, sp.exp, sp.sinh, sp.cosh, sp.tanh, sp.atan
_HIGHEST_DEGREE = 12


def is_real(f: sp.Expr, ranges: Sequence[Range] = ()) -> bool:
    """Whether f is real wherever it is finite. SymPy does not grant that of 1/x."""
    if f.is_extended_real:
        return True
    if f.is_Add or f.is_Mul or isinstance(f, _REAL_ON_REALS) or (f.is_Pow and f.exp.is_integer):
        return all(is_real(part, ranges) for part in f.args)
    if f.is_Pow or isinstance(f, sp.log):
        return sign_of(f.args[0], ranges) == 1 and all(map(is_real, f.args[1:]))
    return False


def sign_of(f: sp.Expr, ranges: Sequence[Range] = (), strictly: bool = False) -> int:
    """1 if f ≥ 0 throughout the ranges, −1 if f ≤ 0, and 0 if neither is shown.

    With `strictly`, f must also have no zero there.
    """
    if f.is_positive if strictly else f.is_nonnegative:
        return 1
    if f.is_negative if strictly else f.is_nonpositive:
        return -1
    if f.is_Mul:
        return math.prod(sign_of(factor, ranges, strictly) for factor in f.args)
    if f.is_Pow:
        sign = sign_of(f.base, ranges, strictly)
        if f.exp.is_even and (sign or (not strictly and is_real(f.base, ranges))):
            return 1
        return sign if f.exp.is_odd or (sign == 1 and is_real(f.exp)) else 0
    if f.is_Add and len(signs := {sign_of(term, ranges) for term in f.args}) == 1:
        sign = signs.pop()
        if sign and (not strictly or any(sign_of(term, ranges, True) for term in f.args)):
            return sign
    for wave in in_order(f.atoms(sp.sin, sp.cos)):
        if wave.free_symbols and is_real(wave.args[0], ranges):
            height = sp.Dummy(real=True)
            if not (even := f.subs(wave**2, height)).has(wave):
                return sign_of(even, [(height, sp.S.Zero, sp.S.One), *ranges], strictly)
            bounded = [(height, *_wave_bounds(wave, ranges)), *ranges]
            return sign_of(f.xreplace({wave: height}), bounded, strictly)
    for position, span in enumerate(ranges):
        if f.has(span[0]):
            return _sign_along(f, span, ranges[position + 1 :], strictly)
    if (
        len(f.free_symbols) == 1
        and is_real(f)
        and (p := f.as_poly(*f.free_symbols))
        and p.domain.is_ZZ
    ):
        return int(sp.sign(p.LC())) if not p.count_roots() else 0
    expanded = f.expand() if f.is_Add and f.is_polynomial() else f
    return 0 if expanded == f else sign_of(expanded, ranges, strictly)


def _wave_bounds(wave: sp.Expr, ranges: Sequence[Range]) -> tuple[sp.Expr, sp.Expr]:
    for variable, *limits in ranges:
        slope = wave.args[0].diff(variable)
        ends = [wave.args[0].subs(variable, limit) for limit in limits]
        if slope.is_number and all(end.is_number and end.is_real for end in ends):
            bounds = wave.func(sp.AccumBounds(min(ends), max(ends)))
            if isinstance(bounds, sp.AccumBounds):
                return bounds.min, bounds.max
    return sp.S.NegativeOne, sp.S.One


def _sign_along(f: sp.Expr, span: Range, outer: Sequence[Range], strictly: bool) -> int:
    """On an interval, a polynomial is a weighted mean of its coefficients in Bernstein's basis."""
    variable, start, end = span
    step = sp.Dummy(nonnegative=True)
    if start.is_infinite or end.is_infinite:
        if start.is_infinite and end.is_infinite:
            return 0
        near, far = (end, start) if start.is_infinite else (start, end)
        return sign_of(f.xreplace({variable: near + sp.sign(far) * step}), outer, strictly)
    polynomial = f.xreplace({variable: start + (end - start) * step}).as_poly(step)
    if polynomial is None or not 0 <= (n := polynomial.degree()) <= _HIGHEST_DEGREE:
        return 0
    powers = polynomial.all_coeffs()[::-1]
    signs = set()
    for k in range(n + 1):
        value = sp.Add(*(powers[j] * math.comb(k, j) / math.comb(n, j) for j in range(k + 1)))
        must_be_strict = strictly and k in (0, n)
        if must_be_strict or value != 0:
            signs.add(sign_of(value, outer, must_be_strict))
    return signs.pop() if len(signs) == 1 else 0
