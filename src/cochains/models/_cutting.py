"""Variants of a molecule that lack one bond each, for explaining a prediction."""

import numpy as np

from cochains._arrays import HostArray
from cochains._core.batching import partition
from cochains._core.complex import SimplicialComplex
from cochains._core.mesh import Mesh
from cochains.data import Dataset


def with_each_bond_cut(molecule: Dataset) -> tuple[Mesh, HostArray | None]:
    """Copies, and their labels: the i-th lacks bond i and its triangles; the last is whole."""
    whole = molecule.meshes.complex
    # Filling a ring adds one spoke for each of its triangles, after the bonds.
    bonds = whole.count(1) - whole.count(2)
    copies = molecule[np.zeros(bonds + 1, np.int64)]
    complex = copies.meshes.complex
    is_cut = np.zeros(complex.count(1), bool)
    is_cut[np.arange(bonds) * (whole.count(1) + 1)] = True
    triangles = complex.simplices(2)[~is_cut[complex._host_level(2).faces].any(axis=1)]
    rest = SimplicialComplex(complex.simplices(0), complex.simplices(1)[~is_cut], triangles)
    return partition(Mesh(rest, copies.meshes.points), complex.owners(0)), copies.vertex_labels
