"""Atoms by what they are and what lies near, with bonds, angles, rings and stereochemistry."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from cochains._base.arrays import HostArray
from cochains._base.arrays.near import angles_of
from cochains._complex.cochain import Cochain
from cochains._complex.marks import marks_on
from cochains._complex.mesh import Mesh
from cochains._complex.rows import row_ranks
from cochains.data import Dataset
from cochains.data._molecules import with_marks

from ..interfaces import Recipe
from ._atoms import atom_types, own_features
from .neighbourhood import HOPS, log_walk_counts

# Single, aromatic, double and triple. Any other bond is none of them.
_ORDERS = np.array([1, 1.5, 2, 3], np.float32)
_SCREENING = 1 / 8


@dataclass(frozen=True)
class Bonds(Recipe):
    """The graph of heavy atoms.

    An atom's coordinates are its own features, a potential that tells apart atoms that differ only
    far away, and logarithmic counts of the atoms a few bonds from it.

    Attributes:
        centre: Subtracted at the end, if not empty.
    """

    kind: ClassVar[str] = "molecules"
    own_dim: ClassVar[int] = own_features(np.zeros((0, 10), np.int64)).shape[1] + 1
    centre: tuple[float, ...] = ()

    def fitted(self, sample: Dataset) -> Self:
        return type(self)(tuple(Bonds()(sample).points.mean(axis=0, dtype=np.float64).tolist()))

    def check(self, dataset: Dataset) -> None:
        if dataset.smiles_column is None:
            raise ValueError("This model needs bonds, which XYZ files lack. Use SMILES or an SDF.")

    def prepared(self, dataset: Dataset) -> Dataset:
        self.check(dataset)
        return with_marks(dataset)

    def __call__(self, dataset: Dataset) -> Mesh:
        dataset = self.prepared(dataset)
        complex, labels, found = dataset.meshes.complex, dataset.vertex_labels, dataset._marks
        assert labels is not None
        examples, kinds = row_ranks(labels)
        bonds = found["bonds"]
        own, types = (f(labels[examples]).take(kinds, 0) for f in (own_features, atom_types))
        counts = log_walk_counts(dataset.meshes, types, HOPS[self.kind])
        potential = _potential(bonds.rows, labels)[:, None]
        points = np.concatenate([own, potential, *counts], axis=1, dtype=np.float32)
        if self.centre:
            points -= np.array(self.centre, np.float32)
        attachments: dict[str, Any] = {name: found[name] for name in ("rings", "centres", "sides")}
        attachments["bonds"] = Cochain(complex, 1, (bonds.values == _ORDERS).astype(np.float32))
        attachments["angles"] = marks_on(complex, angles_of(bonds.rows, len(labels)))
        return Mesh._unchecked(complex, points, None, attachments)


def _potential(bonds: HostArray, labels: HostArray) -> HostArray:
    """u with (Δ + ε) u = ε f on the graph, where f grows with an atom's element and branching."""
    size = len(labels)
    degrees = np.bincount(bonds.ravel(), minlength=size)
    ends = np.concatenate([bonds, bonds[:, ::-1], np.arange(size).repeat(2).reshape(-1, 2)])
    entries = np.concatenate([-np.ones(bonds.size), degrees + _SCREENING])
    matrix = scipy.sparse.csc_array((entries, (ends[:, 0], ends[:, 1])), (size, size))
    source = 2 * np.log((labels[:, 0] + 1) / 7) + degrees - 2 - labels[:, 4] / 3
    solve = scipy.sparse.linalg.splu(matrix, "NATURAL", panel_size=1, relax=1).solve
    return np.asarray(2 * solve(_SCREENING * source))
