"""Speed and memory of the Euler characteristic transform: python -m benchmarks.ect DATA_FOLDER.

The peer is installed with `pip install --no-deps pyect==1.0.1`.
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from benchmarks._measure import in_fresh_process, print_table, resident_megabytes, seconds
from benchmarks._meshes import in_unit_ball, torus
from cochains.backends import torch as cct
from cochains.ect import ect, spread_directions
from cochains.io import read_mesh

SIZE = 64
SHARPNESS = 50.0
MESHES = ("spot", "fandisk", "cow", "alligator", "suzanne")


def grid(dtype=torch.float32):
    directions = torch.tensor(spread_directions(SIZE, 3), dtype=dtype)
    return directions, torch.linspace(-1, 1, SIZE, dtype=dtype)


def direct_sum(mesh, directions, thresholds, sharpness):
    """One sigmoid for every simplex, direction and threshold, with no needless pass over them."""
    heights, total = sharpness * mesh.points @ directions.T, 0
    for k in range(mesh.complex.dim + 1):
        tops = heights[torch.tensor(mesh.complex.simplices(k))].max(dim=1).values
        total = total + (-1) ** k * torch.sigmoid(sharpness * thresholds - tops[..., None]).sum(0)
    return total


def forward_and_backward(transform, mesh):
    """The transform, and the gradients of its squared norm in the points and the directions."""
    directions, thresholds = grid(mesh.points.dtype)
    leaves = mesh.points.detach().requires_grad_(), directions.requires_grad_()
    values = transform(mesh.with_points(leaves[0]), leaves[1], thresholds, SHARPNESS)
    return values.detach(), *torch.autograd.grad(values.square().sum(), leaves)


def working_megabytes(transform, path):
    """How far one pass raises the resident memory, once a tiny one has loaded the code."""
    mesh = cct.as_mesh(in_unit_ball(read_mesh(path)))
    forward_and_backward(transform, cct.as_mesh(torus(3)))
    before = resident_megabytes("VmRSS")
    forward_and_backward(transform, mesh)
    return resident_megabytes("VmHWM") - before


def million_triangles(smooth):
    mesh = torus(708)
    start = time.process_time()
    if smooth:
        forward_and_backward(ect, cct.as_mesh(mesh))
    else:
        counts = ect(mesh, spread_directions(SIZE, 3), np.linspace(-1, 1.001, SIZE))
        assert (counts[:, -1] == 0).all()
    return mesh.complex.count(2), time.process_time() - start, resident_megabytes("VmHWM")


def compare_smooth(path):
    mesh = in_unit_ball(read_mesh(path))
    ways = {"direct sum": direct_sum, "cochains": ect}
    jobs = [partial(forward_and_backward, way, cct.as_mesh(mesh)) for way in ways.values()]
    times = [seconds(job, repeats=repeats)[0] for job, repeats in zip(jobs, (5, 51), strict=True)]
    memory = [in_fresh_process(working_megabytes, way, path) for way in ways.values()]
    rows = [
        [name, f"{1e3 * t:.1f}", f"{m:.1f}"] for name, t, m in zip(ways, times, memory, strict=True)
    ]
    rows.append(["ratio", f"{times[0] / times[1]:.0f}×", f"{memory[0] / memory[1]:.0f}×"])
    print_table([f"smooth, {path.name}", "ms", "working MB"], rows)

    results = [forward_and_backward(way, cct.as_mesh(mesh, torch.float64)) for way in ways.values()]
    errors = [f"{(a - b).abs().max() / a.abs().max():.0e}" for a, b in zip(*results, strict=True)]
    header = ["float64", "values", "gradient in points", "gradient in directions"]
    print_table(header, [["largest difference / largest entry", *errors]])


def compare_exact(folder):
    # pyect needs torchvision only for images, and it does not load beside every build of Torch.
    for name in ("torchvision", "torchvision.transforms"):
        sys.modules.setdefault(name, mock.MagicMock())
    from pyect import WECT

    directions, thresholds = grid()
    peer, rows = WECT(directions, SIZE), []
    for name in MESHES:
        mesh = cct.as_mesh(in_unit_ball(read_mesh(folder / f"{name}.obj")))
        tables = [mesh.points, *(torch.tensor(mesh.complex.simplices(k)) for k in (1, 2))]
        theirs = partial(peer, [(table, torch.ones(len(table))) for table in tables])
        ours = partial(ect, mesh, directions, thresholds)
        slow, fast = seconds(theirs, ours, repeats=31, warmups=3)
        differing = int((theirs() != ours()).sum())
        rows.append(
            [name, f"{1e3 * slow:.2f}", f"{1e3 * fast:.2f}", f"{slow / fast:.1f}×", differing]
        )
    print_table(["exact", "pyect ms", "cochains ms", "ratio", "counts that differ"], rows)


def measure_large():
    rows = []
    for name, smooth in (("exact, NumPy float64", False), ("smooth and backward, Torch", True)):
        triangles, taken, peak = in_fresh_process(million_triangles, smooth)
        rows.append([name, f"{triangles:,}", f"{taken:.1f}", f"{peak:.0f}"])
    print_table(["torus", "triangles", "s", "peak MB of the process"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds meshes/spot.obj and the rest")
    meshes = parser.parse_args().data / "meshes"
    torch.set_num_threads(1)
    compare_exact(meshes)
    compare_smooth(meshes / "spot.obj")
    measure_large()


if __name__ == "__main__":
    main()
