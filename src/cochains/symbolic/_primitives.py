"""Primitives of closed forms beyond polynomials, along one coordinate line after another."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import sympy as sp

from cochains._base.arrays import HostArray
from cochains._forms.exterior import interior_components, multi_indices

from ._expressions import as_real, each, expressions

_INFINITE = sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds


def primitive_components(
    components: HostArray, degree: int, coordinates: tuple[sp.Symbol, ...], centre: HostArray
) -> HostArray:
    """Integrate ι_i ω along x_i from the centre, then go on with ω on the plane it starts from."""
    n, singular = len(coordinates), _singular_factors(components.flat, coordinates)
    place = dict(zip(coordinates, centre, strict=True))
    if met := [factor for factor in singular if factor.subs(place).is_zero]:
        raise ValueError(_meeting(met, centre, "starts at"))
    total, rest = np.zeros((), object), components
    for axis, x in enumerate(coordinates):
        along = interior_components(np.eye(n, dtype=int)[axis].astype(object), rest, degree, n)
        total = total + each(lambda f, x=x: _antiderivative(f, x, place[x]), expressions(along))  # type: ignore[misc]
        remains = (multi_indices(n, degree) != axis).all(axis=1).astype(int)
        rest = each(lambda f, x=x: f.subs(x, place[x]), expressions(rest * remains))  # type: ignore[misc]
    total = each(sp.simplify, expressions(total))
    # A formula that breaks where the form does not has jumped between branches.
    added = _singular_factors(total.flat, coordinates) - singular
    if added or any(entry.has(*_INFINITE) for entry in total.flat):
        if singular:
            raise ValueError(_meeting(singular, centre, "meets"))
        raise ValueError(
            f"SymPy's primitive breaks where {_zeros(added)}, although the form does not."
        )
    return total


def _antiderivative(f: sp.Expr, x: sp.Symbol, start: sp.Expr) -> sp.Expr:
    found = sp.integrate(f, x, conds="none", manual=False)
    if found.has(sp.Integral):
        raise ValueError(f"SymPy finds no closed form for the integral of {f} along {x}.")
    return found - found.subs(x, start)


def _singular_factors(entries: Iterable[sp.Expr], coordinates: tuple[sp.Symbol, ...]) -> set[Any]:
    """The expressions at whose zeros some entry may be infinite, or may jump."""
    suspects = set()
    for entry in entries:
        suspects |= {p.base for p in entry.atoms(sp.Pow) if not p.exp.is_nonnegative}
        suspects |= {f.args[0] for f in entry.atoms(sp.log, sp.sign, sp.atan2, sp.Ei, sp.Ci)}
        suspects |= {sp.cos(f.args[0]) for f in entry.atoms(sp.tan, sp.sec)}
        suspects |= {sp.sin(f.args[0]) for f in entry.atoms(sp.cot, sp.csc)}
        suspects |= {sp.sin(sp.pi * f.args[0]) for f in entry.atoms(sp.floor)}
    bases = {f.as_base_exp()[0] for s in suspects for f in sp.Mul.make_args(sp.factor(s))}
    varying = (base for base in bases if base.has(*coordinates))
    return {base for base in varying if not (as_real(base).is_nonzero or _is_bounded_off(base))}


def _is_bounded_off(value: sp.Expr) -> bool:
    """Whether sines and cosines alone keep it from zero, as in 2 + cos x."""
    bounds = value.xreplace(dict.fromkeys(value.atoms(sp.sin, sp.cos), sp.AccumBounds(-1, 1)))
    return isinstance(bounds, sp.AccumBounds) and bool((bounds.min * bounds.max).is_positive)


def _zeros(factors: Iterable[sp.Expr]) -> str:
    return " or ".join(sorted(f"{factor} = 0" for factor in factors))


def _meeting(factors: Iterable[sp.Expr], centre: HostArray, verb: str) -> str:
    return (
        f"The form is closed, but the homotopy from {tuple(centre)} {verb} its singularity where "
        f"{_zeros(factors)}, so it may have no primitive around that. Try another `centre`, or "
        "integrate it over a cycle to see."
    )
