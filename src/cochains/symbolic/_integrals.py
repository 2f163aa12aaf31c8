"""Integrals of forms that are not polynomial, by SymPy."""

import contextlib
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
    return each(lambda integrand: _iterated(integrand, parameters, corners), integrands)


def _iterated(integrand: sp.Expr, parameters: list[sp.Dummy], corners: HostArray) -> sp.Expr:
    value = integrand
    for count in range(len(parameters), 0, -1):
        limits = (parameters[count - 1], 0, 1 - sum(parameters[: count - 1]))
        try:
            # The rule-based method can search without end, as it does for sin(sin(3t − 1)).
            value = sp.integrate(value, limits, manual=False)
        except (NotImplementedError, sp.PolynomialError):
            value = sp.Integral(value, limits)
        if value.has(sp.Integral):
            raise NoExactIntegralError(
                f"SymPy finds no closed form for the integral over {corners.tolist()}"
            )
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds) and not value.has(sp.Piecewise):
        raise ValueError(
            f"Expected a finite integral over the simplex {corners.tolist()}, got {value}. Keep "
            "the mesh away from the form's singularities."
        )
    return value
