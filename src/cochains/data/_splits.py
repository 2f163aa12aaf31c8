"""Training, validation and test parts."""

import os
import warnings
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import instance, integer
from cochains._base.optional import require
from cochains.io import folded, listing, read_table

from ._dataset import Dataset
from ._own_parts import PARTS, part_column, part_of
from ._smiles import quiet_rdkit
from ._targets import Targets

_TRAIN, _VALID, _TEST, _UNUSED, _UNKNOWN = 0, 1, 2, -1, -2
_NUMBERS = {"train": _TRAIN, "valid": _VALID, "test": _TEST, "": _UNUSED}
_HELD_OUT = 0.1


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
    remedy = "Use more data, or another `split`."
    if split == "random":
        plans = [_random_parts(_strata(targets, members), rng)]
    elif split == "kfold":
        plans = _fold_parts(_strata(targets, members), integer(folds, "folds", 2), rng)
    elif split == "scaffold":
        plans = [_scaffold_parts(dataset, dataset.rows[members])]
    elif split == "given":
        plans = [_given_parts(dataset, targets, members, rng)]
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
        for name, part in parts._asdict().items():
            if not len(part):
                raise ValueError(f"Split {str(split)!r} leaves no labelled {name} rows. {remedy}")
    if pooled := pooled_members(dataset, splits):
        warnings.warn(
            f"The data has a test part of its own, but {pooled:,} of its rows are pooled with the "
            'rest for training and validation. To keep the parts, pass `split="given"`.',
            stacklevel=2,
        )
    return splits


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
    elif dataset.kind != "molecules" and "file" in table.columns:
        names = [part_of(PurePosixPath(file)) for file in table["file"]]
    else:
        names = [""] * len(table)
    return np.array([_NUMBERS.get(name, _UNKNOWN) for name in names], np.int64)


def _given_parts(
    dataset: Dataset, targets: Targets, members: HostArray, rng: np.random.Generator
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
        _hold_out(cut, list(map(rng.permutation, _strata(targets, members[training]))), _VALID)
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


def _hold_out(parts: HostArray, strata: list[HostArray], part: int) -> None:
    """Move about a tenth of all members from training to `part`, from each stratum alike.

    A rare stratum goes first to training, then to validation, then to testing.
    """
    pools = [stratum[parts[stratum] == _TRAIN] for stratum in strata]
    if max(map(len, pools)) == 1:
        pools = [np.concatenate(pools)]
    sizes = np.array([len(pool) for pool in pools])
    total = max(round(_HELD_OUT * len(parts)), 1)
    shares = total * sizes / sizes.sum()
    quotas = np.maximum(shares.astype(np.int64), sizes > (2 if part == _TEST else 1))
    wanting = [
        at for at in np.argsort(quotas - shares, kind="stable") if quotas[at] + 1 < sizes[at]
    ]
    quotas[wanting[: max(total - quotas.sum(), 0)]] += 1
    for pool, quota in zip(pools, quotas, strict=True):
        parts[pool[:quota]] = part


def _random_parts(strata: list[HostArray], rng: np.random.Generator) -> HostArray:
    shuffled = [rng.permutation(stratum) for stratum in strata]
    parts = np.full(sum(map(len, strata)), _TRAIN)
    for part in (_TEST, _VALID):
        _hold_out(parts, shuffled, part)
    return parts


def _fold_parts(strata: list[HostArray], folds: int, rng: np.random.Generator) -> list[HostArray]:
    dealt = np.concatenate([rng.permutation(stratum) for stratum in strata])
    if folds > len(dealt):
        raise ValueError(f"Expected at most {len(dealt)} folds, one per member, got {folds}.")
    plans = []
    for fold in range(folds):
        parts = np.full(len(dealt), _TRAIN)
        parts[dealt[fold::folds]] = _TEST
        shuffled = [rng.permutation(stratum) for stratum in strata]
        _hold_out(parts, shuffled, _VALID)
        plans.append(parts)
    return plans


def _scaffold_parts(dataset: Dataset, rows: HostArray) -> HostArray:
    if dataset.smiles_column is None:
        raise ValueError(f"A scaffold split needs molecules, got {dataset.kind}. Use random.")
    smiles = dataset.table[dataset.smiles_column]
    groups: dict[str, list[int]] = {}
    with quiet_rdkit():
        murcko = require("rdkit.Chem.Scaffolds.MurckoScaffold", extra="molecules")
        for position, row in enumerate(rows):
            scaffold = murcko.MurckoScaffoldSmiles(smiles[row].strip(), includeChirality=True)
            groups.setdefault(scaffold, []).append(position)
    parts = np.empty(len(rows), np.int64)
    train = valid = 0
    for group in sorted(groups.values(), key=lambda group: (len(group), group[0]), reverse=True):
        if 10 * (train + len(group)) <= 8 * len(rows):
            parts[group], train = _TRAIN, train + len(group)
        elif 10 * (train + valid + len(group)) <= 9 * len(rows):
            parts[group], valid = _VALID, valid + len(group)
        else:
            parts[group] = _TEST
    return parts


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
