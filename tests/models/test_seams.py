"""A recipe, an encoder, a head and a preset are one new file each, and nothing else changes."""

import dataclasses
import importlib
import sys
import textwrap

import numpy as np
import pytest

import cochains as cc
from cochains import data, models
from cochains.data._source import MoleculeReading
from cochains.models._backends import engine_for
from cochains.models._fitting import Fit, Progress
from cochains.models._inputs import as_dataset
from cochains.models._preset import Schedule, preset_for
from cochains.models._training import fitted_model

IMPORTS = """
from dataclasses import dataclass
import numpy as np
import cochains as cc
from cochains._nn.interfaces import *
"""
FILES = {
    "_nn.recipes.toy": """
        @dataclass(frozen=True)
        class Scaled(Recipe):
            kind = "meshes"
            unit: float = 1.0

            def fitted(self, sample):
                return Scaled(float(sample.meshes.points.std()))

            def __call__(self, dataset):
                return dataset.meshes.with_points(dataset.meshes.points / self.unit)
        """,
    "_nn.encoders.toy": """
        @dataclass(frozen=True)
        class EdgeVectors(Encoder):
            ambient_dim: int
            width: int

            def initial(self, rng):
                return {"mix": rng.normal(size=(self.ambient_dim, self.width)).astype("f4")}

            def __call__(self, weights, meshes, noise=None):
                return cc.d(cc.Cochain(meshes, 0, meshes.points @ weights["mix"])).values ** 2
        """,
    "_nn.heads.toy": """
        @dataclass(frozen=True)
        class OnEdges(Head):
            degree = 1
            outputs: int

            def initial(self, width, rng):
                weight = np.full((width, self.outputs), 0.1, "f4")
                return {"weight": weight, "bias": weight[:1] * 0}, {}

            def __call__(self, weights, features, noise=None):
                return features @ weights["weight"] + weights["bias"]
        """,
    "models._presets.toy": """
        from cochains._nn.encoders.toy import EdgeVectors
        from cochains._nn.heads.toy import OnEdges
        from cochains._nn.network import Network
        from cochains._nn.recipes.toy import Scaled
        from cochains.models._preset import Preset, Schedule

        class Toy(Preset):
            kinds, invariances = ("meshes",), ("rigid",)

            def recipe(self):
                return Scaled()

            def network(self, sample, outputs):
                return Network(EdgeVectors(sample.ambient_dim, 4), OnEdges(outputs.width))

            def schedule(self, members):
                return Schedule(8, None, 3, 0.05, passes=6, anneal=True, clip=1, refit=0.25)
        """,
}


@pytest.fixture
def new_files(tmp_path, monkeypatch):
    for name, source in FILES.items():
        package = importlib.import_module(f"cochains.{name.removesuffix('.toy')}")
        (folder := tmp_path / name).mkdir()
        (folder / "toy.py").write_text(IMPORTS + textwrap.dedent(source))
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    yield
    for name in FILES:
        sys.modules.pop(f"cochains.{name}", None)


@pytest.fixture
def polylines(rng):
    """Members of unequal size, whose edges are labelled with their squared lengths."""
    sizes = rng.integers(2, 6, 20)
    lines = [cc.Mesh(np.c_[: n - 1, 1:n], rng.normal(size=(n, 2))) for n in sizes]
    dataset = as_dataset(lines, MoleculeReading())
    ends = dataset.meshes.points[dataset.meshes.complex.simplices(1)]
    squares = (np.diff(ends, axis=1) ** 2).sum(axis=2)
    return dataset, data.Targets(("square",), "regression", None, squares, degree=1)


def test_four_new_files_train_save_and_predict(new_files, polylines, tmp_path):
    dataset, targets = polylines
    model = fitted_model(dataset, targets, models.Options(preset="toy", epochs=25), "torch", "cpu")
    model.save(tmp_path / "model")
    loaded = models.load(tmp_path / "model")
    assert loaded.invariance == "rigid"
    for backend in ("numpy", "jax"):
        found = loaded.predict(dataset, backend=backend)
        assert list(map(len, found)) == np.bincount(dataset.meshes.complex.owners(1)).tolist()
        np.testing.assert_allclose(np.concatenate(found), targets.values, rtol=0.01, atol=0.01)


def test_labels_on_simplices_take_the_same_steps_on_two_devices(new_files, polylines):
    dataset = polylines[0]
    preset = preset_for(models.Options(preset="toy", epochs=1, batch_size=2), *polylines)
    states = []
    # Three members make steps of two and of one, which leaves a device empty.
    for backend in ("torch", "jax"):
        fit = Fit(engine_for(backend, "cpu"), preset, dataset, np.arange(3), np.arange(4, 8))
        list(fit.epochs(progress := Progress()))
        states.append(progress.state)
    for name, array in states[0].items():
        np.testing.assert_allclose(states[1][name], array, rtol=1e-3, atol=1e-5, err_msg=name)


def test_validation_labels_enter_only_after_their_last_score(new_files, polylines):
    dataset, targets = polylines
    is_valid = dataset.meshes.complex.owners(1)[:, None] >= 15
    shifted = dataclasses.replace(targets, values=targets.values + np.float32(5) * is_valid)
    runs = []
    for labels in (targets, shifted):
        preset = preset_for(models.Options(preset="toy"), dataset, labels)
        fit = Fit(engine_for("torch", "cpu"), preset, dataset, np.arange(15), np.arange(15, 20))
        list(fit.epochs(progress := Progress()))
        runs.append(progress)
    clean, other = runs
    assert clean.losses[:6] == other.losses[:6]
    assert other.losses[6] > 2 * clean.losses[6]
    assert (len(other.scores), other.best_epoch) == (6, 8)
    assert other.held_out[0]["rmse"] == other.scores[-1] == pytest.approx(5, abs=0.1)


def test_the_rate_rises_falls_and_does_so_again_for_refitting():
    schedule = Schedule(12, None, 1, 1.0, anneal=True, warmup=0.25, refit=1 / 3)
    paces = [schedule.pace(epochs) for epochs in (0, 1, 4, 8, 8.5, 10, 12)]
    rising = (1 + np.cos(np.pi / 8)) / 4
    assert paces == pytest.approx([0, rising, 0.5, 0, rising, 0.5, 0])


def test_a_model_for_members_refuses_labels_on_simplices(polylines):
    with pytest.raises(ValueError, match="cannot learn labels of 1-simplices"):
        fitted_model(*polylines, models.Options(preset="paper"), "torch", "cpu")
