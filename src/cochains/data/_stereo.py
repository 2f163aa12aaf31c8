"""Stereochemistry as oriented simplices, which no spelling of a molecule changes.

A stereocentre is the tetrahedron of its neighbours, ordered to have a positive volume. The centre
stands in for a hydrogen or a lone pair, which lie on its side of the other three.

A double bond or a ring has two *sides*. Each of its stereo atoms gives the edge from its
substituent on one side to that on the other, and the sum of these is a 1-chain up to sign.
"""

from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray


class Stereo:
    """The stereochemistry of the molecules so far, by the atoms' numbers in their batch."""

    def __init__(self, chem: ModuleType) -> None:
        tags, kinds = chem.ChiralType, chem.BondStereo
        self._is_clockwise = {tags.CHI_TETRAHEDRAL_CW: True, tags.CHI_TETRAHEDRAL_CCW: False}
        self._is_cis = dict.fromkeys((kinds.STEREOZ, kinds.STEREOCIS), True)
        self._is_cis |= dict.fromkeys((kinds.STEREOE, kinds.STEREOTRANS), False)
        self._centres: list[list[int]] = []
        self._sides: list[list[int]] = []

    def add(
        self,
        molecule: Any,
        start: int,
        atoms: Iterable[int],
        double_bonds: Iterable[Sequence[int]],
        rings: Iterable[Sequence[int]],
    ) -> None:
        """Take in a molecule, of whose atoms only the given ones may be stereocentres."""
        found = ((atom, self._corners(molecule.GetAtomWithIdx(atom))) for atom in atoms)
        centres = {atom: corners for atom, corners in found if corners}
        self._centres += ([start + v for v in (atom, *rest)] for atom, rest in centres.items())
        chains = [self._across_bond(molecule.GetBondBetweenAtoms(*ends)) for ends in double_bonds]
        chains += [_across_ring(ring, centres) for ring in rings] if len(centres) > 1 else []
        for chain in chains:
            if len(chain) > 1:
                self._sides += ([*(start + v for v in row), n] for n, row in enumerate(chain))

    def centres(self) -> HostArray:
        """`(centres, 5)`: each stereocentre, and then the corners of its tetrahedron."""
        return np.array(self._centres, np.int64).reshape(-1, 5)

    def sides(self) -> HostArray:
        """`(edges, 4)`: a stereo atom, its edge's tail and head, and its place in its chain."""
        return np.array(self._sides, np.int64).reshape(-1, 4)

    def _corners(self, atom: Any) -> list[int]:
        is_clockwise = self._is_clockwise.get(atom.GetChiralTag())
        if is_clockwise is None or atom.GetDegree() not in (3, 4):
            return []
        # RDKit's tag is of the bonds in their order, seen from the first, with a hydrogen last.
        first, second, *rest = _neighbours(atom)[:4]
        return [first, second, *rest] if is_clockwise else [second, first, *rest]

    def _across_bond(self, bond: Any) -> list[list[int]]:
        is_cis = self._is_cis.get(bond.GetStereo())
        if is_cis is None:
            return []
        ends = bond.GetBeginAtom(), bond.GetEndAtom()
        edges: list[list[int]] = []
        for atom, partner, named in zip(ends, ends[::-1], bond.GetStereoAtoms(), strict=True):
            other = next(v for v in _neighbours(atom) if v not in (named, partner.GetIdx()))
            edges.append([atom.GetIdx(), *((other, named) if is_cis or edges else (named, other))])
        return edges


def _neighbours(atom: Any) -> list[int]:
    """In the order of the bonds, and then the atom itself."""
    return [*(other.GetIdx() for other in atom.GetNeighbors()), atom.GetIdx()]


def _across_ring(ring: Sequence[int], centres: dict[int, list[int]]) -> list[list[int]]:
    """At each centre, the edge that follows the ring's two bonds in a positive tetrahedron."""
    edges = []
    for place, atom in enumerate(ring):
        if corners := centres.get(atom):
            along = ring[place - 1], ring[(place + 1) % len(ring)]
            tail, head = (corner for corner in corners if corner not in along)
            a, b, c, d = map(corners.index, (*along, tail, head))
            is_even = (b - a) * (c - a) * (d - a) * (c - b) * (d - b) * (d - c) > 0
            edges.append([atom, tail, head] if is_even else [atom, head, tail])
    return edges
