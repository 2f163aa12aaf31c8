"""Data sets of paths. A point is a sample's time, from 0 to 1 along its path, and its channels."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cochains._formats.paths.long_tables import is_long_table, table_paths
from cochains._formats.paths.reading import array_paths
from cochains._formats.paths.samples import TimedPaths
from cochains._formats.paths.ts import ts_paths
from cochains._formats.text import suffix_of, visible_files
from cochains._geometry.paths import path_spans, unit_times

from ._dataset import Dataset
from ._source import Source
from ._split_names import one_for_each_part


def read(source: Source) -> Dataset | None:
    """A `.ts` file or a folder of them, or one or several long tables."""
    folder = source.path if source.path.is_dir() else None
    candidates = [source.path] if folder is None else visible_files(folder)
    if files := [file for file in candidates if suffix_of(file) == ".ts"]:
        return _dataset(ts_paths(one_for_each_part(files, folder) if folder else files, folder))
    if source.smiles is None and source.table is not None and is_long_table(source.table):
        return _dataset(table_paths(source.table, source.targets))
    return None


def path_dataset(paths: TimedPaths | Iterable[Any]) -> Dataset:
    """The data set of arrays `(samples, channels)`, of tuples `(times, values)`, or as read."""
    return _dataset(paths if isinstance(paths, TimedPaths) else array_paths(paths))


def _dataset(timed: TimedPaths) -> Dataset:
    times = unit_times(timed.times, path_spans(timed.paths.complex, timed.times)[1])
    points = np.column_stack([times, timed.paths.points]).astype(np.float32)
    return Dataset(
        meshes=timed.paths.with_points(points),
        table=timed.table,
        rows=timed.rows,
        skipped=timed.skipped,
        kind="paths",
        embedded=True,
        channels=timed.channels,
        task=timed.task,
    )
