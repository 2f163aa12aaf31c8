"""Networks: a table with a row for each edge, from its `source` to its `target`.

Each row is a member, so that splits, weights and results go by edge. A member is one point, whose
coordinates are the numbers of the edge's two nodes. The network itself is the whole table.
"""

import contextlib
import functools
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._formats.graphs.edge_lists import vertex_names, warn_of_lookalikes
from cochains._formats.tables.table import Table, column_named, folded

from ._dataset import Dataset, graph_batch
from ._inputs import column_values
from ._labels import Labels
from ._smiles import holds_molecules
from ._source import Source

ENDS = ("source", "target")
_OTHER_ENDS = (("from", "to"), ("src", "dst"), ("origin", "destination"))


def read(source: Source) -> Dataset | None:
    """A table with the columns `source` and `target`, and no SMILES."""
    table, has_labels_in_end = source.table, "target" in map(folded, source.targets)
    if table is None or source.smiles is not None or has_labels_in_end:
        return None
    if not is_network(table):
        for ends in (ends for ends in _OTHER_ENDS if is_network(table, ends)):
            raise ValueError(
                f"Expected SMILES, or a network's columns source and target, in {source.path}. If "
                f"{ends[0]!r} and {ends[1]!r} hold the ends of edges, rename them so."
            )
        return None
    for name in filter(table.__contains__, source.targets):
        measurements(table, name, ())
    warn_of_lookalikes(_names_of(table).tolist(), source.path)
    return network_dataset(table)


def is_network(table: Table, ends: tuple[str, str] = ENDS) -> bool:
    if not all(name in table for name in ends) or "smiles" in table:
        return False
    # The ends are not asked, since names of nodes such as CO and CCC are valid SMILES.
    others = {name: table[name] for name in table.columns if folded(name) not in ends}
    with contextlib.suppress(ModuleNotFoundError):
        return not holds_molecules(Table(others), None)
    return True


def network_dataset(table: Table) -> Dataset:
    rows = np.arange(len(table))
    return Dataset(
        meshes=graph_batch(ends_of(table), np.zeros((0, 2), np.int64), rows, len(rows)),
        table=table,
        rows=rows,
        skipped={},
        kind="networks",
        embedded=False,
    )


@functools.lru_cache(maxsize=1)
def ends_of(table: Table) -> HostArray:
    """`(rows, 2)`: the numbers of each edge's nodes, which follow the order of their names."""
    return np.unique(_names_of(table), return_inverse=True)[1].reshape(-1, 2)


def _names_of(table: Table) -> HostArray:
    cells = [[cell.strip() for cell in table[name]] for name in ENDS]
    meant = vertex_names({*cells[0], *cells[1]})
    names = np.array([[meant[cell] for cell in own] for own in cells], str).T
    for row, end in np.argwhere(names == "")[:1].tolist():
        raise ValueError(
            f"Expected the name of a node in column {ENDS[end]!r} of row {row}, got "
            f"{cells[end][row]!r}. Name the node, or remove the row."
        )
    return names


class Measurements(NamedTuple):
    """The numbers in a network's table, with NaN for a blank."""

    ends: HostArray
    flows: HostArray
    inputs: HostArray


@functools.lru_cache(maxsize=1)
def measurements(table: Table, flow: str, inputs: tuple[str, ...]) -> Measurements:
    edges = network_dataset(table)
    labels = Labels(edges, column_named(table, flow), "regression")
    flows = np.where(labels.bounds(), np.nan, labels.numbers())
    if np.isnan(flows).all():
        raise ValueError(
            f"Expected a measured flow in column {flow!r}, got none in {len(table):,} rows. The "
            "blanks are filled in from the flows that the table holds."
        )
    columns = np.reshape([column_values(edges, name) for name in inputs], (-1, len(table))).T
    return Measurements(ends_of(table), flows, np.where(np.isfinite(columns), columns, np.nan))
