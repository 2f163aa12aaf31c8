"""CSV that is safe to open in a spreadsheet."""

import contextlib
import csv
import gzip
import itertools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cochains._base.storage import is_stream, replacing, writing_to
from cochains._formats.text import suffix_of

from .delimited import WORKBOOKS
from .numbers import looks_numeric

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@].", re.DOTALL)


def write_table(
    path: str | os.PathLike[str], columns: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Write UTF-8 CSV, all or nothing; with tabs to a `.tsv`, and gzipped to a `.gz`.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers, negative
    ones too, stay as they are, and None is an empty cell.

    Example:
        >>> from cochains import data
        >>> data.write_table("notes.csv", ["note", "x"], [["=1+1", -2]])
        >>> data.read_table("notes.csv")["note"]
        ["'=1+1"]
    """
    path = Path(path)
    if suffix_of(path) in WORKBOOKS or path.is_dir():
        raise ValueError(f"Expected the name of a .csv or .tsv file to write, got {path}.")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    place = contextlib.nullcontext(path) if is_stream(path) else replacing(path)
    with (
        writing_to(path),
        place as draft,
        opener(draft, "wt", encoding="utf-8", newline="") as stream,
    ):
        writer = csv.writer(stream, delimiter="\t" if suffix_of(path) == ".tsv" else ",")
        for number, row in enumerate(itertools.chain([columns], rows), -1):
            if len(row) != len(columns):
                raise ValueError(f"Expected {len(columns)} cells in row {number}, got {len(row)}.")
            writer.writerow(map(_inert, row))


def _inert(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not looks_numeric(cell):
        return "'" + cell
    return cell
