"""The atoms, bonds and rings of many RDKit molecules, gathered into flat arrays.

The nine atom features are those of the Open Graph Benchmark (Hu et al., 2020), indexed as PyTorch
Geometric's `from_smiles` indexes them. A call into RDKit costs more than the work behind it, so
every atom is taken for a neutral, saturated carbon, and a few searches find the ones that differ.
"""

from array import array
from itertools import chain
from types import ModuleType
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.optional import require
from cochains._complex.rows import starts_of

from ._stereo import Stereo

_ELEMENT, _CHIRALITY, _DEGREE, _CHARGE, _HYDROGENS = range(5)
_RADICALS, _HYBRIDISATION, _AROMATIC, _IN_RING, _RING_SIZES = range(5, 10)
_LAST_INDEX = (118, 8, 10, 11, 8, 4, 7, 1, 1)
_CARBON, NEUTRAL = 6, 5
_HYBRIDISATIONS = ("UNSPECIFIED", "S", "SP", "SP2", "SP3", "SP3D", "SP3D2")
_LARGEST_RING = 8
# The quickest way to the bonds is the adjacency matrix, whose size is the square of this.
MAX_ATOMS = 5_000


class Atoms:
    """What has been read of the molecules so far. The molecules themselves are not kept."""

    def __init__(self, chem: ModuleType) -> None:
        self._chem = chem
        self._every_match = chem.SubstructMatchParameters()
        self._every_match.uniquify, self._every_match.maxMatches = False, 2**31
        self._adjacent: list[HostArray] = []
        self._orders: list[HostArray] = []
        self._count = 0
        self.stereo = Stereo(chem)
        self._aromatic = _Matches(chem.MolFromSmarts("a"))
        self._other_planar = _Matches(chem.MolFromSmarts("[A^2]"))
        self._hetero = _Matches(chem.MolFromSmarts("[!#6]"))
        self._unusual = _Matches(_unusual_atom(chem))
        self._searches = self._aromatic, self._other_planar, self._hetero, self._unusual
        self._rings = _Matches(None)
        self._ring_sizes: list[int] = []
        self._hetero_values: list[int] = []
        self._unusual_values: list[int] = []
        self.sizes: list[int] = []

    def add(self, molecule: Any) -> None:
        search, atom_at = molecule.GetSubstructMatches, molecule.GetAtomWithIdx
        *_, hetero, unusual = [s.add(search(s.pattern, self._every_match)) for s in self._searches]
        for (index,) in hetero:
            atom = atom_at(index)
            self._hetero_values += atom.GetAtomicNum(), atom.GetTotalNumHs()
        for (index,) in unusual:
            atom = atom_at(index)
            self._unusual_values += (
                atom.GetChiralTag(),
                atom.GetFormalCharge(),
                atom.GetTotalNumHs(),
                atom.GetNumRadicalElectrons(),
                atom.GetHybridization(),
            )
        rings = self._rings.add(molecule.GetRingInfo().AtomRings())
        self._ring_sizes.extend(map(len, rings))
        orders = self._chem.GetAdjacencyMatrix(molecule, True)
        # RDKit enters a dative bond on one side alone.
        orders = np.maximum(orders, orders.T)
        if np.count_nonzero(orders) != 2 * molecule.GetNumBonds():
            orders = np.maximum(orders, 0.5 * self._chem.GetAdjacencyMatrix(molecule))
        self._adjacent.append(orders.astype(bool).ravel().nonzero()[0])
        self._orders.append(orders.take(self._adjacent[-1]))
        if molecule.HasProp("_StereochemDone"):
            doubles = [(a, b) for a, b in np.argwhere(orders == 2).tolist() if a < b]
            self.stereo.add(molecule, self._count, chain.from_iterable(unusual), doubles, rings)
        self.sizes.append(len(orders))
        self._count += len(orders)

    def bonds(self) -> tuple[HostArray, HostArray]:
        """Each bond from its lower atom to its higher, in lexicographic order, and its order."""
        sizes, entries = _integers(self.sizes), _integers(list(map(len, self._adjacent)))
        adjacent = np.concatenate([_integers([]), *self._adjacent])
        tails, heads = np.divmod(adjacent, np.repeat(sizes, entries))
        upwards = np.flatnonzero(tails < heads)
        shifts = np.repeat(starts_of(sizes), entries)[upwards]
        orders = np.concatenate([np.zeros(0), *self._orders], dtype=np.float32)[upwards]
        return np.column_stack([tails[upwards] + shifts, heads[upwards] + shifts]), orders

    def rings(self) -> tuple[HostArray, HostArray]:
        """The atoms around each ring, end to end, and the size of each."""
        return self._rings.in_batch(self.sizes), _integers(self._ring_sizes)

    def labels(self, bonds: HostArray) -> HostArray:
        """`(atoms, 10)`. A feature outside its range takes the nearest index."""
        kinds, count = self._chem.HybridizationType, sum(self.sizes)
        labels = np.zeros((10, count), np.int16)
        neighbours = np.bincount(bonds.ravel(), minlength=count)
        planar = np.zeros(count, bool)
        planar[self._aromatic.in_batch(self.sizes)] = True
        labels[_AROMATIC] = planar
        planar[self._other_planar.in_batch(self.sizes)] = True

        labels[_ELEMENT] = _CARBON
        labels[_HYBRIDISATION] = np.where(planar, int(kinds.SP2), int(kinds.SP3))
        labels[_HYDROGENS] = np.where(planar, 3, 4) - neighbours
        asked = [
            (self._hetero, self._hetero_values, [_ELEMENT, _HYDROGENS]),
            (
                self._unusual,
                self._unusual_values,
                [_CHIRALITY, _CHARGE, _HYDROGENS, _RADICALS, _HYBRIDISATION],
            ),
        ]
        for matches, values, columns in asked:
            where = matches.in_batch(self.sizes)[:, None]
            labels[columns, where] = _integers(values).reshape(-1, len(columns))

        labels[_CHARGE] += NEUTRAL
        labels[_DEGREE] = neighbours + labels[_HYDROGENS]
        labels[_HYBRIDISATION] = _hybridisation_indices(kinds)[labels[_HYBRIDISATION]]
        atoms, sizes = self.rings()
        labels[_IN_RING, atoms] = 1
        bits = np.repeat(_ring_bits(sizes).astype(np.int16), sizes)
        np.bitwise_or.at(labels[_RING_SIZES], atoms, bits)
        labels[:9].clip(0, np.array(_LAST_INDEX, np.int16)[:, None], out=labels[:9])
        return labels.T.astype(np.int64, order="C")


class _Matches:
    """The atoms that match a pattern, by position within their molecules."""

    def __init__(self, pattern: Any) -> None:
        self.pattern = pattern
        self._positions: list[int] = []
        self._ends: list[int] = []

    def add(self, groups: tuple[tuple[int, ...], ...]) -> tuple[tuple[int, ...], ...]:
        self._positions.extend(chain.from_iterable(groups))
        self._ends.append(len(self._positions))
        return groups

    def in_batch(self, sizes: list[int]) -> HostArray:
        atoms = np.repeat(starts_of(_integers(sizes)), np.diff(_integers(self._ends), prepend=0))
        atoms += _integers(self._positions)
        return atoms


def _integers(values: list[int]) -> HostArray:
    return np.frombuffer(array("q", values), np.int64)


def _unusual_atom(chem: ModuleType) -> Any:
    """A pattern for every atom whose features do not follow from the other patterns."""
    queries = require("rdkit.Chem.rdqueries", extra="molecules")
    pattern = chem.MolFromSmarts("[!+0,!^2&!^3,a&!^2,#6&^2&!X3,#6&^3&!X4]")
    atom, either = pattern.GetAtomWithIdx(0), chem.CompositeQueryType.COMPOSITE_OR
    atom.ExpandQuery(queries.HasChiralTagQueryAtom(), either)
    atom.ExpandQuery(queries.NumRadicalElectronsEqualsQueryAtom(0, negate=True), either)
    return pattern


def _hybridisation_indices(kinds: Any) -> HostArray:
    indices = np.full(max(kinds.values) + 1, len(_HYBRIDISATIONS), np.int16)
    indices[[int(kinds.names[name]) for name in _HYBRIDISATIONS]] = range(len(_HYBRIDISATIONS))
    return indices


def _ring_bits(sizes: HostArray) -> HostArray:
    return 1 << np.minimum(sizes, _LARGEST_RING)


def bare_labels(elements: HostArray) -> HostArray:
    """The labels of neutral atoms of which nothing else is known."""
    labels = np.zeros((len(elements), 10), np.int64)
    labels[:, _ELEMENT], labels[:, _CHARGE] = elements, NEUTRAL
    return labels


def centre_labels(ring_sizes: HostArray) -> HostArray:
    """The labels of ring centres: atoms of element 0 in a ring of that size."""
    labels = bare_labels(np.zeros_like(ring_sizes))
    labels[:, _IN_RING], labels[:, _RING_SIZES] = 1, _ring_bits(ring_sizes)
    return labels
