"""A model reads new data as it read its training data, and results stay with their rows."""

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem import AllChem

from cochains import data, models
from cochains.data._source import MoleculeReading
from cochains.estimators import NeuralFormClassifier
from cochains.models._inputs import as_dataset

SMILES = ["C" * length + ending for length in range(1, 5) for ending in ("O", "N", "Cl")]
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 {}\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n"


def write_sdf(path, drawn=()):
    with Chem.SDWriter(str(path)) as writer:
        for row, smiles in enumerate(SMILES):
            molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
            if row not in drawn:
                AllChem.EmbedMolecule(molecule, randomSeed=7)
            molecule.SetProp("y", str(row % 2))
            writer.write(molecule)
    return path


def trained_on(dataset, folder):
    model = models.train(dataset, options=models.Options(epochs=1))
    model.save(folder)
    return models.load(folder)


@pytest.mark.parametrize("conformers", [False, True])
def test_predictions_use_the_positions_that_training_used(tmp_path, conformers):
    path = write_sdf(tmp_path / "a.sdf")
    same, other = (data.read_dataset(path, conformers=c) for c in (conformers, not conformers))
    model = trained_on(same, tmp_path / "model")
    assert np.array_equal(model.predict(path), model.predict(same))
    assert not np.allclose(model.predict(path), model.predict(other))


def test_conformers_stand_in_for_a_files_positions_only_if_asked(tmp_path):
    model = trained_on(data.read_dataset(write_sdf(tmp_path / "a.sdf")), tmp_path / "model")
    with pytest.raises(ValueError, match="trained on positions from a file"):
        model.predict(SMILES)
    (computed := data.from_smiles(SMILES, conformers=True)).save(tmp_path / "packed")
    np.testing.assert_allclose(model.predict(tmp_path / "packed"), model.predict(computed))
    mixed = write_sdf(tmp_path / "mixed.sdf", drawn=[9])
    assert np.flatnonzero(np.isnan(model.predict(mixed))).tolist() == [9]
    assert "2-D drawing" in model.refusals(mixed)[9]


def test_drawings_are_read_like_their_smiles(tmp_path, model_folder):
    path = write_sdf(tmp_path / "a.sdf", drawn=range(1, 12))
    with pytest.warns(UserWarning, match="11 of the 12 .* no positions"):
        drawings = data.read_dataset(path)
    assert not drawings.embedded
    assert np.array_equal(drawings.meshes.points, data.from_smiles(SMILES).meshes.points)
    model = models.load(model_folder)
    np.testing.assert_allclose(model.predict(path), model.predict(SMILES), atol=1e-6)


def test_a_drawing_among_3d_records_gets_no_made_up_positions(tmp_path):
    path = write_sdf(tmp_path / "mixed.sdf", drawn=[11])
    mixed, given = data.read_dataset(path), data.read_dataset(write_sdf(tmp_path / "solid.sdf"))
    assert list(mixed.skipped) == [11]
    assert np.array_equal(mixed.meshes.points, given[:11].meshes.points)
    assert len(data.read_dataset(path, conformers=True)) == 12


def test_a_model_remembers_its_column_of_smiles(tmp_path):
    rows = [("CC", smiles, row % 2) for row, smiles in enumerate(SMILES)]
    data.write_table(path := tmp_path / "a.csv", ["smiles", "parent", "y"], rows)
    model = trained_on(data.read_dataset(path, smiles="parent"), tmp_path / "model")
    assert np.array_equal(model.predict(path), model.predict(SMILES))
    assert model.read(path, smiles="smiles").smiles_column == "smiles"
    data.write_table(path, ["smiles", "parent"], [["CCO", "lot 7"]])
    assert model.read(path).smiles_column == "smiles"


@pytest.mark.parametrize("command", ["predict", "embed"])
@pytest.mark.parametrize("names", [["a", "b"], []])
def test_an_input_with_no_readable_row_is_written_out(
    predict, model_folder, tmp_path, command, names
):
    data.write_table(tmp_path / "a.csv", ["name", "smiles"], [[name, "C1C"] for name in names])
    rows = predict(model_folder, tmp_path / "a.csv", command=command)
    assert [row["name"] for row in rows] == names
    assert all(row["error"] == "'C1C' is not valid SMILES" for row in rows)
    assert not any(cell for row in rows for cell in list(row.values())[2:-1])


def test_unreadable_molecules_alone_give_nan_but_train_nothing(tmp_path, cli):
    filled = data.from_smiles(["C1CC1" + s for s in SMILES], conformers=True, rings=True)
    labelled = NeuralFormClassifier(epochs=1).fit(filled, [0, 1] * 6).model_
    assert np.isnan(labelled.predict(["C1C", ""])).tolist() == [[True], [True]]
    (path := tmp_path / "a.csv").write_text("smiles,y\nC1C,0\nxx,1\n")
    assert "got none in 2 rows" in cli("train", path, "--out", tmp_path / "m")[2]
    assert "row 1: 'xx' is not valid SMILES" in cli("info", path)[1]


def test_results_stay_with_their_rows_in_a_shuffled_part(predict, model_folder, tmp_path):
    whole = data.from_smiles(["CCO", "C1C", "CCN", "CCCl"])
    whole[[2, 0]].save(tmp_path / "part")
    rows = predict(model_folder, tmp_path / "part")
    expected = models.load(model_folder).predict(["CCO", "CCCl"])[:, 0]
    found = [float(rows[row]["probability_active"]) for row in (0, 3)]
    assert found == pytest.approx(expected, abs=1e-6)
    assert (rows[2]["probability_active"], rows[2]["error"]) == ("", "not in the data set")


def test_a_table_is_not_mistaken_for_its_headings(model_folder, tmp_path):
    model = models.load(model_folder)
    assert np.array_equal(model.predict(np.array(SMILES)[:, None]), model.predict(SMILES))
    with pytest.raises(ValueError, match="one column"):
        model.predict(np.array([SMILES]))
    with pytest.raises(TypeError, match="got dict"):
        model.predict({"smiles": SMILES})
    (tmp_path / "a.sdf").touch()
    with pytest.raises(ValueError, match="is empty"):
        model.predict(tmp_path / "a.sdf")


def test_an_estimator_gives_one_row_for_each_member_of_a_data_set():
    dataset = data.from_smiles(["C1C", *SMILES])
    classifier = NeuralFormClassifier(epochs=1, random_state=np.random.RandomState(0))
    classifier.fit(dataset, [0, 1] * 6)
    assert np.array_equal(classifier.predict_proba(dataset), classifier.predict_proba(SMILES))
    with pytest.raises(ValueError, match=r"two classes in y, got \[1\]"):
        classifier.fit(dataset, [1] * 12)


@pytest.mark.parametrize("layout", ["{part}/{label}", "{label}/{part}"])
def test_folders_called_train_and_test_are_no_classes(tmp_path, layout):
    for part in ("train", "Test"):
        for label in ("flat", "tall"):
            (folder := tmp_path / layout.format(part=part, label=label)).mkdir(parents=True)
            (folder / f"{label}.obj").write_text(TETRAHEDRON.format(1))
    table = data.read_dataset(tmp_path).table
    assert table["label"] == [file[-8:-4] for file in table["file"]]


def test_a_shape_that_float32_would_blur_keeps_its_digits(tmp_path):
    (tmp_path / "a.obj").write_text("v 5000000.1 0 0\nv 5000001.2 0 0\nv 5000000 1 0\nf 1 2 3\n")
    (tmp_path / "b.obj").write_text(TETRAHEDRON.format(1e300))
    dataset = data.read_dataset(tmp_path)
    assert dataset.meshes.points[:, 0].tolist() == [5000000.1, 5000001.2, 5000000]
    assert "too large" in dataset.skipped[1]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_mesh_model_names_its_positive_class_and_what_it_cannot_do(cli, train, predict, tmp_path):
    for label, height in (("flat", 0.1), ("tall", 2)):
        (tmp_path / "shapes" / label).mkdir(parents=True)
        for number in range(4):
            text = TETRAHEDRON.format(height + number / 50)
            (tmp_path / "shapes" / label / f"{number}.obj").write_text(text)
    report, folder = train(tmp_path / "shapes", "--epochs", 1, "--preset", "neighbourhood")
    assert report["classes"] == [["flat", "tall"]]
    assert "of 'tall'" in cli("predict", folder, tmp_path / "shapes", "--out", tmp_path / "p")[1]
    for text, reason in (("junk", "Cannot read"), (TETRAHEDRON.format(1e30), "check its units")):
        (tmp_path / "new.obj").write_text(text)
        (row,) = predict(folder, tmp_path / "new.obj")
        assert (row["predicted_label"], reason in row["error"]) == ("", True)


@pytest.mark.parametrize(
    "classes",
    [
        ("non-inhibitor", "inhibitor"),
        ("decoy", "inducer"),
        ("unstable", "stable"),
        ("no hit", "hit"),
    ],
)
def test_the_positive_class_comes_last(tmp_path, classes):
    data.write_table(tmp_path / "a.csv", ["smiles", "y"], zip(SMILES, classes * 6, strict=True))
    assert data.select_targets(data.read_dataset(tmp_path / "a.csv")).classes == (classes,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("--target", "smiles"), "another text in every row"), (("--folds", 3), "--split kfold")],
)
def test_a_senseless_request_is_refused(cli, tmp_path, arguments, message):
    data.write_table(tmp_path / "a.csv", ["smiles", "y"], zip(SMILES, [0, 1] * 6, strict=True))
    assert message in cli("train", tmp_path / "a.csv", "--out", tmp_path / "m", *arguments)[2]


def test_a_frame_of_edges_is_a_network_with_its_blanks():
    frame = {"Source": [1, 2, 3], "target": [2, 3, 1], "flow": [0.5, None, 2]}
    edges = as_dataset(frame, MoleculeReading())
    assert (edges.kind, edges.table["flow"]) == ("networks", ["0.5", "", "2"])


def test_the_data_may_follow_the_inputs(cli, molecules, tmp_path):
    errors = cli("train", "--inputs", "size", "heat", molecules, "--out", tmp_path / "model")[2]
    assert "no column 'heat'" in errors
    assert "Expected DATA" in cli("train", "--inputs", "size", "--out", tmp_path / "model")[2]
