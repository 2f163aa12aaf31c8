"""A whole run: each fold fitted and scored, checkpoints on the way, and the model saved."""

import contextlib
import dataclasses
import functools
import os
import time
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import instance
from cochains._formats.paths.arrays import Layout
from cochains._migrations.checkpoints import probing
from cochains._nn.folder import read_folder
from cochains._nn.layers import Weights
from cochains._nn.saving import checkpoint_path, save_model
from cochains._nn.trained import Trained, with_member
from cochains.data import Dataset, Split, Targets, select_targets
from cochains.data._copies import molecules_in_common
from cochains.data._dataset import not_empty
from cochains.data._inputs import column_values
from cochains.data._reading import as_spelt
from cochains.data._source import MoleculeReading
from cochains.data._splits import Splitter, pooled_members
from cochains.data._targets import labels_for

from ._backends import engine_for
from ._checkpoint import Checkpoint, read_checkpoint
from ._destination import claimed, draw_pictures
from ._fitting import Fit, Progress
from ._folds import run_folds, write_out_of_fold
from ._inputs import as_dataset, require_compatible
from ._model import Model, scores_of
from ._options import Options
from ._preset import Preset, preset_for
from ._report import best_fold, results_for, run_report
from ._results import Found
from ._tuning import FineTuning

_WITHOUT_TEST = (9, 1, 0)


def train(
    dataset: Dataset,
    out: str | os.PathLike[str] | None = None,
    *,
    target: str | Iterable[str] = (),
    task: str | None = None,
    weight: str | None = None,
    split: str | os.PathLike[str] | None = None,
    folds: int = 5,
    sizes: Sequence[float] | None = None,
    group: str | None = None,
    test: Dataset | None = None,
    out_of_fold: str | os.PathLike[str] | None = None,
    options: Options | None = None,
    backend: str | None = None,
    device: str = "cpu",
    overwrite: bool = False,
    resume: bool = False,
    progress: bool = False,
) -> Model:
    """Train on the training rows, watch the validation rows, and then score the test rows.

    With k folds, the report gives mean scores, and the model is that of the fold with the best
    validation score.

    Args:
        dataset: From `cochains.data.read_dataset`.
        out: The model folder to write. Until it is written, a checkpoint lies beside it, and
            a second run into the same folder is refused.
        target: As `names` of `cochains.data.select_targets`.
        task: Likewise.
        weight: A column that says how much each row counts in training.
        split: As for `cochains.data.split_dataset`.
        folds: Likewise.
        sizes: Likewise.
        group: Likewise.
        test: Other data to score the model on, in place of a test part of `dataset`.
        out_of_fold: A table to write, with each test row's prediction by its own fold's model.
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
        >>> model.classes, list(model.report["test"])[:2]
        ((('N', 'O'),), ['auroc', 'accuracy'])
    """
    options = Options() if options is None else instance(options, Options, "options")
    if resume and out is None:
        raise ValueError("Expected `out`, beside which the checkpoint lies, in order to resume.")
    with contextlib.ExitStack() as stack:
        folder = None if out is None else Path(stack.enter_context(claimed(out, overwrite, resume)))
        path = None if folder is None else checkpoint_path(folder)
        run = read_checkpoint(path, options) if resume and path and path.exists() else Checkpoint()
        if not run.rules.canonical:
            dataset = as_spelt(dataset)
        stored = starting_point(options)
        dataset = _with_inputs(instance(dataset, Dataset, "dataset"), options, stored)
        inputs = options.inputs if stored is None else stored.recipe.inputs
        taken = [*inputs, *filter(None, (weight, group))]
        targets = select_targets(dataset, target, task=task, besides=taken)
        if weight is not None:
            targets = weighted(targets, column_values(dataset, weight), dataset.rows)
        sizes = _sizes(sizes, test is not None)
        splitter = Splitter(dataset, targets, options.seed, sizes, group)
        if not run.rules.prevents_leaks:
            splitter.copies, split = np.arange(len(splitter.members)), split or "random"
        splits = splitter.splits(split, folds)
        if test is not None and split is None:
            # The other data takes the place of the own test part, which is still not trained on.
            splits = [splits[0]._replace(test=splits[0].test[:0])]
        run.bind(options, dataset, targets, splits)
        preset = _preset(options, dataset, targets, stored, run.preset)
        run.preset = preset.name
        if run.rules.probes_paths:
            sizes_of_paths = np.bincount(dataset.meshes.complex.owners(0))
            preset.settings = probing(float(np.median(sizes_of_paths)))
        if test is not None:
            test = _checked_test(_with_inputs(test, options, stored), preset, splits)
        if out_of_fold is not None and not len(splits[0].test):
            raise ValueError('`out_of_fold` needs test rows in the data. Pass `split="kfold"`.')
        if test is not None or splitter.named(split) not in ("random", "kfold", "scaffold"):
            _warn_of_repeats(dataset, splits[0], test)

        engine = stack.enter_context(contextlib.closing(engine_for(backend, device)))
        if not engine.is_leader:
            folder, path, out_of_fold, progress = None, None, None, False
        started = time.perf_counter()
        prepared = preset.recipe().prepared(dataset)

        @functools.lru_cache(maxsize=1)
        def fit_of(fold: int) -> Fit:
            return Fit(engine, preset, prepared, splits[fold].train, splits[fold].valid)

        if out_of_fold is not None:
            results_for(targets.degree).require_destination(Path(out_of_fold))
        try:
            run_folds(fit_of, splits, run, path, progress)
        except FloatingPointError as error:
            if path is not None:
                path.unlink(missing_ok=True)
            raise ValueError(*error.args) from error
        fit = fit_of(kept := best_fold(run.folds))
        trained, fold = fit.calibrated(fit.trained(run.kept)), run.folds[kept]
        if test is None:
            members = splits[kept].test
            values = run.predictions.get(str(kept))
            values = fit.predict(trained, members) if values is None else values
            tested, labels = Found(prepared[members], values, trained.outputs), fit.labels(members)
        else:
            tested = Model(trained, {})._tested(test)
            labels = labels_for(test, targets.names, targets.classes or ())
            scores = scores_of(trained, tested, labels)
            fold["by_target"]["test"] = scores.pop("by_target")
            fold["sizes"]["test"] = scores.pop("rows_scored")
            fold["test_rows_refused"], fold["test"] = scores.pop("rows_refused"), scores
        report = run_report(dataset, targets, run.folds, kept) | {
            "split": splitter.named(split),
            "test_rows_pooled": pooled_members(dataset, splits),
            "preset": run.preset,
            "invariance": trained.invariance,
            "ensemble": len(trained.members),
            "parameters": trained.parameters,
            "train_seconds": time.perf_counter() - started,
        }
        if folder is not None and path is not None:
            draw = functools.partial(draw_pictures, fold, tested, labels, targets.degree)
            save_model(folder, trained, report, overwrite, draw)
        if out_of_fold is not None:
            write_out_of_fold(Path(out_of_fold), trained, dataset, splits, run)
        if path is not None:
            path.unlink(missing_ok=True)
    return Model(trained, report)


def fitted_model(
    dataset: Dataset, targets: Targets, options: Options, backend: str | None, device: str
) -> Model:
    """A model of all the members but the data's own test part. A tenth of them validate."""
    stored = starting_point(options)
    preset = _preset(options, dataset, targets, stored)
    (parts,) = Splitter(dataset, targets, options.seed, _WITHOUT_TEST, None).splits(None)
    if len(parts.test):
        warnings.warn(
            f"The {len(parts.test):,} rows of the data's own test part are not trained on.",
            stacklevel=5,
        )
    with contextlib.closing(engine_for(backend, device)) as engine:
        fit = Fit(engine, preset, preset.recipe().prepared(dataset), parts.train, parts.valid)
        arrays: Weights = {}
        for member in range(options.ensemble or 1):
            for _ in fit.epochs(progress := Progress(), member):
                pass
            arrays = with_member(arrays, progress.best)
        return Model(fit.calibrated(fit.trained(arrays)), {})


def starting_point(options: Options) -> Trained | None:
    return None if options.start_from is None else read_folder(options.start_from)


def training_data(
    data: object, options: Options, stored: Trained | None, channel_axis: int | None = None
) -> Dataset:
    """The data as a new model takes it, or as the stored one does."""
    if stored is None:
        return as_dataset(data, MoleculeReading(), options.inputs, Layout(channel_axis))
    return Model(stored, {})._as_dataset(data, channel_axis)


def weighted(targets: Targets, weights: HostArray, rows: HostArray) -> Targets:
    """The targets with a weight for each member, of which those with a label need a valid one."""
    is_needed = targets.degree is not None or ~np.isnan(targets.values).all(axis=1)
    if (is_wrong := is_needed & ~((weights >= 0) & (weights < np.inf))).any():
        raise ValueError(
            f"Expected a weight of at least 0 for every labelled row, got "
            f"{weights[is_wrong][0]} in row {rows[is_wrong][0]}."
        )
    return dataclasses.replace(targets, weights=np.where(is_needed, weights, 0))


def _preset(
    options: Options,
    dataset: Dataset,
    targets: Targets,
    stored: Trained | None,
    name: str | None = None,
) -> Preset:
    if stored is None:
        return preset_for(options, dataset, targets, name)
    return FineTuning(options, dataset, targets, stored)


def _with_inputs(dataset: Dataset, options: Options, stored: Trained | None) -> Dataset:
    complete = training_data(dataset, options, stored)
    if lost := sorted(complete.skipped.keys() - dataset.skipped.keys()):
        message = f"{len(lost):,} row(s) are left out. Row {lost[0]}: {complete.skipped[lost[0]]}."
        warnings.warn(message, stacklevel=3)
    return not_empty(complete)


def _sizes(sizes: Sequence[float] | None, has_test: bool) -> Sequence[float] | None:
    if has_test and sizes is not None and len(sizes) == 3 and sizes[2]:
        raise ValueError("With a separate `test`, the last of the `sizes` must be 0.")
    return _WITHOUT_TEST if has_test and sizes is None else sizes


def _checked_test(test: Dataset, preset: Preset, splits: list[Split]) -> Dataset:
    """Raise now what scoring would raise after training."""
    if len(splits[0].test):
        raise ValueError("The split has test rows of its own. Leave out `test`, or those rows.")
    require_compatible(preset.recipe().fitted(preset.dataset[splits[0].train[:64]]), test)
    if np.isnan(labels_for(test, preset.targets.names, preset.targets.classes or ())).all():
        raise ValueError("Expected labels in the `test` data, found none.")
    return test


def _warn_of_repeats(dataset: Dataset, split: Split, test: Dataset | None) -> None:
    """Of molecules that whoever chose the test rows has put on both sides."""
    test = dataset[split.test] if test is None else test
    if repeats := molecules_in_common(dataset[np.union1d(split.train, split.valid)], test):
        warnings.warn(
            f"{len(repeats):,} molecule(s) of the test rows are also in another part, which "
            f"flatters the scores: test row {repeats[0][1]}, for one, repeats row {repeats[0][0]}.",
            stacklevel=3,
        )
