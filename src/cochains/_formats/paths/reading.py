"""Timed paths from files."""

import os
from pathlib import Path

from cochains._formats.tables.reading import read_table
from cochains._formats.text import suffix_of

from .long_tables import table_paths
from .samples import TimedPaths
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
