"""Values of symbols at which to try a formula: on every side of the places where it may change."""

import contextlib
import itertools
import random
from collections.abc import Callable, Collection, Iterable, Sequence
from fractions import Fraction

import mpmath
import sympy as sp

from ._expressions import Point, Range, in_order, substituted

NO_VALUE = (ArithmeticError, NameError, RuntimeError, TypeError, ValueError)
"""What SymPy and mpmath raise for a function that they cannot evaluate at a point."""

_DIGITS = 40
_GRID = 128
_MOST_TROUGHS = 16
# Unlike each other and no simple fractions, so that no two symbols meet by accident.
_STEPS = [sp.Rational(k, 10) for k in (7, 9, 13, 11, 6, 17, 8, 12, 19, 14, 16)]


def sample_points(
    constants: Iterable[sp.Symbol],
    walls: Iterable[sp.Expr] = (),
    ranges: Sequence[Range] = (),
    *,
    complex: Collection[sp.Symbol] = (),
    reaches: Sequence[sp.Rational | int] = (1, 4),
    count: int = 24,
) -> list[Point]:
    """Exact values that suit the symbols' assumptions, chosen for one symbol after another.

    Args:
        constants: The symbols that have no range.
        walls: Functions whose zeros divide each symbol's line into the intervals to be tried.
            Constants also try the zeros that are fractions.
        ranges: The other symbols.
        complex: The constants that also get values off the real line.
        reaches: About how far beyond the outermost zeros to go.
        count: The most points to return.
    """
    spans = [*((symbol, -sp.oo, sp.oo) for symbol in in_order(constants)), *ranges[::-1]]
    steps = dict(zip((span[0] for span in spans), itertools.cycle(_STEPS)))
    walls, points = in_order(set(walls)), [Point()]
    for position, (symbol, *limits) in enumerate(spans):
        longer = []
        for point in points:
            rest = dict(point)
            for later, *bounds in spans[position + 1 :]:
                start, end = (substituted(rest, bound) for bound in bounds)
                rest[later] = inside(start, end, steps[later] / 2)
            start, end = sorted(substituted(point, limit) for limit in limits)
            own = {substituted(rest, wall) for wall in walls}
            zeros = [z for wall in own for z in near_zeros(wall, symbol, start, end)]
            values = _between(zeros, start, end, [steps[symbol] * reach for reach in reaches])
            nearest = [sp.S.Zero, *(_simple(sp.re(zero), 10**12) for zero in zeros)]
            if symbol.is_integer:
                values += nearest
            elif position < len(spans) - len(ranges):
                values += [v for v in nearest if any(u.xreplace({symbol: v}) == 0 for u in own)]
            # Nearest to a zero off the line, a later symbol may be able to reach the wall.
            values += [
                _simple(sp.re(z), 10**6) for z in zeros if sp.im(z) and start < sp.re(z) < end
            ]
            if symbol in complex:
                centres = [0, *(_simple(zero, 100) for zero in in_order(zeros)[::3])]
                turns = (1 + 2 * sp.I) / 3, (-1 - sp.I) / 4
                values += [centre + steps[symbol] * turn for centre in centres for turn in turns]
            allowed = (_suited(value, symbol) for value in values)
            longer += [point | {symbol: v} for v in dict.fromkeys(allowed) if v is not None]
        points = longer[:1] + random.Random(0).sample(longer[1:], min(count, len(longer) or 1) - 1)
    return points


def inside(start: sp.Expr, end: sp.Expr, share: sp.Expr) -> sp.Expr:
    """The point that lies this share of the way along a range, which may be infinite."""
    if start.is_infinite and end.is_infinite:
        return (share - sp.Rational(1, 4)) / (share * (1 - share))
    if start.is_infinite or end.is_infinite:
        near, far = (end, start) if start.is_infinite else (start, end)
        return near + sp.sign(far) * share / (1 - share)
    return start + (end - start) * share


def _between(
    zeros: Iterable[sp.Expr], start: sp.Expr, end: sp.Expr, steps: Sequence[sp.Expr]
) -> list[sp.Expr]:
    inner = {_simple(sp.re(zero), 10**30) for zero in (*zeros, sp.S.Zero)}
    marks = sorted({start, end, *(mark for mark in inner if start < mark < end)})
    values = []
    for low, high in list(itertools.pairwise(marks))[::-1]:
        if low.is_infinite or high.is_infinite:
            near, side = (high, -1) if low.is_infinite else (low, 1)
            values += [sp.ceiling(near * side) * side + side * step for step in steps]
        elif (high - low).evalf() > 1e-25 * abs(high):
            shares = (step / (1 + step) for step in (steps if len(marks) == 2 else steps[:1]))
            precision = int(200 / (high - low)) + 1
            values += [_simple(inside(low, high, share), precision) for share in shares]
    return values


def _simple(number: sp.Expr, denominator: int) -> sp.Expr:
    parts = (Fraction(str(part)) for part in number.evalf(_DIGITS).as_real_imag())
    real, imaginary = (sp.Rational(part.limit_denominator(denominator)) for part in parts)
    return real + sp.I * imaginary


def _suited(value: sp.Expr, symbol: sp.Symbol) -> sp.Expr | None:
    """The value or one like it, if the symbol's assumptions allow either."""
    whole = sp.ceiling(value)
    for option in (value, whole, whole + 1, value * sp.sqrt(2), value * sp.pi, value * sp.I):
        if all(
            getattr(option, f"is_{fact}") is holds for fact, holds in symbol.assumptions0.items()
        ):
            return option
    return None


def near_zeros(wall: sp.Expr, x: sp.Symbol, start: sp.Expr, end: sp.Expr) -> list[sp.Expr]:
    """The complex zeros of a polynomial in x; for other functions, where their size dips."""
    if wall.free_symbols != {x}:
        return []
    with contextlib.suppress(*NO_VALUE, mpmath.libmp.NoConvergence), mpmath.workdps(_DIGITS):
        if (polynomial := wall.as_numer_denom()[0].as_poly(x)) is not None:
            coefficients = [c._to_mpmath(mpmath.mp.prec) for c in polynomial.all_coeffs()]
            while coefficients and not coefficients[-1]:
                coefficients.pop()
            if len(coefficients) < 2:
                return []
            # In units of the zeros' own size, without which the search does not converge.
            unit = abs(coefficients[-1] / coefficients[0]) ** (
                mpmath.mpf(1) / len(coefficients[1:])
            )
            scaled = [c / unit**k for k, c in enumerate(coefficients)]
            found = mpmath.polyroots(scaled, maxsteps=300, extraprec=300)
            return [sp.sympify(unit * zero) for zero in found]
        limits = (limit._to_mpmath(mpmath.mp.prec) for limit in (start, end))
        return list(map(sp.sympify, _troughs(sp.lambdify(x, wall, "mpmath"), *limits)))
    return []


def _troughs(
    function: Callable[[mpmath.mpf], mpmath.mpc], start: mpmath.mpf, end: mpmath.mpf
) -> list[mpmath.mpf]:
    def size(x: mpmath.mpf) -> mpmath.mpf:
        with contextlib.suppress(*NO_VALUE):
            return abs(function(x))
        return mpmath.inf

    if mpmath.isinf(end - start):
        low, high = (mpmath.asinh(max(-1e6, min(limit, 1e6))) for limit in (start, end))
        grid = list(map(mpmath.sinh, mpmath.linspace(low, high, _GRID)))
    else:
        grid = mpmath.linspace(start, end, _GRID)
    sizes = [mpmath.inf, *map(size, grid), mpmath.inf]
    dips = [i for i in range(_GRID) if sizes[i] > sizes[i + 1] <= sizes[i + 2]]
    troughs = []
    for i in sorted(dips, key=lambda i: abs(grid[i]))[:_MOST_TROUGHS]:
        low, high = grid[max(i - 1, 0)], grid[min(i + 1, _GRID - 1)]
        for _ in range(64):
            middle, nudge = (low + high) / 2, (high - low) / 64
            is_falling = size(middle - nudge) > size(middle + nudge)
            low, high = (middle - nudge, high) if is_falling else (low, middle + nudge)
        if grid[0] < low and high < grid[-1]:
            troughs.append(mpmath.chop((low + high) / 2, 1e-15))
    return troughs
