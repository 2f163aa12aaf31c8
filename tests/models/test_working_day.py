"""Ensembles, splits, scores, weights, bounds, inputs, fine-tuning and explanations."""

import csv
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from cochains import data, models
from cochains._nn import uncertainty
from cochains.backends.torch import Predictor, as_mesh
from cochains.estimators import NeuralFormClassifier, NeuralFormRegressor
from cochains.models._fitting import Fit

QUICK = "--preset", "neighbourhood", "--channels", 8, "--epochs", 2
# Two molecules, so that a model can do no better than to learn what each should have.
TWO = ["CCO", "CCN"] * 60
STEADY = {"degree": 0, "epochs": 120, "learning_rate": 0.02, "batch_size": 128}


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_calibrated_interval_holds_nine_tenths_of_new_labels(rng):
    def drawn(count):
        spread = rng.uniform(0.1, 1, (count, 2))
        return rng.normal(0, spread, (4, count, 2)), rng.laplace(0, 3 * spread + [0, 5])

    found, (each, labels) = uncertainty.deviation_scales(*drawn(2000)), drawn(20_000)
    is_held = np.abs(each.mean(axis=0) - labels) < 1.645 * uncertainty.deviations(found, each)
    np.testing.assert_allclose(is_held.mean(axis=0), 0.9, atol=0.02)


def test_an_ensemble_averages_its_members_and_says_how_far_to_trust_them(
    train, predict, molecules, tmp_path
):
    report, folder = train(molecules, "--target", "size", "--ensemble", 3, *QUICK)
    model, new = models.load(folder), ["CCO", "Brc1c(C)cc(cc1)P(=O)(I)[Si]([Se])B(F)F"]
    meshes = as_mesh(model.meshes(new))
    each = [Predictor.load(folder, member=n)(meshes).detach().numpy() for n in range(3)]
    np.testing.assert_allclose(model.predict(new), np.mean(each, axis=0), rtol=1e-5)
    assert (report["ensemble"], report["epochs"], np.ptp(each, axis=0).min() > 1e-3) == (3, 6, True)
    with pytest.raises(ValueError, match="`member` below 3"):
        Predictor.load(folder, member=3)

    dataset = data.read_dataset(molecules)
    (split,) = data.split_dataset(dataset, data.select_targets(dataset, "size"))
    rows = np.array(predict(folder, molecules))[dataset.rows]
    distances = np.array([float(row["distance_to_training"]) for row in rows])
    assert (
        distances[split.train].max()
        < 0.01
        < np.median(distances[split.valid])
        == pytest.approx(1, 1e-3)
    )
    assert model.distance(new)[1] > 2
    found = [float(row["uncertainty_size"]) for row in rows]
    np.testing.assert_allclose(
        found, pickle.loads(pickle.dumps(model)).uncertainty(dataset)[dataset.rows, 0], 1e-6
    )


def test_an_ensemble_resumes_between_its_members(cli, train, molecules, tmp_path, monkeypatch):
    arguments = (
        molecules,
        "--target",
        "family",
        "--ensemble",
        2,
        "--split",
        "kfold",
        "--folds",
        2,
        *QUICK,
    )
    expected, unbroken = train(*arguments, "--out-of-fold", tmp_path / "a.csv", out="unbroken")
    run_epoch, calls = Fit._run_epoch, []

    def interrupted(self, done):
        calls.append(done)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return run_epoch(self, done)

    monkeypatch.setattr(Fit, "_run_epoch", interrupted)
    monkeypatch.setattr("cochains.models._folds._SECONDS_BETWEEN_CHECKPOINTS", 0)
    assert cli("train", *arguments, "--out", tmp_path / "model")[0] == 130
    report, resumed = train(*arguments, "--resume", "--out-of-fold", tmp_path / "b.csv")
    assert (len(calls), report["folds"]) == (9, expected["folds"])
    for one, other in (
        (resumed / "weights.safetensors", unbroken / "weights.safetensors"),
        (tmp_path / "a.csv", tmp_path / "b.csv"),
    ):
        assert one.read_bytes() == other.read_bytes()


def test_folds_by_scaffold_give_each_row_one_prediction_out_of_fold(train, molecules, tmp_path):
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    path = tmp_path / "held.csv"
    report, _ = train(
        molecules, "--target=size", "--split=scaffold", "--folds=3", "--out-of-fold", path, *QUICK
    )
    rows = [row for row in rows_of(path) if not row["error"]]
    # The size is nearly a sum over atoms, and only the thiophenes have sulphur.
    assert (len(rows), report["test_rows_refused"]) == (90, 15)
    assert not any("s" in row["smiles"] for row in rows)
    assert len({(MurckoScaffoldSmiles(row["smiles"]), row["fold"]) for row in rows}) == 6
    for number, fold in enumerate(report["folds"]):
        errors = [
            float(r["predicted_size"]) - float(r["size"]) for r in rows if r["fold"] == str(number)
        ]
        assert np.abs(errors).mean() == pytest.approx(fold["test"]["mae"], 1e-5)


@pytest.mark.parametrize("split", ["random", "kfold"])
def test_a_group_is_never_in_two_parts(molecules, split):
    dataset = data.read_dataset(molecules)
    sizes = np.array(dataset.table["size"])[dataset.rows]
    for parts in data.split_dataset(
        dataset, data.select_targets(dataset, "active"), split, group="size"
    ):
        assert sorted(np.concatenate([np.unique(sizes[part]) for part in parts])) == sorted(
            set(sizes)
        )


@pytest.mark.parametrize(
    ("split", "sizes", "expected"),
    [
        ("random", (60, 20, 20), [63, 21, 21]),
        ("random", (0.8, 0, 0.2), [84, 0, 21]),
        ("random", (1, 0, 0), [105, 0, 0]),
        ("scaffold", (5, 2, 0), [75, 30, 0]),
        ("scaffold", (4, 1, 2), [60, 15, 30]),
    ],
)
def test_parts_have_the_chosen_sizes(train, molecules, split, sizes, expected):
    report, _ = train(molecules, "--target=active", "--split", split, "--sizes", *sizes, *QUICK)
    assert list(report["folds"][0]["sizes"].values()) == expected
    assert [bool(report[part]) for part in ("valid", "test")] == [bool(n) for n in expected[1:]]


def test_a_separate_test_file_scores_as_the_stored_model_does(cli, molecules, tmp_path):
    (test := tmp_path / "test.csv").write_text(
        "smiles,active,ring\nOCC,TRUE,0\nC1CCC1CN,false,1\nClCCO,1,ND\n"
    )
    targets = "--target", "active", "--target", "ring"
    _, output, errors = cli(
        "train", molecules, *targets, "--test", test, "--out", tmp_path / "m", "--json", *QUICK
    )
    assert "test row 0, for one, repeats row" in errors
    report, scores = json.loads(output), json.loads(cli("score", tmp_path / "m", test, "--json")[1])
    assert report["folds"][0]["sizes"] == {"train": 95, "valid": 10, "test": 3}
    assert report["test"].items() <= scores.items()
    assert report["by_target"]["test"] == scores["by_target"]
    chances = models.load(tmp_path / "m").predict(test)
    assert scores["by_target"]["ring"]["accuracy"] == np.mean((chances[:2, 1] >= 0.5) == [0, 1])
    assert "  ring: auroc" in cli("score", tmp_path / "m", test)[1]
    assert (tmp_path / "m/roc.png").exists()


def test_isomers_in_two_parts_are_no_repeats(cli, tmp_path):
    hands = [f"{'C' * n}[C{hand}H](N)O,{n}" for n in range(1, 9) for hand in ("@", "@@")]
    (path := tmp_path / "a.csv").write_text("\n".join(["smiles,y", *hands]))
    status, _, errors = cli("train", path, "--task=regression", "--out", tmp_path / "m", *QUICK)
    assert (status, "in another part" in errors) == (0, False)


def test_the_chosen_metric_chooses_the_epoch(train, molecules):
    arguments = (
        "--target=size",
        "--metric=spearman",
        "--preset=paper",
        "--batch-size=2",
        "--epochs=4",
    )
    report, folder = train(molecules, *arguments)
    curves = json.loads((folder / "report.json").read_text())["folds"][0]["curves"]
    assert (curves["metric"], report["valid"]["spearman"]) == ("spearman", max(curves["valid"][1:]))


def test_weights_move_predictions_to_the_weighted_mean():
    values, weights = np.tile([0, 5, 10, 5], 30), np.tile([1, 1, 4, 1], 30)
    found = NeuralFormRegressor(**STEADY).fit(TWO, values, weights).predict(TWO[:2])
    np.testing.assert_allclose(found, [8, 5], atol=0.8)


@pytest.mark.parametrize(
    ("choice", "expected"), [(None, 0.2), ("balanced", 0.5), ({"a": 1, "b": 16}, 0.8)]
)
def test_class_weights_shift_the_odds(choice, expected):
    classifier = NeuralFormClassifier(class_weight=choice, **STEADY)
    # Each molecule has the same labels. With one alone, batch norm would see only dropout's noise.
    molecules = ["C" * length + end for length in range(1, 7) for end in ("O", "N", "F", "S")]
    classifier.fit(np.repeat(molecules, 5), list("aaaab") * 24)
    assert classifier.predict_proba(molecules)[:, 1].mean() == pytest.approx(expected, abs=0.1)


def test_a_bound_pulls_only_from_its_wrong_side(tmp_path):
    # CCO's bounds are met by its exact labels; CCN's are not.
    labels = ["20", "2", ">10", "≥ 10", "20", "2", "<30", ">10"] * 15
    data.write_table(tmp_path / "a.csv", ["smiles", "y"], zip(TWO, labels, strict=True))
    targets = data.select_targets(data.read_dataset(tmp_path / "a.csv"))
    assert (targets.task, targets.bounds[:8, 0].tolist()) == (
        "regression",
        [0, 0, 1, 1, 0, 0, -1, 1],
    )
    found = NeuralFormRegressor(**STEADY).fit(TWO, labels).predict(TWO[:2])
    np.testing.assert_allclose(found, [20, 6], atol=1.2)


def test_further_inputs_are_learned_and_asked_for(train, predict, cli, tmp_path, rng):
    frame = pd.DataFrame({"smiles": TWO, "T": rng.uniform(270, 370, 120).round(1)})
    frame["y"] = frame["T"] / 10 + 5 * (frame["smiles"] == "CCO")
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    report, folder = train(
        path, "--inputs", "T", "--degree=0", "--epochs=30", "--learning-rate=0.01"
    )
    assert report["test"]["rmse"] < 1
    (path := tmp_path / "new.csv").write_text("t,smiles\n280,CCO\n,CCO\n360,CCO\n")
    cold, unknown, hot = predict(folder, path)
    assert float(hot["predicted_y"]) - float(cold["predicted_y"]) == pytest.approx(8, abs=1.5)
    assert (unknown["predicted_y"], unknown["error"]) == ("", "it has no 'T'")
    found = models.load(folder).predict({"smiles": ["CCO"], "T": [360]})
    assert found[0, 0] == pytest.approx(float(hot["predicted_y"]))
    regressor = NeuralFormRegressor(inputs=["T"], epochs=1).fit(frame[["T", "smiles"]], frame["y"])
    assert np.ptp(regressor.predict(frame[::2])) > 0
    with pytest.raises(ValueError, match="with the `inputs` 'T'"):
        regressor.predict(TWO)


def test_fine_tuning_starts_from_the_stored_encoder(train, model_folder, molecules):
    still = "--start-from", model_folder, "--epochs", 1, "--learning-rate", 1e-9
    report, folder = train(molecules, "--target", "family", *still)
    old, new = (models.load(own)._trained.weights for own in (model_folder, folder))
    assert (report["task"], new["head/1/weight"].shape[0]) == ("multiclass", 3)
    for name in filter(lambda name: name.startswith("encoder/"), old):
        np.testing.assert_allclose(new[name], old[name], atol=1e-6)
    same = models.load(train(molecules, "--target", "active", *still, out="same")[1])
    np.testing.assert_allclose(
        same._trained.weights["head/0/weight"], old["head/0/weight"], atol=1e-6
    )


@pytest.mark.parametrize(
    "arguments", [(), QUICK[:2], ("--preset", "paper", "--ensemble", 2)], ids=str
)
def test_shares_add_up_to_the_prediction_and_respect_symmetry(train, molecules, arguments):
    model = models.load(train(molecules, "--target", "size", "--epochs", 2, *arguments)[1])
    some = ["OCCCO", "C1C", "O", "Nc1ccccc1"]
    diol, unreadable, *rest = model.explain(some)
    totals = [own.baseline + own.atoms.sum() + own.bonds.sum() for own in (diol, *rest)]
    np.testing.assert_allclose(totals, model.predict(some)[[0, 2, 3], 0], rtol=1e-5)
    assert unreadable is None
    np.testing.assert_allclose(diol.atoms, diol.atoms[::-1], atol=1e-4)
    assert diol.bonds.any()


def test_a_baseline_is_the_same_for_all_molecules_and_the_cause_has_the_largest_share(
    cli, model_folder, tmp_path
):
    (path := tmp_path / "new.csv").write_text("smiles\nCCCCCO\nC1C\nNCCc1ccccc1\n")
    (out := tmp_path / "why").mkdir()
    (out / "notes.txt").write_text("mine")
    assert cli("explain", model_folder, path, "--out", out, "--pictures", 1)[0] == 0
    assert sorted(file.name for file in out.iterdir()) == ["notes.txt", "row-0.png", "shares.csv"]
    rows = rows_of(out / "shares.csv")
    first, second = (float(row["share"]) for row in rows if row["part"] == "baseline")
    assert first == pytest.approx(second, abs=1e-4)
    alcohol = [row for row in rows if row["row"] == "0"]
    assert "O" in max(alcohol[1:], key=lambda row: float(row["share"]))["name"]
    logit = sum(float(row["share"]) for row in alcohol)
    assert 1 / (1 + np.exp(-logit)) == pytest.approx(
        models.load(model_folder).predict(path)[0, 0], 1e-4
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--metric", "mcc"), "rmse"),
        (("--class-weight", "balanced"), "applies to classes"),
        (("--weight", "family"), "Expected numbers in column 'family'"),
        (("--weight", "ring"), "a weight of at least 0 for every labelled row"),
        (("--inputs", "size"), "cannot be a target"),
        (("--inputs", "heat"), "no column 'heat'"),
        (("--sizes", 1, 0, 1, "--ensemble", 2), "--ensemble needs validation rows"),
        (("--sizes", 0, 1, 1), "three --sizes"),
        (("--group", "family", "--folds", 4), "at most 3 folds"),
        (("--group", "family", "--split", "scaffold"), "--group goes with"),
        (("--test", "DATA", "--split", "kfold"), "Cross-validation tests every row"),
        (("--out-of-fold", "DATA"), "part of the input"),
        (("--out-of-fold", "held.xlsx"), ".csv or .tsv"),
        (("--start-from", "MODEL", "--channels", 3), "the stored model decides"),
    ],
    ids=str,
)
def test_a_flag_that_does_not_fit_gets_one_line_before_training(
    cli, molecules, model_folder, tmp_path, monkeypatch, arguments, cause
):
    monkeypatch.setattr(Fit, "epochs", None)
    monkeypatch.chdir(tmp_path)
    given = [{"DATA": molecules, "MODEL": model_folder}.get(word, word) for word in arguments]
    status, _, errors = cli("train", molecules, "--target=size", "--out", tmp_path / "m", *given)
    assert (status, cause in errors.splitlines()[-1]) == (1, True), errors
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("command", "cores"), [("predict", 2), ("predict", 1), ("embed", 1)])
def test_a_table_read_in_pieces_gives_what_it_gives_whole(
    command, cores, train, predict, molecules, tmp_path, monkeypatch
):
    _, folder = train(molecules, "--target", "size", "--ensemble", 2, *QUICK)
    texts = ["CCO", "", "C1C", *["x"] * 3, *("C" * n + "N" for n in range(1, 15))]
    data.write_table(path := tmp_path / "long.csv", ["id", "smiles"], list(enumerate(texts)))
    whole = pd.DataFrame(predict(folder, path, command=command))
    monkeypatch.setattr("cochains.models._screening._ROWS_IN_PIECE", 3)
    monkeypatch.setattr("os.cpu_count", lambda: cores)
    pieces, words = pd.DataFrame(predict(folder, path, command=command)), ["id", "smiles", "error"]
    assert pieces[words].equals(whole[words])
    assert (pieces["error"] != "").sum() == 5
    numbers = (own.drop(columns=words).replace("", "nan").astype(float) for own in (pieces, whole))
    np.testing.assert_allclose(*numbers, rtol=1e-3, atol=1e-4)
