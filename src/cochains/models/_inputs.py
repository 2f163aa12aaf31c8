"""A data set in a model's coordinates, cut into batches."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray, to_numpy
from cochains._complex.batching import batch
from cochains._complex.mesh import Mesh
from cochains._nn.coordinates import Coordinates
from cochains._nn.folder import Source, Trained
from cochains._nn.forms import FormEncoder
from cochains._nn.network import Network
from cochains.data import Dataset, Table
from cochains.data._molecules import MoleculeReading, listed_dataset

# Coordinates larger than this are computed for each batch instead of being kept.
_MOST_KEPT_BYTES = 2_000_000_000
_CHUNK_VERTICES = 8192


def as_dataset(data: Any, reading: MoleculeReading) -> Dataset:
    """A data set from itself, a batch, or a list or one column of meshes or of SMILES."""
    if isinstance(data, Dataset):
        return data
    if getattr(data, "ndim", 1) == 2:
        # Iterating over a data frame would give its headings.
        if data.shape[1] != 1:
            raise ValueError(f"Expected one column of SMILES or meshes, got shape {data.shape}.")
        data = np.asarray(data)[:, 0]
    if isinstance(data, str | Mapping) or not isinstance(data, Iterable):
        raise TypeError(f"Expected a list of meshes or of SMILES, got {type(data).__name__}.")
    members: list[Any] = [data] if isinstance(data, Mesh) else list(data)
    if not any(isinstance(member, Mesh) for member in members):
        return listed_dataset(members, reading)
    meshes = batch(members)
    meshes = Mesh(meshes.complex._map_tables(to_numpy), to_numpy(meshes.points).astype(np.float32))
    rows = np.arange(len(meshes))
    table = Table({"mesh": list(map(str, rows))})
    return Dataset(meshes=meshes, table=table, rows=rows, skipped={}, kind="meshes", embedded=True)


def with_source(trained: Trained, dataset: Dataset) -> Trained:
    """The model, remembering how the data that trained it was read."""
    return dataclasses.replace(trained, source=Source(dataset.conformers, dataset.smiles_column))


def reading_for(trained: Trained) -> MoleculeReading:
    """How to read molecules for this model."""
    coordinates, source = trained.coordinates, trained.source
    if coordinates.kind != "molecules" or not coordinates.positions:
        return MoleculeReading("none", coordinates.rings, source.smiles_column)
    return MoleculeReading(
        "computed" if source.conformers else "needed", coordinates.rings, source.smiles_column
    )


def members_only(dataset: Dataset) -> Dataset:
    """The data set for which a model gives one row for each member, and none for skipped rows."""
    return dataclasses.replace(dataset, skipped={})


def in_coordinates(coordinates: Coordinates, dataset: Dataset) -> Mesh:
    """The data set's batch as a model with these coordinates sees it."""
    require_compatible(coordinates, dataset)
    return coordinates(dataset.meshes, dataset.vertex_labels)


def require_compatible(coordinates: Coordinates, dataset: Dataset) -> None:
    if dataset.kind != coordinates.kind:
        raise ValueError(f"This model was trained on {coordinates.kind}, but got {dataset.kind}.")
    found = dataset.meshes.ambient_dim if dataset.embedded else 0
    if len(dataset) and coordinates.positions not in (0, found):
        remedy = {
            "molecules": "Read them with conformers.",
            "graphs": "Check the file NAME_node_attributes.txt.",
        }.get(dataset.kind, "Pad or project the points.")
        raise ValueError(
            f"This model needs {coordinates.positions} coordinates for each vertex, as in its "
            f"training data, but these data have {found}. {remedy}"
        )
    labels = dataset.vertex_labels
    if len(coordinates.vocabulary) not in (0, 0 if labels is None else labels.shape[1]):
        raise ValueError(
            f"This model needs {len(coordinates.vocabulary)} column(s) of node labels, as in its "
            "training data. Add the file NAME_node_labels.txt."
        )
    if coordinates.rings != (dataset.rings is not None):
        state = "with" if coordinates.rings else "without"
        raise ValueError(
            f"This model was trained {state} filled rings. Read the data {state} them."
        )


def spread(members: HostArray, count: int) -> HostArray:
    """At most `count` of the members, evenly spaced."""
    return members[np.linspace(0, len(members) - 1, min(count, len(members))).astype(np.int64)]


def chunks(dataset: Dataset, members: HostArray) -> list[HostArray]:
    """The members in groups whose working arrays stay in the processor's cache."""
    vertices = len(members) * dataset.meshes.complex.count(0) // max(len(dataset), 1)
    return np.array_split(members, max(1, min(len(members), -(-vertices // _CHUNK_VERTICES))))


def batches(coordinates: Coordinates, dataset: Dataset) -> Iterator[Mesh]:
    """All members in order, a chunk at a time."""
    for members in chunks(dataset, np.arange(len(dataset))):
        yield in_coordinates(coordinates, dataset[members])


def batcher(coordinates: Coordinates, network: Network, dataset: Dataset) -> Callable[[Any], Mesh]:
    """A function from members to their batch, for data that is visited again and again."""
    size = dataset.meshes.complex.count(0), network.encoder.ambient_dim
    if 4 * size[0] * size[1] > _MOST_KEPT_BYTES:
        return lambda members: in_coordinates(coordinates, dataset[members])
    points, filled = np.empty(size, np.float32), 0
    for part in batches(coordinates, dataset):
        points[filled : filled + len(part.points)] = part.points
        filled += len(part.points)
    return shared_if_useful(coordinates, network, dataset.meshes.with_points(points)).__getitem__


def shared_if_useful(coordinates: Coordinates, network: Network, meshes: Mesh) -> Mesh:
    # Only labels repeat exactly, and dropout of coordinates would tell equal simplices apart.
    is_discrete = coordinates.recipe == "given" and not coordinates.positions
    if is_discrete and isinstance(network.encoder, FormEncoder) and not network.coordinate_dropout:
        return meshes.share_equal_simplices(*(block.degree for block in network.encoder.blocks))
    return meshes
