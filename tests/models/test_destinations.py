"""Whatever `--out` names, nothing that was there is lost."""

import os
import shutil
from pathlib import Path

import pytest

from cochains import models
from cochains.models._checkpoint import checkpoint_path


@pytest.fixture
def read_only(monkeypatch):
    """Make folders read-only, even for root."""
    places, access = set(), os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path not in places and access(path, mode))
    return places.add


def snapshot(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("command", "index"),
    [(("pack",), "dataset.json"), (("train", "--target=active", "--epochs=1"), "config.json")],
)
def test_the_working_folder_survives_as_the_destination(
    cli, molecules, tmp_path, monkeypatch, command, index
):
    monkeypatch.chdir(tmp_path)
    for again in ((), ("--overwrite",)):
        assert cli(*command, molecules, "--out", ".", *again)[0] == 0
        assert Path(index).is_file()
    assert not list(tmp_path.glob(".*"))


def test_an_interruption_at_any_rename_restores_the_old_model(model_folder, tmp_path, monkeypatch):
    folder = shutil.copytree(model_folder, tmp_path / "copy")
    model, before, rename = models.load(folder), snapshot(folder), Path.rename
    for failing in range(len(before) + 3):
        countdown = iter(range(failing, -99, -1))

        def interrupted(source, target, countdown=countdown):
            rename(source, target)
            if next(countdown) == 0:
                raise KeyboardInterrupt

        monkeypatch.setattr(Path, "rename", interrupted)
        with pytest.raises(KeyboardInterrupt):
            model.save(folder, overwrite=True)
        assert snapshot(folder) == before


def test_another_tools_model_is_not_overwritten(model_folder, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "weights.safetensors").write_text("theirs")
    with pytest.raises(FileExistsError, match="not a model folder"):
        models.load(model_folder).save(tmp_path, overwrite=True)


@pytest.mark.parametrize("command", [("train",), ("pack",), ("predict", "no-model")])
def test_a_place_that_cannot_be_written_is_refused_before_any_work(
    cli, tmp_path, read_only, command
):
    (tmp_path / "file").touch()
    assert "is a file" in cli(*command, "no-data.csv", "--out", tmp_path / "file" / "out")[2]
    read_only(tmp_path)
    assert "read-only" in cli(*command, "no-data.csv", "--out", tmp_path / "new" / "out")[2]


def test_an_empty_folder_in_a_read_only_one_takes_a_model(train, molecules, tmp_path, read_only):
    (tmp_path / "model").mkdir()
    read_only(tmp_path)
    assert checkpoint_path(tmp_path / "model").parent == tmp_path / "model"
    _, folder = train(molecules, "--target", "active", "--epochs", 1)
    assert set(snapshot(folder)) == {"config.json", "report.json", "weights.safetensors"}


def test_a_pipe_is_written_to_and_not_replaced(cli, model_folder, tmp_path):
    (tmp_path / "a.csv").write_text("smiles\nCCO\n")
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:  # noqa: PTH123
        assert cli("predict", model_folder, tmp_path / "a.csv", "--out", pipe)[:2] == (0, "")
        assert [line.partition(",")[0] for line in reader] == ["smiles", "CCO"]
    assert "neither" in cli("pack", tmp_path / "a.csv", "--out", pipe)[2]
    assert pipe.is_fifo()


def test_predictions_replace_tables_only_and_keep_them_private(
    cli, model_folder, molecules, tmp_path
):
    for name in ("config.json", "mine.sdf", "out.csv"):
        (path := tmp_path / name).touch(0o600)
        status, _, _ = cli("predict", model_folder, molecules, "--out", path)
        assert (status == 0) == bool(path.read_text()) == (name == "out.csv")
        assert path.stat().st_mode & 0o777 == 0o600
