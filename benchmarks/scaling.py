"""Every public operation on meshes, on a torus of 20,000 triangles and on one of 200,000.

Run `python -m benchmarks.scaling [OPERATION ...]`.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import cochains as cc
from cochains import curvature, ect, embeddings, io
from cochains._nn.encoders.forms import FormBlock, FormEncoder

from ._measure import peak_megabytes, print_table, seconds
from ._meshes import torus

SIDES = 100, 316


def operations(side: int, folder: Path) -> dict[str, partial]:
    """Each operation with its arguments."""
    mesh, rng = torus(side), np.random.default_rng(0)
    complex, points, rows = mesh.complex, mesh.points, mesh.complex.simplices(2)
    f, a, b = (cc.Cochain(mesh, k, rng.normal(size=complex.count(k))) for k in (0, 1, 1))
    chain, cloud = cc.Chain(mesh, 1, b.values), rng.random((side**2, 2))
    encoder = FormEncoder(3, (FormBlock(2, 8, (64, 32), (), exact_to=5),))
    (neural,) = encoder.forms(encoder.initial(rng))
    single = mesh.with_points(points.astype(np.float32))
    function = cc.PolynomialForm([[2, 1, 0]], [[1.0]], degree=0)
    field = cc.PolynomialForm([[2, 1, 0]], [[1.0, 2, 3]], degree=1)
    grid, triangles = (ect.spread_directions(8, 3), np.linspace(-1, 1, 8)), rows[::8]
    small = cc.partition(
        cc.Mesh(np.arange(triangles.size).reshape(-1, 3), points[triangles.ravel()]),
        np.arange(triangles.size) // 3,
    )
    calls = {
        cc.Mesh: (rows, points),
        cc.batch: ([mesh, mesh],),
        cc.partition: (mesh, np.zeros(len(points), int)),
        cc.boundary_complex: (mesh,),
        cc.orient: (mesh,),
        cc.skeleton: (mesh, 1),
        cc.star: (mesh, [0]),
        cc.link: (mesh, [0]),
        cc.subdivide: (mesh,),
        cc.d: (a,),
        cc.boundary: (chain,),
        cc.pair: (a, chain),
        cc.cup: (a, b),
        cc.wedge: (a, b),
        cc.readout: (a,),
        cc.accumulate: (cc.Cochain(io.from_path(cloud), 1, cloud[1:]),),
        cc.lift_paths: (io.from_paths([cloud]),),
        cc.pointwise_products: (a, b, mesh),
        cc.hodge_star: (a, mesh),
        cc.hodge_star_matrix: (mesh, 1),
        cc.codifferential: (a, mesh),
        cc.hodge_laplacian: (complex, 1),
        cc.mass_matrix: (mesh, 1),
        cc.norm: (field, mesh),
        cc.project: (field, mesh),
        cc.verify: (field, mesh),
        cc.integrate_adaptive: (field, mesh),
        cc.integrate_volume: (function, mesh),
        cc.potential: (cc.d(f),),
        cc.betti_numbers: (complex,),
        cc.homology: (complex,),
        cc.cohomology: (complex,),
        cc.hodge_decomposition: (a, mesh),
        cc.eigenforms: (mesh, 0, 6),
        cc.HeatKernel: (mesh, 16),
        io.delaunay_complex: (cloud,),
        io.knn_complex: (cloud, 6),
        io.rips_complex: (cloud, 1.5 / side),
        io.clique_complex: (complex.simplices(1), 2),
        io.from_image: (rng.random((side, side)),),
        io.fill_cycles: (cc.skeleton(mesh, 1), triangles),
        io.to_networkx: (mesh,),
        io.to_trimesh: (mesh,),
        io.to_pyg: (mesh,),
        io.to_simplex_tree: (mesh, f),
        io.write_vtu: (folder / f"{side}.vtu", mesh),
        io.read_mesh: (folder / f"{side}.vtu",),
        ect.ect: (mesh, *grid),
        ect.euler_curve: (mesh, f, grid[1]),
        ect.local_ect: (mesh, *grid),
        ect.neighbourhoods: (mesh,),
        curvature.forman: (mesh,),
        curvature.ollivier_ricci: (mesh, 0.5, "euclidean"),
        curvature.jumps: (mesh,),
    }
    return {own.__name__: partial(own, *arguments) for own, arguments in calls.items()} | {
        "selecting members": partial(small.__getitem__, np.arange(0, len(small), 2)),
        "integrate, polynomial": partial(cc.integrate, field, mesh),
        "integrate, neural": partial(cc.integrate, neural, single, exact_to=5),
        "integrate, Whitney": partial(cc.integrate, cc.whitney_form(a, mesh), mesh),
        "whitney_form at points": partial(cc.whitney_form(a, mesh), points[triangles].mean(1)),
        "pullback": partial(cc.pullback, cc.SimplicialMap(complex, complex), a),
        "coarsen": partial(lambda m: cc.coarsen(cc.integrate(field, cc.subdivide(m)), m), mesh),
        "solve": partial(cc.solve, field, mesh, harmonic="remove"),
        "hodge_eigenvectors": partial(cc.hodge_eigenvectors, mesh, 1, 6, metric="whitney"),
        "node_walks": partial(embeddings.node_walks, mesh, walks=1, length=8),
        "simplex_walks": partial(embeddings.simplex_walks, mesh, 1, walks=1, length=8),
    }


def main(names: list[str], folder: Path) -> None:
    warm = operations(8, folder)
    names, costs = names or list(warm), []
    for name in names:
        warm[name]()
    for side in SIDES:
        turns = [operations(side, folder) for _ in range(3)]
        costs.append(
            {
                name: (
                    min(seconds(*(jobs[name] for jobs in turns[:2]), repeats=1, warmups=0)),
                    peak_megabytes(turns[2][name]),
                )
                for name in names
            }
        )
    rows = []
    for name in names:
        (time, memory), (more_time, more_memory) = (own[name] for own in costs)
        rows.append(
            [
                name,
                f"{1e3 * more_time:,.1f}",
                f"{more_time / time:.1f}×",
                f"{more_memory:.0f}",
                f"{more_memory / memory:.1f}×",
            ]
        )
    print_table(["200,000 triangles", "ms", "of 20,000", "peak MB", "of 20,000"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1:], Path(temporary))
