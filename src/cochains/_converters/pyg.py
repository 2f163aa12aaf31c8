"""To and from PyTorch Geometric."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cochains._base.arrays import Array, HostArray, to_numpy
from cochains._base.checks import instance
from cochains._base.optional import require
from cochains._complex.batching import batch, partition, vertex_points
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex
from cochains._complex.curved import require_straight
from cochains._complex.mesh import Mesh
from cochains._complex.rows import starts_of

from .values import cochain_on, machine_numbers, proper_rows

if TYPE_CHECKING:
    from torch_geometric.data import Data, Dataset

_TABLES = {"edge_index": 1, "face": 2}
_MATRICES = ("adj_t", "adj")


def from_pyg(data: "Data | Dataset | Sequence[Data]", *, points: str | None = None) -> Mesh:
    """The mesh of a PyG `Data`, or the batch of a `Batch`, a data set or a list of `Data`.

    Every node is a vertex. The simplices are those of `face` and `edge_index`, or of the
    matrix `adj_t` or `adj` that stands in for it. Of an edge listed in both directions the
    first wins, and self-loops are dropped with a warning.

    Args:
        data: Homogeneous graphs or meshes.
        points: The node attribute that holds the coordinates: `"pos"` if there is one and else
            `"x"`, by default. The tensor keeps its dtype, device and gradient.

    Examples:
        >>> import torch
        >>> from torch_geometric.data import Data
        >>> from cochains import io
        >>> io.from_pyg(Data(pos=torch.eye(3), edge_index=torch.tensor([[0, 1, 1], [1, 0, 2]])))
        Mesh(counts=(3, 2), ambient_dim=3, Torch float32)
    """
    pyg = require("torch_geometric.data", extra="pyg")
    if isinstance(data, pyg.Dataset | list | tuple):
        graphs = [instance(graph, pyg.Data, "every member") for graph in data]
        if len({frozenset({*_TABLES, *_MATRICES} & {*graph.keys()}) for graph in graphs}) > 1:
            # PyG would collate only the attributes of the first.
            return batch([from_pyg(graph, points=points) for graph in graphs])
        data = _collated(pyg, graphs)
    if not isinstance(data, pyg.Data):
        raise TypeError(
            f"Expected a PyG Data, Batch or data set of homogeneous graphs, got "
            f"{type(data).__name__}."
        )
    name = points or ("pos" if "pos" in data else "x")
    if name not in data:
        raise ValueError(
            f"Expected coordinates in the attribute {name!r}, but there are only "
            f"{sorted(data.keys())}. Name one with `points=`, or add node features."
        )
    coordinates = data[name][:, None] if data[name].ndim == 1 else data[name]
    if len(coordinates) != data.num_nodes:
        raise ValueError(
            f"Expected {data.num_nodes} rows in {name!r}, one a node, got {len(coordinates)}."
        )
    tables = [np.arange(len(coordinates))[:, None]]
    tables += [to_numpy(data[key]).T for key in _TABLES if key in data]
    if "edge_index" not in data:
        tables += [_edges(data[key], key, len(coordinates)) for key in _MATRICES if key in data]
    tables = list(map(proper_rows, tables))
    mesh = Mesh(SimplicialComplex(*tables), coordinates)
    if data.batch is None:
        return mesh
    return partition(mesh, data.batch, batch_size=getattr(data, "num_graphs", None))


def _edges(matrix: Any, key: str, nodes: int) -> HostArray:
    """The entries of a dense or sparse adjacency matrix, in the order of a sorted `edge_index`."""
    if hasattr(matrix, "coo"):
        shape, ends = matrix.sizes(), matrix.coo()
    elif hasattr(matrix, "to_sparse_coo"):
        shape, ends = matrix.shape, matrix.detach().to_sparse_coo().coalesce().indices()
    else:
        shape, ends = matrix.shape, matrix.nonzero()
    if tuple(shape[:2]) != (nodes, nodes):
        raise ValueError(
            f"Expected {key!r} of shape ({nodes}, {nodes}), got {tuple(shape)}. Convert graphs "
            "with dense matrices one at a time, and `batch` the meshes."
        )
    tails, heads = (to_numpy(ends[axis]) for axis in ((1, 0) if key == "adj_t" else (0, 1)))
    return np.stack([tails, heads], axis=1)[np.lexsort((heads, tails))]


def _collated(pyg: Any, graphs: list[Any]) -> Any:
    if not graphs:
        raise ValueError("Expected at least one graph, got none.")
    return pyg.Batch.from_data_list(graphs)


def to_pyg(
    mesh: Mesh, *, x: Cochain | Array | None = None, edge_attr: Cochain | Array | None = None
) -> "Data":
    """A PyG `Data` with `pos`, `edge_index` and any `face`; a `Batch` for a batch.

    Nodes are the vertices in ascending order. Edge `i` is column `2i` of `edge_index`, and its
    reverse is column `2i + 1`. Tensors keep their gradient, and other floats their precision.

    Args:
        mesh: Of dimension at most 2, on any backend.
        x: A 0-cochain, or an array with a row for each vertex.
        edge_attr: A 1-cochain such as an integration matrix, which changes sign on the reversed
            edges; or an array with a row for each edge, which is the same in both directions.

    Examples:
        >>> from cochains import io
        >>> edge = cc.Mesh([[0, 1]], np.eye(2))
        >>> graph = io.to_pyg(edge, edge_attr=cc.Cochain(edge, 1, [7]))
        >>> graph.edge_index.tolist(), graph.edge_attr.tolist()
        ([[0, 1], [1, 0]], [7, -7])
    """
    pyg, torch = require("torch_geometric.data", extra="pyg"), require("torch", extra="pyg")
    require_straight(mesh, "PyG")
    complex = instance(mesh, Mesh, "mesh").complex
    if complex.dim > 2:
        raise ValueError(f"Expected a mesh of dimension at most 2 for PyG, got {complex.dim}.")

    def tensor(values: Array) -> Any:
        if isinstance(values, torch.Tensor):
            return values
        device = mesh.points.device if isinstance(mesh.points, torch.Tensor) else None
        return torch.as_tensor(np.array(machine_numbers(values), order="C"), device=device)

    def split(values: Any, k: int, axis: int = 0) -> Any:
        return values.split((sizes[k] * (2 if k == 1 else 1)).tolist(), dim=axis)

    members = 1 if complex.batch_size is None else complex.batch_size
    sizes = [np.bincount(complex.owners(k), minlength=members) for k in range(3)]
    fields = {"pos": split(tensor(vertex_points(mesh)), 0)}
    for key, k in _TABLES.items():
        rows = complex.vertices.searchsorted(complex.simplices(k))
        rows -= starts_of(sizes[0])[complex.owners(k), None]
        if k == 1:
            rows = np.stack([rows, rows[:, ::-1]], axis=1).reshape(-1, 2)
        if k == 1 or len(rows):
            fields[key] = split(tensor(rows.T), k, axis=1)
    if x is not None:
        fields["x"] = split(tensor(_values(complex, x, 0, "x")), 0)
    if edge_attr is not None:
        forward = tensor(_values(complex, edge_attr, 1, "edge_attr"))
        backward = tensor((-edge_attr).values) if isinstance(edge_attr, Cochain) else forward
        fields["edge_attr"] = split(torch.stack([forward, backward], dim=1).flatten(0, 1), 1)
    graphs = [pyg.Data(**{key: parts[i] for key, parts in fields.items()}) for i in range(members)]
    return graphs[0] if complex.batch_size is None else _collated(pyg, graphs)


def _values(complex: SimplicialComplex, given: Any, degree: int, name: str) -> Array:
    if not isinstance(given, Cochain):
        return Cochain(complex, degree, given).values
    if given.degree != degree:
        raise ValueError(f"Expected {name} of degree {degree}, got {given.degree}.")
    return cochain_on(complex, given, name, degree).values
