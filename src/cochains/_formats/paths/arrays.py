"""Timed paths from arrays, with the channels first as in aeon, or last as in tslearn."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import HostArray, is_array, to_numpy
from cochains._formats.tables.table import Table

from .samples import Samples, TimedPaths, timed_paths

_FEW_CHANNELS = 10
_REMEDY = (
    "Say which axis holds the channels: `channel_axis=1` for (paths, channels, samples), as in "
    "aeon and sktime, or `channel_axis=2` for (paths, samples, channels), as in tslearn. The "
    "estimators and `data.path_dataset` take it."
)


class Layout(NamedTuple):
    """What is known of arrays of paths beyond their shapes, which must otherwise leave no doubt."""

    channel_axis: int | None = None
    """Counting the paths as axis 0."""
    channels: int | None = None
    """How many a model expects."""


def array_paths(paths: Iterable[Any], layout: Layout) -> TimedPaths:
    """Paths from arrays of one or two axes, or from tuples `(times, values)`."""
    channel_axis, channels = layout
    if channel_axis not in (None, 1, 2, -1, -2):
        raise ValueError(f"Expected 1 or 2 as `channel_axis`, got {channel_axis!r}. {_REMEDY}")
    timed = [_times_and_values(path, number) for number, path in enumerate(paths)]
    if not timed:
        raise ValueError("Expected at least one path, got none.")
    is_first = channel_axis in (1, -2) if channel_axis else _has_channels_first(timed, channels)
    parts: list[Samples] = []
    for number, (times, given) in enumerate(timed):
        values = np.c_[given.T if is_first else given]
        if not values.shape[1] or (parts and values.shape[1] != parts[0].values.shape[1]):
            raise ValueError(
                f"Expected the same channels, at least one, in each path, got the shapes "
                f"{timed[0][1].shape} for path 0 and {given.shape} for path {number}."
            )
        times = np.arange(len(values), dtype=float) if times is None else times
        if len(times) != len(values):
            raise ValueError(
                f"Expected a time for each of the {len(values)} samples of path {number}, got "
                f"{len(times)}."
            )
        parts.append(Samples(np.full(len(times), number), times, values))
    samples = Samples(*map(np.concatenate, zip(*parts, strict=True)))
    table = Table({"id": list(map(str, range(len(parts))))})
    return timed_paths(samples, table, "Path {}".format, {})


def _has_channels_first(
    timed: list[tuple[HostArray | None, HostArray]], channels: int | None
) -> bool:
    shapes = {values.shape for _, values in timed if values.ndim == 2}
    if not shapes:
        return False
    if counts := [(len(t), values.shape[0]) for t, values in timed if t is not None]:
        return all(times != rows for times, rows in counts)
    if len(shapes) > 1:
        # The number of samples may vary, and that of the channels may not.
        return len({rows for rows, _ in shapes}) == 1
    ((rows, columns),) = shapes
    if channels is not None and (rows != columns or columns < _FEW_CHANNELS):
        return bool(rows == channels != columns)
    if 1 in (rows, columns):
        return bool(columns > 1)
    if (rows > columns and columns < _FEW_CHANNELS) or rows >= _FEW_CHANNELS * columns:
        return False
    raise ValueError(
        f"Each path has the shape ({rows}, {columns}), which may be {rows} samples in {columns} "
        f"channels, or {rows} channels of {columns} samples. {_REMEDY}"
    )


def _times_and_values(path: Any, number: int) -> tuple[HostArray | None, HostArray]:
    is_timed = isinstance(path, tuple) and len(path) == 2 and np.ndim(path[0]) == 1
    values = _floats(path[1] if is_timed else path, number)
    if values.ndim not in (1, 2):
        raise ValueError(
            f"Expected path {number} of shape (samples, channels), got {values.shape}."
        )
    return _floats(path[0], number, are_times=True) if is_timed else None, values


def _floats(values: Any, number: int, are_times: bool = False) -> HostArray:
    try:
        array = to_numpy(values) if is_array(values) else np.asarray(values)
        is_missing = np.ma.getmaskarray(values) if np.ma.isMA(values) else np.False_
        if array.dtype.kind in "mM":
            array, is_missing = array.astype(np.int64), is_missing | np.isnat(array)
        if are_times and array.dtype.kind in "iu" and array.itemsize == 8:
            # Nanoseconds since 1970 have more digits than a float.
            array = array - array.min(where=~is_missing, initial=np.iinfo(array.dtype).max)
        return np.where(is_missing, np.nan, array.astype(float))
    except (TypeError, ValueError) as error:
        raise ValueError(f"Expected an array of numbers as path {number}: {error}") from error
