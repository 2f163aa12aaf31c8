"""RDKit molecules to draw, with their atoms and bonds in a data set's own order."""

from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.optional import require

from ._atoms import NEUTRAL
from ._dataset import Dataset
from ._smiles import quiet_rdkit


def symbols_of(elements: HostArray) -> list[str]:
    with quiet_rdkit() as chem:
        return list(map(chem.GetPeriodicTable().GetElementSymbol, elements.tolist()))


def drawn_with_bonds(molecule: Dataset) -> Any:
    """The one member's formula. Its bonds are single if their orders were not kept."""
    assert molecule.vertex_labels is not None
    ends = molecule.meshes.complex.simplices(1)
    orders = molecule._marks["bonds"].values[:, 0] if molecule._marks else np.ones(len(ends))
    with quiet_rdkit() as chem:
        drawn, kinds = chem.RWMol(), chem.BondType
        for element, _, _, charge, hydrogens, *_ in molecule.vertex_labels.tolist():
            atom = drawn.GetAtomWithIdx(drawn.AddAtom(chem.Atom(element)))
            atom.SetFormalCharge(charge - NEUTRAL)
            atom.SetNumExplicitHs(hydrogens)
            atom.SetNoImplicit(True)
        known = {1.5: kinds.AROMATIC, 2: kinds.DOUBLE, 3: kinds.TRIPLE}
        for (a, b), order in zip(ends.tolist(), orders.tolist(), strict=True):
            drawn.AddBond(a, b, known.get(order, kinds.SINGLE))
        chem.SanitizeMol(drawn, catchErrors=True)
    return drawn


def drawn_in_space(elements: HostArray, positions: HostArray) -> Any:
    """The atoms laid flat, with a single bond between any two that touch."""
    with quiet_rdkit() as chem:
        drawn, shape = chem.RWMol(), chem.Conformer(len(elements))
        for element in elements.tolist():
            drawn.AddAtom(chem.Atom(element))
        shape.SetPositions(positions.astype(np.float64))
        drawn.AddConformer(shape)
        require("rdkit.Chem.rdDetermineBonds", extra="molecules").DetermineConnectivity(drawn)
        drawn.RemoveAllConformers()
    return drawn
