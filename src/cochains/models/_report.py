"""Scores as a report gives them: for all targets, for each, and as means over the folds."""

import dataclasses
import math
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._nn.metrics import ERRORS, mean
from cochains._nn.outputs import Outputs
from cochains.data import Dataset, Targets
from cochains.data._dataset import reading_report

from ._member_results import MemberResults
from ._results import Scores
from ._simplex_results import SimplexResults


def results_for(degree: int | None) -> MemberResults | SimplexResults:
    """What scores, draws and writes the results of a head of this degree."""
    return MemberResults() if degree is None else SimplexResults(degree)


def scored(
    degree: int | None,
    outputs: Outputs,
    labels: HostArray,
    predictions: HostArray,
    owners: HostArray,
) -> tuple[Scores, dict[str, Scores]]:
    """The means over the targets, and each target's own scores.

    Rows without a prediction do not count. With no rows there are no scores.
    """
    kept, results = ~np.isnan(predictions).any(axis=1), results_for(degree)
    labels, predictions, owners = labels[kept], predictions[kept], owners[kept]
    if np.isnan(labels).all():
        return {}, {}
    together = results.scores(outputs, labels, predictions, owners)
    if len(outputs.names) == 1:
        return together, {outputs.names[0]: together}
    each = {}
    for at, name in enumerate(outputs.names):
        fields = {
            f: getattr(outputs, f)[at : at + 1] for f in ("names", "classes", "centre", "scale")
        }
        own = dataclasses.replace(outputs, **fields), labels[:, [at]], predictions[:, [at]]
        each[name] = results.scores(*own, owners)
    return together, each


def best_fold(folds: list[dict[str, Any]]) -> int:
    def merit(fold: dict[str, Any]) -> float:
        metric = fold["curves"]["metric"]
        score = fold["valid"].get(metric)
        return -math.inf if score is None else -score if metric in ERRORS else float(score)

    return max(range(len(folds)), key=lambda fold: merit(folds[fold]))


def run_report(
    dataset: Dataset, targets: Targets, folds: list[dict[str, Any]], kept: int
) -> dict[str, Any]:
    by_target = {
        part: {
            name: _averaged([f["by_target"][part].get(name, {}) for f in folds]) for name in each
        }
        for part, each in folds[-1]["by_target"].items()
    }
    return {
        **reading_report(dataset),
        "kind": dataset.kind,
        "task": targets.task,
        "targets": list(targets.names),
        "classes": [list(labels) for labels in targets.classes or ()],
        "censored": 0 if targets.bounds is None else int(targets.bounds.astype(bool).sum()),
        "epochs": sum(fold["epochs"] for fold in folds),
        "valid": _averaged([fold["valid"] for fold in folds]),
        "test": _averaged([fold["test"] for fold in folds]),
        "baselines": {
            name: _averaged([fold["baselines"][name] for fold in folds])
            for name in folds[-1].get("baselines", ())
        },
        "by_target": by_target,
        "test_rows_refused": sum(fold["test_rows_refused"] for fold in folds),
        "kept_fold": kept,
        "folds": folds,
    }


def _averaged(each: list[Scores]) -> Scores:
    return {
        name: mean([score for own in each if (score := own.get(name)) is not None])
        for name in max(each, key=len)
    }
