"""Walls: the sets u = 0 across which a formula changes, as at |u|, √u or a condition u > 0."""

import sympy as sp
from sympy.core.relational import Relational

from ._expressions import INFINITE, as_real, in_order
from ._normal_form import factored
from ._signs import is_real, sign_of

STEPS = sp.sign, sp.Heaviside, Relational
KINKS = *STEPS, sp.Abs, sp.Pow, sp.log


def factors_of(f: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """The factors of f, with their whole powers. Equal ones are written alike in every f."""
    factors = sp.Mul.make_args(factored(f))
    return dict(g.args if g.is_Pow and g.exp.is_Integer else (g, sp.S.One) for g in factors)


def level_of(kink: sp.Basic) -> sp.Expr:
    """The u on whose sign a part depends; 1 if there is none."""
    if isinstance(kink, Relational):
        return kink.lhs - kink.rhs
    return sp.S.One if kink.is_Pow and kink.exp.is_integer else kink.args[0]


def walls_of(f: sp.Expr, kinds: tuple[type, ...] = KINKS) -> list[sp.Expr]:
    factors = {u for kink in f.atoms(*kinds) for u in factors_of(level_of(kink))}
    real = (u for u in factors if u.free_symbols and is_real(as_real(u)))
    return in_order(u for u in real if not sign_of(as_real(u), strictly=True))


def on_side(f: sp.Expr, wall: sp.Expr, side: int, kinds: tuple[type, ...] = KINKS) -> sp.Expr:
    """The formula that f has where the wall's function has this sign."""

    def resolved(kink: sp.Basic) -> sp.Basic:
        factors = factors_of(level_of(kink))
        if not (k := factors.pop(wall, 0)):
            return kink
        rest = sp.Integer(side) ** k * sp.Mul(*(u**power for u, power in factors.items()))
        if isinstance(kink, Relational):
            return kink.func(rest, 0)
        if kink.is_Pow:
            return (side * wall) ** (k * kink.exp) * rest**kink.exp
        if isinstance(kink, sp.log):
            return k * sp.log(side * wall) + sp.log(rest)
        return kink.func(rest) * ((side * wall) ** k if isinstance(kink, sp.Abs) else 1)

    return f.replace(lambda part: isinstance(part, kinds), resolved)


def solved(
    wall: sp.Expr, height: sp.Expr, preferred: tuple[sp.Symbol, ...] = ()
) -> list[dict[sp.Symbol, sp.Expr]]:
    """All solutions of wall = height in one symbol, if the wall is linear or quadratic in one."""
    symbols = in_order(wall.free_symbols & set(preferred) or wall.free_symbols)
    degrees = {x: p.degree() for x in symbols if (p := wall.as_poly(x)) and p.LC().is_number}
    if not degrees or min(degrees.values()) > 2:
        return []
    x = min(degrees, key=degrees.__getitem__)
    return [{x: root} for root in sp.roots(wall - height, x) if root.is_real is not False]


def limits_on(
    f: sp.Expr, wall: sp.Expr, side: int, preferred: tuple[sp.Symbol, ...] = ()
) -> list[sp.Expr]:
    """What f tends to from one side, on each sheet of the wall."""
    gap = sp.Dummy(positive=True)
    near = [f.subs(place) for place in solved(wall, side * gap, preferred)]
    limits = []
    for value in near or [f.subs(wall, side * gap)]:
        limit = value.subs(gap, 0)
        limits.append(factored(value).limit(gap, 0) if limit.has(*INFINITE) else limit)
    return limits
