"""A data set in a model's coordinates, cut into batches."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.batching import batch
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._formats.paths.arrays import Layout, array_paths
from cochains._formats.paths.samples import TimedPaths
from cochains._formats.tables.table import folded, listing
from cochains._nn.interfaces import Recipe
from cochains._nn.network import Network
from cochains._nn.trained import Trained
from cochains.data import Dataset, Table, path_dataset
from cochains.data._fields import Field, with_fields
from cochains.data._inputs import with_inputs
from cochains.data._meshes import narrowed
from cochains.data._molecules import listed_dataset
from cochains.data._networks import ENDS, is_network, network_dataset
from cochains.data._part_targets import fitting_degree, labels_of
from cochains.data._source import MoleculeReading

Members = Dataset | Mesh | TimedPaths | Iterable[object]
"""A data set, a batch, or a list, array or frame of SMILES, meshes or paths."""

# Coordinates larger than this are computed for each batch instead of being kept.
_MOST_KEPT_BYTES = 2_000_000_000
_CHUNK_VERTICES = 8192


def as_dataset(
    data: Any, reading: MoleculeReading, inputs: tuple[str, ...] = (), layout: Layout | None = None
) -> Dataset:
    """A data set from itself, a batch, or a list or one column of meshes, SMILES or paths.

    With `inputs`, it is from a frame or a dictionary that has those columns too.
    """
    if isinstance(data, Dataset):
        return with_inputs(data, inputs)
    if (table := _edge_table(data)) is not None:
        return with_inputs(network_dataset(table), inputs)
    if inputs:
        return with_inputs(_with_columns(data, reading, inputs, layout), inputs)
    if isinstance(data, TimedPaths):
        return path_dataset(data)
    if isinstance(data, str | Mapping) or not isinstance(data, Iterable):
        raise TypeError(f"Expected a list of meshes, SMILES or paths, got {type(data).__name__}.")
    members: list[Any] = [data] if isinstance(data, Mesh) else _entries(data)
    if not any(isinstance(member, Mesh) for member in members):
        if any(isinstance(m, Sized) and not isinstance(m, str | bytes) for m in members):
            return path_dataset(array_paths(members, layout or Layout()))
        return listed_dataset(members, reading)
    meshes = narrowed(batch(members))
    rows = np.arange(len(meshes))
    table = Table({"mesh": list(map(str, rows))})
    return Dataset(meshes=meshes, table=table, rows=rows, skipped={}, kind="meshes", embedded=True)


def _column_names(frame: Any) -> list[Any]:
    return list(frame.keys()) if hasattr(frame, "keys") and getattr(frame, "ndim", 2) == 2 else []


def _edge_table(frame: Any) -> Table | None:
    """A frame or a dictionary as a table, if it is that of a network."""
    names = _column_names(frame)
    if not set(ENDS) <= {folded(str(name)) for name in names}:
        return None
    columns = {str(name): _entries(frame[name]) for name in names}
    table = Table({n: ["" if c is None else str(c) for c in own] for n, own in columns.items()})
    return table if is_network(table) else None


def _with_columns(
    frame: Any, reading: MoleculeReading, inputs: tuple[str, ...], layout: Layout | None
) -> Dataset:
    names = _column_names(frame)
    others = [name for name in names if name not in inputs]
    usual = [
        name for name in others if str(name).lower() == "smiles" or name == reading.usual_column
    ]
    if not set(inputs) <= set(names) or len(usual or others) != 1:
        raise ValueError(
            f"Expected a data frame or a dictionary with the `inputs` {listing(inputs)} and one "
            f"more column, of SMILES, meshes or paths, got the columns {names}."
        )
    dataset = as_dataset(frame[(usual or others)[0]], reading, (), layout)
    columns = {name: dataset.table[name] for name in dataset.table.columns}
    for name in inputs:
        cells = list(frame[name])
        if cells and (isinstance(cells[0], Cochain) or np.ndim(cells[0])):
            dataset = with_fields(dataset, {name: _field(dataset, name, cells)})
        else:
            columns[name] = list(map(str, cells))
    return dataclasses.replace(dataset, table=Table(columns))


def _field(dataset: Dataset, name: str, arrays: list[Any]) -> Field:
    if dataset.kind != "meshes":
        raise ValueError(f"Expected one number as {name!r} for each of the {dataset.kind}.")
    degree, misfits = fitting_degree(dataset, arrays, f"values of {name!r}")
    for member, reason in misfits.items():
        raise ValueError(f"Expected inputs that fit mesh {member}, but {reason}.")
    return degree, np.concatenate(list(map(labels_of, arrays))).astype(np.float64)


def _entries(data: Any) -> list[Any]:
    """One entry for each row, also of a table with one column."""
    if hasattr(data, "isna"):
        data = data.astype(object).where(data.notna(), None)
    # Iterating over a data frame would give its headings.
    rows = list(np.asarray(data) if getattr(data, "ndim", 1) == 2 else data)
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return rows
    wide = next((row for row in rows if len(row) != 1), None)
    if wide is None:
        return [cell for (cell,) in rows]
    if hasattr(data, "columns") or any(isinstance(cell, str | Mesh) for cell in wide):
        raise ValueError(
            f"Expected one column of SMILES, meshes or paths, got {len(wide)}. Select it, or give "
            "rows that are series of numbers as an array."
        )
    return rows


def reading_for(trained: Trained) -> MoleculeReading:
    """How to read molecules for this model."""
    (is_placed, rings), source = trained.recipe.molecules, trained.source
    if not is_placed:
        return MoleculeReading("none", rings, source.smiles_column)
    positions: Any = "computed" if source.conformers else "needed"
    more = trained.recipe.needs_hydrogens, not source.canonical
    return MoleculeReading(positions, rings, source.smiles_column, *more)


def require_compatible(recipe: Recipe, dataset: Dataset) -> None:
    if dataset.kind != recipe.kind:
        raise ValueError(f"This model was trained on {recipe.kind}, but got {dataset.kind}.")
    recipe.check(dataset)


def spread(members: HostArray, count: int) -> HostArray:
    """At most `count` of the members, evenly spaced."""
    return members[np.linspace(0, len(members) - 1, min(count, len(members))).astype(np.int64)]


def chunk_size(dataset: Dataset) -> int:
    """How many members at most have working arrays that stay in the processor's cache."""
    if dataset.kind == "networks":
        # One solve gives all the edges.
        return max(1, len(dataset))
    return max(1, _CHUNK_VERTICES * len(dataset) // max(dataset.meshes.complex.count(0), 1))


def chunks(dataset: Dataset, members: HostArray) -> list[HostArray]:
    return np.array_split(members, max(1, -(-len(members) // chunk_size(dataset))))


def batches(recipe: Recipe, dataset: Dataset) -> Iterator[Mesh]:
    """All members in order, a chunk at a time."""
    return (recipe(dataset[members]) for members in chunks(dataset, np.arange(len(dataset))))


def all_coordinates(recipe: Recipe, dataset: Dataset) -> Mesh | None:
    """The whole batch, for data that is visited again and again, unless it is too large."""
    first, *rest = chunks(dataset, np.arange(len(dataset)))
    start = recipe(part := dataset[first])
    if start.points.nbytes * len(dataset) > _MOST_KEPT_BYTES * len(first):
        return None
    parts = itertools.chain([start], (recipe(dataset[members]) for members in rest))
    if start.complex is not part.meshes.complex or start.attachments:
        return batch(parts)
    # Filled in place, which takes half the memory of joining.
    points, filled = np.empty((len(dataset.meshes.points), start.ambient_dim), np.float32), 0
    for meshes in parts:
        points[filled : filled + len(meshes.points)] = meshes.points
        filled += len(meshes.points)
    return dataset.meshes.with_points(points)


def at_rest(recipe: Recipe, network: Network, meshes: Mesh) -> Mesh:
    """A batch whose points will not move, with the work done that depends on them alone."""
    degrees = network.encoder.shareable if recipe.is_discrete else ()
    return network.encoder.at_rest(meshes.share_equal_simplices(*degrees) if degrees else meshes)
