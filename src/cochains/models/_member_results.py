"""Results for whole members: their scores, a ROC or parity plot, and a table."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.storage import is_stream
from cochains._formats.tables.table import Table, distinct_names
from cochains._formats.tables.writing import write_table
from cochains._formats.text import suffix_of
from cochains._nn import metrics
from cochains._nn.outputs import Outputs
from cochains._nn.saving import PARITY, ROC
from cochains.data import Dataset
from cochains.data._dataset import has_gaps

from ._results import Found, Scores, cells

_TABLES = (".csv", ".tsv", ".txt", "")


class MemberResults:
    """`SimplexResults` has the same methods, for a model with a row for each simplex."""

    def scores(
        self, outputs: Outputs, labels: HostArray, predictions: HostArray, owners: HostArray
    ) -> Scores:
        """The metrics, None where undefined. The first one chooses among epochs and folds."""
        return metrics.scores(outputs, labels, predictions)

    def draw(self, folder: Path, found: Found, labels: HostArray) -> None:
        """Save pictures of the predictions for test members."""
        from cochains.plot._training import save_parity, save_roc

        outputs, has_result = found.outputs, ~np.isnan(found.values).any(axis=1)
        assert outputs is not None
        labels, predictions = labels[has_result], found.values[has_result]
        if outputs.task == "regression":
            save_parity(folder / PARITY, labels, predictions, outputs.names)
        elif ranked := list(metrics.rankings(outputs, labels, predictions)):
            save_roc(folder / ROC, {name: metrics.roc_curve(*rest) for name, *rest in ranked})

    def by_row(self, dataset: Dataset, values: HostArray) -> HostArray:
        """NaN stands in for the skipped rows; a part of a data set keeps its own order."""
        if not has_gaps(dataset):
            return values
        rows = np.full((len(dataset.table), *values.shape[1:]), np.nan, values.dtype)
        rows[dataset.rows] = values
        return rows

    def require_destination(self, out: Path) -> None:
        """Raise before any work if `write` cannot take this path."""
        if not is_stream(out) and (out.is_dir() or suffix_of(out) not in _TABLES):
            raise ValueError(f"Expected a .csv or .tsv file as `out`, got '{out}'.")

    def write(self, out: Path, found: Found, require_unread: Callable[[Path], None]) -> str:
        """Write the results, and give a line that says so.

        `require_unread` raises for a file that is an input; `out` itself has passed it.
        """
        table, failed = found.dataset.table, found.failed
        members = np.full(len(table), -1)
        members[found.dataset.rows] = np.arange(len(found.dataset.rows))
        members[list(failed)] = -1
        errors = [failed.get(row, "not in the data set") for row in range(len(table))]
        write_beside(out, table, found, members, errors)
        summary = f"Wrote {len(table):,} rows to {out}; {len(failed):,} have no result."
        if found.outputs is not None and found.outputs.task == "binary":
            positives = dict.fromkeys(labels[-1] for labels in found.outputs.classes)
            summary += f" Probabilities are of {', '.join(map(repr, positives))}."
        return summary


def write_beside(
    out: Path, table: Table, found: Found, places: HostArray, errors: list[str]
) -> None:
    """Each row of the table, then the results at its place, or its error if its place is -1."""
    results = [*found.columns(found.values), *((n, cells(own)) for n, own in found.more.items())]
    listed = places.tolist()
    added = [[own[place] if place >= 0 else "" for place in listed] for _, own in results]
    added.append([error * (place < 0) for place, error in zip(listed, errors, strict=True)])
    names = distinct_names([*table.columns, *(name for name, _ in results), "error"])
    write_table(out, names, zip(*(table[name] for name in table.columns), *added, strict=True))
