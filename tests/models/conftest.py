import csv
import json
import subprocess
import sys

import pytest

from cochains._cli import main

ENDINGS = {"O": "alcohol", "N": "amine", "Cl": "chloride"}
CORES = ["", "c1ccccc1", "C1CC1", "C1CCCC1", "c1ccncc1", "C1CCOCC1", "c1ccsc1"]


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def molecules(tmp_path_factory):
    """A table whose targets can all be read off the molecules; row 1 is unreadable."""
    lines = []
    for length in range(1, 6):
        for number, core in enumerate(CORES):
            for ending, family in ENDINGS.items():
                active = "yes" if ending == "O" else "no"
                has_ring = "" if (length + number) % 3 == 0 else int(bool(core))
                smiles = core + "C" * length + ending
                lines.append(f"{smiles},{active},{family},{has_ring},{100 + 10.5 * length}")
    lines.insert(1, "C1C,yes,amine,0,110.5")
    path = tmp_path_factory.mktemp("data") / "molecules.csv"
    path.write_text("smiles,active,family,ring,size\n" + "\n".join(lines) + "\n")
    return path


@pytest.fixture
def cli(capsys):
    """Run the command in this process; gives its status, its output and its messages."""

    def run(*arguments):
        status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def train(cli, tmp_path, monkeypatch):
    """Train into a fresh folder, without pictures; gives the report and the folder."""
    monkeypatch.setattr("cochains.models._training.draw_pictures", lambda *_: None)

    def run(data, *arguments, out="model"):
        status, output, errors = cli("train", data, "--out", tmp_path / out, "--json", *arguments)
        assert status == 0, errors
        return json.loads(output), tmp_path / out

    return run


@pytest.fixture
def predict(cli, tmp_path):
    """The rows that `predict`, or another such command, writes."""

    def run(model, data, *arguments, command="predict"):
        status, _, errors = cli(command, model, data, "--out", tmp_path / "out.csv", *arguments)
        assert status == 0, errors
        return read_rows(tmp_path / "out.csv")

    return run


@pytest.fixture(scope="session")
def model_folder(molecules, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    arguments = ["train", molecules, "--out", folder, "--target", "active", "--epochs", 20]
    assert main(list(map(str, arguments))) == 0
    return folder


@pytest.fixture
def run_without():
    """Run the command in a new process in which some packages cannot be imported."""

    def run(packages, *arguments):
        script = (
            f"import sys; sys.modules.update(dict.fromkeys({packages!r}));"
            "from cochains._cli import main; sys.exit(main(sys.argv[1:]))"
        )
        command = [sys.executable, "-c", script, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)

    return run
