"""Quadrature on a simplex of any dimension, with positive weights and interior points."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import integer
from cochains._base.limits import MAX_EXACT_TO, MAX_QUADRATURE_POINTS, MAX_SIMPLEX_DIM, refuse_above

# The highest exactness that modepy tabulates for triangles and for tetrahedra.
_TABULATED = {2: 50, 3: 20}


@dataclass(frozen=True, eq=False)
class QuadratureRule:
    """Σ_q w_q f(p_q), which approximates the mean of f over a simplex.

    Attributes:
        points: Barycentric coordinates of shape `(q, dim + 1)`; each row sums to 1.
        weights: Shape `(q,)`, summing to 1.

    Examples:
        >>> simpson = cc.QuadratureRule([[1, 0], [0.5, 0.5], [0, 1]], [1 / 6, 4 / 6, 1 / 6])
        >>> edge = cc.Mesh([[0, 1]], [[0.0], [2.0]])
        >>> cc.integrate(cc.Form(lambda p: p**3, 1, 1), edge, rule=simpson).values
        array([4.])
    """

    points: HostArray
    weights: HostArray

    def __post_init__(self) -> None:
        points, weights = np.array(self.points, float), np.array(self.weights, float)
        if points.ndim != 2 or weights.shape != points.shape[:1]:
            raise ValueError(
                "Expected points of shape (q, dim + 1) and weights of shape (q,), got "
                f"{points.shape} and {weights.shape}."
            )
        if not np.allclose([weights.sum(), *points.sum(axis=1)], 1, rtol=0, atol=1e-6):
            raise ValueError(
                "Expected the weights, and each point's barycentric coordinates, to sum to 1; got "
                f"weights summing to {weights.sum():g} and points to {points.sum(axis=1)}."
            )
        for name, table in (("points", points), ("weights", weights)):
            table.flags.writeable = False
            object.__setattr__(self, name, table)

    @property
    def dim(self) -> int:
        """The dimension of the simplex."""
        return int(self.points.shape[1]) - 1


@functools.lru_cache(maxsize=128, typed=True)
def quadrature_rule(dim: int, exact_to: int) -> QuadratureRule:
    """A rule on the `dim`-simplex that is exact for polynomials of degree up to `exact_to`.

    Segments get Gauss–Legendre points; triangles and tetrahedra the symmetric rules of Xiao and
    Gimbutas (2010) and of Jaśkowiec and Sukumar (2021), from modepy; the rest Stroud's conical
    product of Gauss–Jacobi rules.

    Examples:
        >>> cc.quadrature_rule(1, exact_to=5).weights * 18
        array([5., 8., 5.])
    """
    remedy = "Lower `exact_to`."
    refuse_above(MAX_SIMPLEX_DIM, integer(dim, "dim"), "the dimension of a simplex", "")
    refuse_above(MAX_EXACT_TO, integer(exact_to, "exact_to"), "`exact_to`", remedy)
    if dim == 0 or exact_to <= 1:
        return QuadratureRule(np.full((1, dim + 1), 1 / (dim + 1)), np.ones(1))
    if exact_to == 2:
        # One point towards each vertex (Hammer and Stroud, 1956).
        pull = 1 / math.sqrt(dim + 2)
        points = pull * np.eye(dim + 1) + (1 - pull) / (dim + 1)
        return QuadratureRule(points, np.full(dim + 1, 1 / (dim + 1)))
    if exact_to <= _TABULATED.get(dim, 0):
        return _tabulated(dim, exact_to)
    per_axis = exact_to // 2 + 1
    refuse_above(MAX_QUADRATURE_POINTS, per_axis**dim, "quadrature points per simplex", remedy)
    return _conical_product(dim, per_axis)


def _tabulated(dim: int, exact_to: int) -> QuadratureRule:
    import modepy

    rule: modepy.Quadrature
    if dim == 2:
        # The rule of degree 3 has as many points as that of degree 4.
        rule = modepy.XiaoGimbutasSimplexQuadrature(max(exact_to, 4), dim)
    else:
        # This family's order is one less than its exactness.
        rule = modepy.JaskowiecSukumarQuadrature(exact_to - 1, dim)
    coordinates = (rule.nodes.T + 1) / 2
    points = np.column_stack([1 - coordinates.sum(axis=1), coordinates])
    return QuadratureRule(points, rule.weights / rule.weights.sum())


def _conical_product(dim: int, per_axis: int) -> QuadratureRule:
    from scipy.special import roots_jacobi

    points, weights = np.ones((1, 1)), np.ones(1)
    for base_dim in range(dim):
        # The cone over the simplex so far: its slice at height h has size (1 - h)^base_dim.
        nodes, masses = roots_jacobi(per_axis, base_dim, 0)
        heights = np.repeat((nodes + 1) / 2, len(points))[:, None]
        points = np.hstack([(1 - heights) * np.tile(points, (per_axis, 1)), heights])
        weights = np.outer(masses / masses.sum(), weights).ravel()
    return QuadratureRule(points, weights)


def _points(dim: int, exact_to: int) -> HostArray:
    return quadrature_rule(dim, exact_to).points


def _weights(dim: int, exact_to: int) -> HostArray:
    return quadrature_rule(dim, exact_to).weights


def rule_arrays(rule: QuadratureRule | int, dim: int, like: Array) -> tuple[Array, Array]:
    """The points and weights of a rule, or of the one exact to that degree, beside `like`."""
    library = ops(like)
    if not isinstance(rule, QuadratureRule):
        exact_to = integer(rule, "exact_to")
        return (
            library.table(_points, dim, exact_to, like=like),
            library.table(_weights, dim, exact_to, like=like),
        )
    if rule.dim != dim:
        raise ValueError(f"Expected a rule for dimension {dim}, the form's degree, got {rule.dim}.")
    return library.cast(rule.points, like), library.cast(rule.weights, like)
