"""Fitting one network to one split, with early stopping, on any engine."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains._complex.rows import ranges
from cochains._nn.interfaces import Recipe
from cochains._nn.layers import Weights, under
from cochains._nn.metrics import ERRORS
from cochains._nn.objective import Engine, Examples, Objective, initial_state
from cochains._nn.outputs import Outputs
from cochains._nn.trained import Source, Trained
from cochains.data import Dataset, Targets

from ._inputs import all_coordinates, chunks, shared_if_useful, spread
from ._preset import Preset

_SAMPLE_MEMBERS = 2048
_LEAST_DRAWN = 500
# Until batch norm's running statistics settle, a model can rank well and still give wrong
# probabilities, so any later epoch replaces it.
_SETTLING_STEPS = 50


@dataclass
class Progress:
    """How far a fit has come: all that it takes to carry on.

    Attributes:
        scores: The `metric` of the validation members after each epoch that left them out.
        held_out: All their scores just before refitting took them in.
    """

    state: Weights = field(default_factory=dict)
    best: Weights = field(default_factory=dict)
    losses: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    best_epoch: int = 0
    best_merit: list[float] = field(default_factory=list)
    metric: str = ""
    held_out: dict[str, float | None] = field(default_factory=dict)


class _Draw(NamedTuple):
    """A pass over the data: `drawn` of the `majority` and all the `minority`, in `steps`."""

    majority: HostArray
    minority: HostArray
    drawn: int
    steps: int


class Fit:
    """A model in training. Everything about it is decided from the training members alone."""

    def __init__(
        self,
        engine: Engine,
        preset: Preset,
        dataset: Dataset,
        train: HostArray,
        valid: HostArray,
    ) -> None:
        self._engine, self._preset, self._dataset = engine, preset, dataset
        self._targets = preset.targets
        self.outputs = _outputs_of(self._targets, self._labels(train))
        sample = spread(train, _SAMPLE_MEMBERS)
        self._recipe = preset.recipe().fitted(dataset[sample])
        self._kept = all_coordinates(self._recipe, dataset)
        self._network = preset.network(self._batch(sample), self.outputs)
        self._head = self._network.head
        if self._head.degree != (degree := self._targets.degree):
            found = "whole members" if degree is None else f"{degree}-simplices"
            raise ValueError(f"This model cannot learn labels of {found}. Use the default one.")
        if self._kept is not None:
            self._kept = shared_if_useful(self._recipe, self._network, self._kept)
        names = "epochs", "patience", "batch_size", "learning_rate"
        self.schedule = preset.overridden(preset.schedule(len(train)), *names)
        ratio = self.schedule.majority_ratio
        self._draws = [self._draw(train, ratio)]
        if self.schedule.validated_epochs < self.schedule.epochs:
            self._draws.append(self._draw(np.union1d(train, valid), ratio))
        size = max(math.ceil((len(d.minority) + d.drawn) / d.steps) for d in self._draws)
        self._typical = self._batch(np.resize(spread(train, size), size))
        # The error of an AUROC comes from the smaller class, so most of the larger can go unseen.
        majority, minority, drawn, _ = self._draw(valid, 2 * ratio)
        self._valid, self._watched = valid, np.union1d(spread(majority, drawn), minority)

    def _batch(self, members: HostArray) -> Mesh:
        return self._recipe(self._dataset[members]) if self._kept is None else self._kept[members]

    def _labels(self, members: HostArray) -> HostArray:
        return self._labelled(members)[0]

    def _labelled(self, members: HostArray) -> tuple[HostArray, HostArray]:
        """These members' rows of labels, and the position among them of each row's owner."""
        positions = np.arange(len(members))
        if self._targets.degree is None:
            return self._targets.values[members], positions
        starts, sizes = self._dataset.meshes.complex._spans(self._targets.degree, members)
        return self._targets.values[ranges(starts, sizes)], np.repeat(positions, sizes)

    def _draw(self, members: HostArray, ratio: float) -> _Draw:
        majority, minority, drawn = members, members[:0], len(members)
        if ratio < math.inf and self.outputs.task == "binary" and self.outputs.width == 1:
            is_positive = self._labels(members)[:, 0] == 1
            if 0 < is_positive.sum() < len(members):
                minority, majority = sorted((members[is_positive], members[~is_positive]), key=len)
                # With very few of the smaller class, an epoch must still be worth its name.
                drawn = min(len(majority), max(int(ratio * len(minority)), _LEAST_DRAWN))
        count = len(minority) + drawn
        # Equal batches, and none so small that it has no variance to normalise.
        steps = min(math.ceil(count / self.schedule.batch_size), count // self._head.least_members)
        return _Draw(majority, minority, drawn, max(1, steps))

    def epochs(self, progress: Progress) -> Iterator[None]:
        """Train on from `progress`, updating it, and pause after every epoch."""
        schedule = self.schedule
        settings = schedule.learning_rate, schedule.weight_decay, schedule.clip
        objective = Objective(self._network, self.outputs.task, *settings)
        rng = np.random.default_rng([self._preset.options.seed, 0])
        state = progress.state or initial_state(self._network, rng)
        self._engine.start(objective, state, self._typical)
        patience = schedule.patience or schedule.epochs
        while (done := len(progress.losses)) < min(schedule.epochs, progress.best_epoch + patience):
            if done == schedule.validated_epochs:
                progress.held_out = self.scores(self.trained(progress.best), self._valid)
            progress.losses.append(self._run_epoch(done))
            progress.state = self._engine.state()
            self._validate(progress)
            yield

    def _run_epoch(self, done: int) -> float:
        schedule = self.schedule
        majority, minority, drawn, steps = self._draws[done >= schedule.validated_epochs]
        # Each epoch has its own stream, so a resumed run draws what an unbroken one does.
        rng = np.random.default_rng([self._preset.options.seed, done + 1])
        groups = []
        for _ in range(schedule.passes):
            order = rng.permutation(np.concatenate([minority, rng.permutation(majority)[:drawn]]))
            groups += np.array_split(order, steps)
        is_augmented = type(self._recipe).augmented is not Recipe.augmented
        for step, members in enumerate(groups, done * len(groups)):
            members.sort()  # Neighbours in memory are quicker to gather.
            noise = rng.random((len(members), self._network.noise_width), np.float32)
            if is_augmented:
                meshes = self._recipe.augmented(self._dataset[members], rng)
            else:
                meshes = self._batch(members)
            supervision = self._head.supervision(self.outputs, *self._labelled(members))
            # A young average forgets faster, or the random start would linger in it.
            averaging = max(schedule.averaging, 4 / (step + 4))
            pace = schedule.pace((step + 0.5) / len(groups))
            self._engine.step(Examples(meshes, *supervision, noise), averaging, pace)
        return self._engine.take_loss() / len(groups)

    def _validate(self, progress: Progress) -> None:
        epoch, average = len(progress.losses), under("average", progress.state)
        values = self._evaluate(self.trained(average), self._watched)
        if not (math.isfinite(progress.losses[-1]) and np.isfinite(values).all()):
            raise FloatingPointError(
                f"Training diverged in epoch {epoch}. Lower `learning_rate` or rescale the data."
            )
        if self.schedule.patience is None:
            progress.best, progress.best_epoch = average, epoch
        if progress.held_out:
            return
        outputs, head, (labels, owners) = self.outputs, self._head, self._labelled(self._watched)
        error = float(head.loss(outputs.task, values, *head.supervision(outputs, labels, owners)))
        metric, score = next(
            iter(head.scores(outputs, labels, outputs.decode(values), owners).items())
        )
        progress.metric = "loss" if score is None else metric
        progress.scores.append(error if score is None else score)
        merits = [-error] if progress.metric in ERRORS else [progress.scores[-1], -error]
        if merits > progress.best_merit:
            is_settled = epoch * self._draws[0].steps * self.schedule.passes >= _SETTLING_STEPS
            progress.best, progress.best_epoch = average, epoch
            progress.best_merit = merits if is_settled else []

    def trained(self, arrays: Weights) -> Trained:
        """The model with these weights and statistics."""
        weights: Weights = under("weights", arrays)
        majority, _, drawn, _ = self._draws[0]
        if drawn < len(majority):
            # Drawing only part of one class shifted the log-odds by a constant; shift them back.
            sign = 1 - 2 * self._targets.values[majority[0], 0]
            weights = self._head.shifted(weights, sign * math.log(drawn / len(majority)))
        source = Source(self._dataset.conformers, self._dataset.smiles_column)
        parts = self._recipe, self._network, self.outputs, weights, under("statistics", arrays)
        return Trained(*parts, source, self._preset.invariance)

    def _predict(self, trained: Trained, members: HostArray) -> HostArray:
        return self.outputs.decode(self._evaluate(trained, members))

    def scores(self, trained: Trained, members: HostArray) -> dict[str, float | None]:
        labels, owners = self._labelled(members)
        return self._head.scores(self.outputs, labels, self._predict(trained, members), owners)

    def draw(self, trained: Trained, members: HostArray, folder: Path) -> None:
        shown = self._dataset[members], self._labels(members), self._predict(trained, members)
        self._head.draw(folder, self.outputs, *shown)

    def _evaluate(self, trained: Trained, members: HostArray) -> HostArray:
        groups = chunks(self._dataset, members)
        typical = self._batch(spread(members, len(groups[0])))
        evaluate = self._engine.evaluator(
            self._network, trained.weights, trained.statistics, typical
        )
        return np.concatenate([evaluate(self._batch(group)) for group in groups])


def merit(metric: str, score: float | None) -> float:
    """The score, so signed that more is better."""
    return -math.inf if score is None else -score if metric in ERRORS else score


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
