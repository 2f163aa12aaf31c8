"""The checkpoint of an unfinished run: one safetensors file beside the model folder."""

import dataclasses
import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors

from cochains._base.storage import read_versioned, replacing, versioned
from cochains._nn.folder import serialised
from cochains._nn.layers import Weights, prefixed, under
from cochains.data import Dataset, Split, Targets

from ._fitting import Progress
from ._options import Options

FORMAT_VERSION = 1


@dataclass
class Checkpoint:
    """The folds that are done, and the one in hand.

    Attributes:
        fingerprint: Identifies the options, the data and the splits.
        folds: The report of each finished fold.
        kept: The best weights of the finished fold with the best validation score.
    """

    fingerprint: str
    folds: list[dict[str, Any]] = field(default_factory=list)
    kept: Weights = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)

    def save(self, path: Path) -> None:
        notes = dict(vars(self.progress))
        arrays = prefixed("kept", self.kept)
        arrays |= prefixed("state", notes.pop("state")) | prefixed("best", notes.pop("best"))
        content = {"fingerprint": self.fingerprint, "folds": self.folds, "progress": notes}
        metadata = {"checkpoint": versioned(content, "checkpoint", FORMAT_VERSION)}
        with replacing(path) as draft:
            draft.write_bytes(serialised(arrays, metadata))


def checkpoint_path(out: Path) -> Path:
    """Beside the model folder, or within it if nothing can be written beside it."""
    out = out.resolve()
    is_confined = out.is_dir() and not os.access(out.parent, os.W_OK)
    return (out if is_confined else out.parent) / f"{out.name}.checkpoint.safetensors"


def read_checkpoint(path: Path, fingerprint: str) -> Checkpoint:
    remedy = "Start afresh with --overwrite in place of --resume."
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = file.metadata()["checkpoint"]
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        content = read_versioned(text, "checkpoint", FORMAT_VERSION, path)
        progress = Progress(under("state", arrays), under("best", arrays), **content["progress"])
        found = Checkpoint(
            content["fingerprint"], content["folds"], under("kept", arrays), progress
        )
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise ValueError(f"The checkpoint {path} is damaged: {error}. {remedy}") from error
    if found.fingerprint != fingerprint:
        raise ValueError(
            f"The checkpoint {path} is of a run with other data, options or split. Repeat that "
            f"run's command to resume it. Or: {remedy}"
        )
    return found


def fingerprint_of(
    options: Options, dataset: Dataset, targets: Targets, splits: list[Split]
) -> str:
    meshes = dataset.meshes
    described = [dataclasses.asdict(options), targets.names, targets.task, meshes.complex.counts]
    digest = hashlib.sha256(json.dumps(described).encode())
    # A sample of the points, so that mapped data need not be read whole.
    points = meshes.points[:: len(meshes.points) // 100_000 + 1]
    for array in (targets.values, points, *(part for split in splits for part in split)):
        digest.update(array.tobytes())
    return digest.hexdigest()
