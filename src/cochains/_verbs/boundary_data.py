"""Traces, fluxes and Robin's coefficient: the forms that they are, and the faces they hold on."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import ops
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._elements.boundary import NormalPart, bends, flat_codifferential
from cochains._elements.element_form import ElementForm
from cochains._elements.piecewise import PiecewiseForm
from cochains._elements.spaces import ElementSpace
from cochains._forms.form import Form, FormLike
from cochains._forms.metric import Metric, form_codifferential
from cochains._forms.polynomial import constant_form
from cochains._topology.parts import Masks, outer_faces, top_cells

from .mesh_data import form_of, is_zero, joined, parts_of

_BENT = (
    "Expected the `trace` of δu too, which the trace g does not give on a mesh that is bent or has "
    "a metric within a larger space. Pass trace=(g, δg), or (g, 0)."
)
_NO_TRACE = (
    "Expected the `trace` of a top-degree form, such as a pressure, on the absolute part of the "
    "boundary: a relative part fixes the flow through it, which `flux` gives. Make `boundary` the "
    'walls or leave it out, and name the rest, as in trace={"inlet": 1, "outlet": 0}.'
)


class OnFaces(NamedTuple):
    form: Form
    faces: Masks


class Conditions(NamedTuple):
    """What is given on the boundary."""

    u: Form | None = None
    sigma: Form | None = None
    """Both on the relative part."""
    normal: OnFaces | None = None
    """ι_ν u."""
    flux: OnFaces | None = None
    """ι_ν (w du), plus Robin's term."""


class BoundaryData:
    """Reads the boundary data of one problem, whose forms vanish on the `fixed` cells."""

    def __init__(self, space: ElementSpace, fixed: Masks, metric: Metric | None) -> None:
        self.complex, self.k, self.fixed, self.metric = space.complex, space.degree, fixed, metric
        self.is_top = self.k == self.complex.dim > 0

    @functools.cached_property
    def outer(self) -> Masks:
        return outer_faces(self.complex)

    @functools.cached_property
    def cells(self) -> Masks:
        """The simplices that are faces of no other."""
        return top_cells(self.complex, [np.ones(count, bool) for count in self.complex.counts])

    def of_degree(self, given: Any, mesh: Mesh, name: str) -> Form:
        """The data as a k-form. In the top degree, a function is a density."""
        form = form_of(given, mesh, name)
        if self.is_top and not form.degree:
            return self.volume(mesh, name) * form
        if form.degree != self.k:
            raise ValueError(f"Expected a {name} of degree {self.k}, got degree {form.degree}.")
        return form

    def volume(self, mesh: Mesh, name: str) -> Form:
        if (n := mesh.ambient_dim) != self.complex.dim:
            raise ValueError(
                f"Expected the `{name}` as a form of degree {self.k}: a function is a density only "
                f"on a mesh that fills its space, and this one lies in R^{n}."
            )
        return constant_form(np.ones(1), n, n) if self.metric is None else self.metric.volume_form

    def normal_part(self, form: Form, inside: Masks | None = None) -> Form:
        return NormalPart(form, self.complex, self.metric, inside or self.cells)

    def robin(self, given: Any, mesh: Mesh) -> OnFaces | None:
        if self.is_top:
            raise ValueError("Expected a degree below the top for `robin`. Solve for a function.")
        return self._on_faces(given, mesh, "robin", lambda own, _: form_of(own, mesh, "robin"))

    def conditions(
        self, trace: Any, flux: Any, mesh: Mesh, weight: Form | None, has_sigma: bool
    ) -> Conditions:
        if self.is_top:
            return self._in_top_degree(trace, flux, mesh)
        flux = self.flux(flux, mesh)
        if is_zero(trace):
            return Conditions(flux=flux)
        if not self.fixed[self.k].any():
            raise ValueError(
                "Expected a relative boundary for the trace, got none. Pass a mesh with a "
                'boundary, and boundary="relative" or a part of it.'
            )
        parts, values = [self.fixed], [trace]
        if isinstance(trace, Mapping):
            parts, values = parts_of(trace, mesh, "trace"), list(trace.values())
        for key, part in zip(trace if isinstance(trace, Mapping) else [None], parts, strict=True):
            if (part[self.k] & ~self.fixed[self.k]).any() or not part[self.k].any():
                raise ValueError(
                    f"Expected the `trace` on the relative part of the boundary, but {key!r:.40} "
                    "is not within it. Add it to `boundary`."
                )
        pairs = [self._traces(own, mesh, weight, has_sigma) for own in values]
        u, sigma = (
            joined(mesh, parts, forms, "trace") if isinstance(trace, Mapping) else forms[0]
            for forms in zip(*pairs, strict=True)
        )
        return Conditions(u, sigma, flux=flux)

    def flux(self, given: Any, mesh: Mesh) -> OnFaces | None:
        """ι_ν (w du), from itself or from w du. In the top degree that is for u's density."""
        k = 0 if self.is_top else self.k

        def read(own: Any, faces: Masks) -> Form:
            form = form_of(own, mesh, "flux")
            if form.degree not in (k, k + 1):
                raise ValueError(
                    f"Expected a `flux` of degree {k}, or w du itself, of degree {k + 1}; got "
                    f"degree {form.degree}."
                )
            if form.degree > k and not _within(faces, self.outer):
                raise ValueError(
                    f"Expected a `flux` of degree {k} on faces with two sides, which have no "
                    "outward normal."
                )
            return form if form.degree == k else self.normal_part(form)

        if is_zero(given):
            return None
        return self._on_faces(given, mesh, "flux", read, is_relative=self.is_top)

    def _in_top_degree(self, trace: Any, flux: Any, mesh: Mesh) -> Conditions:
        """In the mixed form of Darcy's problem, the flux is imposed and the pressure is natural."""
        normal = sigma = None
        if not is_zero(trace):
            is_named = isinstance(trace, Mapping)
            parts = parts_of(trace, mesh, "trace") if is_named else [self.outer]
            if any((part[-2] & self.fixed[-2]).any() for part in parts):
                raise ValueError(_NO_TRACE)
            normal = self._on_faces(
                trace,
                mesh,
                "trace",
                lambda own, _: self.normal_part(self.of_degree(own, mesh, "trace")),
            )
            if normal and not _within(normal.faces, self.outer):
                raise ValueError("Expected the `trace` on the boundary, got faces with two sides.")
        if (inflow := self.flux(flux, mesh)) is not None:
            sigma = -self.normal_part(self.volume(mesh, "flux")) * inflow.form
        return Conditions(None, sigma, normal)

    def _on_faces(
        self,
        given: Any,
        mesh: Mesh,
        name: str,
        read: Callable[[Any, Masks], Form],
        *,
        is_relative: bool = False,
    ) -> OnFaces | None:
        """Data on the faces that their keys name, or on all of the boundary that can take them."""
        kind = "relative" if is_relative else "absolute"
        allowed = self.fixed if is_relative else [~mask for mask in self.fixed]
        if not isinstance(given, Mapping):
            faces = list(map(np.logical_and, self.outer, allowed))
            if not any(map(np.any, faces)):
                raise ValueError(f"Expected a part of the boundary that is {kind}, for `{name}`.")
            return OnFaces(read(given, faces), faces)
        parts = parts_of(given, mesh, name)
        each = [top_cells(self.complex, part) for part in parts]
        for key, faces in zip(given, each, strict=True):
            is_off = any(map(np.any, map(np.logical_and, faces, self.cells)))
            if (
                is_off
                or not _within(faces, allowed)
                or not any(map(np.any, faces[self.k - self.is_top :]))
            ):
                raise ValueError(
                    f"Expected `{name}` on faces where the condition is {kind}, but {key!r:.40} "
                    "holds other simplices. Change `boundary`, or name other faces."
                )
        pairs = list(zip(given.values(), each, strict=True))
        forms = [None if is_zero(own) else read(own, faces) for own, faces in pairs]
        if (form := joined(mesh, each, forms, name)) is None:
            return None
        return OnFaces(form, [np.any(masks, axis=0) for masks in zip(*each, strict=True)])

    def _traces(
        self, given: Any, mesh: Mesh, weight: Form | None, has_sigma: bool
    ) -> tuple[Form | None, Form | None]:
        """The forms that have the traces of u and of σ = w δu."""
        is_pair = isinstance(given, tuple) and any(isinstance(g, FormLike | Cochain) for g in given)
        first, second = given if is_pair else (given, None)
        u = None if is_zero(first) else self.of_degree(first, mesh, "trace")
        if not has_sigma or is_zero(second if is_pair else first):
            return u, None
        delta = form_of(second, mesh, "trace") if is_pair else self._codifferential(u, mesh)
        if delta is not None and delta.degree != self.k - 1:
            raise ValueError(f"Expected δg of degree {self.k - 1} in `trace`, got {delta.degree}.")
        return u, delta if weight is None or delta is None else delta * weight

    def _codifferential(self, form: Any, mesh: Mesh) -> Form | None:
        if isinstance(form, ElementForm) and (own := form._codifferential(self.metric)):
            return own
        if isinstance(form, PiecewiseForm) and form.order == 1:
            return None
        dim = self.complex.dim
        if dim == mesh.ambient_dim:
            return form_codifferential(form, self.metric)
        if self.metric is not None or mesh.order > 1:
            raise ValueError(_BENT)
        library = ops(mesh.points)
        squares = bends(self.complex, mesh.points, dim, self.cells[dim])
        is_flat = library.xp.all(squares <= library.xp.finfo(squares.dtype).eps)
        points = library.provided(is_flat, mesh.points, ValueError, _BENT)
        return flat_codifferential(
            form, mesh if points is mesh.points else mesh.with_points(points)
        )


def _within(inner: Masks, outer: Masks) -> bool:
    return not any((own & ~allowed).any() for own, allowed in zip(inner, outer, strict=True))
