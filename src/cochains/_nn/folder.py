"""The model folder: `config.json` and `weights.safetensors`; see docs/formats.md."""

import dataclasses
import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from cochains._migrations.models import upgraded_arrays, upgraded_model
from cochains._migrations.versions import read_versioned, versioned

from .coverage import Coverage
from .interfaces import Recipe
from .layers import Weights, prefixed, under
from .network import Network
from .outputs import Outputs
from .trained import MoleculeOrigin, Trained, members_of, with_member

CONFIG, WEIGHTS = "config.json", "weights.safetensors"


def serialised(arrays: Weights, metadata: dict[str, str] | None = None) -> bytes:
    # safetensors scrambles arrays in any other order.
    in_c_order = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(in_c_order, metadata)


def to_files(trained: Trained) -> dict[str, bytes]:
    """The contents of the folder's two files."""
    arrays: Weights = {}
    for weights, statistics in trained.members:
        own = prefixed("weights", weights) | prefixed("statistics", statistics)
        arrays = with_member(arrays, own)
    data = serialised({**arrays, **prefixed("calibration", trained.calibration)})
    config = {
        "preset": trained.preset,
        "invariance": trained.invariance,
        "source": dataclasses.asdict(trained.source),
        "recipe": trained.recipe.described(),
        **trained.network.described(),
        "outputs": dataclasses.asdict(trained.outputs),
        "coverage": dataclasses.asdict(trained.coverage),
        "weights_sha256": hashlib.sha256(data).hexdigest(),
    }
    return {WEIGHTS: data, CONFIG: versioned(config, "model").encode()}


def holds_model(folder: Path) -> bool:
    """Whether it is one of ours, even a damaged one. Other tools use the same file names."""
    return (folder / CONFIG).is_file() and b'"cochains model"' in (folder / CONFIG).read_bytes()


def read_folder(path: str | os.PathLike[str]) -> Trained:
    folder = Path(path)
    for name in (CONFIG, WEIGHTS):
        if not (folder / name).is_file():
            raise FileNotFoundError(
                f"Expected a model folder, as training writes it, but there is no {folder / name}."
            )
    return from_files({name: (folder / name).read_bytes() for name in (CONFIG, WEIGHTS)}, folder)


def from_files(files: dict[str, bytes], folder: Path) -> Trained:
    """The inverse of `to_files`; errors name `folder`."""
    config = read_versioned(files[CONFIG], "model", folder / CONFIG)
    data = files[WEIGHTS]
    try:
        if hashlib.sha256(data).hexdigest() != config["weights_sha256"]:
            raise ValueError(f"{WEIGHTS} is cut short or changed")
        return rebuilt(config, safetensors.numpy.load(data))
    except (KeyError, TypeError, ValueError, AttributeError, safetensors.SafetensorError) as error:
        cause = f"{CONFIG} lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(
            f"The model in {folder} is damaged: {cause}. Restore it from a copy or train it again."
        ) from error


def with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: with_tuples(item) for key, item in value.items()}
    return tuple(map(with_tuples, value)) if isinstance(value, list) else value


def rebuilt(config: dict[str, Any], arrays: Weights) -> Trained:
    """The model that a description of any version and its named arrays stand for."""
    config = with_tuples(upgraded_model(config))
    network, outputs = Network.from_description(config), Outputs(**config["outputs"])
    first, *others = members_of(arrays)
    expected = list(map(_shapes, network.initial(np.random.default_rng(0))))
    if (
        any(list(map(_shapes, stored)) != expected for stored in (first, *others))
        or outputs.width != network.head.outputs
    ):
        raise ValueError(f"{CONFIG} describes another network than {WEIGHTS} holds")
    return Trained(
        Recipe.from_description(config["recipe"]),
        network,
        outputs,
        *first,
        source=MoleculeOrigin(**config["source"]),
        invariance=config["invariance"],
        preset=config["preset"],
        others=tuple(others),
        calibration=under("calibration", upgraded_arrays(arrays)),
        coverage=Coverage(**config["coverage"]),
    )


def _shapes(arrays: Weights) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in arrays.items()}
