"""One column read as classes or as numbers."""

import contextlib
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._formats.tables.numbers import looks_measured, looks_numeric, read_numbers
from cochains._formats.tables.table import folded, listing

from ._dataset import Dataset
from ._placeholders import BLANKS, codes_among, far_nines, is_missing, is_nines, is_remark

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
# Beside 0 and 1, a number this large may stand for none.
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
        self._doubtful: list[str] = []

        counts = {text: n for text, n in Counter(self._texts).items() if text}
        self._numeric, self._sides = False, dict[str, str]()
        if not self._folder_names:
            counts = self._without_words_for_none(counts, task or self._declared_task)
        first_rows = dict(zip(reversed(self._texts), reversed(rows), strict=True))
        self._first_rows = {text: first_rows[text] for text in counts}
        if self._numeric and not (task == "multiclass" or self._declared_task == "classification"):
            self._drop_numbers_for_none()
        self._count = sum(counts[text] for text in self._first_rows)

    def _without_words_for_none(self, every: dict[str, int], task: str | None) -> dict[str, int]:
        """The counts of the texts that are labels. It also finds what kind of labels they are."""
        counts = {text: n for text, n in every.items() if folded(text) not in BLANKS}
        known = {text: n for text, n in counts.items() if not is_remark(text)}
        self._numeric = _meant_as_numbers(known)
        if not (self._numeric and all(map(looks_numeric, known))):
            signs = {text: n for text, n in counts.items() if text in known or text == "-"}
            readings = [counts] if task == "multiclass" else [counts, known, signs]
            self._sides = next(filter(None, map(_two_sides, readings)), {})
        if self._sides:
            self._numeric = False
            return {text: counts[text] for text in self._sides}
        if self._numeric:
            return known
        codes, are_named_classes = codes_among(every), task in ("multiclass", "classification")
        kept = {text for text, is_sure in codes.items() if is_sure or are_named_classes}
        self._doubtful = [text for text in codes if text not in kept]
        # `none` is a grade below `low`, as `-` is below `+` and `++`.
        kept |= {t for t in counts if folded(t) == "none" or (t == "-" and "+" in known)}
        kept |= known.keys()
        if are_named_classes or len(kept) < 2:
            kept |= counts.keys()
        return {text: n for text, n in every.items() if text in kept}

    def _drop_numbers_for_none(self) -> None:
        """Far from all others, -999 is no label, and nor is 99 beside a few classes."""
        if not any(map(is_nines, self._first_rows)):
            return
        # The numbers' own message comes when they are needed as numbers.
        with contextlib.suppress(ValueError):
            values = self._values()
            are_classes = len(values) <= _MOST_NUMBERED_CLASSES and all(
                value.is_integer() for value in values.values()
            )
            for text in far_nines(values):
                if values[text] < 0 or are_classes:
                    del self._first_rows[text]
                else:
                    self._doubtful.append(text)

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
        for text in self._doubtful:
            self._refuse_doubtful(text, "regression" if self._numeric else "multiclass")
        if not self._numeric:
            self._refuse_slips()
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
            and not self._declared_classes
        ):
            text = next(text for text, value in self._values().items() if value == odd)
            self._refuse_doubtful(text, "multiclass")
        few = len(values) <= _MOST_NUMBERED_CLASSES and 2 * len(values) <= self._count
        return "multiclass" if few or self._declared_classes else "regression"

    def _refuse_slips(self) -> None:
        """Beside yes and no, a word that occurs once is likelier a slip than a class."""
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

    def _refuse_doubtful(self, text: str, task: str) -> None:
        raise ValueError(
            f"Column {self.name!r} has {text!r}, which could be a label or mean that there is "
            f'none. If it is a label, pass `task="{task}"`. If not, leave such cells empty.'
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
        return self._per_member(values, np.float64)

    def classes(self) -> tuple[tuple[str, ...], HostArray]:
        """The first spelling of each class, in order, and every member's index among them."""
        keys = self._keys()
        spellings = {key: text for text, key in reversed(keys.items())}
        order = sorted(spellings)
        if len(order) == 2:
            order.sort(key=_polarities(order).__getitem__)
        index = {key: at for at, key in enumerate(order)}
        indices = self._per_member({text: index[key] for text, key in keys.items()}, np.float32)
        return tuple(spellings[key] for key in order), indices

    def _per_member(self, values: dict[str, float], dtype: type) -> HostArray:
        return np.array([values.get(text, np.nan) for text in self._texts], dtype)


def bounded(text: str) -> tuple[int, str]:
    """+1 and the number for a text like `>10`, −1 for `<10`, and else 0 and the text."""
    found = _BOUND.fullmatch(text)
    return (1 if found[1] else -1, found[2]) if found and looks_numeric(found[2]) else (0, text)


def class_index(text: str, classes: Sequence[str], where: str, missing: Any = None) -> Any:
    """The class that a text spells, or `missing`, if that is given, for no value."""
    for key in (str, folded, _meaning):
        if key(text) in (keys := [key(label) for label in classes]):
            return keys.index(key(text))
    if missing is not None and (is_missing(text) or is_nines(text)):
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
