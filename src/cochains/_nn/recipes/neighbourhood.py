"""Each vertex's own labels and position, and what lies a few steps from it."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray, ops
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._complex.rows import row_ranks
from cochains.data import Dataset

from ._atoms import atom_features, atom_types
from .given import Given, degrees

HOPS = {"molecules": 4, "graphs": 2}
_MOST_DEGREE = 6


@dataclass(frozen=True)
class Neighbourhood(Given):
    """Centred positions, indicators of labels, and their logarithmic counts along walks.

    Attributes:
        centre: Subtracted at the end, if not empty.
        scale: What the data's own coordinates are then divided by.
    """

    centre: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    @property
    def is_discrete(self) -> bool:
        return False

    def fitted(self, sample: Dataset) -> Self:
        fitted = super().fitted(sample)
        positions = fitted._positions(sample.meshes)
        spread = positions.std(axis=0, dtype=np.float64)
        if self.kind != "graphs" and fitted.positions:
            # One scale for all axes keeps shapes undistorted.
            spread[:] = np.sqrt(np.mean(spread**2))
        scale = np.where(spread > 0, spread, 1)
        centre = fitted(sample).points.mean(axis=0, dtype=np.float64)
        centre[: fitted.positions] = positions.mean(axis=0, dtype=np.float64)
        return dataclasses.replace(
            fitted, centre=tuple(centre.tolist()), scale=tuple(scale.tolist())
        )

    def __call__(self, dataset: Dataset) -> Mesh:
        meshes, count = dataset.meshes, self.positions
        positions = self._positions(meshes)
        if self.centre:
            positions = (positions - self.centre[:count]) / self.scale
        columns = [positions, *self._neighbourhoods(meshes, dataset.vertex_labels)]
        points = np.concatenate(columns, axis=1, dtype=np.float32)
        if self.centre:
            points[:, count:] -= np.array(self.centre[count:], np.float32)
        return meshes.with_points(points)

    def _positions(self, meshes: Mesh) -> HostArray:
        points: HostArray = meshes.points[:, : self.positions]
        if self.kind == "graphs" or not self.positions:
            return points
        # Where a shape sits in space says nothing about it.
        centres = readout(Cochain(meshes, 0, points.astype(np.float64)), "mean")
        return points - ops(points).take(centres, meshes.complex.owners(0))  # type: ignore[no-any-return]

    def _neighbourhoods(self, meshes: Mesh, labels: HostArray | None) -> list[HostArray]:
        if self.kind not in HOPS:
            return []
        if self.kind == "molecules":
            assert labels is not None
            examples, kinds = row_ranks(labels)
            own, types = (f(labels[examples]).take(kinds, 0) for f in (atom_features, atom_types))
        else:
            own = np.minimum(degrees(meshes), _MOST_DEGREE) == np.arange(_MOST_DEGREE + 1)
            own = types = np.hstack([self._one_hot(labels), own]) if self.vocabulary else own
        types = types.astype(np.float32, copy=False)
        return [own, *log_walk_counts(meshes, types, HOPS[self.kind])]


def log_walk_counts(meshes: Mesh, values: HostArray, hops: int) -> list[HostArray]:
    """For each length up to `hops`, log₂(1 + the sum of `values` where a vertex's walks end).

    The walks never step straight back, so on a tree they reach each vertex at that distance once.
    """
    edges, size = meshes.complex.simplices(1), len(values)
    ends = edges.ravel(), edges[:, ::-1].ravel()
    adjacency = scipy.sparse.csr_array((np.ones(edges.size, values.dtype), ends), (size, size))
    valences = np.diff(adjacency.indptr).astype(values.dtype)[:, None]
    counts = [values, adjacency @ values]
    for length in range(2, hops + 1):
        longer = adjacency @ counts[-1]
        longer -= (valences if length == 2 else valences - 1) * counts[-2]
        counts.append(longer)
    return [np.log2(1 + count) for count in counts[1:]]
