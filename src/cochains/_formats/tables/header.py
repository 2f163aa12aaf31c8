"""Where a table begins, and whether it begins with a header."""

import itertools
import statistics
from collections.abc import Callable

from .delimited import SAMPLE_LINES, Rows
from .numbers import looks_numeric


def find_header(
    rows: Rows,
    is_known: Callable[[list[str]], bool],
    is_value: Callable[[str], bool] = looks_numeric,
) -> tuple[int, bool | None]:
    """The first row below the titles, and whether it is a header: None if the cells do not tell.

    That row is the first whose headings are known, or else the first that spans the data.
    """
    sample = rows[:SAMPLE_LINES]
    extents = [max(at for at, cell in enumerate(row, 1) if cell.strip()) for row in sample]
    usual = statistics.median_high(extents)
    for position, row in enumerate(sample):
        if 2 * extents[position] > usual and is_known(row):
            return position, True
    start = next(position for position, extent in enumerate(extents) if extent >= usual)
    first, *below = sample[start:]
    if any(map(is_value, first)):
        # Numbers mark data, perhaps under a header that leaves the last columns unnamed.
        start -= start > 0 and 2 * extents[start - 1] > usual
    elif below and not all(map(str.strip, first[1:usual])) and _are_words(below[0][:usual]):
        # Headings of groups of columns, if numbers begin only after the next row.
        start += any(map(looks_numeric, itertools.chain.from_iterable(below)))
    return start, _is_header(sample[start], sample[start + 1 :], is_value)


def _are_words(cells: list[str]) -> bool:
    return all(cell.strip() and not looks_numeric(cell) for cell in cells)


def _is_header(first: list[str], below: Rows, is_value: Callable[[str], bool]) -> bool | None:
    """Words above numbers are headings, and numbers above numbers are data."""
    columns = ([row[at] for row in below if row[at:] and row[at]] for at in range(len(first)))
    above_numbers = [
        cell
        for cell, column in zip(first, columns, strict=True)
        if cell and 2 * sum(map(is_value, column)) > len(column)
    ]
    return not any(map(is_value, above_numbers)) if above_numbers else None
