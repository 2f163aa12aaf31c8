"""Data sets of paths. A point is a sample's time, from 0 to 1 along its path, and its channels."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from cochains._formats.paths.arrays import Layout, array_paths
from cochains._formats.paths.long_tables import is_long_table, table_paths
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


def path_dataset(
    paths: TimedPaths | Iterable[ArrayLike], *, channel_axis: int | None = None
) -> Dataset:
    """The data set of some paths, for `Model.predict` and the like.

    Args:
        paths: An array or a tuple `(times, values)` for each path, or what `io.read_paths` gave.
        channel_axis: 1 for `(paths, channels, samples)`, as in aeon, and 2 for
            `(paths, samples, channels)`, as in tslearn. It is needed where the shapes leave doubt.

    Examples:
        >>> from cochains import data
        >>> data.path_dataset(np.zeros((4, 2, 50)), channel_axis=1).meshes.complex.counts
        (200, 196)
    """
    if not isinstance(paths, TimedPaths):
        paths = array_paths(paths, Layout(channel_axis))
    return _dataset(paths)


def _dataset(timed: TimedPaths) -> Dataset:
    times = unit_times(timed.times, path_spans(timed.paths.complex, timed.times)[1])
    # In double precision, until a model has taken out offsets such as those of GPS positions.
    points = np.column_stack([times, timed.paths.points])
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
