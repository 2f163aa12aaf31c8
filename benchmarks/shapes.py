"""Accuracy on shapes and parts, with and without forms of higher degree, and on changed meshes.

Run `python -m benchmarks.shapes DATA_FOLDER`. Decimation needs `fast_simplification`. Each finished
run is a line of the results file, and a second call does only the missing ones.
"""

import contextlib
import time
from unittest import mock

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from sklearn.linear_model import LogisticRegressionCV
from sklearn.preprocessing import StandardScaler

import cochains as cc
from cochains import data
from cochains._nn.blocks.heat import HeatBlock

from ._measure import print_table
from ._runs import recorded_runs, trained_by_command

SETS = {"shrec11": "shapes/shrec11", "human": "parts/human", "vases": "parts/vases"}
MODELS = ("default", "intrinsic", "0-forms only", "baseline")


def decimated(mesh, rng):
    from fast_simplification import simplify

    points, faces = simplify(mesh.points.astype(float), mesh.complex.simplices(2).copy(), 0.5)
    return cc.Mesh(faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)], points)


def moved(mesh, rng):
    return mesh.with_points(2 * Rotation.random(rng=rng).apply(mesh.points) + rng.normal(size=3))


CHANGES = {
    "as given": lambda mesh, rng: mesh,
    "subdivided": lambda mesh, rng: cc.subdivide(mesh),
    "decimated": decimated,
    "moved": moved,
}


def on_eigenvalues(dataset, targets, split):
    """Logistic regression on 30 eigenvalues of each mesh at unit area."""

    def spectra(meshes):
        each = (cc.HeatKernel(m, 30).eigenvalues * cc.integrate_volume(1, m).sum() for m in meshes)
        return np.log(list(each))

    started, train = time.process_time(), np.union1d(split.train, split.valid)
    scaler = StandardScaler().fit(features := spectra(dataset.meshes[train]))
    model = LogisticRegressionCV(cv=4, max_iter=2000)
    model.fit(scaler.transform(features), targets.values[train, 0])
    seconds = time.process_time() - started
    return lambda meshes: model.predict_proba(scaler.transform(spectra(meshes))), seconds


def nearest_edges(mesh, changed):
    """For each edge of a mesh, the edge of its remeshing that passes nearest."""
    if changed.complex is mesh.complex:
        return np.arange(mesh.complex.count(1))
    shares = (np.arange(10) + 0.5) / 10
    tails, heads = changed.points[changed.complex.simplices(1).T]
    along = tails[:, None] + shares[:, None] * (heads - tails)[:, None]
    # A little off the middle, where subdivision puts a vertex.
    places = np.einsum("s,esn->en", [0.575, 0.425], mesh.points[mesh.complex.simplices(1)])
    return KDTree(along.reshape(-1, 3)).query(places)[1] // len(shares)


def without_heat():
    """Makes the network of parts a perceptron at each triangle."""
    call = HeatBlock.__call__

    def pointwise(block, weights, *inputs):
        return call(block, weights | {"heat": 0 * weights["heat"]}, *inputs)

    return mock.patch.object(HeatBlock, "__call__", pointwise)


def run(root, name, title, seed):
    folder = root / SETS[title]
    dataset = data.read_dataset(folder)
    targets = data.select_targets(dataset)
    (split,) = data.split_dataset(dataset, targets, "given")
    flags = ["--degree", "0"] * (name not in ("default", "intrinsic"))
    if name == "intrinsic" or (name == "0-forms only" and targets.degree is None):
        flags += ["--invariance", "intrinsic"]
    with without_heat() if name == "baseline" else contextlib.nullcontext():
        if name == "baseline" and targets.degree is None:
            predict, seconds = on_eigenvalues(dataset, targets, split)
        else:
            model, seconds = trained_by_command(folder, seed, flags)
            predict = model.predict
        record, meshes = {"seconds": seconds}, list(dataset.meshes[split.test])
        owners = (
            np.arange(len(dataset)) if targets.degree is None else dataset.meshes.complex.owners(1)
        )
        for heading, change in CHANGES.items():
            rng = np.random.default_rng(0)
            changed = [change(mesh, rng) for mesh in meshes]
            shares = []
            for i, chances in enumerate(predict(changed)):
                own = (
                    chances
                    if targets.degree is None
                    else chances[nearest_edges(meshes[i], changed[i])]
                )
                shares.append(
                    np.mean(own.argmax(axis=-1) == targets.values[owners == split.test[i], 0])
                )
            record[heading] = 100 * np.mean(shares)
    return record


def main(argv=None):
    records, rows = recorded_runs(__doc__, MODELS, SETS, "out/shapes.jsonl", run, argv), []
    for key in dict.fromkeys((record["set"], record["model"]) for record in records):
        own = [record for record in records if (record["set"], record["model"]) == key]
        means = (np.mean([record[column] for record in own]) for column in (*CHANGES, "seconds"))
        rows.append([*key, len(own), *(f"{mean:.1f}" for mean in means)])
    print_table(["set", "model", "seeds", *CHANGES, "CPU seconds"], sorted(rows))


if __name__ == "__main__":
    main()
