"""The data's own coordinates, or failing those its labels."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains.data import Dataset

from ..interfaces import Recipe

_MOST_LABELS = 48
# Points that lie this many times their extent from the origin are far from it.
_FAR = 100


@dataclass(frozen=True)
class Given(Recipe):
    """Positions as they are; or the nine labels of an atom, one-hot node labels, or degrees.

    Attributes:
        positions: How many coordinates of its own the data must have; zero if none are used.
        rings: Whether molecules come with their rings filled.
        vocabulary: For each column of a graph's node labels, the values that get a coordinate.
        origin: Subtracted from the positions, if those of training lay far from zero.
    """

    kind: str
    positions: int = 0
    rings: bool = False
    vocabulary: tuple[tuple[int, ...], ...] = ()
    origin: tuple[float, ...] = ()

    @property
    def is_discrete(self) -> bool:
        return not self.positions

    @property
    def molecules(self) -> tuple[bool, bool]:
        return self.kind == "molecules" and self.positions > 0, self.rings

    def fitted(self, sample: Dataset) -> Self:
        labels = sample.vertex_labels if self.kind == "graphs" else None
        return dataclasses.replace(
            self,
            positions=_positions(sample),
            rings=sample.rings is not None,
            vocabulary=() if labels is None else tuple(map(_commonest, labels.T)),
            origin=far_origin(sample.meshes.points)
            if self.kind != "molecules" and sample.embedded
            else (),
        )

    def check(self, dataset: Dataset) -> None:
        if len(dataset) and self.positions not in (0, found := _positions(dataset)):
            remedy = {
                "molecules": "Read them with conformers.",
                "graphs": "Check the file NAME_node_attributes.txt.",
            }.get(dataset.kind, "Pad or project the points.")
            raise ValueError(
                f"This model needs {self.positions} coordinates for each vertex, as in its "
                f"training data, but these data have {found}. {remedy}"
            )
        labels = dataset.vertex_labels
        if len(self.vocabulary) not in (0, 0 if labels is None else labels.shape[1]):
            raise ValueError(
                f"This model needs {len(self.vocabulary)} column(s) of node labels, as in its "
                "training data. Add the file NAME_node_labels.txt."
            )
        if self.rings != (dataset.rings is not None):
            state = "with" if self.rings else "without"
            raise ValueError(
                f"This model was trained {state} filled rings. Read the data {state} them."
            )

    def __call__(self, dataset: Dataset) -> Mesh:
        meshes, labels = dataset.meshes, dataset.vertex_labels
        if self.positions:
            points = meshes.points - np.array(self.origin) if self.origin else meshes.points
            return meshes.with_points(points.astype(np.float32, copy=False))
        if self.kind == "molecules":
            assert labels is not None
            points = labels[:, :9]
        else:
            points = self._one_hot(labels) if self.vocabulary else degrees(meshes)
        return meshes.with_points(points.astype(np.float32))

    def _one_hot(self, labels: HostArray | None) -> HostArray:
        assert labels is not None
        columns = zip(labels.T, self.vocabulary, strict=True)
        return np.hstack([column[:, None] == np.array(values) for column, values in columns])


def far_origin(points: HostArray) -> tuple[float, ...]:
    """The centre of points that float32 would blur, such as map coordinates, and else nothing."""
    centre = points.mean(axis=0, dtype=np.float64)
    is_far = np.abs(centre).max() > _FAR * np.ptp(points, axis=0).max()
    return tuple(centre.tolist()) if is_far else ()


def degrees(meshes: Mesh) -> HostArray:
    return np.bincount(meshes.complex.simplices(1).ravel(), minlength=len(meshes.points))[:, None]


def _positions(dataset: Dataset) -> int:
    return dataset.meshes.ambient_dim if dataset.embedded else 0


def _commonest(labels: HostArray) -> tuple[int, ...]:
    values, counts = np.unique(labels, return_counts=True)
    return tuple(np.sort(values[np.argsort(-counts, kind="stable")[:_MOST_LABELS]]).tolist())
