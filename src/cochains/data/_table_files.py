"""Tables as people save them, and CSV that is safe to open in a spreadsheet."""

import contextlib
import csv
import gzip
import io
import itertools
import os
import re
import statistics
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from cochains._optional import require
from cochains._storage import is_stream, replacing

from ._numbers import looks_numeric
from ._table import Table, distinct_names, folded
from ._text import read_bytes, read_text, refuse_oversized, suffix_of

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 20_000
# In SMILES a backslash is a bond, not an escape, and an extension |a;b| holds no separators.
_SMILES_PUNCTUATION = re.compile(r"\\| \|[^\s|]+\|")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@].", re.DOTALL)


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read CSV, TSV or the first filled sheet of a workbook, any of them gzipped.

    The separator and the encoding are found, and titles above the header are passed over. Rows
    count from 0, blank ones left out. A `.smi` file has the columns `smiles` and `name`.
    """
    path = Path(path)
    if suffix_of(path) == ".smi":
        return _smiles_list(read_text(path))
    if suffix_of(path) in _WORKBOOKS:
        return _tabulate(_sheet_rows(path), path, decimal_comma=False)
    text = read_text(path)
    separator = _separator(text)
    return _tabulate(_text_rows(text, separator, path), path, decimal_comma=separator == ";")


def write_table(
    path: str | os.PathLike[str], columns: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Write UTF-8 CSV, all or nothing; with tabs to a `.tsv`, and gzipped to a `.gz`.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers, negative
    ones too, stay as they are, and None is an empty cell.
    """
    path = Path(path)
    if suffix_of(path) in _WORKBOOKS or path.is_dir():
        raise ValueError(f"Expected the name of a .csv or .tsv file to write, got {path}.")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    place = contextlib.nullcontext(path) if is_stream(path) else replacing(path)
    with place as draft, opener(draft, "wt", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t" if suffix_of(path) == ".tsv" else ",")
        for number, row in enumerate(itertools.chain([columns], rows), -1):
            if len(row) != len(columns):
                raise ValueError(f"Expected {len(columns)} cells in row {number}, got {len(row)}.")
            writer.writerow(map(_inert, row))


def _inert(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not looks_numeric(cell):
        return "'" + cell
    return cell


def _separator(text: str) -> str:
    lines = filter(str.strip, text[:_SAMPLE_CHARACTERS].splitlines())
    sample = _SMILES_PUNCTUATION.sub("", "\n".join(itertools.islice(lines, _SAMPLE_LINES)))
    detector = require("clevercsv", extra="tables").Detector()
    dialect = detector.detect(sample, delimiters=[",", ";", "\t"]) if sample else None
    return (dialect and dialect.delimiter) or ","


def _text_rows(text: str, separator: str, path: Path) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    try:
        rows = list(filter(_is_filled, reader))
    except csv.Error as error:
        raise ValueError(
            f"{path} is truncated or has a stray quotation mark, at or before line "
            f"{reader.line_num} ({error}). Repair that line, or save the table again."
        ) from error
    if len(rows) > 2 and text[-1] not in "\r\n" and len(rows[-1]) < min(map(len, rows[-6:-1])):
        raise ValueError(
            f"{path} looks truncated: its last line stops after {len(rows[-1])} of "
            f"{len(rows[-2])} cells. Copy the file again, or complete that line."
        )
    return rows


def _sheet_rows(path: Path) -> list[list[str]]:
    calamine = require("python_calamine", extra="tables")
    content = io.BytesIO(read_bytes(path))
    try:
        if suffix_of(path) != ".xls":
            with zipfile.ZipFile(content) as archive:
                refuse_oversized(sum(entry.file_size for entry in archive.infolist()), path)
            content.seek(0)
        workbook = calamine.CalamineWorkbook.from_filelike(content)
        for sheet in workbook.sheets_metadata:
            if sheet.visible == calamine.SheetVisibleEnum.Visible:
                cells = workbook.get_sheet_by_name(sheet.name).to_python()
                if rows := list(filter(_is_filled, (list(map(_shown, row)) for row in cells))):
                    return rows
    except (zipfile.BadZipFile, NotImplementedError, calamine.CalamineError) as error:
        raise ValueError(
            f"{path} is truncated or is not a workbook ({error}). Save it again, or as CSV."
        ) from error
    return []


def _shown(value: object) -> str:
    """A cell of a workbook as text. Workbooks store whole numbers as floats."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _smiles_list(text: str) -> Table:
    lines = [[*line.strip().split(None, 1), ""] for line in text.splitlines() if line.strip()]
    if lines and folded(lines[0][0]) == "smiles":
        del lines[0]
    return Table({"smiles": [line[0] for line in lines], "name": [line[1] for line in lines]})


def _is_filled(row: list[str]) -> bool:
    return any(map(str.strip, row))


def _extent(row: list[str]) -> int:
    """The number of cells up to the last filled one."""
    return max(position for position, cell in enumerate(row, 1) if cell.strip())


def _header_position(rows: list[list[str]]) -> int:
    """The row that names a SMILES column, or else the first that spans the data."""
    extents = list(map(_extent, rows))
    usual = statistics.median_high(extents)
    for position, row in enumerate(rows):
        if "smiles" in map(folded, row) and 2 * extents[position] > usual:
            return position
    spanning = next(position for position, extent in enumerate(extents) if extent >= usual)
    if any(map(looks_numeric, rows[spanning])):
        # Numbers mark data, under a header that leaves the last columns unnamed.
        return max(spanning - 1, 0) if 2 * extents[spanning - 1] > usual else spanning
    header, *below = rows[spanning:]
    has_gaps = not all(map(str.strip, header[1:usual]))
    if has_gaps and below and all(c.strip() and not looks_numeric(c) for c in below[0][:usual]):
        # Headings of groups of columns, if numbers begin only after the next row.
        return spanning + any(map(looks_numeric, itertools.chain.from_iterable(below)))
    return spanning


def _tabulate(rows: list[list[str]], path: Path, *, decimal_comma: bool) -> Table:
    if not rows:
        raise ValueError(f"Expected a header and rows in {path}, but it is empty.")
    start = _header_position(rows[:_SAMPLE_LINES])
    header, body = rows[start], rows[start + 1 :]
    width = len(header)
    for number, row in enumerate(body):
        if len(row) > width and _is_filled(row[width:]):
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
