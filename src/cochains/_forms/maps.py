"""Affine maps."""

from typing import Any

from cochains._base.arrays import Array, ops
from cochains._base.constants import as_constants, in_one_library

from .polynomial import PolynomialForm


class AffineMap:
    """The map x ↦ Ax + b from Rᵐ to Rⁿ. Pulling back along it keeps integrals exact.

    Args:
        matrix: A, of shape `(n, m)`, on any backend. Integers and fractions are kept exact.
        offset: b, of shape `(n,)`; zero by default.

    Examples:
        >>> cc.AffineMap([[0, -1], [1, 0]], [5, 0])([1.0, 2.0])
        array([3., 1.])
    """

    def __init__(self, matrix: Any, offset: Any = None) -> None:
        linear = as_constants(matrix, "the matrix")
        if linear.ndim != 2 or 0 in linear.shape:
            raise ValueError(
                "Expected a matrix of shape (n, m) for a map from R^m to R^n, got shape "
                f"{tuple(linear.shape)}."
            )
        if offset is None:
            shift = ops(linear).xp.zeros_like(linear[:, 0])
        else:
            linear, shift = in_one_library(linear, as_constants(offset, "the offset"))
        n, m = linear.shape
        if tuple(shift.shape) != (n,):
            raise ValueError(
                f"Expected an offset of shape ({n},), one entry for each row of the matrix, got "
                f"{tuple(shift.shape)}."
            )
        exponents = tuple([tuple([int(i == j) for j in range(m)]) for i in range(-1, m)])
        coefficients = ops(linear).xp.concat([shift[None, :], linear.T])[..., None]
        self._form = PolynomialForm._unchecked(exponents, coefficients, 0)

    @property
    def matrix(self) -> Array:
        """A, of shape `(n, m)`."""
        return self._form.coefficients[1:, :, 0].T

    @property
    def offset(self) -> Array:
        """b, of shape `(n,)`."""
        return self._form.coefficients[0, :, 0]

    def __call__(self, points: Any) -> Array:
        """The images `(..., n)` of points `(..., m)`; exact if the map and the points are."""
        return self._form._images(self._form._checked(points, "points"))

    def __repr__(self) -> str:
        return f"AffineMap(R^{self.matrix.shape[1]} → R^{self.matrix.shape[0]})"
