"""A batch of meshes beside the table that describes them."""

import dataclasses
import os
from collections.abc import Mapping
from types import EllipsisType
from typing import Any, Self

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray
from cochains._complex.batching import partition
from cochains._complex.cochain import Chain
from cochains._complex.complex import SimplicialComplex
from cochains._complex.marks import Marks, select_marks
from cochains._complex.members import Selection, member_numbers
from cochains._complex.mesh import Mesh
from cochains._complex.rows import ranges, row_ranks
from cochains._formats.tables.table import Table
from cochains._migrations.datasets import upgraded_dataset

from ._packing import save_dataset


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dataset:
    """One batch with a member for each readable row of a table.

    `dataset[indices]` is a smaller data set, cut out without a loop over its members. It shares
    the table and `skipped`, and its `rows` still point into that table.

    Attributes:
        meshes: The batch, with float32 points; float64 where they may lie far from the origin.
        table: Every row and column of the input, readable or not.
        rows: `(members,)`: the row of the table that each member came from.
        skipped: Why each of the other rows could not be read.
        kind: `"molecules"`, `"graphs"`, `"meshes"`, `"paths"`, or `"networks"` for their edges.
        embedded: Whether the points are the source's own coordinates, not encoded labels.
        conformers: Whether RDKit computed them all, in place of any that the source gives.
        vertex_labels: Integers `(vertices, c)`: the node labels of graphs, or for molecules the
            nine atom features of OGB and a tenth with bit s set for an atom in a ring of size s.
        edge_attributes: `(edges, a)`, in the order of `simplices(1)`.
        smiles_column: The column of the table that holds the molecules.
        rings: If they were asked for, a sparse 2-chain for each ring, member after member.
        simplex_arrays: By name, a dimension and an array with a row for each simplex of it.
        member_arrays: By name, an array with a row for each member.
        channels: The names of the coordinates, if the source has them.
        task: `"classification"` or `"regression"`, if the source says so of its column `label`.

    Example:
        >>> from cochains import data
        >>> molecules = data.from_smiles(["CCO", "C1C", "O"])
        >>> molecules.rows.tolist(), molecules[[0]].meshes.complex.counts
        ([0, 2], (3, 2))
    """

    meshes: Mesh
    table: Table
    rows: HostArray
    skipped: dict[int, str]
    kind: str
    embedded: bool
    conformers: bool = False
    vertex_labels: HostArray | None = None
    edge_attributes: HostArray | None = None
    smiles_column: str | None = None
    rings: Chain | None = None
    simplex_arrays: Mapping[str, tuple[int, HostArray]] = dataclasses.field(default_factory=dict)
    member_arrays: Mapping[str, HostArray] = dataclasses.field(default_factory=dict)
    channels: tuple[str, ...] = ()
    task: str | None = None
    # Of molecules: their bond orders, rings, stereochemistry and hydrogens; whether conformers
    # are canonical; and the SDF that those were computed for.
    _marks: Mapping[str, Marks] = dataclasses.field(default_factory=dict)
    _canonical: bool = False
    _origin: str | None = None
    # Whether the table's rows are yet to be read.
    _is_unread: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_marks": {name: tuple(t) for name, t in self._marks.items()}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded_dataset(state)
        vars(self).update(state, _marks={name: Marks(*t) for name, t in state["_marks"].items()})

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shape(self) -> tuple[int]:
        """`(members,)`, by which scikit-learn knows that it can index a data set."""
        return (len(self),)

    def __getitem__(self, members: Selection | tuple[Selection, EllipsisType]) -> Self:
        if isinstance(members, tuple) and len(members) == 2 and members[1] is Ellipsis:
            members = members[0]
        numbers = np.atleast_1d(member_numbers(members, len(self)))
        meshes = self.meshes[numbers]

        def cut(values: Any, dim: int) -> Any:
            if values is None:
                return None
            return values[ranges(*self.meshes.complex._spans(dim, numbers))]

        return dataclasses.replace(
            self,
            meshes=meshes,
            rows=self.rows[numbers],
            vertex_labels=cut(self.vertex_labels, 0),
            edge_attributes=cut(self.edge_attributes, 1),
            rings=self.rings and _used_rings(meshes.complex, cut(self.rings.values, 2)),
            simplex_arrays={k: (dim, cut(a, dim)) for k, (dim, a) in self.simplex_arrays.items()},
            member_arrays={name: array[numbers] for name, array in self.member_arrays.items()},
            _marks=select_marks(self._marks, self.meshes.complex, numbers),
        )

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a packed folder, all or nothing, for `load_dataset` to map into memory.

        Args:
            folder: A new or empty folder.
            overwrite: Whether a packed data set that is there already may be replaced.
        """
        save_dataset(self, folder, overwrite)

    def __repr__(self) -> str:
        return (
            f"Dataset({len(self)} {self.kind} in R^{self.meshes.ambient_dim}, "
            f"counts={self.meshes.complex.counts}, skipped={len(self.skipped)})"
        )


def reading_report(dataset: Dataset) -> dict[str, Any]:
    """The fields with which every command's JSON says what was read."""
    return {
        "rows_read": len(dataset.table),
        "rows_skipped": len(dataset.skipped),
        "skipped": [{"row": row, "reason": why} for row, why in sorted(dataset.skipped.items())],
    }


def has_gaps(dataset: Dataset) -> bool:
    """Whether it is all of its table in order, but for some skipped rows."""
    is_whole = len(dataset) + len(dataset.skipped) == len(dataset.table)
    return bool(dataset.skipped and is_whole and (np.diff(dataset.rows) > 0).all())


def listed_by_row(dataset: Dataset, results: list[Any]) -> list[Any]:
    """The members' results, with None for each skipped row."""
    by_row = dict(zip(dataset.rows.tolist(), results, strict=True))
    return list(map(by_row.get, range(len(dataset.table)))) if has_gaps(dataset) else results


def _used_rings(complex: SimplicialComplex, values: scipy.sparse.csr_array) -> Chain:
    """Drop the empty columns. Each triangle lies in one ring; a repeated member gets its own."""
    distinct, columns = row_ranks(np.column_stack([complex.owners(2), values.indices]))
    entries = values.data, columns, values.indptr
    return Chain(complex, 2, scipy.sparse.csr_array(entries, (len(columns), len(distinct))))


def graph_batch(points: HostArray, edges: HostArray, owners: HostArray, members: int) -> Mesh:
    """The batch of graphs in which every point is a vertex, isolated or not."""
    complex = SimplicialComplex(np.arange(len(points))[:, None], edges)
    return partition(Mesh(complex, points.astype(np.float32)), owners, batch_size=members)


def readable_rows(count: int, skipped: dict[int, str]) -> HostArray:
    return np.delete(np.arange(count), list(skipped))


def not_empty(dataset: Dataset) -> Dataset:
    """The data set, which must have a member."""
    if not len(dataset):
        cause = "".join(f" Row {row}: {why}" for row, why in list(dataset.skipped.items())[:1])
        raise ValueError(
            f"Expected readable {dataset.kind}, got none in {len(dataset.table)} rows.{cause}"
        )
    return dataset
