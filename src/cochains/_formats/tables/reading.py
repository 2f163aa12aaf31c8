"""Tables as people save them: finding the header, and naming the columns."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cochains._formats.lacking import refuse_bare_series, refuse_lacking_formats
from cochains._formats.text import read_text, suffix_of

from .delimited import WORKBOOKS, Rows, is_filled, separator_of, sheets, spaced_rows, text_rows
from .header import find_header
from .table import Table, distinct_names, folded


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read CSV, TSV or the first sheet of a workbook that holds a table, any of them gzipped.

    The separator and the encoding are found, and titles above the header are passed over. Rows
    count from 0, blank ones left out. A `.smi` file has the columns `smiles` and `name`.

    Example:
        >>> from pathlib import Path
        >>> from cochains.data import read_table
        >>> _ = Path("assay.csv").write_text("Plate 7\\n\\nsmiles;logP\\nCCO;-0,31\\n")
        >>> table = read_table("assay.csv")
        >>> table.columns, table["logp"]
        (('smiles', 'logP'), ['-0,31'])
    """
    return next(tables_in(Path(path)))


def tables_in(path: Path) -> Iterator[Table]:
    """The table of a text file, or those of a workbook with the likeliest first."""
    refuse_lacking_formats([path])
    if suffix_of(path) in WORKBOOKS:
        yield from (_tabulate(rows, path, decimal_comma=False) for rows in sheets(path))
        return
    text = read_text(path)
    if suffix_of(path) == ".smi":
        yield _smiles_list(text)
    elif rows := _spaced_table(text):
        yield _tabulate(rows, path, decimal_comma=False)
    else:
        separator = separator_of(text)
        yield _tabulate(text_rows(text, separator, path), path, decimal_comma=separator == ";")


def _spaced_table(text: str) -> Rows:
    """The rows, if spaces alone divide all of them alike, under a heading `smiles`."""
    header = text.lstrip()[:1000].partition("\n")[0]
    if re.search(r"[,;|\t]", header) or "smiles" not in folded(header).replace('"', "").split():
        return []
    rows = spaced_rows(list(filter(str.strip, text.splitlines())))
    is_even = len(rows) > 1 and {len(row) for row in rows} == {len(rows[0])} != {1}
    return rows if is_even and not re.search(r"[;|\t]", text) else []


def _smiles_list(text: str) -> Table:
    # What follows a SMILES between bars is part of it (CXSMILES), and may make it a racemate.
    found = re.findall(r"(\S+)(?:[ \t]+(\|\S[^|\n]*\|)(?!\S))?(.*)", "\n".join(text.splitlines()))
    lines = [(f"{smiles} {more}".strip(), name.strip()) for smiles, more, name in found]
    if lines and folded(lines[0][0]) == "smiles":
        del lines[0]
    return Table({"smiles": [line[0] for line in lines], "name": [line[1] for line in lines]})


def _has_known_headings(row: list[str]) -> bool:
    headings = set(map(folded, row))
    return "smiles" in headings or {"id", "time"} <= headings


def _tabulate(rows: Rows, path: Path, *, decimal_comma: bool) -> Table:
    if not rows:
        raise ValueError(f"Expected a header and rows in {path}, but it is empty.")
    start, _ = find_header(rows, _has_known_headings)
    refuse_bare_series(rows[start:], path)
    header, body = rows[start], rows[start + 1 :]
    width = len(header)
    for number, row in enumerate(body):
        if len(row) > width and is_filled(row[width:]):
            raise ValueError(
                f"Expected {width} cells in row {number} of {path}, as in its header, got "
                f"{len(row)}: {row[:8]}. Quote cells that hold the separator, or name every column."
            )
        row.extend([""] * (width - len(row)))
    cells = list(zip(*body, strict=False)) if body else [()] * width
    used = [at for at in range(width) if header[at].strip() or any(map(str.strip, cells[at]))]
    names = distinct_names(header[at] for at in used)
    columns = {name: cells[at] for name, at in zip(names, used, strict=True)}
    return Table(columns, decimal_comma=decimal_comma)
