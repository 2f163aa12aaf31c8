import json

import numpy as np
import pytest
import safetensors.numpy
from sklearn.metrics import roc_auc_score

from cochains import data, models
from cochains._nn.metrics import OF_CLASSES
from cochains.models import _inputs
from cochains.models._presets import neighbourhood


def weights_in(folder):
    return safetensors.numpy.load_file(folder / "weights.safetensors")


def test_the_report_has_the_promised_fields(train, molecules):
    report, folder = train(molecules, "--target", "active", "--epochs", 20)
    assert (report["rows_read"], report["rows_skipped"]) == (106, 1)
    assert [entry["row"] for entry in report["skipped"]] == [1]
    assert report["test"] == pytest.approx(dict.fromkeys(OF_CLASSES, 1))
    stored = [array.size for name, array in weights_in(folder).items() if "statistics" not in name]
    assert report["parameters"] == sum(stored) <= 100_000
    assert report["seconds"] > report["train_seconds"] > 0


def test_the_paper_preset_is_the_published_network(train, molecules):
    report, folder = train(molecules, "--target", "active", "--preset", "paper", "--epochs", 1)
    shapes = {n: w.shape for n, w in weights_in(folder).items() if n.endswith("/weight")}
    form = [shapes[f"weights/encoder/form0/{layer}/weight"] for layer in range(3)]
    head = [shapes[f"weights/head/{layer}/weight"] for layer in range(3)]
    assert (form, head) == ([(64, 9), (32, 64), (90, 32)], [(64, 10), (32, 64), (1, 32)])
    assert report["parameters"] == 8527


def test_multi_class_labels_come_back_as_written(train, predict, molecules):
    _, folder = train(molecules, "--target", "family", "--epochs", 25)
    rows = [row for row in predict(folder, molecules) if not row["error"]]
    assert [row["predicted_family"] for row in rows] == [row["family"] for row in rows]
    chances = [float(rows[0][f"probability_{name}"]) for name in ("alcohol", "amine", "chloride")]
    assert sum(chances) == pytest.approx(1)


def test_regression_is_in_the_targets_units(train, predict, molecules):
    report, folder = train(molecules, "--target", "size", "--epochs", 50)
    rows = [row for row in predict(folder, molecules) if not row["error"]]
    errors = [float(row["predicted_size"]) - float(row["size"]) for row in rows]
    assert report["test"]["rmse"] < 7
    assert np.sqrt(np.mean(np.square(errors))) < 7


def test_test_scores_of_several_tasks_leave_missing_labels_out(train, predict, molecules, tmp_path):
    parts = np.array(["train", "valid", "train", "test", "train"])[np.arange(106) % 5]
    split = tmp_path / "split.csv"
    split.write_text("row,part\n" + "".join(f"{row},{part}\n" for row, part in enumerate(parts)))
    arguments = "--target", "active", "--target", "ring", "--split", split, "--preset", "paper"
    report, folder = train(molecules, *arguments, "--epochs", 2)
    rows = np.array(predict(folder, molecules))[parts == "test"]
    areas, rights = [], []
    for name, positive in (("active", "yes"), ("ring", "1")):
        known = [row for row in rows if row[name]]
        scores = [float(row[f"probability_{name}"]) for row in known]
        areas.append(roc_auc_score([row[name] == positive for row in known], scores))
        rights.append(np.mean([row[name] == row[f"predicted_{name}"] for row in known]))
    assert report["test"]["auroc"] == pytest.approx(np.mean(areas))
    assert report["test"]["accuracy"] == pytest.approx(np.mean(rights))
    assert [own["auroc"] for own in report["by_target"]["test"].values()] == pytest.approx(areas)
    assert 0 < np.mean(areas) < 1


def test_test_labels_have_no_say_in_the_model(train, molecules, tmp_path):
    split, flipped = tmp_path / "split.csv", tmp_path / "flipped.csv"
    parts = ["test"] * 20 + ["valid"] * 20 + ["train"] * 66
    split.write_text("row,part\n" + "".join(f"{row},{part}\n" for row, part in enumerate(parts)))
    lines = molecules.read_text().splitlines(keepends=True)
    lines[1:21] = [line.replace(",no,", ",yes,") for line in lines[1:21]]
    flipped.write_text("".join(lines))
    arguments = "--target", "active", "--split", split, "--epochs", 4
    (_, first), (report, second) = train(molecules, *arguments), train(flipped, *arguments, out="b")
    np.testing.assert_equal(weights_in(first), weights_in(second))
    assert report["test"]["auroc"] is None


def test_the_seed_decides_the_model(train, molecules):
    arguments = molecules, "--target", "active", "--epochs", 2, "--seed"
    folders = [
        train(*arguments, seed, out=out)[1] for out, seed in zip("abc", (1, 1, 2), strict=True)
    ]
    first, again, other = ((folder / "weights.safetensors").read_bytes() for folder in folders)
    assert first == again != other


def test_training_stops_early_and_keeps_the_best_epoch(train, molecules):
    arguments = "--target", "size", "--preset", "paper", "--patience", 2, "--learning-rate", 0.05
    report, folder = train(molecules, *arguments)
    fold = json.loads((folder / "report.json").read_text())["folds"][0]
    curve = fold["curves"]["valid"]
    assert len(curve) == fold["best_epoch"] + 2 < 100
    # At three steps an epoch, the first sixteen are too early to be kept.
    assert fold["best_epoch"] > 16
    assert report["valid"]["rmse"] == min(curve[16:]) == curve[fold["best_epoch"] - 1]


def test_folds_are_averaged_and_the_best_on_validation_is_kept(train, molecules):
    report, _ = train(
        molecules, "--target", "size", "--split", "kfold", "--folds", 3, "--epochs", 2
    )
    valid, test = ([fold[part]["rmse"] for fold in report["folds"]] for part in ("valid", "test"))
    assert (report["test"]["rmse"], report["kept_fold"]) == (np.mean(test), np.argmin(valid))
    assert sum(fold["sizes"]["test"] for fold in report["folds"]) == 105


@pytest.mark.parametrize(
    "arguments",
    [
        ("--split", "scaffold"),
        ("--rings",),
        ("--rings", "--degree", 2, "--readout", "gram", "--channels", 3),
        ("--conformers", "--preset", "paper"),
        ("--model", "ect"),
        ("--model", "ect", "--fixed-directions"),
    ],
    ids=str,
)
def test_options_are_stored_so_that_predict_repeats_the_score(train, molecules, arguments):
    report, folder = train(molecules, "--target", "size", "--epochs", 2, *arguments)
    dataset = data.read_dataset(molecules)
    targets = data.select_targets(dataset, "size")
    test = data.split_dataset(dataset, targets, "scaffold" if "--split" in arguments else "random")
    errors = models.load(folder).predict(molecules)[dataset.rows] - targets.values
    assert np.abs(errors[test[0].test]).mean() == pytest.approx(report["test"]["mae"], 1e-5)
    assert np.sqrt(np.mean(errors[test[0].test] ** 2)) == pytest.approx(
        report["test"]["rmse"], 1e-5
    )


def test_drawing_fewer_negatives_keeps_probabilities_calibrated(tmp_path, monkeypatch):
    monkeypatch.setattr(neighbourhood, "LARGE_DATA", 100)
    path = tmp_path / "rare.csv"
    pairs = (f"CC,{int(row % 50 == 0)}\nCO,{int(row % 10 == 0)}\n" for row in range(2000))
    path.write_text("smiles,y\n" + "".join(pairs))
    parts = enumerate(["train"] * 3200 + ["valid"] * 400 + ["test"] * 400)
    data.write_table(split := tmp_path / "parts.csv", ["row", "part"], parts)
    options = models.Options(learning_rate=0.02, preset="neighbourhood")
    with pytest.warns(UserWarning, match="also in another part"):
        model = models.train(data.read_dataset(path), split=split, options=options)
    # Uncorrected, four negatives for each positive would give 0.07 and 0.3.
    assert model.predict(["CC", "CO"])[:, 0] == pytest.approx([0.02, 0.1], rel=0.25)


def test_mapped_data_cut_per_batch_trains_the_same_model(
    cli, train, molecules, tmp_path, monkeypatch
):
    arguments = "--target", "active", "--epochs", 2
    _, kept = train(molecules, *arguments)
    assert cli("pack", molecules, "--out", tmp_path / "packed")[0] == 0
    monkeypatch.setattr(_inputs, "_MOST_KEPT_BYTES", 0)
    np.testing.assert_equal(
        weights_in(train(tmp_path / "packed", *arguments, out="b")[1]), weights_in(kept)
    )


def test_the_paper_preset_shares_equal_bonds_by_itself(train, molecules, monkeypatch):
    from cochains._forms.neural import NetworkForm

    sizes, integrate = [], NetworkForm._integrate

    def spy(self, points, rows, *rule):
        sizes.append(len(rows))
        return integrate(self, points, rows, *rule)

    monkeypatch.setattr(NetworkForm, "_integrate", spy)
    train(molecules, "--target", "active", "--preset", "paper", "--epochs", 1, "--batch-size", 100)
    assert max(sizes) < data.read_dataset(molecules).meshes.complex.count(1) / 10


def test_graphs_and_meshes_train_and_predict(train, predict, tmp_path, rng):
    graphs = tmp_path / "TOY"
    graphs.mkdir()
    edges = [(3 * g + 1 + i, 3 * g + 1 + (i + 1) % 3) for g in range(40) for i in range(2 + g % 2)]
    files = {
        "A": edges,
        "graph_indicator": np.repeat(range(1, 41), 3),
        "graph_labels": [-1, 1] * 20,
    }
    for name, values in (files | {"node_labels": rng.integers(0, 3, 120)}).items():
        np.savetxt(graphs / f"TOY_{name}.txt", values, "%d", ", ")
    for name, height in (("flat", 0.2), ("tall", 3)):
        (tmp_path / "shapes" / name).mkdir(parents=True)
        for number in range(15):
            corners = np.diag([1, 1, height, 0])[:, :3] + rng.normal(0, 0.05, (4, 3)) + number
            lines = [f"v {x} {y} {z}" for x, y, z in corners]
            lines += ["f 1 2 3", "f 4 2 1", "f 4 3 2", "f 4 1 3"]
            (tmp_path / "shapes" / name / f"{number}.obj").write_text("\n".join(lines))
    for source in (graphs, tmp_path / "shapes"):
        flags = "--epochs", 40, "--preset", "neighbourhood"
        _, folder = train(source, *flags, out=f"{source.name}-model")
        rows = predict(folder, source)
        assert [row["predicted_label"] for row in rows] == [row["label"] for row in rows]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "'active', 'family', 'ring', 'size'"),
        (("--target", "activ"), "Did you mean 'active'"),
        (("--target", "active", "--degree", 2), "--rings"),
        (("--target", "active", "--epochs", 0), "epochs to be at least 1"),
        (("--target", "active", "--device", "abacus"), "cannot use the device"),
        (("--target", "active", "--fixed-directions"), "--model ect"),
        (("--target", "active", "--invariance", "intrinsic"), "--invariance intrinsic does not"),
        (("--target", "active", "--invariance", "affine"), "invariance to be one of"),
        (("--target", "active", "--preset", "paths"), "does not take molecules"),
        (("--target", "active", "--split", "given"), "parts of its own"),
        (("--target", "size", "--learning-rate", 1e20), "diverged"),
    ],
)
def test_mistakes_give_one_message_and_write_nothing(cli, molecules, tmp_path, arguments, message):
    status, output, errors = cli("train", molecules, "--out", tmp_path / "model", *arguments)
    assert (status, output, list(tmp_path.iterdir())) == (1, "", [])
    assert message in errors


def test_a_one_class_target_is_refused(cli, tmp_path):
    (tmp_path / "same.csv").write_text("smiles,y\n" + "CC,1\nCO,1\n" * 10)
    status, _, errors = cli(
        "train", tmp_path / "same.csv", "--out", tmp_path / "m", "--target", "y"
    )
    assert status == 1
    assert "'y'" in errors
    assert "class" in errors


def test_nothing_is_overwritten_unasked(cli, train, molecules, tmp_path):
    arguments = molecules, "--target", "active", "--epochs", 1
    _, folder = train(*arguments)
    before = (folder / "weights.safetensors").read_bytes()
    (folder / "notes.txt").write_text("mine")
    assert "--overwrite" in cli("train", *arguments, "--out", folder, "--seed", 1)[2]
    assert (folder / "weights.safetensors").read_bytes() == before
    assert "not a model folder" in cli("train", *arguments, "--out", tmp_path, "--overwrite")[2]
    train(*arguments, "--seed", 1, "--overwrite")
    assert (folder / "weights.safetensors").read_bytes() != before
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_failed_write_leaves_the_old_model_whole(cli, train, molecules, monkeypatch):
    arguments = molecules, "--target", "active", "--epochs", 1
    _, folder = train(*arguments)
    before = {file.name: file.read_bytes() for file in folder.iterdir()}

    def fill_the_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("cochains.models._training.draw_pictures", fill_the_disk)
    assert cli("train", *arguments, "--out", folder, "--seed", 1, "--overwrite")[0] == 1
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == before


def test_the_datas_own_parts_are_kept_or_said_to_be_pooled(cli, molecules, tmp_path):
    header, *lines = molecules.read_text().splitlines()
    parts = [f"{line},{'test' if row >= 86 else 'train'}" for row, line in enumerate(lines)]
    (path := tmp_path / "parts.csv").write_text("\n".join([f"{header},split", *parts]))
    command = "train", path, "--target=active", "--epochs=1", "--json", "--out"
    _, output, errors = cli(*command, tmp_path / "a")
    report = json.loads(output)
    assert (report["folds"][0]["sizes"]["test"], report["test_rows_pooled"]) == (20, 0)
    assert (report["split"], report["invariance"], "pooled" in errors) == ("given", "none", False)
    _, output, errors = cli(*command, tmp_path / "b", "--split", "random")
    assert f"{json.loads(output)['test_rows_pooled']} of its rows are pooled" in errors
    assert "leave out --split" in errors
    _, output, _ = cli(*command, tmp_path / "c", "--test", molecules)
    assert json.loads(output)["folds"][0]["sizes"] == {"train": 77, "valid": 8, "test": 105}
