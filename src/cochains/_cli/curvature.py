"""Write the Ollivier-Ricci and Forman curvature of every edge of a graph or a mesh.

FILE is an edge table (CSV, TSV, a workbook), an edge list, GraphML, GEXF, GML, graph6 or a mesh.
The result has one row for each edge; those of a table or a list keep their order.
"""

import argparse
import io
import json
import math
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE")
    add("--out", type=Path, metavar="FILE.csv", help="where the table goes (default: printed)")
    add("--idleness", type=float, default=0.5, help="the mass that stays put (default: 0.5)")
    add(
        "--lengths",
        metavar="NAME",
        help="the column or edge attribute with the lengths, 'euclidean' for a mesh, or 'none' "
        "(default: the one called 'length', else all 1)",
    )
    add("--source", metavar="COL", help="the column with one end of each edge")
    add("--target", metavar="COL", help="the column with the other end")
    add("--no-header", action="store_true", help="the first row is an edge; columns are 1, 2, ...")
    add("--json", action="store_true", help="print a summary, and the edges unless --out is given")


def run(args: argparse.Namespace) -> None:
    from cochains._base.storage import require_unread
    from cochains._graphs import as_graph
    from cochains.curvature import diameter_bound, edge_labels, forman, ollivier_ricci
    from cochains.data import write_table

    if args.out:
        require_unread(args.out, [args.file])
    source, lengths = _graph_and_lengths(args)
    graph = as_graph(source)
    if not len(graph.edges):
        raise ValueError(f"Expected edges in {args.file}, found none.")
    starts, ends = zip(*edge_labels(graph), strict=True)
    table = {"source": starts, "target": ends}
    if lengths is not None:
        lengths = graph.edge_values(lengths, "lengths")
        table["length"] = lengths.tolist()
    # Twelve places hide rounding errors, and adding zero turns -0.0 into 0.0.
    kappa = ollivier_ricci(graph, args.idleness, lengths).values.round(12) + 0.0
    table |= {"ollivier_ricci": kappa.tolist(), "forman": forman(graph).values.astype(int).tolist()}
    rows = zip(*table.values(), strict=True)

    if args.out:
        write_table(args.out, list(table), rows)
    elif not args.json:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        with tempfile.TemporaryDirectory() as folder:
            write_table(draft := Path(folder, "edges.csv"), list(table), rows)
            print(draft.read_text(encoding="utf-8"), end="")
        return
    bound = diameter_bound(graph, args.idleness, lengths) if kappa.min() > 0 else math.inf
    if args.json:
        summary = {
            "vertices": graph.order,
            "edges": len(kappa),
            "idleness": args.idleness,
            "ollivier_ricci": {"min": kappa.min(), "mean": kappa.mean(), "max": kappa.max()},
            "diameter_bound": bound if bound < math.inf else None,
            "rows": [dict(zip(table, row, strict=True)) for row in rows],
        }
        if args.out:
            del summary["rows"]
        print(json.dumps(summary, indent=2))
    else:
        print(f"Wrote {len(kappa):,} edges on {graph.order:,} vertices to {args.out}.")
        print(f"Ollivier-Ricci: {kappa.min():.4g} to {kappa.max():.4g}, mean {kappa.mean():.4g}")
        if bound < math.inf:
            print(f"The diameter is at most {bound:.6g}.")


def _graph_and_lengths(args: argparse.Namespace) -> tuple[Any, Any]:
    """Both as `ollivier_ricci` takes them."""
    from cochains._converters.networkx import is_networkx
    from cochains._formats.graphs.edge_lists import EdgeList
    from cochains._formats.graphs.reading import only_graph, typed_column
    from cochains._formats.tables.numbers import looks_numeric

    graph = only_graph(args.file, args.source, args.target, False if args.no_header else None)
    if is_networkx(graph) and args.lengths is None:
        columns: dict[str, list[Any]] = {}
        for *_, attributes in graph.edges(data=True):
            for key, value in attributes.items():
                columns.setdefault(key, []).append(value)
        return graph, _chosen(None, {key: _vary(values) for key, values in columns.items()})
    if not isinstance(graph, EdgeList):
        return graph, None if args.lengths == "none" else args.lengths
    edges, table = graph
    has_numbers = {name: any(map(looks_numeric, table[name])) for name in table.columns}
    if (name := _chosen(args.lengths, has_numbers)) is None:
        return edges, None
    for edge, cell in zip(edges, table[name], strict=True):
        if not looks_numeric(cell):
            raise ValueError(
                f"Expected a number as the length of {edge} in {args.file}, got {cell!r}. Correct "
                "it, or pass --lengths none."
            )
    return edges, typed_column(table, name)


def _vary(values: list[Any]) -> bool:
    """Whether some are numbers other than 1, which would make a difference as lengths."""
    return any(isinstance(value, int | float) and value != 1 for value in values)


def _chosen(asked: str | None, is_numeric: dict[str, bool]) -> str | None:
    """The attribute with the lengths. A weight may as well be a strength, so it must be named."""
    from cochains._formats.graphs.edge_lists import plain_heading
    from cochains._formats.tables.table import listing

    if asked == "none":
        return None
    for name in is_numeric:
        if plain_heading(name) in ([plain_heading(asked)] if asked else ["length", "lengths"]):
            return name
    if asked:
        found = listing(is_numeric) or "none"
        raise ValueError(f"There is no column {asked!r} of lengths; the other columns: {found}.")
    if unused := [name for name in is_numeric if is_numeric[name]]:
        warnings.warn(
            f"Every edge has length 1. To use {listing(unused)} as lengths, pass "
            f"--lengths {unused[0]!r}.",
            stacklevel=2,
        )
    return None
