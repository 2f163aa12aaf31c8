"""A row that a model cannot speak for gets no number, and a reason."""

import numpy as np
import pytest

import cochains as cc
from cochains import data, models
from cochains._nn.coverage import Coverage
from cochains.data._inputs import with_inputs
from cochains.models._inputs import as_dataset

ENERGIES = {"C": -23900.0, "O": -47100.0, "S": -250000.0}


def chains(path, formulas, step=1.3):
    frames = []
    for number, formula in enumerate(formulas):
        energy = sum(map(ENERGIES.get, formula)) + 0.001 * (number % 7)
        atoms = "".join(f"{e} {step * i} {0.4 * (i % 2)} 0\n" for i, e in enumerate(formula))
        frames.append(f"{len(formula)}\nenergy={energy!r}\n{atoms}")
    path.write_text("".join(frames))
    return data.read_dataset(path)


@pytest.fixture(scope="module")
def energies(tmp_path_factory):
    formulas = ["C" * c + "O" * o for c in range(1, 6) for o in range(1, 5)]
    molecules = chains(tmp_path_factory.mktemp("energies") / "a.xyz", formulas)
    return models.train(molecules, options=models.Options(epochs=1, channels=4))


@pytest.mark.filterwarnings("ignore:.*no prediction")
def test_an_unseen_element_gets_no_energy(energies, predict, tmp_path):
    new = chains(tmp_path / "new.xyz", ["CCO", "CSO"])
    with pytest.warns(UserWarning, match="Row 1: training never had the element S"):
        assert np.isnan(energies.predict(new)[:, 0]).tolist() == [False, True]
    assert energies.score(new)["rows_scored"] == 1
    assert energies.explain(new)[1] is None
    energies.save(tmp_path / "model")
    assert np.isnan(models.load(tmp_path / "model").predict(new)[1, 0])
    row = predict(tmp_path / "model", tmp_path / "new.xyz")[1]
    assert (row["predicted_energy"], row["error"]) == ("", energies.refusals(new)[1])


def test_total_energies_keep_digits_that_float32_lacks(energies, predict, tmp_path):
    energies.save(tmp_path / "model")
    chains(tmp_path / "new.xyz", ["CCCCCCOOOOO"])
    (row,) = predict(tmp_path / "model", tmp_path / "new.xyz")
    # Neighbouring float32 numbers lie 0.03 apart here.
    assert float(row["predicted_energy"]) == pytest.approx(-378899.997, abs=0.01)


def test_a_formula_that_training_does_not_span_is_refused(tmp_path):
    train = chains(tmp_path / "a.xyz", ["CO" * n for n in range(1, 11)])
    coverage = Coverage.of(train, np.linspace(-1, 1, 10)[:, None], (), "rigid")
    found = coverage.refusals(chains(tmp_path / "b.xyz", ["CO" * 12, "CCO"]))
    assert found == {1: "its formula is no combination of those that training had"}


def test_one_new_atom_passes_unless_the_value_is_a_sum_over_atoms():
    usual = data.from_smiles(["C" * n + "O" for n in range(1, 13)])
    new, counts = data.from_smiles(["CCCCBr", "[Na+].[Br-]"]), np.arange(12.0)[:, None]
    for values, refused in (counts % 2, [1]), (counts / counts.std(), [0, 1]):
        assert list(Coverage.of(usual, values, (), "none").refusals(new)) == refused


def test_an_input_in_other_units_is_refused(tmp_path):
    data.write_table(tmp_path / "t.csv", ["smiles", "T"], [["C", t] for t in (20, 30, 35, 298)])
    rows = with_inputs(data.read_dataset(tmp_path / "t.csv"), ("T",))
    found = Coverage.of(rows[:2], None, ("T",), "none").refusals(rows)
    assert found == {3: "its 'T' is 298, but training had 20 to 30"}


@pytest.mark.parametrize(("invariance", "refused"), [("rigid", [2]), ("similarity", [])])
def test_a_mesh_in_other_units_is_refused_where_size_counts(invariance, refused):
    meshes = as_dataset([cc.Mesh([[0, 1, 2]], size * np.eye(3)) for size in (1, 2, 1000)], None)
    assert list(Coverage.of(meshes[:2], None, (), invariance).refusals(meshes)) == refused
