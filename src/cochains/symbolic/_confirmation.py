"""Checking a formula for an integral by quadrature, in many digits and relative to its size."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import mpmath
import sympy as sp
from mpmath import mpc, mpf

from ._continuity import breaks_of
from ._expressions import Point, Range, as_real, in_order, real_twin, substituted, with_conditions
from ._samples import NO_VALUE, inside, near_zeros, sample_points
from ._walls import walls_of

Integrand = Callable[[mpf], mpc]

_DIGITS = 80
# As shares of ∫|f|: the error that quadrature aims at, and the largest that still confirms.
_WANTED_ERROR, _LARGEST_ERROR = 1e-15, 1e-6
_FINEST_LEVEL = 7
_PLACES = [sp.Rational(k, 4) for k in range(5)]


class _Estimate(NamedTuple):
    value: mpc
    mass: mpf
    """The integral of the absolute value."""
    error: mpf

    @property
    def has_converged(self) -> bool:
        return bool(self.error <= _LARGEST_ERROR * self.mass < mpmath.inf)


_FAILED = _Estimate(mpf(0), mpf(0), mpmath.inf)


def objection(f: sp.Expr, ranges: Sequence[Range], value: sp.Expr) -> Point | None:
    """Values of the other symbols where `value` is not confirmed as ∫ f over the first range.

    They are tried on each side of wherever a singularity of f meets the path, or `value` breaks.
    """
    (t, start, end), *outer = ranges
    limits = sp.Tuple(start, end, *(limit for span in outer for limit in span[1:]))
    outer = outer if sp.Tuple(f, start, end).has(*(span[0] for span in outer)) else []
    symbols = sp.Tuple(f, value, limits if outer else limits[:2]).free_symbols
    constants = symbols - {span[0] for span in ranges}
    walls = _changes(f)
    places = [place for share in _PLACES if (place := _place(start, end, share)) is not None]
    met = [wall.subs(t, place) for wall in walls for place in places]
    complex = {symbol for symbol in constants if not symbol.is_real}
    points = sample_points(constants, [*met, *_changes(value)], outer, complex=complex)
    # Besides, a bump is found by where its exponent is ±1.
    walls += [bump.args[0] + side for bump in f.atoms(sp.exp) for side in (1, -1)]
    is_confirmed = False
    for point in points:
        claimed = sp.nan
        with contextlib.suppress(*NO_VALUE):
            claimed = substituted(point, value).evalf(30)
        if claimed.has(sp.nan, sp.zoo):
            continue  # The formula says nothing here, and so nothing wrong.
        span = t, substituted(point, start), substituted(point, end)
        estimate = _estimate(substituted(point, f), span, [substituted(point, u) for u in walls])
        if not _agree(claimed, estimate):
            return point
        is_confirmed |= estimate.has_converged
    return None if is_confirmed else {}


def _agree(claimed: sp.Expr, estimate: _Estimate) -> bool:
    if claimed in (sp.oo, -sp.oo):
        return not estimate.has_converged
    with contextlib.suppress(*NO_VALUE), mpmath.workdps(30):
        gap = abs(claimed._to_mpmath(mpmath.mp.prec) - estimate.value)
        allowed = 10 * (estimate.error + _WANTED_ERROR * estimate.mass)
        return estimate.has_converged and (
            gap <= allowed or claimed.evalf(chop=True) == 0 == allowed
        )
    return False


def _place(start: sp.Expr, end: sp.Expr, share: sp.Expr) -> sp.Expr | None:
    place = inside(start, end, share)
    return None if place.has(sp.zoo, sp.nan) else place


def _changes(f: sp.Expr) -> list[sp.Expr]:
    """The functions at whose zeros f has a pole, a cut or a kink, in any of its symbols."""
    real = as_real(with_conditions(f))
    variables = in_order(symbol for symbol in real.free_symbols if symbol.is_real)
    arguments = (u for call in real.atoms(sp.gamma, sp.besselk, sp.bessely) for u in call.args)
    found = {*breaks_of(real, variables), *walls_of(real), *arguments}
    return in_order(u.xreplace({real_twin(x): x for x in f.free_symbols}) for u in found)


def _estimate(f: sp.Expr, span: Range, walls: Iterable[sp.Expr]) -> _Estimate:
    """The integral of a function of one symbol, in pieces that end where it is not smooth."""
    t, *limits = span
    numbers = sp.Tuple(f, *limits).atoms(sp.Rational)
    digits = _DIGITS + max((max(abs(n.p), n.q).bit_length() for n in numbers), default=0) // 2
    with contextlib.suppress(*NO_VALUE), mpmath.workdps(min(digits, 1000)):
        function, (start, end) = sp.lambdify(t, f, "mpmath"), sorted(limits)
        zeros = [_number(zero) for wall in walls for zero in near_zeros(wall, t, start, end)]
        low, high = _number(start), _number(end)
        marks = {z.real + side * z.imag for z in zeros for side in (-1, 0, 1)}
        if mpmath.isinf(high - low):
            marks.add(mpf(0))
        cuts = _distinct([low, *sorted(mark for mark in marks if low < mark < high), high])
        unit = max((b - a for a, b in itertools.pairwise(cuts) if b - a < mpmath.inf), default=1)
        pieces = [
            _piece(function, a, b, unit, _frequency(f, t)) for a, b in itertools.pairwise(cuts)
        ]
        value, mass, error = (mpmath.fsum(piece[i] for piece in pieces) for i in range(3))
        return _Estimate(value if start == limits[0] else -value, mass, error)
    return _FAILED


def _number(value: sp.Expr) -> mpc:
    return value._to_mpmath(mpmath.mp.prec)


def _distinct(cuts: list[mpf]) -> list[mpf]:
    """Without the inner ones that differ from a neighbour by rounding alone."""
    kept = cuts[:1]
    for cut in cuts[1:-1]:
        if min(cut - kept[-1], cuts[-1] - cut) > 1e-30 * abs(cut):
            kept.append(cut)
    return [*kept, cuts[-1]]


def _frequency(f: sp.Expr, t: sp.Symbol) -> sp.Expr:
    """That of the slowest wave in f, or 0."""
    rates = [wave.args[0].diff(t) for wave in f.atoms(sp.sin, sp.cos)]
    rates += [wave.args[0].diff(t) / sp.I for wave in f.atoms(sp.exp)]
    return min((abs(rate) for rate in rates if rate.is_number and rate.is_nonzero), default=0)


def _piece(function: Integrand, start: mpf, end: mpf, unit: mpf, frequency: sp.Expr) -> _Estimate:
    if mpmath.isinf(start):
        return _piece(lambda x: function(-x), -end, -start, unit, frequency)
    estimate = _double_exponential(function, start, end, unit)
    if estimate.has_converged or not (frequency and mpmath.isinf(end)):
        return estimate
    # A tail that oscillates as it fades is summed period by period.
    period = 2 * mpmath.pi / _number(frequency)
    head = _double_exponential(function, start, start + period, unit)
    if abs(function(start + 10**40 * period + period / 7)) * period > 1e-6 * head.mass:
        return _FAILED
    with mpmath.workdps(12):
        tail = mpmath.quadosc(lambda u: function(start + period * u) * period / head.mass,
                              [1, mpmath.inf], period=1)  # fmt: skip
    return _Estimate(head.value + tail * head.mass, head.mass, head.error + 1e-8 * head.mass)


def _double_exponential(function: Integrand, start: mpf, end: mpf, unit: mpf) -> _Estimate:
    """Takahasi and Mori's rule, whose points crowd at the ends, where f may be infinite."""
    total, mass, estimate, at_ends = mpf(0), mpf(0), _FAILED, mpf(0)
    for level in range(2, _FINEST_LEVEL + 1):
        if mpmath.isinf(end):
            terms = [function(start + unit * x) * unit * w for x, w in _nodes(level, False)]
        else:
            width = end - start
            terms = [function(start + width * x) * width * w for x, w in _nodes(level, True)]
        # These are not small if the integral diverges.
        at_ends = abs(terms[0]) + abs(terms[-1]) if level == 2 else at_ends
        total, mass = total + mpmath.fsum(terms), mass + mpmath.fsum(terms, absolute=True)
        change = abs(total / 2**level - estimate.value) if level > 2 else mpmath.inf
        estimate = _Estimate(total / 2**level, mass / 2**level, change + at_ends)
        if change <= max(_WANTED_ERROR * estimate.mass, at_ends):
            break
    return estimate


@functools.cache
def _nodes(level: int, is_bounded: bool) -> list[tuple[mpf, mpf]]:
    """The points in (0, 1) or (0, ∞) that a step of 2^−level adds, with their weights."""
    nodes = []
    with mpmath.workdps(_DIGITS):
        for k in range(-4 * 2**level, 4 * 2**level + 1):
            if k % 2 or level == 2:
                u = mpf(k) / 2**level
                x = mpmath.exp(mpmath.pi * mpmath.sinh(u))
                weight = mpmath.pi * mpmath.cosh(u) * x
                nodes.append((x / (1 + x), weight / (1 + x) ** 2) if is_bounded else (x, weight))
    return nodes


def is_absolutely_integrable(f: sp.Expr, ranges: Sequence[Range]) -> bool:
    """Whether ∫|f| seems finite. If not, an iterated integral depends on the order of its steps."""
    shares = [sp.Dummy(positive=True) for _ in ranges]
    for (t, start, end), share in zip(ranges, shares, strict=True):
        f = f.subs(t, place := inside(start, end, share)) * place.diff(share)
    f = substituted(sample_points(f.free_symbols - set(shares), count=1)[0], f)
    with contextlib.suppress(NameError, NotImplementedError), mpmath.workdps(50):
        function = sp.lambdify(shares, f, "mpmath")
        axes = itertools.product((0, 1), repeat=len(shares))
        return all(_fades(function, moving) for moving in axes if any(moving))
    return True


def _fades(function: Callable[..., mpc], moving: tuple[int, ...]) -> bool:
    """Whether ever smaller boxes round the largest values hold ever less of ∫|f|."""

    def height(corner: tuple[mpf, ...]) -> mpf:
        sides = (side if moves else 1 for moves in moving)
        with contextlib.suppress(ZeroDivisionError, OverflowError):
            return abs(
                function(*(c + s * o for c, s, o in zip(corner, sides, offsets, strict=True)))
            )
        return mpf(0)

    offsets = [mpmath.frac(mpmath.sqrt(sp.prime(i + 1))) for i in range(len(moving))]
    steps = list(itertools.product(*(range(1 + moves) for moves in moving)))
    corners, heaviest = [(mpf(0),) * len(moving)], mpf(0)
    for level in range(1, 100):
        side = mpf(2) ** -level
        halves = (tuple(c + k * side for c, k in zip(corner, step, strict=True))
                  for corner in corners for step in steps)  # fmt: skip
        heights = {corner: height(corner) for corner in halves}
        corners = sorted(heights, key=heights.__getitem__)[-8:]
        mass = heights[corners[-1]] * side ** sum(moving)
        heaviest = max(heaviest, mass)
        if level > 8 and mass <= 1e-6 * heaviest:
            return True
    return False
