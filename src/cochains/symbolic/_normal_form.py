"""A normal form for rational functions of symbols, roots, sines and exponentials.

It is a polynomial in the generators, reduced by their relations, over a product of known factors.
So zero shows as an empty numerator, and no greatest common divisor is ever computed: those are what
makes `cancel` and `simplify` slow.
"""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp
from sympy.polys.rings import PolyElement, PolyRing

from ._expressions import parts_of, without_floats
from ._generators import Generators

# SymPy's search for factors grows steeply with the number of terms.
_MOST_TERMS_FACTORED = 60
_MOST_TERMS_FACTORED_FOR_LOOKS = 4
# Each conjugate squares the terms. Without it a common factor may stay, but zero still shows.
_MOST_TERMS_CONJUGATED = 8


class _Fraction(NamedTuple):
    """top / (divisor · Π factor^power)"""

    top: PolyElement
    divisor: int
    bottom: Counter[PolyElement]


class NormalForms:
    """The normal forms of some expressions, which share the work on their common parts."""

    def __init__(self, entries: Iterable[sp.Expr]) -> None:
        generators = Generators(entries, factored)
        names = sorted(generators.meanings, key=lambda w: _rank(generators.meanings[w]))
        self._formulas = generators.formulas
        self._meanings = [generators.meanings[name] for name in names] or [sp.S.One]
        self._ring = _ring(len(self._meanings))
        self._values = {
            name: _Fraction(w, 1, Counter())
            for name, w in zip(names, self._ring.gens, strict=False)
        }
        self._probe = [sp.prime(40 + 7 * i) for i in range(self._ring.ngens)]
        self._relations: list[tuple[int, int, PolyElement]] = []
        self._norms: dict[PolyElement, tuple[PolyElement, PolyElement]] = {}
        self._monomials: dict[tuple[int, ...], sp.Expr] = {}
        self._known_factors: list[PolyElement] = []
        for name, degree, power in generators.relations:
            top, divisor, bottom = self._value(power)
            if divisor == 1 and not bottom:
                self._relations.insert(0, (names.index(name), degree, top))
        self._waves = sorted((names.index(s), names.index(c)) for s, c in generators.waves)
        # So that 1 − sin² is factored as cos².
        self._known_factors[:0] = [self._ring.gens[cosine] for _, cosine in self._waves]

    def vanishes(self, f: sp.Expr) -> bool:
        """True proves f = 0. False may miss a relation, as that of sin(π/7)."""
        return not self._value(f).top

    def expression(self, f: sp.Expr, most_terms: int = _MOST_TERMS_FACTORED) -> sp.Expr:
        """The normal form, with its numerator factored if that has few terms."""
        top, divisor, bottom = self._value(f)
        if not top:
            return sp.S.Zero
        number, factors = self._factors(top, most_terms)
        factors.subtract(bottom)
        parts = [self._written(self._shortest(p)) ** k for p, k in factors.items()]
        product, scale = sp.Mul(*parts), sp.Rational(number, divisor)
        if product.is_Add and scale != 1:
            # SymPy would multiply the number into the sum.
            return sp.Mul(scale, product, evaluate=False)
        return scale * product

    def _written(self, top: PolyElement) -> sp.Expr:
        """`top.as_expr`, which would spend most of the time on building each monomial anew."""
        terms = []
        for powers, coefficient in top.items():
            if powers not in self._monomials:
                self._monomials[powers] = sp.Mul(*map(sp.Pow, self._meanings, powers))
            number, rest = self._monomials[powers].as_coeff_Mul()
            number = sp.Integer(coefficient) * number
            # The factors are in SymPy's own order already, and a number goes first.
            is_ready = number != 1 and rest.is_Mul
            terms.append(sp.Mul(number, *rest.args, evaluate=False) if is_ready else number * rest)
        return sp.Add(*terms)

    def _value(self, f: sp.Expr) -> _Fraction:
        if f not in self._values:
            if f.is_Rational:
                value = _Fraction(self._ring(f.p), f.q, Counter())
            elif f.is_Add:
                value = self._sum([self._value(term) for term in f.args])
            elif f.is_Mul:
                value = self._product([self._value(factor) for factor in f.args])
            elif f in self._formulas:
                value = self._value(self._formulas[f])
            elif f.exp == -1:
                value = self._reciprocal(self._value(f.base))
            else:
                base = f.base if f.exp > 0 else sp.Pow(f.base, -1, evaluate=False)
                (top, divisor, bottom), k = self._value(base), abs(int(f.exp))
                powers = Counter({factor: k * power for factor, power in bottom.items()})
                value = _Fraction(self._reduced(top**k), divisor**k, powers)
            self._values[f] = value
        return self._values[f]

    def _sum(self, terms: Sequence[_Fraction]) -> _Fraction:
        divisor = math.lcm(*(term.divisor for term in terms))
        alike: dict[frozenset[tuple[PolyElement, int]], PolyElement] = {}
        for top, own_divisor, own in terms:
            total = alike.setdefault(frozenset(own.items()), self._ring.zero)
            for monomial, coefficient in top.items():
                total[monomial] = total.get(monomial, 0) + coefficient * (divisor // own_divisor)
        top, bottom = self._ring.zero, Counter[PolyElement]()
        for key, total in alike.items():
            total.strip_zero()
            own = Counter(dict(key))
            top = self._times(top, own - bottom) + self._times(total, bottom - own)
            bottom |= own
        return self._cancelled(top, divisor, bottom)

    def _product(self, factors: Sequence[_Fraction]) -> _Fraction:
        bottom = sum((factor.bottom for factor in factors if factor.bottom), Counter[PolyElement]())
        top, divisor = self._ring.one, math.prod(factor.divisor for factor in factors)
        for own in sorted((factor.top for factor in factors), key=len):
            if bottom:
                own, _, bottom = self._cancelled(own, 1, bottom)
            top = self._reduced(_multiplied(top, own))
        return _Fraction(top, divisor, bottom)

    def _reciprocal(self, value: _Fraction) -> _Fraction:
        if not value.top:
            raise ZeroDivisionError("Expected a formula with a value, got one that divides by 0.")
        top = self._times(self._ring(value.divisor), value.bottom)
        number, factors = self._factors(value.top, _MOST_TERMS_FACTORED)
        for factor, power in list(factors.items()):
            conjugate, norm = self._norm(factor)
            if norm.is_ground and norm:
                # Such as 1 + i, which would divide every numerator without end.
                top, number = self._reduced(top * conjugate**power), number * int(norm.LC) ** power
                del factors[factor]
            elif factor not in self._known_factors:
                self._known_factors.append(factor)
        return _Fraction(top if number > 0 else -top, abs(number), factors)

    def _times(self, top: PolyElement, factors: Counter[PolyElement]) -> PolyElement:
        for factor in factors.elements() if top else ():
            top = self._reduced(_multiplied(top, factor))
        return top

    def _reduced(
        self, top: PolyElement, relations: Sequence[tuple[int, int, PolyElement]] | None = None
    ) -> PolyElement:
        """With each w^q replaced by what its relation says."""
        for axis, degree, power in self._relations if relations is None else relations:
            if any(monomial[axis] >= degree for monomial in top):
                by_power: dict[int, PolyElement] = {}
                for monomial, coefficient in top.items():
                    k, rest = divmod(monomial[axis], degree)
                    lower = (*monomial[:axis], rest, *monomial[axis + 1 :])
                    by_power.setdefault(k, self._ring.zero)[lower] = coefficient
                top = sum((part * power**k if k else part for k, part in by_power.items()))
        return top

    def _cancelled(self, top: PolyElement, divisor: int, bottom: Counter[PolyElement]) -> _Fraction:
        if not top:
            return _Fraction(top, 1, Counter())
        left = Counter[PolyElement]()
        for factor, power in bottom.items():
            top, count = self._divided(top, factor, power)
            left[factor] = power - count
        common = math.gcd(divisor, *top.values()) if divisor > 1 else 1
        return _Fraction(top.quo_ground(common), divisor // common, +left)

    def _divided(self, top: PolyElement, factor: PolyElement, most: int) -> tuple[PolyElement, int]:
        """top / factorᵏ for the largest k up to `most` that leaves a polynomial, and k."""
        conjugate, norm = self._norm(factor)
        for count in range(most):
            multiple = top if conjugate == 1 else self._reduced(top * conjugate)
            # What divides a polynomial divides its values, and those are quickly tried.
            if not norm or self._probed(multiple) % (self._probed(norm) or 1):
                return top, count
            quotient, remainder = multiple.div(norm)
            if remainder:
                return top, count
            top = quotient
        return top, most

    def _probed(self, top: PolyElement) -> int:
        return sum(c * math.prod(map(pow, self._probe, monomial)) for monomial, c in top.items())

    def _norm(self, factor: PolyElement) -> tuple[PolyElement, PolyElement]:
        """A multiplier that frees the factor of square roots and cosines, and their product."""
        if factor not in self._norms:
            conjugate, norm = self._ring.one, factor
            for axis, degree, _ in self._relations:
                if degree == 2 and norm.degree(axis) > 0:
                    if len(norm) > _MOST_TERMS_CONJUGATED:
                        conjugate, norm = self._ring.one, factor
                        break
                    mirrored = self._ring({m: -c if m[axis] else c for m, c in norm.items()})
                    conjugate, norm = (self._reduced(p * mirrored) for p in (conjugate, norm))
            self._norms[factor] = conjugate, norm
        return self._norms[factor]

    def _factors(self, top: PolyElement, most_terms: int) -> tuple[int, Counter[PolyElement]]:
        number, top = top.primitive()
        factors = Counter[PolyElement]()
        shared = tuple(map(min, zip(*top, strict=True)))
        factors.update({w: k for w, k in zip(self._ring.gens, shared, strict=True) if k})
        top = top.quo_term((shared, 1))
        for factor in self._known_factors:
            if not top.is_ground:
                top, count = self._divided(top, factor, sum(top.degrees()))
                factors[factor] += count
        top = self._shortest(top)
        scale, parts = _factor_list(top) if len(top) <= most_terms else (1, [(top, 1)])
        for part, power in parts:
            content, part = self._reduced(part).primitive()
            sign = 1 if self._shortest(part).LC > 0 else -1
            scale *= (sign * content) ** power
            factors[sign * part] += power if not part.is_ground else 0
        return int(number * scale), +factors

    def _shortest(self, top: PolyElement) -> PolyElement:
        """In cos² rather than sin², for each angle where that leaves one of them or fewer terms."""
        for sine, cosine in self._waves:
            s, c = self._ring.gens[sine], self._ring.gens[cosine]
            square = 1 - c**2 if self._reduced(s**2 + c**2) == 1 else c**2 - 1
            options = top, self._reduced(top, [(sine, 2, square)])
            # A square such as (1 + cos)² can be factored only in the cosine alone.
            costs = [(min(p.degree(sine), p.degree(cosine)) > 0, len(p)) for p in options]
            top = options[costs[1] < costs[0]]
        return top


def _multiplied(first: PolyElement, second: PolyElement) -> PolyElement:
    """Long polynomials in few generators are multiplied in a dense array, many times faster."""
    if min(len(first), len(second)) < 20 or first.ring.ngens > 16:
        return first * second
    shape = [1 + p + q for p, q in zip(first.degrees(), second.degrees(), strict=True)]
    if math.prod(shape) > 2 * len(first) * len(second):
        return first * second
    short, long = sorted((first, second), key=len)
    shifts, places = (np.ravel_multi_index(np.array(list(p)).T, shape) for p in (short, long))
    total, values = np.zeros(math.prod(shape), object), np.array(list(long.values()), object)
    for shift, coefficient in zip(shifts, short.values(), strict=True):
        total[places + shift] += coefficient * values
    (filled,) = total.nonzero()
    monomials = map(tuple, np.transpose(np.unravel_index(filled, shape)).tolist())
    return first.new(zip(monomials, total[filled], strict=True))


def _rank(meaning: sp.Expr) -> tuple[object, ...]:
    """Symbols first, so that a factor's sign is the same among any other generators."""
    return not meaning.is_Symbol, sp.default_sort_key(meaning)


@functools.lru_cache(maxsize=64)
def _ring(count: int) -> PolyRing:
    return PolyRing(sp.symbols(f"w:{count}", seq=True), sp.ZZ)


def _factor_list(top: PolyElement) -> tuple[int, list[tuple[PolyElement, int]]]:
    used = [w for w, degree in zip(top.ring.symbols, top.degrees(), strict=True) if degree]
    if not used or top.is_linear:
        return 1, [(top, 1)]
    # SymPy factors dense polynomials, which pay for every generator of their ring.
    number, factors = top.set_ring(PolyRing(used, sp.ZZ)).factor_list()
    return number, [(factor.set_ring(top.ring), power) for factor, power in factors]


@functools.lru_cache(maxsize=4096)
def factored(f: sp.Expr) -> sp.Expr:
    """The normal form of one expression, as a product of powers."""
    return f if f.is_Symbol or f.is_Rational else NormalForms([f]).expression(f)


def tidied(entries: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Each entry in normal form, unless it is shorter as it stands. Floats become fractions."""
    if any(part.is_Float for part in parts_of(entries)):
        entries = [without_floats(entry) for entry in entries]
    forms = NormalForms(entries)
    size = functools.cache(lambda f: 1 + sum(map(size, f.args)))
    normal = {
        f: forms.expression(f, _MOST_TERMS_FACTORED_FOR_LOOKS) for f in dict.fromkeys(entries)
    }
    return [min(f, sp.Mul(*sp.Mul.make_args(normal[f])), key=size) for f in entries]
