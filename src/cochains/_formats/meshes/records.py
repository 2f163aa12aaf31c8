"""Tables whose rows hold numbers and counted lists, as PLY, OFF and legacy VTK store them."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.rows import ranges

from .words import CutShortError, integers, typed, whole_number


class Property(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    counter: np.dtype[Any] | None = None
    """For a list, the type of the length that precedes it."""


class Element(NamedTuple):
    """A table."""

    name: str
    length: int
    properties: list[Property]


class Column(NamedTuple):
    """Where one property lies in each row. Nothing is decoded until it is asked for."""

    source: bytes | HostArray
    dtype: np.dtype[Any]
    starts: HostArray
    sizes: HostArray | None = None
    """For a list, its length in each row."""

    def raw(self) -> HostArray:
        """The words or numbers; those of lists end to end."""
        places, step = self.starts, _width(self.source, self.dtype)
        if self.sizes is not None:
            within = ranges(np.zeros_like(places), self.sizes)
            places = np.repeat(places, self.sizes) + step * within
        if not isinstance(self.source, bytes):
            return self.source[places]
        # A view with a value at every byte, since rows are not aligned.
        count = max(len(self.source) - step + 1, 0)
        return np.ndarray(count, self.dtype, self.source, strides=(1,))[places]

    def values(self) -> HostArray:
        return typed(self.raw(), self.dtype)


Tables = dict[str, dict[str, Column]]


def read_lines(
    words: HostArray, lines: HostArray, elements: Sequence[Element]
) -> tuple[Tables, int]:
    """Tables in text, and the number of lines that are left over.

    A row is a line, and what follows its properties is ignored. Failing that, line breaks are taken
    to mean nothing, if the words then fill the tables exactly.
    """
    elements = [element for element in elements if element.properties]
    first, spare = int(lines[0]), len(lines) - 1 - sum(element.length for element in elements)
    try:
        if spare < 0:
            found = len(lines) - 1
            raise CutShortError(
                f"its header promises {found - spare:,} lines, but {found:,} follow"
            )
        tables = {}
        for element in elements:
            rows, lines = lines[: element.length + 1], lines[element.length :]
            tables[element.name] = _columns(words, element, rows[:-1], rows[1:])
        return tables, spare
    except ValueError:
        with contextlib.suppress(ValueError):
            tables, end = read_stream(words, first, elements)
            if end == len(words):
                return tables, 0
        raise


def refuse_further_faces(words: HostArray, lines: HostArray, spare: int) -> None:
    """Raise if the first of the `spare` last lines is a face, which the header then miscounts."""
    line = words[lines[-spare - 1] : lines[-spare]] if spare else words[:0]
    if len(line) > 3 and all(word.isdigit() for word in line[:4]) and 3 <= int(line[0]) < len(line):
        raise ValueError(f"{spare:,} more line(s) of faces follow than its header announces")


def read_stream(
    source: bytes | HostArray, position: int, elements: Sequence[Element]
) -> tuple[Tables, int]:
    """Tables whose rows follow each other from `position` on, and where they end."""
    tables = {}
    for element in elements:
        bounds = _row_bounds(source, position, element)
        tables[element.name] = _columns(source, element, bounds[:-1], bounds[1:])
        position = int(bounds[-1])
    return tables, position


def _width(source: bytes | HostArray, dtype: np.dtype[Any]) -> int:
    return dtype.itemsize if isinstance(source, bytes) else 1


def _columns(
    source: bytes | HostArray, element: Element, starts: HostArray, ends: HostArray
) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for name, dtype, counter in element.properties:
        step = _width(source, dtype if counter is None else counter)
        if (short := starts + step > ends).any():
            raise ValueError(f"{element.name} {short.argmax()} (from 0) has no value for {name}")
        if counter is None:
            column, starts = Column(source, dtype, starts), starts + step
        else:
            sizes = integers(Column(source, counter, starts).raw())
            column = Column(source, dtype, starts + step, sizes)
            room = (ends - column.starts) // _width(source, dtype)
            if (short := (sizes > room) | (sizes < 0)).any():
                row, what = short.argmax(), "vertices" if "vertex" in name else f"values of {name}"
                raise ValueError(
                    f"{element.name} {row} promises {sizes[row]} {what} but has {room[row]}"
                )
            starts = column.starts + sizes * _width(source, dtype)
        columns.setdefault(name, column)
    return columns


def _row_bounds(source: bytes | HostArray, start: int, element: Element) -> HostArray:
    """Where each row starts, and the last ends."""
    if not element.length or not element.properties:
        return np.array([start])
    stride = _walk(source, start, element._replace(length=1))[1] - start
    if start + stride * element.length <= len(source):
        # Most files have lists of one length, which can be checked all at once.
        bounds = start + stride * np.arange(element.length + 1)
        with contextlib.suppress(ValueError):
            columns = _columns(source, element, bounds[:-1], bounds[1:]).values()
            if not any(np.ptp(column.sizes) for column in columns if column.sizes is not None):
                return bounds
    return np.array(_walk(source, start, element))


def _walk(source: bytes | HostArray, position: int, element: Element) -> list[int]:
    """As `_row_bounds`, one row after the other."""
    lists, gap = [], 0
    for _, dtype, counter in element.properties:
        if counter is None:
            gap += _width(source, dtype)
        else:
            lists.append((gap, _width(source, counter), _width(source, dtype), counter.str[0]))
            gap = 0
    bounds, end = [position], len(source)
    for row in range(element.length):
        for before, head, width, order in lists:
            position += before + head
            if position > end:
                break
            if isinstance(source, bytes):
                counter_bytes = source[position - head : position]
                size = int.from_bytes(counter_bytes, "big" if order == ">" else "little")
            else:
                word = source[position - 1]
                size = int(word) if source.dtype != object or word.isdigit() else whole_number(word)
            position += max(size, 0) * width
        position += gap
        if position > end:
            raise CutShortError(f"it ends within {element.name} {row:,} of {element.length:,}")
        bounds.append(position)
    return bounds
