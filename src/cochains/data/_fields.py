"""Numbers on the simplices of meshes, kept among a data set's arrays to serve as inputs."""

import dataclasses
from collections.abc import Mapping

from cochains._base.arrays import HostArray
from cochains._formats.tables.table import folded

from ._dataset import Dataset

Field = tuple[int, HostArray]
"""A dimension, and a number for each simplex of it; NaN where there is none."""

_PREFIX = "_field:"


def with_fields(dataset: Dataset, fields: Mapping[str, Field]) -> Dataset:
    added = {_PREFIX + folded(name): field for name, field in fields.items()}
    return dataclasses.replace(dataset, simplex_arrays={**dataset.simplex_arrays, **added})


def fields_of(dataset: Dataset) -> dict[str, Field]:
    """By their `folded` names."""
    arrays = dataset.simplex_arrays.items()
    return {key.removeprefix(_PREFIX): field for key, field in arrays if key.startswith(_PREFIX)}
