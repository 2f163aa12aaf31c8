"""Which members must stay in one part: copies, and those that share a cell or a scaffold.

Groups are given as a number for each member, counting from zero in order of first appearance.
"""

from collections.abc import Hashable, Iterable

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph

from cochains._base.arrays import HostArray
from cochains._base.optional import require
from cochains._formats.tables.table import folded, matching_columns

from ._dataset import Dataset
from ._smiles import quiet_rdkit


def groups_of(dataset: Dataset, members: HostArray, by: str) -> HostArray:
    """By their cell in a column. An empty cell is a group of its own."""
    if folded(by) == "scaffold" and not matching_columns(dataset.table, by):
        return scaffold_groups(dataset, members)
    cells = dataset.table[by]
    return numbered(cells[row].strip() or row for row in dataset.rows[members].tolist())


def scaffold_groups(dataset: Dataset, members: HostArray) -> HostArray:
    if dataset.smiles_column is None:
        found = "XYZ files" if dataset.kind == "molecules" else dataset.kind
        raise ValueError(f"A scaffold split needs molecules with bonds, got {found}. Use random.")
    smiles = dataset.table[dataset.smiles_column]
    with quiet_rdkit():
        murcko = require("rdkit.Chem.Scaffolds.MurckoScaffold", extra="molecules")
        texts = (smiles[row].strip() for row in dataset.rows[members])
        return numbered(murcko.MurckoScaffoldSmiles(t, includeChirality=True) for t in texts)


def numbered(keys: Iterable[Hashable]) -> HostArray:
    """The groups of equal keys."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def connected(pairs: HostArray, count: int) -> HostArray:
    """The smallest groups of `count` things that keep each pair together."""
    graph = scipy.sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count))
    return np.asarray(scipy.sparse.csgraph.connected_components(graph, directed=False)[1])


def merged(first: HostArray, second: HostArray) -> HostArray:
    """The smallest groups that cut no group of either grouping."""
    offset = first.max() + 1
    found = connected(np.column_stack([first, offset + second]), offset + second.max() + 1)
    return numbered(found[first].tolist())
