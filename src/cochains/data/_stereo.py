"""Stereochemistry as oriented simplices, which no spelling of a molecule changes.

A stereocentre is the tetrahedron of its neighbours, ordered to have a positive volume. The centre
stands in for a hydrogen or a lone pair, which lie on its side of the other three.

A double bond or a ring has two *sides*. Each of its stereo atoms gives the edge from its
substituent on one side to that on the other, and the sum of these is a 1-chain up to sign.

The centres of a *group*, such as `|&1:1,3|` in CXSMILES, are known only up to inverting them all at
once: the substance is a racemate, or one enantiomer and nobody knows which. Their tetrahedra are a
3-chain up to sign.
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
        self._chem = chem
        self._centres: list[list[int]] = []
        self._sides: list[list[int]] = []

    def add(
        self,
        molecule: Any,
        start: int,
        atoms: Iterable[int],
        double_bonds: Iterable[Sequence[int]],
        rings: Sequence[Sequence[int]],
    ) -> None:
        """Take in a molecule, of whose atoms only the given ones may be stereocentres."""
        found = ((atom, self._corners(molecule.GetAtomWithIdx(atom))) for atom in atoms)
        centres = {atom: corners for atom, corners in found if corners}
        groups = [
            {atom: centres.pop(atom) for atom in group if atom in centres}
            for group in relative_groups(self._chem, molecule)
        ]
        for group in (centres, *groups):
            for place, (atom, corners) in enumerate(group.items()):
                in_group = (0, 0) if group is centres else (place, 1)
                self._centres.append([*(start + v for v in (atom, *corners)), *in_group])
        chains = [self._across_bond(molecule.GetBondBetweenAtoms(*ends)) for ends in double_bonds]
        chains += [_across_ring(r, own) for own in (centres, *groups) if own for r in rings]
        for chain in chains:
            if len(chain) > 1:
                self._sides += ([*(start + v for v in row), n] for n, row in enumerate(chain))

    def centres(self) -> HostArray:
        """`(centres, 7)`: an atom, its tetrahedron, its place in its group, and 1 if it has one."""
        return np.array(self._centres, np.int64).reshape(-1, 7)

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


def relative_groups(chem: ModuleType, molecule: Any) -> list[list[int]]:
    """The atoms of each group, unless inverting them changes nothing, as in a meso form."""
    groups = []
    for group in molecule.GetStereoGroups() or ():
        if group.GetGroupType() != chem.StereoGroupType.STEREO_ABSOLUTE:
            atoms, inverted = [atom.GetIdx() for atom in group.GetAtoms()], chem.Mol(molecule)
            for atom in atoms:
                inverted.GetAtomWithIdx(atom).InvertChirality()
            if _without_groups(chem, inverted) != _without_groups(chem, molecule):
                groups.append(atoms)
    return groups


def _without_groups(chem: ModuleType, molecule: Any) -> str:
    plain = _without_atom_maps(chem, molecule)
    plain.SetStereoGroups([])
    # RDKit remembers which way a ring's centres face each other, and would write that.
    plain.ClearComputedProps(includeRings=False)
    return str(chem.MolToSmiles(plain))


def _without_atom_maps(chem: ModuleType, molecule: Any) -> Any:
    """An editable copy without the numbers that reactions give to atoms."""
    plain = chem.RWMol(molecule)
    for atom in plain.GetAtoms():
        atom.SetAtomMapNum(0)
    return plain


def with_relative_centres(chem: ModuleType, molecule: Any) -> Any:
    """A copy with one more group, of the centres that are in none. That is what `|r|` says."""
    copy = chem.RWMol(molecule)
    groups = list(copy.GetStereoGroups())
    grouped = {atom.GetIdx() for group in groups for atom in group.GetAtoms()}
    if rest := [
        a.GetIdx() for a in copy.GetAtoms() if a.GetChiralTag() and a.GetIdx() not in grouped
    ]:
        groups.append(chem.CreateStereoGroup(chem.StereoGroupType.STEREO_AND, copy, rest))
        copy.SetStereoGroups(groups)
    return copy


def forget_lone_centres(chem: ModuleType, molecule: Any) -> Any:
    """The molecule, in which a centre that is alone in its group is as if it were not given."""
    lone = [group[0] for group in relative_groups(chem, molecule) if len(group) == 1]
    for atom in lone:
        molecule.GetAtomWithIdx(atom).SetChiralTag(chem.ChiralType.CHI_UNSPECIFIED)
    if lone:
        chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
    return molecule


def representative(chem: ModuleType, molecule: Any) -> Any:
    """A copy without atom maps, which for a mixture is one member, whichever was written."""
    plain = _without_atom_maps(chem, molecule)
    if len(plain.GetStereoGroups()):
        chem.CanonicalizeEnhancedStereo(plain)
        plain.SetStereoGroups([])
    return plain


def canonical_smiles(chem: ModuleType, molecule: Any) -> str:
    """With its groups, and the same whichever of their enantiomers was written."""
    groups_alone = chem.CXSmilesFields.CX_ENHANCEDSTEREO
    return str(chem.MolToCXSmiles(molecule, chem.SmilesWriteParams(), groups_alone))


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
