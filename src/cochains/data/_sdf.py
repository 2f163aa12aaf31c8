"""Molecules with the positions and the properties that an SDF gives them."""

import dataclasses
import warnings
from typing import Any

import numpy as np

from cochains._formats.molecules.sdf import SDF_SUFFIXES, SdfRecord, read_sdf
from cochains._formats.tables.table import Table, distinct_names

from ._conformers import Placed, as_in_file
from ._dataset import Dataset
from ._molecules import Molecules, computed
from ._smiles import quiet_rdkit
from ._source import MoleculeReading, Source, joined
from ._stereo import canonical_smiles, forget_lone_centres


def read(source: Source) -> Dataset | None:
    """The coordinates of a 2-D drawing say nothing of a molecule's shape, and are never used."""
    files = {file: read_sdf(file) for file in source.files(SDF_SUFFIXES)}
    if not files:
        return None
    blocks = [record.block for records in files.values() for record in records]
    positions = source.molecules.positions
    molecules, smiles, is_flat = _parsed(blocks, positions, source.molecules)
    if positions == "given" and 0 < 2 * sum(is_flat) < len(is_flat):
        positions = "needed"
        molecules, smiles, is_flat = _parsed(blocks, positions, source.molecules)
    if positions == "given" and any(is_flat):
        molecules.forget_positions()
        warnings.warn(
            f"{sum(is_flat):,} of the {len(is_flat):,} molecules in {source.path} are 2-D "
            "drawings, so no positions are used. `conformers=True` computes some.",
            stacklevel=4,
        )
    table = joined({file: _table(records) for file, records in files.items()}, source.path)
    name = distinct_names([*table.columns, "smiles"])[-1]
    columns = {column: table[column] for column in table.columns} | {name: smiles}
    dataset = molecules.dataset(Table(columns), name, source.molecules)
    return dataclasses.replace(dataset, _origin=str(source.path)) if dataset.conformers else dataset


def _parsed(
    blocks: list[str], positions: str, reading: MoleculeReading
) -> tuple[Molecules, list[str], list[bool]]:
    """The molecules, the SMILES of each record, and which of the readable ones are drawings."""
    smiles: list[str] = []
    is_flat: list[bool] = []

    def parse(block: str) -> Any:
        molecule = chem.MolFromMolBlock(block)
        if molecule is None or not molecule.GetNumAtoms():
            smiles.append("")
            raise ValueError("the record is damaged, has no atoms, or is not a valid molecule")
        smiles.append(canonical_smiles(chem, forget_lone_centres(chem, molecule)))
        is_flat.append(_is_drawing(molecule))
        return molecule

    def place(molecule: Any, block: str) -> Placed:
        if positions == "computed":
            return computed(reading)(molecule, block)
        if positions == "needed" and _is_drawing(molecule):
            raise ValueError("it is a 2-D drawing, where positions in space are needed")
        whole = chem.MolFromMolBlock(block, sanitize=reading.hydrogens, removeHs=False)
        whole = chem.AddHs(whole, addCoords=True) if reading.hydrogens else whole
        return as_in_file(molecule, whole)

    with quiet_rdkit() as chem:
        placing = None if positions == "none" else place
        molecules = Molecules(chem, parse, placing, positions == "computed")
        molecules.read(blocks)
    return molecules, smiles, is_flat


def _is_drawing(molecule: Any) -> bool:
    """Whether it is marked as flat, or has all its atoms in one place."""
    shape = molecule.GetConformer()
    is_heap = molecule.GetNumAtoms() > 1 and not np.ptp(shape.GetPositions(), axis=0).any()
    return is_heap or not shape.Is3D()


def _table(records: list[SdfRecord]) -> Table:
    names = list(dict.fromkeys(name for record in records for name in record.properties))
    # A property keeps its name, so it is our own column that gets numbered.
    title = distinct_names([*names, "title"])[-1]
    columns = {name: [record.properties.get(name, "") for record in records] for name in names}
    return Table({title: [record.title for record in records]} | columns)
