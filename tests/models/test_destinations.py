"""Whatever `--out` names, nothing that was there is lost."""

import os
import shutil
from pathlib import Path

import pytest

from cochains import data, models
from cochains._nn.saving import checkpoint_path
from cochains.models._fitting import Fit

V1 = Path(__file__).parents[1] / "stored/v1"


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
    model, before, rename = models.load(V1 / "default"), snapshot(folder), Path.rename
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


@pytest.fixture
def graphs(tmp_path):
    """A TU folder and its model, which may be damaged."""
    return [shutil.copytree(V1 / name, tmp_path / name) for name in ("TOY", "graphs")]


@pytest.mark.parametrize("command", ["predict", "embed"])
def test_no_file_of_the_data_or_the_model_is_written_over_by_any_name(
    cli, graphs, tmp_path, command
):
    source, model = graphs
    before = [snapshot(folder) for folder in graphs]
    for number, file in enumerate([*source.iterdir(), *model.iterdir()]):
        (soft := tmp_path / f"soft{number}.csv").symlink_to(file)
        (hard := tmp_path / f"hard{number}.csv").hardlink_to(file)
        for out in (file, soft, hard):
            assert "input itself" in cli(command, model, source, "--out", out)[2]
    assert [snapshot(folder) for folder in graphs] == before


@pytest.mark.parametrize("name", ["TOY/results.csv", "TOY/results.txt", "graphs/results.csv"])
def test_results_may_lie_among_the_inputs_and_be_renewed(cli, graphs, tmp_path, name):
    for _ in range(2):
        assert cli("predict", *graphs[::-1], "--out", tmp_path / name)[0] == 0


def test_pack_and_train_do_not_replace_what_they_read(cli, graphs, molecules, tmp_path):
    packed = shutil.copytree(V1 / "packed", tmp_path / "packed")
    assert "input itself" in cli("pack", packed, "--out", packed, "--overwrite")[2]
    assert snapshot(packed) == snapshot(V1 / "packed")
    table = shutil.copy(molecules, graphs[1] / "report.json")
    assert "input itself" in cli("train", table, "--out", graphs[1], "--overwrite")[2]


@pytest.mark.parametrize("flags", [(), ("--resume",), ("--overwrite",)])
def test_a_second_run_is_refused_before_it_reads(
    cli, train, molecules, tmp_path, monkeypatch, flags
):
    run_epoch, seconds = Fit._run_epoch, []
    (tmp_path / "alias").symlink_to(tmp_path)

    def meanwhile(self, done):
        seconds.append(cli("train", "absent.csv", "--out", tmp_path / "alias/model", *flags))
        return run_epoch(self, done)

    monkeypatch.setattr(Fit, "_run_epoch", meanwhile)
    train(molecules, "--target", "active", "--epochs", 2)
    assert [(status, "Another run" in errors) for status, _, errors in seconds] == [(1, True)] * 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["alias", "model"]


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def test_any_changed_bit_of_a_checkpoint_is_noticed(cli, molecules, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("cochains.models._training.save_model", interrupt)
    command = "train", molecules, "--target=active", "--epochs=1", "--out", tmp_path / "m"
    assert cli(*command)[0] == 130
    whole = (path := checkpoint_path(tmp_path / "m")).read_bytes()
    in_notes = whole.index(b".", whole.index(b"losses")) + 1
    for at in (in_notes, whole.index(b"best/w"), len(whole) // 2, len(whole) - 1):
        path.write_bytes(flipped(whole, at))
        assert "damaged" in cli(*command, "--resume")[2]
    path.write_bytes(whole)
    assert cli(*command, "--resume")[0] == 130


def test_a_changed_bit_of_any_packed_array_is_noticed(tmp_path, monkeypatch):
    data.from_smiles(["C1CC1O"], rings=True).save(tmp_path)
    monkeypatch.setattr("cochains.data._packed._ALWAYS_VERIFIED_BYTES", 0)
    for file in tmp_path.glob("*.npy"):
        whole = file.read_bytes()
        file.write_bytes(flipped(whole, len(whole) - 1))
        with pytest.raises(ValueError, match="is damaged"):
            data.read_dataset(tmp_path)
        file.write_bytes(whole)


def test_saving_a_loaded_model_in_place_keeps_its_report_and_pictures(model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    before = snapshot(folder)
    models.load(folder).save(folder, overwrite=True)
    assert snapshot(folder) == before
    assert len(list(folder.glob("*.png"))) == 2
