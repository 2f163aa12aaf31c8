import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline

import cochains as cc
from cochains import data, io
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
    regressor = NeuralFormRegressor(preset="neighbourhood", epochs=30, degree=2)
    regressor.fit(meshes[:100], areas[:100])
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


TINY = {"epochs": 1, "channels": 2}
SIZES = np.arange(36.0)


@pytest.fixture(scope="module")
def fitted():
    return NeuralFormClassifier(**TINY).fit(SMILES, FAMILIES)


@pytest.mark.parametrize(
    "wrap",
    [
        tuple,
        np.array,
        data.from_smiles,
        lambda smiles: [[entry] for entry in smiles],
        lambda smiles: np.array(smiles, object)[:, None],
        lambda smiles: pd.Series(smiles, index=range(99, 63, -1)),
        lambda smiles: pd.Series(smiles, dtype="category"),
        lambda smiles: pd.DataFrame({"structure": smiles}, dtype="string"),
    ],
)
def test_every_container_of_smiles_gives_the_same_folds(wrap):
    def chances(X):
        return cross_val_predict(
            NeuralFormClassifier(**TINY), X, FAMILIES, cv=2, method="predict_proba"
        )

    assert np.array_equal(chances(wrap(SMILES)), chances(SMILES))


@pytest.mark.parametrize("wrap", [cc.batch, pd.Series, lambda meshes: [[m] for m in meshes]])
def test_every_container_of_meshes_gives_the_same_folds(wrap):
    meshes = [cc.Mesh([[0, 1], [1, 2]], np.eye(3) * size) for size in SIZES + 1]
    found, expected = (
        cross_val_predict(NeuralFormRegressor(**TINY), X, SIZES, cv=2)
        for X in (wrap(meshes), meshes)
    )
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("dtype", ["category", "string", object])
def test_labels_may_be_a_series(fitted, dtype):
    classifier = NeuralFormClassifier(**TINY).fit(SMILES, pd.Series(FAMILIES, dtype=dtype))
    assert classifier.predict(SMILES).tolist() == fitted.predict(SMILES).tolist()


def test_a_frame_of_values_may_have_missing_ones():
    values = np.column_stack([SIZES, np.where(SIZES % 5, SIZES, np.nan)])
    found, expected = (
        NeuralFormRegressor(**TINY).fit(SMILES, y).predict(SMILES)
        for y in (pd.DataFrame(values, dtype="Float64"), values)
    )
    assert np.array_equal(found, expected)


def test_the_score_of_values_leaves_out_missing_ones_and_bounds():
    chains, y = ["C" * n for n in range(1, 13)], np.c_[np.arange(12.0), np.arange(12.0) ** 2]
    regressor = NeuralFormRegressor(epochs=1).fit(chains, y)
    errors, given = regressor.predict(chains) - y, y.astype(object)
    given[0, 0], given[0, 1] = np.nan, "<5"
    expected = np.mean(1 - (errors[1:] ** 2).mean(axis=0) / y[1:].var(axis=0))
    assert regressor.score(chains, given) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:.*no prediction")
def test_an_unseen_element_gets_no_class():
    smiles, labels = ["C" * n + end for n in range(1, 7) for end in "ON"], [0, 1] * 6
    classifier = NeuralFormClassifier(epochs=1).fit(smiles, labels)
    assert np.isnan(classifier.predict_proba(["CO", "[Pt]"])[:, 0]).tolist() == [False, True]
    assert classifier.score([*smiles, "[Pt]"], [*labels, 0]) == classifier.score(smiles, labels)
    with pytest.raises(ValueError, match="Row 1: training never had the element Pt"):
        classifier.predict(["CO", "[Pt]"])


def test_a_missing_cell_or_a_second_column_is_named(fitted):
    with pytest.raises(ValueError, match=r"Leave out the rows \[1\]"):
        fitted.predict(pd.Series(["CC", pd.NA], dtype="string"))
    with pytest.raises(ValueError, match="one column"):
        fitted.predict(pd.DataFrame({"weight": SIZES, "smiles": SMILES}))


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (7 * SIZES, "regression"),
        (np.arange(36), "regression"),
        (SIZES // 3, "regression"),
        (pd.Series([1, 2, None] * 12, dtype="Int64"), "regression"),
        (np.arange(36) // 3, "multiclass"),
        (SIZES % 3, "multiclass"),
        (pd.DataFrame({"family": FAMILIES}).family, "multiclass"),
        (SIZES > 9, "binary"),
    ],
)
def test_the_transformer_tells_classes_from_values(y, task):
    assert NeuralFormTransformer(**TINY).fit(SMILES, y).model_.task == task


def test_the_transformer_takes_a_column_of_a_frame_and_gives_a_frame():
    frame = pd.DataFrame({"smiles": SMILES, "weight": SIZES}, index=range(99, 63, -1))
    forms = NeuralFormTransformer(degree=1, **TINY), ["smiles"]
    columns = make_column_transformer(forms, remainder="passthrough").set_output(transform="pandas")
    features = columns.fit_transform(frame, FAMILIES)
    assert (features.shape, list(features.index)) == ((36, 3), list(frame.index))


def test_an_estimator_reads_smiles_as_its_training_data_was_read():
    rings = ["C1CC1" + smiles for smiles in SMILES]
    filled = data.from_smiles(rings, rings=True)
    classifier = NeuralFormClassifier(**TINY).fit(filled, FAMILIES)
    assert np.array_equal(classifier.predict_proba(rings), classifier.predict_proba(filled))


def test_the_default_tells_which_way_a_loop_of_edges_runs(rng):
    turns = np.linspace(0, 2 * np.pi, 20) * np.resize([1, -1], (80, 1)) + rng.uniform(0, 7, (80, 1))
    loops = io.from_paths(
        np.stack([np.cos(turns), np.sin(turns)], 2) * rng.uniform(1, 2, (80, 1, 2))
    )
    classifier = NeuralFormClassifier(epochs=30).fit(loops[:60], ["left", "right"] * 30)
    assert classifier.score(loops[60:], ["left", "right"] * 10) == 1


def test_a_path_of_one_sample_is_named_and_left_out_with_its_label(rng):
    paths, values = list(rng.normal(size=(12, 6, 2))), list(range(12))
    regressor = NeuralFormRegressor(**TINY)
    with pytest.warns(UserWarning, match="Row 0 is left out"):
        found = regressor.fit([paths[0][:1], *paths], [99, *values]).predict(paths)
    assert np.array_equal(found, regressor.fit(np.array(paths), values).predict(paths))
