"""Edge tables and edge lists, with a header or without."""

import argparse
import ast
import re
import unicodedata
import warnings
from pathlib import Path
from typing import NamedTuple

from cochains.data._cells import WORKBOOKS, separator_of, sheet_rows, text_rows
from cochains.data._numbers import looks_numeric, read_numbers
from cochains.data._table import folded, listing
from cochains.data._text import read_text, suffix_of

LIST_SUFFIXES = (".txt", ".edges", ".edgelist", ".el", ".ncol", ".dat")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOKS)

_USUAL_HEADINGS = (
    ("source", "target"),
    ("source", "destination"),
    ("origin", "destination"),
    ("from", "to"),
    ("src", "dst"),
    ("start", "end"),
    ("head", "tail"),
    ("node1", "node2"),
    ("vertex1", "vertex2"),
)
_CHOOSE = "Name the two columns with --source and --target, or pass --no-header."
Rows = list[list[str]]


class Columns(NamedTuple):
    """What the user said about the columns."""

    source: str | None = None
    target: str | None = None
    lengths: str | None = None
    no_header: bool = False

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> "Columns":
        return cls(args.source, args.target, args.lengths, args.no_header)


def read_edges(path: Path, columns: Columns) -> tuple[list[tuple[str, str]], list[float] | None]:
    """The edges as the file lists them, and their lengths if it has any."""
    if (columns.source is None) != (columns.target is None):
        raise ValueError("Expected both --source and --target, got one. Pass the other too.")
    rows, decimal_comma = _rows(path)
    header, body = _split_header(rows, columns, path)
    if not body:
        raise ValueError(f"Expected edges in {path}, one a line with two vertices; found none.")
    names = header or [str(at + 1) for at in range(max(map(len, body)))]
    for row in body:
        if len(row) > len(names) or (not header and len(row) != len(body[0])):
            raise ValueError(
                f"Expected equally many cells in every row of {path}, got {(header or body[0])[:8]}"
                f" and {row[:8]}. Separate the cells by commas, and quote those that hold one."
            )
    body = [row + [""] * (len(names) - len(row)) for row in body]
    start, end = _end_columns(names, body, columns, path, has_header=bool(header))
    for row in body:
        if not (row[start] and row[end]):
            raise ValueError(
                f"Expected two vertices in every row of {path}, got {row[:8]}. Fix or remove it."
            )
    edges = [(row[start], row[end]) for row in body]
    _warn_of_lookalikes(edges, path)

    at = _length_column(names, body[0], (start, end), columns.lengths)
    if at is None:
        return edges, None
    for edge, row in zip(edges, body, strict=True):
        if not looks_numeric(row[at]):
            raise ValueError(
                f"Expected a number as the length of {edge} in {path}, got {row[at]!r}. Correct "
                "it, or pass --lengths none."
            )
    first_rows = {row[at]: number for number, row in reversed(list(enumerate(body)))}
    values = read_numbers(first_rows, names[at], decimal_comma)
    return edges, [values[row[at]] for row in body]


def _warn_of_lookalikes(edges: list[tuple[str, str]], path: Path) -> None:
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(label for edge in edges for label in edge):
        plain = folded(unicodedata.normalize("NFKC", label)).removesuffix(".0").rstrip(".")
        if (other := spellings.setdefault(plain, label)) != label:
            message = f"{other!r} and {label!r} in {path} count as two vertices, though alike."
            warnings.warn(message, stacklevel=2)
            return


def _rows(path: Path) -> tuple[Rows, bool]:
    """Filled rows without their trailing empty cells, and whether commas are decimal marks."""
    separator = None
    if suffix_of(path) in WORKBOOKS:
        rows = sheet_rows(path)
    else:
        text, is_list = read_text(path), suffix_of(path) not in TABLE_SUFFIXES
        lines = [line.strip() for line in text.splitlines()]
        lines = [line for line in lines if line and not line.startswith(("#", "%"))]
        if is_list:
            text = "\n".join(lines) + "\n"
        if lines and all(re.search(r"\s{.*}$", line) for line in lines):
            rows = _networkx_rows(lines, path)
        elif _is_spaced(lines):
            rows = [line.split() for line in lines]
        else:
            separator = separator_of(text)
            rows = text_rows(text, separator, path)
    trimmed = [[unicodedata.normalize("NFC", cell.strip()) for cell in row] for row in rows]
    for row in trimmed:
        while not row[-1]:
            row.pop()
    return trimmed, separator == ";"


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces separate the cells: most lines have no other separator but decimal commas."""
    spaced = re.compile(r"[^,;|\t]*|([^\s,;|]+ +){2}\d+,\d+")
    return 2 * sum(bool(spaced.fullmatch(line)) for line in lines) > len(lines) or not lines


def _networkx_rows(lines: list[str], path: Path) -> Rows:
    """Lines like `a b {'weight': 2}`, as `networkx.write_edgelist` leaves them."""
    ends, attributes = [], []
    for line in lines:
        labels, brace, rest = line.partition("{")
        try:
            start, end = labels.split()
            attributes.append(dict(ast.literal_eval(brace + rest)))
        except (ValueError, SyntaxError, TypeError) as error:
            raise ValueError(
                f"Expected two labels without spaces and then plain attributes in {path}, got "
                f"{line[:80]!r}. Save the graph as GraphML."
            ) from error
        ends.append([start, end])
    keys = list(dict.fromkeys(key for found in attributes for key in found))
    cells = ([str(found.get(key, "")) for key in keys] for found in attributes)
    return [["source", "target", *map(str, keys)], *map(list.__add__, ends, cells)]


def _plain(heading: str) -> str:
    return re.sub(r"[\s_#-]", "", folded(heading))


def _named_ends(row: list[str], columns: Columns) -> tuple[int, int] | None:
    """Where a row has the headings of the two ends, if it has."""
    cells = list(map(_plain, row))
    for pair in [(columns.source, columns.target)] if columns.source else _USUAL_HEADINGS:
        start, end = (_plain(name or "") for name in pair)
        if start != end and start in cells and end in cells:
            return cells.index(start), cells.index(end)
    return None


def _split_header(rows: Rows, columns: Columns, path: Path) -> tuple[list[str], Rows]:
    """The header, or an empty list, and the rows of edges."""
    if columns.no_header:
        return [], rows
    for position, row in enumerate(rows[:50]):
        if _named_ends(row, columns):
            return row, [other for other in rows[position + 1 :] if other != row]
    # Rows of one cell above the edges are titles or counts.
    rows = rows[next((at for at, row in enumerate(rows) if len(row) > 1), len(rows)) :]
    if not rows:
        return [], []
    first, rest = rows[0], rows[1:]
    vertices = {cell for row in rest for cell in row[:2]}
    if any(map(looks_numeric, first)) or vertices.intersection(first[:2]):
        return [], rows
    if (rest and any(map(looks_numeric, rest[0]))) or first[:2] in (["u", "v"], ["i", "j"]):
        return first, rest
    if suffix_of(path) not in TABLE_SUFFIXES:
        return [], rows
    raise ValueError(f"Cannot tell whether {first[:8]} in {path} is a header or an edge. {_CHOOSE}")


def _end_columns(
    names: list[str], body: Rows, columns: Columns, path: Path, *, has_header: bool
) -> tuple[int, int]:
    if named := _named_ends(names, columns):
        return named
    if columns.source:
        raise ValueError(
            f"Expected the two columns {columns.source!r} and {columns.target!r} in {path}, whose "
            f"columns are {listing(names)}."
        )
    if len(names) < 2:
        raise ValueError(f"Expected two vertices in every row of {path}, got {body[0]}.")
    firsts = [row[0] for row in body]
    counting = firsts in ([str(at + base) for at in range(len(body))] for base in (0, 1))
    apart = set(firsts).isdisjoint(row[1] for row in body)
    doubtful = len(names) > 2 and has_header and (counting or apart)
    if doubtful or len(names) > 4 or {"length", "weight"} & set(map(_plain, names[:2])):
        raise ValueError(
            f"Cannot tell which of the columns {listing(names)} of {path} hold the two ends of "
            "each edge. Name them with --source and --target."
        )
    return 0, 1


def _length_column(
    names: list[str], sample: list[str], ends: tuple[int, int], asked: str | None
) -> int | None:
    if asked == "none":
        return None
    others = [at for at in range(len(names)) if at not in ends]
    for at in others:
        if _plain(names[at]) in ([_plain(asked)] if asked else ["length", "lengths"]):
            return at
    if asked:
        found = listing(names[at] for at in others) or "none"
        raise ValueError(f"There is no column {asked!r} of lengths; the other columns: {found}.")
    warn_of_unused([names[at] for at in others if names[at] and looks_numeric(sample[at])])
    return None


def warn_of_unused(numeric: list[str]) -> None:
    """A weight may be a length or a strength, so it is never taken for either unasked."""
    if numeric:
        warnings.warn(
            f"Every edge has length 1. To use {listing(numeric)} as lengths, pass "
            f"--lengths {numeric[0]!r}.",
            stacklevel=2,
        )
