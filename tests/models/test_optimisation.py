"""What a schedule promises reaches the weights, and nothing but the training rows does."""

import dataclasses

import numpy as np
import pytest

from cochains import data, models
from cochains._nn.layers import under
from cochains._nn.outputs import Outputs
from cochains.models._backends import engine_for
from cochains.models._fitting import Fit, Progress
from cochains.models._preset import Schedule, preset_for
from cochains.models._presets.paper import PaperPreset
from cochains.models._report import best_fold
from cochains.models._supervision import Supervision

TRAIN, VALID = np.arange(12), np.arange(12, 16)


@pytest.fixture(scope="module")
def chains():
    molecules = data.from_smiles(["C" * n + end for n in range(1, 11) for end in "ON"])
    labels = np.arange(20, dtype=np.float32)[:, None] % 2
    return molecules, data.Targets(("end",), "binary", (("O", "N"),), labels)


@pytest.fixture
def trained(chains, monkeypatch):
    """The progress after a schedule, and the fit."""

    def run(schedule, backend="torch", smoothing=0.0):
        monkeypatch.setattr(PaperPreset, "schedule", lambda *_: schedule)
        preset = preset_for(models.Options(preset="paper", channels=1), *chains)
        recipe, network = preset.fitted(
            chains[0], TRAIN, Outputs("binary", ("end",), (("O", "N"),))
        )
        head = dataclasses.replace(network.head, smoothing=smoothing)
        preset.fitted = lambda *_: (recipe, dataclasses.replace(network, head=head))
        engine = engine_for(backend, "cpu:0" if backend == "jax" else "cpu")
        fit = Fit(engine, preset, chains[0], TRAIN, VALID)
        list(fit.epochs(progress := Progress()))
        return progress, fit

    return run


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_the_first_step_is_that_of_adamw_on_the_clipped_gradient(trained, backend):
    start = trained(Schedule(1, None, 12, 0.0))[0].state
    schedule = Schedule(1, None, 12, 0.1, weight_decay=2.0, clip=1e-3)
    state = trained(schedule, backend=backend)[0].state
    # After one step, Adam's first moment is a tenth of the gradient.
    whole = {name: 10 * moment for name, moment in under("first_moment", start).items()}
    length = np.sqrt(sum((gradient**2).sum() for gradient in whole.values()))
    assert length > 10 * schedule.clip
    for name, gradient in whole.items():
        clipped = 10 * state[f"first_moment/{name}"]
        np.testing.assert_allclose(clipped, gradient * schedule.clip / length, atol=1e-7)
        step = clipped / (np.abs(clipped) + 1e-8) + 2.0 * start[f"weights/{name}"]
        expected = start[f"weights/{name}"] - 0.1 * step
        np.testing.assert_allclose(state[f"weights/{name}"], expected, atol=1e-5)


def test_smoothed_labels_are_what_the_probabilities_approach(trained):
    progress, fit = trained(Schedule(1, None, 12, 0.02, passes=150, anneal=True), smoothing=0.4)
    chances = fit.predict(fit.trained(progress.best), TRAIN)[:, 0]
    assert [chances[0::2].mean(), chances[1::2].mean()] == pytest.approx([0.2, 0.8], abs=0.05)


def test_refitting_takes_in_the_validation_labels_and_no_others(chains, monkeypatch):
    monkeypatch.setattr(PaperPreset, "schedule", lambda *_: Schedule(2, None, 8, 0.01, refit=0.5))
    molecules, parts = chains[0], ["train"] * 12 + ["valid"] * 4 + ["test"] * 4

    def predictions_with_flipped(flipped):
        labels = [str((row + (part == flipped)) % 2) for row, part in enumerate(parts)]
        table = data.Table({"smiles": molecules.table["smiles"], "y": labels, "split": parts})
        options = models.Options(preset="paper", channels=1)
        model = models.train(dataclasses.replace(molecules, table=table), options=options)
        assert model.report["folds"][0]["refitted"]
        return model.predict(molecules)

    usual = predictions_with_flipped(None)
    assert np.array_equal(predictions_with_flipped("test"), usual)
    assert not np.array_equal(predictions_with_flipped("valid"), usual)


def test_the_units_of_labels_come_from_the_training_rows(chains):
    values = np.r_[np.arange(12.0), np.full(8, 1e3)][:, None]
    targets = data.Targets(("y",), "regression", None, values)
    preset = preset_for(models.Options(preset="paper", channels=1), chains[0], targets)
    outputs = Fit(engine_for("torch", "cpu"), preset, chains[0], TRAIN, VALID).outputs
    assert (*outputs.centre, *outputs.scale) == pytest.approx((5.5, np.arange(12).std()))


def test_the_kept_weights_are_a_moving_average(trained):
    # The first step replaces the random start, and the second counts for four fifths.
    first = trained(Schedule(1, None, 12, 0.1, averaging=0.01))[0].state
    second = trained(Schedule(2, None, 12, 0.1, averaging=0.01))[0]
    for name in (f"weights/{name}" for name in under("weights", first)):
        expected = 0.2 * first[name] + 0.8 * second.state[name]
        np.testing.assert_allclose(second.best[name], expected, atol=1e-6)


def test_the_kept_fold_is_the_best_on_validation_rows():
    def fold(valid, test):
        return {"curves": {"metric": "rmse"}, "valid": {"rmse": valid}, "test": {"rmse": test}}

    assert best_fold([fold(2, 1), fold(1, 3), fold(3, 2)]) == 1


def test_each_mesh_counts_alike_in_the_loss():
    paths = data.path_dataset([np.arange(2.0), np.arange(8.0)])
    targets = data.Targets(("y",), "regression", None, np.arange(10.0)[:, None], degree=0)
    supervision = Supervision(paths, targets, members := np.arange(2), None)
    importance = supervision.for_loss(members, np.zeros((10, 1)), 0)[1]
    assert importance[:, 0].tolist() == [1 / 4] * 2 + [1 / 16] * 8
