"""Where a formula may be infinite, or may jump from one branch to another."""

from collections.abc import Sequence

import sympy as sp
from sympy.core.function import AppliedUndef

from ._expressions import COMPLEX_PARTS, Range, parts_of
from ._generators import as_quotient
from ._signs import is_real, sign_of
from ._walls import factors_of

_ENTIRE = sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.sinc, sp.airyai, sp.airybi
_INTEGRALS = sp.erf, sp.erfc, sp.erfi, sp.fresnels, sp.fresnelc, sp.Si, sp.Shi
_CONTINUOUS = *_ENTIRE, *_INTEGRALS, sp.Abs, sp.Max, sp.Min, AppliedUndef, *COMPLEX_PARTS[:3]
# The jumps of these show in their derivatives, as deltas.
_STEPPED = sp.Piecewise, sp.sign, sp.Heaviside, sp.DiracDelta


def breaks_of(
    f: sp.Expr, variables: Sequence[sp.Symbol], ranges: Sequence[Range] = ()
) -> frozenset[sp.Expr]:
    """Functions of the real variables, such that f is continuous away from their zeros.

    Those shown to have no zero in the ranges are left out, and so are the steps of conditions.
    """
    varying = (part for part in parts_of([f]) if part.args and part.has(*variables))
    suspects = {u for part in varying for u in _suspects(part, variables, ranges)}
    factors = {u for suspect in suspects for u, k in factors_of(suspect).items() if k > 0}
    return frozenset(u for u in factors if u.has(*variables) and not _is_nonzero(u, ranges))


def _suspects(
    part: sp.Basic, variables: Sequence[sp.Symbol], ranges: Sequence[Range]
) -> list[sp.Expr]:
    def negative_axis(u: sp.Expr) -> list[sp.Expr]:
        real, imaginary = _components(u, ranges)
        return [] if sign_of(real, ranges, strictly=True) == 1 else [imaginary]

    u = part.args[0]
    if part.is_Pow and u.has(*variables):
        cut = [] if part.exp.is_integer else negative_axis(u)
        return cut if sign_of(part.exp, ranges, strictly=True) == 1 else [u, *cut]
    if isinstance(part, sp.log | sp.Ei | sp.Ci | sp.Chi | sp.arg):
        return [u, *negative_axis(u)]
    if isinstance(part, sp.atan | sp.asinh | sp.acot):
        cut = [] if is_real(u, ranges) else [1 + u**2, _components(u, ranges)[0]]
        return [u, *cut] if isinstance(part, sp.acot) else cut
    if isinstance(part, sp.asin | sp.acos | sp.acosh | sp.atanh):
        return [_components(u, ranges)[1], *([1 - u**2] if isinstance(part, sp.atanh) else [])]
    if isinstance(part, sp.atan2):
        return [] if sign_of(part.args[1], ranges, strictly=True) == 1 else [u]
    if isinstance(part, sp.floor | sp.ceiling | sp.frac):
        return [sp.sin(sp.pi * u)]
    if isinstance(part, sp.besselj | sp.besseli) and u.is_integer:
        return []
    if (quotient := as_quotient(part)) != part:
        return [sp.denom(quotient)]
    is_unknown = part.is_Function and not isinstance(part, (*_CONTINUOUS, *_STEPPED))
    if isinstance(part, sp.Expr) and (is_unknown or isinstance(part, sp.RootSum | sp.Integral)):
        # Of a special function nothing is known, so it is its own suspect.
        return [sp.Function("singularity")(*variables)]
    return []


def _components(u: sp.Expr, ranges: Sequence[Range]) -> tuple[sp.Expr, sp.Expr]:
    return (u, sp.S.Zero) if is_real(u, ranges) else tuple(u.as_real_imag())


def _is_nonzero(u: sp.Expr, ranges: Sequence[Range]) -> bool:
    if isinstance(u, sp.exp):
        return True
    return any(sign_of(part, ranges, strictly=True) for part in _components(u, ranges))
