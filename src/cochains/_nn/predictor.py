"""What the Torch and the JAX `Predictor` have in common."""

import functools
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from cochains._base.arrays import Array, ops, to_numpy
from cochains._base.checks import instance
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._forms.neural import checked_widths
from cochains._migrations.models import pickled_config
from cochains._migrations.versions import read_versioned, versioned

from .encoders.forms import FormBlock, FormEncoder
from .folder import CONFIG, read_folder, rebuilt, to_files, with_tuples
from .heads.members import MemberHead
from .interfaces import Recipe
from .layers import Training, Weights, prefixed, under
from .network import Network
from .outputs import Outputs, log_softmax
from .recipes.given import Given
from .saving import save_model
from .trained import with_member


def form_network(
    ambient_dim: int,
    degree: int,
    outputs: int,
    channels: int,
    hidden: Sequence[int],
    activation: str,
    rank: int | None,
    readout: str,
    exact_to: int | None,
    head: Sequence[int],
) -> Network:
    """One block of forms under a head for members."""
    hidden = checked_widths(hidden)
    block = FormBlock(degree, channels, hidden, (readout,), exact_to, rank, activation)
    return Network(FormEncoder(ambient_dim, (block,)), MemberHead(checked_widths(head), outputs))


@dataclass(frozen=True)
class Origin:
    """What a loaded predictor keeps of its folder, beside the network and its arrays.

    Attributes:
        config: The text of `config.json`.
        members: The number of networks. The arrays of all but the first have a prefix.
        outputs: As `config` has them.
        takes_raw: Whether its recipe leaves a mesh as it is.
    """

    config: str
    members: int
    outputs: Outputs
    takes_raw: bool

    @classmethod
    def of(cls, config: str, members: int) -> Self:
        parts = with_tuples(pickled_config(config))
        recipe = Recipe.from_description(parts["recipe"])
        takes_raw = type(recipe) is Given and not recipe.origin
        return cls(config, members, Outputs(**parts["outputs"]), takes_raw)


def loaded(
    folder: str | os.PathLike[str], member: int | None
) -> tuple[Network, Weights, Weights, Origin]:
    """A folder's network, its weights and statistics in the order of their names, and the rest."""
    trained = read_folder(folder)
    trained = trained if member is None else trained.member(member)
    weights, statistics = (
        {
            f"member{number}/{name}" if number else name: own[name]
            for number, own in enumerate(members)
            for name in sorted(own)
        }
        for members in zip(*trained.members, strict=True)
    )
    origin = Origin.of(to_files(trained)[CONFIG].decode(), len(trained.members))
    return trained.network, weights, statistics, origin


def save(
    origin: Origin | None,
    weights: Weights,
    statistics: Weights,
    folder: str | os.PathLike[str],
    overwrite: bool,
) -> None:
    """The inverse of `loaded`."""
    if origin is None:
        raise ValueError(
            "Only a predictor from `load` can be saved as a model folder, which also says how data "
            "are read and what the outputs mean. Store this one's `named_weights` instead."
        )
    arrays: Weights = {}
    for number in range(origin.members):
        own = prefixed("weights", _of_member(number, weights))
        own |= prefixed("statistics", _of_member(number, statistics))
        arrays = with_member(arrays, {name: to_numpy(a).astype("f4") for name, a in own.items()})
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"Expected finite numbers, but {name} has NaN or infinity.")
    trained = rebuilt(read_versioned(origin.config, "model", Path(folder)), arrays)
    save_model(Path(folder), trained, {}, overwrite)


def predicted(
    network: Network,
    origin: Origin | None,
    weights: Weights,
    statistics: Weights,
    meshes: Mesh,
    training: Training | None,
) -> tuple[Array, Weights]:
    """Logits, or values in the targets' units, and the new running statistics."""
    if instance(meshes, Mesh, "meshes").ambient_dim != network.encoder.ambient_dim:
        raise ValueError(
            f"Expected meshes with {network.encoder.ambient_dim} coordinates, got "
            f"{meshes.ambient_dim}. A loaded model takes what `Model.meshes(data)` gives."
        )
    if origin is None:
        return network(weights, statistics, meshes, training)
    if not (origin.takes_raw or "refused" in meshes.attachments):
        raise ValueError(
            "Expected meshes in this model's own coordinates, as `Model.meshes(data)` gives them "
            "with their attachments. To move their points, use `with_points`."
        )
    each: list[Array] = []
    updated: dict[str, Array] = {}
    for number in range(origin.members):
        own = _of_member(number, weights), _of_member(number, statistics)
        outputs, new = network(*own, meshes, training)
        each.append(outputs)
        updated.update(prefixed(f"member{number}", new) if number else new)
    outputs = _combined(origin.outputs, each)
    if training is None and "refused" in meshes.attachments:
        outputs = _without_refused(outputs, meshes, network.head.degree)
    return outputs, updated


def _without_refused(outputs: Array, meshes: Mesh, degree: int | None) -> Array:
    """With NaN for the members that `Model.meshes` has marked, as `Model.predict` gives."""
    library, refused = ops(outputs), meshes.attachments["refused"]
    assert isinstance(refused, Cochain)
    if degree is None:
        flags = readout(refused, "max")
    else:
        flags = library.take(refused.values, meshes.complex._level(degree).rows[:, 0])
    return library.xp.where(flags[:, None] > 0, math.nan, outputs)


def _of_member(number: int, arrays: Weights) -> Weights:
    if number:
        return under(f"member{number}", arrays)
    return {name: array for name, array in arrays.items() if not name.startswith("member")}


def _combined(outputs: Outputs, each: list[Array]) -> Array:
    """The mean of the networks' values, or the logits of the mean of their probabilities."""
    library = ops(each[0])
    if outputs.task == "regression":
        mean = library.at_least_single(sum(each) / len(each))
        scale = library.table(np.array, outputs.scale, like=mean)
        return mean * scale[None, :] + library.table(np.array, outputs.centre, like=mean)[None, :]
    if len(each) == 1:
        return each[0]

    def log_of_sum(logarithms: list[Array]) -> Array:
        return functools.reduce(library.xp.logaddexp, logarithms)

    if outputs.task == "multiclass":
        return log_of_sum([log_softmax(logits) for logits in each])
    yes = log_of_sum([-library.activate("softplus", -logits) for logits in each])
    return yes - log_of_sum([-library.activate("softplus", logits) for logits in each])


def for_pickling(state: dict[str, Any]) -> dict[str, Any]:
    """A predictor's attributes, with a version and with no private class."""
    network, origin = state["_network"].described(), state["_origin"]
    origin = origin and (origin.config, origin.members)
    return state | {"_network": versioned(network, "model"), "_origin": origin}


def from_pickle(state: dict[str, Any]) -> dict[str, Any]:
    """The inverse."""
    network = Network.from_description(with_tuples(pickled_config(state["_network"])))
    origin = state.get("_origin")
    return state | {"_network": network, "_origin": origin and Origin.of(*origin)}
