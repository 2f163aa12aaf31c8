"""Boosted trees on the local ECTs of WebKB Texas: python -m benchmarks.ect_texas DATA_FOLDER.

In each split the setting of the transform and the number of trees are chosen on the validation
mask. The test mask is read once for each kind of input, after that choice.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier

import cochains as cc
from benchmarks._measure import print_table
from cochains.ect import LocalEctTransformer

PARTS = ("train_mask", "val_mask", "test_mask")
TREES = 100


def read_graph(folder):
    nodes = np.loadtxt(folder / "out1_node_feature_label.txt", str, delimiter="\t", skiprows=1)
    nodes = nodes[np.argsort(nodes[:, 0].astype(int))]
    edges = np.loadtxt(folder / "out1_graph_edges.txt", int, skiprows=1)
    vertices = np.arange(len(nodes))[:, None]
    complex = cc.SimplicialComplex(vertices, edges[edges[:, 0] != edges[:, 1]])
    return cc.Mesh(complex, np.loadtxt(nodes[:, 1], delimiter=",")), nodes[:, 2].astype(int)


def local_transforms(mesh):
    """Every candidate setting. None has 0 hops, which would be the raw features in disguise."""
    axes = np.eye(mesh.ambient_dim)
    grids = {
        "32 spread directions": {"directions": 32, "thresholds": 32},
        # Words are present or absent, so that one threshold on each side of the centre tells all.
        "coordinate axes, centred": {
            "directions": np.r_[axes, -axes],
            "thresholds": [-0.5],
            "centred": True,
        },
    }
    vertices = mesh.complex.vertices
    return {
        f"{name}, {hops} hop": LocalEctTransformer(mesh, hops=hops, **grid).fit_transform(vertices)
        for name, grid in grids.items()
        for hops in (1, 2)
    }


def best_stage(features, labels, train, valid):
    """The best validation accuracy over the numbers of trees, and the predictions with it."""
    trees = GradientBoostingClassifier(n_estimators=TREES, max_features=0.1, random_state=0)
    stages = np.array(list(trees.fit(features[train], labels[train]).staged_predict(features)))
    scores = (stages[:, valid] == labels[valid]).mean(axis=1)
    last_best = np.flatnonzero(scores == scores.max())[-1]
    return scores[last_best], stages[last_best]


def fit_all(candidates, labels, splits):
    return {
        name: [best_stage(features, labels, train, valid) for train, valid, _ in splits]
        for name, features in candidates.items()
    }


def evaluate(fits, labels, splits):
    """Mean validation accuracy, test accuracies and chosen settings."""
    scores, tests, chosen = [], [], Counter()
    for number, (_, _, test) in enumerate(splits):
        name = max(fits, key=lambda name: fits[name][number][0])
        score, predictions = fits[name][number]
        scores.append(score)
        tests.append(np.mean(predictions[test] == labels[test]))
        chosen[name] += 1
    choices = "; ".join(f"{name} ({count})" for name, count in chosen.most_common())
    return f"{np.mean(scores):.1%}", f"{np.mean(tests):.1%} ± {np.std(tests):.1%}", choices


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds nodes/texas")
    folder = parser.parse_args().data / "nodes" / "texas"
    mesh, labels = read_graph(folder)
    files = [np.load(folder / f"split_{number}.npz") for number in range(10)]
    splits = [[file[part].astype(bool) for part in PARTS] for file in files]
    transforms = local_transforms(mesh)
    alone = fit_all(transforms, labels, splits)
    joined = {name: np.c_[mesh.points, x] for name, x in transforms.items()}
    inputs = {
        "raw features alone": fit_all({"none": mesh.points}, labels, splits),
        "local ECTs alone": alone,
        "local ECTs alone, spread directions only": {
            name: fits for name, fits in alone.items() if "spread" in name
        },
        "raw features and local ECTs": fit_all(joined, labels, splits),
    }
    rows = [[name, *evaluate(fits, labels, splits)] for name, fits in inputs.items()]
    print_table(["input", "validation", "test", "settings chosen (splits)"], rows)


if __name__ == "__main__":
    main()
