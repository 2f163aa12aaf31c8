"""Antiderivatives in one variable, and the values of constants at which they fail."""

import contextlib
from collections.abc import Callable, Sequence

import sympy as sp

from ._expressions import INFINITE, Point, in_order
from ._signs import sign_of
from ._walls import factors_of, solved

SYMPY_FAILURES = (NotImplementedError, TypeError, ValueError, ZeroDivisionError, sp.PolynomialError)


def by_sympy(f: sp.Expr, t: sp.Symbol, start: sp.Expr) -> sp.Expr | None:
    """SymPy's antiderivative for general values of the constants, which nothing has confirmed."""

    def from_start(u: sp.Expr) -> sp.Expr:
        """log u less a constant, such that the argument starts at 1, far from the cut."""
        first = u.subs(t, start)
        keeps = not u.has(t) or sign_of(u) == 1 or first == 0 or first.has(*INFINITE)
        return sp.log(u if keeps else u / first)

    with contextlib.suppress(*SYMPY_FAILURES):
        # The rule-based method can search without end, as it does for sin(sin(3t − 1)).
        found = sp.integrate(f, t, conds="none", manual=False)
        if not found.has(sp.Integral, *INFINITE):
            names = {term: sp.Dummy() for term in found.atoms(sp.log) if term.has(t)}
            weights = sp.Tuple(*map(found.xreplace(names).diff, names.values()))
            is_linear = not weights.has(t, *names.values())
            return found.replace(sp.log, from_start) if is_linear else found
    return None


def with_special_cases(
    general: sp.Expr,
    antiderivative: sp.Expr,
    variables: Sequence[sp.Symbol],
    special: Callable[[Point], sp.Expr],
) -> sp.Expr:
    """`general`, and `special` where the antiderivative divides by 0, as sin(at)/a does."""
    bottoms = (power.base for power in antiderivative.atoms(sp.Pow) if power.exp.is_negative)
    factors = {u for bottom in bottoms for u in factors_of(bottom) if not u.has(*variables)}
    cases = []
    for factor in in_order(factors):
        if len(places := solved(factor, sp.S.Zero)) == 1:
            ((constant, value),) = places[0].items()
            if (condition := sp.Eq(constant, value)) is not sp.false:
                try:
                    cases.append((special(places[0]), condition))
                except (ValueError, ZeroDivisionError):
                    cases.append((sp.nan, condition))
    # Where there is no value, the general formula may already say so.
    cases = [c for c in cases if c[0] is not sp.nan or not general.subs(*c[1].args).has(*INFINITE)]
    return sp.Piecewise(*cases, (general, True))
