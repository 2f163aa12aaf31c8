"""Folders of graphs in the format of TUDataset (Morris et al., 2020)."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._formats.tables.numbers import looks_numeric
from cochains._formats.tables.table import Table
from cochains._formats.text import read_text

TU_INDICATOR = "_graph_indicator.txt"
_MOST_EMPTY_GRAPHS = 10_000
_DECIMAL_COMMA = re.compile(r"\d,\d+[;\t] *[-+\d]|\d[;\t] *[-+]?\d+,\d")


class TuFiles(NamedTuple):
    """What the files hold, with graphs and nodes counted from 0."""

    graph_of_node: HostArray
    pairs: HostArray
    node_labels: HostArray | None
    node_attributes: HostArray | None
    edge_attributes: HostArray | None
    table: Table


def tu_indicators(folder: Path) -> list[Path]:
    """The files that mark a TU data set: in the folder, or as unzipping or PyG leave them."""
    for place in (folder, folder / "raw", folder / folder.name):
        if found := sorted(place.glob(f"[!.]*{TU_INDICATOR}")):
            return found
    return []


def read_tu(indicator: Path) -> TuFiles:
    def file(part: str) -> Path:
        return indicator.with_name(f"{indicator.name.removesuffix(TU_INDICATOR)}_{part}.txt")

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
    points = optional("node_attributes", np.float64, len(graphs), "node")
    attributes = optional("edge_attributes", np.float32, len(pairs), "line of the edge list")
    table = _table(int(graphs.max()), file("graph_labels"), file("graph_attributes"))

    return TuFiles(graphs - 1, pairs, labels, points, attributes, table)


def _lines(path: Path) -> list[str]:
    """The filled lines, with decimal points, and with commas for tabs and semicolons."""
    text = read_text(path).replace('"', "")
    if ";" in text or "\t" in text:
        if _DECIMAL_COMMA.search(text):
            text = text.replace(",", ".")
        text = re.sub(r"[,;]?\t[,;]?|;", ",", text)
    return [line for line in text.splitlines() if line.strip(", ")]


def _numbers(
    path: Path, dtype: type, *, width: int | None = None, lines: tuple[int, str] | None = None
) -> HostArray:
    """A row for each line; `lines` is how many lines there must be, and one for what."""
    text = _lines(path)
    if lines:
        _require_lines(len(text), *lines, path)
    if not text:
        return np.zeros((0, width or 1), dtype)
    try:
        spaced = "\n".join(text).replace(",", " ").split("\n")
        values: HostArray = np.loadtxt(spaced, np.float64, comments=None, ndmin=2)
    except ValueError as error:
        cause = str(error).partition("; use")[0].rstrip(".")
        raise ValueError(
            f"Expected equally many numbers on each line of {path}: {cause}. "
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
    # A label may hold a space, so spaces divide only numbers.
    rows = [
        line.split("," if "," in line or not all(map(looks_numeric, line.split())) else None)
        for line in _lines(path)
    ]
    _require_lines(len(rows), count, "graph", path)
    for line, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ValueError(f"Expected {len(rows[0])} values on line {line} of {path}, got {row}.")
    names = [f"{name}_{at + 1}" for at in range(len(rows[0]))] if len(rows[0]) > 1 else [name]
    return {name: [row[at].strip() for row in rows] for at, name in enumerate(names)}
