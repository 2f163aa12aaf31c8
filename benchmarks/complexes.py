"""Building a complex with its boundary matrices, and how its metrics converge.

Run as `python -m benchmarks.complexes`, with TopoNetX and `cochain` installed.
"""

import numpy as np
import scipy.spatial
import toponetx
import torch
from cochain.complex import SimplicialMesh

import cochains as cc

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
        ["peer", "input", "ours (ms)", "peer (ms)", "speed-up"],
        [
            [peer, given, f"{1e3 * own:.0f}", f"{1e3 * other:.0f}", f"{other / own:.1f}×"]
            for peer, given, (own, other) in [
                ("TopoNetX", "lists", lists),
                ("cochain", "array", arrays),
            ]
        ],
    )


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
    torch.set_num_threads(1)
    construction()
    stars()
