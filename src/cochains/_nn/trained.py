"""All that it takes to go from data to predictions."""

from dataclasses import dataclass

from .interfaces import Recipe
from .layers import Weights
from .network import Network
from .outputs import Outputs


@dataclass(frozen=True)
class Source:
    """How the training molecules were read, so that new ones are read alike."""

    conformers: bool = False
    smiles_column: str | None = None


@dataclass(frozen=True)
class Trained:
    """A recipe, a network with its weights, and the meaning of its outputs."""

    recipe: Recipe
    network: Network
    outputs: Outputs
    weights: Weights
    statistics: Weights
    source: Source = Source()
    invariance: str = "none"
