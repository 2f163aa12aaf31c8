"""From delimited text or a workbook to rows of cells, before any row is taken for a header."""

import csv
import io
import itertools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from cochains._base.optional import require
from cochains._formats.text import composed, read_bytes, refuse_oversized, suffix_of

from .numbers import looks_numeric

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOKS)
Rows = list[list[str]]
SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 20_000
# In SMILES a backslash is a bond, not an escape, and an extension |a;b| holds no separators.
_SMILES_PUNCTUATION = re.compile(r"\\| \|[^\s|]+\|")
_COVER = re.compile(r"cover.*|read.?me|about|info.*|notes?|meta.?data|legend|contents", re.I)
_SPACED_CELL = re.compile(r'"([^"]*)"(?!\S)|(\S+)')


def separator_of(text: str) -> str:
    lines = filter(str.strip, text[:_SAMPLE_CHARACTERS].splitlines())
    sample = _SMILES_PUNCTUATION.sub("", "\n".join(itertools.islice(lines, SAMPLE_LINES)))
    detector = require("clevercsv", extra="tables").Detector()
    dialect = detector.detect(sample, delimiters=[",", ";", "\t"]) if sample else None
    return (dialect and dialect.delimiter) or ","


def text_rows(text: str, separator: str, path: Path) -> Rows:
    lines = io.StringIO(_strictly_quoted(text, separator), newline="")
    reader = csv.reader(lines, delimiter=separator, strict=True)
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
    return _with_row_names(rows) if separator == "\t" else rows


def _strictly_quoted(text: str, separator: str) -> str:
    """Without spaces around quoted cells, and with cells like `"Old" batch` quoted as a whole."""
    if '"' not in text:
        return text
    inside, space = rf"[^{separator}\r\n]", rf"[^\S{separator}\r\n]*+"
    quoted = rf'{space}("(?:[^"]++|"")*+"){space}(?!{inside})'
    begins_quoted = rf'"[^"{separator}\r\n]++"(?!"){inside}++'
    return re.sub(
        rf"(?<!{inside})(?:{quoted}|{begins_quoted})",
        lambda cell: cell[1] or '"' + cell[0].replace('"', '""') + '"',
        text,
    )


def spaced_rows(lines: list[str]) -> Rows:
    """Cells between spaces, quoted if they hold one."""
    return _with_row_names([list(map("".join, _SPACED_CELL.findall(line))) for line in lines])


def _with_row_names(rows: Rows) -> Rows:
    """R numbers the rows in a first column, and leaves out its heading."""
    numbered = (row[0] == str(at) and len(row) == len(rows[0]) + 1 for at, row in enumerate(rows))
    if rows[1:] and all(itertools.islice(numbered, 1, None)) and not looks_numeric(rows[0][0]):
        rows[0].insert(0, "")
    return rows


def sheets(path: Path) -> list[Rows]:
    """The filled rows of each visible sheet, with those that look like a cover last."""
    found = list(_filled_sheets(path))
    found.sort(key=lambda sheet: bool(_COVER.fullmatch(sheet[0])) or not _has_table(sheet[1]))
    return [rows for _, rows in found] or [[]]


def _has_table(rows: Rows) -> bool:
    """Whether two rows have several cells, or most have one word, as in a list of SMILES."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows[:SAMPLE_LINES]]
    words = sum(len(row) == 1 and " " not in row[0] for row in filled)
    return sum(len(row) > 1 and not row[0].endswith(":") for row in filled) > 1 or (
        1 < words > len(filled) / 2
    )


def _filled_sheets(path: Path) -> Iterator[tuple[str, Rows]]:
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
                    yield sheet.name, rows
    except (zipfile.BadZipFile, NotImplementedError, calamine.CalamineError) as error:
        raise ValueError(
            f"{path} is truncated or is not a workbook ({error}). Save it again, or as CSV."
        ) from error


def _shown(value: object) -> str:
    """A cell of a workbook as text. Workbooks store whole numbers as floats."""
    return str(value).removesuffix(".0") if isinstance(value, float) else composed(str(value))


def is_filled(row: list[str]) -> bool:
    return any(map(str.strip, row))
