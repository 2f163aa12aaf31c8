"""Measure how far apart two sets of graphs are, and test whether chance explains it.

A and B are TU folders, tables of SMILES, SDF files, graph6 files, or folders of graph or mesh
files. The distance is between the mean persistence landscapes of their curvature filtrations.
"""

import argparse
import json
import warnings
from pathlib import Path
from typing import Any

from ._data_arguments import add_smiles


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("first", type=Path, metavar="A")
    add("second", type=Path, metavar="B")
    curvatures = ["ollivier_ricci", "forman", "augmented_forman"]
    add("--curvature", choices=curvatures, default=curvatures[0], help="default: %(default)s")
    add("--idleness", type=float, default=0.5, help="the mass that stays put (default: 0.5)")
    add("--permutations", type=int, default=999, metavar="N", help="default: 999")
    add("--depth", type=int, metavar="N", help="landscape functions to use (default: all)")
    add("--seed", type=int, default=0, metavar="N", help="of the permutations (default: 0)")
    add_smiles(parser)
    add("--json", action="store_true", help="print JSON, with the diagrams and mean landscapes")


def run(args: argparse.Namespace) -> None:
    from cochains.filtrations import compare_graphs

    paths = args.first, args.second
    found = compare_graphs(
        *(_graphs(path, args.smiles) for path in paths),
        by=args.curvature,
        idleness=args.idleness,
        permutations=args.permutations,
        depth=args.depth,
        seed=args.seed,
    )
    sets = list(zip(paths, found.diagrams, found.mean_landscapes, strict=True))
    if args.json:
        report = {
            "distance": found.distance,
            "p_value": found.p_value,
            "permutations": args.permutations,
            "curvature": args.curvature,
            "grid": found.grid.tolist(),
            "sets": [
                {
                    "path": str(path),
                    "graphs": len(diagrams),
                    "mean_landscape": landscape.tolist(),
                    "diagrams": [[_points(part.tolist()) for part in pair] for pair in diagrams],
                }
                for path, diagrams, landscape in sets
            ],
        }
        print(json.dumps(report))
        return
    for path, diagrams, _ in sets:
        components, cycles = (sum(len(pair[k]) for pair in diagrams) for k in (0, 1))
        print(
            f"{path}: {len(diagrams):,} graphs; their diagrams average "
            f"{components / len(diagrams):.1f} components and {cycles / len(diagrams):.1f} cycles"
        )
    print(f"distance between mean landscapes: {found.distance:.6g}")
    print(f"p-value from {args.permutations:,} permutations: {found.p_value:.3g}")


def _graphs(path: Path, smiles: str | None) -> Any:
    """A set of graphs, as `edge_filtrations` takes it."""
    from cochains._formats.graphs.edge_lists import EdgeList
    from cochains._formats.graphs.reading import GRAPH_SUFFIXES, graphs_in
    from cochains._formats.graphs.tu import tu_indicators
    from cochains._formats.tables.delimited import TABLE_SUFFIXES
    from cochains._formats.text import suffix_of, visible_files
    from cochains.data import read_dataset
    from cochains.data._packing import is_packed

    if path.is_dir() and not tu_indicators(path) and not is_packed(path):
        prose = ("readme", "license", "licence")
        files = [file for file in visible_files(path) if file.stem.lower() not in prose]
        files = [file for file in files if suffix_of(file) in GRAPH_SUFFIXES]
        if not files:
            raise ValueError(
                f"Expected a TU data set in {path}, or files ending in "
                f"{', '.join(GRAPH_SUFFIXES)}; found none."
            )
    elif suffix_of(path) in set(GRAPH_SUFFIXES) - {".txt", *TABLE_SUFFIXES}:
        files = [path]
    else:
        dataset = read_dataset(path, smiles=smiles if path.is_file() else None)
        if dataset.skipped:
            count, (row, cause) = len(dataset.skipped), next(iter(dataset.skipped.items()))
            message = f"Skipped {count:,} row(s) of {path}, such as row {row}: {cause}"
            warnings.warn(message, stacklevel=2)
        return dataset.meshes
    graphs = [graph for file in files for graph in graphs_in(file)]
    return [graph.edges if isinstance(graph, EdgeList) else graph for graph in graphs]


def _points(diagram: list[list[float]]) -> list[list[float | None]]:
    """JSON has no infinity, so a class that never dies has the death `null`."""
    return [[birth, None if death == float("inf") else death] for birth, death in diagram]
