"""Variants of a molecule that lack one bond each, for explaining a prediction."""

import dataclasses

import numpy as np

from cochains._complex.batching import partition
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh
from cochains.data import Dataset, quiet_rdkit


def with_each_bond_cut(molecule: Dataset, smiles: str) -> Dataset:
    """Copies of which the i-th lacks bond i and its triangles; the last is whole."""
    whole = molecule.meshes.complex
    with quiet_rdkit() as chem:
        bonds = chem.MolFromSmiles(smiles.strip()).GetBonds()
    edges = whole.locate([(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds])[0]
    copies = molecule[np.zeros(len(edges) + 1, np.int64)]
    complex = copies.meshes.complex
    is_cut = np.zeros(complex.count(1), bool)
    is_cut[np.arange(len(edges)) * whole.count(1) + edges] = True
    triangles = complex.simplices(2)[~is_cut[complex._host_level(2).faces].any(axis=1)]
    rest = SimplicialComplex(complex.simplices(0), complex.simplices(1)[~is_cut], triangles)
    meshes = partition(Mesh(rest, copies.meshes.points), complex.owners(0))
    return dataclasses.replace(copies, meshes=meshes)
