"""Integrals of fractions, with each logarithm on a branch that the path never leaves.

SymPy's own jump at branch cuts, which is how ∮ dz/z comes out as 0. Here a fraction in sines and
cosines is written in w = exp(iωt), and a pole counts by whether it lies inside the unit circle.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import sympy as sp

from ._continuity import breaks_of
from ._expressions import as_real, in_order
from ._generators import as_quotient
from ._normal_form import factored
from ._samples import sample_points
from ._signs import is_real, sign_of
from ._walls import factors_of

_HIGHEST_DEGREE = 24
_MOST_WALLS = 3


class _WithPoles(NamedTuple):
    """A function of w."""

    w: sp.Symbol
    top: sp.Expr
    bottom: sp.Poly
    poles: dict[sp.Expr, int]

    def coefficient(self, pole: sp.Expr, power: int) -> sp.Expr:
        """That of 1/(w − pole)^power; for 1, the residue."""
        others = sp.Mul(*((self.w - p) ** k for p, k in self.poles.items() if p != pole))
        order = self.poles[pole] - power
        slope = (self.top / others).diff(self.w, order).subs(self.w, pole)
        return factored(slope / (self.bottom.LC() * math.factorial(order)))

    def without_logarithms(self) -> sp.Expr:
        """The antiderivative of all but the simple poles."""
        whole = sp.Poly(self.top, self.w).to_field().quo(self.bottom.to_field()).integrate()
        return whole.as_expr() + sum(
            self.coefficient(pole, power) * (self.w - pole) ** (1 - power) / (1 - power)
            for pole, order in self.poles.items()
            for power in range(2, order + 1)
        )


def _fraction(f: sp.Expr, w: sp.Symbol) -> _WithPoles | None:
    """f, if its denominator is a polynomial whose zeros have short formulas."""
    top, bottom = factored(f).as_numer_denom()
    polynomial = bottom.as_poly(w)
    if polynomial is None or polynomial.degree() > _HIGHEST_DEGREE:
        return None
    poles: dict[sp.Expr, int] = {}
    for factor, power in factors_of(bottom).items():
        for pole, order in sp.roots(factor, w, cubics=False, quartics=False).items():
            poles[factored(pole)] = poles.get(factored(pole), 0) + int(power) * order
    return (
        _WithPoles(w, top, polynomial, poles)
        if sum(poles.values()) == polynomial.degree()
        else None
    )


def along_line(f: sp.Expr, t: sp.Symbol, start: sp.Expr) -> sp.Expr | None:
    """An antiderivative of a rational function of t, or None."""
    if not f.is_rational_function(t) or (fraction := _fraction(f, t)) is None:
        return None
    # Seen from a pole, a straight path turns by less than π.
    logarithms = (
        fraction.coefficient(p, 1) * sp.log((t - p) / (start - p)) for p in fraction.poles
    )
    return fraction.without_logarithms() + sum(logarithms)


def round_circle(f: sp.Expr, t: sp.Symbol, length: sp.Expr) -> list[sp.Expr] | None:
    """The integral over whole periods by residues; no value if the poles cannot be placed.

    None stands for an integral of another kind.
    """
    frequency, fraction = _on_circle(f, t)
    if fraction is None or not (turns := (length * frequency / (2 * sp.pi)).expand()).is_integer:
        return None
    x, y = sp.Dummy(real=True), sp.Dummy(real=True)
    top = fraction.top.subs(fraction.w, x + sp.I * y)
    if breaks_of(top, (x, y)) or top.has(sp.Abs, sp.re, sp.im, sp.conjugate, sp.Piecewise):
        return None

    def total(is_inside: dict[sp.Expr, bool]) -> sp.Expr:
        residues = (fraction.coefficient(pole, 1) for pole in is_inside if is_inside[pole])
        return factored(2 * sp.pi * sp.I * turns * sp.Add(*residues))

    return [] if (value := _by_cases(total, f, t, fraction)) is None else [value]


def along_circle(f: sp.Expr, t: sp.Symbol) -> sp.Expr | None:
    """An antiderivative of a fraction in sines and cosines, continuous for all t; or None."""
    frequency, fraction = _on_circle(f, t)
    if fraction is None or not fraction.top.is_polynomial(fraction.w) or set(fraction.poles) <= {0}:
        return None
    angle = frequency * t
    w, inverse = (sp.cos(angle) + side * sp.I * sp.sin(angle) for side in (1, -1))

    def total(is_inside: dict[sp.Expr, bool]) -> sp.Expr:
        result = fraction.without_logarithms().subs(fraction.w, w)
        for pole, inside in is_inside.items():
            # Each argument has a positive real part.
            logarithm = _log(1 - pole * inverse) + sp.I * angle if inside else _log(1 - w / pole)
            result += fraction.coefficient(pole, 1) * logarithm
        return factored(result)

    return _by_cases(total, f, t, fraction)


def _log(u: sp.Expr) -> sp.Expr:
    """In two real parts where that is possible, so that conjugate poles give a real sum."""
    real, imaginary = u.as_real_imag()
    if real.has(sp.re, sp.im, sp.arg, sp.atan2) or imaginary.has(sp.re, sp.im, sp.arg, sp.atan2):
        return sp.log(u)
    return sp.log(factored(real**2 + imaginary**2)) / 2 + sp.I * sp.atan(factored(imaginary / real))


def _on_circle(f: sp.Expr, t: sp.Symbol) -> tuple[sp.Expr, _WithPoles | None]:
    """ω, and the g for which f dt = g(w) dw."""
    f = f.replace(lambda part: part.is_Function, as_quotient)
    turning = {wave: sp.I * wave.args[0] for wave in f.atoms(sp.sin, sp.cos)}
    turning |= {wave: wave.args[0] for wave in f.atoms(sp.exp)}
    rates = {wave: (exponent.diff(t) / sp.I).expand() for wave, exponent in turning.items()}
    rates = {wave: rate for wave, rate in rates.items() if rate.is_nonzero and not rate.has(t)}
    first = next(iter(in_order(rates.values())), sp.S.Zero)
    if not rates or not all((rate / first).is_Rational for rate in rates.values()):
        return first, None
    frequency = abs(first) * sp.gcd_list([sp.S.One, *(rate / first for rate in rates.values())])
    w, in_w = sp.Dummy(), {}
    for wave, rate in rates.items():
        up = w ** (rate / frequency) * sp.exp(turning[wave].subs(t, 0))
        if not (rate / frequency).is_Integer:
            return frequency, None
        in_w[wave] = {sp.exp: up, sp.cos: (up + 1 / up) / 2, sp.sin: (up - 1 / up) / (2 * sp.I)}[
            wave.func
        ]
    g = f.xreplace(in_w).replace(lambda part: part.is_Function, _with_factored_argument)
    if g.has(t):
        return frequency, None
    if g.is_rational_function(w) and factored(g - g.subs(w, -w)) == 0 and factored(g).has(w):
        # In w² the poles need one square root less.
        top, bottom = (part.expand().subs(w, sp.sqrt(w)) for part in factored(g).as_numer_denom())
        g, frequency = top / bottom, 2 * frequency
    return frequency, _fraction(g / (sp.I * frequency * w), w)


def _with_factored_argument(call: sp.Expr) -> sp.Expr:
    """exp(cos t + i sin t) is exp(w)."""
    return call.func(factored(call.args[0])) if len(call.args) == 1 else call


def _by_cases(
    total: Callable[[dict[sp.Expr, bool]], sp.Expr], f: sp.Expr, t: sp.Symbol, fraction: _WithPoles
) -> sp.Expr | None:
    """`total` for each way in which the poles may lie inside or outside the circle."""
    point = {}
    if all(symbol.is_real for symbol in f.free_symbols - {t}) and not breaks_of(f, (t,)):
        # No pole ever crosses the circle, so any one choice of the constants tells.
        point = sample_points(f.free_symbols - {t}, count=1)[0]
    sides = {pole: _side_of_circle(pole.subs(point)) for pole in fraction.poles}
    walls = in_order({wall for _, wall in sides.values()} - {sp.S.One})
    if len(walls) > _MOST_WALLS or not all(sign for sign, _ in sides.values()):
        return None
    cases = []
    for signs in itertools.product((-1, 1), repeat=len(walls)):
        known = {sp.S.One: 1, **dict(zip(walls, signs, strict=True))}
        value = total({pole: sign * known[wall] < 0 for pole, (sign, wall) in sides.items()})
        cases.append((value, sp.And(*(_has_sign(wall, known[wall]) for wall in walls))))
    return sp.Piecewise(*cases)


def _has_sign(wall: sp.Expr, sign: int) -> sp.Basic:
    number, rest = wall.as_coeff_Add()
    return rest > -number if sign > 0 else rest < -number


def _side_of_circle(pole: sp.Expr) -> tuple[int, sp.Expr]:
    """A sign and a function whose product has the sign of |pole| − 1. The sign 0 is a failure."""
    if any(power.free_symbols and not power.exp.is_integer for power in pole.atoms(sp.Pow)):
        return 0, sp.S.One
    top, bottom = (abs(part.expand()) for part in pole.as_numer_denom())
    sign, wall = 1, sp.S.One
    for factor, power in factors_of(top**2 - bottom**2).items():
        is_size = isinstance(factor, sp.Abs) or not is_real(as_real(factor))
        if factor.is_number and not is_size:
            sign *= int(sp.sign(factor.evalf(30, chop=1e-200))) ** int(power)
        elif known := sign_of(factor):
            sign *= known ** int(power)
        elif power.is_odd:
            wall *= factor
    if not all(symbol.is_real for symbol in pole.free_symbols):
        # The normal form took the symbols for real ones.
        return (-1, bottom - top) if top.is_number else (1, top - bottom)
    return sign, wall.expand()
