"""What a release wrote still opens and predicts the same. Never regenerate these files."""

import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors
import torch

from cochains import data, models
from cochains._cli import main
from cochains._migrations import aliases
from cochains._migrations.checkpoints import probing
from cochains._migrations.models import upgraded_model
from cochains.models._preset import preset_for

V1, V2, V3 = (Path(__file__).parent / name for name in ("v1", "v2", "v3"))


@pytest.mark.parametrize(
    ("model", "source"),
    [
        ("default", "molecules.csv"),
        ("default", "packed"),
        ("paper", "molecules.csv"),
        ("graphs", "TOY"),
        ("ect", "TOY"),
    ],
)
def test_version_1_models_predict_what_they_did(model, source):
    expected = np.loadtxt(V1 / f"{model}.expected.txt", ndmin=2)
    np.testing.assert_allclose(models.load(V1 / model).predict(V1 / source), expected, atol=1e-5)


def test_a_version_1_packed_data_set_opens_whole():
    packed, fresh = data.load_dataset(V1 / "packed"), data.read_dataset(V1 / "molecules.csv")
    assert packed.meshes.complex == fresh.meshes.complex
    assert np.array_equal(packed.vertex_labels, fresh.vertex_labels)
    assert (packed.table["polar"], list(packed.skipped)) == (fresh.table["polar"], [2])


@pytest.mark.parametrize(
    ("model", "source"),
    [
        ("shapes", "egg.obj"),
        ("parts", "egg.obj"),
        ("creases", "egg.obj"),
        ("paths", "loops.ts"),
        ("molecules", "../v1/molecules.csv"),
        ("ensemble", "assay.csv"),
        ("space", "atoms.xyz"),
    ],
)
def test_version_2_models_predict_what_they_did(model, source):
    expected = np.loadtxt(V2 / f"{model}.expected.txt", ndmin=2)
    np.testing.assert_allclose(
        np.vstack(models.load(V2 / model).predict(V2 / source)), expected, atol=1e-4
    )


def test_a_version_2_model_of_sums_covers_the_elements_that_it_counted():
    config = json.loads((V2 / "space/config.json").read_text())
    assert upgraded_model(config)["coverage"] == {"labels": []}
    config["head"]["name"] = "sums"
    assert upgraded_model(config)["coverage"] == {"labels": [1, 6, 7, 8]}


def test_a_version_2_ensemble_keeps_its_calibration():
    assert (models.load(V2 / "ensemble").distance(V2 / "assay.csv") >= 0).any()


def test_a_version_2_packed_data_set_opens_with_its_labels_and_modes(monkeypatch):
    monkeypatch.setattr("cochains._hodge.heat.slowest_modes", None)
    packed = data.load_dataset(V2 / "packed")
    assert data.select_targets(packed).classes == (("3", "7"),)
    found = models.load(V2 / "parts").predict(packed)[0]
    np.testing.assert_allclose(found, np.loadtxt(V2 / "parts.expected.txt", ndmin=2), atol=1e-4)


@pytest.mark.parametrize(
    ("model", "source"),
    [
        ("flows", "edges.csv"),
        ("paths", "../v2/loops.ts"),
        ("steps", "steps.csv"),
        ("values", "hill.ply"),
        ("ensemble", "../v2/assay.csv"),
    ],
)
def test_version_3_models_predict_what_they_did(model, source):
    expected = np.loadtxt(V3 / f"{model}.expected.txt", ndmin=2)
    found = np.vstack(models.load(V3 / model).predict(V3 / source))
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_a_version_3_solution_keeps_its_regions_and_curved_cells():
    potential = pickle.loads((V3 / "solution.pickle").read_bytes())
    assert (potential.mesh.order, "foam" in potential.mesh.regions) == (2, True)
    np.testing.assert_allclose(potential([0, 2.0, 0]), 1 - np.log(2) / np.log(3), atol=2e-3)


@pytest.mark.parametrize("version", [V1, V2, V3], ids=["1", "2", "3"])
def test_a_checkpoint_resumes(tmp_path, version):
    checkpoint = shutil.copy(version / "run.checkpoint.safetensors", tmp_path)
    with safetensors.safe_open(checkpoint, "numpy") as file:
        (stored_loss,) = json.loads(file.metadata()["checkpoint"])["progress"]["losses"]
    options = "--task", "multiclass", "--preset", "paper", "--channels", "1", "--epochs", "2"
    assert (
        main(["train", str(V1 / "TOY"), *options, "--out", str(tmp_path / "run"), "--resume"]) == 0
    )
    losses = json.loads((tmp_path / "run/report.json").read_text())["folds"][0]["curves"]["loss"]
    assert (len(losses), losses[0]) == (2, stored_loss)


def test_a_resumed_run_on_paths_keeps_the_network_and_schedule_of_version_2():
    dataset, stored = data.read_dataset(V2 / "loops.ts"), models.load(V2 / "paths")._trained
    preset = preset_for(models.Options(channels=2), dataset, data.select_targets(dataset, "label"))
    preset.settings = probing(np.median(np.bincount(dataset.meshes.complex.owners(0))))
    recipe, network = preset.fitted(dataset, np.arange(len(dataset)), stored.outputs)
    assert network == stored.network
    assert (recipe.cells, recipe.detail, recipe.extent) == (32, stored.recipe.detail, ())
    assert [preset.schedule(members).epochs for members in (100, 10**4, 10**5)] == [40, 20, 10]


def test_version_2_pickles_of_derived_forms_give_what_they_did():
    whitney, network = (
        pickle.loads((V2 / f"d_{name}.pickle").read_bytes()) for name in ("whitney", "network")
    )
    np.testing.assert_allclose(whitney([[0.3, 0.4]]), [[198.0]])
    np.testing.assert_allclose(
        network(torch.ones(1, 2)).detach(), [[[-0.0730127, 0.0630384]]], atol=1e-6
    )


@pytest.mark.parametrize("package", aliases._MOVED)
def test_every_name_that_a_released_pickle_may_hold_leads_to_a_class(package):
    for module, names in aliases._MOVED[package].items():
        for name in names:
            assert isinstance(getattr(sys.modules[f"cochains.{module}"], name), type)
