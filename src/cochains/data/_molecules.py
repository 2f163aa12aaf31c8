"""Molecules as graphs of their heavy atoms."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.limits import refuse_above
from cochains._complex.cochain import Chain
from cochains._complex.complex import SimplicialComplex
from cochains._complex.marks import Marks, marks_on
from cochains._complex.mesh import Mesh
from cochains._complex.rows import ranges, starts_of
from cochains._formats.tables.delimited import WORKBOOKS
from cochains._formats.tables.reading import tables_in
from cochains._formats.tables.table import Table, column_named
from cochains._formats.text import suffix_of
from cochains.io import fill_cycles

from ._atoms import MAX_ATOMS, Atoms, centre_labels
from ._conformers import Placed, conformer, conformer_as_spelt
from ._dataset import Dataset, graph_batch, not_empty, readable_rows
from ._smiles import SmilesParser, find_smiles_column, holds_molecules, quiet_rdkit
from ._source import MoleculeReading, Source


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
        if reading.positions == "needed":
            raise ValueError(
                "This model was trained on positions from a file, and SMILES have none. Use a 3-D "
                "SDF or XYZ files. If computed ones will do, first read or pack the molecules "
                "with `conformers=True`."
            )
        place = computed(reading) if reading.positions == "computed" else None
        molecules = Molecules(chem, parser, place, place is not None)
        if reading.later:
            nothing = molecules.dataset(Table({}), name, reading)
            return dataclasses.replace(nothing, table=table, _is_unread=True)
        molecules.read(table[name])
    return molecules.dataset(table, name, reading)


def with_marks(dataset: Dataset) -> Dataset:
    """The same members, read again from their SMILES if they lack bond orders and stereocentres."""
    if dataset._marks or dataset.smiles_column is None:
        return dataset
    smiles = dataset.table[dataset.smiles_column]
    again = listed_dataset([smiles[row] for row in dataset.rows], MoleculeReading("none"))
    for row, reason in again.skipped.items():
        raise ValueError(f"Row {dataset.rows[row]} cannot be read again: {reason}. Pack it anew.")
    kept = "table", "rows", "skipped", "smiles_column", "member_arrays"
    return dataclasses.replace(again, **{name: getattr(dataset, name) for name in kept})


def computed(reading: MoleculeReading) -> Callable[[Any, str], Placed]:
    embed = conformer_as_spelt if reading.as_spelt else conformer
    return lambda molecule, _: embed(molecule)


class Molecules:
    """Turns rows into a data set, one molecule at a time.

    Args:
        chem: `rdkit.Chem`.
        parse: From a row's text to its molecule.
        place: From a molecule and its text to its positions; None if the features are the points.
            Either function skips the row by raising a ValueError.
        is_computed: Whether all the positions are conformers.
    """

    def __init__(
        self,
        chem: ModuleType,
        parse: Callable[[str], Any],
        place: Callable[[Any, str], Placed] | None,
        is_computed: bool,
    ) -> None:
        self._is_computed = is_computed
        self._atoms, self._parse, self._place = Atoms(chem), parse, place
        self._positions: list[Placed] = []
        self._skipped: dict[int, str] = {}

    def read(self, texts: Iterable[str]) -> None:
        for row, text in enumerate(texts):
            try:
                molecule = self._parse(text)
                refuse_above(MAX_ATOMS, molecule.GetNumAtoms(), "atoms in a molecule", "Trim it.")
                if self._place:
                    self._positions.append(self._place(molecule, text))
            except ValueError as error:
                self._skipped[row] = str(error)
            else:
                self._atoms.add(molecule)

    def forget_positions(self) -> None:
        self._place, self._positions = None, []

    def dataset(self, table: Table, smiles_column: str, reading: MoleculeReading) -> Dataset:
        rows = readable_rows(len(table), self._skipped)
        bonds, orders = self._atoms.bonds()
        labels = self._atoms.labels(bonds)
        owners = np.repeat(np.arange(len(rows)), np.array(self._atoms.sizes, np.int64))
        points = labels[:, :9]
        if self._place:
            points = np.concatenate([np.zeros((0, 3)), *(p.positions for p in self._positions)])
        meshes, chain, marks = graph_batch(points, bonds, owners, len(rows)), None, {}
        if self._place:
            meshes = meshes.with_points(points)
        if reading.rings:
            meshes, chain, labels = _fill_rings(meshes, labels, *self._atoms.rings())
        else:
            marks = self._marks(meshes.complex, bonds, orders)
        return Dataset(
            meshes=meshes,
            table=table,
            rows=rows,
            skipped=self._skipped,
            kind="molecules",
            embedded=self._place is not None,
            conformers=self._is_computed,
            vertex_labels=labels,
            smiles_column=smiles_column,
            rings=chain,
            _marks=marks,
            _canonical=not reading.as_spelt,
        )

    def _marks(
        self, complex: SimplicialComplex, bonds: HostArray, orders: HostArray
    ) -> dict[str, Marks]:
        """A row of a chain has its place in that chain as its value."""
        atoms, sizes = self._atoms.rings()
        places, sides = ranges(np.zeros_like(sizes), sizes), self._atoms.stereo.sides()
        following = np.arange(len(atoms)) - places + (places + 1) % np.repeat(sizes, sizes)
        centres = self._atoms.stereo.centres()
        tables: dict[str, Any] = {
            "bonds": (bonds, orders[:, None]),
            "rings": (np.column_stack([atoms, atoms[following]]), places[:, None]),
            "centres": (centres[:, :5], centres[:, 5:]),
            "sides": (sides[:, :3], sides[:, 3:]),
        }
        if self._positions:
            counts = [len(placed.hydrogens) for placed in self._positions]
            firsts = np.repeat(starts_of(np.array(self._atoms.sizes)), counts)
            values = np.concatenate([placed.hydrogens for placed in self._positions])
            tables["hydrogens"] = firsts[:, None], values
        return {name: marks_on(complex, *own) for name, own in tables.items()}


def _fill_rings(
    meshes: Mesh, labels: HostArray, atoms: HostArray, sizes: HostArray
) -> tuple[Mesh, Chain, HostArray]:
    ends = np.cumsum(sizes)
    filled, chain = fill_cycles(meshes, np.split(atoms, ends)[:-1])
    # Each member's centres follow its atoms.
    owners = meshes.complex.owners(0)
    order = np.argsort(np.concatenate([owners, owners[atoms[ends - 1]]]), kind="stable")
    return filled, chain, np.concatenate([labels, centre_labels(sizes)])[order]
