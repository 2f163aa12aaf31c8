"""One weighted draw for each of many walkers at once."""

import numpy as np

from cochains._base.arrays import HostArray


class Choices:
    """Lists of positive weights, laid end to end; list `i` begins at `starts[i]`."""

    def __init__(self, starts: HostArray, weights: HostArray) -> None:
        self.starts, self.sizes, self.weights = starts[:-1], np.diff(starts), weights
        self.owners = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.totals = np.bincount(self.owners, weights, len(self.sizes))
        # Each list is scaled to total 1, so that heavy lists cost light ones no precision.
        self._ends = np.append(0, np.cumsum(weights / self.totals[self.owners]))
        self._is_even = bool((weights == weights[self.starts[self.owners]]).all())

    def draw(self, lists: HostArray, rng: np.random.Generator) -> HostArray:
        """An entry from each of these lists, none empty, with odds in proportion to its weight."""
        first, sizes, uniform = self.starts[lists], self.sizes[lists], rng.random(len(lists))
        if self._is_even:
            return np.asarray(first + (uniform * sizes).astype(np.int64))
        entries = self._ends.searchsorted(self._ends[first] + uniform, "right") - 1
        return np.asarray(np.minimum(entries, first + sizes - 1))
