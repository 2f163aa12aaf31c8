"""The baselines with no gradient: a random forest on Morgan counts, and a constant."""

import time
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks.models.graphs import Graphs
from benchmarks.models.tasks import Split, Task, score

_HELD_OUT = ("valid", "test")


def train_forest(
    task: Task, graphs: Graphs, split: Split, seed: int, **settings: Any
) -> dict[str, Any]:
    """One forest for each target, on the rows where it was measured. Parameters are tree nodes."""
    counts = sparse.csr_matrix(graphs.fingerprints).astype(np.float32)
    regression = task.metric == "rmse"
    kind = RandomForestRegressor if regression else RandomForestClassifier
    predictions = np.zeros(graphs.labels.shape)
    held_out = np.concatenate([split[part] for part in _HELD_OUT])
    nodes, train_seconds = 0, 0.0
    for column, labels in enumerate(graphs.labels.T):
        rows = split["train"][~np.isnan(labels[split["train"]])]
        start = time.process_time()
        forest = kind(random_state=seed, **settings).fit(counts[rows], labels[rows])
        train_seconds += time.process_time() - start
        nodes += sum(tree.tree_.node_count for tree in forest.estimators_)
        unseen = counts[held_out]
        predictions[held_out, column] = (
            forest.predict(unseen) if regression else forest.predict_proba(unseen)[:, 1]
        )
    scores = _scores(task, graphs, split, predictions)
    return {"parameters": nodes, "train_seconds": train_seconds, **scores}


def train_majority(task: Task, graphs: Graphs, split: Split) -> dict[str, Any]:
    """The training mean of each target, which as a probability picks the commoner class."""
    means = np.nanmean(graphs.labels[split["train"]], axis=0)
    scores = _scores(task, graphs, split, np.broadcast_to(means, graphs.labels.shape))
    return {"parameters": len(means), "train_seconds": 0.0, **scores}


def _scores(task: Task, graphs: Graphs, split: Split, predictions: np.ndarray) -> dict[str, Any]:
    return {p: score(task, graphs.labels[split[p]], predictions[split[p]]) for p in _HELD_OUT}
