"""The message-passing baselines: PyG's GCN, GAT and GIN layers, and EGNN."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv, GCNConv, GINConv

from benchmarks.models.graphs import Graphs

LAYERS = {"gcn": 3, "gat": 3, "gin": 5, "egnn": 3}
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


class EGNNLayer(nn.Module):
    """Equations 3 to 6 of Satorras, Hoogeboom and Welling (2021), on the graph's own edges.

    mᵢⱼ = φₑ(hᵢ, hⱼ, ‖xᵢ − xⱼ‖²),  xᵢ ← xᵢ + meanⱼ (xᵢ − xⱼ) φₓ(mᵢⱼ),  hᵢ ← φₕ(hᵢ, Σⱼ mᵢⱼ).

    Node attributes can lie far apart (atomic numbers), so φₑ starts with log(1 + ·) of the
    squared distance and φₓ is bounded. The last layer's coordinates would go unused.
    """

    def __init__(self, width: int, *, moves: bool) -> None:
        super().__init__()
        message = width // 2
        # φₑ's first linear map is split by argument, so that most of it runs once per node.
        self.own, self.other = nn.Linear(width, message), nn.Linear(width, message, bias=False)
        self.distance = nn.Linear(1, message, bias=False)
        self.edge = nn.Sequential(nn.SiLU(), nn.Linear(message, message), nn.SiLU())
        self.node = nn.Sequential(
            nn.Linear(width + message, width), nn.SiLU(), nn.Linear(width, width)
        )
        self.step = None
        if moves:
            self.step = nn.Sequential(
                nn.Linear(message, message), nn.SiLU(), nn.Linear(message, 1), nn.Tanh()
            )

    def forward(self, h: Tensor, x: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        j, i = edges
        offsets = x.index_select(0, i) - x.index_select(0, j)
        messages = self.edge(
            self.own(h).index_select(0, i)
            + self.other(h).index_select(0, j)
            + self.distance(offsets.square().sum(1, keepdim=True).log1p())
        )
        if self.step:
            degrees = i.bincount(minlength=len(x)).clamp(min=1)[:, None]
            x = x + _sum_into(len(x), i, offsets * self.step(messages)) / degrees
        return self.node(torch.cat([h, _sum_into(len(h), i, messages)], 1)), x


def _layer(model: str, width: int, *, last: bool) -> nn.Module:
    match model:
        case "gcn":
            return GCNConv(width, width, bias=False)
        case "gat":
            return GATConv(width, width // HEADS, heads=HEADS, bias=False)
        case "gin":
            mlp = [nn.Linear(width, width), nn.BatchNorm1d(width), nn.ReLU(inplace=True)]
            return GINConv(nn.Sequential(*mlp, nn.Linear(width, width, bias=False)))
    return EGNNLayer(width, moves=not last)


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
        self.model, self.pooling = model, pooling
        self.typical_size = float(np.diff(graphs.node_starts).mean())
        self.kind_features = torch.from_numpy(graphs.kind_features)
        # A linear map of one-hot features is OGB's sum of one embedding for each feature.
        self.embed = nn.Linear(self.kind_features.shape[1], width, bias=False)
        self.embed_attributes = None
        if attributes:
            n = graphs.coordinates.shape[1]
            self.embed_attributes = nn.Sequential(nn.BatchNorm1d(n), nn.Linear(n, width))
        depth = LAYERS[model]
        self.layers = nn.ModuleList(_layer(model, width, last=i == depth - 1) for i in range(depth))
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
            if self.model == "egnn":
                update, x = layer(h, x, batch.edges)
            else:
                update = layer(h, batch.edges)
            h = h + norm(update).relu_()
        total = _sum_into(len(batch.sizes), batch.owners, h)
        return self.head(total / (batch.sizes if self.pooling == "mean" else self.typical_size))
