"""A model folder as a module: it predicts as the model does, trains on, and is saved again."""

import pickle

import equinox as eqx
import jax
import numpy as np
import pytest
import scipy.special
import torch

import cochains as cc
from cochains import data, models
from cochains.backends import jax as ccj
from cochains.backends import torch as cct
from cochains.estimators import NeuralFormRegressor

NEW = ["CCO", "NCCCl", "c1ccccc1O"]


def trained(molecules, folder, target, task=None, **options):
    options = models.Options(epochs=1, preset="paper", **options)
    model = models.train(data.read_dataset(molecules), target=target, task=task, options=options)
    model.save(folder)
    return model


@pytest.mark.parametrize("ensemble", [None, 2])
@pytest.mark.parametrize(
    ("target", "task", "decoded"),
    [
        ("size", "regression", np.asarray),
        ("active", None, scipy.special.expit),
        ("size", "multiclass", lambda logits: scipy.special.softmax(logits, axis=1)),
    ],
)
def test_it_gives_the_models_predictions(molecules, tmp_path, target, task, decoded, ensemble):
    model = trained(molecules, tmp_path / "model", target, task, ensemble=ensemble)
    loaded = pickle.loads(pickle.dumps(cct.Predictor.load(tmp_path / "model")))
    found = loaded(cct.as_mesh(model.meshes(NEW))).detach().numpy()
    np.testing.assert_allclose(decoded(found), model.predict(NEW), rtol=1e-4)
    names = [name for name, _ in loaded.named_parameters() if not name.startswith("member")]
    assert names == sorted(names)


def test_rows_that_the_model_refuses_get_no_number_here_either(molecules, tmp_path):
    model, new = trained(molecules, tmp_path / "model", "size"), ["CCO", "Br[Pt]Br", "CCN"]
    with pytest.warns(UserWarning, match="never had the element"):
        expected = model.predict(new)
    meshes = model.meshes(new)
    found = cct.Predictor.load(tmp_path / "model")(cct.as_mesh(meshes)).detach()
    np.testing.assert_allclose(found, expected, rtol=1e-4)
    twin, state = ccj.Predictor.load(tmp_path / "model")
    padded = ccj.Buckets(meshes[:1], batch_size=4).pad(meshes)[0]
    found = eqx.filter_jit(twin)(ccj.as_mesh(padded), state)[0]
    np.testing.assert_allclose(found[:3], expected, rtol=1e-4)


def test_it_trains_on_and_is_saved_in_both_backends(molecules, tmp_path):
    model = trained(molecules, tmp_path / "model", "size", ensemble=2)
    meshes, loaded = model.meshes(NEW), cct.Predictor.load(tmp_path / "model").train()
    optimiser = torch.optim.SGD(loaded.parameters(), 0.01)
    loaded(cct.as_mesh(meshes)).mean().backward()
    optimiser.step()
    with pytest.raises(FileExistsError):
        loaded.save(tmp_path / "model")
    loaded.save(tmp_path / "tuned")
    expected = loaded.eval()(cct.as_mesh(meshes)).detach().numpy()
    assert np.abs(expected - model.predict(NEW)).min() > 1e-2
    np.testing.assert_allclose(models.load(tmp_path / "tuned").predict(NEW), expected, rtol=1e-4)

    twin, state = ccj.Predictor.load(tmp_path / "tuned")
    training = eqx.filter_jit(eqx.nn.inference_mode(twin, False))
    state = training(ccj.as_mesh(meshes), state, key=jax.random.key(0))[1]
    twin.save(tmp_path / "tuned", state, overwrite=True)
    expected = eqx.filter_jit(twin)(ccj.as_mesh(meshes), state)[0]
    np.testing.assert_allclose(models.load(tmp_path / "tuned").predict(NEW), expected, rtol=1e-4)


def test_it_refuses_other_coordinates_and_a_new_one_has_no_folder(molecules, tmp_path):
    meshes = trained(molecules, tmp_path / "model", "size").meshes(NEW)
    with pytest.raises(ValueError, match=r"Model\.meshes"):
        cct.Predictor.load(tmp_path / "model")(
            cct.as_mesh(meshes.with_points(meshes.points[:, :3]))
        )
    with pytest.raises(ValueError, match="Only a predictor from `load`"):
        cct.Predictor(3, 1, 1).save(tmp_path / "new")


def test_raw_meshes_of_the_right_dimension_are_taken_only_where_they_are_right(tmp_path, rng):
    near = cc.io.from_paths(rng.normal(size=(12, 5, 2)))
    for name, meshes in {"near": near, "far": near.with_points(near.points + 1e4)}.items():
        model = NeuralFormRegressor(preset="paper", epochs=1).fit(meshes, range(12)).model_
        model.save(tmp_path / name)
        loaded = cct.Predictor.load(tmp_path / name).requires_grad_(False)
        own = meshes if name == "near" else model.meshes(meshes)
        np.testing.assert_allclose(loaded(cct.as_mesh(own)), model.predict(meshes), rtol=1e-4)
    with pytest.raises(ValueError, match="own coordinates"):
        loaded(cct.as_mesh(meshes))


def test_weights_that_have_diverged_replace_no_model(molecules, tmp_path):
    expected = trained(molecules, tmp_path / "model", "size").predict(NEW)
    loaded = cct.Predictor.load(tmp_path / "model").requires_grad_(False)
    next(loaded.parameters()).fill_(np.nan)
    with pytest.raises(ValueError, match="NaN"):
        loaded.save(tmp_path / "model", overwrite=True)
    np.testing.assert_array_equal(models.load(tmp_path / "model").predict(NEW), expected)
