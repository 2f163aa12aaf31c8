"""What the commands that read a data set have in common."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cochains.data import Dataset

_MOST_REPORTED = 20


def add_data(parser: argparse.ArgumentParser) -> None:
    kinds = "a table of SMILES, an SDF, a TU folder, a folder of meshes or a packed data set"
    parser.add_argument("data", type=Path, metavar="DATA", help=kinds)
    parser.add_argument(
        "--smiles", metavar="COL", help="the column of SMILES, if several hold them"
    )


def add_model_and_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="DIR", help="a folder that `train` wrote")
    add_data(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the CSV to write")


def report_skipped(skipped: Mapping[int, str]) -> None:
    for row in sorted(skipped)[:_MOST_REPORTED]:
        print(f"cochains: skipped row {row}: {skipped[row]}", file=sys.stderr)
    if len(skipped) > _MOST_REPORTED:
        print(f"cochains: skipped {len(skipped) - _MOST_REPORTED:,} more rows", file=sys.stderr)


def require_other_file(out: Path, data: Path) -> None:
    if out.exists() and data.exists() and out.samefile(data):
        raise ValueError(f"--out {out} is the input itself. Choose another name.")


def write_results(path: Path, dataset: "Dataset", results: Sequence[tuple[str, list[str]]]) -> None:
    """Write every row and column of the input, then the results, then why a row has none."""
    from cochains.data import write_table
    from cochains.data._table import distinct_names

    table = dataset.table
    errors = [dataset.skipped.get(row, "") for row in range(len(table))]
    added = [*results, ("error", errors)]
    for _, cells in results:
        for row in dataset.skipped:
            cells[row] = ""
    names = distinct_names([*table.columns, *(name for name, _ in added)])
    columns = [*(table[name] for name in table.columns), *(cells for _, cells in added)]
    write_table(path, names, zip(*columns, strict=True))
    report_skipped(dataset.skipped)
    print(f"Wrote {len(table):,} rows to {path}; {len(dataset.skipped):,} could not be read.")


def as_cells(values: Sequence[float]) -> list[str]:
    return [f"{value:.8g}" for value in values]
