"""Long tables of paths: a row for each sample, with its path's `id`, its `time` and channels."""

import contextlib
import re
from collections.abc import Callable, Collection

import numpy as np

from cochains._base.arrays import HostArray
from cochains._formats.tables.numbers import (
    NO_VALUE,
    looks_measured,
    looks_numeric,
    read_numbers,
    without_unit,
)
from cochains._formats.tables.table import Table, column_named, folded, listing, matching_columns

from .samples import Samples, TimedPaths, timed_paths
from .times import looks_timed, seconds

LABELS = ("label", "class", "target")
# As channels, the row numbers that pandas and R write would give away the order of the file.
_ROW_NUMBERS = re.compile(r"column 1|unnamed: \d+|index|row|#")
_PARTS = ("split", "part")
_FILE_ENDING = re.compile(r"\.[A-Za-z]\w+$")
_FEW_SLIPS = 2
_SWITCHES = {"true": "1", "false": "0", "yes": "1", "no": "0", "on": "1", "off": "0"}


def is_long_table(table: Table) -> bool:
    """Whether it has the columns `id` and `time`, and some id has several rows."""
    if "id" not in table or "time" not in table or "smiles" in table:
        return False
    return len(set(table["id"])) < len(table)


def table_paths(table: Table, targets: Collection[str] = ()) -> TimedPaths:
    """Numbers that change along a path are its channels; other columns describe whole paths."""
    return table_samples(table, targets)[1]


def table_samples(table: Table, targets: Collection[str]) -> tuple[Samples, TimedPaths]:
    """The sample in each row, and the paths that they make."""
    id_column, time_column = column_named(table, "id"), column_named(table, "time")
    table = _without_units_row(table)
    ids = [cell.strip() for cell in table[id_column]]
    if "" in ids:
        raise ValueError(f"Expected an id in every row, got none in row {ids.index('')}.")
    # The parts of a data set may each number their paths from the start.
    parts = [_filled(table[name]) for part in _PARTS for name in matching_columns(table, part)]
    keys = list(zip(ids, *(cells for cells in parts if all(cells)), strict=True))
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    owners = np.array([numbers[key] for key in keys], np.int64)
    labels = label_columns(table, (*LABELS, *targets))

    columns, channels = {id_column: [key[0] for key in numbers]}, {}
    faults: dict[int, str] = {}
    for name in table.columns:
        if name in (id_column, time_column) or _ROW_NUMBERS.fullmatch(folded(name)):
            continue
        cells = _filled(table[name])
        own, clashes = _per_path(cells, owners, len(numbers))
        if not clashes:
            columns[name] = _per_path([c.strip() for c in table[name]], owners, len(own), own)[0]
        elif name in labels:
            columns[name] = own
            for path, row in clashes.items():
                found = f"{own[path]!r} and {cells[row]!r}"
                faults.setdefault(path, f"has more than one {name}: {found}, in row {row}")
        elif _mostly(looks_numeric, cells := _as_numbers(cells)):
            channels[name] = _numbers(cells, name, table, owners, faults)
        elif _mostly(_looks_like_a_quantity, cells):
            raise ValueError(
                f"Expected plain numbers in column {name!r}, which changes along a path, got "
                f"{listing(dict.fromkeys(filter(None, cells)), 3)}. Write them in one unit, or "
                "remove the column."
            )
    if not channels:
        raise ValueError(
            "Expected a column of numbers that change along a path, beside id and time, found "
            f"none among {listing(table.columns)}."
        )
    times = _times(table, time_column, owners, faults)
    samples = Samples(owners, times, np.column_stack(list(channels.values())))
    described = Table(columns, decimal_comma=table._decimal_comma)
    names = [f"Path {id!r}{''.join(f' of {part}' for part in parts)}" for id, *parts in numbers]
    return samples, timed_paths(samples, described, names.__getitem__, faults, tuple(channels))


def label_columns(table: Table, targets: Collection[str]) -> list[str]:
    """The columns that these names, or comma-separated lists of names, stand for."""
    names = {folded(name) for given in targets for name in (given, *given.split(","))}
    return [column for column in table.columns if folded(column) in names]


def labels_steps(cells: list[str], owners: HostArray) -> bool:
    """Whether a column of labels is one of steps, and not one of paths with a few slips."""
    own, clashes = _per_path(_filled(cells), owners, count := int(owners.max()) + 1)
    steady = {folded(label) for path, label in enumerate(own) if label and path not in clashes}
    is_common = len(clashes) > min(count / 2, max(_FEW_SLIPS, count / 10))
    # Events may be rare. Without their paths, there would then be nothing to learn.
    return is_common or (bool(clashes) and len(steady) < 2)


def constant_channel(table: Table, name: str, rows: HostArray) -> HostArray:
    """The numbers in these rows of a column that describes whole paths."""
    column, faults = _as_numbers(_filled(table[name])), {}  # type: ignore[var-annotated]
    values = _numbers([column[row] for row in rows], name, table, rows, faults)
    if (unknown := rows[~np.isfinite(values)]).size:
        raise ValueError(f"Path {table['id'][unknown[0]]!r} has no value in channel {name!r}.")
    return values


def _without_units_row(table: Table) -> Table:
    """A row of units under the header holds no time and no measurement, so it is no sample.

    It becomes a copy of the next row, which adds no sample either and keeps the rows' numbers.
    """
    ids, times = table["id"], table["time"]
    if len(table) < 2 or looks_measured(times[0]) or looks_timed(times[0].strip()):
        return table
    columns = {name: table[name] for name in table.columns}
    # A quantity without a dimension has the unit 1.
    has_number = any(looks_numeric(cells[0]) and cells[0] != "1" for cells in columns.values())
    if has_number or ids[0] in ids[1:]:
        return table
    copied = {name: [cells[1], *cells[1:]] for name, cells in columns.items()}
    return Table(copied, decimal_comma=table._decimal_comma)


def _times(table: Table, name: str, owners: HostArray, faults: dict[int, str]) -> HostArray:
    stamps = _filled(table[name])
    if not _mostly(looks_timed, stamps) or _mostly(looks_numeric, stamps):
        if _mostly(looks_numeric, numbers := without_unit(stamps)):
            return _numbers(numbers, name, table, owners, faults)
    elif "date" in table and all(":" in stamp[:3] for stamp in stamps if stamp):
        # Loggers write the day and the time of day in a column each.
        days = [day.removesuffix(" 00:00:00") for day in _filled(table["date"])]
        if all(days) and _mostly(looks_timed, days):
            stamps = [stamp and f"{day} {stamp}" for day, stamp in zip(days, stamps, strict=True)]
    return seconds(stamps, owners)


def _as_numbers(cells: list[str]) -> list[str]:
    """The cells without a unit that they share, and with 1 and 0 for the states of a switch."""
    if all(cell.casefold() in _SWITCHES for cell in cells if cell):
        return [cell and _SWITCHES[cell.casefold()] for cell in cells]
    return cells if _mostly(looks_numeric, cells) else without_unit(cells)


def _filled(cells: list[str]) -> list[str]:
    """The cells without their padding, and empty where they hold no value."""
    return ["" if cell.casefold() in NO_VALUE else cell for cell in map(str.strip, cells)]


def _per_path(
    cells: list[str], owners: HostArray, count: int, known: list[str] | None = None
) -> tuple[list[str], dict[int, int]]:
    """The first filled cell of each path, unless `known`, and the first row that contradicts it."""
    own = known or [""] * count
    clashes: dict[int, int] = {}
    for row, (path, cell) in enumerate(zip(owners.tolist(), cells, strict=True)):
        if not own[path]:
            own[path] = cell
        elif cell and path not in clashes and not _same(cell, own[path]):
            clashes[path] = row
    return own, clashes


def _same(first: str, second: str) -> bool:
    if first == second or folded(first) == folded(second):
        return True
    with contextlib.suppress(ValueError):
        return float(first) == float(second)
    return False


def _looks_like_a_quantity(cell: str) -> bool:
    return looks_measured(cell) and not (looks_timed(cell) or _FILE_ENDING.search(cell))


def _mostly(is_of_kind: Callable[[str], bool], cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    sample = filled[:: len(filled) // 100 + 1]
    return 2 * sum(map(is_of_kind, sample)) > len(sample)


def _numbers(
    cells: list[str], name: str, table: Table, owners: HostArray, faults: dict[int, str]
) -> HostArray:
    """The column's values, NaN where empty. A word among them is a fault of its path."""
    with contextlib.suppress(ValueError):
        return np.array([cell or "nan" for cell in cells], float)
    first_rows: dict[str, int] = {}
    for row, cell in enumerate(cells):
        if cell in first_rows or looks_numeric(cell):
            first_rows.setdefault(cell, row)
        elif cell:
            fault = f"has {cell!r} in row {row} of column {name!r}, which is no number"
            faults.setdefault(int(owners[row]), fault)
    values = read_numbers(first_rows, name, table._decimal_comma)
    return np.array([values.get(cell, np.nan) for cell in cells])
