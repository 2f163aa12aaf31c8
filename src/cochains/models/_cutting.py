"""Variants of a molecule that lack one bond each, for explaining a prediction."""

import dataclasses

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.batching import partition
from cochains._complex.complex import SimplicialComplex
from cochains._complex.marks import Marks
from cochains._complex.mesh import Mesh
from cochains._nn.trained import Trained
from cochains.data import Dataset
from cochains.data._smiles import quiet_rdkit

from ._explaining import explanations


def bond_contributions(trained: Trained, molecule: Dataset, smiles: str, output: int) -> HostArray:
    """For each bond, in RDKit's order, how far a value or a logit falls without it."""
    with quiet_rdkit() as chem:
        bonds = chem.MolFromSmiles(smiles.strip()).GetBonds()
    ends = np.array([(b.GetBeginAtomIdx(), b.GetEndAtomIdx()) for b in bonds], int).reshape(-1, 2)
    if trained.invariance == "rigid":
        # A model of positions sees no bonds, so each takes its part of its atoms' shares.
        shares = next(explanations(trained, molecule, output)).atoms
        return np.asarray(np.sum(shares[ends] / np.bincount(ends.ravel())[ends], axis=1))
    variants = trained.recipe(_with_each_cut(molecule, molecule.meshes.complex.locate(ends)[0]))
    values = np.mean([trained.network(*own, variants)[0][:, output] for own in trained.members], 0)
    unit = trained.outputs.scale[output] if trained.outputs.scale else 1
    return np.asarray((values[-1] - values[:-1]) * unit)


def _with_each_cut(molecule: Dataset, edges: HostArray) -> Dataset:
    """Copies of which the i-th lacks edge i, its triangles and its rings; the last is whole."""
    whole = molecule.meshes.complex
    copies = molecule[np.zeros(len(edges) + 1, np.int64)]
    complex = copies.meshes.complex
    is_cut = np.zeros(complex.count(1), bool)
    is_cut[np.arange(len(edges)) * whole.count(1) + edges] = True
    triangles = complex.simplices(2)[~is_cut[complex._host_level(2).faces].any(axis=1)]
    rest = SimplicialComplex(complex.simplices(0), complex.simplices(1)[~is_cut], triangles)
    meshes = partition(Mesh(rest, copies.meshes.points), complex.owners(0))
    marks = dict(copies._marks)
    if marks:
        rings = marks["rings"]
        firsts = np.arange(len(rings.rows)) - rings.values[:, 0]
        is_open = np.isin(firsts, firsts[is_cut[complex.locate(rings.rows)[0]]])
        for name, is_gone in (("bonds", is_cut), ("rings", is_open)):
            marks[name] = Marks(*(table[~is_gone] for table in marks[name]))
    return dataclasses.replace(copies, meshes=meshes, _marks=marks)
