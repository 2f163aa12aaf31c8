"""Whitney interpolation, from a cochain back to a form."""

import itertools
import math
from typing import Any

from cochains._base.arrays import Array, ops
from cochains._base.checks import instance
from cochains._base.constants import is_exact, move_axis
from cochains._complex.cochain import Cochain, scale_rows
from cochains._complex.incidence import coboundary, face, orientations
from cochains._complex.mesh import Mesh
from cochains._forms.cells import Cells
from cochains._forms.form import Composite, Derivative, Form, Zero
from cochains._geometry.stars import star_operands
from cochains._geometry.volumes import require_nondegenerate

from .piecewise import PiecewiseForm
from .reference import whitney_factors


def whitney_form(cochain: Cochain, mesh: Mesh) -> Form:
    """Wc = Σ_σ c(σ) · k! Σ_i (-1)ⁱ λ_i dλ₀ ∧ … (no dλ_i) … ∧ dλ_k, over the k-simplices σ.

    The form is affine on each simplex, continuous along shared faces, and integrates back to `c`
    (Whitney, *Geometric Integration Theory*, 1957). It needs no `exact_to` over simplices that
    each lie within one of the mesh's, such as those of a subdivision.

    On its own mesh or batch, which may overlap itself, it is differentiable in the values and the
    points, and runs under `jit`. Any other point is located on the host, and must lie on one sheet
    of the mesh.

    Args:
        cochain: c, with values `(n_k, *channels)`.
        mesh: Its mesh, with no flat simplex.

    >>> triangle = cc.Mesh([[0, 1, 2]], [[0.0, 0], [1, 0], [0, 1]])
    >>> form = cc.whitney_form(cc.Cochain(triangle, 1, [0.0, 0, 1]), triangle)  # x dy − y dx
    >>> form([0.5, 0.25]), cc.integrate(form, triangle).values
    (array([-0.25,  0.5 ]), array([0., 0., 1.]))
    """
    return WhitneyForm(cochain, mesh)


class WhitneyForm(PiecewiseForm):
    def __init__(self, cochain: Cochain, mesh: Mesh) -> None:
        values, points = star_operands(instance(cochain, Cochain, "cochain"), mesh)
        if not values.shape[0]:
            raise ValueError(
                f"Expected a cochain to interpolate, got none: the mesh has no simplices of "
                f"dimension {cochain.degree}."
            )
        if not is_exact(points):
            values = ops(values).floating(values)
            points = ops(values).cast(points, ops(values).xp.abs(values[:0, ...]))
        super().__init__(mesh, cochain.degree, points, 1)
        self.cochain, self._values = cochain, values
        for top in range(cochain.degree, mesh.complex.dim + 1):
            require_nondegenerate(mesh.complex, points, top)

    def __setstate__(self, state: dict[str, Any]) -> None:
        WhitneyForm.__init__(self, state["cochain"], state["mesh"])

    def derivative(self) -> Form:
        has_cofaces = self.mesh.complex.count(self._degree + 1)
        return WhitneyDerivative(self) if has_cofaces else Zero(self, self._degree + 1)

    def exact_integral(self, cells: Cells) -> Array:
        points = cells._floating().points if cells._is_curved else cells.points
        if not self._is_same(cells) or ops(points) is not ops(self._values):
            return super().exact_integral(cells)
        # The basis is dual to the simplices, and summing it up would lose digits on slivers.
        values = ops(points).take(self._values, cells.positions)
        return values if is_exact(values) else scale_rows(values, 1 + 0 * points[0, :, 0])

    def _at_corners(self, top: int, positions: Array, gradients: list[Array]) -> Array:
        """The components at each corner of some simplices, `(m, top + 1, *channels, C)`."""
        complex, values, k = self._complex, self._values, self._degree
        library, xp = ops(values), ops(values).xp
        at_corners: list[Array] = [0] * (top + 1)
        for slots in itertools.combinations(range(top + 1), k + 1):
            faces, signs = face(complex, top, slots)
            tables = faces, signs * orientations(complex, top)
            faces, signs = (library.take(library.move(t, values), positions) for t in tables)
            weights = scale_rows(library.take(values, faces), signs)[..., None]
            factors = whitney_factors(xp.stack([gradients[slot] for slot in slots]))
            for slot, factor in zip(slots, factors, strict=True):
                shape = (factor.shape[0], *[1] * (values.ndim - 1), factor.shape[1])
                at_corners[slot] = at_corners[slot] + weights * xp.reshape(factor, shape)
        return xp.stack(at_corners, axis=1)

    def _in_cells(self, top: int, positions: Array, barycentric: Array) -> Array:
        at_corners = self._at_corners(top, positions, self._frame(top, positions)[1])
        return _weighed(at_corners, barycentric)

    def _partials_in_cells(self, top: int, positions: Array, barycentric: Array) -> Array:
        xp, gradients = ops(barycentric).xp, self._frame(top, positions)[1]
        slopes = xp.permute_dims(xp.stack(gradients), (2, 1, 0))
        slopes = ops(barycentric).cast(slopes, barycentric)
        partials = move_axis(_weighed(self._at_corners(top, positions, gradients), slopes), 0, -2)
        return xp.broadcast_to(partials[None, ...], (barycentric.shape[0], *partials.shape))


def _weighed(at_corners: Array, weights: Array) -> Array:
    """Sums over the corners with each of the `weights`, `(q, m, top + 1)`."""
    library, (count, width, *shape) = ops(weights), at_corners.shape
    at_corners = at_corners if is_exact(weights) else library.floating(at_corners)
    flat = library.xp.reshape(at_corners, (count, width, math.prod(shape)))
    sums = library.matmul(library.cast(move_axis(weights, 0, 1), flat), flat)
    return library.xp.reshape(move_axis(sums, 1, 0), (weights.shape[0], count, *shape))


class WhitneyDerivative(Derivative):
    """dWc = Wdc, which has exact integrals."""

    form: WhitneyForm

    def __init__(self, form: WhitneyForm) -> None:
        Composite.__init__(self, form, form.degree + 1)
        self.partials = form._partials()

    def __setstate__(self, state: dict[str, Any]) -> None:
        WhitneyDerivative.__init__(self, state["form"])

    def _interpolated(self) -> WhitneyForm:
        return WhitneyForm(coboundary(self.form.cochain), self.form.mesh)

    def exact_integral(self, cells: Cells) -> Array:
        return self._interpolated().exact_integral(cells)

    def _gradient(self) -> Form:
        return self._interpolated()._gradient()
