"""Vectorised operations on integer tables whose rows are simplices."""

import itertools

import numpy as np

from cochains._base.arrays import HostArray


def parities(rows: HostArray) -> HostArray:
    """+1 where an even permutation sorts the row, and -1 where an odd one does."""
    odd = np.zeros(len(rows), bool)
    for left, right in itertools.combinations(rows.T, 2):
        odd ^= left > right
    return 1 - 2 * odd.astype(np.int8)


def turn_over(rows: HostArray, chosen: HostArray) -> None:
    """Reverse the chosen simplices in place, by swapping their first two vertices."""
    rows[chosen, ..., :2] = rows[chosen, ..., 1::-1]


def ranks(keys: HostArray) -> tuple[HostArray, HostArray]:
    """Number the distinct non-negative `keys` in ascending order.

    Returns one position of each distinct key, and the number of every key.
    """
    bound = int(keys.max(initial=0)) + 1
    if bound <= 4 * len(keys):
        position = np.full(bound, -1)
        position[keys] = np.arange(len(keys))
        present = position >= 0
        return position[present], (np.cumsum(present) - 1)[keys]
    order = np.argsort(keys)
    ascending = keys[order]
    is_new = np.ones(len(keys), bool)
    np.not_equal(ascending[1:], ascending[:-1], out=is_new[1:])
    number = np.empty(len(keys), np.int64)
    number[order] = np.cumsum(is_new) - 1
    return order[is_new], number


def row_ranks(rows: HostArray) -> tuple[HostArray, HostArray]:
    """As `ranks`, for the rows of a non-negative table in lexicographic order."""
    base = int(rows.max(initial=0)) + 1
    if base > 2**31:
        rows = ranks(rows.ravel())[1].reshape(rows.shape)
        base = rows.size
    keys, bound = rows[:, 0].astype(np.int64), base
    for column in rows.T[1:]:
        if bound * base >= 2**63:
            keys, bound = ranks(keys)[1], len(keys)
        keys *= base
        keys += column
        bound *= base
    return ranks(keys)


def find_rows(table: HostArray, queries: HostArray) -> HostArray:
    """The position of each query among the distinct rows of `table`, or -1."""
    distinct, number = row_ranks(np.concatenate([table, queries]))
    position = np.full(len(distinct), -1)
    position[number[: len(table)]] = np.arange(len(table))
    return position[number[len(table) :]]


def starts_of(sizes: HostArray) -> HostArray:
    """Where each block begins when blocks of these sizes are laid end to end."""
    return np.asarray(np.cumsum(sizes) - sizes)


def ranges(starts: HostArray, sizes: HostArray) -> HostArray:
    """The ranges `start, ..., start + size - 1`, laid end to end."""
    shifts = np.repeat(starts - starts_of(sizes), sizes)
    return np.asarray(shifts + np.arange(len(shifts)))
