"""From samples in any order, with gaps, to timed paths: what all readers of paths share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains._formats.tables.table import Table
from cochains._geometry.paths import path_complex


class Samples(NamedTuple):
    """Samples of several paths, in any order."""

    owners: HostArray
    times: HostArray
    values: HostArray
    """(samples, channels), NaN where missing."""


class TimedPaths(NamedTuple):
    """What `read_paths` returns."""

    paths: Mesh
    times: HostArray
    channels: tuple[str, ...]
    table: Table
    rows: HostArray
    skipped: dict[int, str]
    task: str | None


def timed_paths(
    samples: Samples,
    table: Table,
    name_of: Callable[[int], str],
    faults: dict[int, str],
    channels: tuple[str, ...] = (),
    task: str | None = None,
) -> TimedPaths:
    """The path of each row of `table`, in order of time, with gaps filled linearly.

    Rows with `faults`, or with one found here, are left out with a sentence that names them.
    """
    faults = dict(faults)

    def reject(owners: HostArray, fault: Callable[[int], str]) -> None:
        for owner, at in zip(*np.unique(owners, return_index=True), strict=True):
            faults.setdefault(int(owner), fault(at))

    present = ~np.isnan(samples.values).all(axis=1)
    order = np.flatnonzero(present)[np.lexsort((samples.times[present], samples.owners[present]))]
    owners, times, values = (column[order] for column in samples)
    reject(owners[~np.isfinite(times)], lambda _: "has a sample without a time")
    is_huge = (np.abs(values) > np.finfo(np.float32).max).any(axis=1)
    reject(owners[is_huge], lambda _: "has a value that is infinite, or above 3e38")

    # Samples at one time are one sample, as when each channel has rows of its own.
    is_new = np.ones(len(owners), bool)
    is_new[1:] = (owners[1:] != owners[:-1]) | (times[1:] != times[:-1])
    starts = np.flatnonzero(is_new)
    least, values = (extreme.reduceat(values, starts) for extreme in (np.fmin, np.fmax))
    owners, times = owners[starts], times[starts]
    clashes = np.flatnonzero((least < values).any(axis=1))
    reject(owners[clashes], lambda at: f"has two values at time {times[clashes[at]]:.15g}")

    sizes = np.bincount(owners, minlength=len(table))
    short = np.flatnonzero(sizes < 2)
    counts = ("no samples", "one sample")
    reject(short, lambda at: f"has {counts[sizes[short[at]]]}, but a path needs two")
    for channel, name in enumerate(channels or range(1, values.shape[1] + 1)):
        known = np.bincount(owners[~np.isnan(values[:, channel])], minlength=len(table))
        fault = f"has no value in channel {name!r}"
        reject(np.flatnonzero(known == 0), lambda _, fault=fault: fault)  # type: ignore[misc]

    rows = np.delete(np.arange(len(table)), list(faults))
    kept = np.isin(owners, rows)
    owners, times, values = owners[kept], times[kept], values[kept]
    for column in values.T:
        _fill_gaps(column, owners, times)
    skipped = {row: f"{name_of(row)} {fault}." for row, fault in sorted(faults.items())}
    paths = Mesh(path_complex(sizes[rows]), values)
    return TimedPaths(paths, times, channels, table, rows, skipped, task)


def _fill_gaps(column: HostArray, owners: HostArray, times: HostArray) -> None:
    """Interpolate in place between a path's known values, and hold them beyond the outermost."""
    known, gaps = np.flatnonzero(~np.isnan(column)), np.flatnonzero(np.isnan(column))
    place = known.searchsorted(gaps)
    before, after = known[np.maximum(place - 1, 0)], known[np.minimum(place, len(known) - 1)]
    before = np.where(owners[before] == owners[gaps], before, after)
    after = np.where(owners[after] == owners[gaps], after, before)
    span = np.where(before == after, np.inf, times[after] - times[before])
    share = (times[gaps] - times[before]) / span
    column[gaps] = column[before] + share * (column[after] - column[before])
