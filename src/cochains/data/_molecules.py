"""Molecules as graphs of their heavy atoms."""

import itertools
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.limits import refuse_above
from cochains._base.optional import require
from cochains._complex.cochain import Chain
from cochains._complex.mesh import Mesh
from cochains.io import WORKBOOKS, Table, column_named, fill_cycles, suffix_of, tables_in

from ._atoms import MAX_ATOMS, Atoms, centre_labels
from ._dataset import Dataset, graph_batch, not_empty, readable_rows
from ._smiles import SmilesParser, find_smiles_column, holds_molecules, quiet_rdkit
from ._source import MoleculeReading, Source

# In ångström: about where two atoms that share no bond touch.
_FRAGMENT_GAP = 3.5


def read(source: Source) -> Dataset | None:
    if (table := source.table) is None:
        return None
    if suffix_of(source.path) in WORKBOOKS and not holds_molecules(table, source.smiles):
        # What comes first in a workbook may be a description of the data.
        others = itertools.islice(tables_in(source.path), 1, None)
        table = next((other for other in others if holds_molecules(other, source.smiles)), table)
    return smiles_dataset(table, source.smiles, source.molecules)


def from_smiles(smiles: Iterable[str], *, conformers: bool = False, rings: bool = False) -> Dataset:
    """A data set of these molecules, whose table has the one column `smiles`.

    Strings that are no molecule are listed in `skipped`, as are None and NaN. The options are
    those of `read_dataset`.

    Example:
        >>> from cochains import data
        >>> molecules = data.from_smiles(["CCO", "C1C"])
        >>> molecules.meshes.points.shape, molecules.skipped
        ((3, 9), {1: "'C1C' is not valid SMILES"})
    """
    return not_empty(
        listed_dataset(smiles, MoleculeReading("computed" if conformers else "given", rings))
    )


def listed_dataset(smiles: Iterable[str], reading: MoleculeReading) -> Dataset:
    if isinstance(smiles, str):
        raise TypeError(f"Expected a list of SMILES, got one string. Write [{smiles!r}].")
    if getattr(smiles, "ndim", 1) == 2:
        # Iterating over a data frame would give its headings.
        cells = np.asarray(smiles)
        if cells.shape[1] != 1:
            raise ValueError(f"Expected one column of SMILES, got shape {cells.shape}. Select it.")
        smiles = cells[:, 0]
    table = Table({"smiles": list(map(_as_text, smiles))})
    return smiles_dataset(table, "smiles", reading)


def _as_text(entry: object) -> str:
    if isinstance(entry, str):
        return str(entry)
    if str(entry) in ("None", "nan", "<NA>"):
        return ""
    raise TypeError(f"Expected each SMILES as a string, got {type(entry).__name__}.")


def smiles_dataset(table: Table, column: str | None, reading: MoleculeReading) -> Dataset:
    with quiet_rdkit() as chem:
        parser = SmilesParser(chem)
        if column is None:
            column = find_smiles_column(table, parser, reading.usual_column)
        name = column_named(table, column)
        molecules = Molecules(chem, parser, conformer if reading.must_place else None)
        molecules.read(table[name])
    return molecules.dataset(table, name, reading.rings)


class Molecules:
    """Turns rows into a data set, one molecule at a time.

    Args:
        chem: `rdkit.Chem`.
        parse: From a row's text to its molecule.
        place: From a molecule to its positions; None if the features are the points. Either
            function skips the row by raising a ValueError.
    """

    def __init__(
        self,
        chem: ModuleType,
        parse: Callable[[str], Any],
        place: Callable[[Any], HostArray] | None,
    ) -> None:
        self._atoms, self._parse, self._place = Atoms(chem), parse, place
        self._positions: list[HostArray] = []
        self._skipped: dict[int, str] = {}

    def read(self, texts: Iterable[str]) -> None:
        for row, text in enumerate(texts):
            try:
                molecule = self._parse(text)
                refuse_above(MAX_ATOMS, molecule.GetNumAtoms(), "atoms in a molecule", "Trim it.")
                if self._place:
                    self._positions.append(self._place(molecule))
            except ValueError as error:
                self._skipped[row] = str(error)
            else:
                self._atoms.add(molecule)

    def forget_positions(self) -> None:
        self._place, self._positions = None, []

    def dataset(self, table: Table, smiles_column: str, rings: bool) -> Dataset:
        rows = readable_rows(len(table), self._skipped)
        bonds = self._atoms.bonds()
        labels = self._atoms.labels(bonds)
        owners = np.repeat(np.arange(len(rows)), np.array(self._atoms.sizes, np.int64))
        points = (
            np.concatenate([np.zeros((0, 3)), *self._positions]) if self._place else labels[:, :9]
        )
        meshes, chain = graph_batch(points, bonds, owners, len(rows)), None
        if rings:
            meshes, chain, labels = _fill_rings(meshes, labels, *self._atoms.rings())
        return Dataset(
            meshes=meshes,
            table=table,
            rows=rows,
            skipped=self._skipped,
            kind="molecules",
            embedded=self._place is not None,
            conformers=self._place is conformer,
            vertex_labels=labels,
            smiles_column=smiles_column,
            rings=chain,
        )


def _fill_rings(
    meshes: Mesh, labels: HostArray, atoms: HostArray, sizes: HostArray
) -> tuple[Mesh, Chain, HostArray]:
    ends = np.cumsum(sizes)
    filled, chain = fill_cycles(meshes, np.split(atoms, ends)[:-1])
    # Each member's centres follow its atoms.
    owners = meshes.complex.owners(0)
    order = np.argsort(np.concatenate([owners, owners[atoms[ends - 1]]]), kind="stable")
    return filled, chain, np.concatenate([labels, centre_labels(sizes)])[order]


def conformer(molecule: Any) -> HostArray:
    """Positions by ETKDG (Riniker and Landrum, 2015), the same on every run."""
    geometry = require("rdkit.Chem.rdDistGeom", extra="molecules")
    chem = require("rdkit.Chem", extra="molecules")
    whole = chem.AddHs(molecule)
    options = geometry.ETKDGv3()
    options.randomSeed, options.maxIterations = 1, 20
    for options.useRandomCoords in (False, True):
        try:
            if geometry.EmbedMolecule(whole, options) >= 0:
                positions = positions_of(whole)[: molecule.GetNumAtoms()]
                return _set_apart(positions, chem.GetMolFrags(molecule))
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


def positions_of(molecule: Any) -> HostArray:
    positions = np.asarray(molecule.GetConformer().GetPositions())
    if not (np.abs(positions) <= np.finfo(np.float32).max).all():
        raise ValueError("a coordinate is not finite")
    return positions
