"""From columns of text to what a model learns."""

import dataclasses
import re
from collections.abc import Iterable, Sequence

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import instance, one_of
from cochains._formats.tables.table import Table, column_named, folded, listing, matching_columns

from ._dataset import Dataset
from ._labels import Labels, class_index
from ._networks import ENDS
from ._part_targets import are_values, classes_of_parts, part_labels
from ._split_names import part_column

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
        values: `(members, targets)`: float32 class indices or float64 values, NaN where missing.
        degree: For labels on simplices, their dimension; `values` then has a row for each.
        bounds: If some values are censored, +1 for those like `>10`, −1 for `<10`, and else 0.
        weights: How much each member counts in training, if not all alike.

    Example:
        >>> from cochains import data
        >>> data.write_table("assay.csv", ["smiles", "y"], [["C", 0.5], ["N", "ND"], ["O", 2]])
        >>> data.select_targets(data.read_dataset("assay.csv")).values.tolist()
        [[0.5], [nan], [2.0]]
    """

    names: tuple[str, ...]
    task: str
    classes: tuple[tuple[str, ...], ...] | None
    values: HostArray = dataclasses.field(repr=False)
    degree: int | None = None
    bounds: HostArray | None = dataclasses.field(default=None, repr=False)
    weights: HostArray | None = dataclasses.field(default=None, repr=False)

    def exact(self, rows: HostArray | slice = slice(None)) -> HostArray:
        """These rows of `values`, with NaN in place of bounds."""
        values = self.values[rows]
        return np.asarray(
            values if self.bounds is None else np.where(self.bounds[rows], np.nan, values)
        )


def select_targets(
    dataset: Dataset,
    names: str | Iterable[str] = (),
    *,
    task: str | None = None,
    besides: Iterable[str] = (),
) -> Targets:
    """Read columns of the table as labels.

    Args:
        dataset: The members to label.
        names: Columns, matched ignoring case and surrounding spaces; a comma-separated list; or
            `"all"` for every plausible column. By default the only plausible one.
        task: `"binary"`, `"multiclass"` or `"regression"`. By default two labels are binary,
            words and a few recurring whole numbers are classes, and other numbers are values.
        besides: Columns that serve another purpose, and so are no targets.

    Example:
        >>> from cochains import data
        >>> rows = [["C" * n, "yes" if n % 2 else "no"] for n in range(1, 21)]
        >>> data.write_table("chains.csv", ["smiles", "odd"], rows)
        >>> targets = data.select_targets(data.read_dataset("chains.csv"))
        >>> targets.task, targets.classes, targets.values.shape
        ('binary', (('no', 'yes'),), (20, 1))
    """
    instance(dataset, Dataset, "dataset")
    if task is not None:
        one_of(task, "task", _TASKS)
    given = [names] if isinstance(names, str) else list(names)
    if on_simplices := part_labels(dataset):
        return _of_parts(dataset, on_simplices, given, task)
    taken = [column for name in besides for column in matching_columns(dataset.table, name)]
    if dataset.kind == "networks":
        taken += [column_named(dataset.table, name) for name in ENDS]
        task = task or "regression"
    chosen = [column for name in given for column in _expand(dataset, name, taken)]
    chosen = chosen or [_only_target(dataset, taken)]
    for name in set(chosen) & set(taken):
        raise ValueError(f"Column {name!r} cannot be a target and serve another purpose too.")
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
        return _of_values(columns)
    classes, values = zip(*(column.classes() for column in columns), strict=True)
    for name, labels in zip(found, classes, strict=True):
        if task == "binary" and len(labels) > 2:
            raise ValueError(
                f"Expected two classes in column {name!r}, got {listing(labels)}. Correct the "
                'labels, or pass `task="multiclass"` or `task="regression"`.'
            )
    return Targets(found, task, classes, np.column_stack(values))


def _of_values(columns: list[Labels]) -> Targets:
    values = np.column_stack([column.numbers() for column in columns])
    bounds = np.column_stack([column.bounds() for column in columns])
    names = tuple(column.name for column in columns)
    return Targets(names, "regression", None, values, bounds=bounds if bounds.any() else None)


def labels_for(
    dataset: Dataset, names: Sequence[str], classes: Sequence[Sequence[str]]
) -> HostArray:
    """These columns as indices among a model's classes, or with none as exact values."""
    if "_rows" in dataset.simplex_arrays:
        return labels_for(_steps_as_members(dataset), names, classes)
    if on_simplices := part_labels(dataset):
        # Label files give their labels no name, and nor does a list of arrays.
        chosen = (
            on_simplices if len(on_simplices) == len(names) == 1 else _among(on_simplices, names)
        )
        arrays = [dataset.simplex_arrays[name][1].ravel() for name in chosen]
        if not classes:
            return np.column_stack(arrays).astype(np.float64)
        columns = [list(map(str, labels.tolist())) for labels in arrays]
    elif classes:
        cells = (dataset.table[name] for name in names)
        columns = [[own[row].strip() for row in dataset.rows.tolist()] for own in cells]
    else:
        return _of_values([Labels(dataset, column_named(dataset.table, n)) for n in names]).exact()
    indices = []
    for name, texts, own in zip(names, columns, classes, strict=True):
        known = {t: class_index(t, own, f"in {name!r}", np.nan) for t in dict.fromkeys(texts)}
        indices.append([known[text] for text in texts])
    return np.array(indices, np.float32).T


def _of_parts(dataset: Dataset, known: list[str], given: list[str], task: str | None) -> Targets:
    names = _among(known, given) if given and list(map(folded, given)) != ["all"] else known
    if "_rows" in dataset.simplex_arrays:
        return dataclasses.replace(
            select_targets(_steps_as_members(dataset), names, task=task), degree=0
        )
    degrees, columns = zip(*(dataset.simplex_arrays[name] for name in names), strict=True)
    is_value = task == "regression" or (task is None and any(map(are_values, columns)))
    if len(set(degrees)) > 1 or (len(names) > 1 and not is_value):
        raise ValueError(
            f"Expected one field of classes, or fields of values on the same simplices, got "
            f"{listing(names)}. Choose with `target`."
        )
    if is_value:
        values = np.column_stack(columns).astype(np.float64)
        return Targets(tuple(names), "regression", None, values, degrees[0])
    classes, values = classes_of_parts(columns[0])
    labels = tuple(str(label).removesuffix(".0") for label in classes.tolist())
    task = "multiclass" if len(labels) > 2 else "binary"
    return Targets(tuple(names), task, (labels,), values, degrees[0])


def _among(known: list[str], given: Iterable[str]) -> list[str]:
    """The labels on simplices that these names, or comma-separated lists of names, stand for."""
    table = Table(dict.fromkeys(known, ()))
    names = (own for name in given for own in ([name] if name in table else name.split(",")))
    return list(dict.fromkeys(column_named(table, name) for name in names))


def _steps_as_members(paths: Dataset) -> Dataset:
    """For reading the columns of a long table, with a cell for each vertex."""
    return dataclasses.replace(paths, rows=paths.simplex_arrays["_rows"][1], simplex_arrays={})


def _expand(dataset: Dataset, name: str, taken: list[str]) -> list[str]:
    if name not in dataset.table:
        if folded(name) == "all":
            return [column.name for column in _candidates(dataset, taken)]
        if "," in name:
            return [column_named(dataset.table, part) for part in name.split(",") if part.strip()]
    return [column_named(dataset.table, name)]


def _candidates(dataset: Dataset, taken: list[str]) -> list[Labels]:
    """The columns that could be targets, of which there must be one."""
    own = {"graphs": "graph", "meshes": "file"}.get(dataset.kind, dataset.smiles_column or "file")
    parts = part_column(dataset.table)
    names = [name for name in dataset.table.columns if name not in (own, parts, *taken)]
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
    # Programs begin the names of their own notes with an underscore.
    return [column for column in plausible if column.name[:1] != "_"] or plausible


def _only_target(dataset: Dataset, taken: list[str]) -> str:
    if dataset.kind != "molecules" and "label" in dataset.table:
        return "label"
    candidates = _candidates(dataset, taken)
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
