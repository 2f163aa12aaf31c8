"""Primitives of closed forms beyond polynomials, along one coordinate line after another."""

from collections.abc import Iterable

import numpy as np
import sympy as sp

from cochains._base.arrays import HostArray
from cochains._forms.exterior import interior_components, multi_indices

from ._antiderivatives import by_sympy, with_special_cases
from ._continuity import breaks_of
from ._expressions import INFINITE, Point, each, expressions, without_floats
from ._normal_form import factored, tidied
from ._partial_fractions import along_circle, along_line


def primitive_components(components: HostArray, degree: int, centre: Point) -> HostArray:
    """Integrate ι_i ω along x_i from the centre, then go on with ω on the plane it starts from."""
    n, real = len(centre), {x: sp.Dummy(x.name, real=True) for x in centre}
    rest = each(lambda f: without_floats(f).xreplace(real), components)
    way = _Way({real[x]: without_floats(value) for x, value in centre.items()}, rest.flat)
    total = np.zeros((), object)
    for axis, (x, start) in enumerate(way.centre.items()):
        along = interior_components(np.eye(n, dtype=int)[axis].astype(object), rest, degree, n)
        total = total + each(lambda f, x=x: way.integral(f, x), expressions(along))  # type: ignore[misc]
        remains = (multi_indices(n, degree) != axis).all(axis=1).astype(int)
        rest = each(lambda f, x=x, start=start: f.subs(x, start), expressions(rest * remains))  # type: ignore[misc]
    plain = {twin: x for x, twin in real.items()}
    return each(lambda f: tidied([f])[0].xreplace(plain), expressions(total))


class _Way:
    """From the centre, past the places where the form is singular."""

    def __init__(self, centre: Point, components: Iterable[sp.Expr]) -> None:
        self.centre = centre
        self._singular = breaks_of(sp.Tuple(*components), list(centre))
        if met := [u for u in self._singular if u.subs(centre).is_zero]:
            raise ValueError(self._meeting(met, "starts at"))

    def integral(self, f: sp.Expr, x: sp.Symbol) -> sp.Expr:
        """That of f along x from the centre, by a formula that breaks only where the form does."""
        start, (f,) = self.centre[x], tidied([f])
        if f.has(*INFINITE):
            raise ValueError(self._meeting(self._singular, "meets"))
        found = self._antiderivative(f, x)
        general = found - found.subs(x, start)
        return with_special_cases(
            general, found, list(self.centre), lambda place: self.integral(f.subs(place), x)
        )

    def _antiderivative(self, f: sp.Expr, x: sp.Symbol) -> sp.Expr:
        # Partial fractions keep off the cuts as x moves, but the other coordinates move the poles.
        is_alone = not f.has(*(set(self.centre) - {x}))
        if is_alone and (found := along_circle(f, x)) is not None:
            return found
        if (found := by_sympy(f, x, self.centre[x])) is None:
            raise ValueError(f"SymPy finds no closed form for the integral of {_named(f)}.")
        added = self._added_breaks(found, x)
        if added and (not is_alone or (found := along_line(f, x, self.centre[x])) is None):
            raise ValueError(self._breaking(added))
        return found

    def _added_breaks(self, found: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
        change = found - found.subs(x, self.centre[x])
        if change.has(*INFINITE):
            return [x - self.centre[x]]
        own, variables = sp.Mul(*self._singular), list(self.centre)
        breaks = breaks_of(tidied([change])[0], variables)
        return [u for u in breaks if sp.denom(factored(own / u)).has(*variables)]

    def _breaking(self, added: Iterable[sp.Expr]) -> str:
        if self._singular:
            return self._meeting(self._singular, "meets")
        return (
            f"SymPy's primitive may break where {_zeros(added)}, although the form does not. "
            "Assumptions on the constants, such as positive=True, may help."
        )

    def _meeting(self, factors: Iterable[sp.Expr], verb: str) -> str:
        return (
            f"The form is closed, but the homotopy from {tuple(self.centre.values())} {verb} its "
            f"singularity where {_zeros(factors)}, so it may have no primitive around that. Try "
            "another `centre`, give the constants assumptions, or integrate it over a cycle to see."
        )


def _named(f: sp.Expr) -> sp.Expr:
    return f.xreplace({x: sp.Symbol(x.name) for x in f.atoms(sp.Dummy)})


def _zeros(factors: Iterable[sp.Expr]) -> str:
    return " or ".join(sorted(f"{_named(factor)} = 0" for factor in factors))
