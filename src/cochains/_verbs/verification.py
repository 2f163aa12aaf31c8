"""Checking a user's form against Stokes' theorem and against a reference."""

import contextlib
import math
import numbers
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import Array, HostArray, NoDerivativeError, is_array, ops, to_numpy
from cochains._base.constants import as_floats, has_symbols, is_exact, is_expression
from cochains._complex.cochain import Cochain
from cochains._complex.incidence import coboundary
from cochains._complex.mesh import Mesh
from cochains._forms.cells import Cells
from cochains._forms.form import Form, FormLike, as_form, components_at, derivative
from cochains._forms.integration import Domain, form_on, integrate
from cochains._forms.operands import NoExactIntegralError, total

_DEFAULT_EXACT_TO = 15
_PATCH_EXACT_TO = 63


class Check(NamedTuple):
    """One comparison of two cochains."""

    name: str
    method: str
    """How the two sides were computed."""
    residual: float
    """The largest absolute difference."""
    relative: float
    """`residual` over the largest of the terms that were compared or added up."""
    simplex: tuple[int, ...]
    """The vertices of the simplex with that difference."""
    passed: bool


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true if every check passed, and prints as a table.

    Attributes:
        checks: Each has a `name`, `method`, `residual`, `relative` residual, the worst `simplex`
            and whether it `passed`.
        notes: What was not checked, and what to try after a failure.

    Examples:
        >>> report = cc.verify(cc.PolynomialForm([[2]], [[1]], 0), cc.Mesh([[0, 1]], [[0], [3]]))
        >>> report.passed, report.checks[0].name, report.checks[0].residual
        (True, 'Stokes', 0.0)
    """

    checks: tuple[Check, ...]
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether every check passed."""
        return all(check.passed for check in self.checks)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        rows = [("check", "result", "residual", "relative", "worst simplex", "method")]
        for name, method, residual, relative, simplex, passed in self.checks:
            where = str(list(simplex)) if residual and simplex else "-"
            result = "ok" if passed else "FAILED"
            rows.append((name, result, f"{residual:.1e}", f"{relative:.1e}", where, method))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, *self.notes])


def verify(
    form: FormLike,
    mesh: Mesh | Domain,
    *,
    reference: FormLike | None = None,
    exact_to: int | None = None,
    tolerance: float | None = None,
) -> Verification:
    """Check ∫_∂σ ω = ∫_σ dω on every (k+1)-simplex, and that ω agrees with a reference.

    Stokes' theorem catches a wrong `jacobian`, a jump, a singularity, or a rule too coarse for the
    mesh. A reference also catches components in the wrong order or with the wrong sign.

    Args:
        form: The k-form to check.
        mesh: Where to check it: a mesh, or a `symbolic.Patch` of dimension k + 1, or of dimension k
            for a reference alone.
        reference: The form that it should equal, usually a symbolic one.
        exact_to: The exactness of the quadrature. By default, polynomial and ReLU forms are
            integrated exactly, and others by a rule exact to degree 15.
        tolerance: The largest relative residual that passes. By default it is 0 in exact
            arithmetic, and otherwise √ε of the float type.

    Examples:
        >>> wrong = cc.Form(lambda p: p**2, 0, 1, jacobian=lambda p: p[..., None])
        >>> bool(cc.verify(wrong, cc.Mesh([[0, 1]], [[0.0], [1.0]])))
        False
    """
    if tolerance is not None and not (isinstance(tolerance, numbers.Real) and tolerance >= 0):
        raise ValueError(f"Expected tolerance to be a number of at least 0, got {tolerance!r}.")
    if isinstance(mesh, Domain):
        return _on_patch(as_form(form), mesh, reference, exact_to, tolerance)
    form = form_on(form, mesh)
    k, checker = form.degree, _Checker(mesh, exact_to, tolerance)
    has_cofaces, notes = mesh.complex.count(k + 1) > 0, []
    if not mesh.complex.count(k if reference is not None else k + 1):
        raise ValueError(
            f"Expected a mesh with {k + 1}-simplices for Stokes' theorem, or {k}-simplices and a "
            f"reference, got one of dimension {mesh.complex.dim}: there is nothing to check."
        )
    if not has_cofaces:
        notes.append(f"Stokes' theorem was not checked: the mesh has no {k + 1}-simplices.")
    else:
        try:
            checker.stokes("Stokes", form, form)
        except NoDerivativeError:
            if reference is None:
                raise
            notes.append("The form's own d was not checked: it has no `jacobian`.")
    if reference is not None:
        reference = form_on(reference, mesh)
        if reference.degree != k:
            raise ValueError(f"Expected a reference of degree {k}, got {reference.degree}.")
        checker.agreement(form, reference)
        if has_cofaces:
            checker.stokes("Stokes with the reference's d", form, reference)
    if any(not check.passed and "exact_to" in check.method for check in checker.checks):
        notes.append("A residual that shrinks with a higher `exact_to` is the quadrature's own.")
    return Verification(tuple(checker.checks), tuple(notes))


def _on_patch(
    form: Form, patch: Domain, reference: Any, exact_to: int | None, tolerance: float | None
) -> Verification:
    def integral(form: Form, where: Domain) -> Array:
        rule = _PATCH_EXACT_TO if exact_to is None and not form._is_exact() else exact_to
        methods.add("exact" if rule is None else f"exact_to={rule}")
        value = integrate(form, where, exact_to=rule)
        return value[None, ...] if is_array(value) else np.array([value], object)

    methods: set[str] = set()
    pairs, where = {}, patch
    if reference is None or patch.dim != form.degree:
        where = patch._boundary()
        pairs["Stokes"] = integral(form, where), integral(derivative(form), patch)
    if reference is not None:
        pairs["integrals"] = integral(form, where), integral(as_form(reference), where)
    # Both sides may well vanish, so floats are measured against 1 at least.
    method, one = ", ".join(sorted(methods)), np.ones((1, 1), object)
    checks = (_compared(name, method, None, tolerance, *pair, one) for name, pair in pairs.items())
    return Verification(tuple(checks), ())


class _Checker:
    def __init__(self, mesh: Mesh, exact_to: int | None, tolerance: float | None) -> None:
        self.mesh, self.exact_to, self.tolerance = mesh, exact_to, tolerance
        self.checks: list[Check] = []

    def _integrals(self, form: Form) -> tuple[Cochain, str]:
        if self.exact_to is not None:
            return integrate(form, self.mesh, exact_to=self.exact_to), f"exact_to={self.exact_to}"
        # Term by term, so that a smooth term does not force quadrature on the kinks of another.
        parts, method = [], "exact"
        for term in form._terms():
            cochain = None
            with contextlib.suppress(NoExactIntegralError):
                cochain = None if term._needs_sympy() else integrate(term, self.mesh)
            if cochain is None:
                cochain = integrate(term, self.mesh, exact_to=_DEFAULT_EXACT_TO)
                method = f"exact_to={_DEFAULT_EXACT_TO}"
            parts.append(cochain.values)
        return Cochain(self.mesh, form.degree, total(parts, 1, 0)), method

    def stokes(self, name: str, form: Form, differentiated: Form) -> None:
        inside, first = self._integrals(derivative(differentiated))
        faces, second = self._integrals(form)
        around = coboundary(faces).values
        method = ", ".join(dict.fromkeys([second, first]))
        self._compare(name, method, inside.degree, around, inside.values, faces.values)

    def agreement(self, form: Form, reference: Form) -> None:
        k = form.degree
        if not (has_symbols(self.mesh.points) or any(map(_has_constants, (form, reference)))):
            # Components that vanish along the simplices are seen here, and in no integral.
            centres = Cells.of(self.mesh, k).at(np.full((1, k + 1), 1 / (k + 1)))
            values = [components_at(side, centres)[0, ...] for side in (form, reference)]
            self._compare("components", "at centroids", k, *values)
        (ours, first), (theirs, second) = self._integrals(form), self._integrals(reference)
        method = ", ".join(dict.fromkeys([first, second]))
        self._compare("integrals", method, k, ours.values, theirs.values)

    def _compare(self, name: str, method: str, dim: int, *arrays: Array) -> None:
        simplices = self.mesh.complex.simplices(dim)
        self.checks.append(_compared(name, method, simplices, self.tolerance, *arrays))


def _compared(
    name: str, method: str, simplices: HostArray | None, tolerance: float | None, *arrays: Array
) -> Check:
    """Compare the first two arrays; any others only set the scale."""
    left, right, *terms = (to_numpy(array).reshape(array.shape[0], -1) for array in arrays)
    if left.shape != right.shape:
        raise ValueError(
            "Expected the form and the reference to have the same channels, got values of "
            f"shapes {tuple(arrays[0].shape)} and {tuple(arrays[1].shape)}."
        )
    floats = [ops(a).xp.finfo(a.dtype).eps for a in arrays if not is_exact(a)]
    if floats:
        left, right = (as_floats(a) if is_exact(a) else a for a in (left, right))
    gaps = _sizes(left - right).max(axis=1)
    worst = int(gaps.argmax())
    scale = max(_sizes(array).max() for array in (left, right, *terms))
    residual = float(gaps[worst])
    relative = residual / float(scale) if 0 < scale < math.inf else residual
    tolerance = math.sqrt(max(floats, default=0)) if tolerance is None else tolerance
    simplex = () if simplices is None else tuple(simplices[worst].tolist())
    return Check(name, method, residual, relative, simplex, relative <= tolerance)


def _sizes(values: HostArray) -> HostArray:
    """Absolute values as floats. An expression that still holds symbols counts as infinite."""
    if not is_exact(values):
        return np.asarray(np.abs(values), float)

    def size(entry: Any) -> float:
        entry = entry.expand() if hasattr(entry, "expand") else entry
        entry = entry.simplify() if is_expression(entry) and not entry.is_Number else entry
        return math.inf if getattr(entry, "free_symbols", None) else abs(complex(entry))

    return np.asarray(np.frompyfunc(size, 1, 1)(values), float)


def _has_constants(form: Form) -> bool:
    """Whether the form is a polynomial with symbols among its coefficients."""
    polynomial = form._as_polynomial()
    return polynomial is not None and has_symbols(polynomial.coefficients)
