"""The atoms, bonds and rings of many RDKit molecules, gathered into flat arrays.

The nine atom features are those of the Open Graph Benchmark (Hu et al., 2020), indexed as PyTorch
Geometric's `from_smiles` indexes them. A call into RDKit costs more than the work behind it, so
whatever is rare, or follows from the bonds, is not asked of each atom.
"""

from array import array
from itertools import chain
from types import ModuleType
from typing import Any

import numpy as np

from cochains._arrays import HostArray
from cochains._core.rows import starts_of
from cochains._optional import require

_ELEMENT, _CHIRALITY, _DEGREE, _CHARGE, _HYDROGENS = range(5)
_RADICALS, _HYBRIDISATION, _AROMATIC, _IN_RING, _RING_SIZES = range(5, 10)
_LAST_INDEX = (118, 8, 10, 11, 8, 4, 7, 1, 1)
_NEUTRAL = 5
_HYBRIDISATIONS = ("UNSPECIFIED", "S", "SP", "SP2", "SP3", "SP3D", "SP3D2")
_LARGEST_RING = 8


class Atoms:
    """What has been read of the molecules so far. The molecules themselves are not kept."""

    def __init__(self, chem: ModuleType) -> None:
        self._chem = chem
        self._getters = {
            _ELEMENT: chem.Atom.GetAtomicNum,
            _HYDROGENS: chem.Atom.GetTotalNumHs,
            _HYBRIDISATION: chem.Atom.GetHybridization,
        }
        self._bond, self._aromatic_atom = chem.MolFromSmarts("*~*"), chem.MolFromSmarts("a")
        self._unusual_atom = _unusual_atom(chem)
        self._every_match = chem.SubstructMatchParameters()
        self._every_match.uniquify, self._every_match.maxMatches = False, 2**31

        self.sizes: list[int] = []
        self._count = 0
        self._columns: dict[int, list[int]] = {column: [] for column in self._getters}
        self._unusual = array("q")
        self._bonds, self._aromatic, self._ring_atoms = _Indices(), _Indices(), _Indices()
        self._ring_sizes = array("q")

    def add(self, molecule: Any) -> None:
        matches, every = molecule.GetSubstructMatches, self._every_match
        atoms = list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())))
        for column, getter in self._getters.items():
            self._columns[column].extend(map(getter, atoms))
        for (index,) in matches(self._unusual_atom, every):
            atom = atoms[index]
            state = atom.GetChiralTag(), atom.GetFormalCharge(), atom.GetNumRadicalElectrons()
            self._unusual.extend((self._count + index, *state))
        rings = molecule.GetRingInfo().AtomRings()
        self._ring_atoms.add(rings)
        self._ring_sizes.extend(map(len, rings))
        self._bonds.add(matches(self._bond, every))
        self._aromatic.add(matches(self._aromatic_atom, every))
        self.sizes.append(len(atoms))
        self._count += len(atoms)

    def bonds(self) -> HostArray:
        """Each bond from its lower atom to its higher, in lexicographic order."""
        both_ways = self._bonds.in_batch(self.sizes).reshape(-1, 2)
        bonds = both_ways[both_ways[:, 0] < both_ways[:, 1]]
        return bonds[np.argsort(bonds[:, 0] * self._count + bonds[:, 1], kind="stable")]

    def rings(self) -> tuple[HostArray, HostArray]:
        """The atoms around each ring, end to end, and the size of each."""
        return self._ring_atoms.in_batch(self.sizes), np.array(self._ring_sizes, np.int64)

    def labels(self, bonds: HostArray) -> HostArray:
        """`(atoms, 10)`. A feature outside its range takes the nearest index."""
        labels = np.zeros((10, self._count), np.int64)
        for column, values in self._columns.items():
            labels[column] = np.frombuffer(array("q", values), np.int64)
        unusual, *states = np.array(self._unusual, np.int64).reshape(-1, 4).T
        labels[np.ix_([_CHIRALITY, _CHARGE, _RADICALS], unusual)] = states
        labels[_CHARGE] += _NEUTRAL
        labels[_DEGREE] = np.bincount(bonds.ravel(), minlength=self._count) + labels[_HYDROGENS]
        labels[_HYBRIDISATION] = self._hybridisation_indices()[labels[_HYBRIDISATION]]
        labels[_AROMATIC, self._aromatic.in_batch(self.sizes)] = 1
        atoms, sizes = self.rings()
        labels[_IN_RING, atoms] = 1
        np.bitwise_or.at(labels[_RING_SIZES], atoms, np.repeat(_ring_bits(sizes), sizes))
        labels[:9].clip(0, np.array(_LAST_INDEX)[:, None], out=labels[:9])
        return np.ascontiguousarray(labels.T)

    def _hybridisation_indices(self) -> HostArray:
        kinds = self._chem.HybridizationType
        indices = np.full(max(kinds.values) + 1, len(_HYBRIDISATIONS))
        indices[[int(kinds.names[name]) for name in _HYBRIDISATIONS]] = range(len(_HYBRIDISATIONS))
        return indices


class _Indices:
    """Positions of atoms within their molecules, molecule after molecule."""

    def __init__(self) -> None:
        self._positions: list[int] = []
        self._ends: list[int] = []

    def add(self, groups: tuple[tuple[int, ...], ...]) -> None:
        self._positions.extend(chain.from_iterable(groups))
        self._ends.append(len(self._positions))

    def in_batch(self, sizes: list[int]) -> HostArray:
        shifts = np.repeat(starts_of(np.array(sizes)), np.diff(self._ends, prepend=0))
        return shifts + np.frombuffer(array("q", self._positions), np.int64)


def _unusual_atom(chem: ModuleType) -> Any:
    """A pattern for an atom that is chiral, charged or a radical, which SMARTS cannot say."""
    queries = require("rdkit.Chem.rdqueries", extra="molecules")
    atom, either = queries.HasChiralTagQueryAtom(), chem.CompositeQueryType.COMPOSITE_OR
    atom.ExpandQuery(queries.FormalChargeEqualsQueryAtom(0, negate=True), either)
    atom.ExpandQuery(queries.NumRadicalElectronsEqualsQueryAtom(0, negate=True), either)
    pattern = chem.RWMol()
    pattern.AddAtom(atom)
    return pattern


def _ring_bits(sizes: HostArray) -> HostArray:
    return 1 << np.minimum(sizes, _LARGEST_RING)


def centre_labels(ring_sizes: HostArray) -> HostArray:
    """The labels of ring centres: neutral atoms of element 0 in a ring of that size."""
    labels = np.zeros((len(ring_sizes), 10), np.int64)
    labels[:, _CHARGE], labels[:, _IN_RING] = _NEUTRAL, 1
    labels[:, _RING_SIZES] = _ring_bits(ring_sizes)
    return labels
