"""Tables as people save them: finding the header, and naming the columns."""

import os
from pathlib import Path

from ._delimited import WORKBOOKS, Rows, is_filled, separator_of, sheet_rows, text_rows
from ._header import find_header
from ._table import Table, distinct_names, folded
from ._text import read_text, suffix_of


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read CSV, TSV or the first filled sheet of a workbook, any of them gzipped.

    The separator and the encoding are found, and titles above the header are passed over. Rows
    count from 0, blank ones left out. A `.smi` file has the columns `smiles` and `name`.
    """
    path = Path(path)
    if suffix_of(path) == ".smi":
        return _smiles_list(read_text(path))
    if suffix_of(path) in WORKBOOKS:
        return _tabulate(sheet_rows(path), path, decimal_comma=False)
    text = read_text(path)
    separator = separator_of(text)
    return _tabulate(text_rows(text, separator, path), path, decimal_comma=separator == ";")


def _smiles_list(text: str) -> Table:
    lines = [[*line.strip().split(None, 1), ""] for line in text.splitlines() if line.strip()]
    if lines and folded(lines[0][0]) == "smiles":
        del lines[0]
    return Table({"smiles": [line[0] for line in lines], "name": [line[1] for line in lines]})


def _tabulate(rows: Rows, path: Path, *, decimal_comma: bool) -> Table:
    if not rows:
        raise ValueError(f"Expected a header and rows in {path}, but it is empty.")
    start, _ = find_header(rows, lambda row: "smiles" in map(folded, row))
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
