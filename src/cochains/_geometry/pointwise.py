"""Pointwise products of 1-cochains, on meshes whose simplices may be flat."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from cochains._base.arrays import Array, common_ops, ops
from cochains._base.checks import instance
from cochains._base.constants import aligned
from cochains._complex.cochain import Cochain
from cochains._complex.complex import require_same_complex
from cochains._complex.curved import require_straight
from cochains._complex.incidence import orientations, scale_rows
from cochains._complex.mesh import Mesh

from .volumes import ascending_corners, dot

# The least height of a simplex, as a share of its size.
_THICKNESS = 1e-4


def thickened_corners(mesh: Mesh, dim: int) -> list[Array]:
    """The ascending corners of every simplex, each moved a little along a new axis of its own.

    That adds one small constant to the squared lengths of a simplex's edges, so none is flat: the
    mollification of Sharp and Crane (2020), with a constant for each simplex.
    """
    require_straight(mesh, "the frames of simplices")
    library = ops(mesh.points)
    xp = library.xp
    corners = ascending_corners(mesh.complex, library.floating(mesh.points), dim)
    squares = sum(dot(b - a, b - a) for a, b in itertools.combinations(corners, 2)) / (dim + 1) ** 2
    squares = library.stop_gradient(squares)
    # A simplex that has shrunk to a point borrows a size from the others.
    borrowed = _THICKNESS * xp.sum(squares) / max(squares.shape[0], 1)
    lift = _THICKNESS * xp.sqrt(xp.where(squares > 0, squares, borrowed))[:, None]
    return [
        xp.concat([corner, *(lift * float(axis == slot) for axis in range(dim + 1))], axis=1)
        for slot, corner in enumerate(corners)
    ]


class Frames(NamedTuple):
    """An orthonormal frame in each triangle, oriented as the triangle is."""

    areas: Array
    """(n_2,), and zero for padding."""
    edges: Array
    """(n_2, 3): the positions of the triangle's edges."""
    weights: Array
    """(n_2, 2, 3): from the values on those edges to the components at the barycentre."""

    def components(self, values: Array) -> tuple[Array, ...]:
        """Those of the Whitney form of a 1-cochain with these values."""
        library = ops(values)
        xp, channels = library.xp, tuple(values.shape[1:])
        around = library.take(xp.reshape(values, (values.shape[0], -1)), self.edges)
        both = library.matmul(library.cast(self.weights, values), around)
        return tuple(xp.unstack(xp.reshape(both, (both.shape[0], 2, *channels)), axis=1))


def inner_of(a: Sequence[Array], b: Sequence[Array]) -> Array:
    return a[0] * b[0] + a[1] * b[1]


def wedge_of(a: Sequence[Array], b: Sequence[Array]) -> Array:
    return a[0] * b[1] - a[1] * b[0]


def frames(mesh: Mesh) -> Frames:
    """The frames of a mesh's triangles, with the first axis along the edge between slots 0, 1."""
    library, level = ops(mesh.points), mesh.complex._level(2)
    xp = library.xp
    origin, second, third = thickened_corners(mesh, 2)
    base, side = second - origin, third - origin
    slant = dot(base, side) / dot(base, base)
    altitude = side - base * slant[:, None]
    length, height = xp.sqrt(dot(base, base)), xp.sqrt(dot(altitude, altitude))
    # Less their mean, the values around the boundary are those of a constant form.
    along = library.cast([[-1 / 3, -1 / 3, 2 / 3]], base)
    across = library.cast([[1 / 3, -2 / 3, 1 / 3]], base) - along * slant[:, None]
    ascending = library.cast(orientations(mesh.complex, 2), base)
    weights = xp.stack(
        [scale_rows(along / length[:, None], ascending), across / height[:, None]], axis=1
    )
    signs = library.cast(level.signs, base)
    areas = length * height / 2 * xp.abs(signs[:, 0])
    return Frames(areas, level.faces, weights * signs[:, None, :])


def pointwise_products(a: Cochain, b: Cochain, mesh: Mesh) -> tuple[Array, Array]:
    """⟨a, b⟩ and ⋆(a ∧ b) for the Whitney forms of two 1-cochains, at each triangle's barycentre.

    For a = df and b = dg these are ∇f · ∇g and the signed area that ∇f and ∇g span. Neither
    changes when the surface is moved or bent, and the second changes sign with the triangle's
    orientation. Both are differentiable, and finite on flat triangles too, as every triangle
    counts as at least 10⁻⁴ of its size high.

    Args:
        a: Values `(n_1, *channels)`, on any backend.
        b: Likewise. Channels broadcast against each other.
        mesh: A mesh or a batch in any Rⁿ, whose points give the metric.

    Returns:
        Two arrays `(n_2, *channels)`, in the order of `simplices(2)`.

    Examples:
        >>> mesh = cc.Mesh([[0, 1, 2]], [[0.0, 0.0], [2.0, 0.0], [1.0, 1.0]])
        >>> dx, dy = (cc.d(cc.Cochain(mesh, 0, column)) for column in mesh.points.T)
        >>> inner, wedge = cc.pointwise_products(2 * dx, dx + 3 * dy, mesh)
        >>> inner.round(3), wedge.round(3)
        (array([2.]), array([6.]))
    """
    for factor in (a, b):
        if instance(factor, Cochain, "each factor").degree != 1:
            raise ValueError(f"Expected 1-cochains, got degree {factor.degree}. Take `d` first.")
        require_same_complex(factor.complex, instance(mesh, Mesh, "mesh").complex)
    if not mesh.complex.count(2):
        raise ValueError(f"Expected a mesh with triangles, got {mesh!r}.")
    library = common_ops(a.values, b.values, "both factors")
    both = aligned(library.floating(a.values), library.floating(b.values), 1, 0)
    left, right = map(frames(mesh).components, both)
    return inner_of(left, right), wedge_of(left, right)
