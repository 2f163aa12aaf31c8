"""Graphs from the files that users have."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cochains._base.optional import require
from cochains._complex.mesh import Mesh
from cochains._converters.networkx import to_networkx
from cochains._formats.lacking import refuse_lacking_formats
from cochains._formats.meshes.reading import MESH_SUFFIXES, read_mesh
from cochains._formats.tables.delimited import TABLE_SUFFIXES
from cochains._formats.tables.numbers import NO_VALUE, looks_numeric, read_numbers
from cochains._formats.tables.table import Table
from cochains._formats.text import read_text, suffix_of

from .edge_lists import LIST_SUFFIXES, EdgeList, read_edges
from .markup import ListedGraph, read_gexf, read_gml, read_graphml

if TYPE_CHECKING:
    import networkx

_MARKUP = {".graphml": read_graphml, ".gexf": read_gexf, ".gml": read_gml}
_GRAPH6_SUFFIXES = (".g6", ".graph6", ".s6", ".sparse6")
GRAPH_SUFFIXES = (
    *TABLE_SUFFIXES,
    *LIST_SUFFIXES,
    *_MARKUP,
    *_GRAPH6_SUFFIXES,
    *MESH_SUFFIXES,
)


def read_graph(
    path: str | os.PathLike[str],
    *,
    source: str | None = None,
    target: str | None = None,
    header: bool | None = None,
) -> "networkx.Graph":
    """Read an edge table, an edge list, GraphML, GEXF, GML, graph6 or a mesh as a NetworkX graph.

    The labels of a table stay text, and its other columns become edge attributes. Among numbers,
    `NA` is a gap, as an empty cell is. If an edge is listed twice with different attributes, the
    result is a multigraph, which keeps both.

    Args:
        path: The file, gzipped or not.
        source: The column with one end of each edge, if the headings do not show it.
        target: The column with the other end.
        header: Whether the first row names the columns, if the cells do not show it. Without a
            header they are called `1`, `2`, `3`.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("roads.csv").write_text("from,to,km\\nBern,Thun,31\\nThun,Spiez,11\\n")
        >>> list(cc.io.read_graph("roads.csv").edges(data="km"))
        [('Bern', 'Thun', 31.0), ('Thun', 'Spiez', 11.0)]
    """
    found = only_graph(Path(path), source, target, header)
    if not isinstance(found, EdgeList):
        return to_networkx(found) if isinstance(found, Mesh) else found
    table = found.attributes
    columns = {name: typed_column(table, name) for name in table.columns}
    edges: list[Any] = [
        (*ends, {name: cells[row] for name, cells in columns.items() if cells[row] != ""})
        for row, ends in enumerate(found.edges)
    ]
    return _as_networkx(ListedGraph([], edges, is_directed=False))


def typed_column(table: Table, name: str) -> list[Any]:
    """A column as numbers, with "" for the missing ones, if it holds nothing else; or as text."""
    cells = table[name]
    first_rows = {cell: row for row, cell in reversed(list(enumerate(cells)))}
    present = {cell: row for cell, row in first_rows.items() if cell.casefold() not in NO_VALUE}
    infinite = {cell: float(cell) for cell in present if cell.lower().lstrip("+-") == "inf"}
    finite = {cell: row for cell, row in present.items() if cell not in infinite}
    if not finite or not all(map(looks_numeric, finite)):
        return cells
    values = read_numbers(finite, name, table._decimal_comma) | infinite
    return [values.get(cell, "") for cell in cells]


def only_graph(path: Path, source: str | None, target: str | None, header: bool | None) -> Any:
    """The one graph of a file, as `graphs_in` gives it."""
    graphs = graphs_in(path, source, target, header)
    if len(graphs) != 1:
        remedy = " Split the file." if graphs else ""
        raise ValueError(f"Expected one graph in {path}, got {len(graphs)}.{remedy}")
    return graphs[0]


def graphs_in(
    path: Path, source: str | None = None, target: str | None = None, header: bool | None = None
) -> list[Any]:
    """Each graph of a file, as an `EdgeList`, a mesh or a NetworkX graph."""
    suffix = suffix_of(path)
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    refuse_lacking_formats([path])
    if path.is_dir() or (suffix and suffix not in GRAPH_SUFFIXES):
        raise ValueError(f"Expected a file ending in {', '.join(GRAPH_SUFFIXES)}; got {path}.")
    if suffix in ("", *TABLE_SUFFIXES, *LIST_SUFFIXES):
        return [read_edges(path, source, target, header)]
    if source or target or header is not None:
        raise ValueError(f"{path} has no columns. Leave out `source`, `target` and `header=False`.")
    if suffix in MESH_SUFFIXES:
        return [read_mesh(path, curved=False)]
    return _graph6(path) if suffix in _GRAPH6_SUFFIXES else list(map(_as_networkx, _markup(path)))


def _markup(path: Path) -> list[ListedGraph]:
    suffix = suffix_of(path)
    try:
        return _MARKUP[suffix](path)
    except (ValueError, SyntaxError, LookupError, TypeError, RecursionError) as error:
        cause = str(error).rstrip(".")
        raise ValueError(
            f"Cannot read {path} as {suffix[1:].upper()}: {cause}. Export it again."
        ) from error


def _as_networkx(listed: ListedGraph) -> Any:
    """A multigraph only if an edge is repeated with other attributes, so that none is lost."""
    networkx = require("networkx", extra="graphs")
    kinds = (
        (networkx.DiGraph, networkx.MultiDiGraph)
        if listed.is_directed
        else (networkx.Graph, networkx.MultiGraph)
    )
    for kind in kinds:
        graph = kind()
        graph.add_nodes_from(listed.nodes)
        graph.add_edges_from(listed.edges)
        if graph.is_multigraph() or all(graph[u][v] == found for u, v, found in listed.edges):
            break
    return graph


def _graph6(path: Path) -> list[Any]:
    networkx, graphs = require("networkx", extra="graphs"), []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        code = line.strip().removeprefix(">>graph6<<").removeprefix(">>sparse6<<").encode()
        parse = networkx.from_sparse6_bytes if code[:1] == b":" else networkx.from_graph6_bytes
        try:
            if not all(63 <= byte <= 126 for byte in code.removeprefix(b":")):
                raise ValueError("it has characters other than ? to ~")
            graphs += [parse(code)] if code else []
        except (networkx.NetworkXError, ValueError, IndexError) as error:
            raise ValueError(
                f"Line {number} of {path} is not graph6 or sparse6: {error}. Repair or remove it."
            ) from error
    return graphs
