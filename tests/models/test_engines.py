"""Torch and JAX, one process and two, broken and unbroken: all take the same steps."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import jax
import numpy as np
import pytest
import safetensors.numpy

from cochains import data, models
from cochains.backends.jax import _training as jax_training
from cochains.models._backends import engine_for
from cochains.models._fitting import Fit, Progress
from cochains.models._preset import preset_for
from first_step import first_step


def assert_same_step(found, expected):
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_allclose(found[name], array, rtol=1e-4, atol=1e-6, err_msg=name)
    assert max(np.abs(a).max() for n, a in expected.items() if "encoder" in n) > 1e-4


@pytest.mark.parametrize(
    ("device", "count", "preset"), [("cpu:0", 1, "neighbourhood"), ("cpu", 2, "molecules")]
)
def test_jax_on_one_device_and_on_two_has_torchs_gradients(molecules, device, count, preset):
    found, engine = first_step(molecules, "jax", device, preset)
    assert engine._devices.size == count
    assert_same_step(found, first_step(molecules, "torch", preset=preset)[0])


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_two_processes_have_the_gradients_of_one(molecules, tmp_path, backend):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])

    def launch(rank):
        variables = {
            "WORLD_SIZE": "2",
            "RANK": rank,
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": port,
        }
        if backend == "jax":
            variables = {
                "JAX_NUM_PROCESSES": "2",
                "JAX_PROCESS_ID": rank,
                "JAX_NUM_CPU_DEVICES": "1",
            }
            variables["JAX_COORDINATOR_ADDRESS"] = f"127.0.0.1:{port}"
        command = [
            sys.executable,
            first_step.__code__.co_filename,
            molecules,
            backend,
            tmp_path / f"{rank}.npz",
        ]
        return subprocess.Popen(command, env=os.environ | variables | {"GLOO_SOCKET_IFNAME": "lo"})

    processes = [launch("0"), launch("1")]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    expected = first_step(molecules, "torch")[0]
    for rank in "01":
        assert_same_step(dict(np.load(tmp_path / f"{rank}.npz")), expected)


def test_torchrun_reports_and_writes_once(molecules, tmp_path):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    arguments = ["train", molecules, "--out", tmp_path / "model", "--target", "active", "--json"]
    done = subprocess.run(
        [
            sys.executable,
            *launcher,
            "-m",
            "cochains",
            *arguments,
            "--epochs=20",
            "--preset=neighbourhood",
        ],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        timeout=600,
        check=True,
    )
    assert json.loads(done.stdout)["test"]["auroc"] == 1
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_jax_trains_without_torch_and_its_folder_runs_everywhere(run_without, molecules, tmp_path):
    arguments = "--target", "active", "--epochs", 20, "--backend", "jax", "--json"
    arguments += "--preset", "neighbourhood"
    done = run_without(["torch", "matplotlib"], "train", molecules, "--out", tmp_path, *arguments)
    assert json.loads(done.stdout)["test"]["auroc"] == 1
    assert 'pip install ".[plot]"' in done.stderr
    model = models.load(tmp_path)
    for backend in ("torch", "jax"):
        found = model.predict(molecules, backend=backend)
        np.testing.assert_allclose(found, model.predict(molecules), rtol=0, atol=1e-5)


def test_both_optimisers_follow_one_path_with_few_compilations(molecules):
    dataset = data.read_dataset(molecules)
    targets, losses = data.select_targets(dataset, "size"), []
    before = jax_training._step._cache_size()
    for backend, device in (("torch", "cpu"), ("jax", "cpu:0")):
        options = models.Options(epochs=2, batch_size=16, preset="paper", learning_rate=1e-4)
        members = np.arange(80), np.arange(80, 105)
        fit = Fit(
            engine_for(backend, device), preset_for(options, dataset, targets), dataset, *members
        )
        list(fit.epochs(progress := Progress()))
        losses.append(progress.losses)
    np.testing.assert_allclose(*losses, rtol=1e-3)
    assert jax_training._step._cache_size() - before <= 2


def test_a_jax_run_compiles_only_its_step_and_its_evaluation(molecules, caplog):
    options = models.Options(epochs=2, preset="paper", channels=3)
    with jax.log_compiles():
        models.train(data.read_dataset(molecules), target="size", options=options, backend="jax")
    compiled = [m.split()[1] for m in caplog.messages if m.startswith("Compiling")]
    assert set(compiled) == {"jit(_step)", "jit(_outputs)"}
    assert len(compiled) <= 5


@pytest.mark.parametrize(
    "arguments",
    [("--split", "kfold", "--folds", 2), ("--backend", "jax", "--device", "cpu:0")],
    ids=str,
)
def test_resuming_after_ctrl_c_equals_an_unbroken_run(
    cli, train, molecules, tmp_path, monkeypatch, arguments
):
    arguments = molecules, "--target", "size", "--epochs", 6, "--preset", "paper", *arguments
    expected, unbroken = train(*arguments, out="unbroken")
    run_epoch, epochs = Fit._run_epoch, []

    def interrupted(self, done):
        epochs.append(done)
        if len(epochs) in (4, 10):
            raise KeyboardInterrupt
        return run_epoch(self, done)

    monkeypatch.setattr(Fit, "_run_epoch", interrupted)
    monkeypatch.setattr("cochains.models._folds._SECONDS_BETWEEN_CHECKPOINTS", 0)
    command = "train", *arguments, "--out", tmp_path / "model"
    assert cli(*command)[0] == 130
    assert "--resume" in cli(*command)[2]
    assert "other data, options or split" in cli(*command, "--resume", "--seed", 1)[2]
    if "kfold" in arguments:
        assert cli(*command, "--resume")[0] == 130
    report, resumed = train(*arguments, "--resume")
    assert epochs[:5] == [0, 1, 2, 3, 3]
    assert report["folds"] == expected["folds"]
    assert (resumed / "weights.safetensors").read_bytes() == (
        unbroken / "weights.safetensors"
    ).read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "unbroken"]


def test_a_killed_run_leaves_a_whole_checkpoint(cli, train, molecules, tmp_path):
    arguments = molecules, "--target", "size", "--epochs", 40, "--preset", "paper"
    command = [
        sys.executable,
        "-m",
        "cochains",
        "train",
        *map(str, arguments),
        "--out",
        tmp_path / "model",
    ]
    checkpoint = tmp_path / "model.checkpoint.safetensors"
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert safetensors.numpy.load_file(checkpoint)["state/steps"] > 0
    whole = checkpoint.read_bytes()
    checkpoint.write_bytes(whole[:-10])
    assert "damaged" in cli("train", *arguments, "--out", tmp_path / "model", "--resume")[2]
    checkpoint.write_bytes(whole)
    assert train(*arguments, "--resume")[0]["folds"] == train(*arguments, out="b")[0]["folds"]
