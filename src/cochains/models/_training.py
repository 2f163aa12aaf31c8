"""A whole run: each fold fitted and scored, checkpoints on the way, and the model saved."""

import contextlib
import functools
import math
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from cochains._base.checks import instance
from cochains._nn.lookup import name_of
from cochains._nn.metrics import mean
from cochains.data import (
    Dataset,
    Split,
    Targets,
    pooled_members,
    reading_report,
    select_targets,
    split_dataset,
)

from ._backends import engine_for
from ._checkpoint import Checkpoint, checkpoint_path, fingerprint_of, read_checkpoint
from ._destination import claimed, draw_pictures, save_model
from ._fitting import Fit, Progress, merit
from ._model import Model
from ._options import Options
from ._preset import preset_for

_SECONDS_BETWEEN_CHECKPOINTS = 1.0


def train(
    dataset: Dataset,
    out: str | os.PathLike[str] | None = None,
    *,
    target: str | Iterable[str] = (),
    task: str | None = None,
    split: str | os.PathLike[str] = "random",
    folds: int = 5,
    options: Options | None = None,
    backend: str | None = None,
    device: str = "cpu",
    overwrite: bool = False,
    resume: bool = False,
    progress: bool = False,
) -> Model:
    """Train on the training rows, keep the epoch best on validation, and score the test rows.

    With k folds, the report gives mean scores, and the model is that of the fold with the best
    validation score.

    Args:
        dataset: From `cochains.data.read_dataset`.
        out: The model folder to write. Until it is written, a checkpoint lies beside it, and
            a second run into the same folder is refused.
        target: As `names` of `cochains.data.select_targets`.
        task: Likewise.
        split: As for `cochains.data.split_dataset`.
        folds: Likewise.
        options: The preset, the seed and other choices.
        backend: `"torch"` or `"jax"`; by default Torch, unless only JAX is installed.
        device: Such as `"cpu"` or `"cuda"`.
        overwrite: Whether a model or a checkpoint at `out` may be replaced.
        resume: Whether to carry on from the checkpoint, if there is one.
        progress: Whether to show a progress bar.

    Examples:
        >>> from cochains import data, models
        >>> rows = [("C" * n + end, end) for n in range(1, 11) for end in "ON"]
        >>> data.write_table("ends.csv", ["smiles", "end"], rows)
        >>> options = models.Options(epochs=2)
        >>> model = models.train(data.read_dataset("ends.csv"), "model", options=options)
        >>> model.classes, sorted(model.report["test"])
        ((('N', 'O'),), ['accuracy', 'auroc'])
    """
    options = Options() if options is None else instance(options, Options, "options")
    if resume and out is None:
        raise ValueError("Expected `out`, beside which the checkpoint lies, in order to resume.")
    with contextlib.ExitStack() as stack:
        folder = None if out is None else Path(stack.enter_context(claimed(out, overwrite, resume)))
        targets = select_targets(dataset, target, task=task)
        preset = preset_for(options, dataset, targets)
        splits = split_dataset(dataset, targets, split, seed=options.seed, folds=folds)
        run = Checkpoint(fingerprint_of(options, dataset, targets, splits), name_of(preset))
        path = None if folder is None else checkpoint_path(folder)
        if path is not None and resume and path.exists():
            run = read_checkpoint(path, options, dataset, targets, splits)
            preset = preset_for(options, dataset, targets, run.preset)

        engine = stack.enter_context(contextlib.closing(engine_for(backend, device)))
        if not engine.is_leader:
            folder, path, progress = None, None, False
        started = time.perf_counter()
        prepared = preset.recipe().prepared(dataset)

        @functools.lru_cache(maxsize=1)
        def fit_of(fold: int) -> Fit:
            return Fit(engine, preset, prepared, splits[fold].train, splits[fold].valid)

        try:
            _run_folds(fit_of, splits, run, path, progress)
        except FloatingPointError as error:
            if path is not None:
                path.unlink(missing_ok=True)
            raise ValueError(*error.args) from error
        fit = fit_of(kept := _best_fold(run.folds))
        trained = fit.trained(run.kept)
        report = _report(dataset, targets, run.folds, kept) | {
            "split": str(split),
            "test_rows_pooled": pooled_members(dataset, splits),
            "preset": run.preset,
            "invariance": trained.invariance,
            "parameters": sum(weight.size for weight in trained.weights.values()),
            "train_seconds": time.perf_counter() - started,
        }
        if folder is not None and path is not None:
            draw_test = functools.partial(fit.draw, trained, splits[kept].test)
            draw = functools.partial(draw_pictures, run.folds[kept], draw_test)
            save_model(folder, trained, report, overwrite, draw)
            path.unlink(missing_ok=True)
    return Model(trained, report)


def fitted_model(
    dataset: Dataset, targets: Targets, options: Options, backend: str | None, device: str
) -> Model:
    """A model of all the members, of which a tenth validate and none is tested."""
    preset = preset_for(options, dataset, targets)
    parts = split_dataset(dataset, targets, seed=options.seed)[0]
    with contextlib.closing(engine_for(backend, device)) as engine:
        members = np.union1d(parts.train, parts.test), parts.valid
        fit = Fit(engine, preset, preset.recipe().prepared(dataset), *members)
        for _ in fit.epochs(progress := Progress()):
            pass
    return Model(fit.trained(progress.best), {})


def _run_folds(
    fit_of: Callable[[int], Fit],
    splits: list[Split],
    run: Checkpoint,
    path: Path | None,
    show_progress: bool,
) -> None:
    save = _throttled(lambda: None if path is None else run.save(path))
    for fold in range(len(run.folds), len(splits)):
        fit, progress = fit_of(fold), run.progress
        with tqdm(
            desc=f"fold {fold + 1}/{len(splits)}" if len(splits) > 1 else "training",
            total=fit.schedule.epochs,
            initial=len(progress.losses),
            unit="epoch",
            disable=not show_progress,
        ) as bar:
            for _ in fit.epochs(progress):
                save()
                bar.set_postfix_str(
                    f"valid {progress.metric} {progress.scores[-1]:.4f}", refresh=False
                )
                bar.update()
        run.folds.append(_fold_report(fit, progress, splits[fold]))
        if _best_fold(run.folds) == fold:
            run.kept = progress.best
        run.progress = Progress()


def _throttled(action: Callable[[], None]) -> Callable[[], None]:
    last = -math.inf

    def now_and_then() -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_CHECKPOINTS:
            action()
            last = time.monotonic()

    return now_and_then


def _fold_report(fit: Fit, progress: Progress, split: Split) -> dict[str, Any]:
    trained = fit.trained(progress.best)
    return {
        "valid": progress.held_out or fit.scores(trained, split.valid),
        "test": fit.scores(trained, split.test),
        "refitted": bool(progress.held_out),
        "sizes": {name: len(part) for name, part in split._asdict().items()},
        "epochs": len(progress.losses),
        "best_epoch": progress.best_epoch,
        "curves": {"loss": progress.losses, "metric": progress.metric, "valid": progress.scores},
    }


def _best_fold(folds: list[dict[str, Any]]) -> int:
    firsts = [next(iter(fold["valid"].items())) for fold in folds]
    return max(range(len(folds)), key=lambda fold: merit(*firsts[fold]))


def _report(
    dataset: Dataset, targets: Targets, folds: list[dict[str, Any]], kept: int
) -> dict[str, Any]:
    def averaged(part: str) -> dict[str, float | None]:
        return {
            name: mean([fold[part][name] for fold in folds if fold[part].get(name) is not None])
            for name in folds[-1][part]
        }

    return {
        **reading_report(dataset),
        "kind": dataset.kind,
        "task": targets.task,
        "targets": list(targets.names),
        "classes": [list(labels) for labels in targets.classes or ()],
        "epochs": sum(fold["epochs"] for fold in folds),
        "valid": averaged("valid"),
        "test": averaged("test"),
        "kept_fold": kept,
        "folds": folds,
    }
