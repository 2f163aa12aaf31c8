"""What became of each input row: its results, or why it has none."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from cochains._base.arrays import HostArray
    from cochains.data import Dataset

_MOST_REPORTED = 20


def report_skipped(skipped: Mapping[int, str]) -> None:
    for row in sorted(skipped)[:_MOST_REPORTED]:
        print(f"cochains: skipped row {row}: {skipped[row]}", file=sys.stderr)
    if len(skipped) > _MOST_REPORTED:
        print(f"cochains: skipped {len(skipped) - _MOST_REPORTED:,} more rows", file=sys.stderr)


def write_results(
    path: Path,
    dataset: "Dataset",
    results: Sequence[tuple[str, list[str]]],
    values: "HostArray",
    note: str = "",
) -> None:
    """Write every row and column of the input, then the results, then why a row has none.

    `results` has a cell for each member, and comes from the numbers `values`.
    """
    from cochains._base.storage import is_stream
    from cochains.data import write_table
    from cochains.data._table import distinct_names

    table, is_finite = dataset.table, np.isfinite(values).all(axis=1)
    failed = dict.fromkeys(dataset.rows[~is_finite].tolist(), "its coordinates overflow the model")
    failed |= dataset.skipped
    members = dict(zip(dataset.rows[is_finite].tolist(), np.flatnonzero(is_finite), strict=True))
    rows = range(len(table))
    errors = ["" if row in members else failed.get(row, "not in the data set") for row in rows]
    found = [members.get(row) for row in rows]
    added = [["" if member is None else cells[member] for member in found] for _, cells in results]
    names = distinct_names([*table.columns, *(name for name, _ in results), "error"])
    columns = [*(table[name] for name in table.columns), *added, errors]
    write_table(path, names, zip(*columns, strict=True))
    report_skipped(failed)
    summary = f"Wrote {len(table):,} rows to {path}; {len(failed):,} could not be read.{note}"
    print(summary, file=sys.stderr if is_stream(path) else sys.stdout)


def as_cells(values: Sequence[float]) -> list[str]:
    return [f"{value:.8g}" for value in values]
