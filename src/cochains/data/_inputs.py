"""Columns and fields that are no targets: further inputs of a model, and the weights of rows."""

import dataclasses

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.cochain import Cochain
from cochains._complex.readout import readout
from cochains._formats.tables.numbers import read_numbers
from cochains._formats.tables.table import column_named, folded, listing

from ._dataset import Dataset
from ._fields import Field, fields_of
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
    values = np.column_stack([_of_members(dataset, name) for name in names])
    members, columns = np.nonzero(~np.isfinite(values) & (dataset.kind != "networks"))
    lacking = zip(dataset.rows[members].tolist(), columns, strict=True)
    whole = dataclasses.replace(
        dataset,
        member_arrays={**dataset.member_arrays, "_inputs": values},
        skipped=dataset.skipped | {row: f"it has no {names[at]!r}" for row, at in lacking},
    )
    return whole[np.isfinite(values).all(axis=1)] if len(members) else whole


def _of_members(dataset: Dataset, name: str) -> HostArray:
    """A column, or each member's mean of a field."""
    if name in dataset.table or not (fields := fields_of(dataset)):
        return column_values(dataset, name)
    if folded(name) not in fields:
        raise ValueError(f"Expected a field {name!r} for `inputs`, found only {listing(fields)}.")
    return np.asarray(readout(Cochain(dataset.meshes, *fields[folded(name)]), "mean"))


def input_values(dataset: Dataset) -> HostArray:
    """`(members, inputs)`, after `with_inputs`."""
    return dataset.member_arrays["_inputs"]


def input_fields(dataset: Dataset, names: tuple[str, ...]) -> list[Field]:
    """The inputs on simplices, after `with_inputs`. A member's number lies on all its vertices."""
    fields, owners = fields_of(dataset), dataset.meshes.complex.owners(0)
    columns = zip(names, input_values(dataset).T, strict=True)
    return [fields.get(folded(name)) or (0, column[owners]) for name, column in columns]
