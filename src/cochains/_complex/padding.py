"""Padding batches to a few fixed shapes, for compilers that specialise on shapes."""

import math
from typing import TypeVar, overload

import numpy as np

from cochains._base.arrays import Array, HostArray, to_numpy
from cochains._base.checks import instance, integer

from .attachments import Attachment
from .closure import Level
from .complex import SimplicialComplex
from .curved import require_straight
from .marks import Marks
from .mesh import Mesh, Shared

_OnComplex = TypeVar("_OnComplex", bound=Attachment)


class Buckets:
    """Pads batches to one of a few shapes, so that `jax.jit` compiles only a few times.

    All tables grow together along the ladder `margin`, `margin · growth`, ... times their size
    in `typical`, so a batch's shape depends on that batch alone. Filler simplices belong to no
    member: readouts and transforms give for each member just what they gave before. Members
    added to reach `batch_size` are empty.

    Args:
        typical: A batch of ordinary size: of meshes, of cochains or of heat kernels.
        batch_size: The number of members after padding; that of `typical` by default.
        margin: The size of the smallest bucket relative to `typical`.
        growth: The size of each bucket relative to the one before.

    Examples:
        >>> from cochains.backends.jax import Buckets
        >>> meshes = cc.batch([cc.Mesh([[0, 1]], np.eye(2))] * 3)
        >>> padded, mask = Buckets(meshes).pad(meshes[:2])
        >>> padded.complex.counts, mask
        ((10, 10), array([ True,  True, False]))
    """

    def __init__(
        self,
        typical: Mesh | Attachment,
        *,
        batch_size: int | None = None,
        margin: float = 1.15,
        growth: float = 1.4,
    ) -> None:
        if not (margin > 0 and growth > 1):
            raise ValueError(f"Expected margin > 0 and growth > 1, got {margin} and {growth}.")
        if isinstance(typical, Attachment):
            typical = Mesh._unchecked(typical.complex, None)
        require_straight(typical, "padding")
        members = len(instance(typical, Mesh, "typical"))
        self.batch_size = members if batch_size is None else integer(batch_size, "batch_size", 1)
        self._depth = max(len(typical.complex._levels), 1)
        self._shared = sorted(k for k in typical._shared if k < self._depth)
        self._marks = sorted(n for n, own in typical._attachments.items() if isinstance(own, Marks))
        sizes = np.maximum(self._sizes(typical), 8)
        # Rare marks vary much between batches, and are cheap, so they get room to spare.
        sizes[len(sizes) - len(self._marks) :] += sizes[0] // 4
        self._smallest, self._growth = margin * sizes, growth

    def _sizes(self, meshes: Mesh) -> list[int]:
        counts = [meshes.complex.count(k) for k in range(self._depth)]
        counts += [len(meshes._shared[k].rows) for k in self._shared]
        counts += [len(meshes.attachments[name].rows) for name in self._marks]
        # One more of each, for the filler vertex.
        return [size + 1 for size in counts]

    @overload
    def pad(self, meshes: Mesh) -> tuple[Mesh, HostArray]: ...
    @overload
    def pad(self, meshes: _OnComplex) -> tuple[_OnComplex, HostArray]: ...
    def pad(self, meshes: Mesh | Attachment) -> tuple[Mesh | Attachment, HostArray]:
        """The padded batch on the host, and a mask `(batch_size,)` that marks its real members.

        A batch of cochains or of heat kernels gets zeros, on the complex that its meshes get.
        """
        if not isinstance(meshes, Attachment):
            return self._pad_alike([instance(meshes, Mesh, "meshes")])[0]
        self._require_fit(meshes)
        counts = np.array([meshes.complex.count(k) + 1 for k in range(self._depth)])
        sizes = self._bucket(np.max(counts / self._smallest[: self._depth]))
        complex = self._padded_complex(meshes.complex, sizes)
        return _padded_onto(complex, meshes), np.arange(self.batch_size) < len(meshes)

    def _pad_alike(self, batches: list[Mesh]) -> list[tuple[Mesh, HostArray]]:
        for meshes in batches:
            self._require_fit(meshes)
        sizes = self._bucket(np.max([self._sizes(meshes) / self._smallest for meshes in batches]))
        return [self._pad_to(meshes, sizes) for meshes in batches]

    def _require_fit(self, batch: Mesh | Attachment) -> None:
        require_straight(batch, "padding")
        fits = len(batch) <= self.batch_size and batch.complex.dim < self._depth
        if not fits or (isinstance(batch, Mesh) and not set(self._shared) <= set(batch._shared)):
            raise ValueError(
                f"Expected at most {self.batch_size} members, with the dimension and the "
                f"shared simplices of the typical batch, got {batch!r}."
            )

    def _bucket(self, excess: float) -> list[int]:
        """The sizes of the first bucket that is at least `excess` times the smallest."""
        rung = max(0, math.ceil(math.log(excess, self._growth)))
        return list(map(math.ceil, self._smallest * self._growth**rung))

    def _padded_complex(self, complex: SimplicialComplex, sizes: list[int]) -> SimplicialComplex:
        levels = []
        for k in range(self._depth):
            fills = (sizes[0] - 1, sizes[max(k - 1, 0)] - 1, 0, self.batch_size)
            tables = zip(complex._host_level(k), fills, strict=True)
            levels.append(Level(*(padded(table, sizes[k], fill) for table, fill in tables)))
        return SimplicialComplex._from_levels(tuple(levels), self.batch_size)

    def _pad_to(self, meshes: Mesh, sizes: list[int]) -> tuple[Mesh, HostArray]:
        filler, complex = sizes[0] - 1, self._padded_complex(meshes.complex, sizes)
        shared = {
            k: Shared(
                padded(to_numpy(meshes._shared[k].rows), size, filler),
                padded(to_numpy(meshes._shared[k].kinds), sizes[k], size - 1),
            )
            for k, size in zip(self._shared, sizes[self._depth :], strict=False)
        }
        attachments: dict[str, Marks | Attachment] = {
            name: _padded_onto(complex, own)
            for name, own in meshes._attachments.items()
            if isinstance(own, Attachment)
        }
        for name, size in zip(self._marks[::-1], sizes[::-1], strict=False):
            pairs = zip(meshes.attachments[name], (filler, 0, self.batch_size), strict=True)
            attachments[name] = Marks(*(padded(to_numpy(t), size, fill) for t, fill in pairs))
        points = to_numpy(meshes.points)
        # A real point keeps the filler inside the domain of whatever is evaluated there.
        points = padded(points, sizes[0], points[0] if len(points) else 0)
        is_real = np.arange(self.batch_size) < len(meshes)
        return Mesh._unchecked(complex, points, shared, attachments), is_real


def _padded_onto(complex: SimplicialComplex, attachment: _OnComplex) -> _OnComplex:
    def pad(table: Array, k: int | None) -> HostArray:
        return padded(to_numpy(table), (complex.batch_size or 0) if k is None else complex.count(k))

    return attachment._mapped(complex, pad)


def padded(table: HostArray, size: int, fill: HostArray | int = 0) -> HostArray:
    """`table` with rows of `fill` appended, up to `size` rows."""
    longer = np.empty((size, *table.shape[1:]), table.dtype)
    longer[: len(table)], longer[len(table) :] = table, fill
    return longer
