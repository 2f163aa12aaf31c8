"""The model folder: `config.json` and `weights.safetensors`; see docs/formats.md."""

import dataclasses
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from cochains._base.storage import read_versioned, versioned

from .coordinates import Coordinates
from .ect import EctEncoder
from .forms import FormBlock, FormEncoder
from .layers import Weights, prefixed, under
from .network import Network
from .prediction import Outputs

FORMAT_VERSION = 1
CONFIG, WEIGHTS = "config.json", "weights.safetensors"


@dataclass(frozen=True)
class Source:
    """How the training molecules were read, so that new ones are read alike."""

    conformers: bool = False
    smiles_column: str | None = None


@dataclass(frozen=True)
class Trained:
    """All that it takes to go from data to predictions."""

    coordinates: Coordinates
    network: Network
    outputs: Outputs
    weights: Weights
    statistics: Weights
    source: Source = Source()


def serialised(arrays: Weights, metadata: dict[str, str] | None = None) -> bytes:
    # safetensors scrambles arrays in any other order.
    in_c_order = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(in_c_order, metadata)


def write_folder(trained: Trained, folder: Path) -> None:
    """Fill a new folder. The caller makes this atomic."""
    data = serialised(
        prefixed("weights", trained.weights) | prefixed("statistics", trained.statistics)
    )
    config = {
        "model": "ect" if isinstance(trained.network.encoder, EctEncoder) else "forms",
        "source": dataclasses.asdict(trained.source),
        "coordinates": dataclasses.asdict(trained.coordinates),
        "network": dataclasses.asdict(trained.network),
        "outputs": dataclasses.asdict(trained.outputs),
        "weights_sha256": hashlib.sha256(data).hexdigest(),
    }
    folder.mkdir()
    (folder / WEIGHTS).write_bytes(data)
    (folder / CONFIG).write_text(versioned(config, "model", FORMAT_VERSION), encoding="utf-8")


def holds_model(folder: Path) -> bool:
    """Whether it is one of ours, even a damaged one. Other tools use the same file names."""
    return (folder / CONFIG).is_file() and b'"cochains model"' in (folder / CONFIG).read_bytes()


def read_folder(path: str | os.PathLike[str]) -> Trained:
    folder = Path(path)
    for name in (CONFIG, WEIGHTS):
        if not (folder / name).is_file():
            raise FileNotFoundError(
                f"Expected a model folder, as `cochains train --out` writes it, but there is no "
                f"{folder / name}."
            )
    config = read_versioned(
        (folder / CONFIG).read_bytes(), "model", FORMAT_VERSION, folder / CONFIG
    )
    data = (folder / WEIGHTS).read_bytes()
    try:
        if hashlib.sha256(data).hexdigest() != config["weights_sha256"]:
            raise ValueError(f"{WEIGHTS} is cut short or changed")
        return _rebuilt(_with_tuples(config), safetensors.numpy.load(data))
    except (KeyError, TypeError, ValueError, AttributeError, safetensors.SafetensorError) as error:
        cause = f"{CONFIG} lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(
            f"The model in {folder} is damaged: {cause}. Restore it from a copy or train it again."
        ) from error


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def _rebuilt(config: dict[str, Any], arrays: Weights) -> Trained:
    fields = config["network"]["encoder"]
    encoder: EctEncoder | FormEncoder
    if config["model"] == "ect":
        encoder = EctEncoder(**fields)
    else:
        blocks = tuple(FormBlock(**block) for block in fields["blocks"])
        encoder = FormEncoder(fields["ambient_dim"], blocks)
    network = Network(**config["network"] | {"encoder": encoder})
    coordinates, outputs = Coordinates(**config["coordinates"]), Outputs(**config["outputs"])
    stored = under("weights", arrays), under("statistics", arrays)
    expected = network.initial(np.random.default_rng(0))
    if (
        list(map(_shapes, stored)) != list(map(_shapes, expected))
        or outputs.width != network.outputs
    ):
        raise ValueError(f"{CONFIG} describes another network than {WEIGHTS} holds")
    return Trained(coordinates, network, outputs, *stored, Source(**config["source"]))


def _shapes(arrays: Weights) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in arrays.items()}
