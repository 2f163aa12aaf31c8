"""Simplices cut along the kinks of every hidden layer of a ReLU network but the last.

On each piece the last hidden units have affine inputs. `leak` is the slope of a unit below zero.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray

from .operands import NoExactIntegralError

MOST_NUMBERS = 2**26
_PIECES_IN_CACHE = 4096

_Layers = Sequence[tuple[HostArray, HostArray]]


class Pieces(NamedTuple):
    simplices: HostArray
    """Those that were cut."""
    tables: list[HostArray]
    """For each vertex: its barycentric coordinates, and then each layer's inputs to its units."""
    rows: HostArray
    """(k + 2, pieces): the corners, and last the place of the piece's simplex in `simplices`."""
    shares: HostArray
    """Of that simplex's volume."""


def crossed(corners: HostArray) -> HostArray:
    """The flat places of the units that change their sign on a piece."""
    return np.flatnonzero((corners.min(axis=0) < 0) & (corners.max(axis=0) > 0))


def gates(corners: HostArray, leak: float) -> HostArray:
    """The slopes of units that keep their sign on each piece."""
    is_on = (corners.sum(axis=0) > 0).astype(corners.dtype)
    return np.asarray(leak + (1 - leak) * is_on if leak else is_on)


def summing(weights: HostArray, places: HostArray, count: int, run: int = 1) -> Any:
    """A sparse matrix with `count` rows, and in each column a `run` of the weights."""
    entries = np.ascontiguousarray(weights), places, np.arange(0, len(places) + 1, run)
    return scipy.sparse.csc_array(entries, shape=(count, len(places) // run))


def pieces(leak: float, first: HostArray, inner: Sequence[HostArray]) -> Iterator[Pieces]:
    """A few thousand at a time, beginning with the simplices that are likeliest to be refused."""
    first, k = first.astype(np.promote_types(first.dtype, np.float32), copy=False), len(first) - 1
    kinks = np.count_nonzero((first.min(axis=0) < 0) & (first.max(axis=0) > 0), axis=1)
    order, layers = np.argsort(-kinks), list(zip(inner[::2], inner[1::2], strict=True))
    guesses = np.cumsum((1.0 + kinks[order]) ** k / math.factorial(k)) // _PIECES_IN_CACHE
    groups = np.split(order, np.flatnonzero(np.diff(guesses)) + 1)[::-1] if len(order) else []
    while groups:
        simplices = groups.pop()
        try:
            with np.errstate(all="ignore"):
                tables, rows, shares = _subdivided(leak, first.take(simplices, 1), layers)
        except NoExactIntegralError:
            if len(simplices) == 1:
                raise
            groups += simplices[1:], simplices[:1]
            continue
        for start in range(0, len(shares), 2 * _PIECES_IN_CACHE):
            part = slice(start, start + 2 * _PIECES_IN_CACHE)
            yield Pieces(simplices, tables, rows[:, part], shares[part])


def _subdivided(
    leak: float, first: HostArray, layers: _Layers
) -> tuple[list[HostArray], HostArray, HostArray]:
    size, count, width = first.shape
    tables = [np.eye(size, dtype=first.dtype).repeat(count, axis=0), first.reshape(-1, width)]
    rows = np.vstack([np.arange(size * count).reshape(size, count), np.arange(count)])
    shares = np.ones(count, first.dtype)
    most = MOST_NUMBERS // (width + sum(len(bias) for _, bias in layers[:-1]))
    for weight, bias in layers:
        tables, rows, shares = _cut(tables, rows, shares, most)
        inputs = tables[-1]
        tables.append(np.maximum(inputs, leak * inputs if leak else 0) @ weight.T + bias)
    return tables, rows, shares


def _cut(
    tables: list[HostArray], rows: HostArray, shares: HostArray, most: int
) -> tuple[list[HostArray], HostArray, HostArray]:
    """Halve pieces at an edge that a kink crosses, until the last table's signs agree on each.

    A new vertex is exactly on its kink, and a convex combination keeps the signs that its ends
    share. So rounding never reopens a kink, and the cutting ends.
    """
    count, signs, finished = len(tables[-1]), _signs(tables[-1]), []
    edges = np.array(np.triu_indices(len(rows) - 1, 1))
    while True:
        tails, heads = signs.take(rows[edges], 0)
        words = signs.shape[1] // 2
        on_edges = tails[..., :words] & heads[..., words:] | tails[..., words:] & heads[..., :words]
        is_cut = on_edges.any(axis=(0, 2))
        finished.append((rows.compress(~is_cut, 1), shares[~is_cut]))
        rows, shares, on_edges = (
            rows.compress(is_cut, 1),
            shares[is_cut],
            on_edges.compress(is_cut, 1),
        )
        if not len(shares):
            break
        if (end := count + len(shares)) > most:
            raise NoExactIntegralError(
                f"The network's kinks cut a simplex into more than {most:,} pieces, the limit at "
                "these widths; smaller simplices have fewer"
            )
        if end > len(signs):
            *tables, signs = (_grown(own, count, 3 * end) for own in (*tables, signs))
        each, (units, edge) = np.arange(len(shares)), _next_cuts(on_edges)
        ends = rows[places := edges[:, edge], each]
        heights = np.abs(tables[-1][ends, units])
        weights = heights[::-1] / (heights[0] + heights[1])
        between = summing(weights.T.ravel(), ends.T.ravel(), len(signs), 2).T
        for table in tables:
            table[count:end] = between @ table
        new = tables[-1][count:end]
        new[each, units] = 0
        signs[count:end] = _signs(new)
        rows, shares = np.tile(rows, 2), (shares * weights).ravel()
        rows[places[0], each] = rows[places[1], each + len(each)] = count + each
        count = end
    parts = list(zip(*finished, strict=True))
    return [table[:count] for table in tables], np.hstack(parts[0]), np.concatenate(parts[1])


def _next_cuts(on_edges: HostArray) -> tuple[HostArray, HostArray]:
    """Each piece's first kink, and of the edges that this crosses the one with the most kinks."""
    kinks, each = np.bitwise_or.reduce(on_edges), np.arange(on_edges.shape[1])
    words = (kinks != 0).argmax(axis=1)
    bits = kinks[each, words] & -kinks[each, words]
    units = 64 * words + np.bitwise_count(bits - 1)
    if len(on_edges) == 1:
        return units, np.zeros_like(each)
    merits = np.bitwise_count(on_edges).sum(axis=2) * (on_edges[:, each, words] & bits != 0)
    return units, merits.argmax(axis=0)


def _signs(values: HostArray) -> HostArray:
    """For each row, words with a bit for each positive entry, and then for each negative one."""
    flags = np.zeros((len(values), 2, -(-values.shape[1] // 64) * 64), bool)
    np.greater(values, 0, flags[:, 0, : values.shape[1]])
    np.less(values, 0, flags[:, 1, : values.shape[1]])
    return np.packbits(flags, bitorder="little").view("<u8").reshape(len(values), -1)


def _grown(table: HostArray, used: int, rows: int) -> HostArray:
    grown = np.empty((rows, table.shape[1]), table.dtype)
    grown[:used] = table[:used]
    return grown
