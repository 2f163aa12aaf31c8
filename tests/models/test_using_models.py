import json
import shutil

import numpy as np
import pytest
import scipy.special
import torch

import cochains as cc
from cochains import data, models
from cochains._migrations.versions import versioned
from cochains.backends import torch as cct


def test_the_folder_holds_no_pickle_and_has_pictures(model_folder):
    names = {"config.json", "report.json", "weights.safetensors", "learning_curves.png", "roc.png"}
    assert {file.name for file in model_folder.iterdir()} == names
    assert json.loads((model_folder / "config.json").read_text())["format_version"] == 3


def test_predict_keeps_every_row_and_column(predict, model_folder, tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("name,smiles,error\nethanol,CCO,-1\n=1+1,C1C,b\nwater,O,c\nnone,,d\n")
    rows = predict(model_folder, path)
    assert [row["name"] for row in rows] == ["ethanol", "'=1+1", "water", "none"]
    assert [row["error"] for row in rows] == ["-1", "b", "c", "d"]
    assert [bool(row["error (2)"]) for row in rows] == [False, True, False, True]
    assert [bool(row["probability_active"]) for row in rows] == [True, False, True, False]
    assert (rows[0]["predicted_active"], rows[1]["predicted_active"]) == ("yes", "")


def test_predict_will_not_replace_its_input(cli, model_folder, tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("smiles\nCCO\n")
    assert "input itself" in cli("predict", model_folder, path, "--out", path)[2]
    assert path.read_text() == "smiles\nCCO\n"


def test_a_prediction_depends_on_the_molecule_alone(model_folder):
    model = models.load(model_folder)
    together = model.predict(["OCCc1ccccc1", "C1C", "O", "c1ccc(CCO)cc1"])[:, 0]
    assert np.isnan(together).tolist() == [False, True, False, False]
    assert together[0] == pytest.approx(together[3], abs=1e-6)
    assert together[2] == pytest.approx(model.predict(["O"])[0, 0], abs=1e-6)


def test_embed_writes_what_the_head_sees(predict, model_folder, molecules):
    rows = predict(model_folder, molecules, command="embed")
    features = [float(cell) for name, cell in rows[0].items() if name.startswith("feature_")]
    weights = cct.Predictor.load(model_folder).state_dict()
    hidden = (weights["head/0/weight"] @ torch.tensor(features) + weights["head/0/bias"]).relu()
    chance = (weights["head/1/weight"] @ hidden + weights["head/1/bias"]).sigmoid().item()
    assert chance == pytest.approx(models.load(model_folder).predict(molecules)[0, 0], abs=1e-6)
    assert (len(rows), rows[1]["feature_0"]) == (106, "")


def test_a_bonds_contribution_is_the_effect_of_cutting_it(model_folder):
    model = models.load(model_folder)
    # The two pieces, with the atoms that they had in the whole molecule.
    whole, cut = data.from_smiles(["CCCO"]), data.from_smiles(["CCC.O"])
    cut.vertex_labels[:] = whole.vertex_labels
    logits = scipy.special.logit([model.predict(each)[0, 0] for each in (whole, cut)])
    assert model.bond_contributions("CCCO")[2] == pytest.approx(logits[0] - logits[1], abs=1e-4)
    assert model.bond_contributions("O").shape == (0,)
    # RDKit lists a ring's closing bond last, so the bond to oxygen is the fourth and the first.
    last, first = model.bond_contributions("C1CC1CO"), model.bond_contributions("OCC1CC1")
    np.testing.assert_allclose(last, first[[3, 2, 1, 0, 4]], atol=1e-4)


def test_learned_forms_are_ordinary_forms(model_folder):
    model = models.load(model_folder)
    assert [form.degree for form in model.forms] == [0, 1]
    assert cc.integrate(model.forms[1], model.meshes(["CCO"]), exact_to=1).values.shape[0] == 2
    with pytest.raises(ValueError, match="trained on molecules, but got meshes"):
        model.predict([cc.Mesh([[0]], [[0.0]])])


def edit_config(folder, change, *, signed=True):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    unsigned = {key: value for key, value in config.items() if key != "sha256"}
    text = versioned(unsigned, "model") if signed else json.dumps(config)
    (folder / "config.json").write_text(text)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-20])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: cut_short(f / "weights.safetensors"), "cut short"),
        (lambda f: cut_short(f / "config.json"), "damaged"),
        (lambda f: (f / "config.json").write_text("[]"), "damaged"),
        (lambda f: (f / "weights.safetensors").unlink(), "Expected a model folder"),
        (lambda f: edit_config(f, lambda c: c.update(format_version=4)), "Upgrade"),
        (lambda f: edit_config(f, lambda c: c.pop("outputs")), "lacks 'outputs'"),
        (lambda f: edit_config(f, lambda c: c["head"].update(hidden=[3])), "another network"),
        (lambda f: edit_config(f, lambda c: c["head"].update(name="os")), "head to be one of"),
        (lambda f: edit_config(f, lambda c: c["head"].update(dropout=0.7), signed=False), "sum"),
        (lambda f: edit_config(f, lambda c: c.pop("sha256"), signed=False), "checksum"),
    ],
)
def test_a_damaged_or_newer_folder_is_named(
    cli, model_folder, molecules, tmp_path, damage, message
):
    damage(shutil.copytree(model_folder, tmp_path / "copy"))
    status, _, errors = cli("predict", tmp_path / "copy", molecules, "--out", tmp_path / "out.csv")
    assert status == 1
    assert message in errors


def test_weights_in_fortran_order_survive_saving(model_folder, tmp_path):
    model = models.load(model_folder)
    weights = model._trained.weights
    weights["head/0/weight"] = np.asfortranarray(weights["head/0/weight"])
    model.save(tmp_path / "copy")
    np.testing.assert_equal(models.load(tmp_path / "copy")._trained.weights, weights)


def test_predict_needs_no_framework_and_train_names_its_extra(
    run_without, model_folder, molecules, tmp_path
):
    absent = ["torch", "jax", "sklearn", "sympy", "matplotlib"]
    done = run_without(absent, "predict", model_folder, molecules, "--out", tmp_path / "out.csv")
    assert (done.returncode, len((tmp_path / "out.csv").read_text().splitlines())) == (0, 107)
    done = run_without(absent, "train", molecules, "--target", "active", "--out", tmp_path / "m")
    assert done.returncode == 1
    assert 'pip install ".[torch]"' in done.stderr
    assert "Traceback" not in done.stderr
