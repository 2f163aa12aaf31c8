"""The checkpoint of an unfinished run: one safetensors file beside the model folder."""

import contextlib
import dataclasses
import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from cochains._base.arrays import HostArray
from cochains._base.storage import read_versioned, replacing, versioned
from cochains._migrations.checkpoints import (
    CHECKPOINT_VERSION,
    options_always_fingerprinted,
    upgraded_checkpoint,
)
from cochains._nn.folder import serialised
from cochains._nn.layers import Weights, prefixed, under
from cochains.data import Dataset, Split, Targets

from ._fitting import Progress
from ._options import Options


@dataclass
class Checkpoint:
    """The folds that are done, and the one in hand.

    Attributes:
        fingerprint: Identifies the options, the data and the splits.
        preset: The name of the preset, which a later release's default must not replace.
        folds: The report of each finished fold.
        kept: The best weights of the finished fold with the best validation score.
        finished: Those of the networks of the fold in hand that are done.
        epochs: How many these took.
        predictions: For each finished fold's number, those for its test rows.
    """

    fingerprint: str
    preset: str
    folds: list[dict[str, Any]] = field(default_factory=list)
    kept: Weights = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)
    finished: Weights = field(default_factory=dict)
    epochs: int = 0
    predictions: dict[str, HostArray] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        notes = dict(vars(self.progress))
        arrays = prefixed("kept", self.kept) | prefixed("finished", self.finished)
        arrays |= prefixed("predictions", self.predictions)
        arrays |= prefixed("state", notes.pop("state")) | prefixed("best", notes.pop("best"))
        content: dict[str, Any] = {
            "fingerprint": self.fingerprint,
            "preset": self.preset,
            "folds": self.folds,
            "epochs": self.epochs,
        }
        content |= {"progress": notes, "arrays_sha256": _checksum(arrays)}
        metadata = {"checkpoint": versioned(content, "checkpoint", CHECKPOINT_VERSION)}
        with replacing(path) as draft:
            draft.write_bytes(serialised(arrays, metadata))


class OtherRunError(ValueError):
    """A whole checkpoint whose fingerprint is not that of this run."""


def checkpoint_path(out: Path) -> Path:
    """Beside the model folder, or within it if nothing can be written beside it."""
    out = out.resolve()
    is_confined = out.is_dir() and not os.access(out.parent, os.W_OK)
    return (out if is_confined else out.parent) / f"{out.name}.checkpoint.safetensors"


def _checksum(arrays: Weights) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        array = arrays[name]
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def version_of(path: Path) -> int | None:
    """None for a damaged one, of which `read_checkpoint` says more."""
    damage = contextlib.suppress(safetensors.SafetensorError, KeyError, TypeError, ValueError)
    with damage, safetensors.safe_open(path, "numpy") as file:
        return int(json.loads(file.metadata()["checkpoint"])["format_version"])
    return None


def read_checkpoint(
    path: Path, options: Options, dataset: Dataset, targets: Targets, splits: list[Split]
) -> Checkpoint:
    """The checkpoint, if it is whole and of this very run."""
    remedy = "Start afresh with `overwrite=True` in place of `resume=True`."
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = file.metadata()["checkpoint"]
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        content = read_versioned(text, "checkpoint", CHECKPOINT_VERSION, path)
        version, checksum = content["format_version"], _checksum(arrays)
        content = upgraded_checkpoint(content, vars(options), targets.task, checksum)
        if content["arrays_sha256"] != checksum:
            raise safetensors.SafetensorError("its arrays do not match their checksum")
        progress = Progress(under("state", arrays), under("best", arrays), **content["progress"])
        finished, epochs = under("finished", arrays), content["epochs"]
        done = content["preset"], content["folds"], under("kept", arrays), progress
        stored = content["fingerprint"]
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise ValueError(f"The checkpoint {path} is damaged: {error}. {remedy}") from error
    if stored != fingerprint_of(options, dataset, targets, splits, version):
        raise OtherRunError(
            f"The checkpoint {path} is of a run with other data, options or split. Repeat that "
            f"run's command to resume it. Or: {remedy}"
        )
    fingerprint = fingerprint_of(options, dataset, targets, splits)
    return Checkpoint(fingerprint, *done, finished, epochs, under("predictions", arrays))


def fingerprint_of(
    options: Options,
    dataset: Dataset,
    targets: Targets,
    splits: list[Split],
    version: int = CHECKPOINT_VERSION,
) -> str:
    meshes, defaults = dataset.meshes, dataclasses.asdict(Options())
    # An option left alone does not count, so that adding one keeps checkpoints valid.
    chosen = {
        name: value
        for name, value in dataclasses.asdict(options).items()
        if value != defaults[name] or name in options_always_fingerprinted(version)
    }
    described = [chosen, targets.names, targets.task, meshes.complex.counts]
    digest = hashlib.sha256(json.dumps(described).encode())
    # A sample of the points, so that mapped data need not be read whole.
    points = meshes.points[:: len(meshes.points) // 100_000 + 1].astype(np.float32)
    more = [targets.bounds, targets.weights, dataset.member_arrays.get("_inputs")]
    parts = [part for split in splits for part in split]
    for array in (
        targets.values.astype(np.float32),
        points,
        *parts,
        *(own for own in more if own is not None),
    ):
        digest.update(array.tobytes())
    return digest.hexdigest()
