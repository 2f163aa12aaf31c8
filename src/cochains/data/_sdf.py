"""Structure-data files: molecules with positions and properties."""

import re
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any

from ._dataset import Dataset
from ._molecules import assemble, conformer, positions_of
from ._smiles import quiet_rdkit
from ._table import Table, distinct_names
from ._text import read_text

_END_OF_RECORD = re.compile(r"^\$\$\$\$.*\n?", re.MULTILINE)
_END_OF_ATOMS = re.compile(r"^M  END.*\n", re.MULTILINE)
_NO_ATOMS = "\n\n\n  0  0  0  0  0  0  0  0  0  0999 V2000\nM  END\n"


def sdf_dataset(path: Path, conformers: bool, rings: bool) -> Dataset:
    with quiet_rdkit() as chem:
        records = _records(path)
        titles, smiles, properties, molecules, flat = [], [], [], [], True
        for record in records:
            molecule = _first_molecule(chem, record)
            # A record that is no molecule still has a row, with its title and properties.
            data = molecule or _first_molecule(
                chem, _NO_ATOMS + "".join(_END_OF_ATOMS.split(record, 1)[1:])
            )
            titles.append(record.partition("\n")[0])
            properties.append(_properties(data))
            readable = molecule is not None and molecule.GetNumAtoms() > 0
            smiles.append(chem.MolToSmiles(molecule) if readable else "")
            molecules.append(molecule if readable else None)
            flat = flat and not (readable and molecule.GetConformer().Is3D())

        keys = list(dict.fromkeys(key for found in properties for key in found))
        columns = [titles, *([found.get(key, "") for found in properties] for key in keys), smiles]
        names = distinct_names(["title", *keys, "smiles"])
        table = Table(dict(zip(names, columns, strict=True)))
        place = conformer if conformers else positions_of
        dataset = assemble(chem, table, names[-1], molecules, _present, place, rings)
    if flat and not conformers:
        warnings.warn(
            f"{path} holds 2-D drawings, not 3-D positions. Ask for conformers to compute those.",
            stacklevel=3,
        )
    return dataset


def _records(path: Path) -> list[str]:
    """The text of each record. RDKit, given them all, can lose the one after a damaged one."""
    *records, rest = _END_OF_RECORD.split(re.sub(r"\r\n?", "\n", read_text(path)))
    if not rest.strip():
        return records
    if records or "M  END" not in rest:
        raise ValueError(
            f"{path} is truncated or is not an SDF: record {len(records)} does not end with a "
            "line '$$$$'. Copy the file again, or add that line."
        )
    return [rest + "\n"]


def _first_molecule(chem: ModuleType, record: str) -> Any:
    supplier = chem.SDMolSupplier()
    supplier.SetData(record + "\n$$$$\n")
    return next(supplier, None)


def _properties(molecule: Any) -> dict[str, str]:
    names = () if molecule is None else molecule.GetPropNames()
    return {name: molecule.GetProp(name) for name in names}


def _present(molecule: Any) -> Any:
    if molecule is None:
        raise ValueError("the record is damaged, has no atoms, or is not a valid molecule")
    return molecule
