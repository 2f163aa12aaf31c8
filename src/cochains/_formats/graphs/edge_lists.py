"""Edge tables and edge lists, with a header or without."""

import ast
import itertools
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from cochains._formats.tables.delimited import (
    SAMPLE_LINES,
    TABLE_SUFFIXES,
    WORKBOOKS,
    Rows,
    is_filled,
    separator_of,
    sheets,
    spaced_rows,
    text_rows,
)
from cochains._formats.tables.header import find_header
from cochains._formats.tables.numbers import looks_numeric
from cochains._formats.tables.table import Table, distinct_names, folded, listing
from cochains._formats.text import read_text, suffix_of

LIST_SUFFIXES = (".txt", ".edges", ".edgelist", ".el", ".ncol", ".dat")

_USUAL_HEADINGS = (
    ("source", "target"),
    ("source", "destination"),
    ("origin", "destination"),
    ("from", "to"),
    ("src", "dst"),
    ("start", "end"),
    ("head", "tail"),
)
_NUMBERED_HEADINGS = (("1", "2"), ("a", "b"))
# BRCA1 and BRCA2 are vertices, so only common nouns are taken for numbered headings.
_NOUN = re.compile(
    r"[vx]|id|var|col|[a-z]*(node|vertex|protein|gene|interactor|symbol|name|user|person|author"
    r"|actor|item|word|city|drug|species|entity|column)(id)?"
)
_CHOOSE = (
    "If it is a header, name the two columns with `source` and `target`. If it is an edge, pass "
    "`header=False`. If it is neither, remove it."
)
# As R, pandas and spreadsheets spell a missing number. `Na` may head a column of sodium.
_MISSING_NUMBERS = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})


class EdgeList(NamedTuple):
    """The edges as the file lists them, and its other columns."""

    edges: list[tuple[str, str]]
    attributes: Table


def read_edges(path: Path, source: str | None, target: str | None, header: bool | None) -> EdgeList:
    if (source is None) != (target is None):
        raise ValueError("Expected both `source` and `target`, got one. Pass the other too.")
    asked = None if source is None or target is None else (source, target)
    rows, decimal_comma = _rows(path, asked)
    widths = {len(row) for row in rows}
    rows = list(map(_trimmed, rows))
    headings, body = _split_header(rows, asked, header, path) if rows else ([], [])
    if not body:
        raise ValueError(f"Expected edges in {path}, one a line with two vertices; found none.")
    names = headings or [str(at + 1) for at in range(max(map(len, body)))]
    for row in body:
        # With no header, a short row must have had empty cells at its end.
        if len(row) > len(names) or (not headings and len(row) < len(names) and len(widths) > 1):
            raise ValueError(
                f"Expected equally many cells in every row of {path}, got "
                f"{(headings or max(body, key=len))[:8]} and {row[:8]}. Separate the cells by "
                "commas, and quote those that hold one."
            )
        row.extend([""] * (len(names) - len(row)))
    start, end = _end_columns(names, body, asked, path, has_header=bool(headings))
    if headings and not (body[0][start] or body[0][end] or any(map(looks_numeric, body[0]))):
        del body[0]  # It holds the units of the other columns.
    vertices = vertex_names({row[at] for row in body for at in (start, end)})
    for row in body:
        if not (vertices[row[start]] and vertices[row[end]]):
            raise ValueError(
                f"Expected two vertices in every row of {path}, got {row[:8]}. Fix or remove it."
            )
    edges = [(vertices[row[start]], vertices[row[end]]) for row in body]
    warn_of_lookalikes(edges, path)
    others = {
        name: [row[at] for row in body]
        for at, name in enumerate(distinct_names(names))
        if at not in (start, end) and names[at]
    }
    return EdgeList(edges, Table(others, decimal_comma=decimal_comma))


def vertex_names(labels: set[str]) -> dict[str, str]:
    """The vertex that each label means; empty if it means none.

    Among whole numbers NA is a gap, and 1.0 is 1: pandas writes a column so once it has a gap.
    """
    numbers = labels - _MISSING_NUMBERS - {""}
    if len(numbers) < 2 or not all(label.removesuffix(".0").isdecimal() for label in numbers):
        return {label: label for label in labels}
    is_mixed = len({label.endswith(".0") for label in numbers}) > 1
    plain = {label: label.removesuffix(".0") if is_mixed else label for label in numbers}
    return dict.fromkeys(labels, "") | plain


def warn_of_lookalikes(edges: Iterable[Sequence[str]], path: Path) -> None:
    """Name two labels that may be one vertex mistyped. Such pairs are also real, as in genes."""
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(label for edge in edges for label in edge):
        plain = folded(unicodedata.normalize("NFKC", label)).removesuffix(".0").rstrip(".")
        if (other := spellings.setdefault(plain, label)) != label:
            message = f"{other!r} and {label!r} in {path} count as two vertices, though alike."
            warnings.warn(message, stacklevel=2)
            return


def _rows(path: Path, asked: tuple[str, str] | None) -> tuple[Rows, bool]:
    """The filled rows, and whether commas are decimal marks."""
    separator = None
    if suffix_of(path) in WORKBOOKS:
        found = sheets(path)
        headed = (rows for rows in found if any(named_ends(row, asked) for row in rows[:10]))
        rows = next(headed, found[0])
    else:
        text, is_list = read_text(path), suffix_of(path) not in TABLE_SUFFIXES
        lines = [line.strip() for line in text.splitlines()]
        lines = [line for line in lines if line and not line.startswith(("#", "%"))]
        if is_list:
            lines = [line.partition(" # ")[0].partition("\t# ")[0].rstrip() for line in lines]
            text = "\n".join(lines) + "\n"
        if lines and all(re.search(r"\s{.*}$", line) for line in lines):
            rows = _networkx_rows(lines, path)
        elif _is_spaced(lines):
            rows = list(filter(is_filled, spaced_rows(lines)))
        else:
            separator = separator_of(text)
            rows = text_rows(text, separator, path)
    return rows, separator == ";"


def _trimmed(row: list[str]) -> list[str]:
    """Without padding, and without the empty cells at its end."""
    cells = [cell.strip() for cell in row]
    while not cells[-1]:
        cells.pop()
    return cells


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces separate the cells: most lines have no other separator but decimal commas."""
    spaced = re.compile(r"[^,;|\t]*|([^\s,;|]+ +){2}\d+,\d+")
    bare = [re.sub(r'"[^"]*"', "x", line) for line in lines[:SAMPLE_LINES]]
    return 2 * sum(bool(spaced.fullmatch(line)) for line in bare) > len(bare) or not lines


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


def plain_heading(heading: str) -> str:
    return re.sub(r"[\s_#.:-]", "", folded(heading))


def named_ends(row: list[str], asked: tuple[str, str] | None = None) -> tuple[int, int] | None:
    """Where a row has the headings of the two ends, if it has."""
    cells = list(map(plain_heading, row))
    for start, end in [map(plain_heading, asked)] if asked else _USUAL_HEADINGS:
        if start != end and start in cells and end in cells:
            return cells.index(start), cells.index(end)
    return None


def _twin_ends(row: list[str]) -> tuple[int, int] | None:
    """Where it has two headings that differ as `from_id` and `to_id` do, or `gene1` and `gene2`."""
    cells = list(map(plain_heading, row))
    for at, cell in enumerate(cells):
        twins = [b + cell[len(a) :] for a, b in _USUAL_HEADINGS if cell.startswith(a)]
        twins += [cell[: -len(a)] + b for a, b in _USUAL_HEADINGS if cell.endswith(a)]
        if _NOUN.fullmatch(cell[:-1]):
            twins += [cell[:-1] + b for a, b in _NUMBERED_HEADINGS if cell.endswith(a)]
        if found := [twin for twin in twins if twin in cells]:
            return at, cells.index(found[0])
    return None


def _split_header(
    rows: Rows, asked: tuple[str, str] | None, header: bool | None, path: Path
) -> tuple[list[str], Rows]:
    """The header, or an empty list, and the rows of edges."""
    # Rows of one cell above the edges are titles or counts.
    rows = list(itertools.dropwhile(lambda row: len(row) == 1, rows))
    if header is False or not rows:
        return [], rows

    def others(row: list[str]) -> Rows:
        return [other for other in rows if other != row]

    def recurs(row: list[str], ends: tuple[int, int]) -> bool:
        labels = {row[at] for at in ends}
        return not all(map(labels.isdisjoint, others(row)))

    def is_known(row: list[str]) -> bool:
        if ends := named_ends(row, asked):
            return row is rows[0] or not recurs(row, ends)
        if ends := _twin_ends(row):
            # Vertices may be called `node1` and `node2` too, but then others are called alike.
            alike = re.compile(re.escape(row[ends[0]][:-1]) + r"(\d+|\w)")
            cells = itertools.chain.from_iterable(others(row))
            return not recurs(row, ends) and not any(map(alike.fullmatch, cells))
        return False

    start, is_header = find_header(rows, is_known, _is_value)
    first = rows[start]
    if header or is_known(first) or (is_header and not recurs(first, (0, 1))):
        body = [row for row in rows[start + 1 :] if row != first]
        # A network of flows may well have a vertex `source`, but no edge has a word for a number.
        is_sure = header or asked or find_header(rows[start:], lambda _: False, _is_value)[1]
        if not is_sure and recurs(first, named_ends(first) or (0, 1)):
            raise _ambiguous(first, "vertices are called so too", path)
        # What was taken for a header may be a title above the real one.
        is_unknown = bool(body) and not (header or is_known(first))
        if is_unknown and find_header(body, is_known, _is_value) == (0, True):
            raise _ambiguous(body[0], "the row above it may be a title", path)
        return first, body
    first, *rest = rows
    if _are_counts(first, rest):
        raise _ambiguous(first, "it may count the vertices and the edges", path)
    is_apart = not recurs(first, (0, 1))
    is_default = first == list(map(str, range(len(first)))) and is_header is None
    if rest and is_apart and (is_default or first[:2] in (["u", "v"], ["i", "j"])):
        return first, rest
    if is_header:
        raise _ambiguous(first, "it has words above numbers, but names vertices", path)
    is_alone = not rest and (suffix_of(path) not in TABLE_SUFFIXES or any(map(_is_value, first)))
    if is_header is None and is_apart and not is_alone:
        raise _ambiguous(first, "no other row names either", path)
    return [], rows


def _is_value(cell: str) -> bool:
    return cell in _MISSING_NUMBERS or looks_numeric(cell)


def _ambiguous(row: list[str], doubt: str, path: Path) -> ValueError:
    return ValueError(
        f"Cannot tell whether {row[:8]} in {path} is a header or an edge: {doubt}. {_CHOOSE}"
    )


def _are_counts(first: list[str], rest: Rows) -> bool:
    """Whether the first row has the numbers of the vertices and the edges below it."""
    if first[-1] != str(len(rest)) or len(rest) < 3:
        return False
    vertices = {cell for row in rest for cell in row[:2]}
    return first[0] == str(len(vertices))


def _end_columns(
    names: list[str], body: Rows, asked: tuple[str, str] | None, path: Path, *, has_header: bool
) -> tuple[int, int]:
    if named := named_ends(names, asked):
        return named
    if asked:
        raise ValueError(
            f"Expected the two columns {asked[0]!r} and {asked[1]!r} in {path}, whose columns "
            f"are {listing(names)}."
        )
    # Later twins, such as `start_date` and `end_date`, may be attributes.
    twins = _twin_ends(names)
    if twins and (max(twins) == 1 or re.search("node|vertex", names[twins[0]], re.I)):
        return twins
    firsts = [row[0] for row in body]
    counting = firsts in ([str(at + base) for at in range(len(body))] for base in (0, 1))
    apart = set(firsts).isdisjoint(row[1] for row in body)
    doubtful = len(names) > 2 and has_header and (counting or apart)
    if doubtful or len(names) > 4 or {"length", "weight"} & set(map(plain_heading, names[:2])):
        raise ValueError(
            f"Cannot tell which of the columns {listing(names)} of {path} hold the two ends of "
            "each edge. Name them with `source` and `target`."
        )
    return 0, 1
