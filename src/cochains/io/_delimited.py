"""From delimited text or a workbook to rows of cells, before any row is taken for a header."""

import csv
import io
import itertools
import re
import zipfile
from pathlib import Path

from cochains._base.optional import require

from ._text import read_bytes, refuse_oversized, suffix_of

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOKS)
Rows = list[list[str]]
SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 20_000
# In SMILES a backslash is a bond, not an escape, and an extension |a;b| holds no separators.
_SMILES_PUNCTUATION = re.compile(r"\\| \|[^\s|]+\|")


def separator_of(text: str) -> str:
    lines = filter(str.strip, text[:_SAMPLE_CHARACTERS].splitlines())
    sample = _SMILES_PUNCTUATION.sub("", "\n".join(itertools.islice(lines, SAMPLE_LINES)))
    detector = require("clevercsv", extra="tables").Detector()
    dialect = detector.detect(sample, delimiters=[",", ";", "\t"]) if sample else None
    return (dialect and dialect.delimiter) or ","


def text_rows(text: str, separator: str, path: Path) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    try:
        rows = list(filter(is_filled, reader))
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


def sheet_rows(path: Path) -> Rows:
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
                if rows := list(filter(is_filled, (list(map(_shown, row)) for row in cells))):
                    return rows
    except (zipfile.BadZipFile, NotImplementedError, calamine.CalamineError) as error:
        raise ValueError(
            f"{path} is truncated or is not a workbook ({error}). Save it again, or as CSV."
        ) from error
    return []


def _shown(value: object) -> str:
    """A cell of a workbook as text. Workbooks store whole numbers as floats."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def is_filled(row: list[str]) -> bool:
    return any(map(str.strip, row))
