"""δ(w du) + d(w δu) + mass u = f for finite element forms on a mesh.

With σ = w δu, and for all test forms τ and v that vanish on the relative part of the boundary,

    −(σ / w, τ) + (u, dτ)                                = ∫ ⟨ι_ν u, τ⟩ over the boundary,
    (dσ, v) + (w du, dv) + (mass u, v) + ∫ robin ⟨u, v⟩ = (f, v) + ∫ ⟨flux, v⟩ over the boundary.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cochains._base.arrays import Array, ops
from cochains._base.checks import integer
from cochains._base.constants import cast_like
from cochains._complex.cochain import Chain, Cochain, is_sparse
from cochains._complex.complex import require_same_complex
from cochains._complex.host import as_columns, known
from cochains._complex.mesh import Mesh
from cochains._elements.boundary import bends
from cochains._elements.by_parts import ByParts
from cochains._elements.element_form import ElementForm, WeakCodifferential
from cochains._elements.moments import interpolated, loads_of, norms
from cochains._elements.sampling import curving, sampled, weightings
from cochains._elements.simplex_group import SimplexGroup, groups_of
from cochains._elements.spaces import ElementSpace, checked_order, zeros
from cochains._forms.form import Form, Scaled
from cochains._forms.metric import Metric
from cochains._forms.operands import total
from cochains._hodge.grams import element_gram, settled
from cochains._hodge.hodge_operator import Added, HodgeOperator, added_term, known_complex
from cochains._hodge.reuse import groups_at, sequence_of
from cochains._hodge.system import Strategy
from cochains._topology.parts import Part

from .boundary_data import BoundaryData
from .mesh_data import beside, exactness, form_of, is_zero, polynomial_degree

_UNBOUNDED = (
    "Expected `near` with a negative `robin`, which can put eigenvalues anywhere below zero. Pass "
    "a number that is lower than all of them."
)
_BAD_WEIGHT = "Expected a positive, finite weight"


class ElementProblem:
    """The operator on a mesh, and its data as vectors. The arguments are `Laplacian`'s."""

    def __init__(
        self,
        mesh: Mesh,
        k: int,
        strategy: Strategy,
        *,
        order: int,
        boundary: Part,
        weight: Any,
        mass: Any,
        robin: Any,
        metric: Metric | None,
        part: str | None,
        exact_to: int | None,
    ) -> None:
        complex = known_complex(mesh.complex)
        self.space = space = ElementSpace(complex, k, checked_order(order, complex.dim))
        degrees = range(max(k - 1, 0), min(k + 1, complex.dim) + 1)
        for j in degrees:
            space.of_degree(j).require_room()
        if metric is not None and metric.ambient_dim != mesh.ambient_dim:
            raise ValueError(
                f"Expected a `metric` on R^{mesh.ambient_dim}, where the mesh lies, got one on "
                f"R^{metric.ambient_dim}. Pull it back to the mesh's space."
            )
        self._given, self.k, self.metric, self._exact_to = mesh, k, metric, exact_to
        self._has_sigma = k > 0 and part != "coexact"
        self.points = settled(mesh.points)
        self.mesh = mesh = beside(mesh, weight, mass, robin, metric)
        sequence = sequence_of(space, self._given, boundary)
        self.space = space = sequence.space
        self.like, self.groups = mesh.points, groups_at(space, self.points)
        self.boundary = BoundaryData(space, [~mask for mask in sequence.outside], metric)
        self.weight = None if weight is None else form_of(weight, mesh, "weight")
        self.mass = None if is_zero(mass) else form_of(mass, mesh, "mass")
        self.robin = None if is_zero(robin) else self.boundary.robin(robin, mesh)
        self.rule = self._operator_rule()
        weights = self._weights()
        grams = {}
        for j in degrees:
            own = [w if j > k else 1 / w for w in weights if j != k]
            grams[j] = element_gram(
                sequence.of_degree(j),
                self.groups,
                weightings(mesh, metric, self.groups, j, self.rule, own),
            )
        added = [] if self.mass is None else [self._added(self.mass, self.groups, "mass")]
        if self.robin is not None:
            faces = groups_of(complex, self.points, self.robin.faces)
            added.append(self._added(self.robin.form, faces, "robin"))
            self._least_robin = added[-1].least
        self.operator = HodgeOperator(
            sequence, grams, added, part=part, points=self.points, strategy=strategy
        )

    def require_bounded_below(self) -> None:
        """Raise unless the least mass is a bound from which to search for the lowest modes."""
        if self.robin is not None:
            least = self._least_robin
            ops(least).provided(least >= 0, least, ValueError, _UNBOUNDED)

    def _operator_rule(self) -> int:
        order, mesh = self.space.order, self.mesh
        if self._exact_to is not None:
            return max(integer(self._exact_to, "exact_to"), 2 * order)
        forms = [self.weight, self.mass, self.robin and self.robin.form]
        degrees = [polynomial_degree(form, mesh) for form in forms if form is not None]
        degrees += [] if self.metric is None else [None]
        return 2 * order + max((2 if d is None else d for d in degrees), default=0) + curving(mesh)

    def _sampled(self, form: Form, groups: Sequence[SimplexGroup], name: str) -> list[Array]:
        """A function's values `(nodes or 1, m)` in each group."""
        if form.degree:
            raise ValueError(
                f"Expected a function as the `{name}`, got degree {form.degree}. Pass numbers for "
                "top simplices bare."
            )
        rule, found = 0 if polynomial_degree(form, self.mesh) == 0 else self.rule, []
        for group in groups:
            values = sampled(form, self.mesh, group, rule)
            if math.prod(values.shape[2:]) != 1:
                counts = self.space.complex.counts
                raise ValueError(
                    f"Expected `{name}` to be one number at each point, or for each of the "
                    f"{counts[-1]} top simplices or {counts[0]} vertices; got the channels "
                    f"{tuple(values.shape[2:-1])}. A direction that counts more goes in `metric`."
                )
            found.append(settled(ops(values).xp.reshape(values, values.shape[:2])))
        return found

    def _weights(self) -> list[Array]:
        if self.weight is None:
            return []
        checked = []
        for group, values in zip(
            self.groups, self._sampled(self.weight, self.groups, "weight"), strict=True
        ):
            library = ops(values)
            is_right = (library.xp.real(values) > 0) & library.xp.isfinite(values)
            if (flags := known(is_right)) is not None and not flags.all():
                at = group.own_positions[flags.all(axis=0).argmin()]
                host = known(values)
                hint = " Name a weight for every region." * isinstance(self.weight, ByParts)
                raise ValueError(
                    f"{_BAD_WEIGHT}, got {'another' if host is None else host.T[~flags.T][0]} "
                    f"in the simplex {self.space.complex.simplices(group.dim)[at].tolist()}.{hint}"
                )
            holds = library.xp.all(is_right)
            checked.append(library.provided(holds, values, ValueError, f"{_BAD_WEIGHT}."))
        return checked

    def _added(self, form: Form, groups: Sequence[SimplexGroup], name: str) -> Added:
        values = self._sampled(form, groups, name)
        own = weightings(self.mesh, self.metric, groups, self.k, self.rule, values)
        return added_term(element_gram(self.space, groups, own), values, name)

    def data(
        self, source: Any, trace: Any, flux: Any, finer: int = 0
    ) -> tuple[Array, Array | None]:
        """The loads and the fixed values, each with σ's rows above u's.

        The rules of quadrature are exact to so many degrees `finer` than usual.
        """
        mesh, start = (
            beside(self.mesh, source, trace, flux),
            self.operator.sequence.size(self.k - 1),
        )
        conditions = self.boundary.conditions(trace, flux, mesh, self.weight, self._has_sigma)
        blank = ops(mesh.points).cast(np.zeros(self.space.size), mesh.points)
        terms, above = [blank], ops(blank).cast(np.zeros(start), blank)
        if not is_zero(source):
            terms = self.source_loads(source, mesh, None, finer)
        if conditions.flux is not None:
            terms.append(self.face_loads(*conditions.flux, mesh, finer))
        if conditions.normal is not None:
            above = self.face_loads(*conditions.normal, mesh, finer)
        loads = _stacked(above, total(terms, 1, 0))
        if conditions.u is None and conditions.sigma is None:
            return loads, None
        sigma = self._fixed(conditions.sigma, mesh, zeros(start, blank))
        return loads, _stacked(sigma, self._fixed(conditions.u, mesh, blank))

    def _fixed(self, form: Form | None, mesh: Mesh, blank: Array) -> Array:
        if form is None:
            return blank
        return interpolated(form, mesh, self.space.order, self._rule(form), self.boundary.fixed)

    def _rule(self, form: Form) -> int:
        rule = exactness(self._exact_to, self.space.order, form, self.mesh)
        return rule if self.metric is None else max(rule, self.rule)

    def source_loads(
        self, source: Any, mesh: Mesh, groups: Sequence[SimplexGroup] | None, finer: int = 0
    ) -> list[Array]:
        """Terms that add up to (f, v), over some groups or the whole mesh."""
        if isinstance(source, Chain):
            require_same_complex(source.complex, mesh.complex)
            if source.degree != self.k:
                raise ValueError(f"Expected a source of degree {self.k}, got {source.degree}.")
            values = source.values.toarray() if is_sparse(source.values) else source.values
            return [self._padded(cast_like(values, mesh.points))]
        terms, others = [], []
        for term in self.boundary.of_degree(source, mesh, "source")._terms():
            if groups is None and (coefficients := self._coefficients(term, mesh)) is not None:
                terms.append(self.operator.mass_of_channels(self.k, coefficients))
            else:
                others.append(term)
        if others:
            form = sum(others[1:], others[0])
            groups, rule = self.groups if groups is None else groups, self._rule(form) + finer
            terms.append(loads_of(form, mesh, self.metric, self.space, groups, rule))
        return terms

    def face_loads(self, form: Form, faces: Any, mesh: Mesh, finer: int = 0) -> Array:
        """∫ ⟨ω, v⟩ over some faces, for the basis forms v of ω's degree."""
        groups = groups_of(self.space.complex, self.points, faces)
        rule = max(self._rule(form), self.rule) + finer
        return loads_of(form, mesh, self.metric, self.space.of_degree(form.degree), groups, rule)

    def _coefficients(self, form: Form, mesh: Mesh) -> Array | None:
        """Those of a form that lies in the space as it is, whose loads need no quadrature."""
        if isinstance(form, Scaled):
            own = self._coefficients(form.form, mesh)
            return None if own is None else form._scale(own, 1, 0)
        if not (isinstance(form, ElementForm) and form.order in (1, self.space.order)):
            return None
        is_here = any(form.mesh.points is own.points for own in (self._given, self.mesh, mesh))
        if not (is_here and form.mesh.complex is mesh.complex):
            return None
        return self._padded(cast_like(form.coefficients, mesh.points))

    def _padded(self, values: Array) -> Array:
        """The Whitney forms come first, and only they have integrals over the k-simplices."""
        missing = self.space.size - values.shape[0]
        return (
            ops(values).xp.concat([values, zeros(missing, values)], axis=0) if missing else values
        )

    def unresolved(self, source: Any, trace: Any, flux: Any, loads: Array) -> Array:
        """The share of the data that may be harmonic through discretisation alone."""
        library, mesh = ops(loads), beside(self.mesh, source, trace, flux)
        xp = library.xp

        def ratio(errors: Array, sizes: Array) -> Array:
            return xp.max(errors / xp.where(sizes > 0, sizes, xp.ones_like(sizes)))

        sums = (
            xp.abs(as_columns(x)) for x in (self.data(source, trace, flux, 3)[0] - loads, loads)
        )
        share = 4 * ratio(*(xp.sum(own, axis=0) for own in sums))
        # Outside the lowest and the top degree, the harmonic forms are approximate themselves.
        for given in (source, trace) if 0 < self.k < self.space.complex.dim else ():
            if not (is_zero(given) or isinstance(given, Chain | Cochain | dict | tuple)):
                form = form_of(given, mesh, "source")
                rule, order = self._rule(form), self.space.order
                near = ElementForm(mesh, self.k, order, interpolated(form, mesh, order, rule))
                share = share + ratio(*(norms(x, mesh, None, rule) for x in (form - near, form)))
        return share + self._polygon_error(mesh)

    def _polygon_error(self, mesh: Mesh) -> Array:
        """How far the mesh may be from a smooth shape, if its slight corners stand for one."""
        complex, xp = self.space.complex, ops(mesh.points).xp
        dim = complex.dim - (complex.dim == mesh.ambient_dim)
        chosen = (
            self.boundary.outer[dim] if dim < complex.dim else np.ones(complex.count(dim), bool)
        )
        if not (dim and chosen.any()):
            return 0
        squares = bends(complex, ops(mesh.points).stop_gradient(mesh.points), dim, chosen)
        slight = xp.where(squares < 0.4, squares, xp.zeros_like(squares))
        return xp.sum(slight**mesh.order) / (4 * max(slight.shape[0], 1))

    def result(self, sigma: Array, u: Array) -> ElementForm:
        weak = WeakCodifferential(sigma, self.weight, self.metric) if self._has_sigma else None
        return ElementForm._in_space(self._given, self.space, u, weak)


def _stacked(above: Array, below: Array) -> Array:
    """One above the other, with one shape of channels and one type."""
    if not above.shape[0]:
        return below
    blank = total([ops(own).xp.zeros_like(own[:1, ...]) for own in (above, below)], 1, 0)
    return ops(blank).xp.concat([total([own, blank], 1, 0) for own in (above, below)], axis=0)
