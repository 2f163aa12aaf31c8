"""Exact integrals of forms that are not polynomial, one variable after another.

A step is accepted on one of two grounds: its antiderivative is continuous on the range and has the
integrand as derivative, or quadrature agrees with it wherever the other symbols are tried.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import sympy as sp

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._base.constants import cast_like, has_symbols
from cochains._forms.exterior import minors
from cochains._forms.operands import NoExactIntegralError

from ._antiderivatives import SYMPY_FAILURES, by_sympy, with_special_cases
from ._confirmation import is_absolutely_integrable, objection
from ._continuity import breaks_of
from ._derivatives import carried_out, partial_derivative
from ._expressions import (
    INFINITE,
    Point,
    Range,
    each,
    expressions,
    in_order,
    is_plain,
    parts_of,
    real_twin,
    substituted,
    symbols_in,
    with_conditions,
    without_floats,
    without_noise,
)
from ._normal_form import tidied
from ._partial_fractions import along_circle, along_line, round_circle
from ._signs import sign_of
from ._walls import STEPS, on_side, walls_of
from ._zero import vanishes

_KINKS = sp.Abs, *STEPS


def over_simplices(components_at: Callable[[HostArray], HostArray], points: Array) -> Array:
    """Closed forms for corners `(k + 1, simplices, n)`; for floats, those rounded at the end."""
    library = ops(points)
    if not library.is_concrete(points) or library.tracks_gradient(points):
        raise NoExactIntegralError(
            "SymPy integrates a form that is not polynomial, and cannot be traced or differentiated"
        )
    corners = to_numpy(points)
    # Every float is a fraction, and SymPy is reliable only on those.
    is_rounded = corners.dtype.kind == "f"
    corners = each(lambda x: sp.Rational(float(x)), corners) if is_rounded else expressions(corners)
    channels = components_at(np.array([sp.Dummy() for _ in range(corners.shape[-1])])).shape[:-1]
    values = np.empty((corners.shape[1], *channels), object)
    for simplex in range(len(values)):
        values[simplex, ...] = _over_simplex(components_at, corners[:, simplex])
    if isinstance(points, np.ndarray) and (not is_rounded or has_symbols(values)):
        return values
    return cast_like(each(lambda v: without_noise(v.evalf(30)), values), library.floating(points))


def _over_simplex(components_at: Callable[[HostArray], HostArray], corners: HostArray) -> HostArray:
    edges = corners[1:] - corners[:1]
    parameters = [sp.Dummy("t", positive=True) for _ in edges]
    place = corners[0] + sum(t * edge for t, edge in zip(parameters, edges, strict=True))
    integrands = expressions((components_at(place) * minors(edges)).sum(axis=-1))
    ranges = [(t, sp.S.Zero, sp.S.One - sum(parameters[:i])) for i, t in enumerate(parameters)]
    where, real = f"the simplex {corners.tolist()}", symbols_in(corners)
    return each(lambda f: iterated(f, ranges[::-1], real, where), integrands)


def iterated(f: sp.Expr, ranges: Sequence[Range], real: Iterable[sp.Symbol], where: str) -> sp.Expr:
    """The integral over these ranges of real variables, the innermost first.

    Args:
        f: The integrand.
        ranges: `(variable, start, end)` for each.
        real: Constants that stand for real numbers, as those that describe the domain do.
        where: The domain, for messages.
    """
    f = with_conditions(carried_out(f, tuple(span[0] for span in ranges)))
    compared = (symbol for kink in f.atoms(*_KINKS) for symbol in kink.free_symbols)
    twins = {symbol: real_twin(symbol) for symbol in (*real, *compared) if is_plain(symbol)}
    given = sp.Tuple(f, *ranges)
    integrand, *spans = without_floats(given).xreplace(twins)
    value, spans = integrand, [tuple(span) for span in spans]
    try:
        for position in range(len(spans)):
            value = _along(value, spans[position:])
    except _UnconfirmedError as failure:
        raise NoExactIntegralError(failure.reason(where, [span[0] for span in spans])) from None
    if value.has(*INFINITE) and not value.has(sp.Piecewise):
        raise _infinite(where)
    if len(spans) > 1 and not _is_free_of_order(integrand, spans):
        raise NoExactIntegralError(
            f"The integral over {where} does not converge absolutely, so that its value would "
            "depend on the coordinates. Keep it away from the form's singularities"
        )
    value = value.xreplace({twin: symbol for symbol, twin in twins.items()})
    value = tidied([value])[0] if value.is_number else value
    return value.evalf() if given.has(sp.Float) else value


def _infinite(where: str) -> ValueError:
    return ValueError(
        f"Expected a finite integral over {where}. Keep it away from the form's singularities."
    )


class _UnconfirmedError(ValueError):
    """No formula was found for a step, or `point` is where one was not confirmed."""

    def __init__(self, f: sp.Expr, point: Point | None) -> None:
        super().__init__(f, point)

    def reason(self, where: str, variables: Sequence[sp.Symbol]) -> str:
        f, point = self.args
        constants = in_order(x for x in f.free_symbols - set(variables))
        names = ", ".join(x.name for x in constants)
        if point is None:
            cause = (
                f"SymPy finds no closed form for the integral over {where}, or the form has "
                "singularities there"
            )
        else:
            values = ", ".join(f"{x.name} = {point[x]}" for x in constants if x in point)
            cause = (
                f"Quadrature does not confirm SymPy's integral over {where}"
                f"{values and f' at {values}'}; the form may have singularities there"
            )
        return cause + (
            names
            and f". If it depends on the range of {names}, state that as an assumption, with "
            "real=True or positive=True, or by writing a as b + c for a positive c"
        )


def _is_free_of_order(f: sp.Expr, ranges: Sequence[Range]) -> bool:
    variables = [span[0] for span in ranges]
    if not sp.Tuple(*ranges).has(sp.oo, -sp.oo) and _is_continuous(f, variables, ranges):
        return True
    varying = tidied([f])[0].as_independent(*variables, as_Add=False)[1]
    return bool(sign_of(varying, ranges)) or is_absolutely_integrable(varying, ranges)


def _is_continuous(f: sp.Expr, variables: Sequence[sp.Symbol], ranges: Sequence[Range]) -> bool:
    """Up to the ends of the ranges, where a positive variable would hide what happens at 0."""
    real = {t: sp.Dummy(real=True) for t in variables}
    f, *spans = sp.Tuple(f, *ranges).xreplace(real)
    return not breaks_of(f, list(real.values()), spans)


def _along(f: sp.Expr, ranges: Sequence[Range]) -> sp.Expr:
    """The integral over the first range, for the variables of the others within theirs."""
    t, start, end = ranges[0]
    if f.has(*INFINITE) and not f.has(sp.Piecewise):
        return sp.nan
    if f == 0 or start == end:
        return sp.S.Zero
    if (value := _of_polynomial(f, t, start, end)) is not None:
        return value
    cases, variables = sp.piecewise_fold(f), [span[0] for span in ranges]
    if cases.is_Piecewise and not any(case.cond.has(*variables) for case in cases.args):
        return sp.Piecewise(*((_along(g, ranges), cond) for g, cond in cases.args))
    # Apart, so that a large term cannot hide a wrong branch in a small one.
    if len(groups := _by_singularity(f, ranges)) > 1:
        with contextlib.suppress(_UnconfirmedError):
            total = sp.Add(*(_of_product(group, ranges) for group in groups.values()))
            if not total.has(*INFINITE) or total.has(sp.Piecewise):
                return total
    return _of_product(f, ranges)


def _by_singularity(f: sp.Expr, ranges: Sequence[Range]) -> dict[frozenset[sp.Expr], sp.Expr]:
    """f as a sum of parts that break in different places."""
    if not (breaks := breaks_of(f, ranges[0][:1])) or not (f.is_Add or f.is_Mul):
        return {breaks: f}
    parts = [_by_singularity(part, ranges).items() for part in f.args]
    groups: dict[frozenset[sp.Expr], sp.Expr] = {}
    for chosen in itertools.product(*parts) if f.is_Mul else zip(itertools.chain(*parts)):
        key = frozenset[sp.Expr]().union(*(own for own, _ in chosen))
        groups[key] = groups.get(key, 0) + sp.Mul(*(part for _, part in chosen))
    return groups


def _of_product(f: sp.Expr, ranges: Sequence[Range]) -> sp.Expr:
    (t, start, end), (f,) = ranges[0], tidied([f])
    for wall in walls_of(f, _KINKS):
        if side := sign_of(wall, ranges) if not f.has(sp.DiracDelta) else 0:
            (f,) = tidied([on_side(f, wall, side, _KINKS)])
        elif cuts := _exact_zeros(wall, t, start, end):
            pieces = itertools.pairwise([start, *cuts, end])
            return sp.Add(*(_along(f, [(t, a, b), *ranges[1:]]) for a, b in pieces))
    constant, f = f.as_independent(t, as_Add=False)
    if constant == 0 or f == 1:
        return constant and constant * (end - start)
    if (value := _in_cosine(f, ranges)) is not None:
        return constant * value
    short = _abbreviations(f, ranges)
    try:
        value = _confirmed(
            f.xreplace({whole: brief for whole, (brief, _) in short.items()}), ranges
        )
    except _UnconfirmedError:
        if not short:
            raise
        return constant * _confirmed(f, ranges)
    value = constant * value.xreplace(dict(meaning for _, meaning in short.values()))
    return sp.piecewise_fold(value) if value.has(sp.Piecewise) else value


def _in_cosine(f: sp.Expr, ranges: Sequence[Range]) -> sp.Expr | None:
    """∫ g(cos t) sin t dt between the poles of a sphere, as an integral in cos t; or None."""
    (t, *limits), u = ranges[0], sp.Dummy("u", real=True)
    if f.has(sp.sin(t)) and all(end.is_number and 0 <= end <= sp.pi for end in limits):
        g = (f / sp.sin(t)).subs(sp.sin(t) ** 2, 1 - u**2).xreplace({sp.cos(t): u})
        with contextlib.suppress(_UnconfirmedError):
            return None if g.has(t) else _along(g, [(u, *map(sp.cos, limits[::-1])), *ranges[1:]])
    return None


def _exact_zeros(wall: sp.Expr, t: sp.Symbol, start: sp.Expr, end: sp.Expr) -> list[sp.Expr]:
    """Some places strictly between the limits, in their order, at which a kink lies."""
    if wall.free_symbols != {t} or not (start.is_number and end.is_number):
        return []
    zeros = sp.solveset(wall, t, sp.Interval.open(*sorted((start, end))))
    return sorted(zeros, reverse=bool(end < start)) if zeros.is_FiniteSet else []


def _abbreviations(
    f: sp.Expr, ranges: Sequence[Range]
) -> dict[sp.Expr, tuple[sp.Expr, tuple[sp.Symbol, sp.Expr]]]:
    """t² + y² + z² is t² + s for a positive s, of which SymPy can use the sign."""
    sums = [whole for whole in f.atoms(sp.Add) if whole.free_symbols - {ranges[0][0]}]
    if len(sums) == 1 and not f.has(sp.sin, sp.cos):
        rest, varying = sums[0].as_independent(ranges[0][0], as_Add=True)
        if rest.is_Add and sign_of(rest, ranges[1:]) == 1:
            name = sp.Dummy("s", positive=True)
            return {sums[0]: (varying + name, (name, rest))}
    return {}


def _confirmed(f: sp.Expr, ranges: Sequence[Range]) -> sp.Expr:
    refuted: dict[sp.Expr, Point] = {}
    for value, is_proved in _candidates(f, ranges):
        if is_proved:
            return value
        if value not in refuted and not _has_open_limit(value):
            if (point := objection(f, ranges, value)) is None:
                return value
            refuted[value] = point
    raise _UnconfirmedError(sp.Tuple(f, *ranges[0]), next(iter(refuted.values()), None))


def _has_open_limit(value: sp.Expr) -> bool:
    """Such as exp(−∞ s) or 0ˢ, which hide a condition on s."""
    operations = (part for part in parts_of([value]) if isinstance(part, sp.Expr))
    return any({sp.oo, -sp.oo} & {*f.args} or (f.is_Pow and f.base == 0) for f in operations)


def _candidates(f: sp.Expr, ranges: Sequence[Range]) -> Iterator[tuple[sp.Expr, bool]]:
    """Formulas for the integral, the likeliest first, and whether each is proved."""
    t, start, end = ranges[0]
    is_bounded = not sp.Tuple(start, end).has(sp.oo, -sp.oo)
    if is_bounded:
        if (value := _of_polynomial(f, t, start, end)) is not None:
            yield value, True
        if (values := round_circle(f, t, end - start)) is not None:
            # SymPy would search for long, and find a formula that jumps.
            yield from ((value, False) for value in values)
            return
        if (found := along_circle(f, t)) is not None:
            yield _between(found, t, start, end), False
    else:
        yield from _definite(f, ranges[0], meijerg=True)
    if (found := by_sympy(f, t, start)) is not None:
        value = found.subs(t, end) - found.subs(t, start)
        is_proved = not value.has(*INFINITE) and _is_antiderivative(found, f, ranges)

        def special(place: Point) -> sp.Expr:
            spans = [(u, substituted(place, a), substituted(place, b)) for u, a, b in ranges]
            return _along(f.subs(place), spans)

        value = value if is_proved else _between(found, t, start, end)
        yield with_special_cases(value, found, [span[0] for span in ranges], special), is_proved
    if is_bounded and (found := along_line(f, t, start)) is not None:
        yield _between(found, t, start, end), False
    yield from _definite(f, ranges[0])


def _definite(f: sp.Expr, span: Range, **method: bool) -> Iterator[tuple[sp.Expr, bool]]:
    """SymPy's own integral, with no value in the cases that it leaves open."""
    with contextlib.suppress(*SYMPY_FAILURES):
        f = f.rewrite(sp.Heaviside, sp.sign, sp.Piecewise)
        value = sp.integrate(f, span, manual=False, **method).replace(sp.arg, _angle)
        value = sp.piecewise_fold(value)
        cases = value.args if value.is_Piecewise else [(value, True)]
        closed = [(sp.nan if g.has(sp.Integral, sp.AccumBounds) else g, cond) for g, cond in cases]
        if any(g is not sp.nan for g, _ in closed):
            yield sp.Piecewise(*closed), False


def _angle(u: sp.Expr) -> sp.Expr:
    """SymPy writes s > 0 as |arg s| < π/2, which raises at s = 0."""
    return sp.Piecewise((0, u > 0), (sp.pi, True)) if u.is_real else sp.arg(u)


def _is_antiderivative(found: sp.Expr, f: sp.Expr, ranges: Sequence[Range]) -> bool:
    t, variables = ranges[0][0], tuple(span[0] for span in ranges)
    slope = partial_derivative(found, t, variables)
    return _is_continuous(found, [t], ranges) and vanishes(slope - f, variables)


def _between(found: sp.Expr, t: sp.Symbol, start: sp.Expr, end: sp.Expr) -> sp.Expr:
    values = []
    for limit, inward in ((end, "-"), (start, "+")):
        values.append(found.subs(t, limit))
        if values[-1].has(*INFINITE) and not found.is_Piecewise:
            with contextlib.suppress(*SYMPY_FAILURES):
                values[-1] = sp.limit(found, t, limit, inward)
    return sp.piecewise_fold(values[0] - values[1])


def _of_polynomial(f: sp.Expr, t: sp.Symbol, start: sp.Expr, end: sp.Expr) -> sp.Expr | None:
    """The integral of a polynomial in t, or of one in sin t and cos t; None for any other f."""
    if sp.Tuple(start, end).has(sp.oo, -sp.oo):
        return None
    if f.is_polynomial(t):
        found = sp.Poly(f, t).integrate().as_expr()
        return sp.expand_mul(found.subs(t, end) - found.subs(t, start))
    s, c = sp.Dummy(), sp.Dummy()
    plain = f.xreplace({sp.sin(t): s, sp.cos(t): c})
    if plain.has(t) or not plain.is_polynomial(s, c):
        return None

    def power(m: int, n: int) -> sp.Expr:
        """∫ sinᵐ cosⁿ, by parts."""
        if m + n == 0:
            return sp.sympify(end - start)
        i, j, sign = (m - 1, n + 1, -1) if m else (m + 1, n - 1, 1)
        ends = sp.sin(end) ** i * sp.cos(end) ** j - sp.sin(start) ** i * sp.cos(start) ** j
        rest = (
            (m - 1) * power(m - 2, n)
            if m > 1
            else (n - 1) * power(0, n - 2)
            if not m and n > 1
            else 0
        )
        return (sign * ends + rest) / (m + n)

    terms = sp.Poly(plain, s, c).terms()
    return sp.Add(*(factor * power(*powers) for powers, factor in terms)).expand()
