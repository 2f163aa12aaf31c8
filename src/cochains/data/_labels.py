"""One column read as classes or as numbers."""

import contextlib
import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._formats.tables.numbers import looks_measured, looks_numeric, read_numbers
from cochains._formats.tables.table import folded, listing

from ._dataset import Dataset

_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?"}
# Among numbers, and beside two opposites, these mean "no value"; elsewhere they may be classes.
_NO_VALUE = re.compile(
    r"none|[-–—.?]+|n[./]?[dt]\.?|tbd|missing|unknown|untested|no data|#\w+[!?]|#div/0!"
    r"|not (determined|tested|measured|done|available|applicable)"
)
_POSITIVE = {"yes", "y", "true", "t", "active", "positive", "pos", "p", "+", "high", "toxic"}
_NEGATIVE = re.compile(r"n|no|f|false|neg|negative|low|inactive|decoy|.*-|(no |non|not).+")
# Only beside the bare word do these negate: an inhibitor is no "hibitor" denied.
_DENIALS = ("in", "im", "un")
# The spellings of two opposites.
_OPPOSITES = (
    (
        {"yes", "y", "true", "t", "1", "1.0", "active"},
        {"no", "n", "false", "f", "0", "0.0", "inactive"},
    ),
    ({"positive", "pos", "+"}, {"negative", "neg", "-"}),
)
# Bounds such as >10, ≤ 0.5 and >=1e4.
_BOUND = re.compile(r"(?:([>≥＞])|[<≤＜])=?\s*(.+)")
_MOST_NUMBERED_CLASSES = 10
_MOST_CLASSES = 100
# Beside 0 and 1, a number like 99 or -999 often stands for none.
_PLACEHOLDER = 9


class Labels:
    """The cells of a column that belong to members, with the missing ones set aside."""

    def __init__(self, dataset: Dataset, name: str, task: str | None = None) -> None:
        self.name = name
        cells, rows = dataset.table[name], dataset.rows.tolist()
        self._texts = [cells[row].strip() for row in rows]
        self._decimal_comma = dataset.table._decimal_comma
        self._declared_classes = dataset.kind != "molecules" and name == "label"
        self._declared_task = dataset.task if name == "label" else None
        self._folder_names = dataset.kind == "meshes"

        missing = {""} if self._folder_names else _MISSING
        counts = {t: n for t, n in Counter(self._texts).items() if folded(t) not in missing}
        known = {text: n for text, n in counts.items() if not _NO_VALUE.fullmatch(folded(text))}
        self._numeric = not self._folder_names and _meant_as_numbers(known)
        self._sides: dict[str, str] = {}
        if not self._folder_names and not (self._numeric and all(map(looks_numeric, known))):
            signs = {text: n for text, n in counts.items() if text in known or text == "-"}
            readings = [counts] if task == "multiclass" else [counts, known, signs]
            self._sides = next(filter(None, map(_two_sides, readings)), {})
        if self._sides:
            self._numeric, counts = False, {text: counts[text] for text in self._sides}
        elif self._numeric:
            counts = known
        self._count = sum(counts.values())
        first_rows = dict(zip(reversed(self._texts), reversed(rows), strict=True))
        self._first_rows = {text: first_rows[text] for text in counts}

    def _values(self) -> dict[str, float]:
        bare = {text: bounded(text)[1] for text in self._first_rows}
        first_rows: dict[str, int] = {}
        for text, row in self._first_rows.items():
            first_rows.setdefault(bare[text], row)
        values = read_numbers(first_rows, self.name, self._decimal_comma)
        return {text: values[number] for text, number in bare.items()}

    def bounds(self) -> HostArray:
        """+1 where the true value lies above the number, −1 where below, and otherwise 0."""
        sides = {text: bounded(text)[0] for text in self._first_rows}
        return np.array([sides.get(text, 0) for text in self._texts], np.int8)

    def _keys(self) -> dict[str, Any]:
        """What identifies each text's class: 1 is 1.0, and Yes is yes."""
        if self._numeric and all(map(looks_numeric, self._first_rows)):
            try:
                return self._values()
            except ValueError:
                pass  # The numbers' own message comes when they are needed as numbers.
        return self._sides or {text: folded(text) for text in self._first_rows}

    def is_plausible(self) -> bool:
        """Whether it varies, and is neither a running number nor free text."""
        if self._numeric and len(self._first_rows) > 2:
            rows = self._first_rows.items()
            running = any(all(text == str(row + at) for text, row in rows) for at in (0, 1))
            return not running or len(rows) < self._count
        keys = set(self._keys().values())
        if len(keys) == 2 and (self._numeric or any(_polarities(keys).values())):
            return True
        return 1 < len(keys) <= min(self._count // 2, _MOST_CLASSES)

    def is_binary(self) -> bool:
        return len(set(self._keys().values())) == 2

    def require_variety(self) -> None:
        if not self._first_rows:
            raise ValueError(f"Column {self.name!r} has no labels. Choose another with `target`.")
        if len(set(self._keys().values())) == 1:
            text, row = next(iter(self._first_rows.items()))
            raise ValueError(
                f"Column {self.name!r} has only one class: every label from row {row} on is "
                f"{text!r}. Add examples of another, or choose another column with `target`."
            )

    def task(self) -> str:
        if self._declared_task == "regression":
            return "regression"
        if self._declared_task:
            return "binary" if self.is_binary() else "multiclass"
        if not self._numeric:
            self._question_further_classes()
            self._refuse_identifiers()
            return "binary" if self.is_binary() else "multiclass"
        values = set(self._values().values())
        if not all(value.is_integer() for value in values) or self.bounds().any():
            return "regression"
        if len(values) == 2:
            return "binary"
        if (
            len(values) == 3
            and {0, 1} < values
            and abs(odd := max(values, key=abs)) >= _PLACEHOLDER
        ):
            self._warn_of_class(next(t for t, value in self._values().items() if value == odd))
        few = len(values) <= _MOST_NUMBERED_CLASSES and 2 * len(values) <= self._count
        return "multiclass" if few or self._declared_classes else "regression"

    def _question_further_classes(self) -> None:
        """Beside yes and no, one odd word is likelier a slip than a class, and many may be."""
        if self.is_binary() or self._folder_names:
            return
        keys = self._keys()
        counts = Counter(keys[text] for text in self._texts if text in keys)
        pair = next((p for yes, no in _OPPOSITES if (p := _opposed(counts, yes, no))), ())
        for text, key in keys.items():
            if pair and key not in pair and counts[key] == 1:
                raise ValueError(
                    f"Expected {pair[0]} or {pair[1]} in column {self.name!r}, got {text!r} in row "
                    f"{self._first_rows[text]}. Correct it, leave the cell empty, or pass "
                    '`task="multiclass"`.'
                )
        for text, key in keys.items():
            if key not in pair if pair else key != "none" and _NO_VALUE.fullmatch(key):
                self._warn_of_class(text)
                return

    def _warn_of_class(self, text: str) -> None:
        warnings.warn(
            f"{text!r} in row {self._first_rows[text]} of column {self.name!r} is taken for a "
            "label of its own. If it means that there is none, leave such cells empty; if not, "
            "pass `task`.",
            stacklevel=6,
        )

    def _refuse_identifiers(self) -> None:
        if len(set(self._keys().values())) == self._count > _MOST_NUMBERED_CLASSES:
            raise ValueError(
                f"Expected classes or numbers in column {self.name!r}, got another text in every "
                f"row, such as {next(iter(self._first_rows))!r}. Choose another `target`."
            )

    def numbers(self) -> HostArray:
        values = self._values()
        for text, value in values.items():
            if abs(value) > float(np.finfo(np.float32).max):
                raise ValueError(
                    f"Expected numbers below 3e38 in column {self.name!r}, got {text!r} in row "
                    f"{self._first_rows[text]}. Rescale the column, or take logarithms."
                )
        return self._per_member(values)

    def classes(self) -> tuple[tuple[str, ...], HostArray]:
        """The first spelling of each class, in order, and every member's index among them."""
        keys = self._keys()
        spellings = {key: text for text, key in reversed(keys.items())}
        order = sorted(spellings)
        if len(order) == 2:
            order.sort(key=_polarities(order).__getitem__)
        index = {key: at for at, key in enumerate(order)}
        indices = self._per_member({text: index[key] for text, key in keys.items()})
        return tuple(spellings[key] for key in order), indices

    def _per_member(self, values: dict[str, float]) -> HostArray:
        return np.array([values.get(text, np.nan) for text in self._texts], np.float32)


def bounded(text: str) -> tuple[int, str]:
    """+1 and the number for a text like `>10`, −1 for `<10`, and else 0 and the text."""
    found = _BOUND.fullmatch(text)
    return (1 if found[1] else -1, found[2]) if found and looks_numeric(found[2]) else (0, text)


def is_missing(text: str) -> bool:
    return folded(text) in _MISSING or bool(_NO_VALUE.fullmatch(folded(text)))


def class_index(text: str, classes: Sequence[str], where: str, missing: Any = None) -> Any:
    """The class that a text spells, or `missing`, if that is given, for no value."""
    for key in (str, folded, _meaning):
        if key(text) in (keys := [key(label) for label in classes]):
            return keys.index(key(text))
    if missing is not None and is_missing(text):
        return missing
    raise ValueError(f"Expected one of the classes {listing(classes)} {where}, got {text!r}.")


def _meaning(text: str) -> object:
    """The same for 2 and 2.0, and for yes, true and 1."""
    sides = (side for pair in _OPPOSITES for side in pair if folded(text) in side)
    with contextlib.suppress(ValueError):
        return next(sides, None) or float(text)
    return text


def _two_sides(texts: Collection[str]) -> dict[str, str]:
    """The class of each text, if they all spell one of two opposites."""
    keys = {text: folded(text) for text in texts}
    distinct = set(keys.values())
    for yes, no in _OPPOSITES:
        if distinct <= yes | no and distinct & yes and distinct & no:
            return {text: "yes" if key in yes else "no" for text, key in keys.items()}
    # `none` may well be the step below `low`.
    is_opposed = len(distinct) == 2 and distinct != {"low", "high"}
    return keys if is_opposed and -1 in _polarities(distinct).values() else {}


def _opposed(keys: Collection[str], yes: set[str], no: set[str]) -> tuple[str, ...]:
    """The words for no and for yes among the keys, if both occur. Letters may be any code."""
    sides = [[key for key in keys if key in side] for side in (no, yes)]
    is_pair = all(sides) and (len(keys) == 3 or min(len(side[0]) for side in sides) > 1)
    return (sides[0][0], sides[1][0], *sides[0], *sides[1]) if is_pair else ()


def _meant_as_numbers(counts: dict[str, int]) -> bool:
    """Whether most cells are numbers. A few ranges alone, such as <5 and >5, are classes."""
    if len(counts) <= _MOST_NUMBERED_CLASSES and not any(map(looks_numeric, counts)):
        return False
    return 2 * sum(n for text, n in counts.items() if looks_measured(text)) > sum(counts.values())


def _polarities(keys: Collection[Any]) -> dict[Any, int]:
    """1 for a class that sounds positive, -1 for one that sounds negative, and otherwise 0."""
    denials = {f"{prefix}{key}" for prefix in _DENIALS for key in keys}
    return {key: 1 if key in _POSITIVE else -(key in denials or _is_negative(key)) for key in keys}


def _is_negative(key: object) -> bool:
    return isinstance(key, str) and _NEGATIVE.fullmatch(key) is not None
