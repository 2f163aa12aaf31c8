"""Timed paths from files and from arrays."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray, is_array, to_numpy
from cochains._formats.tables.reading import read_table
from cochains._formats.tables.table import Table
from cochains._formats.text import suffix_of

from .long_tables import table_paths
from .samples import Samples, TimedPaths, timed_paths
from .ts import ts_paths


def read_paths(path: str | os.PathLike[str]) -> TimedPaths:
    """Read a `.ts` file, or a long table with the columns `id` and `time`, as a batch of paths.

    Lengths may differ, times may be uneven and rows may come in any order. A sample with no
    values is dropped, and a missing value is interpolated linearly in time. A path with fewer
    than two samples, or with another fault, is left out.

    Returns:
        A named tuple of

        - `paths`: a batch as from `from_paths`, with a coordinate for each channel;
        - `times`: `(vertices,)`, for `lift_paths`; dates are seconds since 1970;
        - `channels`: their names, if the file has any;
        - `table`: a row for each path of the file, with its `id`, its `label` and the like;
        - `rows`: the row of the table that each member of the batch came from;
        - `skipped`: why each of the other rows was left out;
        - `task`: `"classification"` or `"regression"`, if a `.ts` header says so.

    Example:
        >>> rows = ["id,time,x,label", "a,0,1,up", "a,5,3,up", "b,0,2,down"]
        >>> with open("walks.csv", "w") as file:
        ...     print(*rows, sep="\\n", file=file)
        >>> walks = cc.io.read_paths("walks.csv")
        >>> walks.paths.points.tolist(), walks.times.tolist(), walks.table["label"]
        ([[1.0], [3.0]], [0.0, 5.0], ['up', 'down'])
        >>> walks.skipped
        {1: "Path 'b' has one sample, but a path needs two."}
    """
    path = Path(path)
    return ts_paths([path]) if suffix_of(path) == ".ts" else table_paths(read_table(path))


def array_paths(paths: Iterable[Any]) -> TimedPaths:
    """Paths from arrays `(samples, channels)` or `(samples,)`, or tuples `(times, values)`."""
    parts = [_samples_of(path, number) for number, path in enumerate(paths)]
    if not parts:
        raise ValueError("Expected at least one path, got none.")
    for number, part in enumerate(parts):
        if part.values.shape[1] != parts[0].values.shape[1]:
            raise ValueError(
                f"Expected each path of shape (samples, channels) with the same channels, got "
                f"{parts[0].values.shape} for path 0 and {part.values.shape} for path {number}. "
                "If the channels come first, transpose each path."
            )
    samples = Samples(*map(np.concatenate, zip(*parts, strict=True)))
    table = Table({"id": list(map(str, range(len(parts))))})
    return timed_paths(samples, table, "Path {}".format, {})


def _samples_of(path: Any, number: int) -> Samples:
    is_timed = isinstance(path, tuple) and len(path) == 2 and np.ndim(path[0]) == 1
    values = _floats(path[1] if is_timed else path, number)
    if values.ndim not in (1, 2) or 0 in values.shape[1:]:
        raise ValueError(
            f"Expected path {number} of shape (samples, channels), got {values.shape}."
        )
    times = _floats(path[0], number) if is_timed else np.arange(len(values), dtype=float)
    if len(times) != len(values):
        raise ValueError(
            f"Expected a time for each of the {len(values)} samples of path {number}, got "
            f"{len(times)}."
        )
    return Samples(np.full(len(times), number), times, np.c_[values])


def _floats(values: Any, number: int) -> HostArray:
    try:
        array = to_numpy(values) if is_array(values) else np.asarray(values)
        if array.dtype.kind in "mM":
            return np.where(np.isnat(array), np.nan, array.astype(np.int64))
        return np.ma.filled(np.ma.array(array, float, mask=np.ma.getmask(values)), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Expected an array of numbers as path {number}: {error}") from error
