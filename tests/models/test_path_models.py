"""The model of paths: what it ignores, what it sees, and the commands on its files."""

import dataclasses
import itertools
import tracemalloc

import numpy as np
import pytest

import cochains as cc
from cochains import data, io, models
from cochains._migrations.checkpoints import upgraded_checkpoint
from cochains._nn.encoders.paths import PathEncoder
from cochains._nn.recipes._time_cells import PathSamples, cut_into_cells
from cochains._nn.recipes.paths import Paths
from cochains.estimators import NeuralFormClassifier, NeuralFormRegressor
from cochains.models._checkpoint import Checkpoint, Rules
from cochains.models._preset import Schedule
from cochains.models._presets.paths import PathPreset

INVARIANCES = ("none", "reparametrisation", "rigid", "similarity")
BRIEFLY = {"epochs": 2, "batch_size": 8, "channels": 16}


def loops(count, seed):
    """Circles of any place, size, start and length; the odd ones run clockwise."""
    rng, paths = np.random.default_rng(seed), []
    radii = rng.uniform(0.5, 2, count)
    for number, radius in enumerate(radii):
        angles = (-1) ** number * np.linspace(0, 2 * np.pi, rng.integers(12, 40)) + 7 * rng.random()
        paths.append(
            radius * np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(size=2)
        )
    return paths, np.array(["ccw", "cw"])[np.arange(count) % 2], radii


def long_table(paths, labels, order=(0, 1)):
    rows = [f"id,time,{','.join('xy'[c] for c in order)},label"]
    for number, (path, label) in enumerate(zip(paths, labels, strict=True)):
        for time, point in enumerate(path[:, order].tolist()):
            rows.append(",".join(map(str, [f"p{number}", time, *point, label])))
    return "\n".join(rows)


def ts_file(paths, labels):
    lines = [
        ":".join([*(",".join(map(str, channel)) for channel in path.T.tolist()), label])
        for path, label in zip(paths, labels, strict=True)
    ]
    return "\n".join(["@classLabel true cw ccw", "@data", *lines])


def refined(times, values, rng):
    more = np.union1d(times, rng.uniform(times[0], times[-1], 40))
    return 60 * more + 1e9, np.column_stack([np.interp(more, times, x) for x in values.T])


def retimed(times, values, rng):
    values = np.repeat(refined(times, values, rng)[1], 2, axis=0)
    return np.cumsum(rng.exponential(size=len(values))), values


def moved(times, values, rng):
    rotation = np.linalg.qr(rng.normal(size=(values.shape[1],) * 2))[0]
    rotation[:, 0] *= np.linalg.det(rotation)
    return times, values @ rotation + rng.normal(size=values.shape[1])


CHANGES = {
    refined: INVARIANCES,
    retimed: ["reparametrisation"],
    moved: ["rigid", "similarity"],
    lambda times, values, rng: (times, 3 * values): ["similarity"],
    lambda times, values, rng: (-times, values): [],
    lambda times, values, rng: (times, values * np.r_[-1, [1] * (values.shape[1] - 1)]): [],
}


@pytest.mark.parametrize("n", [2, 3])
@pytest.mark.parametrize("invariance", INVARIANCES)
def test_each_invariance_ignores_its_changes_and_no_others(invariance, n, rng):
    paths = [
        (np.cumsum(rng.uniform(0.2, 1, size)), rng.normal(size=(size, n)).cumsum(axis=0))
        for size in (5, 9, 30, 70)
    ]
    recipe = Paths("paths", invariance).fitted(data.path_dataset(paths))
    encoder = PathEncoder(len(recipe.centre), recipe.cells)
    weights = encoder.initial(rng)

    def features(paths):
        return encoder(weights, recipe(data.path_dataset(paths)))

    original = features(paths)
    np.testing.assert_allclose(features(paths[2:0:-1]), original[2:0:-1], atol=1e-5)
    for change, ignoring in CHANGES.items():
        errors = np.abs(features([change(*path, rng) for path in paths]) - original).max(axis=1)
        assert errors.max() < 1e-4 if invariance in ignoring else errors.min() > 1e-2


@pytest.mark.parametrize("invariance", INVARIANCES)
def test_paths_that_stand_still_have_finite_coordinates(invariance, rng):
    dataset = data.path_dataset([np.zeros((2, 2)), np.ones((5, 2)), [[0, 1], [0, 1], [2, 1]]])
    recipe = Paths("paths", invariance).fitted(dataset)
    assert np.isfinite([recipe(dataset).points, recipe.augmented(dataset, rng).points]).all()
    np.testing.assert_allclose(recipe(dataset[1]).points, recipe(dataset)[1].points, atol=1e-6)


def test_a_run_that_began_with_probes_keeps_them(monkeypatch, rng):
    notes = {"format_version": 2, "preset": "paths", "folds": []}
    begun = Checkpoint(rules=Rules(**upgraded_checkpoint(notes, {}, "")["rules"]))
    monkeypatch.setattr("cochains.models._training.Checkpoint", lambda: begun)
    monkeypatch.setattr(PathPreset, "schedule", lambda *_: Schedule(1, None, 8, 0.01))
    paths = data.path_dataset(rng.normal(size=(10, 200)))
    paths = dataclasses.replace(paths, table=data.Table({"label": ["a", "b"] * 5}))
    assert models.train(paths)._trained.recipe.detail == 6


def test_cells_hold_the_integrals_and_extremes_of_the_curve(rng):
    sizes, cells = (3, 40, 700), 4
    times = [np.sort(np.r_[0, 1, rng.random(size - 2)]) for size in sizes]
    values = [rng.normal(size=size) for size in sizes]
    samples = PathSamples(
        np.repeat([0, 1, 2], sizes), np.concatenate(times), np.hstack(values)[None]
    )
    bounds = np.sort(rng.uniform(-0.1, 1.1, (3, cells + 1)))
    cut = cut_into_cells(samples, bounds)
    found = np.vstack([cut.means(), cut.roughness(by_norm=False)]).T.reshape(3, cells, 4)
    for t, x, ends, own in zip(times, values, bounds, found, strict=True):
        for (start, end), results in zip(itertools.pairwise(ends), own, strict=True):
            fine = np.union1d(np.linspace(start, end, 999), t[(start < t) & (t < end)])
            curve = np.interp(fine, t, x)
            mean = np.trapezoid(curve, fine) / (end - start)
            expected = mean, np.abs(np.diff(curve)).sum(), curve.max() - mean, mean - curve.min()
            np.testing.assert_allclose(results, expected, atol=1e-9)


@pytest.mark.parametrize("invariance", INVARIANCES)
def test_every_sample_of_a_long_path_reaches_the_coordinates(invariance, rng):
    quiet = rng.normal(0, 0.1, (8, 20_000, 2))
    spiked = quiet.copy()
    spiked[np.arange(8), [0, 19_999, *rng.integers(0, 20_000, 6)], np.arange(8) % 2] += 2
    recipe = Paths("paths", invariance).fitted(data.path_dataset(quiet[:, :200]))
    before, after = (recipe(data.path_dataset(own)).points for own in (quiet, spiked))
    assert np.abs(after - before).reshape(8, -1).max(axis=1).min() > 3


def test_the_sign_of_one_sample_in_a_long_path_is_learned(rng):
    signs, records = np.tile([-1, 1], 50), rng.normal(size=(100, 2000))
    records[np.arange(100), rng.integers(0, 2000, 100)] += 12 * signs
    classifier = NeuralFormClassifier(**BRIEFLY).fit(records[:40], signs[:40])
    assert classifier.score(records[40:], signs[40:]) > 0.95


def test_memory_grows_with_the_data(rng):
    dataset = data.path_dataset(records := rng.normal(size=(4, 10_000)))
    tracemalloc.start()
    Paths("paths").fitted(dataset)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * records.nbytes


@pytest.mark.parametrize("source", ["arrays", "table", "ts", "packed"])
def test_small_paths_far_away_keep_their_shape(source, tmp_path):
    paths, labels, _ = loops(6, 0)
    near = data.path_dataset([3e-6 * path for path in paths])
    far = [3e-6 * path + [-33.8688, 151.2093] for path in paths]
    if source == "arrays":
        dataset = data.path_dataset([(17 * 10**17 + 10**3 * np.arange(len(x)), x) for x in far])
    else:
        file, text = ("a.ts", ts_file) if source == "ts" else ("a.csv", long_table)
        (tmp_path / file).write_text(text(far, labels))
        dataset = data.read_dataset(tmp_path / file)
    if source == "packed":
        dataset.save(tmp_path / "packed")
        dataset = data.load_dataset(tmp_path / "packed")
    rigid = Paths("paths", "rigid").fitted(near)
    np.testing.assert_allclose(rigid(dataset).points, rigid(near).points, atol=1e-3)
    here, there = (Paths("paths").fitted(own)(own).points for own in (near, dataset))
    np.testing.assert_allclose(there, here, atol=1e-3)


@pytest.mark.parametrize("invariance", ["none", "rigid"])
def test_small_paths_all_over_the_world_keep_their_shape(invariance, rng):
    paths, labels, _ = loops(100, 0)
    paths = [3e-6 * path + rng.uniform(-80, 80, 2) for path in paths]
    classifier = NeuralFormClassifier(invariance=invariance, **BRIEFLY).fit(paths[:40], labels[:40])
    assert classifier.score(paths[40:], labels[40:]) > 0.95


def test_the_estimators_take_both_layouts(rng):
    last, labels = rng.normal(size=(12, 30, 2)), np.arange(12) % 2
    first, quickly = last.transpose(0, 2, 1), {"epochs": 1, "channels": 4, "batch_size": 2}
    with pytest.raises(ValueError, match=r"2 samples in 30 channels.*channel_axis=1"):
        NeuralFormClassifier().fit(first, labels)
    tslearn = NeuralFormClassifier(**quickly).fit(last, labels)
    aeon = NeuralFormClassifier(channel_axis=1, **quickly).fit(first, labels)
    expected = tslearn.predict_proba(last)
    np.testing.assert_array_equal(aeon.predict_proba(first), expected)
    # A model knows its number of channels.
    np.testing.assert_array_equal(tslearn.model_.predict(first)[:, 0], expected[:, 1])


def test_without_1_forms_no_vertex_sees_another(rng):
    dataset = data.path_dataset(loops(4, 0)[0])
    meshes = Paths("paths", lifted=False).fitted(dataset)(dataset[0])
    shuffled = meshes.with_points(rng.permutation(meshes.points))
    for integrates in (False, True):
        encoder = PathEncoder(3, Paths.cells, integrates=integrates)
        weights = encoder.initial(rng)
        change = np.abs(encoder(weights, shuffled) - encoder(weights, meshes)).max()
        assert change > 1e-2 if integrates else change < 1e-5


def test_the_estimator_learns_direction_from_arrays_with_gaps():
    paths, labels, _ = loops(40, 0)
    paths[0], paths[1][3:6] = paths[0][:1], np.nan
    with pytest.warns(UserWarning, match="Path 0 has one sample"):
        classifier = NeuralFormClassifier(**BRIEFLY).fit(paths, labels)
    assert classifier.score(*loops(200, 1)[:2]) >= 0.99
    with pytest.raises(ValueError, match=r"needs paths with 2 channel.*have 3"):
        classifier.predict(np.ones((2, 5, 3)))


def test_closed_meshes_are_paths_once_an_invariance_is_named():
    paths, labels, _ = loops(40, 0)
    classifier = NeuralFormClassifier(invariance="reparametrisation", **BRIEFLY)
    classifier.fit(io.from_paths([path[:-1] for path in paths], closed=True), labels)
    paths, labels, _ = loops(200, 1)
    closed = io.from_paths([path[:-1] for path in paths], closed=True)
    assert classifier.score(closed, labels) >= 0.99
    np.testing.assert_allclose(
        classifier.predict_proba(closed), classifier.predict_proba(io.from_paths(paths)), atol=1e-5
    )
    with pytest.raises(ValueError, match="needs paths"):
        classifier.predict([cc.Mesh([[0, 1], [0, 2]], np.eye(3, 2))])


def test_the_regressor_learns_the_radius():
    paths, _, radii = loops(60, 0)
    regressor = NeuralFormRegressor(epochs=2, channels=16).fit(paths, radii)
    assert regressor.score(*loops(50, 1)[::2]) > 0.95


def test_the_commands_take_ts_files_and_tables_alike(tmp_path, train, predict):
    (paths, labels, _), (new, new_labels, _) = loops(30, 0), loops(20, 1)
    (folder := tmp_path / "loops").mkdir()
    (folder / "loops_TRAIN.ts").write_text(ts_file(paths, labels) + "\n1:2:cw")
    (folder / "loops_TEST.ts").write_text(ts_file(new, new_labels))
    flags = "--split given --epochs 2 --batch-size 8 --invariance reparametrisation"
    report, model = train(folder, *flags.split())
    assert (report["invariance"], report["test"]["accuracy"]) == ("reparametrisation", 1)
    assert "loops_TRAIN.ts, on line 33, has one sample" in report["skipped"][0]["reason"]
    (tmp_path / "new.csv").write_text(long_table(new, new_labels) + "\nlone,0,1,2,cw")
    *rows, lone = predict(model, tmp_path / "new.csv")
    assert [row["predicted_label"] for row in rows] == list(new_labels)
    assert (lone["id"], lone["predicted_label"]) == ("lone", "")
    assert "one sample" in lone["error"]
    features = predict(model, folder / "loops_TEST.ts", command="embed")
    np.testing.assert_allclose(
        [float(row["feature_0"]) for row in features], models.load(model).embed(new)[:, 0], 1e-4
    )


def test_channels_are_matched_by_name(tmp_path):
    def dataset(text):
        (tmp_path / "paths.csv").write_text(text)
        return data.read_dataset(tmp_path / "paths.csv")

    paths, labels, _ = loops(4, 0)
    recipe = Paths("paths").fitted(dataset(long_table(paths, labels)))
    level = [paths[0] * [1, 0] + [0, 3]]
    for new in (paths[:1], level):
        swapped = dataset(long_table(new, labels[:1], (1, 0)).replace("y,x", "Y,x"))
        recipe.check(swapped)
        expected = recipe(data.path_dataset(new)).points
        np.testing.assert_array_equal(recipe(swapped).points, expected)
    with pytest.raises(ValueError, match=r"needs the channels 'x', 'y', but .* 'x', 'z'"):
        recipe.check(dataset(long_table(paths, labels).replace("x,y", "x,z")))


def test_jax_trains_the_model_that_torch_does():
    paths, labels, _ = loops(24, 0)
    settings = {"epochs": 1, "learning_rate": 1e-4, "channels": 8, "batch_size": 4}
    torch, jax = (
        NeuralFormClassifier(backend=backend, **settings).fit(paths, labels).predict_proba(paths)
        for backend in ("torch", "jax")
    )
    np.testing.assert_allclose(jax, torch, atol=2e-3)
