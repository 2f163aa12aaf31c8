"""The checkpoint of an unfinished run: one safetensors file beside the model folder."""

import dataclasses
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from cochains._base.arrays import HostArray
from cochains._base.storage import replacing
from cochains._migrations.checkpoints import upgraded_checkpoint
from cochains._migrations.versions import read_versioned, versioned
from cochains._nn.folder import serialised
from cochains._nn.layers import Weights, prefixed, under
from cochains.data import Dataset, Split, Targets

from ._fitting import Progress
from ._options import Options

_REMEDY = "Start afresh with `overwrite=True` in place of `resume=True`."


@dataclass(frozen=True)
class Rules:
    """How a run treats its data. One that is resumed keeps those that it began with.

    Attributes:
        canonical: Whether conformers are those of the canonical SMILES.
        prevents_leaks: Whether its split heeds copies, and by default the data's own parts.
        probes_paths: Whether a path is known by even probes, and not by all its samples.
        fingerprinted: The options that count in its fingerprint even if they were left alone.
    """

    canonical: bool = True
    prevents_leaks: bool = True
    probes_paths: bool = False
    fingerprinted: Sequence[str] = ()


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

    fingerprint: str = ""
    preset: str | None = None
    rules: Rules = Rules()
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
            "rules": dataclasses.asdict(self.rules),
            "folds": self.folds,
            "epochs": self.epochs,
        }
        content |= {"progress": notes, "arrays_sha256": _checksum(arrays)}
        metadata = {"checkpoint": versioned(content, "checkpoint")}
        with replacing(path) as draft:
            draft.write_bytes(serialised(arrays, metadata))

    def bind(
        self, options: Options, dataset: Dataset, targets: Targets, splits: list[Split]
    ) -> None:
        """Make it the checkpoint of this run, unless it is that of another."""
        own = _fingerprint(options, dataset, targets, splits, self.rules.fingerprinted)
        if self.fingerprint not in ("", own):
            raise ValueError(
                "The checkpoint is of a run with other data, options or split. Repeat that run's "
                f"command to resume it. Or: {_REMEDY}"
            )
        self.fingerprint = own


def _checksum(arrays: Weights) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        array = arrays[name]
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def read_checkpoint(path: Path, options: Options) -> Checkpoint:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = file.metadata()["checkpoint"]
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        checksum = _checksum(arrays)
        notes = upgraded_checkpoint(
            read_versioned(text, "checkpoint", path), vars(options), checksum
        )
        if notes["arrays_sha256"] != checksum:
            raise safetensors.SafetensorError("its arrays do not match their checksum")
        fields = {name: notes[name] for name in ("fingerprint", "preset", "folds", "epochs")}
        fields |= {name: under(name, arrays) for name in ("kept", "finished", "predictions")}
        progress = Progress(under("state", arrays), under("best", arrays), **notes["progress"])
        return Checkpoint(rules=Rules(**notes["rules"]), progress=progress, **fields)
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise ValueError(f"The checkpoint {path} is damaged: {error}. {_REMEDY}") from error


def _fingerprint(
    options: Options, dataset: Dataset, targets: Targets, splits: list[Split], always: Sequence[str]
) -> str:
    meshes, defaults = dataset.meshes, dataclasses.asdict(Options())
    # An option left alone does not count, so that adding one keeps checkpoints valid.
    chosen = {
        name: value
        for name, value in dataclasses.asdict(options).items()
        if value != defaults[name] or name in always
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
