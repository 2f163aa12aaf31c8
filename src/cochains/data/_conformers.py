"""Where the atoms of a molecule lie: as a file has them, or as RDKit embeds them."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.optional import require

from ._stereo import representative

# In ångström: about where two atoms that share no bond touch.
_FRAGMENT_GAP = 3.5


class Placed(NamedTuple):
    positions: HostArray
    """(atoms, 3), of the atoms that are vertices."""
    hydrogens: HostArray = np.zeros((0, 4))
    """For each of the others its position, and its number among all atoms."""


def conformer(molecule: Any) -> Placed:
    """The conformer of the canonical SMILES, which is the same however the atoms are numbered."""
    chem = require("rdkit.Chem", extra="molecules")
    plain, settings = representative(chem, molecule), chem.SmilesParserParams()
    settings.removeHs = False
    canonical = chem.MolFromSmiles(chem.MolToSmiles(plain), settings)
    if canonical is None:
        raise ValueError("RDKit found no 3-D conformer")
    order = plain.GetPropsAsDict(True, True)["_smilesAtomOutputOrder"]
    whole, count = chem.AddHs(canonical), plain.GetNumAtoms()
    positions = _set_apart(_embedded(whole), chem.GetMolFrags(whole))
    hydrogens = np.column_stack([positions, np.arange(len(positions))])[count:]
    return Placed(positions[np.argsort(list(order))], hydrogens)


def conformer_as_spelt(molecule: Any) -> Placed:
    """It depends on the order of the atoms. Only stored models that ask for it get it."""
    chem = require("rdkit.Chem", extra="molecules")
    positions = _embedded(chem.AddHs(molecule))[: molecule.GetNumAtoms()]
    return Placed(_set_apart(positions, chem.GetMolFrags(molecule)))


def as_in_file(molecule: Any, whole: Any) -> Placed:
    """The molecule's own positions, and those of the hydrogens that only `whole` still has."""
    kept, every = _positions_of(molecule), _positions_of(whole)
    is_lost = ~np.isin(every.view("V24"), kept.view("V24"))[:, 0]
    return Placed(kept, np.column_stack([every, np.arange(len(every))])[is_lost])


def _embedded(whole: Any) -> HostArray:
    """Positions by ETKDG (Riniker and Landrum, 2015), the same on every run."""
    geometry = require("rdkit.Chem.rdDistGeom", extra="molecules")
    options = geometry.ETKDGv3()
    options.randomSeed, options.maxIterations = 1, 20
    for options.useRandomCoords in (False, True):
        try:
            if geometry.EmbedMolecule(whole, options) >= 0:
                return _positions_of(whole)
        except RuntimeError:
            break
    raise ValueError("RDKit found no 3-D conformer")


def _set_apart(positions: HostArray, fragments: tuple[tuple[int, ...], ...]) -> HostArray:
    """RDKit centres every fragment of a salt on the origin. All but the largest move aside."""
    placed, *others = map(list, sorted(fragments, key=len, reverse=True))
    for atoms, side in zip(others, itertools.cycle([*np.eye(3), *-np.eye(3)])):
        overlap = (positions[placed] @ side).max() - (positions[atoms] @ side).min()
        positions[atoms] += (overlap + _FRAGMENT_GAP) * side
        placed += atoms
    return positions


def _positions_of(molecule: Any) -> HostArray:
    positions = np.ascontiguousarray(molecule.GetConformer().GetPositions())
    if not (np.abs(positions) <= np.finfo(np.float32).max).all():
        raise ValueError("a coordinate is not finite")
    return positions
