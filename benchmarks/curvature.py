"""Exact curvature against GraphRicciCurvature, and how it scales.

Run as `python -m benchmarks.curvature DATA_FOLDER`, where the folder holds meshes/spot.obj.
"""

import os
import statistics
import sys
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np

from cochains.curvature import ollivier_ricci
from cochains.io import read_mesh

from ._measure import peak_megabytes, print_table, seconds


def peer(graph: nx.Graph) -> tuple[float, np.ndarray]:
    """Its CPU time, which a child process spends, and its curvatures."""
    from GraphRicciCurvature.OllivierRicci import OllivierRicci

    # With base 1 its measures are even, whatever the lengths.
    model = OllivierRicci(graph, alpha=0.5, method="OTD", base=1, proc=1, nbr_topk=len(graph))
    start = sum(os.times()[:4])
    found = model.compute_ricci_curvature_edges()
    spent = sum(os.times()[:4]) - start
    return spent, np.array(
        [found[u, v] if (u, v) in found else found[v, u] for u, v in graph.edges]
    )


def against_peer(data: Path) -> None:
    spot = read_mesh(data / "meshes" / "spot.obj")
    ends = spot.complex.simplices(1)
    surface, network = nx.Graph(ends.tolist()), nx.barabasi_albert_graph(2000, 4, seed=0)
    measured, weighted = surface.copy(), network.copy()
    rng = np.random.default_rng(0)
    for u, v, attributes in measured.edges(data=True):
        attributes["weight"] = np.linalg.norm(spot.points[u] - spot.points[v])
    for _, _, attributes in weighted.edges(data=True):
        attributes["weight"] = rng.uniform(1, 2)
    rows = []
    for name, graph, lengths in (
        ("Barabási–Albert, 2,000 nodes, m = 4", network, None),
        ("`spot.obj`", surface, None),
        ("Barabási–Albert, lengths from 1 to 2", weighted, "weight"),
        ("`spot.obj`, Euclidean lengths", measured, "weight"),
    ):
        job = partial(ollivier_ricci, graph, 0.5, lengths)
        (ours,), runs = seconds(job), [peer(graph) for _ in range(3)]
        theirs = statistics.median(spent for spent, _ in runs)
        error = abs(job().values - runs[0][1]).max()
        times = f"{1e3 * ours:,.0f}", f"{1e3 * theirs:,.0f}", f"{theirs / ours:.1f}×"
        rows.append((name, f"{len(graph.edges):,}", *times, f"{error:.0e}"))
    print_table(["graph", "edges", "ms", "peer, ms", "faster", "largest difference"], rows)


def triangulated_torus(edges: int) -> np.ndarray:
    side = round((edges / 3) ** 0.5)
    grid = np.arange(side**2).reshape(side, side)
    shifted = [np.roll(grid, shift, (0, 1)) for shift in ((0, 1), (1, 0), (1, 1))]
    return np.stack([np.stack([grid, other], -1) for other in shifted], 2).reshape(-1, 2)


def random_cycles(edges: int) -> np.ndarray:
    """Three random Hamiltonian cycles: degree at most 6, and no locality in memory."""
    rng = np.random.default_rng(0)
    tours = [rng.permutation(edges // 3) for _ in range(3)]
    return np.concatenate([np.column_stack([tour, np.roll(tour, 1)]) for tour in tours])


def scaling() -> None:
    rows = []
    for name, build, with_lengths in (
        ("triangulated torus", triangulated_torus, False),
        ("triangulated torus, lengths from 1 to 2", triangulated_torus, True),
        ("three random cycles", random_cycles, False),
    ):
        jobs = []
        for edges in map(build, (10**5, 10**6)):
            lengths = np.random.default_rng(0).uniform(1, 2, len(edges)) if with_lengths else None
            jobs.append(partial(ollivier_ricci, edges, 0.5, lengths))
        memory, times = list(map(peak_megabytes, jobs)), seconds(*jobs, repeats=3, warmups=0)
        rows.append(
            (
                name,
                f"{times[0]:.2f} → {times[1]:.2f}",
                f"{times[1] / times[0]:.1f}×",
                f"{memory[0]:.0f} → {memory[1]:.0f}",
                f"{memory[1] / memory[0]:.1f}×",
            )
        )
    print_table(["10⁵ → 10⁶ edges of degree 6", "seconds", "ratio", "peak MB", "ratio"], rows)


def with_hubs() -> None:
    """The costs in the transport problems outgrow the edges, and set the pace that is possible."""
    rows = []
    for order in (2000, 20_000):
        edges = np.array(nx.barabasi_albert_graph(order, 4, seed=0).edges)
        lengths = np.random.default_rng(0).uniform(1, 2, len(edges))
        (taken,) = seconds(partial(ollivier_ricci, edges, 0.5, lengths), repeats=1, warmups=0)
        costs = (np.bincount(edges.ravel()) + 1)[edges].prod(axis=1).sum()
        rows.append([f"{len(edges):,}", f"{costs:,}", f"{taken:.2f}"])
    print_table(["Barabási–Albert with lengths, edges", "costs", "seconds"], rows)


if __name__ == "__main__":
    against_peer(Path(sys.argv[1]))
    scaling()
    with_hubs()
