"""Which members belong together: by a column, by scaffold, or by being the same molecule."""

import warnings
from collections.abc import Sequence

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.optional import require
from cochains._formats.tables.table import folded, matching_columns

from ._dataset import Dataset
from ._smiles import quiet_rdkit


def groups_of(dataset: Dataset, members: HostArray, by: str) -> list[list[int]]:
    """Positions in `members`, by their cell in a column. An empty cell is a group of its own."""
    if folded(by) == "scaffold" and not matching_columns(dataset.table, by):
        return scaffold_groups(dataset, members)
    cells = dataset.table[by]
    return _grouped([cells[row].strip() or row for row in dataset.rows[members].tolist()])


def scaffold_groups(dataset: Dataset, members: HostArray) -> list[list[int]]:
    if dataset.smiles_column is None:
        found = "XYZ files" if dataset.kind == "molecules" else dataset.kind
        raise ValueError(f"A scaffold split needs molecules with bonds, got {found}. Use random.")
    smiles = dataset.table[dataset.smiles_column]
    with quiet_rdkit():
        murcko = require("rdkit.Chem.Scaffolds.MurckoScaffold", extra="molecules")
        texts = (smiles[row].strip() for row in dataset.rows[members])
        return _grouped([murcko.MurckoScaffoldSmiles(t, includeChirality=True) for t in texts])


def _grouped(keys: Sequence[object]) -> list[list[int]]:
    groups: dict[object, list[int]] = {}
    for position, key in enumerate(keys):
        groups.setdefault(key, []).append(position)
    return list(groups.values())


def warn_of_repeats(parts: Sequence[tuple[str, Dataset, HostArray]]) -> None:
    """Warn if one molecule is in two of the parts, each a name, a data set and its members."""
    if any(
        dataset.smiles_column is None or dataset.vertex_labels is None for _, dataset, _ in parts
    ):
        return
    hashes = {id(dataset): dataset for _, dataset, _ in parts}
    known = {key: _hashes(dataset) for key, dataset in hashes.items()}
    own = [known[id(dataset)][members] for _, dataset, members in parts]
    values, counts = np.unique(np.concatenate(list(map(np.unique, own))), return_counts=True)
    places: dict[str, dict[str, int]] = {}
    with quiet_rdkit() as chem:
        for (name, dataset, members), keys in zip(parts, own, strict=True):
            smiles = dataset.table[dataset.smiles_column or ""]
            for row in dataset.rows[members[np.isin(keys, values[counts > 1])]].tolist():
                molecule = chem.MolFromSmiles(smiles[row].strip())
                canonical = chem.MolToSmiles(molecule) if molecule else smiles[row]
                places.setdefault(canonical, {}).setdefault(name, row)
    if repeated := [(text, rows) for text, rows in places.items() if len(rows) > 1]:
        text, rows = repeated[0]
        where = " and ".join(f"row {row} ({name})" for name, row in rows.items())
        warnings.warn(
            f"{len(repeated):,} molecule(s) are in more than one part, which flatters the scores: "
            f'{text}, for one, is in {where}. Merge such rows, or pass `split="scaffold"`.',
            stacklevel=4,
        )


def _hashes(dataset: Dataset) -> HostArray:
    """Equal for equal molecules, and seldom for others: colour refinement, in wrapping integers."""
    assert dataset.vertex_labels is not None
    complex, odd = dataset.meshes.complex, np.uint64(0x9E3779B97F4A7C15)
    colours = (dataset.vertex_labels[:, [0, 2, 4]] @ [1, 128, 4096]).astype(np.uint64)
    tails, heads = complex.simplices(1).T
    for _ in range(3):
        mixed = (colours * odd ^ colours * odd >> np.uint64(29)) * odd
        colours = mixed * odd
        np.add.at(colours, tails, mixed[heads])
        np.add.at(colours, heads, mixed[tails])
    totals = np.zeros(len(dataset), np.uint64)
    np.add.at(totals, complex.owners(0), colours ^ colours >> np.uint64(31))
    return totals
