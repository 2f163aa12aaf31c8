"""From columns of text to what a model learns."""

import dataclasses
import re
from collections.abc import Iterable

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import instance, one_of
from cochains.io import column_named, folded, listing

from ._dataset import Dataset
from ._labels import Labels
from ._own_parts import part_column

_TASKS = ("binary", "multiclass", "regression")
_BOOKKEEPING = re.compile(
    r"(.*[ _.-])?(c?id|idx|name|smiles)|#|(row|index|num|number|no|nr)\.?|unnamed: \d+"
    r"|title|(note|comment|remark)s?|split|fold"
)


@dataclasses.dataclass(frozen=True, eq=False)
class Targets:
    """The labels of a data set's members.

    Attributes:
        names: The columns. Several make a multi-task problem.
        task: `"binary"`, `"multiclass"` or `"regression"`.
        classes: For each target, the user's labels in the order of their indices, the positive
            class last. None for regression.
        values: float32 `(members, targets)`: class indices or values, NaN where missing.
        degree: For labels on simplices, their dimension; `values` then has a row for each.
    """

    names: tuple[str, ...]
    task: str
    classes: tuple[tuple[str, ...], ...] | None
    values: HostArray = dataclasses.field(repr=False)
    degree: int | None = None


def select_targets(
    dataset: Dataset, names: str | Iterable[str] = (), *, task: str | None = None
) -> Targets:
    """Read columns of the table as labels.

    Args:
        dataset: The members to label.
        names: Columns, matched ignoring case and surrounding spaces; a comma-separated list; or
            `"all"` for every plausible column. By default the only plausible one.
        task: `"binary"`, `"multiclass"` or `"regression"`. By default two labels are binary,
            words and a few recurring whole numbers are classes, and other numbers are values.
    """
    instance(dataset, Dataset, "dataset")
    if task is not None:
        one_of(task, "task", _TASKS)
    given = [names] if isinstance(names, str) else list(names)
    chosen = [column for name in given for column in _expand(dataset, name)]
    chosen = chosen or [_only_target(dataset)]
    columns = [Labels(dataset, name, task) for name in dict.fromkeys(chosen)]
    for column in columns:
        column.require_variety()
    task = task or _common_task(columns)
    if task == "multiclass" and len(columns) > 1:
        raise ValueError(
            f"Expected one multi-class target, got {listing(c.name for c in columns)}. Train a "
            "model for each; only binary and regression targets can be learned together."
        )
    found = tuple(column.name for column in columns)
    if task == "regression":
        return Targets(found, task, None, np.column_stack([c.numbers() for c in columns]))
    classes, values = zip(*(column.classes() for column in columns), strict=True)
    for name, labels in zip(found, classes, strict=True):
        if task == "binary" and len(labels) > 2:
            raise ValueError(
                f"Expected two classes in column {name!r}, got {listing(labels)}. Correct the "
                'labels, or pass `task="multiclass"` or `task="regression"`.'
            )
    return Targets(found, task, classes, np.column_stack(values))


def _expand(dataset: Dataset, name: str) -> list[str]:
    if name not in dataset.table:
        if folded(name) == "all":
            return [column.name for column in _candidates(dataset)]
        if "," in name:
            return [column_named(dataset.table, part) for part in name.split(",") if part.strip()]
    return [column_named(dataset.table, name)]


def _candidates(dataset: Dataset) -> list[Labels]:
    """The columns that could be targets, of which there must be one."""
    own = {"graphs": "graph", "meshes": "file"}.get(dataset.kind, dataset.smiles_column)
    parts = part_column(dataset.table)
    names = [name for name in dataset.table.columns if name not in (own, parts)]
    columns = [Labels(dataset, name) for name in names if not _BOOKKEEPING.fullmatch(folded(name))]
    plausible = [column for column in columns if column.is_plausible()]
    if not plausible:
        if len(columns) == 1:
            columns[0].require_variety()
        remedy = {
            "graphs": "Add a file NAME_graph_labels.txt.",
            "meshes": "Put the meshes of each class in a subfolder.",
        }.get(dataset.kind, "Add one, or name it with `target`.")
        raise ValueError(
            f"Expected a column of labels, found none among {listing(dataset.table.columns)}. "
            + remedy
        )
    return plausible


def _only_target(dataset: Dataset) -> str:
    if dataset.kind != "molecules" and "label" in dataset.table:
        return "label"
    candidates = _candidates(dataset)
    # Programs begin the names of their own notes with an underscore.
    candidates = [column for column in candidates if column.name[:1] != "_"] or candidates
    if len(candidates) > 1:
        binary = all(column.is_binary() for column in candidates)
        raise ValueError(
            f"Several columns could be the target: {listing(c.name for c in candidates)}. Choose "
            "with `target`" + ('; `target="all"` takes them all.' if binary else ".")
        )
    return candidates[0].name


def _common_task(columns: list[Labels]) -> str:
    tasks = {column.task(): column.name for column in columns}
    if len(tasks) > 1:
        found = ", ".join(f"{name!r} is {task}" for task, name in tasks.items())
        raise ValueError(
            f'Expected targets of one kind, but {found}. Choose fewer, or pass `task="regression"`.'
        )
    return next(iter(tasks))
