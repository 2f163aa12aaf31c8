"""Scores of predictions. Missing labels are left out, and several targets are averaged."""

from collections.abc import Iterator

import numpy as np

from cochains._base.arrays import HostArray

from .outputs import Outputs

# The metrics of which less is better.
ERRORS = ("rmse", "mae", "loss")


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


def scores(outputs: Outputs, labels: HostArray, predictions: HostArray) -> dict[str, float | None]:
    """`rmse` and `mae`, or `auroc` and `accuracy`; None where the labels leave one undefined."""
    known = ~np.isnan(labels)
    columns = np.flatnonzero(known.any(axis=0))
    if outputs.task == "regression":
        errors = [np.abs(predictions - labels)[known[:, c], c] for c in columns]
        return {
            "rmse": mean([np.sqrt(np.mean(error**2)) for error in errors]),
            "mae": mean([error.mean() for error in errors]),
        }
    right = outputs.choose(predictions) == labels
    return {
        "auroc": mean([auroc(*ranking) for _, *ranking in rankings(outputs, labels, predictions)]),
        "accuracy": mean([right[known[:, c], c].mean() for c in columns]),
    }


def mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None
