"""Structure-data files: molecules with positions and properties."""

import re
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray

from ._dataset import Dataset
from ._molecules import MoleculeReading, Molecules, conformer, positions_of
from ._smiles import quiet_rdkit
from ._table import Table, distinct_names
from ._text import read_text

_END_OF_RECORD = re.compile(r"^\$\$\$\$.*\n?", re.MULTILINE)
_END_OF_ATOMS = re.compile(r"^M  END.*\n", re.MULTILINE)
_NO_ATOMS = "\n\n\n  0  0  0  0  0  0  0  0  0  0999 V2000\nM  END\n"


def sdf_dataset(path: Path, reading: MoleculeReading) -> Dataset:
    """The coordinates of a 2-D drawing say nothing of a molecule's shape, and are never used."""
    places = {"given": positions_of, "needed": _given_or_computed, "computed": conformer}
    with quiet_rdkit() as chem:
        parser = _RecordParser(chem)
        molecules = Molecules(chem, parser, places.get(reading.positions))
        molecules.read(_records(path))
    found = f"{parser.drawings:,} of the {parser.drawings + parser.solids:,} molecules in {path}"
    if reading.positions == "given" and parser.drawings:
        if parser.solids > parser.drawings:
            return sdf_dataset(path, reading._replace(positions="needed"))
        molecules.forget_positions()
        message = f"{found} are 2-D drawings, so no positions are used. --conformers computes some."
        warnings.warn(message, stacklevel=4)
    if reading.positions == "needed" and parser.drawings:
        warnings.warn(f"{found} are 2-D drawings, and get computed conformers.", stacklevel=4)
    table = parser.table()
    return molecules.dataset(table, table.columns[-1], reading.rings)


def _is_drawing(molecule: Any) -> bool:
    """Whether it is marked as flat, or has all its atoms in one place."""
    shape = molecule.GetConformer()
    is_heap = molecule.GetNumAtoms() > 1 and not np.ptp(shape.GetPositions(), axis=0).any()
    return is_heap or not shape.Is3D()


def _given_or_computed(molecule: Any) -> HostArray:
    return conformer(molecule) if _is_drawing(molecule) else positions_of(molecule)


class _RecordParser:
    """Gives each record's molecule, and keeps a row of the table even if there is none."""

    def __init__(self, chem: ModuleType) -> None:
        self._chem = chem
        self._titles: list[str] = []
        self._smiles: list[str] = []
        self._properties: list[dict[str, str]] = []
        self.drawings = self.solids = 0

    def __call__(self, record: str) -> Any:
        molecule = self._molecule(record)
        readable = molecule is not None and molecule.GetNumAtoms() > 0
        self._titles.append(record.partition("\n")[0])
        self._properties.append(self._data_items(molecule, record))
        self._smiles.append(self._chem.MolToSmiles(molecule) if readable else "")
        if not readable:
            raise ValueError("the record is damaged, has no atoms, or is not a valid molecule")
        is_drawing = _is_drawing(molecule)
        self.drawings += is_drawing
        self.solids += not is_drawing
        return molecule

    def table(self) -> Table:
        keys = list(dict.fromkeys(key for items in self._properties for key in items))
        data = ([items.get(key, "") for items in self._properties] for key in keys)
        # A property keeps its name, so it is one of our two columns that gets numbered.
        *names, title, smiles = distinct_names([*keys, "title", "smiles"])
        columns = dict(zip(names, data, strict=True))
        return Table({title: self._titles} | columns | {smiles: self._smiles})

    def _molecule(self, record: str) -> Any:
        supplier = self._chem.SDMolSupplier()
        supplier.SetData(record + "$$$$\n")
        return next(supplier, None)

    def _data_items(self, molecule: Any, record: str) -> dict[str, str]:
        if molecule is None:
            molecule = self._molecule(_NO_ATOMS + "".join(_END_OF_ATOMS.split(record, 1)[1:]))
        names = () if molecule is None else molecule.GetPropNames()
        return {name: molecule.GetProp(name) for name in names}


def _records(path: Path) -> list[str]:
    """The text of each record. RDKit, given them all, can lose the one after a damaged one."""
    *records, rest = _END_OF_RECORD.split(re.sub(r"\r\n?", "\n", read_text(path)))
    if not rest.strip():
        if not records:
            raise ValueError(f"Expected molecules in {path}, but it is empty.")
        return records
    if records or "M  END" not in rest:
        raise ValueError(
            f"{path} is truncated or is not an SDF: record {len(records)} does not end with a "
            "line '$$$$'. Copy the file again, or add that line."
        )
    return [rest + "\n"]
