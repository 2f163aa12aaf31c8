"""What the Torch and the JAX `Predictor` have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cochains._base.storage import read_versioned, versioned
from cochains._forms.neural import checked_widths
from cochains._migrations.models import MODEL_VERSION, pickled_network, upgraded_model

from .encoders.forms import FormBlock, FormEncoder
from .folder import with_tuples
from .heads.members import MemberHead
from .network import Network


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


def with_plain_network(state: dict[str, Any]) -> dict[str, Any]:
    """A predictor's attributes for pickling, with a version and with no private class."""
    return state | {"_network": versioned(state["_network"].described(), "model", MODEL_VERSION)}


def with_network(state: dict[str, Any]) -> dict[str, Any]:
    """The inverse."""
    if isinstance(stored := state["_network"], str):
        parts = read_versioned(stored, "model", MODEL_VERSION, Path("the pickle"))
    else:
        parts = pickled_network(stored)
    return state | {"_network": Network.from_description(with_tuples(upgraded_model(parts)))}
