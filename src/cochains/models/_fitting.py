"""Fitting one network to one split, with early stopping, on any engine."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from cochains._base.arrays import HostArray
from cochains._nn.coordinates import Coordinates
from cochains._nn.folder import Trained
from cochains._nn.layers import Weights, under
from cochains._nn.objective import Engine, Examples, Objective, initial_state, loss
from cochains._nn.prediction import Outputs
from cochains.data import Dataset, Targets

from ._inputs import batcher, chunks, in_coordinates, spread
from ._metrics import rankings, scores
from ._options import Options
from ._presets import network_for, recipe_for, schedule_for

_SAMPLE_MEMBERS = 2048
_LEAST_DRAWN = 500
# Until batch norm's running statistics settle, a model can rank well and still give wrong
# probabilities, so any later epoch replaces it.
_SETTLING_STEPS = 50


@dataclass
class Progress:
    """How far a fit has come: all that it takes to carry on."""

    state: Weights = field(default_factory=dict)
    best: Weights = field(default_factory=dict)
    losses: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    best_epoch: int = 0
    best_merit: list[float] = field(default_factory=list)


class Fit:
    """A model in training. Everything about it is decided from the training members alone."""

    def __init__(
        self,
        engine: Engine,
        options: Options,
        dataset: Dataset,
        targets: Targets,
        train: HostArray,
        valid: HostArray,
    ) -> None:
        self._engine, self._seed, self._dataset = engine, options.seed, dataset
        self._labels = targets.values
        self.outputs = _outputs_of(targets, train)
        sample = dataset[spread(train, _SAMPLE_MEMBERS)]
        positions = dataset.meshes.ambient_dim if dataset.embedded else 0
        coordinates = Coordinates(
            recipe_for(options), dataset.kind, positions, dataset.rings is not None
        )
        self._coordinates = coordinates.fitted(sample.meshes, sample.vertex_labels)
        look = in_coordinates(self._coordinates, sample)
        self._network = network_for(options, dataset.kind, look, self.outputs)
        self.schedule = schedule_for(options, len(train))
        self._batch = batcher(self._coordinates, self._network, dataset)
        self._encoded, self._known = self.outputs.encode(self._labels), ~np.isnan(self._labels)
        ratio = self.schedule.majority_ratio
        self._majority, self._minority, self._drawn = self._sampling(train, ratio)
        count = len(self._minority) + self._drawn
        # Equal batches, and none so small that it has no variance to normalise.
        self._steps = max(1, min(math.ceil(count / self.schedule.batch_size), count // 2))
        self._typical = self._batch(spread(train, math.ceil(count / self._steps)))
        # The error of an AUROC comes from the smaller class, so most of the larger can go unseen.
        majority, minority, drawn = self._sampling(valid, 2 * ratio)
        self._valid = np.union1d(spread(majority, drawn), minority)
        ranked = any(rankings(self.outputs, self._labels[valid], self._encoded[valid]))
        self.metric = "rmse" if targets.task == "regression" else "auroc" if ranked else "loss"

    def _sampling(self, members: HostArray, ratio: float) -> tuple[HostArray, HostArray, int]:
        """The members to draw from, those to take always, and how many to draw."""
        is_positive = self._labels[members, 0] == 1
        minority, majority = sorted((members[is_positive], members[~is_positive]), key=len)
        is_one_binary = self.outputs.task == "binary" and self.outputs.width == 1
        if not (is_one_binary and len(minority) and ratio < math.inf):
            return members, members[:0], len(members)
        # With very few of the smaller class, an epoch must still be worth its name.
        return majority, minority, min(len(majority), max(int(ratio * len(minority)), _LEAST_DRAWN))

    def epochs(self, progress: Progress) -> Iterator[None]:
        """Train on from `progress`, updating it, and pause after every epoch."""
        schedule = self.schedule
        rates = schedule.learning_rate, schedule.weight_decay
        objective = Objective(self._network, self.outputs.task, *rates)
        rng = np.random.default_rng([self._seed, 0])
        state = progress.state or initial_state(self._network, rng)
        self._engine.start(objective, state, self._typical)
        while (done := len(progress.losses)) < min(
            schedule.epochs, progress.best_epoch + schedule.patience
        ):
            progress.losses.append(self._run_epoch(done))
            progress.state = self._engine.state()
            self._validate(progress)
            yield

    def _run_epoch(self, done: int) -> float:
        # Each epoch has its own stream, so a resumed run draws what an unbroken one does.
        rng = np.random.default_rng([self._seed, done + 1])
        drawn = rng.permutation(self._majority)[: self._drawn]
        order = rng.permutation(np.concatenate([self._minority, drawn]))
        for step, members in enumerate(np.array_split(order, self._steps), done * self._steps):
            members.sort()  # Neighbours in memory are quicker to gather.
            noise = rng.random((len(members), self._network.noise_width), np.float32)
            examples = Examples(self._batch(members), *self._supervision(members), noise)
            # A young average forgets faster, or the random start would linger in it.
            self._engine.step(examples, max(self.schedule.averaging, 4 / (step + 4)))
        return self._engine.take_loss() / self._steps

    def _supervision(self, members: HostArray) -> tuple[HostArray, HostArray]:
        known = self._known[members]
        return self._encoded[members], known / np.float32(known.sum())

    def _validate(self, progress: Progress) -> None:
        epoch, average = len(progress.losses), under("average", progress.state)
        outputs = self._evaluate(self.trained(average), self._valid)
        if not (math.isfinite(progress.losses[-1]) and np.isfinite(outputs).all()):
            raise FloatingPointError(
                f"Training diverged in epoch {epoch}. Lower --learning-rate or rescale the data."
            )
        error = float(loss(self.outputs.task, outputs, *self._supervision(self._valid)))
        measured = scores(self.outputs, self._labels[self._valid], self.outputs.decode(outputs))
        score = (measured | {"loss": error})[self.metric]
        assert score is not None
        progress.scores.append(score)
        merit = [score, -error] if self.metric == "auroc" else [-error]
        if merit > progress.best_merit:
            progress.best, progress.best_epoch = average, epoch
            progress.best_merit = merit if epoch * self._steps >= _SETTLING_STEPS else []

    def trained(self, arrays: Weights) -> Trained:
        """The model with these weights and statistics."""
        weights = under("weights", arrays)
        if self._drawn < len(self._majority):
            # Drawing only part of one class shifted the log-odds by a constant; shift them back.
            sign = 1 - 2 * self._labels[self._majority[0], 0]
            bias = f"head/{len(self._network.head)}/bias"
            weights[bias] = weights[bias] + sign * math.log(self._drawn / len(self._majority))
        statistics = under("statistics", arrays)
        return Trained(self._coordinates, self._network, self.outputs, weights, statistics)

    def predict(self, trained: Trained, members: HostArray) -> HostArray:
        return self.outputs.decode(self._evaluate(trained, members))

    def _evaluate(self, trained: Trained, members: HostArray) -> HostArray:
        groups = chunks(self._dataset, members)
        typical = self._batch(spread(members, len(groups[0])))
        evaluate = self._engine.evaluator(
            self._network, trained.weights, trained.statistics, typical
        )
        return np.concatenate([evaluate(self._batch(group)) for group in groups])


def _outputs_of(targets: Targets, train: HostArray) -> Outputs:
    values = targets.values[train].astype(np.float64)
    for name, column in zip(targets.names, values.T, strict=True):
        if len(np.unique(column[~np.isnan(column)])) < 2:
            raise ValueError(
                f"Expected at least two different labels of {name!r} in the training rows, got "
                "one class or none. Use more data or another --split."
            )
    if targets.classes is not None:
        return Outputs(targets.task, targets.names, targets.classes)
    centre, scale = (tuple(f(values, axis=0).tolist()) for f in (np.nanmean, np.nanstd))
    return Outputs(targets.task, targets.names, (), centre, scale)
