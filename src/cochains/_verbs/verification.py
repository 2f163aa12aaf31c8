"""Checking a user's form against Stokes' theorem and against a reference."""

import contextlib
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import Array, HostArray, NoDerivativeError, is_array, ops, to_numpy
from cochains._base.checks import instance, positive
from cochains._base.constants import UndecidedError, as_floats, has_symbols, is_exact, is_expression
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
    """One comparison of two cochains or formulas."""

    name: str
    method: str
    """How the two sides were computed."""
    residual: float
    """The largest absolute difference."""
    relative: float
    """`residual` over the largest of the terms that were compared or added up."""
    simplex: tuple[int, ...]
    """The vertices of the simplex with that difference."""
    passed: bool | None
    """None if that is undecided."""


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true if every check passed, and prints as a table.

    Attributes:
        checks: Each has a `name`, `method`, `residual`, `relative` residual, the worst `simplex`
            and whether it `passed`.
        notes: What was not checked, where formulas differ, and what to try after a failure.
        witness: The values of the symbols at which formulas were seen to differ, or None.

    Examples:
        >>> report = cc.verify(cc.PolynomialForm([[2]], [[1]], 0), cc.Mesh([[0, 1]], [[0], [3]]))
        >>> report.passed, report.checks[0].name, report.checks[0].residual
        (True, 'Stokes', 0.0)
    """

    checks: tuple[Check, ...]
    notes: tuple[str, ...]
    witness: Mapping[Any, Any] | None = field(default=None, compare=False)

    @property
    def passed(self) -> bool:
        """Whether every check passed. An `UndecidedError` if none failed but one is undecided."""
        results = {check.passed for check in self.checks}
        if None in results and False not in results:
            raise UndecidedError(f"The verification is undecided.\n{self}")
        return all(results)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        rows = [("check", "result", "residual", "relative", "worst simplex", "method")]
        for name, method, residual, relative, simplex, passed in self.checks:
            where = str(list(simplex)) if residual and simplex else "-"
            result = {True: "ok", False: "FAILED", None: "undecided"}[passed]
            rows.append((name, result, f"{residual:.1e}", f"{relative:.1e}", where, method))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, *self.notes])


def verify(
    form: FormLike,
    mesh: Mesh | Domain | None = None,
    *,
    reference: FormLike | int | None = None,
    exact_to: int | None = None,
    tolerance: float | None = None,
    timeout: float | None = None,
) -> Verification:
    """Check ∫_∂σ ω = ∫_σ dω on every (k+1)-simplex, and that ω agrees with a reference.

    Stokes' theorem catches a wrong `jacobian`, a jump, a singularity, or a rule too coarse for the
    mesh. A reference also catches components in the wrong order or with the wrong sign.

    Args:
        form: The k-form to check.
        mesh: Where to check it: a mesh, or a `symbolic.Patch` of dimension k + 1, or of dimension k
            for a reference alone. With none, a symbolic form is compared with the reference
            everywhere, as by `==`, and the report shows a point where they differ.
        reference: The form that it should equal, usually a symbolic one; or 0.
        exact_to: The exactness of the quadrature. By default, polynomial and ReLU forms are
            integrated exactly, and others by a rule exact to degree 15.
        tolerance: The largest relative residual that passes. By default it is 0 in exact
            arithmetic, and otherwise √ε of the float type.
        timeout: The seconds, 60 by default, after which a comparison of formulas is undecided.

    Examples:
        >>> wrong = cc.Form(lambda p: p**2, 0, 1, jacobian=lambda p: p[..., None])
        >>> bool(cc.verify(wrong, cc.Mesh([[0, 1]], [[0.0], [1.0]])))
        False
    """
    if tolerance is not None and not (isinstance(tolerance, numbers.Real) and tolerance >= 0):
        raise ValueError(f"Expected tolerance to be a number of at least 0, got {tolerance!r}.")
    checker = _Checker(
        exact_to, tolerance, timeout if timeout is None else positive(timeout, "timeout")
    )
    form = form_on(form, mesh) if isinstance(mesh, Mesh) else as_form(form)
    if reference is not None and not isinstance(reference, FormLike):
        reference = 0 * form + reference
    reference = None if reference is None else as_form(reference)
    if reference is not None and reference.degree != form.degree:
        raise ValueError(f"Expected a reference of degree {form.degree}, got {reference.degree}.")
    if mesh is None:
        checker.formulas(form, reference)
    elif isinstance(mesh, Domain):
        checker.on_patch(form, mesh, reference)
    else:
        checker.on_mesh(form, instance(mesh, Mesh, "mesh"), reference)
    if any(check.passed is False and "exact_to" in check.method for check in checker.checks):
        checker.notes.append(
            "A residual that shrinks with a higher `exact_to` is the quadrature's own."
        )
    return Verification(tuple(checker.checks), tuple(checker.notes), checker.witness)


class _Checker:
    def __init__(
        self, exact_to: int | None, tolerance: float | None, timeout: float | None
    ) -> None:
        self.exact_to, self.tolerance, self.timeout = exact_to, tolerance, timeout
        self.checks: list[Check] = []
        self.notes: list[str] = []
        self.witness: Mapping[Any, Any] | None = None

    def formulas(self, form: Form, reference: Form | None) -> None:
        if reference is None or not _are_symbolic(form, reference):
            raise TypeError("Expected a `mesh`, or a symbolic form and a formula as `reference`.")
        _require_alike(form._channel_shape(), reference._channel_shape())
        size = self._difference(form - reference)
        passed = None if math.isnan(size) else not size
        self.checks.append(Check("formulas", "normal form", size, size, (), passed))

    def _difference(self, gap: Any) -> float:
        """The size of a symbolic form at a point where it is not zero; NaN if undecided."""
        try:
            found = gap._witness(self.timeout)
        except UndecidedError as error:
            self.notes.append(str(error))
            return math.nan
        if found is None:
            return 0.0
        if self.witness is None:
            self.notes.append(gap._described(found))
            self.witness = found.point
        return float(found.size)

    def on_patch(self, form: Form, patch: Domain, reference: Form | None) -> None:
        def integral(form: Form, where: Domain) -> Array:
            is_sampled = self.exact_to is None and not form._is_exact()
            rule = _PATCH_EXACT_TO if is_sampled else self.exact_to
            methods.add("exact" if rule is None else f"exact_to={rule}")
            value = integrate(form, where, exact_to=rule)
            return value[None, ...] if is_array(value) else np.array([value], object)

        methods: set[str] = set()
        pairs, where = {}, patch
        if reference is None or patch.dim != form.degree:
            where = patch._boundary()
            pairs["Stokes"] = integral(form, where), integral(derivative(form), patch)
        if reference is not None:
            pairs["integrals"] = integral(form, where), integral(reference, where)
        for name, pair in pairs.items():
            # Both sides may well vanish, so floats are measured against 1 at least.
            self._compare(name, ", ".join(sorted(methods)), None, *pair, np.ones((1, 1), object))

    def on_mesh(self, form: Form, mesh: Mesh, reference: Form | None) -> None:
        k = form.degree
        has_cofaces = mesh.complex.count(k + 1) > 0
        if not mesh.complex.count(k if reference is not None else k + 1):
            raise ValueError(
                f"Expected a mesh with {k + 1}-simplices for Stokes' theorem, or {k}-simplices and "
                f"a reference, got one of dimension {mesh.complex.dim}: there is nothing to check."
            )
        if not has_cofaces:
            self.notes.append(
                f"Stokes' theorem was not checked: the mesh has no {k + 1}-simplices."
            )
        else:
            try:
                self._stokes("Stokes", form, form, mesh)
            except NoDerivativeError:
                if reference is None:
                    raise
                self.notes.append("The form's own d was not checked: it has no `jacobian`.")
        if reference is not None:
            self._agreement(form, form_on(reference, mesh), mesh)
            if has_cofaces:
                self._stokes("Stokes with the reference's d", form, reference, mesh)

    def _integrals(self, form: Form, mesh: Mesh) -> tuple[Cochain, str]:
        if self.exact_to is not None:
            return integrate(form, mesh, exact_to=self.exact_to), f"exact_to={self.exact_to}"
        # Term by term, so that a smooth term does not force quadrature on the kinks of another.
        parts, method = [], "exact"
        for term in form._terms():
            cochain = None
            with contextlib.suppress(NoExactIntegralError):
                cochain = None if term._needs_sympy() else integrate(term, mesh)
            if cochain is None:
                cochain = integrate(term, mesh, exact_to=_DEFAULT_EXACT_TO)
                method = f"exact_to={_DEFAULT_EXACT_TO}"
            parts.append(cochain.values)
        return Cochain(mesh, form.degree, total(parts, 1, 0)), method

    def _stokes(self, name: str, form: Form, differentiated: Form, mesh: Mesh) -> None:
        inside, first = self._integrals(derivative(differentiated), mesh)
        faces, second = self._integrals(form, mesh)
        around, simplices = coboundary(faces).values, mesh.complex.simplices(inside.degree)
        method = ", ".join(dict.fromkeys([second, first]))
        self._compare(name, method, simplices, around, inside.values, faces.values)

    def _agreement(self, form: Form, reference: Form, mesh: Mesh) -> None:
        k, simplices, start = form.degree, mesh.complex.simplices(form.degree), len(self.checks)
        if not (has_symbols(mesh.points) or any(map(_has_constants, (form, reference)))):
            # Components that vanish along the simplices are seen here, and in no integral.
            centres = Cells.of(mesh, k).at(np.full((1, k + 1), 1 / (k + 1)))
            values = [components_at(side, centres)[0, ...] for side in (form, reference)]
            self._compare("components", "at centroids", simplices, *values)
        (ours, first), (theirs, second) = (self._integrals(f, mesh) for f in (form, reference))
        method = ", ".join(dict.fromkeys([first, second]))
        self._compare("integrals", method, simplices, ours.values, theirs.values)
        has_failed = False in [check.passed for check in self.checks[start:]]
        if has_failed and self.witness is None and _are_symbolic(form, reference):
            self._difference(form - reference)

    def _compare(self, name: str, method: str, simplices: HostArray | None, *arrays: Array) -> None:
        """Compare the first two arrays; any others only set the scale."""
        left, right, *terms = (to_numpy(array).reshape(array.shape[0], -1) for array in arrays)
        if left.shape != right.shape:
            _require_alike(*(tuple(array.shape) for array in arrays[:2]))
        floats = [ops(a).xp.finfo(a.dtype).eps for a in arrays if not is_exact(a)]
        if floats:
            left, right = (as_floats(a) if is_exact(a) else a for a in (left, right))
        gaps = _sizes(left - right, self._size_of_gap)
        is_undecided = np.isnan(gaps) & (not floats)
        gaps = np.where(is_undecided, 0, gaps).max(axis=1)
        worst = int(gaps.argmax())
        scale = max(_sizes(array, _size).max() for array in (left, right, *terms))
        residual = float(gaps[worst])
        relative = residual / float(scale) if 0 < scale < math.inf else residual
        tolerance = math.sqrt(max(floats, default=0)) if self.tolerance is None else self.tolerance
        simplex = () if simplices is None else tuple(simplices[worst].tolist())
        passed = bool(relative <= tolerance) and (None if is_undecided.any() else True)
        self.checks.append(Check(name, method, residual, relative, simplex, passed))

    def _size_of_gap(self, gap: Any) -> float:
        if not is_expression(gap) or gap.is_Number:
            return math.inf if math.isnan(size := _size(gap)) else size
        from cochains.symbolic.reading import constant

        size = self._difference(constant(gap))
        return _size(gap) if size > 0 else size


def _require_alike(first: tuple[int, ...], second: tuple[int, ...]) -> None:
    if first != second:
        raise ValueError(
            "Expected the form and the reference to have the same channels, got values of "
            f"shapes {first} and {second}."
        )


def _are_symbolic(form: Form, reference: Form) -> bool:
    spaces = {side.coordinates for side in (form, reference) if hasattr(side, "coordinates")}
    return len(spaces) == 1 and form._is_exact() and reference._is_exact()


def _size(value: Any) -> float:
    """An expression that holds symbols counts as infinite."""
    return math.inf if getattr(value, "free_symbols", None) else abs(complex(value))


def _sizes(values: HostArray, size: Callable[[Any], float]) -> HostArray:
    sizes = np.frompyfunc(size, 1, 1)(values) if is_exact(values) else np.abs(values)
    return np.asarray(sizes, float)


def _has_constants(form: Form) -> bool:
    """Whether the form is a polynomial with symbols among its coefficients."""
    polynomial = form._as_polynomial()
    return polynomial is not None and has_symbols(polynomial.coefficients)
