"""Folders of graphs in the format of TUDataset (Morris et al., 2020)."""

import warnings
from pathlib import Path

import numpy as np

from cochains._base import limits
from cochains._base.arrays import HostArray

from ._dataset import Dataset, graph_batch, readable_rows
from ._table import Table
from ._text import read_text

_INDICATOR = "_graph_indicator.txt"
_MOST_EMPTY_GRAPHS = 10_000


def tu_indicators(folder: Path) -> list[Path]:
    """The files that mark a TU data set: in the folder, or as unzipping or PyG leave them."""
    for place in (folder, folder / "raw", folder / folder.name):
        if found := sorted(place.glob(f"[!.]*{_INDICATOR}")):
            return found
    return []


def tu_dataset(indicator: Path) -> Dataset:
    def file(part: str) -> Path:
        return indicator.with_name(f"{indicator.name.removesuffix(_INDICATOR)}_{part}.txt")

    def optional(part: str, dtype: type, count: int, each: str) -> HostArray | None:
        return _numbers(file(part), dtype, lines=(count, each)) if file(part).exists() else None

    graphs = _numbers(indicator, np.int64, width=1)[:, 0]
    if not len(graphs):
        raise ValueError(f"Expected a line for each node in {indicator}, but it is empty.")
    _require_numbered(graphs[:, None], len(graphs) + _MOST_EMPTY_GRAPHS, "graphs", indicator)
    pairs = _numbers(file("A"), np.int64, width=2)
    _require_numbered(pairs, len(graphs), "nodes", file("A"))
    pairs -= 1
    crossing = graphs[pairs[:, 0]] != graphs[pairs[:, 1]]
    if crossing.any():
        raise ValueError(
            f"Expected each edge within one graph, but line {crossing.argmax() + 1} of {file('A')} "
            f"joins two. Check that it belongs with {indicator.name}."
        )
    labels = optional("node_labels", np.int64, len(graphs), "node")
    points = optional("node_attributes", np.float32, len(graphs), "node")
    attributes = optional("edge_attributes", np.float32, len(pairs), "line of the edge list")
    table = _table(int(graphs.max()), file("graph_labels"), file("graph_attributes"))

    present, owners = np.unique(graphs - 1, return_inverse=True)
    empty = np.setdiff1d(np.arange(len(table)), present)
    skipped = dict.fromkeys(empty.tolist(), "the graph has no nodes")
    lines = _distinct_edges(pairs, owners, file("A"))
    embedded = points is not None
    if points is None:
        degrees = np.bincount(pairs[lines].ravel(), minlength=len(graphs))
        points = degrees[:, None] if labels is None else _one_hot(labels)
    return Dataset(
        meshes=graph_batch(points, pairs[lines], owners, len(present)),
        table=table,
        rows=readable_rows(len(table), skipped),
        skipped=skipped,
        kind="graphs",
        embedded=embedded,
        vertex_labels=None if labels is None else labels[np.argsort(owners, kind="stable")],
        edge_attributes=None if attributes is None else attributes[lines],
    )


def _lines(path: Path) -> list[str]:
    return list(filter(str.strip, read_text(path).splitlines()))


def _numbers(
    path: Path, dtype: type, *, width: int | None = None, lines: tuple[int, str] | None = None
) -> HostArray:
    """Comma-separated numbers; `lines` is how many lines there must be, and one for what."""
    text = _lines(path)
    if lines:
        _require_lines(len(text), *lines, path)
    if not text:
        return np.zeros((0, width or 1), dtype)
    try:
        values: HostArray = np.loadtxt(text, np.float64, delimiter=",", comments=None, ndmin=2)
    except ValueError as error:
        cause = str(error).partition("; use")[0].rstrip(".")
        raise ValueError(
            f"Expected equally many comma-separated numbers on each line of {path}: {cause}. "
            "Repair the line, or copy the file again."
        ) from error
    if width not in (None, values.shape[1]):
        raise ValueError(f"Expected {width} per line of {path}, got {values.shape[1]} numbers.")
    whole = dtype is np.int64
    valid = np.abs(values) <= (2**53 if whole else np.finfo(np.float32).max)
    if whole:
        valid &= values == np.round(values)
    if not valid.all():
        line = int(valid.all(axis=1).argmin())
        raise ValueError(
            f"Expected {'whole' if whole else 'finite'} numbers in {path}, got {text[line]!r} on "
            f"line {line + 1}. Correct that line."
        )
    return values.astype(dtype)


def _require_lines(found: int, expected: int, each: str, path: Path) -> None:
    if found != expected:
        raise ValueError(
            f"Expected {expected:,} lines in {path}, one for each {each}, got {found:,}. A file of "
            "the folder is truncated or has a header; copy it again."
        )


def _require_numbered(values: HostArray, last: int, what: str, path: Path) -> None:
    outside = ((values < 1) | (values > last)).any(axis=1)
    if outside.any():
        raise ValueError(
            f"Expected {what} numbered from 1 to {last:,} in {path}, got "
            f"{values[outside.argmax()].tolist()} on line {outside.argmax() + 1}. The format "
            "counts from 1; if the file does, another may be truncated."
        )


def _table(count: int, labels: Path, attributes: Path) -> Table:
    columns: dict[str, list[str]] = {}
    if labels.exists():
        columns |= _text_columns(labels, "label", count)
    if attributes.exists():
        columns |= _text_columns(attributes, "attribute", count)
    return Table({"graph": list(map(str, range(1, count + 1)))} | columns)


def _text_columns(path: Path, name: str, count: int) -> dict[str, list[str]]:
    rows = [line.split(",") for line in _lines(path)]
    _require_lines(len(rows), count, "graph", path)
    for line, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ValueError(f"Expected {len(rows[0])} values on line {line} of {path}, got {row}.")
    names = [f"{name}_{at + 1}" for at in range(len(rows[0]))] if len(rows[0]) > 1 else [name]
    return {name: [row[at].strip() for row in rows] for at, name in enumerate(names)}


def _distinct_edges(pairs: HostArray, owners: HostArray, path: Path) -> HostArray:
    """The first line that lists each edge, graph after graph, which is the order of the batch."""
    keys = pairs.min(axis=1) * len(owners) + pairs.max(axis=1)
    lines = np.sort(np.unique(keys, return_index=True)[1])
    loops = pairs[lines, 0] == pairs[lines, 1]
    if loops.any():
        warnings.warn(f"Dropped {loops.sum():,} self-loops in {path}.", stacklevel=4)
    lines = lines[~loops]
    return np.take(lines, np.argsort(owners[pairs[lines, 0]], kind="stable"))


def _one_hot(labels: HostArray) -> HostArray:
    """Label j is coordinate j, whichever others occur, so that folders agree with each other."""
    places = labels - np.minimum(labels.min(axis=0), 0)
    widths = places.max(axis=0) + 1
    limits.refuse_above(
        limits.MAX_DECOMPRESSED_BYTES,
        4.0 * len(labels) * widths.sum(dtype=float),
        "bytes of one-hot node labels",
        "Number the labels 0, 1, 2, ..., or give node attributes.",
    )
    points = np.zeros((len(labels), widths.sum()), np.float32)
    np.put_along_axis(points, places + np.cumsum(widths) - widths, 1, axis=1)
    return points
