"""The message-passing baselines: PyG's GAT and GIN layers."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv, GINConv

from benchmarks.models.graphs import Graphs

LAYERS = {"gat": 3, "gin": 5}
HEADS = 4


@dataclass(frozen=True)
class Batch:
    """Some graphs as one, with nodes numbered from 0."""

    kinds: Tensor  # (nodes,)
    coordinates: Tensor  # (nodes, n)
    edges: Tensor  # (2, directed edges): sources, then targets
    owners: Tensor  # (nodes,): the graph of each
    sizes: Tensor  # (graphs, 1)


def _ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`start, …, start + count - 1` for each pair, joined."""
    return np.arange(counts.sum()) + np.repeat(starts - counts.cumsum() + counts, counts)


def gather(graphs: Graphs, rows: np.ndarray) -> Batch:
    """Slice a batch out of the packed arrays, with no loop over its graphs."""
    sizes = graphs.node_starts[rows + 1] - graphs.node_starts[rows]
    nodes = _ranges(graphs.node_starts[rows], sizes)
    degrees = graphs.edge_starts[nodes + 1] - graphs.edge_starts[nodes]
    targets = np.repeat(np.arange(len(nodes)), degrees)
    sources = graphs.neighbours[_ranges(graphs.edge_starts[nodes], degrees)]
    return Batch(
        torch.from_numpy(graphs.kinds[nodes]),
        torch.from_numpy(graphs.coordinates[nodes]),
        torch.from_numpy(np.stack([sources - nodes[targets] + targets, targets])),
        torch.from_numpy(np.repeat(np.arange(len(rows)), sizes)),
        torch.from_numpy(sizes)[:, None],
    )


def _sum_into(count: int, index: Tensor, values: Tensor) -> Tensor:
    return values.new_zeros(count, values.shape[1]).index_add_(0, index, values)


def _layer(model: str, width: int) -> nn.Module:
    if model == "gat":
        return GATConv(width, width // HEADS, heads=HEADS, bias=False)
    mlp = [nn.Linear(width, width), nn.BatchNorm1d(width), nn.ReLU(inplace=True)]
    return GINConv(nn.Sequential(*mlp, nn.Linear(width, width, bias=False)))


class Network(nn.Module):
    """Embedding, residual layers with batch normalisation, pooling, and a two-layer head."""

    def __init__(
        self,
        model: str,
        graphs: Graphs,
        *,
        attributes: bool,
        width: int,
        pooling: str,
        dropout: float,
    ) -> None:
        super().__init__()
        self.pooling = pooling
        self.typical_size = float(np.diff(graphs.node_starts).mean())
        self.kind_features = torch.from_numpy(graphs.kind_features)
        # A linear map of one-hot features is OGB's sum of one embedding for each feature.
        self.embed = nn.Linear(self.kind_features.shape[1], width, bias=False)
        self.embed_attributes = None
        if attributes:
            n = graphs.coordinates.shape[1]
            self.embed_attributes = nn.Sequential(nn.BatchNorm1d(n), nn.Linear(n, width))
        depth = LAYERS[model]
        self.layers = nn.ModuleList(_layer(model, width) for _ in range(depth))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(depth))
        self.head = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(width, graphs.labels.shape[1]),
        )

    def forward(self, batch: Batch) -> Tensor:
        h, x = self.embed(self.kind_features).index_select(0, batch.kinds), batch.coordinates
        if self.embed_attributes:
            h = h + self.embed_attributes(x)
        for layer, norm in zip(self.layers, self.norms, strict=True):
            h = h + norm(layer(h, batch.edges)).relu_()
        total = _sum_into(len(batch.sizes), batch.owners, h)
        return self.head(total / (batch.sizes if self.pooling == "mean" else self.typical_size))
