"""Exact means over simplices of a piecewise linear network's last hidden units, and their slopes.

`first` is the first layer's outputs at the corners, `(k+1, simplices, width)`, and `inner` are the
later hidden layers. With none there is a formula. Otherwise the simplices are cut into pieces, on
which it holds; their number depends on values, so that is done on the host.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cochains._base.arrays import HOST_JOBS, LEAKS, Array, HostArray, ops

from .kinks import crossed, gates, pieces, summing
from .ridge import mean_positive_part

_Layers = Sequence[tuple[Array, Array]]


def mean_units(first: Array, inner: _Layers, activation: str) -> Array:
    """Of shape `(simplices, units)`."""
    library, leak = ops(first), LEAKS[activation]
    if arrays := [array for layer in inner for array in layer]:
        shape = first.shape[1], arrays[-1].shape[0]
        return library.with_adjoint(f"means of {activation}", shape, first, *arrays)
    means = mean_positive_part(first, 1)
    return means + leak * (library.xp.mean(first, axis=0) - means) if leak else means


def mean_slopes(first: Array, inner: _Layers, activation: str) -> Array:
    """Along each edge from the first corner, of shape `(k, simplices, units)`."""
    leak = LEAKS[activation]
    if arrays := [array for layer in inner for array in layer]:
        shape = first.shape[0] - 1, first.shape[1], arrays[-1].shape[0]
        return ops(first).with_adjoint(f"slopes of {activation}", shape, first, *arrays)
    return _mean_gates(first, leak)[None, ...] * (first[1:, ...] - first[:1, ...])


def _mean_gates(corners: Array, leak: float) -> Array:
    active = mean_positive_part(corners, 0)
    return leak + (1 - leak) * active if leak else active


def _means(leak: float, first: HostArray, *inner: HostArray) -> HostArray:
    means = np.zeros((first.shape[1], len(inner[-1])))
    for simplices, tables, rows, shares in pieces(leak, first, inner):
        corners = tables[-1].take(rows[:-1], 0)
        centres, places = corners.mean(axis=0), crossed(corners)
        own = np.maximum(centres, 0)
        own.flat[places] = mean_positive_part(corners.reshape(len(corners), -1)[:, places], 1)
        own = own + leak * (centres - own) if leak else own
        means[simplices] += summing(shares, rows[-1], len(simplices)) @ own
    return means


def _means_adjoint(
    leak: float, gradient: HostArray, first: HostArray, *inner: HostArray
) -> list[HostArray]:
    """The pieces are held fixed: units are continuous, so a moving cut adds no derivative."""
    found, size = [np.zeros(array.shape) for array in (first, *inner)], len(first)
    for simplices, (barycentric, *tables), rows, shares in pieces(leak, first, inner):
        corners = tables[-1].take(rows[:-1], 0)
        slopes = np.repeat(gates(corners, leak)[None], size, axis=0)
        ends = corners.reshape(size, -1)[:, places := crossed(corners)]
        # Weighing by a barycentric coordinate is the same as counting its corner twice.
        doubled = np.concatenate([ends[:, None].repeat(size, axis=1), ends[None]])
        slopes.reshape(size, -1)[:, places] = _mean_gates(doubled, leak)
        slopes *= gradient[simplices].take(rows[-1], 0) * (shares[:, None] / size)
        for layer in reversed(range(len(tables) - 1)):
            units, flat = tables[layer].take(rows[:-1], 0), slopes.reshape(size * len(shares), -1)
            units *= (passed := gates(units, leak))
            found[2 * layer + 1] += flat.T @ units.reshape(len(flat), -1)
            found[2 * layer + 2] += np.ones(len(flat), flat.dtype) @ flat
            slopes = (flat @ inner[2 * layer]).reshape(units.shape)
            slopes *= passed
        owners, flat = np.tile(rows[-1], size), slopes.reshape(size * len(shares), -1)
        for own, weights in zip(found[0], barycentric.take(rows[:-1].ravel(), 0).T, strict=True):
            own[simplices] += summing(weights, owners, len(simplices)) @ flat
    return found


def _slopes(leak: float, first: HostArray, *inner: HostArray) -> HostArray:
    means = np.zeros((len(first) - 1, first.shape[1], len(inner[-1])))
    for simplices, (_, *tables), rows, shares in pieces(leak, first, inner):
        rises = (first[1:, simplices] - first[0, simplices]).take(rows[-1], 1)
        for table, weight in zip(tables, inner[::2], strict=False):
            rises = (rises * gates(table.take(rows[:-1], 0), leak)) @ weight.T
        rises *= _mean_gates(tables[-1].take(rows[:-1], 0), leak)
        for total, own in zip(means, rises, strict=True):
            total[simplices] += summing(shares, rows[-1], len(simplices)) @ own
    return means


def _slopes_adjoint(
    leak: float, gradient: HostArray, first: HostArray, *inner: HostArray
) -> list[HostArray]:
    """Slopes jump at the cuts, so here the pieces may not be held fixed.

    The mean slope along edge j is k times the difference of the means over faces 0 and j.
    """
    found, k = [np.zeros(array.shape) for array in (first, *inner)], len(gradient)
    for corner, own in enumerate([gradient.sum(axis=0), *-gradient]):
        face = np.arange(k + 1) != corner
        of_face, *of_inner = _means_adjoint(leak, k * own, first[face], *inner)
        found[0][face] += of_face
        found[1:] = map(np.add, found[1:], of_inner)
    return found


for _name, _leak in LEAKS.items():
    HOST_JOBS[f"means of {_name}"] = partial(_means, _leak), partial(_means_adjoint, _leak)
    HOST_JOBS[f"slopes of {_name}"] = partial(_slopes, _leak), partial(_slopes_adjoint, _leak)
