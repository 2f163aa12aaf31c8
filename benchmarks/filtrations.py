"""Filtration curves on BZR_MD, and the distance between graph generators.

Run as `python -m benchmarks.filtrations DATA_FOLDER`, where the folder holds graphs/BZR_MD.
"""

import sys
from pathlib import Path

import networkx as nx
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from cochains.data import read_dataset
from cochains.filtrations import FiltrationCurves, compare_graphs, edge_filtrations

from ._measure import print_table


def classification(data: Path) -> None:
    dataset = read_dataset(data / "graphs" / "BZR_MD")
    graphs = edge_filtrations(dataset, by=dataset.edge_attributes, labels=dataset.vertex_labels)
    classes = np.array(dataset.table["label"], int)[dataset.rows]
    forest = RandomForestClassifier(100, class_weight="balanced", random_state=0)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    rows = []
    for name, thresholds in (("256, the default", 256), ("all, as published", None)):
        model = make_pipeline(FiltrationCurves(thresholds=thresholds), forest)
        runs = 100 * cross_val_score(model, graphs, classes, cv=folds).reshape(10, 10).mean(axis=1)
        rows.append((name, f"{runs.mean():.1f} ± {runs.std():.1f}"))
    print_table(["thresholds on BZR_MD", "accuracy, %"], rows)


def rewired(graph: nx.Graph, share: float, rng: np.random.Generator) -> nx.Graph:
    """The graph with this share of its edges moved to random places that had none."""
    edges, gaps = np.array(graph.edges), np.array(list(nx.non_edges(graph)))
    count, changed = round(share * len(edges)), graph.copy()
    changed.remove_edges_from(rng.choice(edges, count, replace=False).tolist())
    changed.add_edges_from(rng.choice(gaps, count, replace=False).tolist())
    return changed


def generators() -> None:
    models = {
        "Watts–Strogatz (60, 6, 0.05)": lambda s: nx.watts_strogatz_graph(60, 6, 0.05, seed=s),
        "4 blocks of 15 (0.5, 0.02)": lambda s: nx.planted_partition_graph(4, 15, 0.5, 0.02, s),
        "geometric (60, 0.22)": lambda s: nx.random_geometric_graph(60, 0.22, seed=s),
    }
    shares, rng = (0, 0.05, 0.1, 0.2, 0.4, 0.8), np.random.default_rng(0)
    distances, levels = [], []
    for name, model in models.items():
        reference = edge_filtrations([model(seed) for seed in range(50)])
        others = [model(seed) for seed in range(50, 100)]
        found = [compare_graphs(reference, [rewired(g, s, rng) for g in others]) for s in shares]
        distances.append((name, *(f"{c.distance:.3f} ({c.p_value:.3f})" for c in found)))

        p_values = np.zeros(200)
        for trial in range(len(p_values)):
            fresh = [model(seed) for seed in range(100 + 16 * trial, 116 + 16 * trial)]
            p_values[trial] = compare_graphs(
                fresh[:8], fresh[8:], permutations=199, seed=trial
            ).p_value
        levels.append((name, *(f"{(p_values <= level).mean():.1%}" for level in (0.05, 0.1, 0.5))))
    print_table(["distance (p-value); rewired:", *(f"{share:.0%}" for share in shares)], distances)
    print_table(["rejections at level", "5%", "10%", "50%"], levels)


if __name__ == "__main__":
    classification(Path(sys.argv[1]))
    generators()
