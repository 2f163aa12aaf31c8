"""Integrals of forms that are not polynomial, by SymPy."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._base.constants import as_floats, cast_like, has_symbols
from cochains._complex.mesh import Mesh
from cochains._forms.adaptive import integrate_adaptive
from cochains._forms.exterior import minors
from cochains._forms.operands import NoExactIntegralError

from ._expressions import each, expressions

_DIGITS = 30
# Loose enough to be reached at kinks; a wrong branch is off by far more.
_CHECK_TOLERANCE = 1e-5


def integrate_by_sympy(form: Any, points: Array) -> Array:
    """Closed forms of the integrals; for floating points, those rounded at the very end."""
    library = ops(points)
    if not library.is_concrete(points) or library.tracks_gradient(points):
        raise NoExactIntegralError(
            "SymPy integrates a form that is not polynomial, and cannot be traced or differentiated"
        )
    corners = to_numpy(points)
    # Every float is a fraction, and SymPy is reliable only on those.
    corners = each(_rational, corners) if corners.dtype.kind == "f" else expressions(corners)
    values = np.empty((points.shape[1], *form._channel_shape()), object)
    for simplex in range(len(values)):
        values[simplex, ...] = _over_simplex(form, corners[:, simplex])
        if form.degree and not has_symbols(corners[:, simplex]) and not form._constants():
            _confirm(form, corners[:, simplex], values[simplex, ...])
    if isinstance(points, np.ndarray) and (points.dtype.kind != "f" or has_symbols(values)):
        return values
    return cast_like(_evaluated(values), library.floating(points))


def _evaluated(values: HostArray) -> HostArray:
    return each(lambda value: value.evalf(_DIGITS), values)


def _confirm(form: Any, corners: HostArray, values: HostArray) -> None:
    """Refuse an answer from an antiderivative that was followed across a pole or a branch cut."""
    points, rows = as_floats(corners), [range(len(corners))]
    try:
        with np.errstate(all="ignore"):
            real = not np.iscomplexobj(form(points))
        exact = as_floats(_evaluated(values))
    except TypeError:
        return  # The form has functions with no numerical values.
    agrees = not real or np.allclose(exact.imag, 0)
    # Quadrature that does not converge, as at a jump, refutes nothing.
    with contextlib.suppress(ValueError), np.errstate(all="ignore"):
        mesh = Mesh(rows, points)
        estimate = integrate_adaptive(form, mesh, rtol=_CHECK_TOLERANCE, max_pieces=2000).cochain
        margin = 1000 * _CHECK_TOLERANCE
        agrees = np.allclose(exact, estimate.values[0], rtol=margin, atol=margin)
    if not agrees:
        raise NoExactIntegralError(
            f"SymPy gives {values.tolist()} over {corners.tolist()}, which quadrature does not "
            "confirm; the form may be singular there"
        )


def _rational(value: float) -> sp.Rational:
    return sp.Rational(float(value))


def _over_simplex(form: Any, corners: HostArray) -> HostArray:
    edges = corners[1:] - corners[:1]
    parameters = [sp.Dummy("t", positive=True) for _ in edges]
    place = corners[0] + sum(t * edge for t, edge in zip(parameters, edges, strict=True))
    integrands = expressions((form._at(place) * minors(edges)).sum(axis=-1))
    ranges = [(t, 0, 1 - sum(parameters[:i])) for i, t in enumerate(parameters)][::-1]
    return each(lambda f: iterated(f, ranges, f"the simplex {corners.tolist()}"), integrands)


def iterated(integrand: sp.Expr, ranges: Sequence[Any], where: str) -> sp.Expr:
    """The integral over these `(variable, start, end)`, the innermost first."""
    value = integrand
    if any(
        p.base.is_Add and p.base.has(sp.sin, sp.cos) and not p.exp.is_nonnegative
        for p in value.atoms(sp.Pow)
    ):
        # SymPy would search long among fractions whose denominator is a disguised 1.
        value = sp.trigsimp(value)
    for limits in ranges:
        try:
            # The rule-based method can search without end, as it does for sin(sin(3t − 1)).
            waves = _of_waves(value, *limits)
            value = sp.integrate(value, limits, manual=False) if waves is None else waves
        except (NotImplementedError, sp.PolynomialError):
            value = sp.Integral(value, limits)
        if value.has(sp.Integral):
            raise NoExactIntegralError(f"SymPy finds no closed form for the integral over {where}")
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds) and not value.has(sp.Piecewise):
        raise ValueError(
            f"Expected a finite integral over {where}, got {value}. Keep it away from the form's "
            "singularities."
        )
    return value


def _of_waves(f: sp.Expr, t: sp.Symbol, start: sp.Expr, end: sp.Expr) -> sp.Expr | None:
    """The integral of a polynomial in sin t and cos t, or None if f is none."""
    s, c = sp.Dummy(), sp.Dummy()
    plain = f.xreplace({sp.sin(t): s, sp.cos(t): c})
    if plain.has(t) or not plain.is_polynomial(s, c):
        return None

    def power(m: int, n: int) -> sp.Expr:
        """∫ sinᵐ cosⁿ, by parts."""
        if m + n == 0:
            return sp.sympify(end - start)
        i, j, sign = (m - 1, n + 1, -1) if m else (m + 1, n - 1, 1)
        ends = sp.sin(end) ** i * sp.cos(end) ** j - sp.sin(start) ** i * sp.cos(start) ** j
        rest = (
            (m - 1) * power(m - 2, n)
            if m > 1
            else (n - 1) * power(0, n - 2)
            if not m and n > 1
            else 0
        )
        return (sign * ends + rest) / (m + n)

    terms = sp.Poly(plain, s, c).terms()
    return sp.Add(*(factor * power(*powers) for powers, factor in terms)).expand()
