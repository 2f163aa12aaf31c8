"""The labels of a run: what they mean, how much each counts, and which are only bounds."""

from collections.abc import Mapping

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.rows import ranges
from cochains._nn.outputs import Outputs
from cochains.data import Dataset, Targets
from cochains.data._labels import class_index


class Supervision:
    """Labels by member. Their units and their weights come from the training members alone."""

    def __init__(
        self,
        dataset: Dataset,
        targets: Targets,
        train: HostArray,
        class_weight: str | Mapping[str, float] | None,
    ) -> None:
        self._complex, self._targets = dataset.meshes.complex, targets
        rows = self.rows(train)[0]
        self.outputs = _outputs_of(targets, targets.values[rows])
        self._weights = None
        if class_weight is not None or targets.weights is not None:
            weights = _class_weights(targets, rows, class_weight)
            if targets.weights is not None:
                weights *= targets.weights[self.rows(np.arange(len(dataset)))[1], None]
            usual = weights[rows][~np.isnan(targets.values[rows])].mean()
            if not usual > 0:
                raise ValueError("Expected a positive weight among the training rows, got none.")
            self._weights = (weights / usual).astype(np.float32)

    def rows(self, members: HostArray) -> tuple[HostArray, HostArray]:
        """These members' rows of labels, and the position among them of each row's owner."""
        positions = np.arange(len(members))
        if self._targets.degree is None:
            return members, positions
        starts, sizes = self._complex._spans(self._targets.degree, members)
        return ranges(starts, sizes), np.repeat(positions, sizes)

    def labels(self, members: HostArray) -> tuple[HostArray, HostArray]:
        """The labels that scores compare with, and their owners."""
        rows, owners = self.rows(members)
        return self._targets.exact(rows), owners

    def for_loss(
        self, members: HostArray, guesses: HostArray, smoothing: float
    ) -> tuple[HostArray, HostArray]:
        """The targets, followed by their bounds if there are any, and each label's importance.

        `guesses` has the first guess for every row of the data, which the targets leave out.
        """
        (rows, owners), bounds = self.rows(members), self._targets.bounds
        labels = self._targets.values[rows]
        targets = self.outputs.encode(labels, guesses[rows], smoothing)
        importance = (~np.isnan(labels)).astype(np.float32)
        if self._targets.degree is not None:
            # Every mesh counts alike, whatever its size.
            importance /= np.maximum(np.bincount(owners, importance.sum(axis=1)), 1)[owners, None]
        importance /= importance.sum(dtype=np.float64)
        if bounds is not None:
            targets = np.hstack([targets, bounds[rows]], dtype=np.float32)
        return targets, importance if self._weights is None else importance * self._weights[rows]


def _outputs_of(targets: Targets, labels: HostArray) -> Outputs:
    values = labels.astype(np.float64)
    for name, column in zip(targets.names, values.T, strict=True):
        if len(np.unique(column[~np.isnan(column)])) < 2:
            raise ValueError(
                f"Expected at least two different labels of {name!r} in the training rows, got "
                "one class or none. Use more data or another `split`."
            )
    if targets.classes is not None:
        return Outputs(targets.task, targets.names, targets.classes)
    centre, scale = (tuple(f(values, axis=0).tolist()) for f in (np.nanmean, np.nanstd))
    return Outputs(targets.task, targets.names, (), centre, scale)


def _class_weights(
    targets: Targets, train: HostArray, choice: str | Mapping[str, float] | None
) -> HostArray:
    weights = np.ones(targets.values.shape)
    if choice is None:
        return weights
    if targets.classes is None:
        raise ValueError("`class_weight` applies to classes, but the target is a number.")
    for column, classes in enumerate(targets.classes):
        labels, factors = targets.values[:, column], np.ones(len(classes))
        if isinstance(choice, str):
            factors /= np.maximum((labels[train, None] == np.arange(len(classes))).sum(axis=0), 1)
            factors *= np.count_nonzero(~np.isnan(labels[train]))
        else:
            for label, factor in choice.items():
                factors[class_index(label, classes, "as a key of `class_weight`")] = factor
        weights[:, column] = factors[np.nan_to_num(labels).astype(np.int64)]
    return weights
