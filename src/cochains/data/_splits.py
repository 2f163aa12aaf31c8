"""Training, validation and test parts."""

import functools
import math
import os
import warnings
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import instance, integer
from cochains._formats.tables.reading import read_table
from cochains._formats.tables.table import folded, listing

from ._copies import copies_among
from ._dataset import Dataset
from ._groups import groups_of, merged, numbered, scaffold_groups
from ._random_parts import (
    TEST,
    TRAIN,
    VALID,
    drawn_groups,
    fold_parts,
    group_folds,
    random_parts,
    scaffold_parts,
)
from ._split_names import PARTS, part_column, part_of
from ._targets import Targets

_UNUSED, _UNKNOWN = -1, -2
_FEW = 10
_NUMBERS = {"train": TRAIN, "valid": VALID, "test": TEST, "": _UNUSED}


class Split(NamedTuple):
    """Three disjoint sets of members, each as ascending positions in the data set.

    Example:
        >>> from cochains import data
        >>> split = data.Split(np.array([0, 3]), np.array([1]), np.array([2]))
        >>> len(data.from_smiles(["C", "N", "O", "S"])[split.train])
        2
    """

    train: HostArray
    valid: HostArray
    test: HostArray


def split_dataset(
    dataset: Dataset,
    targets: Targets,
    split: str | os.PathLike[str] | None = None,
    *,
    seed: int = 0,
    folds: int = 5,
    sizes: Sequence[float] | None = None,
    group: str | None = None,
) -> list[Split]:
    """Divide the members that have a label. Copies of a member stay in one part of what is drawn.

    Args:
        dataset: The members.
        targets: Their labels.
        split: `"random"` (stratified, 80/10/10), `"scaffold"` (Bemis-Murcko scaffolds, largest
            groups first, 80/10/10), `"kfold"` (stratified), `"given"` (the data's own parts),
            or the path of a `row,part` table. By default the data's own parts, with any that it
            lacks drawn at random from its training rows.
        seed: Decides whatever is drawn at random.
        folds: The k of `"kfold"`.
        sizes: The shares of train, valid and test, in any unit; the last two may be zero. Where the
            split decides the test part, only the share of a validation part that it cuts counts.
        group: A column, or `"scaffold"`, whose equal members stay together too.

    Returns:
        One split, or one for each fold.

    Example:
        >>> from cochains import data
        >>> rows = [["C" * n, "yes" if n % 2 else "no"] for n in range(1, 21)]
        >>> data.write_table("chains.csv", ["smiles", "odd"], rows)
        >>> chains = data.read_dataset("chains.csv")
        >>> (split,) = data.split_dataset(chains, data.select_targets(chains))
        >>> [len(part) for part in split]
        [16, 2, 2]
    """
    instance(dataset, Dataset, "dataset")
    instance(targets, Targets, "targets")
    return Splitter(dataset, targets, seed, sizes, group).splits(split, folds)


class Splitter:
    """Divides the labelled members. A plan is an array with the number of each one's part.

    Attributes:
        members: The positions of those members in the data set.
    """

    def __init__(
        self,
        dataset: Dataset,
        targets: Targets,
        seed: int,
        sizes: Sequence[float] | None,
        group: str | None,
    ) -> None:
        # Of values, a scaled copy may have another one. Of classes, it is the same example.
        self._size_counts = targets.task == "regression"
        if targets.degree is not None:
            targets = _of_members(targets, dataset)
        if len(targets.values) != len(dataset):
            raise ValueError(
                f"Expected targets of {len(dataset)} members, got {len(targets.values)}."
            )
        self.members = np.flatnonzero(~np.isnan(targets.values).all(axis=1))
        if (count := len(self.members)) < 3:
            raise ValueError(f"Expected at least 3 labelled members to split, got {count}.")
        self._dataset, self._targets, self._group = dataset, targets, group
        self._rng, self._shares = np.random.default_rng(integer(seed, "seed")), _shares(sizes)

    @functools.cached_property
    def copies(self) -> HostArray:
        """For each labelled member, a number that it shares with its copies."""
        classes = self._targets.classes
        least = len(Split._fields) * (len(classes[0]) if classes else 1)
        return copies_among(self._dataset, self.members, least, self._size_counts)

    def named(self, split: str | os.PathLike[str] | None) -> str:
        """The split as a report names it, with the default decided."""
        if split is not None:
            return str(split)
        parts = set(_stated_parts(self._dataset)[self._dataset.rows].tolist())
        # A few files whose names happen to end in `train` set nothing aside.
        return "given" if len(parts) > 1 and parts != {TRAIN, _UNUSED} else "random"

    def splits(self, split: str | os.PathLike[str] | None, folds: int = 5) -> list[Split]:
        """As `split_dataset`."""
        if self._group is not None and split not in (None, "given", "random", "kfold"):
            raise ValueError(f"`group` goes with a split that is drawn, not with {str(split)!r}.")
        plans, remedy = self._plans(split, folds)
        splits = [Split(*(self.members[plan == part] for part in range(3))) for plan in plans]
        # Training can do without validation rows, where a few members have none to spare.
        may_lack = "valid" if split in (None, "given", "random") and self._group is None else None
        for parts in splits:
            for (name, part), share in zip(parts._asdict().items(), self._shares, strict=True):
                if share and not len(part) and name != may_lack:
                    raise ValueError(
                        f"Split {self.named(split)!r} leaves no labelled {name} rows. {remedy}"
                    )
        if pooled := pooled_members(self._dataset, splits):
            warnings.warn(
                f"The data has a test part of its own, but {pooled:,} of its rows are pooled with "
                "the rest for training and validation. To keep the parts, leave out `split`.",
                stacklevel=3,
            )
        return splits

    def _plans(
        self, split: str | os.PathLike[str] | None, folds: int
    ) -> tuple[list[HostArray], str]:
        """A plan for each fold, and what to do if one of its parts is empty."""
        dataset, members = self._dataset, self.members
        if (name := self.named(split)) == "given":
            remedy = "The data must have labelled rows of its own for train and test."
            return [self._given(draws_test=split is None)], remedy
        if name == "random":
            plans = [self._drawn(np.arange(len(members)), self._shares)]
        elif name == "kfold":
            plans = self._folds(integer(folds, "folds", 2))
        elif name == "scaffold":
            groups = merged(scaffold_groups(dataset, members), self.copies)
            plans = [scaffold_parts(groups, self._shares)]
        elif Path(name).is_file():
            plan = _listed_parts(Path(name), len(dataset.table))[dataset.rows[members]]
            return [plan], "List rows for each of train, valid and test."
        else:
            raise ValueError(
                f"Expected split to be given, random, scaffold, kfold or a file, got {name!r}."
            )
        remedy = "Use more data, or another `split`."
        if (distinct := self.copies.max() + 1) < len(members):
            found = (
                f"Copies stay in one part, and only {distinct:,} of the {len(members):,} differ."
            )
            remedy = f"{found} {remedy}"
        return plans, remedy

    def _drawn(self, among: HostArray, shares: list[Fraction]) -> HostArray:
        """A random plan for these of the labelled members."""
        if self._group is not None:
            return drawn_groups(self._groups(among), shares, self._rng)
        strata, copies = self._strata_of_originals(among)
        # Of a few members with many copies each, training needs all more than validation does.
        if copies.max() + 1 < min(len(among), len(Split._fields) if shares[TEST] else _FEW):
            return np.full(len(among), TRAIN)
        return random_parts(strata, shares, self._rng)[copies]

    def _folds(self, folds: int) -> list[HostArray]:
        if not self._shares[TEST]:
            raise ValueError(
                "Cross-validation tests every row. Leave out `test`, and a size of zero."
            )
        everyone, valid = np.arange(len(self.members)), self._shares[VALID]
        if self._group is not None:
            return group_folds(self._groups(everyone), folds, valid, self._rng)
        strata, copies = self._strata_of_originals(everyone)
        return [plan[copies] for plan in fold_parts(strata, folds, valid, self._rng)]

    def _groups(self, among: HostArray) -> HostArray:
        named = groups_of(self._dataset, self.members[among], str(self._group))
        return merged(named, self.copies[among])

    def _strata_of_originals(self, among: HostArray) -> tuple[list[HostArray], HostArray]:
        """Only the first of some copies is drawn. Their strata, and whom each member follows."""
        copies = numbered(self.copies[among].tolist())
        originals = among[np.unique(copies, return_index=True)[1]]
        return _strata(self._targets, self.members[originals]), copies

    def _given(self, draws_test: bool) -> HostArray:
        parts = _checked_stated_parts(self._dataset, self._dataset.rows[self.members])
        if draws_test and TRAIN not in parts:
            # The data sets some rows aside, and says nothing of the rest.
            parts[parts == _UNUSED] = TRAIN
        if unused := int((parts == _UNUSED).sum()):
            message = f"{unused:,} labelled row(s) are in no part, and are left out."
            warnings.warn(message, stacklevel=5)
        lacking = [share * (part not in parts) for part, share in enumerate(self._shares)]
        lacking[TEST] *= draws_test
        if len(training := np.flatnonzero(parts == TRAIN)) and any(lacking):
            parts[training] = self._drawn(training, lacking)
        return parts


def _shares(sizes: Sequence[float] | None) -> list[Fraction]:
    """Exact, so that a part's limit does not depend on rounding."""
    given = [8, 1, 1] if sizes is None else list(sizes)
    if len(given) != 3 or not (all(0 <= size < math.inf for size in given) and given[0]):
        raise ValueError(
            f"Expected three `sizes`, for train, valid and test, such as 0.8 0.1 0.1, got {given}."
        )
    exact = [Fraction(str(size)) for size in given]
    return [size / sum(exact) for size in exact]


def pooled_members(dataset: Dataset, splits: list[Split]) -> int:
    """How many members of the data's own test part the splits train or validate on."""
    own = _stated_parts(dataset)[dataset.rows]
    seen = np.unique(np.concatenate([part for split in splits for part in split[:2]]))
    return int((own[seen] == TEST).sum()) if (own == TRAIN).any() else 0


def _stated_parts(dataset: Dataset) -> HostArray:
    """The part of each row of the table, from its column or else from the name of its file."""
    table = dataset.table
    if column := part_column(table):
        names = [PARTS.get(folded(cell), cell) for cell in table[column]]
    elif dataset.smiles_column is None and "file" in table.columns:
        names = [part_of(PurePosixPath(file)) for file in table["file"]]
    else:
        names = [""] * len(table)
    return np.array([_NUMBERS.get(name, _UNKNOWN) for name in names], np.int64)


def _checked_stated_parts(dataset: Dataset, rows: HostArray) -> HostArray:
    parts = _stated_parts(dataset)[rows]
    if (parts == _UNUSED).all():
        raise ValueError(
            "Expected data with parts of its own, found none: no folders train and test, no files "
            "like NAME_TRAIN and NAME_TEST, and no column 'split' or 'part' with those words."
        )
    if (column := part_column(dataset.table)) and (parts == _UNKNOWN).any():
        row = rows[parts == _UNKNOWN][0]
        raise ValueError(
            f"Expected train, valid or test in column {column!r}, got "
            f"{dataset.table[column][row]!r} in row {row}. Correct it, leave the cell empty, or "
            'pass `split="random"`.'
        )
    return parts


def _of_members(targets: Targets, dataset: Dataset) -> Targets:
    """Labels on simplices as one class, which holds each member that has any."""
    owners = dataset.meshes.complex.owners(targets.degree or 0)
    if len(targets.values) != len(owners):
        raise ValueError(f"Expected targets of {len(owners)} simplices, got {len(targets.values)}.")
    values = np.full((len(dataset), 1), np.nan, np.float32)
    values[owners[~np.isnan(targets.values).all(axis=1)]] = 0
    return Targets(targets.names, "multiclass", None, values)


def _strata(targets: Targets, members: HostArray) -> list[HostArray]:
    """Groups of like labels, as positions in `members`, that every part should draw from."""
    values = targets.values[members]
    if targets.task == "regression":
        column = values[:, np.isnan(values).sum(axis=0).argmin()]
        return np.array_split(np.argsort(column, kind="stable"), np.clip(len(column) // 50, 1, 10))
    keys = values[:, 0]
    if values.shape[1] > 1:
        # A member goes with the rarest of its labels.
        shows = np.concatenate([values == 0, values == 1], axis=1)
        keys = np.where(shows, shows.sum(axis=0), np.inf).argmin(axis=1)
    return [np.flatnonzero(keys == key) for key in np.unique(keys)]


def _listed_parts(path: Path, count: int) -> HostArray:
    """The part of each of the `count` rows of the data."""
    table = read_table(path)
    if "row" not in table or "part" not in table:
        raise ValueError(
            f"Expected the columns 'row' and 'part' in {path}, got {listing(table.columns)}."
        )
    parts, seen = np.full(count, _UNUSED), set()
    for text, part in zip(table["row"], table["part"], strict=True):
        row = _whole_number(text)
        if row is None or not 0 <= row < count:
            raise ValueError(
                f"Expected rows from 0 to {count - 1} in {path}, got {text!r}. Data rows count "
                "from 0, without the header and blank lines."
            )
        if row in seen:
            raise ValueError(f"Row {row} is listed twice in {path}. Give each row one part.")
        if folded(part) not in PARTS:
            raise ValueError(
                f"Expected train, valid or test for row {row} in {path}, got {part!r}."
            )
        seen.add(row)
        parts[row] = _NUMBERS[PARTS[folded(part)]]
    return parts


def _whole_number(text: str) -> int | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return int(value) if value.is_integer() else None
