"""Which runs the table needs, in which order, and with which settings."""

import statistics
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.models.chemists import smiles_of, train_boosting, train_chemprop
from benchmarks.models.classical import train_forest, train_majority
from benchmarks.models.graphs import load
from benchmarks.models.presets import PRESETS, train_preset
from benchmarks.models.results import Record, Results
from benchmarks.models.tasks import TASKS, Task, read_split, split_file

NETWORKS = ("gat", "gin")
MODELS = (*PRESETS, "chemprop", "boosting", *NETWORKS, "forest", "majority")
FOR_MOLECULES = ("0-forms", "chemprop", "boosting")
SEEDS = (0, 1, 2, 3, 4)
SLOW_SEEDS = SEEDS[:3]

Settings = dict[str, Any]


@dataclass(frozen=True)
class Grid:
    """A starting point, the changes tried one at a time, and what bigger tasks can afford."""

    base: Settings
    changes: Settings
    when_big: Settings

    def candidates(self) -> list[Settings]:
        return [self.base, *({**self.base, name: value} for name, value in self.changes.items())]


_NETWORK_GRID = Grid(
    base={"width": 64, "learning_rate": 0.003, "pooling": "sum", "dropout": 0.1},
    changes={"width": 96, "learning_rate": 0.01, "pooling": "mean", "dropout": 0.4},
    when_big={"width": 64},
)
GRIDS = {
    **dict.fromkeys(NETWORKS, _NETWORK_GRID),
    "boosting": Grid(
        base={
            "learning_rate": 0.03,
            "num_leaves": 31,
            "min_data_in_leaf": 10,
            "feature_fraction": 0.3,
            "bagging_fraction": 0.8,
        },
        changes={"num_leaves": 8, "min_data_in_leaf": 30, "feature_fraction": 0.1},
        when_big={"num_leaves": 31},
    ),
    "forest": Grid(
        base={"n_estimators": 500, "min_samples_leaf": 1, "max_features": "sqrt"},
        changes={"min_samples_leaf": 3, "max_features": 0.2},
        when_big={"max_features": "sqrt"},
    ),
}


@dataclass(frozen=True)
class Runner:
    """Fills a results file. Splits and featurised data are kept in the same folder."""

    data: Path
    results: Results

    def fill(
        self,
        models: Sequence[str],
        tasks: Sequence[Task],
        seeds: Sequence[int] | None = None,
        *,
        redo: bool = False,
        stretch: int = 1,
    ) -> None:
        """Do the missing runs seed by seed, so that a table cut short has every cell."""
        for seed in seeds or SEEDS:
            for task in tasks:
                for model in models:
                    slow = task.size == "large" and model in GRIDS
                    if slow and not seeds and seed not in SLOW_SEEDS:
                        continue
                    if model in FOR_MOLECULES and not task.smiles:
                        continue
                    run = {"stage": "run", "model": model, "task": task.name, "seed": seed}
                    if redo or not self.results.find(**run):
                        longer = {"stretch": stretch} if stretch > 1 and model in NETWORKS else {}
                        self._run(**run, settings=self._tuned(model, task) | longer)

    def _tuned(self, model: str, task: Task) -> Settings:
        """The candidate with the best mean validation score at seed 0; ties go to the first."""
        if model not in GRIDS:
            return {}

        def loss(name: str, settings: Settings) -> float:
            trial = {"stage": "tune", "model": model, "task": name, "seed": 0, "settings": settings}
            record = self.results.find(**trial) or self._run(**trial)
            return TASKS[name].loss(record["valid"])

        grid = GRIDS[model]
        best = min(
            grid.candidates(),
            key=lambda settings: statistics.mean(loss(name, settings) for name in task.tuned_on),
        )
        return {**best, **grid.when_big} if task.size in ("medium", "large") else best

    def _run(self, *, stage: str, model: str, task: str, seed: int, settings: Settings) -> Record:
        outcome = self._train(model, TASKS[task], seed, settings)
        if stage == "tune":
            del outcome["test"]
        metric = TASKS[task].metric
        print(
            f"{stage} {model} {task} seed {seed}: validation {metric} "
            f"{outcome['valid'][metric]:.3f} in {outcome['seconds']:.1f} s",
            file=sys.stderr,
        )
        return self.results.add(
            stage=stage, model=model, task=task, seed=seed, settings=settings, **outcome
        )

    def _train(self, model: str, task: Task, seed: int, settings: Settings) -> Record:
        out = self.results.path.parent
        graphs = load(task, self.data, out)
        path = split_file(task, seed, graphs.labels, graphs.usable, self.data, out)
        if model in PRESETS:
            return train_preset(model, task, self.data, path, seed)
        if model in NETWORKS:
            # Torch and PyG take seconds to import, which the other rows need not wait for.
            from benchmarks.models.training import train_network
        split = read_split(path)
        if model == "chemprop":
            return train_chemprop(task, graphs, smiles_of(task, self.data), split, seed)
        if model == "boosting":
            smiles = smiles_of(task, self.data)
            return train_boosting(task, graphs, smiles, split, seed, out / "cache", **settings)
        start = time.process_time()
        if model in NETWORKS:
            outcome = train_network(model, task, graphs, split, seed, **settings)
        elif model == "forest":
            outcome = train_forest(task, graphs, split, seed, **settings)
        else:
            outcome = train_majority(task, graphs, split)
        return {**outcome, "seconds": time.process_time() - start + graphs.read_seconds}
