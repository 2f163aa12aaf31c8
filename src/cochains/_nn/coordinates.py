"""Coordinates for the vertices of molecules, graphs and meshes, computed once on the host.

A stored model names its recipe, so what a recipe computes must never change: add a new one.
"""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray, ops
from cochains._base.checks import one_of
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._complex.rows import row_ranks

from .atoms import atom_features, atom_types

_HOPS = {"molecules": 4, "graphs": 2}
_MOST_LABELS = 48
_MOST_DEGREE = 6


@dataclass(frozen=True)
class Coordinates:
    """A map from a batch with vertex labels to the same batch in the model's Rⁿ.

    Attributes:
        recipe: "given" for the data's own coordinates, or failing those its labels;
            "neighbourhood" adds to them what lies a few steps from each vertex.
        kind: "molecules", "graphs" or "meshes".
        positions: How many coordinates of its own the data must have; zero if none are used.
        rings: Whether molecules come with their rings filled.
        vocabulary: For each column of a graph's node labels, the values that get a coordinate.
        centre: Subtracted at the end, if not empty.
        scale: What the data's own coordinates are then divided by.
    """

    recipe: str
    kind: str
    positions: int
    rings: bool = False
    vocabulary: tuple[tuple[int, ...], ...] = ()
    centre: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        one_of(self.recipe, "the recipe of the coordinates", ("given", "neighbourhood"))
        one_of(self.kind, "the kind of data", ("molecules", "graphs", "meshes"))

    def fitted(self, meshes: Mesh, labels: HostArray | None) -> Self:
        """With the vocabulary, centre and scale of these training data."""
        fitted = self
        if self.kind == "graphs" and labels is not None:
            fitted = dataclasses.replace(self, vocabulary=tuple(map(_commonest, labels.T)))
        if self.recipe == "given":
            return fitted
        points = fitted(meshes, labels).points
        spread = points[:, : self.positions].std(axis=0, dtype=np.float64)
        if self.kind != "graphs" and self.positions:
            # One scale for all axes keeps shapes undistorted.
            spread[:] = np.sqrt(np.mean(spread**2))
        scale = np.where(spread > 0, spread, 1)
        centre = points.mean(axis=0, dtype=np.float64)
        return dataclasses.replace(
            fitted, centre=tuple(centre.tolist()), scale=tuple(scale.tolist())
        )

    def __call__(self, meshes: Mesh, labels: HostArray | None) -> Mesh:
        if self.recipe == "given":
            if self.positions:
                return meshes
            columns = [self._given_labels(meshes, labels)]
        else:
            columns = [self._positions(meshes), *self._neighbourhoods(meshes, labels)]
        points = np.concatenate(columns, axis=1, dtype=np.float32)
        if self.centre:
            points -= np.array(self.centre, np.float32)
            points[:, : self.positions] /= np.array(self.scale, np.float32)
        return meshes.with_points(points)

    def _given_labels(self, meshes: Mesh, labels: HostArray | None) -> HostArray:
        if self.kind == "molecules":
            assert labels is not None
            return labels[:, :9]
        return self._one_hot(labels) if self.vocabulary else _degrees(meshes)

    def _positions(self, meshes: Mesh) -> HostArray:
        points: HostArray = meshes.points[:, : self.positions]
        if self.kind == "graphs" or not self.positions:
            return points
        # Where a shape sits in space says nothing about it.
        centres = readout(Cochain(meshes, 0, points.astype(np.float64)), "mean")
        return points - ops(points).take(centres, meshes.complex.owners(0))  # type: ignore[no-any-return]

    def _neighbourhoods(self, meshes: Mesh, labels: HostArray | None) -> list[HostArray]:
        if self.kind == "meshes":
            return []
        if self.kind == "molecules":
            assert labels is not None
            examples, kinds = row_ranks(labels)
            own, types = (f(labels[examples]).take(kinds, 0) for f in (atom_features, atom_types))
        else:
            degrees = np.minimum(_degrees(meshes), _MOST_DEGREE) == np.arange(_MOST_DEGREE + 1)
            own = types = (
                np.hstack([self._one_hot(labels), degrees]) if self.vocabulary else degrees
            )
        counts = walk_counts(meshes, types.astype(np.float32, copy=False), _HOPS[self.kind])
        return [own, *(np.log2(1 + count) for count in counts)]

    def _one_hot(self, labels: HostArray | None) -> HostArray:
        assert labels is not None
        columns = zip(labels.T, self.vocabulary, strict=True)
        return np.hstack([column[:, None] == np.array(values) for column, values in columns])


def walk_counts(meshes: Mesh, values: HostArray, hops: int) -> list[HostArray]:
    """For each length up to `hops`, the sum of `values` at the ends of each vertex's walks.

    The walks never step straight back, so on a tree they reach each vertex at that distance once.
    """
    edges, size = meshes.complex.simplices(1), len(values)
    ends = edges.ravel(), edges[:, ::-1].ravel()
    adjacency = scipy.sparse.csr_array((np.ones(edges.size, values.dtype), ends), (size, size))
    degrees = np.diff(adjacency.indptr).astype(values.dtype)[:, None]
    counts = [values, adjacency @ values]
    for length in range(2, hops + 1):
        longer = adjacency @ counts[-1]
        longer -= (degrees if length == 2 else degrees - 1) * counts[-2]
        counts.append(longer)
    return counts[1:]


def _degrees(meshes: Mesh) -> HostArray:
    return np.bincount(meshes.complex.simplices(1).ravel(), minlength=len(meshes.points))[:, None]


def _commonest(labels: HostArray) -> tuple[int, ...]:
    values, counts = np.unique(labels, return_counts=True)
    return tuple(np.sort(values[np.argsort(-counts, kind="stable")[:_MOST_LABELS]]).tolist())
