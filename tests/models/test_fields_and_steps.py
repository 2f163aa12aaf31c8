"""Real values on simplices, fields as inputs, and a label for each step of a path."""

import dataclasses
import json

import numpy as np
import pytest

import cochains as cc
from cochains import data, models
from cochains._formats.meshes.ply import write_ply
from cochains._formats.meshes.reading import read_mesh_file
from cochains.data._copies import copies_among
from cochains.data._source import MoleculeReading
from cochains.estimators import NeuralFormSegmenter
from cochains.models._inputs import as_dataset
from cochains.models._preset import Schedule
from cochains.models._presets.parts import PartsPreset
from cochains.models._presets.steps import StepsPreset

PRESSURE = 1e7


@pytest.fixture(autouse=True)
def small_models(monkeypatch):
    monkeypatch.setattr(PartsPreset, "encoder", dataclasses.replace(PartsPreset.encoder, depth=1))
    for preset in (PartsPreset, StepsPreset):
        schedule = Schedule(2, None, 8, 0.02, passes=25, anneal=True)
        monkeypatch.setattr(preset, "schedule", lambda *_, own=schedule: own)


@pytest.fixture
def hills(rng):
    return list(cc.io.from_images(rng.random((10, 4, 4))))


def test_a_field_is_learned_from_another_and_written_where_it_lay(cli, hills, tmp_path, rng):
    (folder := tmp_path / "hills").mkdir()
    for number, hill in enumerate(hills):
        load = rng.uniform(-1, 1, 16)
        fields = {"Load": 1e9 + load, "pressure": PRESSURE + 0.1 * np.abs(load)}
        write_ply(folder / f"{number}.ply", hill, {0: fields, 2: {"noise": rng.random(18)}})
    model, inputs = tmp_path / "model", ("--inputs", "load", "noise")
    command = "train", folder, "--out", model, "--target", "pressure", "--channels", 8, "--json"
    assert "found only 'load', 'noise'" in cli(*command, "--inputs", "pressure")[2]
    assert json.loads(cli(*command, *inputs)[1])["test"]["r2"] > 0.9
    assert (model / "parity.png").exists()
    assert json.loads(cli("score", model, folder, "--json")[1])["r2"] > 0.9

    write_ply(folder / "bare.ply", hills[0], {2: {"noise": rng.random(18)}})
    assert "it has no 'load'" in cli("predict", model, folder, "--out", tmp_path / "out")[2]
    written = read_mesh_file(tmp_path / "out/9.ply", fields=True).point_fields
    for found in (np.loadtxt(tmp_path / "out/9.txt"), written["predicted_pressure"]):
        np.testing.assert_allclose(found, fields["pressure"], rtol=0, atol=0.02)


def test_the_segmenter_learns_values_on_faces_from_arrays_of_inputs(hills, rng):
    loads = list(rng.uniform(-1, 1, (10, 18)))
    X, y = {"mesh": hills, "load": loads}, [3 * load for load in loads]
    segmenter = NeuralFormSegmenter(inputs=["load"], channels=8).fit(X, y)
    assert (segmenter.degree_, segmenter.classes_) == (2, None)
    assert segmenter.score(X, y) > 0.95
    with pytest.raises(ValueError, match="inputs that fit mesh 1"):
        segmenter.predict(X | {"load": [loads[0], loads[1][:5], *loads[2:]]})


@pytest.mark.parametrize("count", [16, 18], ids=["vertices", "faces"])
def test_one_mesh_under_other_loads_is_no_copy(hills, count):
    frame = {"mesh": hills[:1] * 11, "load": list(np.eye(count)[[*range(10), 0]])}
    plates = as_dataset(frame, MoleculeReading(), ("load",))
    assert copies_among(plates, np.arange(11), 3, True).tolist() == [*range(10), 0]


def wave(rng, samples, step=0.5):
    """Times, a signal far from zero, and whether it rises."""
    times = step * np.arange(samples)
    angles = times * rng.uniform(0.6, 1) + rng.uniform(0, 7)
    return times, 1e8 + np.sin(angles), np.where(np.cos(angles) > 0, "up", "down")


def long_table(path, rng):
    waves = enumerate(wave(rng, 12 + number) for number in range(10))
    rows = [[f"p{n}", *sample] for n, own in waves for sample in zip(*own, strict=True)]
    rows = [rows[at] for at in rng.permutation(len(rows))]
    data.write_table(path, ["id", "time", "x", "label"], [["lone", 0, 1e8, "up"], *rows])
    return path


def test_each_row_of_a_long_table_gets_its_own_label(train, predict, cli, tmp_path, rng):
    table = long_table(tmp_path / "waves.csv", rng)
    assert cli("pack", table, "--out", tmp_path / "packed")[0] == 0
    report, model = train(tmp_path / "packed", "--channels", 8)
    assert (report["preset"], report["classes"]) == ("steps", [["down", "up"]])
    lone, *rows = predict(model, table)
    assert (lone["predicted_label"], "one sample" in lone["error"]) == ("", True)
    assert [row["time"] for row in rows] == data.read_table(table)["time"][1:]
    assert np.mean([row["predicted_label"] == row["label"] for row in rows]) > 0.9
    chances = [float(row["probability_label"]) for row in rows]
    assert models.load(model).predict(table)[1:, 0] == pytest.approx(chances, abs=1e-6)
    assert json.loads(cli("score", model, table, "--json")[1])["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("steady", "changing", "degree"),
    [("abababab", 1, None), ("abababab", 3, 0), ("aaaaaaaa", 1, 0)],
)
def test_a_slip_in_one_path_makes_no_steps_but_a_rare_event_does(
    tmp_path, steady, changing, degree
):
    labels = [label * 2 for label in steady] + ["ab"] * changing
    rows = [[n, time, n + time, own[time]] for n, own in enumerate(labels) for time in (0, 1)]
    data.write_table(tmp_path / "a.csv", ["id", "time", "x", "label"], rows)
    assert data.select_targets(data.read_dataset(tmp_path / "a.csv")).degree == degree


def test_steps_are_labelled_on_paths_of_another_length_and_rate(rng):
    times, signals, labels = zip(*(wave(rng, 20) for _ in range(10)), strict=True)
    segmenter = NeuralFormSegmenter(channels=8).fit(list(zip(times, signals, strict=True)), labels)
    for samples, step in (600, 0.5), (100, 0.1):
        times, signal, labels = wave(rng, samples, step)
        assert segmenter.score([(times, signal)], [labels]) > 0.9
    with pytest.raises(ValueError, match="times of path 0 to increase"):
        segmenter.predict([(times[::-1], signal)])
    in_milliseconds = data.path_dataset([(1000 * times, signal)])
    assert "check its units" in segmenter.model_.refusals(in_milliseconds)[0]


def test_values_on_the_edges_of_paths_are_learned(rng):
    signals = [wave(rng, 12 + number % 2)[1] for number in range(10)]
    changes = list(map(np.diff, signals))
    segmenter = NeuralFormSegmenter(channels=8).fit(signals, changes)
    assert segmenter.degree_ == 1
    assert segmenter.score(signals, changes) > 0.9
