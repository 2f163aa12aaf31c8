"""Paths cut into cells of time, with the mean of each cell and what that mean smooths away.

Arrays have a row for each channel, since NumPy is slow along a short last axis.
"""

from typing import NamedTuple, Self

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.rows import starts_of
from cochains._geometry.paths import Spans, arc_lengths, unit_times


class PathSamples(NamedTuple):
    """The samples of several paths, end to end. The `values` are `(channels, samples)`."""

    owners: HostArray
    times: HostArray
    values: HostArray

    def only(self, is_kept: HostArray) -> "PathSamples":
        return PathSamples(*(array.compress(is_kept, axis=-1) for array in self))

    def from_starts(self) -> tuple[HostArray, HostArray]:
        """The first values of each path, and all values less those."""
        sizes = np.bincount(self.owners)
        starts = self.values[:, starts_of(sizes)]
        return starts, self.values - starts.repeat(sizes, axis=1)

    def variances(self) -> tuple[HostArray, HostArray]:
        """Of each channel, overall and about each path's own mean; exactly zero for a constant."""
        sizes, moves = np.bincount(self.owners), self.from_starts()[1]
        means = np.add.reduceat(moves, starts_of(sizes), axis=1) / sizes
        overall = (self.values - self.values[:, :1]).var(axis=1)
        return overall, (moves - means.repeat(sizes, axis=1)).var(axis=1)

    def unit_times(self, curves: HostArray | None = None) -> HostArray:
        """From 0 to 1 along each path: the times, or the arc length of these curves."""
        sizes = np.bincount(self.owners)
        firsts = starts_of(sizes).repeat(sizes)
        spans = Spans(firsts, firsts + sizes.repeat(sizes) - 1, int(sizes.max()).bit_length())
        times = self.times if curves is None else arc_lengths(curves.T, spans)
        return np.asarray(unit_times(times, spans))


class TimeCells(NamedTuple):
    """The nodes of a quadrature rule on each cell, cell after cell and path after path.

    Attributes:
        values: The paths at the nodes, `(channels, nodes)`.
        steps: Their change since the node before.
        weights: Of the nodes; each cell's add up to one.
        sizes: The number of nodes of each cell.
        gaps: If the paths are straight between the nodes, the share of its cell that lies before
            each node and after the last one.
    """

    values: HostArray
    steps: HostArray
    weights: HostArray
    sizes: HostArray
    gaps: HostArray | None = None

    def _reduced(self, operation: np.ufunc, values: HostArray) -> HostArray:
        return operation.reduceat(values, starts_of(self.sizes), axis=-1)

    def means(self) -> HostArray:
        return self._reduced(np.add, self.values * self.weights)

    def centred(self, paths: int, *, to_unit_radius: bool) -> Self:
        """Each path less its mean over time, and if asked over its root mean square."""
        nodes = self.sizes.reshape(paths, -1).sum(axis=1)
        centres = self.means().reshape(len(self.values), paths, -1).mean(axis=2)
        values = self.values - centres.repeat(nodes, axis=1)
        if not to_unit_radius:
            return self._replace(values=values)
        squares = self.weights * values**2
        if self.gaps is not None:
            # By this much the trapezoid rule overrates the square of a linear function.
            squares -= self.gaps * self.steps**2 / 6
        squares = self._reduced(np.add, squares.mean(axis=0)).reshape(paths, -1).mean(axis=1)
        radii = np.sqrt(np.maximum(squares, 1e-24)).repeat(nodes)
        return self._replace(values=values / radii, steps=self.steps / radii)

    def roughness(self, *, by_norm: bool) -> HostArray:
        """∫ |dx| over each cell, then how far x strays from its mean; by channel or by norm.

        That is the furthest it gets on either side, so that one sample among many still counts.
        Probes may miss the furthest point, and give the mean distance.
        """
        steps, strays = self.steps, self.values - self.means().repeat(self.sizes, axis=1)
        if by_norm:
            steps, strays = (np.linalg.norm(own, axis=0, keepdims=True) for own in (steps, strays))
        lengths = self._reduced(np.add, np.abs(steps))
        if self.gaps is None:
            return np.vstack([lengths, self._reduced(np.add, np.abs(strays) * self.weights)])
        sides = strays if by_norm else np.vstack([strays, -strays])
        return np.vstack([lengths, np.abs(self._reduced(np.maximum, sides))])


def cut_into_cells(samples: PathSamples, bounds: HostArray) -> TimeCells:
    """The cells between the times `(paths, cells + 1)`, with their ends and samples as nodes."""
    owners, times, _ = samples
    is_inside = (times > bounds[:, 0].take(owners)) & (times < bounds[:, -1].take(owners))
    inner, bounds = _in_a_row(times, owners)[is_inside], _rows_in_a_row(bounds)
    lefts, rights = bounds[:, :-1].ravel(), bounds[:, 1:].ravel()
    nodes = np.sort(np.concatenate([lefts, rights, inner]), kind="stable")
    sizes = 2 + np.diff(inner.searchsorted(lefts), append=len(inner))
    gaps = np.diff(nodes, prepend=0) / (rights - lefts).repeat(sizes)
    gaps[starts_of(sizes)] = 0
    weights = (gaps + np.append(gaps[1:], 0)) / 2
    counts = sizes.reshape(len(bounds), -1).sum(axis=1)
    return TimeCells(*_values_and_steps(samples, nodes, counts), weights, sizes, gaps)


def probed_in_cells(samples: PathSamples, bounds: HostArray, probes: int) -> TimeCells:
    """The same cells, with the midpoints of their equal parts as nodes."""
    bounds, shares = _rows_in_a_row(bounds)[..., None], (np.arange(probes) + 0.5) / probes
    nodes = (bounds[:, :-1] + shares * np.diff(bounds, axis=1)).ravel()
    counts = np.full(len(bounds), len(nodes) // len(bounds))
    weights, sizes = np.full(len(nodes), 1 / probes), np.full(len(nodes) // probes, probes)
    return TimeCells(*_values_and_steps(samples, nodes, counts), weights, sizes)


def _in_a_row(times: HostArray, owners: HostArray) -> HostArray:
    """Each path's times, which are about 0 to 1, moved past those of the path before."""
    return np.asarray(times + 2 * owners)


def _rows_in_a_row(times: HostArray) -> HostArray:
    return _in_a_row(times, np.arange(len(times))[:, None])


def _values_and_steps(
    samples: PathSamples, nodes: HostArray, counts: HostArray
) -> tuple[HostArray, HostArray]:
    """At `counts` nodes of each path, which stands still before its start and after its end."""
    times, sizes = _in_a_row(samples.times, samples.owners), np.bincount(samples.owners)
    first, last = times[starts_of(sizes)], times[sizes.cumsum() - 1]
    nodes = np.clip(nodes, first.repeat(counts), last.repeat(counts))
    values = np.stack([np.interp(nodes, times, channel) for channel in samples.values])
    steps = np.diff(values, prepend=0)
    steps[:, starts_of(counts)] = 0
    return values, steps
