"""What a model found for a data set, on its way to being scored, drawn or written."""

from collections.abc import Mapping
from typing import NamedTuple

from cochains._base.arrays import HostArray
from cochains._nn.outputs import Outputs
from cochains.data import Dataset

Scores = dict[str, float | None]


class Found(NamedTuple):
    """Predictions or features, with a row for each member or for each of its simplices."""

    dataset: Dataset
    values: HostArray
    outputs: Outputs | None
    """What the predictions mean; None for features."""
    more: Mapping[str, HostArray] = {}
    """Further columns by name, such as an ensemble's uncertainties."""
    refused: Mapping[int, str] = {}
    """By row of the table, why a readable member has NaN in place of a result."""

    @property
    def failed(self) -> dict[int, str]:
        """Why each row that has no result has none."""
        return {**self.refused, **self.dataset.skipped}

    def columns(self, values: HostArray) -> list[tuple[str, list[str]]]:
        """The heading and the cells of each column, for these rows of predictions or features."""
        outputs = self.outputs
        if outputs is None:
            return [(f"feature_{at}", cells(own)) for at, own in enumerate(values.T)]
        if not outputs.classes:
            # A value may be far larger than the differences that matter.
            named = zip(outputs.names, values.T, strict=True)
            return [(f"predicted_{name}", cells(own, digits=15)) for name, own in named]
        names = outputs.classes[0] if outputs.task == "multiclass" else outputs.names
        found = [(f"probability_{n}", cells(own)) for n, own in zip(names, values.T, strict=True)]
        chosen = outputs.choose(values).T.tolist()
        for name, labels, picks in zip(outputs.names, outputs.classes, chosen, strict=True):
            found.append((f"predicted_{name}", [labels[pick] for pick in picks]))
        return found


def cells(column: HostArray, digits: int = 8) -> list[str]:
    return [f"{value:.{digits}g}" for value in column.tolist()]
