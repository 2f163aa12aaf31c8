"""Connections and their curvature, as matrices of forms of any kind.

∇e_j = Σ_i e_i ω_ij, so that a coframe has de + ω ∧ e = 0, and Ω = dω + ω ∧ ω.
"""

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.constants import move_axis

from .cells import Cells
from .channels import Shape
from .exterior import interior_components
from .form import Composite, Form, components_at, derivative, matrix_wedge
from .matrices import transposed


def lowered_connection(rows: Form) -> Form:
    """gω for Levi-Civita's ω. Its entry ij is ½ Σ_k (∂_k g_ij + ∂_j g_ik − ∂_i g_jk) dx_k."""

    def doubled(partials: Array) -> Array:
        return partials.mT + partials - move_axis(partials, -2, -3)

    return (rows._gradient()._mapped(doubled, 1) / 2)._simplified()


def lowered_curvature(lowered: Form, connection: Form) -> Form:
    """gΩ = d(gω) − (gω)ᵀ ∧ ω, because dg = gω + (gω)ᵀ. So g⁻¹ is never differentiated."""
    return (derivative(lowered) - matrix_wedge(transposed(lowered), connection))._simplified()


def ricci_tensor(curvature: Form) -> Form:
    """Ric_jl = Σ_i Ω_ij(∂_i, ∂_l)."""
    n = curvature.ambient_dim

    def contracted(values: Array) -> Array:
        library = ops(values)
        if n == 1:
            return library.xp.sum(values, axis=-1)[..., None]
        axes = library.table(_identity, n, like=values)
        axes = library.xp.reshape(axes, (*[1] * (values.ndim - 3), n, 1, n))
        return library.xp.sum(interior_components(axes, values, 2, n), axis=-3)[..., None]

    return curvature._mapped(contracted, 0)._simplified()


def _identity(n: int) -> HostArray:
    return np.eye(n, dtype=np.int64)


def covariant_derivative(form: Form, connection: Form) -> Form:
    """dα + A ∧ α for a vector α, and dα + [A ∧ α] for a matrix."""
    if connection.degree != 1:
        raise ValueError(f"Expected a 1-form as `connection`, got a {connection.degree}-form.")
    is_known = form._has_formula() and connection._has_formula()
    is_matrix = is_known and _is_matrix(form._channel_shape(), connection._channel_shape())
    on_vectors = derivative(form) + matrix_wedge(connection, form)
    if is_known and not is_matrix:
        return on_vectors
    on_matrices = on_vectors - (-1) ** form.degree * matrix_wedge(form, connection)
    return on_matrices if is_known else _ByChannels(form, connection, on_vectors, on_matrices)


def _is_matrix(values: Shape, connection: Shape) -> bool:
    """Whether the connection acts by the commutator. With no channels it is a number."""
    is_square = len(connection) == 2 and connection[0] == connection[1]
    fits = values in (connection[:1], connection) if is_square else not connection
    if not fits or len(values) > 2:
        raise ValueError(
            "Expected a `connection` with channels (m, m) and a form with (m,) or (m, m), got "
            f"{connection} and {values}."
        )
    return len(values) == 2


class _ByChannels(Composite):
    """One of two results. A function tells its channels only when it is evaluated."""

    def __init__(self, form: Form, connection: Form, on_vectors: Form, on_matrices: Form) -> None:
        super().__init__(on_vectors)
        self.given, self.results = (form, connection), (on_vectors, on_matrices)

    def on_cells(self, cells: Cells) -> Array:
        leading = cells.points.ndim - 1
        shapes = [tuple(components_at(form, cells).shape[leading:-1]) for form in self.given]
        return components_at(self.results[_is_matrix(*shapes)], cells)

    def derivative(self) -> Form:
        return _ByChannels(*self.given, *map(derivative, self.results))

    def _gradient(self) -> Form:
        return _ByChannels(*self.given, *[result._gradient() for result in self.results])
