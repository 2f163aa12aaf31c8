"""All that it takes to go from data to predictions."""

import dataclasses
from dataclasses import dataclass
from typing import Self

from cochains._base.arrays import Array

from .coverage import Coverage
from .interfaces import Recipe
from .layers import Weights, prefixed, under
from .network import Network
from .outputs import Outputs


@dataclass(frozen=True)
class MoleculeOrigin:
    """How the training molecules were read, so that new ones are read alike."""

    conformers: bool = False
    smiles_column: str | None = None
    canonical: bool = False
    """Whether conformers are those of the canonical SMILES, and not of the SMILES as spelt."""


@dataclass(frozen=True)
class Trained:
    """A recipe, a network with its weights, and the meaning of its outputs.

    Attributes:
        others: The weights and statistics of an ensemble's further members.
        calibration: For an ensemble, the arrays of `uncertainty.py`.
        coverage: Which rows it can speak for.
    """

    recipe: Recipe
    network: Network
    outputs: Outputs
    weights: Weights
    statistics: Weights
    source: MoleculeOrigin = MoleculeOrigin()
    invariance: str = "none"
    preset: str = "neighbourhood"
    others: tuple[tuple[Weights, Weights], ...] = ()
    calibration: Weights = dataclasses.field(default_factory=dict)
    coverage: Coverage = dataclasses.field(default_factory=Coverage)

    @property
    def members(self) -> tuple[tuple[Weights, Weights], ...]:
        return (self.weights, self.statistics), *self.others

    @property
    def parameters(self) -> int:
        return len(self.members) * sum(weight.size for weight in self.weights.values())

    def member(self, number: int) -> Self:
        """One network of an ensemble."""
        count = len(self.members)
        if number not in range(count):
            raise ValueError(f"Expected a `member` below {count}, the size of this ensemble.")
        weights, statistics = self.members[number]
        return dataclasses.replace(
            self, weights=weights, statistics=statistics, others=(), calibration={}
        )


def members_of(arrays: Weights) -> list[tuple[Weights, Weights]]:
    """The weights and statistics of the networks in these arrays, as `with_member` names them."""
    parts = [arrays] if arrays else []
    while own := under(f"member{len(parts)}", arrays):
        parts.append(own)
    return [(under("weights", own), under("statistics", own)) for own in parts]


def with_member(arrays: Weights, new: Weights) -> dict[str, Array]:
    """The arrays with one more network's. Those of the first have no prefix."""
    return {**arrays, **(prefixed(f"member{len(members_of(arrays))}", new) if arrays else new)}
