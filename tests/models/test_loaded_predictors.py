"""A model folder as a module: it predicts as the model does, trains on, and is saved again."""

import pickle

import numpy as np
import pytest
import scipy.special

from cochains import data, models
from cochains.backends import torch as cct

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


def test_it_refuses_other_coordinates_and_a_new_one_has_no_folder(molecules, tmp_path):
    meshes = trained(molecules, tmp_path / "model", "size").meshes(NEW)
    with pytest.raises(ValueError, match=r"Model\.meshes"):
        cct.Predictor.load(tmp_path / "model")(
            cct.as_mesh(meshes.with_points(meshes.points[:, :3]))
        )
