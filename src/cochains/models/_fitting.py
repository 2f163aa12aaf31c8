"""Fitting one network to one split, with early stopping, on any engine."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import one_of
from cochains._complex.mesh import Mesh
from cochains._nn import uncertainty
from cochains._nn.coverage import Coverage
from cochains._nn.heads.members import MemberHead
from cochains._nn.layers import Weights, under
from cochains._nn.metrics import ERRORS
from cochains._nn.objective import Engine, Examples, Objective, initial_state
from cochains._nn.trained import MoleculeOrigin, Trained, members_of
from cochains.data import Dataset
from cochains.data._fields import fields_of, with_fields

from ._first_guess import first_guesses, without_first_guess
from ._inputs import all_coordinates, at_rest, chunk_size, chunks, spread
from ._preset import Preset, Schedule
from ._report import results_for, scored
from ._results import Scores
from ._supervision import Supervision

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
    held_out: Any = ()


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
        self._targets, self._train, self._valid, options = (
            preset.targets,
            train,
            valid,
            preset.options,
        )
        self._supervision = Supervision(dataset, self._targets, train, options.class_weight)
        self.outputs, self.networks = self._supervision.outputs, options.ensemble or 1
        self._recipe, self._network = preset.fitted(dataset, train, self.outputs)
        self.results = results_for(self._targets.degree)
        self._require_fit(len(valid))
        if options.inputs and not self._recipe.inputs:
            parts = self._recipe, self._network, dataset[train]
            self._recipe, self._network = preset.with_inputs(*parts)
        self._seen = np.union1d(train, valid)
        self._dataset = self._recipe.knowing(dataset, dataset.rows[train])
        self._informed = self._recipe.knowing(self._dataset, dataset.rows[self._seen])
        self._guesses = first_guesses(self._recipe, self._network.head, dataset)
        self._learned = without_first_guess(self._network)
        self._head = self._learned.head
        self._kept = None if self._recipe.sees_labels else all_coordinates(self._recipe, dataset)
        if self._kept is not None:
            self._kept = at_rest(self._recipe, self._network, self._kept)
        self.schedule = self._schedule()
        ratio = self.schedule.majority_ratio
        self._draws = [self._draw(train, ratio)]
        if self.schedule.validated_epochs < self.schedule.epochs:
            self._draws.append(self._draw(self._seen, ratio))
        self._coverage = self._covered(np.union1d(*self._draws[-1][:2]))
        self._refused = list(self._coverage.refusals(dataset))
        size = max(math.ceil((len(d.minority) + d.drawn) / d.steps) for d in self._draws)
        self._typical = self._batch(np.resize(spread(train, size), size))
        # The error of an AUROC comes from the smaller class, so most of the larger can go unseen.
        majority, minority, drawn, _ = self._draw(valid[~self.is_refused(valid)], 2 * ratio)
        self._watched = np.union1d(spread(majority, drawn), minority)

    def _require_fit(self, validating: int) -> None:
        options, head = self._preset.options, self._network.head
        if head.degree != (degree := self._targets.degree):
            found = "whole members" if degree is None else f"{degree}-simplices"
            raise ValueError(f"This model cannot learn labels of {found}. Use the default one.")
        if degree is not None and options.ensemble:
            raise ValueError("`ensemble` applies to labels of whole members alone.")
        needs = [name for name in ("ensemble", "metric", "patience") if getattr(options, name)]
        if needs and not validating:
            raise ValueError(f"`{needs[0]}` needs validation rows. Give them a share in `sizes`.")
        if options.metric is not None:
            labels, owners = self._supervision.labels(self._valid)
            guesses = np.zeros((len(labels), self.outputs.width))
            scores = self.results.scores(self.outputs, labels, guesses, owners)
            one_of(options.metric, "the `metric`", scores)

    def _covered(self, members: HostArray) -> Coverage:
        values = None
        if self.outputs.task == "regression" and self._targets.degree is None:
            values = (self._targets.values[members] - self.outputs.centre) / self.outputs.scale
        # The side arrays, such as spectra, may be too large to gather.
        bare = dataclasses.replace(self._dataset, simplex_arrays={}, _marks={})
        bare = with_fields(bare, fields_of(self._dataset))
        own = Coverage.of(
            bare[members],
            values,
            self._recipe.inputs,
            self._preset.invariance,
            self._targets.degree,
        )
        return self._preset.covering(own)

    def is_refused(self, members: HostArray) -> HostArray:
        """Which of these members the model cannot speak for."""
        return np.isin(members, self._refused)

    def _schedule(self) -> Schedule:
        preset, names = self._preset, ("epochs", "patience", "batch_size", "learning_rate")
        schedule = preset.overridden(preset.schedule(len(self._train)), *names)
        if not len(self._valid):
            return dataclasses.replace(schedule, patience=None, refit=0.0)
        if preset.options.metric is not None:
            return dataclasses.replace(schedule, patience=schedule.patience or schedule.epochs)
        # An ensemble is calibrated on rows that it must not have seen.
        return dataclasses.replace(schedule, refit=0.0) if preset.options.ensemble else schedule

    def _batch(self, members: HostArray) -> Mesh:
        if self._kept is not None:
            return self._kept[members]
        # Test members may see the labels of the validation members, and those only the training's.
        is_test = not np.isin(members, self._seen).any()
        return self._recipe((self._informed if is_test else self._dataset)[members])

    def labels(self, members: HostArray) -> HostArray:
        return self._supervision.labels(members)[0]

    def _draw(self, members: HostArray, ratio: float) -> _Draw:
        majority, minority, drawn = members, members[:0], len(members)
        if ratio < math.inf and self.outputs.task == "binary" and self.outputs.width == 1:
            is_positive = self.labels(members)[:, 0] == 1
            if 0 < is_positive.sum() < len(members):
                minority, majority = sorted((members[is_positive], members[~is_positive]), key=len)
                # With very few of the smaller class, an epoch must still be worth its name.
                drawn = min(len(majority), max(int(ratio * len(minority)), _LEAST_DRAWN))
        count = len(minority) + drawn
        # Equal batches, and none so small that it has no variance to normalise.
        steps = min(math.ceil(count / self.schedule.batch_size), count // self._head.least_members)
        return _Draw(majority, minority, drawn, max(1, steps))

    def epochs(self, progress: Progress, member: int = 0) -> Iterator[None]:
        """Train one network on from `progress`, updating it, and pause after every epoch."""
        schedule = self.schedule
        settings = schedule.learning_rate, schedule.weight_decay, schedule.clip
        objective = Objective(self._learned, self.outputs.task, *settings)
        self._member = member
        weights, statistics = self._network.initial(self._random(0))
        weights = self._preset.started(self._network, self.outputs, weights)
        state = initial_state(weights, statistics)
        # A checkpoint lists its arrays in another order, which would change how sums are rounded.
        state = {name: (progress.state or state)[name] for name in state}
        self._engine.start(objective, state, self._typical)
        patience = schedule.patience or schedule.epochs
        while (done := len(progress.losses)) < min(schedule.epochs, progress.best_epoch + patience):
            if done == schedule.validated_epochs:
                predictions = self.predict(self.trained(progress.best), self._valid)
                progress.held_out = self.scores(self._valid, predictions)
            progress.losses.append(self._run_epoch(done))
            progress.state = self._engine.state()
            self._validate(progress)
            yield

    def _random(self, epoch: int) -> np.random.Generator:
        """Each epoch has its own stream, so a resumed run draws what an unbroken one does."""
        return np.random.default_rng([self._preset.options.seed, epoch, self._member])

    def _run_epoch(self, done: int) -> float:
        schedule = self.schedule
        is_refit = done >= schedule.validated_epochs
        majority, minority, drawn, steps = self._draws[is_refit]
        dataset = self._informed if is_refit else self._dataset
        rng = self._random(done + 1)
        groups = []
        for _ in range(schedule.passes):
            order = rng.permutation(np.concatenate([minority, rng.permutation(majority)[:drawn]]))
            groups += np.array_split(order, steps)
        for step, members in enumerate(groups, done * len(groups)):
            members.sort()  # Neighbours in memory are quicker to gather.
            noise = rng.random((len(members), self._network.noise_width), np.float32)
            if self._recipe.is_augmented:
                meshes = self._recipe.augmented(dataset[members], rng)
            else:
                meshes = self._batch(members)
            supervision = self._for_loss(members)
            # A young average forgets faster, or the random start would linger in it.
            averaging = max(schedule.averaging, 4 / (step + 4))
            pace = schedule.pace((step + 0.5) / len(groups))
            self._engine.step(Examples(meshes, *supervision, noise), averaging, pace)
        return self._engine.take_loss() / len(groups)

    def _for_loss(self, members: HostArray) -> tuple[HostArray, HostArray]:
        return self._supervision.for_loss(members, self._guesses, self._head.smoothing)

    def _validate(self, progress: Progress) -> None:
        epoch, average = len(progress.losses), under("average", progress.state)
        if self.schedule.patience is None:
            progress.best, progress.best_epoch = average, epoch
        values = self._evaluate(self.trained(average), self._watched)
        if not (math.isfinite(progress.losses[-1]) and np.isfinite(values).all()):
            raise FloatingPointError(
                f"Training diverged in epoch {epoch}. Lower `learning_rate` or rescale the data."
            )
        if progress.held_out or not len(values):
            return
        labels, owners = self._supervision.labels(self._watched)
        error = float(self._head.loss(self.outputs.task, values, *self._for_loss(self._watched)))
        predictions = self._decoded(values, self._watched)
        scores = self.results.scores(self.outputs, labels, predictions, owners)
        score = scores[metric := self._preset.options.metric or next(iter(scores))]
        progress.metric = "loss" if score is None else metric
        progress.scores.append(error if score is None else score)
        merits = [(-1 if progress.metric in ERRORS else 1) * progress.scores[-1], -error]
        if progress.metric in ("loss", "rmse") and self._preset.options.metric is None:
            # The loss puts several targets in one unit.
            merits = [-error]
        if self.schedule.patience is not None and merits > progress.best_merit:
            is_settled = epoch * self._draws[0].steps * self.schedule.passes >= _SETTLING_STEPS
            progress.best, progress.best_epoch = average, epoch
            progress.best_merit = merits if is_settled else []

    def trained(self, arrays: Weights) -> Trained:
        """The model with these networks' weights and statistics."""
        members, (majority, _, drawn, _) = members_of(arrays), self._draws[0]
        if drawn < len(majority):
            # Drawing only part of one class shifted the log-odds by a constant; shift them back.
            shift = (1 - 2 * self._targets.values[majority[0], 0]) * math.log(drawn / len(majority))
            assert isinstance(self._head, MemberHead)
            members = [(self._head.shifted(weights, shift), rest) for weights, rest in members]
        data, preset = self._dataset, self._preset
        source = MoleculeOrigin(
            data.conformers, data.smiles_column, data._canonical or not data.conformers
        )
        parts = self._recipe, self._network, self.outputs, *members[0], source
        return Trained(
            *parts, preset.invariance, preset.name, tuple(members[1:]), coverage=self._coverage
        )

    def calibrated(self, trained: Trained) -> Trained:
        """An ensemble with what it takes to say how far to trust it."""
        if self._preset.options.ensemble is None:
            return trained

        def features(members: HostArray) -> HostArray:
            parts = map(self._batch, chunks(self._dataset, members))
            return np.concatenate(
                [self._network.features(*trained.members[0], m)[0] for m in parts]
            )

        found = uncertainty.distance_scales(features(self._train), features(self._valid))
        if self.outputs.task == "regression":
            each = self._each(trained, self._watched)
            found |= uncertainty.deviation_scales(each, self.labels(self._watched))
        return dataclasses.replace(trained, calibration=found)

    def predict(self, trained: Trained, members: HostArray) -> HostArray:
        """With NaN for the members that it cannot speak for."""
        predictions = np.asarray(self._each(trained, members).mean(axis=0))
        predictions[self.is_refused(members)[self._supervision.rows(members)[1]]] = np.nan
        return predictions

    def scores(self, members: HostArray, found: HostArray) -> tuple[Scores, dict[str, Scores]]:
        labels, owners = self._supervision.labels(members)
        return scored(self._head.degree, self.outputs, labels, found, owners)

    def baselines(self, test: HostArray) -> dict[str, Scores]:
        """The scores of whatever the preset offers for comparison."""
        is_offered = self._recipe.sees_labels and len(test)
        found = self._preset.baselines(self._recipe, self._informed[test]) if is_offered else {}
        return {name: self.scores(test, values)[0] for name, values in found.items()}

    def _each(self, trained: Trained, members: HostArray) -> HostArray:
        each = (self._evaluate(trained.member(n), members) for n in range(len(trained.members)))
        return np.stack([self._decoded(values, members) for values in each])

    def _decoded(self, values: HostArray, members: HostArray) -> HostArray:
        return self.outputs.decode(values + self._guesses[self._supervision.rows(members)[0]])

    def _evaluate(self, trained: Trained, members: HostArray) -> HostArray:
        if not len(members):
            return np.zeros((0, self.outputs.width), np.float32)
        evaluate = self._engine.evaluator(
            self._learned, trained.weights, trained.statistics, self._typical_chunk
        )
        groups = chunks(self._dataset, members)
        return np.concatenate([evaluate(self._batch(group)) for group in groups])

    @functools.cached_property
    def _typical_chunk(self) -> Mesh:
        """One for validation and test alike, so that a compiler meets the same shapes in both."""
        return self._batch(spread(np.arange(len(self._dataset)), chunk_size(self._dataset)))
