"""One graph, or a set of graphs, from the files that users have."""

import io
import numbers
import warnings
from pathlib import Path
from typing import Any

from cochains._base.optional import require
from cochains.data import read_dataset
from cochains.data._packed import is_packed
from cochains.data._text import read_bytes, read_text, suffix_of
from cochains.data._tu import tu_indicators
from cochains.io import MESH_SUFFIXES, read_mesh

from ._edge_lists import LIST_SUFFIXES, TABLE_SUFFIXES, Columns, read_edges, warn_of_unused

_MARKUP_SUFFIXES = (".graphml", ".gexf", ".gml")
_GRAPH6_SUFFIXES = (".g6", ".graph6", ".s6", ".sparse6")
_SUFFIXES = (*TABLE_SUFFIXES, *LIST_SUFFIXES, *_MARKUP_SUFFIXES, *_GRAPH6_SUFFIXES, *MESH_SUFFIXES)


def read_graph(path: Path, columns: Columns) -> tuple[Any, Any]:
    """A graph and its lengths, as `ollivier_ricci` takes them."""
    suffix = suffix_of(path)
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if path.is_dir() or (suffix and suffix not in _SUFFIXES):
        raise ValueError(f"Expected a file ending in {', '.join(_SUFFIXES)}; got {path}.")
    if suffix in ("", *TABLE_SUFFIXES, *LIST_SUFFIXES):
        return read_edges(path, columns)
    if columns.source or columns.target or columns.no_header:
        raise ValueError(f"{path} has no columns. Leave out --source, --target and --no-header.")
    lengths = None if columns.lengths == "none" else columns.lengths
    if suffix in MESH_SUFFIXES:
        return read_mesh(path), lengths
    graphs = _graph6(path) if suffix in _GRAPH6_SUFFIXES else [_markup(path)]
    if len(graphs) != 1:
        raise ValueError(f"Expected one graph in {path}, got {len(graphs)}. Split the file.")
    if columns.lengths is None:
        attributes = {
            key: value for *_, found in graphs[0].edges(data=True) for key, value in found.items()
        }
        if "length" in attributes:
            return graphs[0], "length"
        warn_of_unused([key for key in attributes if isinstance(attributes[key], numbers.Real)])
    return graphs[0], lengths


def read_graphs(path: Path, smiles: str | None) -> Any:
    """A set of graphs, as `edge_filtrations` takes it."""
    if suffix_of(path) in (*_GRAPH6_SUFFIXES, *_MARKUP_SUFFIXES, *set(LIST_SUFFIXES) - {".txt"}):
        return _graphs_in(path)
    if path.is_dir() and not tu_indicators(path) and not is_packed(path):
        files = [file for file in sorted(path.rglob("*")) if _is_graph_file(file.relative_to(path))]
        if not files:
            raise ValueError(
                f"Expected a TU data set in {path}, or files ending in {', '.join(_SUFFIXES)}; "
                "found none."
            )
        return [graph for file in files if file.is_file() for graph in _graphs_in(file)]
    dataset = read_dataset(path, smiles=smiles if path.is_file() else None)
    if dataset.skipped:
        row, cause = next(iter(dataset.skipped.items()))
        message = f"Skipped {len(dataset.skipped):,} row(s) of {path}, such as row {row}: {cause}"
        warnings.warn(message, stacklevel=2)
    return dataset.meshes


def _is_graph_file(relative: Path) -> bool:
    hidden = any(part.startswith((".", "__MACOSX", "~$")) for part in relative.parts)
    prose = relative.stem.lower() in ("readme", "license", "licence")
    return suffix_of(relative) in _SUFFIXES and not hidden and not prose


def _graphs_in(file: Path) -> list[Any]:
    if suffix_of(file) in _GRAPH6_SUFFIXES:
        return _graph6(file)
    return [read_graph(file, Columns(lengths="none"))[0]]


def _markup(path: Path) -> Any:
    networkx, suffix = require("networkx", extra="graphs"), suffix_of(path)
    content = read_text(path) if suffix == ".gml" else io.BytesIO(read_bytes(path))
    try:
        if suffix == ".gml":
            # Nodes go by their ids where they have no labels.
            return networkx.parse_gml(content, label="label" if "label" in content else "id")
        graph = (networkx.read_graphml if suffix == ".graphml" else networkx.read_gexf)(content)
    except Exception as error:
        # On damaged input the parsers raise whatever they run into.
        raise ValueError(
            f"Cannot read {path} as {suffix[1:].upper()}: {error}. Export it again."
        ) from error
    # GraphML may state an attribute once, for all edges that do not set it.
    if isinstance(defaults := graph.graph.get("edge_default"), dict):
        for *_, attributes in graph.edges(data=True):
            attributes.update(defaults | attributes)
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
