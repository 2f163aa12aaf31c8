"""The model benchmark: resuming, identical splits, tuning on validation, and its baselines."""

import json
import sys
import types

import numpy as np
import pytest
from torch_geometric.data import Batch
from torch_geometric.utils import from_smiles

from benchmarks.models.__main__ import main
from benchmarks.models.graphs import load
from benchmarks.models.networks import gather
from benchmarks.models.results import Results
from benchmarks.models.runner import GRIDS, NETWORKS
from benchmarks.models.tasks import TASKS, read_split, score, split_file
from benchmarks.models.training import train_network

ESOL = TASKS["esol"]
# The made-up target is the number of carbons. The last row does not parse.
ROWS = [("C" * n + end, n) for n in range(1, 11) for end in ("", "O", "N", "Cl", "[O-].[Na+]")]
ROWS.append(("C1C", 99))


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data" / ESOL.data
    path.parent.mkdir(parents=True)
    path.write_text(f"smiles,{ESOL.targets[0]}\n" + "".join(f"{s} ,{n}\n\n" for s, n in ROWS))
    return tmp_path / "data"


@pytest.fixture
def results(tmp_path):
    return tmp_path / "out" / "models.jsonl"


@pytest.fixture
def run(data, results, capsys):
    def command(options):
        main([str(data), "--results", str(results), "--tasks", "esol", *options.split()])
        return capsys.readouterr().out

    return command


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_second_call_does_only_the_missing_runs(run, results):
    run("--models majority --seeds 1 3")
    before = records(results)
    table = run("--models majority")
    assert records(results)[:2] == before
    assert [record["seed"] for record in records(results)] == [1, 3, 0, 2, 4]

    split = read_split(results.parent / "splits" / "esol.random.csv")
    carbons = np.array([n for _, n in ROWS])
    error = np.sqrt(np.mean((carbons[split["test"]] - carbons[split["train"]].mean()) ** 2))
    assert f"| majority | {error:.3f} ± 0.000 (5) |" in table


def test_a_repeated_run_replaces_the_earlier_one(run, results):
    run("--models majority --seeds 0")
    assert "(1) |" in run("--models majority --seeds 0 --redo")
    assert Results(results).runs("majority", "esol") == records(results)[1:] != []


def test_the_table_gives_mean_sample_deviation_and_count(run, results):
    for seed, error in enumerate([1.0, 2.0, 6.0]):
        cost = {"parameters": 1200, "train_seconds": seed, "seconds": seed + 1}
        Results(results).add(
            stage="run", model="gin", task="esol", seed=seed, test={"rmse": error}, **cost
        )
    table = run("--models gin gat --table")
    for row in ("| gin | 3.000 ± 2.646 (3) |", "| gin | 1,200 |", "| gin | 1.0 (2.0) |"):
        assert row in table
    assert "| gat |  |" in table


def test_a_damaged_results_file_is_named_and_kept(run, results, capsys):
    run("--models majority --seeds 0")
    damaged = results.read_text() + '{"version": 1, "sta'
    results.write_text(damaged)
    with pytest.raises(SystemExit):
        run("--models majority")
    assert "models.jsonl, line 2" in capsys.readouterr().err
    assert results.read_text() == damaged


def test_tuning_takes_the_best_validation_score_and_keeps_no_test_score(run, results, monkeypatch):
    monkeypatch.setitem(GRIDS["forest"].base, "n_estimators", 10)
    run("--models forest --seeds 0 1")
    *trials, first, second = records(results)
    assert [trial["settings"] for trial in trials] == GRIDS["forest"].candidates()
    assert not any("test" in trial for trial in trials)
    best = min(trials, key=lambda trial: trial["valid"]["rmse"])
    assert first["settings"] == second["settings"] == best["settings"]


def test_presets_are_given_the_baselines_split_file(run, results, monkeypatch):
    calls = []

    def train(argv):
        calls.append(argv)
        scores = {"valid": {"rmse": 0.5}, "test": {"rmse": 0.25}}
        print(
            json.dumps({"parameters": 7, "seconds": 2, "train_seconds": 1, "epochs": 3, **scores})
        )

    monkeypatch.setitem(sys.modules, "cochains._cli", types.SimpleNamespace(main=train))
    assert "| paper | 0.250 (1) |" in run("--models majority paper --seeds 2")
    [argv] = calls
    [split] = (results.parent / "splits").iterdir()
    for option, value in {"--split": str(split), "--preset": "paper", "--seed": "2"}.items():
        assert argv[argv.index(option) + 1] == value


def test_folds_are_stratified_and_test_every_graph_once(tmp_path):
    labels, usable = (np.arange(100)[:, None] < 20).astype(float), np.ones(100, bool)
    splits = [
        read_split(split_file(TASKS["bzr"], seed, labels, usable, tmp_path, tmp_path))
        for seed in range(5)
    ]
    assert sorted(np.concatenate([split["test"] for split in splits])) == list(range(100))
    for split in splits:
        assert sorted(np.concatenate(list(split.values()))) == list(range(100))
        assert [labels[rows].sum() for rows in split.values()] == [12, 4, 4]


def test_unmeasured_labels_count_nowhere():
    labels = np.array([[0, 1], [1, np.nan], [np.nan, 0]])
    predictions = np.array([[0.1, 0.2], [0.9, 0.0], [1.0, 0.3]])
    assert score(TASKS["tox21"], labels, predictions) == {"auroc": 0.5, "accuracy": 0.75}


def test_batches_equal_those_of_pyg(data, tmp_path):
    graphs = load(ESOL, data, tmp_path)
    assert np.flatnonzero(~graphs.usable).tolist() == [len(ROWS) - 1]
    rows = np.array([14, 0, 49, 3])
    ours, theirs = (
        gather(graphs, rows),
        Batch.from_data_list([from_smiles(ROWS[i][0]) for i in rows]),
    )
    assert ours.coordinates.tolist() == theirs.x.tolist()
    assert sorted(ours.edges.T.tolist()) == sorted(theirs.edge_index.T.tolist())
    assert ours.owners.tolist() == theirs.batch.tolist()


@pytest.mark.parametrize("model", NETWORKS)
def test_every_network_learns_to_count_carbons(model, data, tmp_path):
    graphs = load(ESOL, data, tmp_path)
    split = read_split(split_file(ESOL, 0, graphs.labels, graphs.usable, data, tmp_path))
    outcome = train_network(model, ESOL, graphs, split, 0, **GRIDS[model].base)
    assert outcome["test"]["rmse"] < graphs.labels[split["test"]].std() / 3
