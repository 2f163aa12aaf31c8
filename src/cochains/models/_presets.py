"""The presets: from options and the look of the data to a network and a schedule."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, TypeVar

from cochains._complex.mesh import Mesh
from cochains._nn.ect import EctEncoder
from cochains._nn.forms import FormBlock, FormEncoder
from cochains._nn.network import Network
from cochains._nn.prediction import Outputs

from ._options import Options

_T = TypeVar("_T", FormBlock, "Schedule")

_LARGE_DATA = 10_000
# Beyond this many components, a form is given a low rank instead.
_MOST_COMPONENTS = 16


@dataclass(frozen=True)
class Schedule:
    """How a network is trained.

    Attributes:
        averaging: The least share of each step's weights in the moving average that is kept.
        majority_ratio: On large binary data, each epoch draws at most this many members of the
            larger class for each of the smaller.
    """

    epochs: int
    patience: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    averaging: float = 1.0
    majority_ratio: float = math.inf


def recipe_for(options: Options) -> str:
    """The recipe of the coordinates."""
    return "given" if options.preset == "paper" or options.model == "ect" else "neighbourhood"


def schedule_for(options: Options, members: int) -> Schedule:
    """The schedule for this many training members."""
    is_large = members >= _LARGE_DATA
    if options.preset == "paper":
        schedule = Schedule(100, 40, 256 if is_large else 32, 1e-3)
    elif is_large:
        schedule = Schedule(40, 10, 128, 4e-3, 0.1, averaging=0.01, majority_ratio=4)
    else:
        schedule = Schedule(80, 20, 64 if members > 500 else 32, 3e-3, 0.1, averaging=0.02)
    return _overridden(schedule, options, "epochs", "patience", "batch_size", "learning_rate")


def network_for(options: Options, kind: str, sample: Mesh, outputs: Outputs) -> Network:
    """The network for data of this kind, of which `sample` has the model's coordinates."""
    n, top, width = sample.ambient_dim, sample.complex.dim, outputs.width
    if options.model == "ect":
        encoder = EctEncoder(n, learn_directions=not options.fixed_directions)
        return Network(encoder, (64,), width, feature_dropout=0.2)
    if options.degree is not None and options.degree > max(top, 0):
        remedy = "Add --rings." if kind == "molecules" and options.degree == 2 else "Lower it."
        raise ValueError(
            f"Expected a degree of at most {top}, the dimension of the training data, got "
            f"{options.degree}. {remedy}"
        )
    if options.preset == "paper":
        degree = 1 if options.degree is None else options.degree
        blocks = [FormBlock(degree, 10, (64, 32), ("squared_l2",), exact_to=5)]
        return Network(_encoder(n, blocks, options), (64, 32), width)
    degrees = range(min(max(top, 0), n, 3) + 1) if options.degree is None else [options.degree]
    if kind == "meshes":
        blocks = [_shape_block(degree, n) for degree in degrees]
        return Network(_encoder(n, blocks, options), (64,), width, feature_dropout=0.1)
    blocks = [_graph_block(degree, n) for degree in degrees]
    # Regression validates better with fewer coordinates hidden, and more features.
    dropouts = (0.05, 0.5) if outputs.task == "regression" else (0.2, 0.3)
    return Network(_encoder(n, blocks, options), (32,), width, *dropouts)


def _graph_block(degree: int, n: int) -> FormBlock:
    if degree == 0:
        # Narrower where there are many coordinates, to stay a small model.
        width = min(128, max(32, 15_000 // n))
        return FormBlock(0, 128, (width,), ("sum", "max"), exact_to=None)
    # A file's order of atoms orients bonds and rings, so their readout must ignore orientation.
    return FormBlock(degree, 32, (32,), ("l1",), exact_to=1, rank=2)


def _shape_block(degree: int, n: int) -> FormBlock:
    # Means, and integrals over faces, change little when a shape is meshed more finely.
    readouts = {0: ("mean", "max"), 1: ("l2",)}.get(degree, ("sum", "l1"))
    rank = _MOST_COMPONENTS if math.comb(n, degree) > _MOST_COMPONENTS else None
    return FormBlock(degree, 32, (64, 32), readouts, exact_to=2 if degree else None, rank=rank)


def _encoder(n: int, blocks: list[FormBlock], options: Options) -> FormEncoder:
    chosen = []
    for block in blocks:
        block = _overridden(block, options, "channels", *(["rank"] if block.degree else []))
        readouts = block.readouts if options.readout is None else (options.readout,)
        chosen.append(dataclasses.replace(block, readouts=readouts))
    return FormEncoder(n, tuple(chosen))


def _overridden(preset: _T, options: Options, *names: str) -> _T:
    given: dict[str, Any] = {name: getattr(options, name) for name in names}
    return dataclasses.replace(preset, **{k: v for k, v in given.items() if v is not None})
