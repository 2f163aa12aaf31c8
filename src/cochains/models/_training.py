"""A whole run: each fold fitted and scored, checkpoints on the way, and the model saved."""

import contextlib
import functools
import math
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from cochains._base.checks import instance
from cochains._nn.objective import Engine
from cochains.data import Dataset, Split, Targets, select_targets, split_dataset
from cochains.data._dataset import reading_report

from ._backends import engine_for
from ._checkpoint import Checkpoint, checkpoint_path, fingerprint_of, read_checkpoint
from ._destination import draw_pictures, require_free, save_model
from ._fitting import Fit, Progress
from ._inputs import with_source
from ._metrics import mean, scores
from ._model import Model
from ._options import Options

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
        out: The model folder to write. Until it is written, a checkpoint lies beside it.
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
    """
    options = Options() if options is None else instance(options, Options, "options")
    folder = None if out is None else Path(out)
    if folder is not None:
        require_ready(folder, overwrite, resume)
    elif resume:
        raise ValueError("Expected `out`, beside which the checkpoint lies, in order to resume.")
    targets = select_targets(dataset, target, task=task)
    splits = split_dataset(dataset, targets, split, seed=options.seed, folds=folds)
    run = Checkpoint(fingerprint_of(options, dataset, targets, splits))
    path = None if folder is None else checkpoint_path(folder)
    if path is not None and resume and path.exists():
        run = read_checkpoint(path, run.fingerprint)

    with contextlib.closing(engine_for(backend, device)) as engine:
        if not engine.is_leader:
            folder, path, progress = None, None, False
        started = time.perf_counter()
        try:
            fit, kept = _run_folds(engine, options, dataset, targets, splits, run, path, progress)
        except FloatingPointError as error:
            if path is not None:
                path.unlink(missing_ok=True)
            raise ValueError(*error.args) from error
        trained = with_source(fit.trained(run.kept), dataset)
        test = splits[kept].test
        predictions = fit.predict(trained, test)
    report = _report(dataset, targets, run.folds, kept) | {
        "parameters": sum(weight.size for weight in trained.weights.values()),
        "train_seconds": time.perf_counter() - started,
    }
    if folder is not None and path is not None:
        shown = fit.outputs, run.folds[kept], targets.values[test], predictions
        save_model(folder, trained, report, overwrite, functools.partial(draw_pictures, *shown))
        path.unlink(missing_ok=True)
    return Model(trained, report)


def require_ready(folder: Path, overwrite: bool, resume: bool) -> None:
    """Raise if a run into `folder` would replace a model or a checkpoint unasked."""
    require_free(folder, overwrite)
    if checkpoint_path(folder).exists() and not (resume or overwrite):
        raise FileExistsError(
            f"An unfinished run left {checkpoint_path(folder)}. Pass --resume to carry on, or "
            "--overwrite to start afresh."
        )


def _run_folds(
    engine: Engine,
    options: Options,
    dataset: Dataset,
    targets: Targets,
    splits: list[Split],
    run: Checkpoint,
    path: Path | None,
    show_progress: bool,
) -> tuple[Fit, int]:
    """Finish the run; give the fit of the fold to keep, and its number."""

    @functools.lru_cache(maxsize=1)
    def fit_of(fold: int) -> Fit:
        return Fit(engine, options, dataset, targets, splits[fold].train, splits[fold].valid)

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
                bar.set_postfix_str(f"valid {fit.metric} {progress.scores[-1]:.4f}", refresh=False)
                bar.update()
        run.folds.append(_fold_report(fit, progress, targets, splits[fold]))
        if _best_fold(run.folds) == fold:
            run.kept = progress.best
        run.progress = Progress()
    return fit_of(_best_fold(run.folds)), _best_fold(run.folds)


def _throttled(action: Callable[[], None]) -> Callable[[], None]:
    last = -math.inf

    def now_and_then() -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_CHECKPOINTS:
            action()
            last = time.monotonic()

    return now_and_then


def _fold_report(fit: Fit, progress: Progress, targets: Targets, split: Split) -> dict[str, Any]:
    trained = fit.trained(progress.best)
    measured = {
        name: scores(fit.outputs, targets.values[part], fit.predict(trained, part))
        for name, part in (("valid", split.valid), ("test", split.test))
    }
    return measured | {
        "sizes": {name: len(part) for name, part in split._asdict().items()},
        "epochs": len(progress.losses),
        "best_epoch": progress.best_epoch,
        "curves": {"loss": progress.losses, "metric": fit.metric, "valid": progress.scores},
    }


def _best_fold(folds: list[dict[str, Any]]) -> int:
    def merit(fold: int) -> float:
        valid = folds[fold]["valid"]
        return float(-valid["rmse"] if "rmse" in valid else valid["auroc"] or 0)

    return max(range(len(folds)), key=merit)


def _report(
    dataset: Dataset, targets: Targets, folds: list[dict[str, Any]], kept: int
) -> dict[str, Any]:
    def averaged(part: str) -> dict[str, float | None]:
        return {
            name: mean([fold[part][name] for fold in folds if fold[part][name] is not None])
            for name in folds[0][part]
        }

    return {
        **reading_report(dataset),
        "task": targets.task,
        "targets": list(targets.names),
        "classes": [list(labels) for labels in targets.classes or ()],
        "epochs": sum(fold["epochs"] for fold in folds),
        "valid": averaged("valid"),
        "test": averaged("test"),
        "kept_fold": kept,
        "folds": folds,
    }
