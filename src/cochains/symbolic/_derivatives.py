"""Partial derivatives in real coordinates. A jump gives a Dirac delta."""

import functools
from collections.abc import Callable

import sympy as sp

from cochains._base.arrays import HostArray

from ._expressions import (
    COMPLEX_PARTS,
    INFINITE,
    as_real,
    complex_constants,
    each,
    parts_of,
    with_real_symbols,
)
from ._normal_form import factored
from ._signs import is_real
from ._walls import STEPS, limits_on, on_side, solved, walls_of

_STAIRS = sp.floor, sp.ceiling, sp.frac, sp.Mod
_NOT_ANALYTIC = sp.Abs, *STEPS, *_STAIRS, *COMPLEX_PARTS


def partials(array: HostArray, x: sp.Symbol, coordinates: tuple[sp.Symbol, ...]) -> HostArray:
    """∂/∂x of every entry."""
    if any(isinstance(part, _NOT_ANALYTIC) for part in parts_of(array.flat)):
        return each(lambda f: partial_derivative(f, x, coordinates), array)
    return each(_slopes_in(x), array)


def partial_derivative(f: sp.Expr, x: sp.Symbol, coordinates: tuple[sp.Symbol, ...]) -> sp.Expr:
    """∂f/∂x. To SymPy a plain symbol is complex, so that |x| has no derivative."""
    if not f.has(*_NOT_ANALYTIC):
        return _slopes_in(x)(f)
    if any(stair.has(x) for stair in f.atoms(*_STAIRS)):
        return _across_stairs(f, x, coordinates)
    # Steps are held constant here, as `_jump` accounts for them.
    held = {s: sp.Dummy() for s in f.atoms(sp.sign, sp.Heaviside) if is_real(as_real(s.args[0]))}
    real = f.free_symbols - complex_constants(f, coordinates)
    slope = with_real_symbols(lambda g, u: _slopes_in(u)(g), real, f.xreplace(held), x)
    slope = slope.xreplace({name: step for step, name in held.items()})
    for wall in walls_of(f, STEPS):
        if wall.has(x) and wall.has(*coordinates) and (jump := _jump(f, wall, coordinates)) != 0:
            slope += jump * partial_derivative(wall, x, coordinates) * sp.DiracDelta(wall)
    return slope


def _across_stairs(f: sp.Expr, x: sp.Symbol, coordinates: tuple[sp.Symbol, ...]) -> sp.Expr:
    """⌊u⌋ rises from u − 1 to u where sin πu = 0. Steps that may coincide are left standing."""
    plain = f.replace(sp.ceiling, lambda u: sp.floor(u) + 1).rewrite(sp.frac, sp.Mod, sp.floor)
    steps = [step for step in plain.atoms(sp.floor, *STEPS) if step.has(x)]
    if len(steps) > 1:
        return sp.Derivative(f, x)
    if not steps:
        return partial_derivative(plain, x, coordinates)
    (u,), height = steps[0].args, sp.Dummy(real=True)
    g = plain.xreplace({steps[0]: height})
    rise = (g.subs(height, u) - g.subs(height, u - 1)) * partial_derivative(u, x, coordinates)
    between = partial_derivative(g, x, coordinates).xreplace({height: steps[0]})
    return between + rise * sp.pi * sp.DiracDelta(sp.sin(sp.pi * u))


def _jump(f: sp.Expr, wall: sp.Expr, coordinates: tuple[sp.Symbol, ...]) -> sp.Expr:
    """How much f rises across a wall. A wall on which it is infinite is outside its domain."""
    above, below = on_side(f, wall, 1), on_side(f, wall, -1)
    limits = limits_on(above, wall, 1, coordinates), limits_on(below, wall, -1, coordinates)
    if any(limit.has(*INFINITE) for side in limits for limit in side):
        return sp.S.Zero
    rises = [factored(up - down) for up, down in zip(*limits, strict=True)]
    if len(solved(wall, sp.Dummy(), coordinates)) == 1 or all(rise == 0 for rise in rises):
        return rises[0]
    return above - below


def _slopes_in(x: sp.Symbol) -> Callable[[sp.Expr], sp.Expr]:
    """`f.diff(x)`, without what that spends on each sum and product, and on repeated parts."""

    @functools.cache
    def slope(f: sp.Expr) -> sp.Expr:
        parts = f.args
        if f.is_Atom:
            return sp.S.One if f == x else sp.S.Zero
        if f.is_Add:
            return sp.Add(*map(slope, parts))
        if f.is_Mul:
            slopes = enumerate(map(slope, parts))
            return sp.Add(*(sp.Mul(*parts[:i], s, *parts[i + 1 :]) for i, s in slopes if s != 0))
        if f.is_Pow and f.exp.is_Number:
            inner = slope(f.base)
            return inner if inner == 0 else sp.Mul(f.exp, f.base ** (f.exp - 1), inner)
        if f.func in (sp.sin, sp.cos, sp.exp, sp.log) and len(parts) == 1:
            return f.fdiff() * slope(parts[0])
        return f.diff(x) if x in f.free_symbols else sp.S.Zero

    return slope


def carried_out(f: sp.Expr, coordinates: tuple[sp.Symbol, ...]) -> sp.Expr:
    """With the derivatives taken that SymPy leaves standing once a function is put in."""

    def taken(part: sp.Derivative | sp.Subs) -> sp.Expr:
        if isinstance(part, sp.Subs):
            return part.doit(deep=False)
        result = part.expr
        if not all(x.is_Symbol and count.is_Integer for x, count in part.variable_count):
            return part
        for x in part.variables:
            result = partial_derivative(result, x, (*coordinates, x))
        return result

    return f.replace(lambda part: isinstance(part, sp.Derivative | sp.Subs), taken)
