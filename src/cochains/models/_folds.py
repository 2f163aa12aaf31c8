"""Every fold of a run, and every network of each, from wherever its checkpoint stands."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from cochains._nn.trained import Trained, members_of, with_member
from cochains.data import Dataset, Split

from ._checkpoint import Checkpoint
from ._fitting import Fit, Progress
from ._report import best_fold, results_for
from ._results import Found

_SECONDS_BETWEEN_CHECKPOINTS = 1.0


def run_folds(
    fit_of: Callable[[int], Fit],
    splits: list[Split],
    run: Checkpoint,
    path: Path | None,
    show_progress: bool,
) -> None:
    save = _throttled(lambda: None if path is None else run.save(path))
    for fold in range(len(run.folds), len(splits)):
        fit = fit_of(fold)
        for member in range(len(members_of(run.finished)), fit.networks):
            progress = run.progress
            counters = ("fold", fold, len(splits)), ("member", member, fit.networks)
            with tqdm(
                desc=", ".join(f"{w} {n + 1}/{of}" for w, n, of in counters if of > 1)
                or "training",
                total=fit.schedule.epochs,
                initial=len(progress.losses),
                unit="epoch",
                disable=not show_progress,
            ) as bar:
                for _ in fit.epochs(progress, member):
                    save()
                    for score in progress.scores[-1:]:
                        bar.set_postfix_str(f"valid {progress.metric} {score:.4f}", refresh=False)
                    bar.update()
            run.finished, run.progress = with_member(run.finished, progress.best), Progress()
            run.epochs += len(progress.losses)
        run.folds.append(_fold_report(fit, run, progress, splits[fold]))
        if best_fold(run.folds) == fold:
            run.kept = run.finished
        run.finished, run.epochs = {}, 0


def _throttled(action: Callable[[], None]) -> Callable[[], None]:
    last = -math.inf

    def now_and_then() -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_CHECKPOINTS:
            action()
            last = time.monotonic()

    return now_and_then


def _fold_report(fit: Fit, run: Checkpoint, last: Progress, split: Split) -> dict[str, Any]:
    trained = fit.trained(run.finished)
    predictions = run.predictions[str(len(run.folds))] = fit.predict(trained, split.test)
    valid = last.held_out or fit.scores(split.valid, fit.predict(trained, split.valid))
    test = fit.scores(split.test, predictions)
    metric = last.metric or next(iter(valid[0]), "")
    return {
        "valid": valid[0],
        "test": test[0],
        "baselines": fit.baselines(split.test),
        "by_target": {"valid": valid[1], "test": test[1]},
        "refitted": bool(last.held_out),
        "sizes": {name: len(part) for name, part in split._asdict().items()},
        "test_rows_refused": int(fit.is_refused(split.test).sum()),
        "epochs": run.epochs,
        "best_epoch": last.best_epoch,
        "curves": {"loss": last.losses, "metric": metric, "valid": last.scores},
    }


def write_out_of_fold(
    out: Path, trained: Trained, dataset: Dataset, splits: list[Split], run: Checkpoint
) -> None:
    """Each test row with the prediction of the fold that did not see it."""
    folds = list(map(int, run.predictions))
    tests = [splits[fold].test for fold in folds]
    more = {"fold": np.repeat(folds, list(map(len, tests)))}
    tested, values = dataset[np.concatenate(tests)], np.concatenate([*run.predictions.values()])
    owners = trained.network.head.owners(tested.meshes)
    refused = tested.rows[owners[np.isnan(values).any(axis=1)]].tolist()
    reasons = dict.fromkeys(refused, "it has something that the training rows of its fold lack")
    found = Found(tested, values, trained.outputs, more, reasons)
    results_for(trained.network.head.degree).write(out, found, lambda _: None)
