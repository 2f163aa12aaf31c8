"""Atoms in space, hydrogens included."""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.closure import vertex_level
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._complex.rows import starts_of
from cochains.data import Dataset

from ..interfaces import Recipe
from ._atoms import element_features

# In ångström. A molecule that is near the origin stays where its file has it.
_STEP = 64.0


@dataclass(frozen=True)
class AtomsInSpace(Recipe):
    """A point is an atom's position and its element. Atoms keep the order of their file.

    Attributes:
        hydrogens: Whether the training data had `"all"` their hydrogens, `"some"` or `"none"`.
        counted: The atomic numbers that get a last coordinate each, by which they are counted.
    """

    hydrogens: str = "some"
    counted: tuple[int, ...] = ()

    kind: ClassVar[str] = "molecules"

    @property
    def molecules(self) -> tuple[bool, bool]:
        return True, False

    @property
    def needs_hydrogens(self) -> bool:
        return self.hydrogens == "all"

    def check(self, dataset: Dataset) -> None:
        if not dataset.embedded:
            raise ValueError(
                "This model needs the atoms' positions. Use a 3-D SDF or XYZ files, or pass "
                "`conformers=True`."
            )
        if dataset.rings is not None:
            raise ValueError("This model takes atoms alone. Read the data without `rings`.")

    def fitted(self, sample: Dataset) -> Self:
        elements, labels = self.atoms(sample)[0], sample.vertex_labels
        assert labels is not None
        is_complete = len(elements) == len(labels) + labels[:, 4].sum()
        hydrogens = "none" if 1 not in elements else "all" if is_complete else "some"
        present = tuple(np.unique(elements).tolist())
        return dataclasses.replace(self, hydrogens=hydrogens, counted=present)

    def elements(self, dataset: Dataset) -> HostArray:
        return self.atoms(dataset)[0]

    def __call__(self, dataset: Dataset) -> Mesh:
        elements, positions, owners = self.atoms(dataset)
        level = vertex_level(np.arange(len(owners)))._replace(owners=owners)
        complex = SimplicialComplex._from_levels((level,), len(dataset))
        # Far from the origin float32 is coarse, so each member first moves by whole steps.
        means = readout(Cochain(complex, 0, positions.astype(np.float64)), "mean")
        positions = positions - _STEP * np.round(means / _STEP)[owners]
        columns = [positions, element_features(elements), elements[:, None] == self.counted]
        return Mesh._unchecked(complex, np.concatenate(columns, axis=1, dtype=np.float32))

    def atoms(self, dataset: Dataset) -> tuple[HostArray, HostArray, HostArray]:
        """The element, the position and the member of each atom."""
        assert dataset.vertex_labels is not None
        own = dataset.vertex_labels[:, 0], dataset.meshes.points, dataset.meshes.complex.owners(0)
        if self.hydrogens == "none":
            return own[0][own[0] != 1], own[1][own[0] != 1], own[2][own[0] != 1]
        if "hydrogens" not in dataset._marks:
            return own
        _, values, members = dataset._marks["hydrogens"]
        owners = np.sort(np.concatenate([own[2], members]))
        is_vertex = np.ones(len(owners), bool)
        is_vertex[starts_of(np.bincount(owners))[members] + values[:, 3].astype(np.int64)] = False
        elements, positions = np.ones(len(owners), np.int64), np.empty((len(owners), 3))
        elements[is_vertex], positions[is_vertex] = own[:2]
        positions[~is_vertex] = values[:, :3]
        return elements, positions, owners
