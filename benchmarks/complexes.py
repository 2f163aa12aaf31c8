"""Building a complex with its boundary matrices, and finding exact Betti numbers.

Run as `python -m benchmarks.complexes DATA_FOLDER`, with TopoNetX and `cochain` installed.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import numpy as np
import scipy.spatial
import toponetx
import torch
from cochain.complex import SimplicialMesh

import cochains as cc
from cochains.io import clique_complex, read_mesh

from ._measure import print_table, seconds

TRIANGLES = 100_000


def construction() -> None:
    points = np.random.default_rng(0).random((TRIANGLES // 2 + 100, 2))
    chosen = scipy.spatial.Delaunay(points).simplices[:TRIANGLES]
    # `cochain` counts every point as a vertex, so drop those that no triangle names.
    used, triangles = np.unique(chosen, return_inverse=True)
    points, triangles = points[used], triangles.reshape(chosen.shape)
    listed = triangles.tolist()
    tensors = torch.tensor(np.pad(points, ((0, 0), (0, 1)))), torch.tensor(triangles)

    def ours(simplices):
        complex = cc.SimplicialComplex(simplices)
        return complex.boundary(1), complex.boundary(2)

    def with_toponetx():
        complex = toponetx.SimplicialComplex(listed)
        return complex.incidence_matrix(1), complex.incidence_matrix(2)

    def with_cochain():
        return SimplicialMesh.from_tri_mesh(*tensors).cbd[:2]

    shapes = [matrix.shape for matrix in ours(triangles)]
    assert shapes == [matrix.shape for matrix in with_toponetx()]
    assert shapes == [tuple(matrix.shape)[::-1] for matrix in with_cochain()]
    arrays = seconds(lambda: ours(triangles), with_cochain, repeats=9)
    lists = seconds(lambda: ours(listed), with_toponetx, repeats=3, warmups=0)
    print_table(
        ["peer", "input", "ours (ms)", "peer (ms)", "speed-up", "target"],
        [
            [peer, given, f"{1e3 * own:.0f}", f"{1e3 * other:.0f}", f"{other / own:.1f}×", target]
            for peer, given, (own, other), target in [
                ("TopoNetX", "lists", lists, "≥ 20×"),
                ("cochain", "array", arrays, "≥ 1×"),
            ]
        ],
    )


def complexes(data: Path) -> Iterator[tuple[str, cc.SimplicialComplex]]:
    for path in sorted((data / "meshes").glob("*.obj")):
        yield path.name, read_mesh(path).complex
    rng = np.random.default_rng(0)
    tetrahedra = scipy.spatial.Delaunay(rng.random((30_000, 3))).simplices
    yield "Delaunay tetrahedra", cc.SimplicialComplex(tetrahedra)
    yield (
        "a random 60% of them",
        cc.SimplicialComplex(tetrahedra[rng.random(len(tetrahedra)) < 0.6]),
    )
    graphs = {
        "cliques of a geometric graph": nx.random_geometric_graph(3000, 0.035, seed=0),
        "cliques of G(100, 0.5)": nx.gnp_random_graph(100, 0.5, seed=0),
        "cliques of G(1000, 0.055)": nx.gnp_random_graph(1000, 0.055, seed=0),
    }
    for name, graph in graphs.items():
        yield name, clique_complex(graph, 3)


def timed_betti(complex: cc.SimplicialComplex) -> tuple[tuple[int, ...], float]:
    found = []
    (time,) = seconds(lambda: found.append(cc.betti_numbers(complex)), repeats=1, warmups=0)
    return found[0], time


def betti(data: Path) -> None:
    rows = []
    for name, complex in complexes(data):
        numbers, time = timed_betti(complex)
        rows.append([name, f"{sum(complex.counts):,}", numbers, f"{time:.3f}"])
    print_table(["complex", "simplices", "Betti numbers", "seconds"], rows)


def stars() -> None:
    """The error in the square's least non-zero eigenvalue π², on ever finer right triangles."""
    mesh = cc.Mesh([[0, 1, 2], [0, 2, 3]], [[0.0, 0], [1, 0], [1, 1], [0, 1]])
    metrics, rows = ("barycentric", "circumcentric", "whitney"), []
    for level in range(1, 7):
        mesh = cc.subdivide(mesh)
        if level % 2 == 0:
            values = (cc.hodge_eigenvectors(mesh, 0, 2, metric=name)[0][1] for name in metrics)
            errors = (f"{abs(value / np.pi**2 - 1):.1e}" for value in values)
            rows.append([f"{mesh.complex.count(2):,}", *errors])
    print_table(["triangles", *metrics], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds meshes/*.obj")
    folder = parser.parse_args().data
    torch.set_num_threads(1)
    construction()
    betti(folder)
    stars()
