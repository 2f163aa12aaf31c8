"""Objects that users store, and a use of each. Run as a script, it writes samples to a folder."""

import pickle
import sys
from fractions import Fraction
from pathlib import Path

import equinox as eqx
import jax
import numpy as np
import sympy as sp
import torch

import cochains as cc
from cochains import data, ect, estimators, filtrations, models, symbolic
from cochains._base.arrays import to_numpy
from cochains.backends import jax as cj
from cochains.backends import torch as ct

V1 = Path(__file__).parent / "v1"
POINTS = np.array([[0, 0], [1, 0.25], [0.5, 1], [-0.5, 0.75]])
MESH = cc.Mesh([[0, 1, 2], [2, 3, 0]], POINTS)
MESHES = cc.batch([MESH.with_points(POINTS * (1 + i / 4)) for i in range(20)])
EDGES = cc.Cochain(MESH, 1, np.arange(10.0).reshape(5, 2))
SMILES = [end + "C" * length for length in range(1, 11) for end in "ON"]
LABELS, SIZES = ["alcohol", "amine"] * 10, np.arange(20.0)
GRAPHS = [[(0, 1), (1, 2), (2, 0), (2, 3)], [(0, 1), (1, 2), (2, 3)]]
SMALL = {"preset": "paper", "channels": 2, "epochs": 1}
X, Y = sp.symbols("x y")


def integrals(form):
    return np.array(cc.integrate(form, MESH, exact_to=3).values, float)


def geometry(mesh):
    return np.hstack([np.array(mesh.points, float).ravel(), mesh.complex.boundary(2).data])


def polynomial():
    return cc.PolynomialForm([[1, 0], [1, 2]], [[1, 2], [3, Fraction(1, 2)]], 1)


def wave():
    return sp.sin(X) * symbolic.differentials(X, Y)[1]


def on_torch(layer):
    return to_numpy(layer.eval()(ct.as_mesh(MESHES)))


def on_jax(layer):
    return to_numpy(layer(cj.as_mesh(MESHES)))


def messages(layer, xp):
    return to_numpy(layer(cc.Cochain(MESH, 1, xp.asarray(EDGES.values, dtype=xp.float32))).values)


def jax_predictions(model):
    state = eqx.nn.State(model)
    return to_numpy(eqx.nn.inference_mode(model)(cj.as_mesh(MESHES), state)[0])


# Each is a way to make the object, and a way to get numbers from it.
PICKLED = {
    "complex": (lambda: MESH.complex, lambda complex: complex.boundary(1).toarray()),
    "mesh": (lambda: MESH, geometry),
    "batch": (MESHES.share_equal_simplices, lambda meshes: integrals_over(meshes[[3, 1]])),
    "cochain": (lambda: EDGES, lambda cochain: cc.d(cochain).values),
    "chain": (lambda: cc.Chain(MESH, 1, [1, 0, -2, 0, 3]), lambda chain: cc.pair(EDGES, chain)),
    "cells": (lambda: cc.CellComplex(MESH.complex.boundary(1)), lambda c: c.boundary(1).toarray()),
    "map": (
        lambda: cc.SimplicialMap(MESH, MESH, [2, 3, 0, 1]),
        lambda turn: cc.pullback(turn, EDGES).values,
    ),
    "rule": (lambda: cc.quadrature_rule(2, 3), lambda rule: rule.weights),
    "affine": (
        lambda: cc.AffineMap([[1, 2], [0, 3]], [1, 1]),
        lambda shear: integrals(cc.pullback(shear, polynomial())),
    ),
    "polynomial": (polynomial, integrals),
    "function": (lambda: cc.Form(np.sin, 1, 2), integrals),
    "composite": (lambda: 2 * cc.Form(np.sin, 1, 2) + polynomial(), integrals),
    "derivative": (lambda: cc.d(cc.whitney_form(EDGES, MESH)), integrals),
    "pullback": (
        lambda: cc.pullback(cc.AffineMap([[1, 2], [0, 3]]), cc.Form(np.sin, 1, 2)),
        integrals,
    ),
    "whitney": (lambda: cc.whitney_form(EDGES, MESH), integrals),
    "symbolic": (wave, integrals),
    "decomposition": (
        lambda: cc.hodge_decomposition(EDGES),
        lambda parts: np.stack([part.values for part in parts]),
    ),
    "dataset": (lambda: data.from_smiles(["CCO", "?", "CN"]), lambda rows: rows.vertex_labels),
    "model": (lambda: models.load(V1 / "graphs"), lambda model: model.predict(V1 / "TOY")),
    "ect_model": (lambda: models.load(V1 / "ect"), lambda model: model.predict(V1 / "TOY")),
    "classifier": (
        lambda: estimators.NeuralFormClassifier(channels=2, epochs=1).fit(SMILES, LABELS),
        lambda estimator: estimator.predict_proba(SMILES),
    ),
    "regressor": (
        lambda: estimators.NeuralFormRegressor(**SMALL).fit(MESHES, SIZES),
        lambda estimator: estimator.predict(MESHES),
    ),
    "transformer": (
        lambda: estimators.NeuralFormTransformer(**SMALL).fit(SMILES, LABELS),
        lambda estimator: estimator.transform(SMILES),
    ),
    "unfitted": (
        lambda: estimators.NeuralFormRegressor(**SMALL),
        lambda estimator: [estimator.get_params()["channels"]],
    ),
    "local_ect": (
        lambda: ect.LocalEctTransformer(MESH, directions=3, thresholds=4).fit([[0], [1]]),
        lambda estimator: estimator.transform([[2], [3]]),
    ),
    "curves": (
        lambda: filtrations.FiltrationCurves("components", by="forman").fit(GRAPHS),
        lambda estimator: estimator.transform(GRAPHS),
    ),
    "torch_layer": (lambda: ct.IntegrationLayer(ct.NeuralForm(2, 1, 2, (4,))), on_torch),
    "torch_predictor": (lambda: ct.Predictor(2, 1, 3, 2, (4,), head=(4,)), on_torch),
    "torch_ect": (lambda: ct.EctLayer(2, 3, 4), on_torch),
    "torch_messages": (lambda: ct.MessagePassing(2, 3, 1), lambda m: messages(m, torch)),
}
TORCH = {
    "layer": (lambda: ct.IntegrationLayer(ct.NeuralForm(2, 1, 2, (4, 3))), on_torch),
    "low_rank": (lambda: ct.IntegrationLayer(ct.NeuralForm(2, 2, 2, (4,), rank=2)), on_torch),
    "predictor": PICKLED["torch_predictor"],
    "ect": PICKLED["torch_ect"],
    "messages": (lambda: ct.MessagePassing(2, 3, 1, upper=False), PICKLED["torch_messages"][1]),
}
EQUINOX = {
    "layer": (lambda key: cj.IntegrationLayer(cj.NeuralForm(2, 1, 2, (4, 3), key=key)), on_jax),
    "low_rank": (
        lambda key: cj.IntegrationLayer(cj.NeuralForm(2, 2, 2, (4,), rank=2, key=key)),
        on_jax,
    ),
    "predictor": (lambda key: cj.Predictor(2, 1, 3, 2, (4,), head=(4,), key=key), jax_predictions),
    "ect": (lambda key: cj.EctLayer(2, jax.random.normal(key, (3, 2)), 4), on_jax),
    "messages": (
        lambda key: cj.MessagePassing(2, 3, 1, upper=False, key=key),
        lambda layer: messages(layer, jax.numpy),
    ),
}


def integrals_over(meshes):
    return cc.readout(cc.integrate(polynomial(), meshes, exact_to=3), "l2")


def write_samples(folder):
    folder.mkdir()
    expected = {}
    for name, (make, use) in PICKLED.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(made := make()))
        expected[f"{name}.pickle"] = use(made)
    for name, (make, use) in TORCH.items():
        torch.save((made := make()).state_dict(), folder / f"{name}.pt")
        expected[f"{name}.pt"] = use(made)
    for name, (make, use) in EQUINOX.items():
        eqx.tree_serialise_leaves(folder / f"{name}.eqx", made := make(jax.random.key(1)))
        expected[f"{name}.eqx"] = use(made)
    np.savez(folder / "expected.npz", **expected)


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]))
