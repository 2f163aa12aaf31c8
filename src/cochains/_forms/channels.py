"""Channels as vectors and matrices. Arrays end in the channel axes and then the components."""

from typing import Any

from cochains._base.arrays import Array, ops

Shape = tuple[int, ...]


def picked(index: tuple[Any, ...], values: Array) -> Array:
    for position, entry in enumerate(index):
        # JAX would clamp it.
        if (
            isinstance(entry, int)
            and not -(n := values.shape[position - len(index) - 1]) <= entry < n
        ):
            raise IndexError(f"Expected a channel below {n}, got {entry}.")
    return values[..., *index, :]


def diagonal_sum(values: Array) -> Array:
    rows, columns = values.shape[-3:-1]
    if rows != columns:
        raise ValueError(f"Expected a square matrix of forms, got {rows} by {columns}.")
    return sum((values[..., i, i, :] for i in range(1, rows)), values[..., 0, 0, :])


def require_axes(channels: Shape, count: int) -> None:
    if len(channels) != count:
        raise ValueError(f"Expected a form with {count} channel axes, got channels {channels}.")


class MatrixLayout:
    """A matrix product as a product of channels `(…, i, j, 1)` and `(…, 1, j, k)`, summed over j.

    One channel axis is a vector, as for `numpy.matmul`, and none is a scalar.
    """

    def __init__(self, left: Shape, right: Shape) -> None:
        self._contracts = bool(left and right)
        self._left_is_matrix, self._right_is_matrix = len(left) > 1, len(right) > 1
        if self._contracts and left[-1] != right[-1 - self._right_is_matrix]:
            raise ValueError(
                f"Expected channels that multiply as matrices, got {left} and {right}."
            )

    def left(self, values: Array) -> Array:
        return values[..., None, :] if self._contracts and self._right_is_matrix else values

    def right(self, values: Array) -> Array:
        is_both = self._left_is_matrix and self._right_is_matrix
        return values[..., None, :, :, :] if is_both else values

    def summed(self, values: Array) -> Array:
        if not self._contracts:
            return values
        return ops(values).xp.sum(values, axis=-2 - self._right_is_matrix)
