"""Training, validation and test parts."""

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

from ._dataset import Dataset
from ._groups import groups_of, scaffold_groups
from ._own_parts import PARTS, part_column, part_of
from ._targets import Targets

_TRAIN, _VALID, _TEST, _UNUSED, _UNKNOWN = 0, 1, 2, -1, -2
_NUMBERS = {"train": _TRAIN, "valid": _VALID, "test": _TEST, "": _UNUSED}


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
    split: str | os.PathLike[str] = "random",
    *,
    seed: int = 0,
    folds: int = 5,
    sizes: Sequence[float] | None = None,
    group: str | None = None,
) -> list[Split]:
    """Divide the members that have a label.

    Args:
        dataset: The members.
        targets: Their labels.
        split: `"random"` (stratified, 80/10/10), `"scaffold"` (Bemis-Murcko scaffolds, largest
            groups first, 80/10/10), `"kfold"` (stratified), `"given"` (the data's own parts),
            or the path of a `row,part` table.
        seed: Decides whatever is drawn at random.
        folds: The k of `"kfold"`.
        sizes: The shares of train, valid and test, in any unit; the last two may be zero. Where the
            split decides the test part, only the share of a validation part that it cuts counts.
        group: A column, or `"scaffold"`, whose equal members stay together, at random or by fold.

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
    if instance(targets, Targets, "targets").degree is not None:
        targets = _of_members(targets, dataset)
    if len(targets.values) != len(dataset):
        raise ValueError(f"Expected targets of {len(dataset)} members, got {len(targets.values)}.")
    rng = np.random.default_rng(integer(seed, "seed"))
    members = np.flatnonzero(~np.isnan(targets.values).all(axis=1))
    if len(members) < 3:
        raise ValueError(f"Expected at least 3 labelled members to split, got {len(members)}.")
    remedy, shares = "Use more data, or another `split`.", _shares(sizes)
    if group is not None and split not in ("random", "kfold"):
        raise ValueError(f"`group` goes with a random split or kfold, not with {str(split)!r}.")
    if split == "kfold" and not shares[_TEST]:
        raise ValueError("Cross-validation tests every row. Leave out `test`, and a size of zero.")
    groups = None if group is None else groups_of(dataset, members, group)
    if groups is not None and split == "kfold":
        plans = _group_folds(groups, integer(folds, "folds", 2), shares[_VALID], rng)
    elif groups is not None:
        plans = [_drawn_groups(groups, shares, rng)]
    elif split == "random":
        plans = [_random_parts(_strata(targets, members), shares, rng)]
    elif split == "kfold":
        strata = _strata(targets, members)
        plans = _fold_parts(strata, integer(folds, "folds", 2), shares[_VALID], rng)
    elif split == "scaffold":
        plans = [_scaffold_parts(scaffold_groups(dataset, members), shares)]
    elif split == "given":
        plans = [_given_parts(dataset, targets, members, shares[_VALID], rng)]
        remedy = "The data must have labelled rows of its own for train and test."
    elif Path(split).is_file():
        plans = [_listed_parts(Path(split), len(dataset.table))[dataset.rows[members]]]
        remedy = "List rows for each of train, valid and test."
    else:
        raise ValueError(
            f"Expected split to be given, random, scaffold, kfold or a file, got {str(split)!r}."
        )
    splits = [Split(*(members[plan == part] for part in (_TRAIN, _VALID, _TEST))) for plan in plans]
    for parts in splits:
        for (name, part), share in zip(parts._asdict().items(), shares, strict=True):
            if share and not len(part):
                raise ValueError(f"Split {str(split)!r} leaves no labelled {name} rows. {remedy}")
    if pooled := pooled_members(dataset, splits):
        warnings.warn(
            f"The data has a test part of its own, but {pooled:,} of its rows are pooled with the "
            'rest for training and validation. To keep the parts, pass `split="given"`.',
            stacklevel=2,
        )
    return splits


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
    own = _own_parts(dataset)[dataset.rows]
    seen = np.unique(np.concatenate([part for split in splits for part in split[:2]]))
    return int((own[seen] == _TEST).sum()) if (own == _TRAIN).any() else 0


def _own_parts(dataset: Dataset) -> HostArray:
    """The part of each row of the table, from its column or else from the name of its file."""
    table = dataset.table
    if column := part_column(table):
        names = [PARTS.get(folded(cell), cell) for cell in table[column]]
    elif dataset.smiles_column is None and "file" in table.columns:
        names = [part_of(PurePosixPath(file)) for file in table["file"]]
    else:
        names = [""] * len(table)
    return np.array([_NUMBERS.get(name, _UNKNOWN) for name in names], np.int64)


def _given_parts(
    dataset: Dataset,
    targets: Targets,
    members: HostArray,
    valid: Fraction,
    rng: np.random.Generator,
) -> HostArray:
    rows = dataset.rows[members]
    parts = _own_parts(dataset)[rows]
    if (parts == _UNUSED).all():
        raise ValueError(
            "Expected data with parts of its own, found none: no folders train and test, no files "
            "like NAME_TRAIN and NAME_TEST, and no column 'split' or 'part' with those words."
        )
    if (column := part_column(dataset.table)) and (parts == _UNKNOWN).any():
        row = rows[parts == _UNKNOWN][0]
        raise ValueError(
            f"Expected train, valid or test in column {column!r}, got "
            f"{dataset.table[column][row]!r} in row {row}. Correct it, or leave the cell empty."
        )
    if unused := int((parts == _UNUSED).sum()):
        warnings.warn(f"{unused:,} labelled row(s) are in no part, and are left out.", stacklevel=3)
    training = np.flatnonzero(parts == _TRAIN)
    if len(training) > 1 and not (parts == _VALID).any():
        cut = parts[training]
        _hold_out(
            cut, list(map(rng.permutation, _strata(targets, members[training]))), _VALID, valid
        )
        parts[training] = cut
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


def _hold_out(parts: HostArray, strata: list[HostArray], part: int, share: Fraction) -> None:
    """Move about this share of all members from training to `part`, from each stratum alike.

    A rare stratum goes first to training, then to validation, then to testing.
    """
    if not share:
        return
    pools = [stratum[parts[stratum] == _TRAIN] for stratum in strata]
    if max(map(len, pools)) == 1:
        pools = [np.concatenate(pools)]
    sizes = np.array([len(pool) for pool in pools])
    total = max(round(float(share) * len(parts)), 1)
    shares = total * sizes / sizes.sum()
    quotas = np.maximum(shares.astype(np.int64), sizes > (2 if part == _TEST else 1))
    wanting = [
        at for at in np.argsort(quotas - shares, kind="stable") if quotas[at] + 1 < sizes[at]
    ]
    quotas[wanting[: max(total - quotas.sum(), 0)]] += 1
    for pool, quota in zip(pools, quotas, strict=True):
        parts[pool[:quota]] = part


def _random_parts(
    strata: list[HostArray], shares: list[Fraction], rng: np.random.Generator
) -> HostArray:
    shuffled = [rng.permutation(stratum) for stratum in strata]
    parts = np.full(sum(map(len, strata)), _TRAIN)
    for part in (_TEST, _VALID):
        _hold_out(parts, shuffled, part, shares[part])
    return parts


def _fold_parts(
    strata: list[HostArray], folds: int, valid: Fraction, rng: np.random.Generator
) -> list[HostArray]:
    dealt = np.concatenate([rng.permutation(stratum) for stratum in strata])
    if folds > len(dealt):
        raise ValueError(f"Expected at most {len(dealt)} folds, one per member, got {folds}.")
    plans = []
    for fold in range(folds):
        parts = np.full(len(dealt), _TRAIN)
        parts[dealt[fold::folds]] = _TEST
        shuffled = [rng.permutation(stratum) for stratum in strata]
        _hold_out(parts, shuffled, _VALID, valid)
        plans.append(parts)
    return plans


def _scaffold_parts(groups: list[list[int]], shares: list[Fraction]) -> HostArray:
    parts = np.empty(count := sum(map(len, groups)), np.int64)
    train = valid = 0
    for group in sorted(groups, key=lambda group: (len(group), group[0]), reverse=True):
        if train + len(group) <= shares[_TRAIN] * count:
            parts[group], train = _TRAIN, train + len(group)
        elif shares[_VALID] and train + valid + len(group) <= (1 - shares[_TEST]) * count:
            parts[group], valid = _VALID, valid + len(group)
        else:
            parts[group] = _TEST if shares[_TEST] else _VALID
    return parts


def _hold_out_groups(
    parts: HostArray, groups: list[list[int]], part: int, share: Fraction, rng: np.random.Generator
) -> None:
    """Move random groups from training to `part` while they fit, and at least the smallest."""
    free = [groups[at] for at in rng.permutation(len(groups)) if parts[groups[at][0]] == _TRAIN]
    room = float(share) * len(parts)
    for group in free:
        if len(group) <= room:
            parts[group], room = part, room - len(group)
    if share and len(free) > 1 and part not in parts:
        parts[min(free, key=len)] = part


def _drawn_groups(
    groups: list[list[int]], shares: list[Fraction], rng: np.random.Generator
) -> HostArray:
    parts = np.full(sum(map(len, groups)), _TRAIN)
    for part in (_TEST, _VALID):
        _hold_out_groups(parts, groups, part, shares[part], rng)
    return parts


def _group_folds(
    groups: list[list[int]], folds: int, valid: Fraction, rng: np.random.Generator
) -> list[HostArray]:
    """The largest groups first, each to the fold that is smallest so far."""
    if folds > len(groups):
        raise ValueError(f"Expected at most {len(groups)} folds, one per group, got {folds}.")
    plans, sizes = np.full((folds, sum(map(len, groups))), _TRAIN), np.zeros(folds, np.int64)
    for group in sorted((groups[at] for at in rng.permutation(len(groups))), key=len, reverse=True):
        plans[fold := sizes.argmin(), group] = _TEST
        sizes[fold] += len(group)
    for parts in plans:
        _hold_out_groups(parts, groups, _VALID, valid, rng)
    return list(plans)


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
