"""Columns of numbers that are no targets: further inputs of a model, and the weights of rows."""

import dataclasses

import numpy as np

from cochains._base.arrays import HostArray
from cochains._formats.tables.numbers import read_numbers
from cochains._formats.tables.table import column_named

from ._dataset import Dataset
from ._placeholders import far_nines, is_missing


def column_values(dataset: Dataset, name: str) -> HostArray:
    """A number for each member, or NaN."""
    cells, rows = dataset.table[name := column_named(dataset.table, name)], dataset.rows.tolist()
    first_rows = {cells[row]: row for row in reversed(rows)}
    known = {text: row for text, row in first_rows.items() if not is_missing(text)}
    values = read_numbers(known, name, dataset.table._decimal_comma, "")
    values |= {text: np.nan for text in far_nines(values) if values[text] < 0}
    return np.array([values.get(cells[row], np.nan) for row in rows], np.float64)


def with_inputs(dataset: Dataset, names: tuple[str, ...]) -> Dataset:
    """With these columns ready for `input_values`. Rows that lack one are skipped, but no edge."""
    if not names:
        return dataset
    values = np.column_stack([column_values(dataset, name) for name in names])
    members, columns = np.nonzero(~np.isfinite(values) & (dataset.kind != "networks"))
    lacking = zip(dataset.rows[members].tolist(), columns, strict=True)
    whole = dataclasses.replace(
        dataset,
        member_arrays={**dataset.member_arrays, "_inputs": values},
        skipped=dataset.skipped | {row: f"it has no {names[at]!r}" for row, at in lacking},
    )
    return whole[np.isfinite(values).all(axis=1)] if len(members) else whole


def input_values(dataset: Dataset) -> HostArray:
    return dataset.member_arrays["_inputs"]
