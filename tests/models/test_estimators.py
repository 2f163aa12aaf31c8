import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import cochains as cc
from cochains.estimators import NeuralFormClassifier, NeuralFormRegressor, NeuralFormTransformer

SMILES = ["C" * length + ending for length in range(1, 13) for ending in ("O", "N", "Cl")]
FAMILIES = ["alcohol", "amine", "chloride"] * 12


def test_grid_search_prefers_the_trained_model():
    search = GridSearchCV(NeuralFormClassifier(epochs=40), {"learning_rate": [1e-9, 5e-3]}, cv=2)
    search.fit(SMILES, FAMILIES)
    assert search.best_params_ == {"learning_rate": 5e-3}
    assert search.predict(["CC(C)CCO", "CC(C)CCCl"]).tolist() == ["alcohol", "chloride"]


def test_binary_probabilities_follow_the_classes():
    labels = np.where(np.array(FAMILIES) == "amine", -1, 7)
    classifier = NeuralFormClassifier(epochs=40).fit(np.array(SMILES)[:, None], labels)
    assert classifier.classes_.tolist() == [-1, 7]
    assert classifier.predict_proba(["CCCCN", "CCCCO"]).round().tolist() == [[1, 0], [0, 1]]
    copy = pickle.loads(pickle.dumps(classifier))
    assert np.array_equal(copy.predict_proba(SMILES), classifier.predict_proba(SMILES))
    with pytest.raises(NotFittedError):
        clone(classifier).predict(SMILES)


def test_the_regressor_learns_areas_of_meshes(rng):
    sides = rng.uniform(1, 3, (120, 2))
    meshes = [cc.Mesh([[0, 1, 2]], [[0, 0], [a, 0], [0, b]]) for a, b in sides]
    areas = sides.prod(axis=1) / 2
    regressor = NeuralFormRegressor(epochs=30, degree=2).fit(meshes[:100], areas[:100])
    assert regressor.predict(cc.batch(meshes[100:])).shape == (20,)
    assert regressor.score(meshes[100:], areas[100:]) > 0.9


def test_the_transformer_feeds_a_pipeline():
    transformer = NeuralFormTransformer(epochs=40, degree=1, channels=8, readout="l1")
    pipeline = make_pipeline(transformer, LogisticRegression(C=100)).fit(SMILES, FAMILIES)
    assert pipeline.score(SMILES, FAMILIES) == 1
    assert transformer.transform(SMILES).shape == (36, len(transformer.get_feature_names_out()))


def test_an_unreadable_molecule_is_named():
    with pytest.raises(ValueError, match="Row 1: 'C1C'"):
        NeuralFormClassifier().fit(["CC", "C1C", "CO"], [0, 1, 1])
