"""The integration layer against the bare perceptron, and low-rank forms as C(n, k) grows."""

import math
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

import cochains as cc
from cochains import data
from cochains.backends import torch as cct

from ._measure import print_table, seconds


def forward_and_backward(module: nn.Module, inputs: object) -> None:
    module.zero_grad()
    module(inputs).sum().backward()


def against_bare_perceptron(molecules: cc.Mesh, count: int) -> list[object]:
    members = np.random.default_rng(0).choice(len(molecules), count, replace=False)
    plain = cct.as_mesh(molecules[members])
    shared = cct.as_mesh(molecules.share_equal_simplices(1)[members])
    layer = cct.IntegrationLayer(cct.NeuralForm(9, 1, 10, (64, 32)), "squared_l2", exact_to=5)
    bare = nn.Sequential(
        nn.Linear(9, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 90)
    )
    corners = molecules[members].points[plain.complex.simplices(1)]
    nodes = torch.tensor(cc.quadrature_rule(1, 5).points @ corners, dtype=torch.float32).flatten(
        0, 1
    )
    jobs = [(bare, nodes), (layer, plain), (layer, shared)]
    peer, *ours = seconds(
        *(lambda job=job: forward_and_backward(*job) for job in jobs), repeats=101, warmups=10
    )
    return [count, f"{1e3 * peer:.2f}", *(f"{1e3 * t:.2f} ({t / peer:.2f}×)" for t in ours)]


def saved_megabytes(layer: nn.Module, mesh: cc.Mesh) -> float:
    """The memory that autograd keeps between the forward and the backward pass."""
    storages = {}

    def note(tensor: torch.Tensor) -> torch.Tensor:
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        result = layer(mesh)
    result.sum().backward()
    return sum(storages.values()) / 1e6


def low_rank(n: int, k: int) -> list[object]:
    rng = np.random.default_rng(0)
    strip = np.arange(2000)[:, None] + np.arange(k + 1)
    mesh = cct.as_mesh(cc.Mesh(strip, rng.normal(size=(2000 + k, n))))
    row: list[object] = [n, k, f"{math.comb(n, k):,}"]
    for rank in (16, None):
        if rank is None and math.comb(n, k) > 10_000:
            row += ["not run"] * 2
            continue
        layer = cct.IntegrationLayer(cct.NeuralForm(n, k, 8, rank=rank), exact_to=2)
        (time,) = seconds(lambda layer=layer: forward_and_backward(layer, mesh), repeats=3)
        row += [f"{saved_megabytes(layer, mesh):.1f}", f"{1e3 * time:.0f}"]
    return row


def main(folder: Path) -> None:
    molecules = data.read_dataset(folder / "molecules/bace.csv").meshes
    header = ["molecules", "bare perceptron, ms", "layer, ms", "layer with sharing, ms"]
    print_table(header, [against_bare_perceptron(molecules, count) for count in (32, 256)])
    header = ["n", "k", "C(n, k)", "rank 16, MB", "rank 16, ms", "full, MB", "full, ms"]
    print_table(header, [low_rank(*case) for case in ((8, 2), (64, 2), (8, 3), (32, 3), (256, 3))])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
