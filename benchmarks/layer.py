"""The integration layer against the floor of its arithmetic, exact ReLU integrals, and low rank.

Run `python -m benchmarks.layer DATA_FOLDER [SECTION ...]`, with the other core idle.
"""

import math
import resource
import sys
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from torch import nn

import cochains as cc
from cochains import data, models
from cochains.backends import torch as cct
from cochains.backends.torch import _quadrature

from ._measure import print_table, seconds


def forward_and_backward(module: nn.Module, inputs: object) -> None:
    module.zero_grad()
    module(inputs).sum().backward()


def strip(n: int, k: int, count: int) -> cc.Mesh:
    points = np.random.default_rng(0).normal(size=(count + k, n)).astype(np.float32)
    return cc.Mesh(np.arange(count)[:, None] + np.arange(k + 1), points)


def against_floor(n: int, k: int, count: int) -> list[object]:
    import jax

    from cochains.backends import jax as ccj

    layer, mesh = cct.IntegrationLayer(cct.NeuralForm(n, k, 10)), cct.as_mesh(strip(n, k, count))
    theirs = ccj.IntegrationLayer(ccj.NeuralForm(n, k, 10, key=jax.random.key(0)))
    by_jax, on_jax = jax.jit(jax.grad(lambda f, m: f(m).sum())), ccj.as_mesh(strip(n, k, count))
    square, out, steps = torch.randn(1024, 1024), torch.empty(1024, 1024), max(1, 20_000 // count)

    def compiled():
        for _ in range(steps):
            layer(mesh).sum().backward()

    def on_arrays():
        with mock.patch.object(_quadrature.PerceptronForm, "_unchunked", return_value=None):
            compiled()

    product, *times = seconds(
        lambda: torch.mm(square, square, out=out),
        compiled,
        on_arrays,
        lambda: [jax.block_until_ready(by_jax(theirs, on_jax)) for _ in range(steps)],
        repeats=7,
    )
    nodes = len(cc.quadrature_rule(k, 5).weights)
    multiplications = 3 * count * (nodes * (n * 64 + 64 * 32) + 32 * 10 * math.comb(n, k))
    least = multiplications * product / 1024**3
    ratios = (f"{own / steps / least:.2f}" for own in times)
    return [f"{k}-forms in R^{n}", f"{count:,}", f"{1e3 * least:.2f}", *ratios]


def floor(_: Path) -> None:
    cases = [(n, k, count) for n, k in ((9, 1), (3, 2)) for count in (1200, 10**4, 10**5)]
    header = ["forms", "simplices", "floor, ms", "Torch", "Torch, array path", "JAX"]
    print_table(header, [against_floor(*case) for case in cases])


def large(_: Path) -> None:
    """It must come first, since it reads the process's peak memory."""
    layer = cct.IntegrationLayer(cct.NeuralForm(3, 2, 10))
    forward_and_backward(layer, cct.as_mesh(strip(3, 2, 1000)))
    mesh, times = cct.as_mesh(strip(3, 2, 10**6)), {1: [], 2: []}
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    for threads in (1, 2) * 3:
        torch.set_num_threads(threads)
        started = time.perf_counter()
        forward_and_backward(layer, mesh)
        times[threads].append(time.perf_counter() - started)
    torch.set_num_threads(1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    one, two = map(min, times.values())
    print(f"10^6 triangles: {one:.2f} s, and {one / two:.2f} times as fast on two threads;")
    print(f"at most {(peak - before) / 1e6:.0f} MB beyond the mesh\n")


def exact(folder: Path) -> None:
    dataset = data.read_dataset(folder / "molecules/bace.csv")
    settings = {"target": "Class", "split": folder / "splits/bace.paper.csv"}
    trained = models.train(dataset, **settings, options=models.Options(preset="paper"))
    form, mesh = cct.NeuralForm(9, 1, 10), cct.as_mesh(dataset.meshes)
    for layer, arrays in zip(form.layers, trained.forms[0].network.layers, strict=True):
        layer.weight.data, layer.bias.data = map(torch.tensor, arrays)
    jobs = {
        "NumPy": lambda p: cc.integrate(trained.forms[0], dataset.meshes, exact_to=p),
        "Torch": torch.no_grad()(lambda p: cc.integrate(form, mesh, exact_to=p)),
        "Torch, with gradients": lambda p: forward_and_backward(
            cct.IntegrationLayer(form, exact_to=p), mesh
        ),
    }
    for name, job in jobs.items():
        ours, theirs = seconds(partial(job, None), partial(job, 5), repeats=3)
        print(f"{name}: {ours:.2f} s, {ours / theirs:.1f} times exact_to=5")
    rows, right = [], cc.integrate(form, mesh).values.detach()
    features = cc.readout(cc.Cochain(mesh, 1, right))
    for p in (1, 5, 15):
        values = cc.integrate(form, mesh, exact_to=p)
        gaps = (
            (values.values - right).norm() / right.norm(),
            (cc.readout(values) / features - 1).abs().max(),
        )
        rows.append([p, *(f"{gap.item():.2%}" for gap in gaps)])
    print_table(
        ["exact_to", "error of the integrals, RMS", "of a molecule's feature, largest"], rows
    )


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


def with_rank(n: int, k: int) -> list[object]:
    mesh = cct.as_mesh(strip(n, k, 2000))
    row: list[object] = [n, k, f"{math.comb(n, k):,}"]
    for rank in (16, None):
        if rank is None and math.comb(n, k) > 10_000:
            row += ["not run"] * 2
            continue
        layer = cct.IntegrationLayer(cct.NeuralForm(n, k, 8, rank=rank), exact_to=2)
        (taken,) = seconds(lambda layer=layer: forward_and_backward(layer, mesh), repeats=3)
        row += [f"{saved_megabytes(layer, mesh):.1f}", f"{1e3 * taken:.0f}"]
    return row


def low_rank(_: Path) -> None:
    header = ["n", "k", "C(n, k)", "rank 16, MB", "rank 16, ms", "full, MB", "full, ms"]
    print_table(header, [with_rank(*case) for case in ((8, 2), (64, 2), (8, 3), (32, 3), (256, 3))])


if __name__ == "__main__":
    for section in sys.argv[2:] or ("large", "floor", "exact", "low_rank"):
        globals()[section](Path(sys.argv[1]))
