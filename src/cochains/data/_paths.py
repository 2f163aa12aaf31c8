"""Data sets of paths. A point is a sample's time, from 0 to 1 along its path, and its channels."""

import dataclasses
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from cochains._base.arrays import HostArray
from cochains._formats.paths.arrays import Layout, array_paths
from cochains._formats.paths.long_tables import (
    LABELS,
    is_long_table,
    label_columns,
    labels_steps,
    table_samples,
)
from cochains._formats.paths.samples import Samples, TimedPaths
from cochains._formats.paths.ts import ts_paths
from cochains._formats.tables.table import Table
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
        return _of_table(source.table, source)
    return None


def _of_table(table: Table, source: Source) -> Dataset:
    samples, timed = table_samples(table, source.targets)
    labels = label_columns(table, source.targets or LABELS)
    are_steps = source.degree == "any" and any(
        labels_steps(table[n], samples.owners) for n in labels
    )
    if not (are_steps or source.degree in (0, 1)):
        return _dataset(timed)
    aside = label_columns(table, (*LABELS, *source.targets))
    rest = {name: table[name] for name in table.columns if name not in aside}
    samples, timed = table_samples(Table(rest, decimal_comma=table._decimal_comma), ())
    return _with_steps(table, labels, samples, timed)


def _with_steps(table: Table, labels: list[str], samples: Samples, timed: TimedPaths) -> Dataset:
    """Paths beside their long table: a member's row is its first, and `_rows` has each vertex's."""
    dataset, cells = _dataset(timed), {name: np.array(table[name]) for name in labels}
    ours = timed.rows[dataset.meshes.complex.owners(0)], timed.times
    moments = np.concatenate([np.column_stack(ours), np.column_stack(samples[:2])])
    distinct, numbers = np.unique(moments, axis=0, return_inverse=True)
    of_vertices, of_rows = np.split(numbers.ravel(), [len(timed.times)])
    # Of several rows at one moment, the last that has a label stands for the sample.
    order = np.argsort(sum((own != "" for own in cells.values()), 0 * of_rows), kind="stable")
    latest = np.zeros(len(distinct), np.int64)
    latest[of_rows[order]] = order
    rows = latest[of_vertices]
    skipped = {
        row: timed.skipped.get(samples.owners[row], "it holds no sample of its own")
        for row in np.delete(np.arange(len(table)), rows).tolist()
    }
    return dataclasses.replace(
        dataset,
        table=table,
        rows=np.unique(samples.owners, return_index=True)[1][timed.rows],
        skipped=skipped,
        simplex_arrays={"_rows": (0, rows)} | {name: (0, own[rows]) for name, own in cells.items()},
    )


def elapsed_times(paths: Dataset) -> HostArray:
    """For each vertex, the time since its path began, in the data's own unit."""
    if "_durations" not in paths.member_arrays:
        raise ValueError("These paths were stored without their durations. Read them again.")
    durations = paths.member_arrays["_durations"][paths.meshes.complex.owners(0)]
    return np.asarray(paths.meshes.points[:, 0] * durations)


def time_steps(paths: Dataset) -> HostArray:
    """For each path, the geometric mean of the times between samples, which gaps hardly move."""
    steps = np.diff(elapsed_times(paths)[paths.meshes.complex.simplices(1)])[:, 0]
    owners = paths.meshes.complex.owners(1)
    return np.asarray(np.exp(np.bincount(owners, np.log(steps)) / np.bincount(owners)))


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
    members, vertices = path_spans(timed.paths.complex, timed.times)
    times, count = unit_times(timed.times, vertices), len(timed.rows)
    durations = timed.times[members.lasts[:count]] - timed.times[members.firsts[:count]]
    # In double precision, until a model has taken out offsets such as those of GPS positions.
    points = np.column_stack([times, timed.paths.points])
    return Dataset(
        meshes=timed.paths.with_points(points),
        table=timed.table,
        rows=timed.rows,
        skipped=timed.skipped,
        kind="paths",
        embedded=True,
        member_arrays={"_durations": durations},
        channels=timed.channels,
        task=timed.task,
    )
