"""The head for a value that grows with its molecule: a sum of the atoms' own terms."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from cochains._base.arrays import Array, HostArray, ops

from ..layers import Training, Weights
from ..outputs import residuals
from .members import MemberHead

# Errors larger than this share of the first guess's count in proportion, and not by their square.
_KNEE = 0.02
# Atoms' terms add up, so each must start small.
_TERM = 0.2
# A target grows with size if the counts leave less than this of its deviation.
_MOST_LEFT = 0.25


@dataclass(frozen=True)
class SumHead(MemberHead):
    """A first guess from the counts that end the features, and a linear correction.

    Attributes:
        guess: For each output, the factor of each count and then a constant. With none, the
            outputs are the correction alone.
        spread: For each output, the deviation of what that guess leaves.
    """

    guess: tuple[tuple[float, ...], ...] = ()
    spread: tuple[float, ...] = ()

    least_members = 1

    def fitted(self, counts: HostArray, targets: HostArray) -> Self:
        """With the least-squares guess for standardised targets, which are NaN where unknown."""
        design, guess, spread = np.column_stack([counts, np.ones(len(counts))]), [], []
        for column in targets.T:
            rows, known = design[~np.isnan(column)], column[~np.isnan(column)]
            guess.append(tuple(np.linalg.lstsq(rows, known)[0].tolist()))
            spread.append(max(float(np.std(known - rows @ guess[-1])), 1e-10))
        return dataclasses.replace(self, guess=tuple(guess), spread=tuple(spread))

    def explains(self, members: int) -> bool:
        """Whether the guess, fitted to this many members, goes most of the way to every target."""
        return max(self.spread) < _MOST_LEFT and members > 3 * (len(self.guess[0]) - 1)

    def initial(self, width: int, rng: np.random.Generator) -> tuple[Weights, Weights]:
        weights = super().initial(width, rng)[0]
        return {name: own for name, own in weights.items() if name.startswith("head/")}, {}

    def normalised(
        self, weights: Weights, statistics: Weights, features: Array, training: Training | None
    ) -> tuple[Array, Weights]:
        return features, statistics

    def __call__(self, weights: Weights, features: Array, noise: Array | None = None) -> Array:
        library = ops(features)
        spread = library.table(np.array, self.spread, like=features)
        correction = spread[None, :] * super().__call__(weights, _TERM * features)
        if not self.guess:
            return correction
        guess = library.table(np.array, self.guess, like=features)
        counts = features[:, 1 - guess.shape[1] :]
        return library.linear(counts, guess[:, :-1], guess[:, -1]) + correction

    def slopes(
        self, weights: Weights, statistics: Weights, features: HostArray, usual: HostArray
    ) -> HostArray:
        probes = self(weights, np.vstack([0 * usual, np.eye(len(usual))]))
        return np.broadcast_to(
            (probes[1:] - probes[0]).T, (len(features), self.outputs, len(usual))
        )

    def loss(self, task: str, values: Array, targets: Array, importance: Array) -> Array:
        library = ops(values)
        errors = (
            residuals(values, targets) / library.table(np.array, self.spread, like=values)[None, :]
        )
        return library.xp.sum(importance * library.xp.sqrt(errors * errors + _KNEE**2))
