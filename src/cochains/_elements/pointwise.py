"""Pointwise products of 1-cochains, on meshes whose simplices may be flat."""

import numpy as np

from cochains._base.arrays import Array, HostArray, common_ops, ops
from cochains._base.checks import instance
from cochains._base.constants import aligned
from cochains._complex.cochain import Cochain
from cochains._complex.complex import require_same_complex
from cochains._complex.incidence import orientations
from cochains._complex.mesh import Mesh
from cochains._geometry.volumes import dot, thickened_corners

from .reference import basis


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
    if not (count := mesh.complex.count(2)):
        raise ValueError(f"Expected a mesh with triangles, got {mesh!r}.")
    library = common_ops(a.values, b.values, "both factors")
    both = aligned(library.floating(a.values), library.floating(b.values), 1, 0)
    xp, edges = library.xp, mesh.complex._level(2).faces
    edges, weights = ops(edges).xp.concat([edges, edges], axis=0), _frame_weights(mesh)

    def components(values: Array) -> Array:
        stacked = library.gather_sum(values, edges, weights)
        return library.unstack(xp.reshape(stacked, (2, count, *values.shape[1:])))

    (a1, a2), (b1, b2) = map(components, both)
    return a1 * b1 + a2 * b2, a1 * b2 - a2 * b1


def _frame_weights(mesh: Mesh) -> Array:
    """What takes the values on a triangle's edges to a form's two components at the barycentre.

    The frame is orthonormal and oriented as the triangle is, with one axis along its first side.
    The result, `(2 n_2, 3)`, has the rows for that axis and then those for the other.
    """
    library = ops(mesh.points)
    origin, second, third = thickened_corners(mesh, 2)
    base, side = second - origin, third - origin
    squared_length = dot(base, base)
    slant = dot(base, side) / squared_length
    altitude = side - base * slant[:, None]
    handedness = library.cast(orientations(mesh.complex, 2), base)
    on_base, on_side = library.unstack(library.table(_on_sides, like=base)[:, :, None])
    along = on_base * (squared_length**-0.5)[None, :]
    across = (on_side - on_base * slant[None, :]) * (dot(altitude, altitude) ** -0.5)[None, :]
    signs = library.cast(mesh.complex._level(2).signs, base).T
    return library.xp.concat([along * signs * handedness[None, :], across * signs], axis=1).T


def _on_sides() -> HostArray:
    """`(2, 3)`: the Whitney forms at the barycentre, on the two sides from the first corner.

    The forms are those of the edges opposite each corner, directed around the boundary.
    """
    return np.asarray(basis(2, 1, 1).mean(axis=1)[::-1].T * [1, -1, 1])
