"""Products of each member's rows with a small matrix of its own, with no loop over the members."""

import numpy as np

from cochains._base.arrays import Array, ops
from cochains._complex.complex import SimplicialComplex
from cochains._complex.host import known

# A member of average size is cut into this many tiles, so a fifth of all places may be empty.
_TILES_PER_MEMBER = 4


class MemberTiles:
    """The rows of an array over a batch's k-simplices, laid out in tiles of equal height.

    Each tile holds rows of one member, followed by zeros. One batched matrix product then serves
    all members. The number and the height of the tiles can be fixed from the shapes alone, so
    this compiles, and it takes memory in proportion to the batch, however unequal the members.
    """

    def __init__(self, complex: SimplicialComplex, k: int) -> None:
        self._members = members = 1 if complex.batch_size is None else complex.batch_size
        owners = complex._level(k).owners
        rows, host = owners.shape[0], known(owners) if members > 1 else None
        self._shape = members, rows // max(members, 1)
        # Where each row goes, and whose each tile is. None if the members are the tiles already.
        self._places = self._tile_owners = None
        if members <= 1 or (host is not None and _are_equal_runs(host, members)):
            return
        owners = owners if host is None else host
        library, xp = ops(owners), ops(owners).xp
        # Padding belongs to one more member, whose basis is zero.
        sizes = library.segment_sum(xp.ones_like(owners), owners, members + 1)
        height = rows // (_TILES_PER_MEMBER * members) + 1
        if host is not None and sizes.max() <= (_TILES_PER_MEMBER + 1) * height:
            height = max(int(sizes.max()), 1)
        tiles = (sizes + height - 1) // height
        count = (_TILES_PER_MEMBER + 1) * members + 1 if host is None else int(tiles.sum())
        gaps = tiles * height - sizes
        shifts = library.take(gaps.cumsum(0) - gaps, owners)
        self._places = library.move(xp.arange(rows), owners) + shifts
        of_tiles = library.segment_max(owners, self._places // height, count)
        self._tile_owners, self._shape = of_tiles % members, (count, height)

    def projected(self, basis: Array, values: Array) -> Array:
        """Bᵀ values for each member: `(members, count, channels)`."""
        library = ops(values)
        products = library.matmul(self._tiled(basis).mT, self._tiled(values))
        if self._tile_owners is None:
            return products
        return library.segment_sum(products, self._tile_owners, self._members)

    def expanded(self, basis: Array, coefficients: Array) -> Array:
        """B coefficients, for coefficients `(members, count, channels)`."""
        library = ops(basis)
        if self._tile_owners is not None:
            coefficients = library.take(coefficients, self._tile_owners)
        tiled = library.matmul(self._tiled(basis), coefficients)
        rows = library.xp.reshape(tiled, (self._shape[0] * self._shape[1], tiled.shape[2]))
        return rows if self._places is None else library.take(rows, self._places)

    def _tiled(self, rows: Array) -> Array:
        library = ops(rows)
        if self._places is not None:
            rows = library.segment_sum(rows, self._places, self._shape[0] * self._shape[1])
        return library.xp.reshape(rows, (*self._shape, rows.shape[1]))


def _are_equal_runs(owners: Array, members: int) -> bool:
    return np.array_equal(owners, np.repeat(np.arange(members), len(owners) // members))


def means_of_groups(amounts: Array, weights: Array, steps_back: Array) -> Array:
    """For each row, the sum of `amounts` over its group, divided by that of `weights`, `(n, 1)`.

    `steps_back` tells how many rows earlier each row's group starts, which batching leaves true.
    """
    library, size = ops(amounts), amounts.shape[0]
    xp = library.xp
    firsts = library.move(xp.arange(size), amounts) - library.move(steps_back, amounts)
    totals = library.segment_sum(weights, firsts, size)
    sums = library.segment_sum(amounts, firsts, size)
    return library.take(sums * (1 / xp.where(totals != 0, totals, xp.ones_like(totals))), firsts)
