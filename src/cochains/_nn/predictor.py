"""What the Torch and the JAX `Predictor` have in common."""

from collections.abc import Sequence

from cochains._forms.neural import checked_widths

from .encoders.forms import FormBlock, FormEncoder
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
