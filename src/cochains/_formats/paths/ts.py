"""The `.ts` format of the UEA and UCR archives: one path a line, its channels parted by colons."""

import re
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._formats.tables.table import Table
from cochains._formats.text import read_text

from .samples import Samples, TimedPaths, timed_paths
from .times import seconds

# A time stamp may hold colons, but only inside its brackets.
_BETWEEN_STAMPED = re.compile(r":(?![^(]*\))")
_STAMPED = re.compile(r"\(([^()]*),([^(),]*)\)")


class _Contents(NamedTuple):
    lines: dict[int, list[str]]
    """The fields of each line of data, by its number."""
    channels: int
    task: str | None
    stamped: bool


def ts_paths(files: Sequence[Path], folder: Path | None = None) -> TimedPaths:
    """The paths of these files in turn; in a `folder`, the column `file` says whose they are."""
    contents = {file: _contents(file) for file in files}
    width, task = _common(contents, "channels"), _common(contents, "task")
    lines = [(file, *line) for file in files for line in contents[file].lines.items()]
    parts, faults = [Samples(np.zeros(0, int), np.zeros(0), np.zeros((0, width)))], {}
    labels = [""] * len(lines)
    for row, (file, _, fields) in enumerate(lines):
        labelled = contents[file].task is not None
        if len(fields) != width + labelled:
            wanted = f"{width} channel(s){' and a label' * labelled}"
            faults[row] = f"has {len(fields)} field(s) between colons, not {wanted}"
            continue
        labels[row] = fields[-1].strip() if labelled else ""
        try:
            times, values = (_stamped if contents[file].stamped else _even)(fields[:width])
        except ValueError as error:
            faults[row] = f"cannot be read: {str(error).rstrip('.')}"
            continue
        parts.append(Samples(np.full(len(times), row), times, values))
    columns = {"id": [str(number) for file in files for number in range(len(contents[file].lines))]}
    if folder is not None:
        columns = {"file": [file.relative_to(folder).as_posix() for file, *_ in lines]} | columns
    if task is not None:
        columns["label"] = labels

    def name_of(row: int) -> str:
        return f"Path {columns['id'][row]} of {lines[row][0].name}, on line {lines[row][1]},"

    samples = Samples(*map(np.concatenate, zip(*parts, strict=True)))
    return timed_paths(samples, Table(columns), name_of, faults, task=task)


def _common(contents: dict[Path, _Contents], field: str) -> Any:
    files = {getattr(content, field): file for file, content in contents.items()}
    files.pop(None, None)
    if len(files) > 1:
        found = " and ".join(f"{value} in {file}" for value, file in files.items())
        raise ValueError(f"Expected the same {field} in all files, got {found}. Separate them.")
    return next(iter(files), None)


def _contents(file: Path) -> _Contents:
    header: dict[str, str] = {}
    data = {}
    for number, line in enumerate(map(str.strip, read_text(file).splitlines()), 1):
        if line.startswith("@"):
            key, value, *_ = *line[1:].casefold().split(), "", ""
            header[key] = value
        elif line and not line.startswith(("#", "%")):
            if "data" not in header:
                raise ValueError(
                    f"Expected a header that ends in @data before line {number} of {file}, got "
                    f"{line[:40]!r}."
                )
            data[number] = line
    if not data:
        raise ValueError(f"Expected paths after a line @data in {file}, found none.")
    tasks = {"targetlabel": "regression", "classlabel": "classification"}
    task = next((task for key, task in tasks.items() if header.get(key) == "true"), None)
    stamped = header.get("timestamps") == "true"
    if task is None:
        # sktime and aeon write the colon before a label even where there is no label.
        data = {number: line.removesuffix(":") for number, line in data.items()}
    lines = {
        number: _BETWEEN_STAMPED.split(line) if stamped else line.split(":")
        for number, line in data.items()
    }
    declared = header.get("dimensions", header.get("dimension", ""))
    declared = "1" if header.get("univariate") == "true" else declared
    usual = statistics.mode(map(len, lines.values())) - (task is not None)
    return _Contents(lines, max(int(declared) if declared.isdecimal() else usual, 1), task, stamped)


def _numbers(cells: Sequence[str]) -> HostArray:
    return np.array([cell.strip().replace("?", "") or "nan" for cell in cells], float)


def _even(fields: list[str]) -> tuple[HostArray, HostArray]:
    channels = [_numbers(field.split(",")) for field in fields]
    if len(lengths := sorted(set(map(len, channels)))) > 1:
        raise ValueError(f"its channels have {lengths} samples. Write ? for a missing one")
    return np.arange(lengths[0], dtype=float), np.column_stack(channels)


def _stamped(fields: list[str]) -> tuple[HostArray, HostArray]:
    """Each channel has times of its own, so each value is a sample that lacks the others."""
    if stray := _STAMPED.sub("", "".join(fields)).strip(", \t"):
        raise ValueError(f"expected pairs (time,value), got {stray[:40]!r}")
    pairs: list[Any] = [
        (at, *pair) for at, field in enumerate(fields) for pair in _STAMPED.findall(field)
    ]
    channels, stamps, cells = ([pair[part] for pair in pairs] for part in range(3))
    values = np.full((len(pairs), len(fields)), np.nan)
    values[np.arange(len(pairs)), np.array(channels, int)] = _numbers(cells)
    try:
        return _numbers(stamps), values
    except ValueError:
        return seconds(stamps), values
