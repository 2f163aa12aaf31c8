"""Numbers as people type them: with a decimal point or a decimal comma, grouped or not."""

import re
import unicodedata
from collections.abc import Mapping

NO_VALUE = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-"})
"""What stands for a missing number, in lower case."""

_SPELLINGS = str.maketrans({"\u2212": "-", "\u2019": "'"})


def _notation(decimal: str, groups: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+)"
    return re.compile(
        rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?", re.ASCII
    )


_POINT, _COMMA = _notation(".", ", '"), _notation(",", ". '")
_MEASUREMENT = re.compile(r"\W*\d[\d.,']*([eE][+-]?\d+)?(\W.*)?", re.DOTALL)
# What follows the first number of a date, a time or a file's name is no unit.
_WITH_UNIT = re.compile(
    r"([-+]?)([$€£¥]?)\s*([-+]?\.?\d(?:[.,' ]?\d)*+(?:[eE][+-]?\d+)?)(?![.:_-]|/\d)(\D.*)?"
)
_IF_CLASSES = ' If these are classes, pass `task="multiclass"`.'
_FROM_POINT, _FROM_COMMA = str.maketrans("", "", ", '"), str.maketrans(",", ".", ". '")


def _respelled(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_SPELLINGS)
    return text.strip()


def _readings(text: str) -> tuple[float | None, float | None]:
    """The value if the decimal mark is a point, and the value if it is a comma."""
    text = _respelled(text)
    return (
        float(text.translate(_FROM_POINT)) if _POINT.fullmatch(text) else None,
        float(text.translate(_FROM_COMMA)) if _COMMA.fullmatch(text) else None,
    )


def looks_numeric(text: str) -> bool:
    text = _respelled(text)
    return bool(_POINT.fullmatch(text) or _COMMA.fullmatch(text))


def looks_measured(text: str) -> bool:
    """Whether it is a number, or one with trimmings such as `>10`, `(0.5)`, `3 nM` or `12%`."""
    return bool(_MEASUREMENT.fullmatch(_respelled(text)))


def without_unit(cells: list[str]) -> list[str]:
    """The bare numbers, if the cells that hold one all have one unit: `45%`, `$4` or `3 m/s`."""
    found = {cell: _WITH_UNIT.fullmatch(_respelled(cell)) for cell in set(cells)}
    parts = {cell: match.groups("") for cell, match in found.items() if match}
    units = {(currency, unit.strip()) for _, currency, _, unit in parts.values()}
    if len(units) != 1 or units == {("", "")}:
        return cells
    bare = {cell: sign + number.strip() for cell, (sign, _, number, _) in parts.items()}
    return [bare.get(cell, cell) for cell in cells]


def read_numbers(
    first_rows: Mapping[str, int], name: str, decimal_comma: bool, hint: str = _IF_CLASSES
) -> dict[str, float]:
    """The value of each distinct text of a column, given with the first row that holds it.

    A column has one decimal mark. Texts that can be read in only one way settle which.
    """
    readings = {text: _readings(text) for text in first_rows}

    def cell(text: str) -> str:
        return f"{text!r} in row {first_rows[text]}"

    for text, reading in readings.items():
        if reading == (None, None):
            raise ValueError(
                f"Expected numbers in column {name!r}, got {cell(text)}. Correct it, or leave the "
                f"cell empty if the value is unknown.{hint}"
            )
    points = [text for text, (_, comma) in readings.items() if comma is None]
    commas = [text for text, (point, _) in readings.items() if point is None]
    if points and commas:
        raise ValueError(
            f"Expected one decimal mark in column {name!r}, got {cell(points[0])} and "
            f"{cell(commas[0])}. Write all its numbers in one way."
        )
    either = [text for text, pair in readings.items() if None not in pair and pair[0] != pair[1]]
    marks = "".join(either)
    uses_comma = bool(commas) or (decimal_comma and not points and "," in marks)
    # A lone group mark may as well be a slip of the finger, unless both marks show in one number.
    if not any("," in text and "." in text for text in readings):
        for text in either:
            if ("." if uses_comma else ",") in text:
                small, large = sorted((value or 0.0 for value in readings[text]), key=abs)
                raise ValueError(
                    f"The number {cell(text)} of column {name!r} is ambiguous: {small:g} or "
                    f"{large:g}? Write the column with decimal points and no thousands separators."
                )
    return {text: reading[uses_comma] or 0.0 for text, reading in readings.items()}
