"""The atoms, bonds and rings of many RDKit molecules, gathered into flat arrays.

The nine atom features are those of the Open Graph Benchmark (Hu et al., 2020), indexed as PyTorch
Geometric's `from_smiles` indexes them.
"""

import itertools
from types import ModuleType
from typing import Any

import numpy as np

from cochains._arrays import HostArray
from cochains._core.rows import starts_of

_LAST_INDEX = (118, 8, 10, 11, 8, 4, 7, 1, 1)
_NEUTRAL = 5
_HYBRIDISATIONS = ("UNSPECIFIED", "S", "SP", "SP2", "SP3", "SP3D", "SP3D2")
_LARGEST_RING = 8


class Gathered:
    """What has been read of the molecules so far. The molecules themselves are not kept."""

    def __init__(self, chem: ModuleType) -> None:
        self._chem = chem
        atom = chem.Atom
        self._getters = (
            atom.GetAtomicNum,
            atom.GetChiralTag,
            atom.GetTotalDegree,
            atom.GetFormalCharge,
            atom.GetTotalNumHs,
            atom.GetNumRadicalElectrons,
            atom.GetHybridization,
            atom.GetIsAromatic,
        )
        self._columns: list[list[int]] = [[] for _ in self._getters]
        self._bond = chem.MolFromSmarts("*~*")
        self.sizes: list[int] = []
        self._bonds: list[Any] = []
        self._rings: list[Any] = []

    def add(self, molecule: Any) -> None:
        atoms = list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())))
        for column, getter in zip(self._columns, self._getters, strict=True):
            column.extend(map(getter, atoms))
        self.sizes.append(len(atoms))
        self._bonds.append(molecule.GetSubstructMatches(self._bond, maxMatches=2**31))
        self._rings.append(molecule.GetRingInfo().AtomRings())

    def _flat(self, groups: list[Any]) -> tuple[HostArray, HostArray]:
        tuples = list(itertools.chain.from_iterable(groups))
        lengths = np.fromiter(map(len, tuples), np.int64)
        shifts = np.repeat(starts_of(np.array(self.sizes)), list(map(len, groups)))
        return np.fromiter(itertools.chain.from_iterable(tuples), np.int64) + np.repeat(
            shifts, lengths
        ), lengths

    def bonds(self) -> HostArray:
        return self._flat(self._bonds)[0].reshape(-1, 2)

    def rings(self) -> tuple[HostArray, HostArray]:
        return self._flat(self._rings)

    def labels(self) -> HostArray:
        labels = np.zeros((sum(self.sizes), 10), np.int64)
        labels[:, :8] = np.array(self._columns).T
        kinds = self._chem.HybridizationType
        index = np.full(max(kinds.values) + 1, len(_HYBRIDISATIONS))
        index[[int(kinds.names[name]) for name in _HYBRIDISATIONS]] = range(len(_HYBRIDISATIONS))
        labels[:, 6] = index[labels[:, 6]]
        labels[:, 3] += _NEUTRAL
        atoms, sizes = self.rings()
        labels[atoms, 8] = 1
        np.bitwise_or.at(
            labels[:, 9], atoms, np.repeat(1 << np.minimum(sizes, _LARGEST_RING), sizes)
        )
        labels[:, :9] = labels[:, :9].clip(0, _LAST_INDEX)
        return labels


def centre_labels(ring_sizes: HostArray) -> HostArray:
    """The labels of ring centres: neutral atoms of element 0 in a ring of that size."""
    labels = np.zeros((len(ring_sizes), 10), np.int64)
    labels[:, 3], labels[:, 8], labels[:, 9] = (
        _NEUTRAL,
        1,
        1 << np.minimum(ring_sizes, _LARGEST_RING),
    )
    return labels
