"""The head for labels of whole members: batch normalisation, a perceptron, and a table."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import integer
from cochains._base.storage import is_stream
from cochains._formats.tables.table import distinct_names
from cochains._formats.tables.writing import write_table
from cochains._formats.text import suffix_of
from cochains._forms.neural import checked_widths
from cochains.data import Dataset, has_gaps

from ..interfaces import Head, Written
from ..layers import (
    Training,
    Weights,
    batch_norm,
    dropout,
    initial_perceptron,
    perceptron,
    prefixed,
)
from ..metrics import rankings, roc_curve, scores
from ..outputs import Outputs

_ROC, _PARITY = "roc.png", "parity.png"
_TABLES = (".csv", ".tsv", ".txt", "")


@dataclass(frozen=True)
class MemberHead(Head):
    """One row of outputs for each member.

    Attributes:
        hidden: The hidden widths of the perceptron.
        dropout: The chance that a feature is zeroed in training.
        smoothing: The share of each class label that is spread evenly over all classes.
        spared: How many of the last features are never zeroed.
    """

    hidden: tuple[int, ...]
    outputs: int
    dropout: float = 0.0
    smoothing: float = 0.0
    activation: str = "relu"
    spared: int = 0

    degree: ClassVar[None] = None
    least_members = 2
    pictures = (_ROC, _PARITY)

    def __post_init__(self) -> None:
        checked_widths(self.hidden)
        integer(self.outputs, "outputs", 1)

    def noise_width(self, width: int) -> int:
        return width if self.dropout else 0

    def initial(self, width: int, rng: np.random.Generator) -> tuple[Weights, Weights]:
        weights = {"norm/scale": np.ones(width, "f4"), "norm/shift": np.zeros(width, "f4")}
        weights |= prefixed("head", initial_perceptron((width, *self.hidden, self.outputs), rng))
        return weights, {"mean": np.zeros(width, "f4"), "variance": np.ones(width, "f4")}

    def normalised(
        self, weights: Weights, statistics: Weights, features: Array, training: Training | None
    ) -> tuple[Array, Weights]:
        return batch_norm(features, weights, statistics, training)

    def __call__(self, weights: Weights, features: Array, noise: Array | None = None) -> Array:
        if noise is not None and self.dropout:
            end = features.shape[1] - self.spared
            dropped = dropout(features[:, :end], noise[:, :end], self.dropout)
            features = ops(features).xp.concat([dropped, features[:, end:]], axis=1)
        return perceptron(weights, "head", len(self.hidden) + 1, self.activation)(features)

    def slopes(
        self, weights: Weights, statistics: Weights, features: HostArray, usual: HostArray
    ) -> HostArray:
        """`(members, outputs, features)`: times `features - usual`, the change of the outputs."""
        ends = np.vstack([usual, features, usual + 1])
        values = self.normalised(weights, statistics, ends, None)[0]
        layers, gates = (
            perceptron(weights, "head", len(self.hidden) + 1, self.activation).layers,
            [],
        )
        scales, values = values[-1] - values[0], values[:-1]
        for weight, bias in layers[:-1]:
            values = ops(values).activate(self.activation, before := values @ weight.T + bias)
            rise, run = values[1:] - values[0], before[1:] - before[0]
            gates.append(rise / np.where(run == 0, 1, run))
        slopes = np.broadcast_to(layers[-1][0], (len(features), *layers[-1][0].shape))
        for (weight, _), gate in zip(layers[-2::-1], gates[::-1], strict=True):
            slopes = (slopes * gate[:, None, :]) @ weight
        return np.asarray(slopes * scales)

    def shifted(self, weights: Weights, amount: float) -> Weights:
        bias = f"head/{len(self.hidden)}/bias"
        return {**weights, bias: weights[bias] + amount}

    def supervision(
        self, outputs: Outputs, labels: HostArray, owners: HostArray
    ) -> tuple[HostArray, HostArray]:
        targets, shares = super().supervision(outputs, labels, owners)
        return outputs.smoothed(targets, self.smoothing), shares

    def scores(
        self, outputs: Outputs, labels: HostArray, predictions: HostArray, owners: HostArray
    ) -> dict[str, float | None]:
        return scores(outputs, labels, predictions)

    def draw(
        self,
        folder: Path,
        outputs: Outputs,
        dataset: Dataset,
        labels: HostArray,
        predictions: HostArray,
    ) -> None:
        from cochains.plot import save_parity, save_roc

        if outputs.task == "regression":
            save_parity(folder / _PARITY, labels, predictions, outputs.names)
        elif ranked := list(rankings(outputs, labels, predictions)):
            save_roc(folder / _ROC, {name: roc_curve(*rest) for name, *rest in ranked})

    def by_row(self, dataset: Dataset, values: HostArray) -> HostArray:
        """NaN stands in for the skipped rows; a part of a data set keeps its own order."""
        if not has_gaps(dataset):
            return values
        rows = np.full((len(dataset.table), *values.shape[1:]), np.nan, values.dtype)
        rows[dataset.rows] = values
        return rows

    def require_destination(self, out: Path) -> None:
        if not is_stream(out) and (out.is_dir() or suffix_of(out) not in _TABLES):
            raise ValueError(f"Expected a .csv or .tsv file as `out`, got '{out}'.")

    def write(
        self,
        out: Path,
        dataset: Dataset,
        values: HostArray,
        outputs: Outputs | None,
        require_unread: Callable[[Path], None],
        more: Mapping[str, HostArray],
    ) -> Written:
        """Every row and column of the input, then the results, then why a row has none."""
        table, is_finite = dataset.table, np.isfinite(values).all(axis=1)
        overflowing = dataset.rows[~is_finite].tolist()
        failed = dict.fromkeys(overflowing, "its coordinates overflow the model") | dataset.skipped
        members = np.full(len(table), -1)
        members[dataset.rows[is_finite]] = np.flatnonzero(is_finite)
        found = members.tolist()
        results = [*_columns(outputs, values), *((name, _cells(own)) for name, own in more.items())]
        added = [[cells[member] if member >= 0 else "" for member in found] for _, cells in results]
        errors = [
            "" if member >= 0 else failed.get(row, "not in the data set")
            for row, member in enumerate(found)
        ]
        names = distinct_names([*table.columns, *(name for name, _ in results), "error"])
        columns = [*(table[name] for name in table.columns), *added, errors]
        write_table(out, names, zip(*columns, strict=True))
        summary = f"Wrote {len(table):,} rows to {out}; {len(failed):,} could not be read."
        if outputs is not None and outputs.task == "binary":
            positives = dict.fromkeys(labels[-1] for labels in outputs.classes)
            summary += f" Probabilities are of {', '.join(map(repr, positives))}."
        return Written(summary, failed)


def _columns(outputs: Outputs | None, values: HostArray) -> Iterable[tuple[str, list[str]]]:
    """The name of each column of results, and its cell for each member."""
    for name, column in zip(_headings(outputs, values.shape[1]), values.T, strict=True):
        yield name, _cells(column)
    if outputs is not None and outputs.classes:
        chosen = outputs.choose(values).T.tolist()
        for name, labels, picks in zip(outputs.names, outputs.classes, chosen, strict=True):
            yield f"predicted_{name}", [labels[pick] for pick in picks]


def _cells(column: HostArray) -> list[str]:
    return [f"{value:.8g}" for value in column.tolist()]


def _headings(outputs: Outputs | None, width: int) -> list[str]:
    if outputs is None:
        return [f"feature_{number}" for number in range(width)]
    names = outputs.classes[0] if outputs.task == "multiclass" else outputs.names
    return [f"{'probability' if outputs.classes else 'predicted'}_{name}" for name in names]
