"""Expressions as rational functions of a few generators, with the relations between those.

The generators are the symbols; i; one exponential, or one sine and cosine, for all the multiples of
an angle; one root for all the powers of a radicand; and every other function as it stands.
"""

from collections.abc import Callable, Iterable

import sympy as sp

from ._expressions import as_fraction, as_real, in_order, without_floats
from ._signs import is_real, sign_of

# sin(1000 x) beside sin(x) is better left as a generator of its own than multiplied out.
_HIGHEST_MULTIPLE = 48
_QUOTIENTS = {
    sp.tan: (sp.sin, sp.cos),
    sp.cot: (sp.cos, sp.sin),
    sp.sec: (None, sp.cos),
    sp.csc: (None, sp.sin),
    sp.tanh: (sp.sinh, sp.cosh),
    sp.coth: (sp.cosh, sp.sinh),
    sp.sech: (None, sp.cosh),
    sp.csch: (None, sp.sinh),
}


def is_arithmetic(f: sp.Expr) -> bool:
    return bool(f.is_Add or f.is_Mul or f.is_Rational or (f.is_Pow and f.exp.is_Integer))


def as_quotient(f: sp.Expr) -> sp.Expr:
    """tan as sin/cos, and so on. Anything else is returned as it is."""
    if f.func not in _QUOTIENTS:
        return f
    top, bottom = _QUOTIENTS[f.func]
    return (top(*f.args) if top else 1) / bottom(*f.args)


class Generators:
    """The generators of some expressions.

    Args:
        entries: The expressions.
        factored: Writes a radicand or an argument as a product, the same way for equal ones.

    Attributes:
        meanings: The expression that each generator stands for.
        formulas: Each part that is no sum, product or whole power, in terms of simpler ones.
        relations: (w, q, f) for w^q = f, where f holds only earlier generators.
        waves: The generators (sin, cos) and (sinh, cosh) of each angle.
    """

    def __init__(self, entries: Iterable[sp.Expr], factored: Callable[[sp.Expr], sp.Expr]) -> None:
        self._factored = factored
        self._multiples: dict[tuple[sp.Expr, sp.Expr], set[sp.Rational]] = {}
        self._angles: set[sp.Expr] = set()
        self._seen: set[sp.Expr] = set()
        self._leaves: list[sp.Expr] = []
        self.formulas: dict[sp.Expr, sp.Expr] = {}
        for entry in entries:
            self._collect(entry)
        # Only once all are seen is it known that x/2 is the angle of which x is a multiple.
        leaves, self._is_settled = in_order(self._leaves), False
        while not self._is_settled:
            self._translate(leaves)

    def _collect(self, f: sp.Expr) -> None:
        if f not in self._seen:
            self._seen.add(f)
            if is_arithmetic(f):
                for part in f.args:
                    self._collect(part)
            else:
                self._leaves.append(f)

    def _translate(self, leaves: list[sp.Expr]) -> None:
        self.meanings: dict[sp.Symbol, sp.Expr] = {}
        self.relations: list[tuple[sp.Symbol, int, sp.Expr]] = []
        self.waves: set[tuple[sp.Symbol, sp.Symbol]] = set()
        self._names: dict[sp.Expr, sp.Symbol] = {}
        self.formulas, self._is_settled = {}, True
        for leaf in leaves:
            self._visit(leaf)

    def _visit(self, f: sp.Expr) -> None:
        if is_arithmetic(f):
            for part in f.args:
                self._visit(part)
        elif f.is_Symbol:
            self.meanings.setdefault(f, f)
        elif f not in self.formulas:
            self.formulas[f] = self._formula(f)
            self._visit(self.formulas[f])

    def _generator(self, meaning: sp.Expr, degree: int = 0, power: sp.Expr = None) -> sp.Symbol:
        if meaning not in self._names:
            name = self._names[meaning] = sp.Dummy()
            if degree:
                self._visit(power)
                self.relations.append((name, degree, power))
            self.meanings[name] = meaning
        return self._names[meaning]

    def _formula(self, f: sp.Expr) -> sp.Expr:
        if f.is_Float:
            return as_fraction(f)
        if f is sp.I:
            return self._generator(f, 2, sp.S.NegativeOne)
        if f.func in _QUOTIENTS:
            return as_quotient(f)
        if isinstance(f, sp.sin | sp.cos | sp.sinh | sp.cosh):
            turn = sp.I if isinstance(f, sp.sin | sp.cos) else sp.S.One
            up, down = (self._power(sp.E, side * turn * f.args[0], True) for side in (1, -1))
            return (up + down) / 2 if isinstance(f, sp.cos | sp.cosh) else (up - down) / (2 * turn)
        if isinstance(f, sp.exp) or f is sp.E:
            return self._power(*f.as_base_exp())
        if f.is_Pow:
            return sp.Mul(*(self._power(base, k * f.exp) for base, k in self._radicands(f.base)))
        if isinstance(f, sp.log):
            terms = ((sp.log(base), k) for base, k in self._radicands(f.args[0]))
            return sp.Add(*(k * self._function(term, sp.log) for term, k in terms))
        if isinstance(f, sp.Abs) and is_real(as_real(f.args[0])):
            return sp.Mul(*(self._size(base) ** k for base, k in self._factors(f.args[0])))
        if f.is_Function and all(isinstance(argument, sp.Expr) for argument in f.args):
            return self._function(f.func(*map(self._factored, f.args)), f.func)
        return self._generator(f)

    def _function(self, value: sp.Expr, kind: type) -> sp.Expr:
        """A generator, unless SymPy has evaluated the function to something else."""
        return self._generator(value) if value.func is kind else value

    def _factors(self, f: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
        factors = sp.Mul.make_args(self._factored(f))
        return [g.args if g.is_Pow and g.exp.is_Integer else (g, sp.S.One) for g in factors]

    def _size(self, f: sp.Expr) -> sp.Expr:
        if sign := sign_of(as_real(f)):
            return sign * f
        return self._generator(sp.Abs(f), 2, f**2)

    def _radicands(self, f: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
        """f as a product Π bᵏ with log f = Σ k log b. All b but one must be positive for that."""
        positive, rest = [], sp.S.One
        for base, k in self._factors(f):
            if base.is_Rational:
                primes = sp.factorrat(abs(base), limit=1000).items()
                positive += [(sp.Integer(prime), k * count) for prime, count in primes]
                rest *= sp.sign(base) ** k
            elif sign := sign_of(as_real(base)):
                inner, power = (sign * base).as_base_exp()
                is_split = sign_of(as_real(inner)) == 1 and is_real(as_real(power))
                positive.append((inner, k * power) if is_split else (sign * base, k))
                rest *= sp.Integer(sign) ** k
            elif k.is_even and is_real(as_real(base)):
                positive.append((sp.Abs(base), k))
            else:
                rest *= base**k
        return positive if rest == 1 else [*positive, (rest, sp.S.One)]

    def _power(self, base: sp.Expr, exponent: sp.Expr, is_wave: bool = False) -> sp.Expr:
        result = sp.S.One
        for term in sp.Add.make_args(without_floats(exponent).expand()):
            multiple, rest = term.as_coeff_Mul(rational=True)
            if rest == 1 and base is not sp.E:
                result *= self._root(base, multiple)
                continue
            if is_wave and rest not in self._angles:
                self._angles.add(rest)
                self._is_settled = False
            unit = self._unit(base, rest, multiple)
            if base is sp.E and (rest in self._angles or rest == sp.I * sp.pi):
                result *= self._wave(unit * rest, sp.sign(multiple)) ** abs(multiple / unit)
            else:
                result *= self._generator(base ** (unit * rest)) ** (multiple / unit)
        return result

    def _unit(self, base: sp.Expr, rest: sp.Expr, multiple: sp.Rational) -> sp.Rational:
        """The largest number of which all the multiples of `rest` that occur are whole ones."""
        multiples = self._multiples.setdefault((base, rest), set())
        if abs(multiple) not in multiples:
            multiples.add(abs(multiple))
            self._is_settled = False
        unit = sp.gcd_list(list(multiples))
        is_alone = rest == sp.I * sp.pi or max(multiples) > _HIGHEST_MULTIPLE * unit
        return (abs(multiple) if is_alone else unit) or sp.S.One

    def _root(self, base: sp.Expr, exponent: sp.Rational) -> sp.Expr:
        whole, part = divmod(exponent, 1)
        if not part:
            return base**whole
        degree = self._unit(base, sp.S.One, part).q
        # Scaled by the denominator, so that the relation is between polynomials.
        top, bottom = base.as_numer_denom()
        meaning = bottom * base ** sp.Rational(1, degree)
        root = self._generator(meaning, degree, top * bottom ** (degree - 1)) / bottom
        return base**whole * root ** (part * degree)

    def _wave(self, exponent: sp.Expr, side: sp.Integer) -> sp.Expr:
        """exp(±exponent), as cos ± i sin or as cosh ± sinh."""
        if (angle := exponent.as_coefficient(sp.I)) is None:
            turn, even, odd, kind = sp.S.One, sp.cosh(exponent), sp.sinh(exponent), sp.cosh
        else:
            turn, even, odd, kind = sp.I, sp.cos(angle), sp.sin(angle), sp.cos
        if even.func is kind and even.args[0] in (exponent, angle):
            # Powers of cosines are reduced, since those of sines abound in spherical coordinates.
            odd = self._generator(odd)
            even = self._generator(even, 2, 1 + turn**2 * odd**2)
            self.waves.add((odd, even))
        return even + side * turn * odd
