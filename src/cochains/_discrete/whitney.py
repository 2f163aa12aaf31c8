"""Whitney interpolation, from a cochain back to a form."""

import functools
import itertools
import math
from collections.abc import Callable

import numpy as np

from cochains._base.arrays import Array, HostArray, common_ops, ops, to_numpy
from cochains._base.checks import instance
from cochains._base.constants import divide, is_exact
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh
from cochains._forms.exterior import minors
from cochains._forms.form import Form, NoExactIntegralError, contract, corners_of, oriented_volumes

from .geometry import ascending_corners, barycentric_gradients, exact_points, require_nondegenerate
from .incidence import face, is_maximal, orientations, scale_rows
from .location import Cells, holds, locate
from .stars import star_operands


def whitney_form(cochain: Cochain, mesh: Mesh) -> Form:
    """Wc = Σ_σ c(σ) · k! Σ_i (-1)ⁱ λ_i dλ₀ ∧ … (no dλ_i) … ∧ dλ_k, over the k-simplices σ.

    The form is affine on each simplex, continuous along shared faces, and integrates back to `c`
    (Whitney, *Geometric Integration Theory*, 1957). It needs no `exact_to` over simplices that
    each lie within one of the mesh's, such as those of a subdivision.

    It is defined on the mesh alone, which must not overlap itself. Points are located on the host,
    so it is differentiable in the values and the points but does not run under `jit`.
    """
    return WhitneyForm(cochain, mesh)


class WhitneyForm(Form):
    """Holds, for each maximal simplex, the form's components at its corners."""

    def __init__(self, cochain: Cochain, mesh: Mesh) -> None:
        values, points = star_operands(instance(cochain, Cochain, "cochain"), mesh)
        super().__init__(self._evaluate, cochain.degree, mesh.ambient_dim)
        self.cochain, self.mesh = cochain, mesh
        library, complex = ops(values), mesh.complex._map_tables(to_numpy)
        if not values.shape[0]:
            raise ValueError(
                f"Expected a cochain to interpolate, got none: the mesh has no simplices of "
                f"dimension {cochain.degree}."
            )
        precision = _precision(points)
        if not is_exact(points):
            values = library.floating(values)
            points = library.cast(points, library.xp.abs(values[:0, ...]))
        groups = [
            _cell_tables(complex, points, values, cochain.degree, top)
            for top in range(cochain.degree, complex.dim + 1)
            if is_maximal(complex, top).any()
        ]
        vertices, *tables = zip(*groups, strict=True)
        corners, self._gradients, self._at_corners = map(library.xp.concat, tables)
        self._origins = corners[:, 0, :]
        self._cells = Cells(
            np.concatenate(vertices),
            _floats(corners).astype(np.float64),
            _floats(self._gradients).astype(np.float64),
            max(precision, _precision(points)),
        )

    def _evaluate(self, points: Array) -> Array:
        return self._piecewise(self._in_cells, points)

    def _gradient(self) -> Form:
        partials = functools.partial(self._piecewise, self._partials_in_cells)
        return Form(partials, self.degree, self.ambient_dim)

    def _piecewise(self, formula: Callable[[HostArray, Array], Array], points: Array) -> Array:
        xp = ops(points).xp
        flat = xp.reshape(points, (math.prod(points.shape[:-1]), points.shape[-1]))
        components = formula(locate(self._cells, _floats(flat)), flat)
        return xp.reshape(components, (*points.shape[:-1], *components.shape[1:]))

    def _tables(self, cells: HostArray, points: Array) -> tuple[Array, Array, Array]:
        library = common_ops(points, self._origins, "the points and the cochain")
        origins, gradients, at_corners = (
            library.take(table, cells)
            for table in (self._origins, self._gradients, self._at_corners)
        )
        if is_exact(points):
            return origins, gradients, at_corners
        origins, gradients = library.cast(origins, points), library.cast(gradients, points)
        return origins, gradients, library.floating(at_corners)

    def _in_cells(self, cells: HostArray, points: Array) -> Array:
        xp = ops(points).xp
        origins, gradients, at_corners = self._tables(cells, points)
        steps = xp.sum(gradients * (points - origins)[:, None, :], axis=-1)
        return at_corners[:, 0, ...] + xp.sum(scale_rows(at_corners, steps), axis=1)

    def _partials_in_cells(self, cells: HostArray, points: Array) -> Array:
        xp = ops(points).xp
        _, gradients, at_corners = self._tables(cells, points)
        terms = (scale_rows(at_corners, gradients[..., axis]) for axis in range(self.ambient_dim))
        return xp.stack([xp.sum(term, axis=1) for term in terms], axis=-2)

    def _integrate_exactly(self, points: Array, rows: Array) -> Array:
        library, k = ops(points), self.degree
        points = exact_points(points) if is_exact(self._at_corners) else library.floating(points)
        corners = corners_of(points, rows)
        centres = divide(library.xp.sum(corners, axis=0), k + 1)
        cells = locate(self._cells, _floats(centres))
        if not all(holds(self._cells, cells, corner).all() for corner in _floats(corners)):
            raise NoExactIntegralError("Some simplices cross several of the Whitney form's mesh")
        means = self._in_cells(cells, centres)
        return contract(means, oriented_volumes(corners)) if k else means[..., 0]


def _cell_tables(
    complex: SimplicialComplex, points: Array, values: Array, k: int, top: int
) -> tuple[HostArray, Array, Array, Array]:
    """Labels, corners, gradients and components, by slot, of the maximal `top`-simplices."""
    library = ops(points)
    xp = library.xp
    require_nondegenerate(complex, points, top)
    cells = np.flatnonzero(is_maximal(complex, top))
    corners = [library.take(corner, cells) for corner in ascending_corners(complex, points, top)]
    gradients = barycentric_gradients(corners)
    at_corners: list[Array] = [0] * (top + 1)
    for slots in itertools.combinations(range(top + 1), k + 1):
        positions, signs = face(complex, top, slots)
        ascending = math.factorial(k) * (signs * orientations(complex, top))[cells]
        weights = scale_rows(library.take(values, positions[cells]), ascending)[..., None]
        for i, slot in enumerate(slots):
            term = (-1) ** i * weights
            if k:
                blade = minors(xp.stack([gradients[other] for other in slots if other != slot]))
                term = term * xp.reshape(blade, (len(cells), *[1] * (values.ndim - 1), -1))
            at_corners[slot] = at_corners[slot] + term
    spare = complex.dim - top
    labels = np.sort(complex.simplices(top)[cells], axis=1)
    return (
        labels[:, [*range(top + 1), *[0] * spare]],
        xp.stack(corners + [corners[0]] * spare, axis=1),
        xp.stack(gradients + [0 * gradients[0]] * spare, axis=1),
        xp.stack(at_corners + [at_corners[0]] * spare, axis=1),
    )


def _floats(points: Array) -> HostArray:
    library = ops(points)
    points = library.stop_gradient(points)
    if not library.is_concrete(points):
        raise ValueError(
            "Expected concrete points, as a Whitney form locates them on the host; got traced "
            "ones. Evaluate it outside `jit`, `vmap` and `compile`."
        )
    host = to_numpy(points)
    return np.asarray(ops(host).floating(host))


def _precision(points: Array) -> float:
    return float(np.finfo(_floats(points[:0, ...]).dtype).eps)
