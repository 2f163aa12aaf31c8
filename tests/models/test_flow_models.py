"""Filling in the flows of a network, from its table of edges."""

import json
import subprocess
import sys

import numpy as np
import pytest

from cochains import data, models

HEADER = ["source", "target", "flow", "kind"]
OPTIONS = models.Options(epochs=2, inputs=["kind"])


def grid_rows(seed=0, nodes=60):
    """Signed flows round a ring with chords. Each node balances through a feeder of its own."""
    rng = np.random.default_rng(seed)
    ends = np.array([(n, (n + step) % nodes) for step in (1, 2) for n in range(nodes)][:-30])
    flows = rng.normal(size=len(ends)) * 100
    inflow = np.bincount(ends[:, 1], flows, nodes) - np.bincount(ends[:, 0], flows, nodes)
    rows = [[f"n{a}", f"n{b}", flow, 0] for (a, b), flow in zip(ends, flows, strict=True)]
    rows += [[f"n{n}", f"feeder {n}", flow, 1] for n, flow in enumerate(inflow)]
    return [turned(row) if rng.random() < 0.5 else row for row in rows]


def turned(row):
    return [row[1], row[0], row[2] and -row[2], *row[3:]]


def blanked(rows, step=15):
    return [[*row[:2], "" if at % step == 0 else row[2], *row[3:]] for at, row in enumerate(rows)]


def table(path, rows, header=HEADER):
    data.write_table(path, header, [list(map(str, row)) for row in rows])
    return path


@pytest.fixture(scope="module")
def edges(tmp_path_factory):
    return table(tmp_path_factory.mktemp("network") / "edges.csv", grid_rows())


@pytest.fixture(scope="module")
def model(edges):
    return models.train(data.read_dataset(edges), options=OPTIONS)


def filled(model, rows):
    return model.predict(dict(zip(HEADER, zip(*rows, strict=True), strict=True)))[:, 0]


def test_it_learns_which_nodes_balance_and_says_how_conservation_does(model):
    report = model.report
    assert (report["kind"], report["preset"], model.targets) == ("networks", "flows", ("flow",))
    assert report["test"]["rmse"] < 0.5 * report["baselines"]["conservation"]["rmse"]


def test_it_fills_in_another_network_and_keeps_the_measurements(model):
    rows = grid_rows(seed=1, nodes=80)
    true, is_blank = np.array([row[2] for row in rows]), np.arange(len(rows)) % 15 == 0
    found = filled(model, blanked(rows))
    assert (found[~is_blank] == true[~is_blank]).all()
    assert np.linalg.norm(found - true) < 0.2 * np.linalg.norm(true[is_blank])


def test_turning_and_shuffling_rows_changes_only_signs_and_order(model, rng):
    rows = blanked(grid_rows(), 4)
    order, signs = rng.permutation(len(rows)), rng.choice([-1, 1], len(rows))
    others = [turned(rows[at]) if signs[at] < 0 else rows[at] for at in order]
    np.testing.assert_allclose(
        filled(model, others), (signs * filled(model, rows))[order], atol=0.01
    )


def test_flows_in_another_unit_give_predictions_in_that_unit(model):
    rows = blanked(grid_rows())
    scaled = [[*row[:2], row[2] and row[2] / 1000, row[3]] for row in rows]
    np.testing.assert_allclose(1000 * filled(model, scaled), filled(model, rows), atol=5)


def test_no_test_flow_reaches_the_model_or_its_own_prediction(tmp_path):
    rows = [[*row, "test" if at % 9 == 0 else "train"] for at, row in enumerate(grid_rows())]
    changed = [[*row[:2], 7 * row[2], *row[3:]] if row[4] == "test" else row for row in rows]
    found = []
    for own in (rows, changed):
        edges = data.read_dataset(table(tmp_path / "edges.csv", own, [*HEADER, "split"]))
        options = models.Options(epochs=1, batch_size=60)
        models.train(edges, target="flow", options=options, out_of_fold=tmp_path / "test.csv")
        found.append(data.read_table(tmp_path / "test.csv")["predicted_flow"])
    assert found[0] == found[1]
    assert len(set(found[0])) > 10


def test_a_score_is_of_hidden_flows(model, edges, rng, tmp_path):
    noise = [[*row[:2], 100 * rng.normal(), row[3]] for row in grid_rows()]
    assert model.score(table(tmp_path / "noise.csv", noise))["r2"] < 0.1
    assert model.score(edges)["r2"] > 0.7


def test_the_commands_fill_in_one_way_roads_without_torch(cli, tmp_path):
    # A two-way road, parallel roads and a loop; one count of lanes is blank.
    rows = [[n, (n + 1) % 20, 30 + n % 3, 2, n] for n in range(20)]
    rows += [[1, 0, 5, 1, 0], [1, 2, 4, "", 1], [3, 3, 6, 1, 3]]
    roads = table(
        tmp_path / "roads.csv", blanked(rows, 7), ["Source", "Target", "cars", "lanes", "x"]
    )
    arguments = "--target", "cars", "--inputs", "lanes", "x", "--epochs", 1, "--quiet"
    status, output, errors = cli("train", roads, "--out", tmp_path / "model", *arguments)
    assert status == 0, errors
    assert "conservation alone: rmse" in output
    program = (
        "import sys; sys.modules.update(torch=None, jax=None, rdkit=None); "
        "from cochains._cli import main; sys.exit(main(sys.argv[1:]))"
    )
    arguments = "predict", tmp_path / "model", roads, "--out", tmp_path / "out.csv"
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)
    found = np.array(data.read_table(tmp_path / "out.csv")["predicted_cars"], float)
    assert found.min() >= 0
    np.testing.assert_allclose(found[[7, 14]], [31, 32], atol=5)
    against = table(
        tmp_path / "signed.csv",
        [[*turned(row)] for row in rows],
        ["source", "target", "cars", "lanes", "x"],
    )
    with pytest.raises(ValueError, match="100% of those in 'cars' are negative"):
        models.load(tmp_path / "model").predict(against)


def test_jax_trains_the_same_model(edges, model):
    other = models.train(data.read_dataset(edges), options=OPTIONS, backend="jax")
    assert other.report["test"]["rmse"] == pytest.approx(model.report["test"]["rmse"], rel=0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: blanked(rows, 1), "Expected a measured flow in column 'flow'"),
        (lambda rows: [*rows[:5], ["n1", " ", 1, 0]], "node in column 'target' of row 5"),
    ],
)
def test_a_faulty_table_is_refused_in_training_and_in_use(change, message, model, cli, tmp_path):
    faulty = table(tmp_path / "faulty.csv", change(grid_rows()))
    status, _, errors = cli("train", faulty, "--target", "flow", "--out", tmp_path / "model")
    assert status
    assert message in errors
    with pytest.raises(ValueError, match=message):
        model.predict(faulty)


def test_molecules_may_have_a_source_and_a_target_too(tmp_path):
    rows = [["ChEMBL", "kinase", "C" * n + "O", n] for n in range(2, 9)]
    molecules = table(tmp_path / "assay.csv", rows, ["source", "target", "structure", "pIC50"])
    assert data.read_dataset(molecules).kind == "molecules"
    rows = [["C" * n, "C" * n + "O", n] for n in range(2, 9)]
    assert data.read_dataset(table(tmp_path / "reactions.csv", rows, HEADER[:3])).kind == "networks"


def test_ends_under_other_names_are_pointed_out(tmp_path):
    edges = table(tmp_path / "edges.csv", grid_rows(), ["From", "To", "flow", "kind"])
    with pytest.raises(ValueError, match="'from' and 'to' hold the ends"):
        data.read_dataset(edges)


def test_info_gives_the_topology_of_the_network(cli, edges):
    report = json.loads(cli("info", edges, "--json")[1])
    assert (report["counts"], report["betti_numbers"]) == ([120, 150], [1, 31])
    assert "edges" in cli("info", edges)[1]


def test_nodes_whose_names_look_alike_are_named(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target,flow\nThun,Bern,1.5\nBern,THUN,2\n")
    with pytest.warns(UserWarning, match="'Thun' and 'THUN'"):
        data.read_dataset(tmp_path / "edges.csv")
