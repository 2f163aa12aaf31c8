"""Simplices of one dimension, with the faces and the geometry that finite elements need."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._complex.complex import SimplicialComplex
from cochains._complex.host import gather, known
from cochains._complex.incidence import is_maximal
from cochains._forms.exterior import minors, multi_indices
from cochains._geometry.volumes import Frame, corners_at, frame_of, require_nondegenerate

from .reference import Slots

# Numbers in one piece of work on NumPy, few enough to stay in the cache.
_PIECE_NUMBERS = 2**17
# Only a mesh with a squared height below this, in its simplex's unit, can hold a flat simplex.
_SUSPECT = 1e-9


class SimplexGroup:
    """The `dim`-simplices at these positions, or all of them.

    Attributes:
        counted: While the complex is being traced, 1 for the simplices that count and 0 for others.
        unknowns: What `ElementSpace.unknowns` has found, by degree and order.
    """

    def __init__(
        self,
        complex: SimplicialComplex,
        points: Array,
        dim: int,
        positions: Array | None = None,
        counted: Array | None = None,
    ) -> None:
        self.complex, self.points, self.dim = complex, points, dim
        self.positions, self.counted = positions, counted
        self.count: int = complex.count(dim) if positions is None else positions.shape[0]
        self._faces: dict[Slots, Array] = {}
        self._products: dict[int, Array] = {}
        self.unknowns: dict[tuple[int, int], Array] = {}

    def with_points(self, points: Array) -> "SimplexGroup":
        """The same simplices elsewhere."""
        moved = SimplexGroup(self.complex, points, self.dim, self.positions, self.counted)
        moved._faces, moved.unknowns = self._faces, self.unknowns
        return moved

    @property
    def own_positions(self) -> Array:
        return np.arange(self.count) if self.positions is None else self.positions

    def pieces(self, numbers: int) -> Iterator["SimplexGroup"]:
        """Consecutive parts, when each simplex needs so many numbers. Only NumPy gains by it."""
        size = max(64, _PIECE_NUMBERS // numbers)
        if self.count <= size or not isinstance(self.points, np.ndarray):
            yield self
            return
        positions = self.own_positions
        for start in range(0, self.count, size):
            yield SimplexGroup(self.complex, self.points, self.dim, positions[start : start + size])

    def faces(self, slots: Slots) -> Array:
        """The position of the face on these slots of each simplex."""
        if len(slots) == self.dim + 1:
            return self.own_positions
        if slots not in self._faces:
            omitted = min(set(range(self.dim + 1)) - set(slots))
            column = self.complex._level(len(slots)).faces[:, omitted]
            if len(slots) < self.dim or self.positions is not None:
                column = gather(column, self.faces(tuple(sorted((*slots, omitted)))))
            self._faces[slots] = column
        return self._faces[slots]

    @functools.cached_property
    def corners(self) -> list[Array]:
        """The point `(m, n)` at each slot."""
        labels = self.complex._level(0).rows[:, 0]
        slots = [gather(labels, self.faces((slot,))) for slot in range(self.dim + 1)]
        return corners_at(self.points, ops(slots[0]).xp.stack(slots).T)

    @functools.cached_property
    def frame(self) -> Frame:
        return self._frame(gradients=True)

    @functools.cached_property
    def _scalar_frame(self) -> Frame:
        return vars(self).get("frame") or self._frame(gradients=False)

    def _frame(self, *, gradients: bool) -> Frame:
        with np.errstate(all="ignore"):
            frame = frame_of(self.corners, gradients=gradients)
        if any(
            h is not None and not (h > _SUSPECT).all() for h in map(known, frame.squared_heights)
        ):
            require_nondegenerate(self.complex, self.points, self.dim)
        return frame

    def volumes(self, k: int = 0) -> Array:
        """`(m,)`: the volumes, divided by the k-th power of the unit of `blades`."""
        volumes = self._scalar_frame.volumes(self.dim - k)
        return (
            volumes if self.counted is None else volumes * ops(volumes).cast(self.counted, volumes)
        )

    def blades(self, k: int) -> Array:
        """`(m, C(dim, k), C(n, k))`: the components of each dλ_I, in the simplex's own unit."""
        library = ops(self.points)
        if k == 0:
            return library.xp.ones_like(self.corners[0][:, :1, None])
        # With simplices on the last axis in memory, NumPy works on long runs.
        stacked = library.xp.stack([gradient.T for gradient in self.frame.gradients])
        chosen = library.take(stacked, multi_indices(self.dim, k).T)
        return minors(library.xp.permute_dims(chosen, (0, 3, 1, 2)))

    def products(self, k: int) -> Array:
        """`(1, C(dim, k), C(dim, k), m)`: the volume times ⟨dλ_I, dλ_J⟩."""
        if k == 0:
            return self.volumes()[None, None, None, :]
        if k not in self._products:
            xp = ops(self.points).xp
            blades = xp.permute_dims(self.blades(k), (1, 2, 0))
            dots = xp.sum(blades[:, None, ...] * blades[None, ...], axis=2)
            self._products[k] = (dots * self.volumes(2 * k)[None, None, :])[None, ...]
        return self._products[k]


def maximal_groups(complex: SimplicialComplex, points: Array) -> list[SimplexGroup]:
    """The simplices that are faces of no other, by dimension."""
    groups = []
    for dim in range(complex.dim + 1):
        maximal = is_maximal(complex, dim)
        if not ops(maximal).is_concrete(maximal):
            groups.append(SimplexGroup(complex, points, dim, counted=maximal))
        elif len(positions := np.flatnonzero(to_numpy(maximal))):
            is_all = len(positions) == complex.count(dim)
            groups.append(SimplexGroup(complex, points, dim, None if is_all else positions))
    return groups


def groups_of(
    complex: SimplicialComplex, points: Array, chosen: Sequence[HostArray]
) -> list[SimplexGroup]:
    """The simplices that a mask for each dimension picks."""
    picked = enumerate(map(np.flatnonzero, chosen))
    return [SimplexGroup(complex, points, dim, own) for dim, own in picked if len(own)]
