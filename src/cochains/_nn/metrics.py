"""Scores of predictions. Missing labels are left out, and several targets are averaged."""

from collections.abc import Iterator

import numpy as np

from cochains._base.arrays import HostArray

from .outputs import Outputs

# The metrics of which less is better.
ERRORS = ("rmse", "mae", "loss")
OF_VALUES = ("rmse", "mae", "r2", "spearman")
OF_CLASSES = ("auroc", "accuracy", "average_precision", "mcc", "balanced_accuracy")


def auroc(is_positive: HostArray, scores: HostArray) -> float:
    """The chance that a positive scores above a negative, ties counting half."""
    negatives, positives = np.sort(scores[~is_positive]), scores[is_positive]
    beaten = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(beaten.mean() / (2 * len(negatives)))


def roc_curve(is_positive: HostArray, scores: HostArray) -> tuple[HostArray, HostArray]:
    """The false and true positive rates as the threshold falls."""
    thresholds = np.concatenate([[np.inf], np.unique(scores)[::-1]])
    false, true = (
        1 - np.sort(group).searchsorted(thresholds) / len(group)
        for group in (scores[~is_positive], scores[is_positive])
    )
    return false, true


def rankings(
    outputs: Outputs, labels: HostArray, predictions: HostArray
) -> Iterator[tuple[str, HostArray, HostArray]]:
    """Each target, or each class against the rest, that has both positives and negatives."""
    is_multiclass = outputs.task == "multiclass"
    for column, name in enumerate(outputs.classes[0] if is_multiclass else outputs.names):
        own = labels[:, 0 if is_multiclass else column]
        known = ~np.isnan(own)
        is_positive = own[known] == (column if is_multiclass else 1)
        if is_positive.any() and not is_positive.all():
            yield name, is_positive, predictions[known, column]


def average_precision(is_positive: HostArray, scores: HostArray) -> float:
    """The mean over the positives of the precision among all that score as high."""
    positives = np.sort(scores[is_positive])
    found, flagged = (len(g) - g.searchsorted(positives) for g in (positives, np.sort(scores)))
    return float(np.mean(found / flagged))


def scores(outputs: Outputs, labels: HostArray, predictions: HostArray) -> dict[str, float | None]:
    """`OF_VALUES` or `OF_CLASSES`; None where the labels leave one undefined."""
    is_regression = outputs.task == "regression"
    found = predictions if is_regression else outputs.choose(predictions)
    each = [
        (_of_values if is_regression else _of_classes)(true[known], own[known])
        for true, own in zip(labels.T.astype(np.float64), found.T, strict=True)
        if (known := ~np.isnan(true)).any()
    ]
    for _, *ranking in () if is_regression else rankings(outputs, labels, predictions):
        each.append({"auroc": auroc(*ranking), "average_precision": average_precision(*ranking)})
    names = OF_VALUES if is_regression else OF_CLASSES
    return {name: mean([own[name] for own in each if name in own]) for name in names}


def _of_values(true: HostArray, found: HostArray) -> dict[str, float]:
    errors = np.abs(found - true)
    own = {"rmse": np.sqrt(np.mean(errors**2)), "mae": errors.mean()}
    if np.ptp(true):
        own["r2"] = 1 - np.mean(errors**2) / true.var()
    if np.ptp(true) and np.ptp(found):
        own["spearman"] = np.corrcoef(_middle_ranks(true), _middle_ranks(found))[0, 1]
    return own


def _middle_ranks(values: HostArray) -> HostArray:
    ascending = np.sort(values)
    return (ascending.searchsorted(values, "left") + ascending.searchsorted(values, "right")) / 2


def _of_classes(true: HostArray, chosen: HostArray) -> dict[str, float]:
    """Matthews' coefficient is Gorodkin's for several classes, and 0 for a constant choice."""
    true, size = true.astype(np.int64), int(max(true.max(), chosen.max())) + 1
    right, there, picked = (
        np.bincount(which, minlength=size) / len(true)
        for which in (true[true == chosen], true, chosen)
    )
    own = {"accuracy": np.mean(true == chosen)}
    if np.count_nonzero(there) > 1:
        spread = np.sqrt((1 - there @ there) * (1 - picked @ picked))
        own["mcc"] = (own["accuracy"] - there @ picked) / spread if spread else 0.0
        own["balanced_accuracy"] = np.mean(right[there > 0] / there[there > 0])
    return own


def mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None
