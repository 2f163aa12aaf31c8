"""Finite element forms."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, common_ops, ops
from cochains._base.checks import instance, integer
from cochains._base.constants import cast_like, move_axis
from cochains._complex.host import as_columns, in_numpy
from cochains._complex.mesh import Mesh
from cochains._forms.cells import Cells
from cochains._forms.form import Form, Zero
from cochains._forms.metric import Metric

from .piecewise import PiecewiseForm
from .reference import basis, basis_partials, monomials, permuted_monomials
from .simplex_group import SimplexGroup
from .spaces import ElementSpace, checked_order


class WeakCodifferential(NamedTuple):
    """The coefficients of σ = w δu, which the mixed method finds beside u."""

    sigma: Array
    weight: Form | None
    metric: Metric | None


class ElementForm(PiecewiseForm):
    """A member of the trimmed polynomial space P⁻ᵣΛᵏ of a mesh (Arnold, Falk and Winther, 2006).

    It is a polynomial of degree at most r in each simplex, and continuous along shared faces.
    Order 1 gives Whitney's forms; k = 0 Lagrange's elements, k = 1 Nédélec's, and k = n − 1 those
    of Raviart and Thomas. `project`, `solve` and `eigenforms` make such forms. Its `d` is one too,
    and it is integrated with no rule.

    Args:
        mesh: A mesh or a batch in any Rⁿ, with no flat simplex.
        degree: k.
        order: r.
        coefficients: `(unknowns, *channels)`, in the basis of `mass_matrix`. The first n_k are the
            integrals over the k-simplices.

    >>> edge = cc.Mesh([[0, 1]], [[0.0], [2.0]])
    >>> cc.d(cc.ElementForm(edge, 0, 2, [1.0, 5.0, 0.0]))([0.5]).round(9)
    array([2.])
    """

    def __init__(self, mesh: Mesh, degree: int, order: int, coefficients: Any) -> None:
        complex, values = instance(mesh, Mesh, "mesh").complex, as_array(coefficients, "values")
        if integer(degree, "degree") > complex.dim:
            raise ValueError(f"Expected a degree of at most {complex.dim}, got {degree}.")
        space = ElementSpace(in_numpy(complex), degree, checked_order(order, complex.dim))
        if tuple(values.shape[:1]) != (space.size,):
            raise ValueError(
                f"Expected coefficients of shape ({space.size}, *channels) for degree "
                f"{degree} and order {order} on this mesh, got {tuple(values.shape)}."
            )
        self._set(mesh, space, ops(values).floating(values), None)

    @classmethod
    def _in_space(
        cls, mesh: Mesh, space: ElementSpace, values: Array, weak: WeakCodifferential | None = None
    ) -> Self:
        form = object.__new__(cls)
        form._set(mesh, space, values, weak)
        return form

    def _set(
        self, mesh: Mesh, space: ElementSpace, values: Array, weak: WeakCodifferential | None
    ) -> None:
        like = ops(values).xp.abs(values[:0, ...])
        PiecewiseForm.__init__(self, mesh, space.degree, points_like(mesh, like), space.order)
        self.coefficients, self._space, self._weak = values, space, weak
        self._ascending = space.oriented(as_columns(values))

    def __getstate__(self) -> tuple[Mesh, int, int, Array]:
        return self.mesh, self._degree, self.order, self.coefficients

    def __setstate__(self, state: tuple[Mesh, int, int, Array]) -> None:
        ElementForm.__init__(self, *state)

    def __getitem__(self, channels: Any) -> "ElementForm":
        index = channels if isinstance(channels, tuple) else (channels,)
        weak = self._weak and self._weak._replace(sigma=self._weak.sigma[:, *index, ...])
        return self._in_space(self.mesh, self._space, self.coefficients[:, *index, ...], weak)

    def _codifferential(self, metric: Metric | None) -> Form | None:
        """δ in the weak sense, if this form was solved for in that metric."""
        if self._weak is None or self._weak.metric is not metric:
            return None
        sigma = self._in_space(self.mesh, self._space.of_degree(self._degree - 1), self._weak.sigma)
        return sigma if self._weak.weight is None else sigma / self._weak.weight

    def derivative(self) -> Form:
        """dω, of the same order."""
        if self._degree == self._complex.dim:
            return Zero(self, self._degree + 1)
        coefficients = self._space.d(self.coefficients)
        return ElementForm(self.mesh, self._degree + 1, self.order, coefficients)

    def on_cells(self, cells: Cells) -> Array:
        nodes, top = cells._nodes, self._complex.dim
        is_plain = self._is_same(cells) and cells._dim == top and cells._shift is None
        is_plain = is_plain and (self.mesh.order == 1 or not self._degree)
        if not (is_plain and isinstance(nodes, np.ndarray) and nodes.shape[1] == 1):
            return super().on_cells(cells)
        # With the same nodes in every simplex, one matrix product evaluates them all.
        positions = np.asarray(cells.positions)
        polynomials = self._polynomials(top, positions, basis(top, self._degree, self.order))
        order = permuted_monomials(self._complex.simplices(top)[positions], self.order)
        values = polynomials[order.T, np.arange(len(positions))]
        return self._shaped(np.tensordot(monomials(nodes[:, 0], self.order), values, 1))

    def _polynomials(self, top: int, positions: Array, table: HostArray) -> Array:
        """`(rows, m, columns, C(n, k))`, from a table `(forms, rows, C(top, k))` of the basis."""
        library, k = ops(self.coefficients), self._degree
        group = SimplexGroup(self._complex, self._vertices, top, positions)
        local = library.take(self._ascending, self._space.unknowns(group))
        along = library.combine(library.cast(table.transpose(1, 2, 0), local), local)
        if not k:
            return along[:, 0, :, :, None]
        blades = library.cast(group.blades(k) / group.frame.size[:, None, None] ** k, local)
        terms = (
            along[:, i, :, :, None] * blades[None, :, i, None, :] for i in range(blades.shape[1])
        )
        return sum(terms)

    def _evaluated(self, polynomials: Array, barycentric: Array) -> Array:
        library, (rows, count, *rest) = ops(polynomials), polynomials.shape
        flat = move_axis(library.xp.reshape(polynomials, (rows, count, math.prod(rest))), 0, 1)
        powers = library.cast(move_axis(monomials(barycentric, self.order), 0, 1), flat)
        values = move_axis(library.matmul(powers, flat), 0, 1)
        return library.xp.reshape(values, (barycentric.shape[0], count, *rest))

    def _shaped(self, values: Array) -> Array:
        shape = (*values.shape[:2], *self.coefficients.shape[1:], *values.shape[3:])
        return ops(values).xp.reshape(values, shape)

    def _in_cells(self, top: int, positions: Array, barycentric: Array) -> Array:
        polynomials = self._polynomials(top, positions, basis(top, self._degree, self.order))
        return self._shaped(self._evaluated(polynomials, barycentric))

    def _partials_in_cells(self, top: int, positions: Array, barycentric: Array) -> Array:
        table, gradients = (
            basis_partials(top, self._degree, self.order),
            self._frame(top, positions)[1],
        )
        terms = [
            self._evaluated(self._polynomials(top, positions, table[:, :, edge]), barycentric)
            for edge in range(top)
        ]
        pairs = zip(terms, gradients[1:], strict=True)
        return self._shaped(sum(t[..., None, :] * g[None, :, None, :, None] for t, g in pairs))

    def __repr__(self) -> str:
        channels = tuple(self.coefficients.shape[1:])
        return f"ElementForm(degree={self._degree}, order={self.order}, channels={channels})"


class SimplexConstants(PiecewiseForm):
    """The function with the values `(n_top, *channels)` on the top simplices, and 0 on others."""

    def __init__(self, mesh: Mesh, values: Array) -> None:
        super().__init__(mesh, 0, mesh.points, 0)
        self._values = cast_like(values, mesh.points)

    def is_on(self, mesh: Mesh, dim: int) -> bool:
        """Whether the `dim`-simplices of this mesh are those that hold the values."""
        return mesh.complex is self.mesh.complex and dim == mesh.complex.dim

    def repeated(self, positions: Array, count: int) -> Array:
        """The components at `count` points in each of these simplices."""
        library = ops(self._values)
        values = library.take(self._values, positions)[None, ..., None]
        return library.xp.broadcast_to(values, (count, *values.shape[1:]))

    def _in_cells(self, top: int, positions: Array, barycentric: Array) -> Array:
        if top < self._complex.dim:
            return self.repeated(0 * positions, barycentric.shape[0]) * 0
        return self.repeated(positions, barycentric.shape[0])


def points_like(mesh: Mesh, like: Array) -> Array:
    """The points in the library and precision of `like`. NumPy's suit any library."""
    if not isinstance(mesh.points, np.ndarray):
        common_ops(like, mesh.points, "the values and the mesh's points")
    return ops(like).cast(ops(mesh.points).floating(mesh.points), like)
