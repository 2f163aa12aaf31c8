"""Deciding whether formulas vanish: by a proof, by a point where one does not, or not at all."""

import contextlib
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from cochains._base.arrays import HostArray
from cochains._base.constants import UndecidedError
from cochains._base.deadline import deadline

from ._expressions import (
    AS_CONDITIONS,
    COMPLEX_PARTS,
    INFINITE,
    Point,
    as_real,
    complex_constants,
    in_order,
    parts_of,
    real_twin,
    substituted,
    with_conditions,
    without_floats,
    without_noise,
)
from ._normal_form import NormalForms, factored
from ._samples import NO_VALUE, sample_points
from ._signs import sign_of
from ._walls import factors_of, limits_on, on_side, solved, walls_of

DEFAULT_SECONDS = 60.0
_SHARE_OF_LAST_RESORTS = 1 / 12
_FAR_AND_NEAR = 1, 4, 50, sp.Rational(1, 1000), 10**4, 10**9
_REWRITTEN = *COMPLEX_PARTS, *AS_CONDITIONS, sp.DiracDelta, sp.sign
_CHEAP = *_REWRITTEN, sp.Abs, sp.Heaviside, sp.Piecewise, sp.floor, sp.ceiling, sp.log, sp.atan2
_LARGEST_SPECIAL = 10**4
_LAST_RESORTS = (
    lambda f: f,
    lambda f: f.rewrite(sp.Pow, sp.exp),
    lambda f: sp.expand_func(f).rewrite(sp.log).replace(sp.sinc, lambda u: sp.sin(u) / u),
    lambda f: f.rewrite(sp.erf),
    sp.simplify,
)


class Witness(NamedTuple):
    """An entry of an array, a point, and the value there, which is not zero."""

    entry: tuple[int, ...]
    point: Point
    value: sp.Expr

    @property
    def size(self) -> float:
        """A positive float."""
        return math.inf if self.value.has(sp.DiracDelta) else max(abs(complex(self.value)), 1e-300)


def find_witness(
    array: HostArray, coordinates: tuple[sp.Symbol, ...], seconds: float | None = None
) -> Witness | None:
    """Where some entry is not zero, or None if all are shown to vanish.

    Raises:
        UndecidedError: If neither is shown within the time.
    """
    seconds = DEFAULT_SECONDS if seconds is None else seconds
    unsettled = {index: f for index, f in np.ndenumerate(array) if f != 0}
    if not unsettled:
        return None
    with contextlib.suppress(TimeoutError), deadline(seconds, ""):
        if witness := _settle(unsettled, coordinates):
            return witness
    if unsettled:
        with contextlib.suppress(TimeoutError), deadline(seconds * _SHARE_OF_LAST_RESORTS, ""):
            if witness := _settle_beyond_normal_form(unsettled, coordinates):
                return witness
    if unsettled:
        raise UndecidedError(
            "Equality is undecided: no proof was found that a difference vanishes, and no point "
            "where it does not. Rewrite it, give its symbols assumptions, or compare values."
        )
    return None


def vanishes(f: sp.Expr, coordinates: tuple[sp.Symbol, ...]) -> bool:
    """Whether f is shown to be zero."""
    with contextlib.suppress(UndecidedError):
        return find_witness(np.array([f], object), coordinates) is None
    return False


def _settle(
    unsettled: dict[tuple[int, ...], sp.Expr], coordinates: tuple[sp.Symbol, ...]
) -> Witness | None:
    """Takes out of `unsettled` what it shows to vanish."""
    parts, entries = parts_of(unsettled.values()), dict(unsettled)
    if is_rewritten := any(isinstance(part, _REWRITTEN) for part in parts):
        entries = {index: _standardised(f, coordinates) for index, f in entries.items()}
    has_floats, forms = any(part.is_Float for part in parts), NormalForms(entries.values())
    for index, f in entries.items():
        if not (forms.vanishes(f) or (has_floats and f.expand() == 0)):
            normal = forms.expression(f)
            if found := _search(unsettled[index] if is_rewritten else normal, coordinates, False):
                return Witness(index, *found)
            if not _vanishes_by_cases(normal, coordinates, frozenset()):
                if found := _search(unsettled[index], coordinates, thorough=True):
                    return Witness(index, *found)
                continue
        del unsettled[index]
    return None


def _settle_beyond_normal_form(
    unsettled: dict[tuple[int, ...], sp.Expr], coordinates: tuple[sp.Symbol, ...]
) -> Witness | None:
    """For what took too long, and for identities such as Γ(x + 1) = x Γ(x)."""
    for index, f in unsettled.items():
        if found := _search(f, coordinates, thorough=False):
            return Witness(index, *found)
    for index, f in list(unsettled.items()):
        real = as_real(_standardised(f, coordinates)).doit()
        if any(_is_zero(rewriting(real)) for rewriting in _LAST_RESORTS):
            del unsettled[index]
    return None


def _is_zero(f: sp.Expr) -> bool:
    if (f := factored(f)).is_number:
        with contextlib.suppress(NotImplementedError, sp.polys.polyerrors.NotAlgebraic):
            return bool(sp.minimal_polynomial(f).is_Symbol)
    return bool(f == 0)


def _standardised(f: sp.Expr, coordinates: tuple[sp.Symbol, ...]) -> sp.Expr:
    """With conditions for maxima, a delta for each wall, and complex constants in two parts."""
    f = with_conditions(f).replace(sp.DiracDelta, _impulses)
    # A smooth function of the coordinates vanishes on no open set, so its sign is u/|u|.
    signs = (
        s for s in f.atoms(sp.sign) if not (s.args[0].has(AppliedUndef) or walls_of(s.args[0]))
    )
    f = f.xreplace(
        {s: s.args[0] / abs(s.args[0]) for s in signs if s.free_symbols <= set(coordinates)}
    )
    if not f.has(*COMPLEX_PARTS):
        return f
    split = complex_constants(f, coordinates)
    twins = {x: real_twin(x) for x in f.free_symbols - split}
    twins |= {
        z: (0 if z.is_imaginary else real_twin(z)) + sp.I * sp.Dummy(real=True) for z in split
    }
    f = f.xreplace(twins).replace(sp.Abs, lambda u: sp.sqrt((u * u.conjugate()).expand()))
    return f.xreplace({twins[x]: x for x in coordinates if x in twins})


def _impulses(u: sp.Expr, order: sp.Integer = sp.S.Zero) -> sp.Expr:
    """δ(uv) = δ(u)/|v| + δ(v)/|u|."""
    factors = {u: 1} if isinstance(u, sp.sin | sp.cos) else factors_of(u)
    walls = [wall for wall in factors if wall.free_symbols]
    if any(factors[wall] != 1 for wall in walls) or (order and len(walls) > 1):
        return sp.DiracDelta(u, order)
    rests = {wall: factored(u / wall) for wall in walls}
    return sp.Add(*(sp.DiracDelta(w, order) / (abs(v) * v**order) for w, v in rests.items()))


def _strongest_impulse(f: sp.Expr) -> tuple[sp.DiracDelta, sp.Expr]:
    """The delta of the highest order, and its factor in f."""
    impulse, name = max(in_order(f.atoms(sp.DiracDelta)), key=lambda d: d.args[1:]), sp.Dummy()
    return impulse, f.xreplace({impulse: name}).diff(name).xreplace({name: impulse})


def _vanishes_by_cases(
    f: sp.Expr, coordinates: tuple[sp.Symbol, ...], crossed: frozenset[sp.Expr]
) -> bool:
    """Whether the normal form f is zero on both sides of each wall."""
    if f == 0:
        return True
    if f.has(sp.DiracDelta):
        impulse, weight = _strongest_impulse(f)
        weights = limits_on(weight, impulse.args[0], 1, coordinates)
        cases = [f.xreplace({impulse: sp.S.Zero}), *weights]
        return not any(impulse.args[1:]) and all(
            _vanishes_by_cases(factored(case), coordinates, crossed) for case in cases
        )
    wall = next((wall for wall in walls_of(f) if wall not in crossed), None)
    if wall is None:
        return False
    # With the distance from the wall as a symbol, SymPy settles the conditions that follow.
    distance, cases = sp.Dummy(positive=True), []
    for side in (1, -1):
        places = solved(wall, side * distance, coordinates)
        cases.append(on_side(f, wall, side).subs(places[0] if len(places) == 1 else {}))
    if wall.has(*coordinates):
        coordinates = (*coordinates, distance)
    elif f.has(sp.Piecewise, sp.sign, sp.Heaviside):
        # A wall has no volume, but a constant may well have the value that lies on it.
        exactly = [f.subs(place) for place in solved(wall, sp.S.Zero)] or [f.subs(wall, 0)]
        cases += [case for case in exactly if not case.has(*INFINITE)]
    return all(_vanishes_by_cases(factored(case), coordinates, crossed | {wall}) for case in cases)


def _search(
    f: sp.Expr, coordinates: tuple[sp.Symbol, ...], thorough: bool
) -> tuple[Point, sp.Expr] | None:
    examples = _example_functions(f.atoms(AppliedUndef))
    for function, example in examples.items():
        f = f.replace(function, example)
    f = without_floats(f.doit() if examples or f.has(sp.Integral, sp.Sum) else f)
    if f.has(sp.DiracDelta):
        found = _search_impulse(f.replace(sp.DiracDelta, _impulses), coordinates, thorough)
        return found and (found[0] | examples, found[1])
    symbols, complex = f.free_symbols, complex_constants(f, coordinates)
    if thorough:
        walls = walls_of(with_conditions(f))
        points = sample_points(symbols, walls, complex=complex, reaches=_FAR_AND_NEAR, count=100)
    else:
        points = sample_points(symbols, complex=complex, count=3)
    for point in points:
        if (value := _nonzero_value(f, point)) is not None:
            return point | examples, value
    return None


def _search_impulse(
    f: sp.Expr, coordinates: tuple[sp.Symbol, ...], thorough: bool
) -> tuple[Point, sp.Expr] | None:
    """A point of a wall where a delta has weight, or else one off the walls."""
    impulse, weight = _strongest_impulse(f)
    wall, places = impulse.args[0], list[Point]()
    with contextlib.suppress(NotImplementedError):
        places = solved(wall, sp.S.Zero, coordinates) or sp.solve(wall, dict=True)
    rivals = sp.Mul(*{other.args[0] for other in f.atoms(sp.DiracDelta)} - {wall})
    for place in places:
        ((x, root),) = place.items()
        for others in sample_points(root.free_symbols, reaches=_FAR_AND_NEAR):
            point = others | {x: root.subs(others)}
            # A wall that is written in two ways could carry two deltas that cancel.
            is_alone = point[x].is_real and _search(rivals.subs(point), coordinates, False)
            if is_alone and (found := _search(weight.subs(point), coordinates, thorough)):
                return found[0] | point, found[1] * sp.DiracDelta(0, *impulse.args[1:])
    on_wall = {d: sp.S.Zero for d in f.atoms(sp.DiracDelta) if d.args[0] == wall}
    return _search(f.xreplace(on_wall), coordinates, thorough)


def _example_functions(applied: Iterable[AppliedUndef]) -> Point:
    """For each undefined function one that suits its assumptions, and obeys no simple equation."""
    examples = {}
    for number, call in enumerate(in_order(applied), 2):
        if call.func not in examples and not (call.is_rational or call.is_imaginary):
            u = sp.symbols(f"u:{len(call.args)}", cls=sp.Dummy, seq=True)
            first, second = (sum(v / (k + i) for i, v in enumerate(u)) for k in (number, 1))
            value = number + sp.sin(first) + 1 / (1 + second**2) + first**2
            value *= sign_of(call) or first - sp.Rational(1, 7)
            twist = sp.I * first if not call.is_real and call.is_complex else 0
            examples[call.func] = sp.Lambda(u, value + twist)
    return examples


def _nonzero_value(f: sp.Expr, point: Point) -> sp.Expr | None:
    """The value, if it is finite and two precisions agree that it is not zero."""
    with contextlib.suppress(*NO_VALUE):
        if not _is_affordable(f, point):
            return None
        value = substituted(point, f)
        if value.is_Rational:
            return value or None
        rough, fine = (value.evalf(digits, maxn=500, strict=True) for digits in (20, 50))
        if fine.is_finite and fine != 0 and abs(rough - fine) < 1e-12 * abs(fine):
            return without_noise(rough)
    return None


def _is_affordable(f: sp.Expr, point: Point) -> bool:
    """No deadline can stop the one operation that fills the memory, as for 10⁹^(10⁹)."""
    for part in sp.postorder_traversal(f):
        if part.is_Pow and not part.exp.is_Number:
            arguments, limit = part.args[1:], _LARGEST_SPECIAL
        elif part.is_Function and not isinstance(part, _CHEAP):
            is_elementary = isinstance(part, sp.exp | sp.sin | sp.cos)
            arguments, limit = part.args, _LARGEST_SPECIAL ** (4 if is_elementary else 1)
        else:
            continue
        if any(
            abs(substituted(point, u).evalf(3)) > limit for u in arguments if isinstance(u, sp.Expr)
        ):
            return False
    return True
