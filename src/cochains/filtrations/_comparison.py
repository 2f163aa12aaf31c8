"""A distance between two sets of graphs, and whether chance explains it."""

import math
from dataclasses import dataclass, field

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import integer

from ._edge_filtration import CURVATURES, EdgeFiltration, EdgeOrder, Graphs, edge_filtrations
from ._persistence import persistence_diagrams, persistence_landscapes

_ENTRIES_AT_ONCE = 2**22
# Lengths as close as this differ by the rounding of the points, which must not set the scale.
_EQUAL_LENGTHS = 1e-5


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare_graphs` found.

    Attributes:
        distance: The norm of the difference between the two mean landscapes.
        p_value: The share of regroupings of the graphs, the given one included, that lie at least
            as far apart.
        grid: `(resolution,)`: the times at which the landscapes are sampled.
        mean_landscapes: `(2, 2, depth, resolution)`: by set, then by degree.
        diagrams: The persistence diagrams of the first set and of the second.

    Example:
        >>> from cochains.filtrations import compare_graphs
        >>> triangle, path = [(0, 1), (1, 2), (2, 0)], [(0, 1), (1, 2)]
        >>> found = compare_graphs([triangle], [path], depth=1, resolution=16)
        >>> found.grid.shape, found.mean_landscapes.shape
        ((16,), (2, 2, 1, 16))
    """

    distance: float
    p_value: float
    grid: HostArray = field(repr=False)
    mean_landscapes: HostArray = field(repr=False)
    diagrams: tuple[list[tuple[HostArray, HostArray]], ...] = field(repr=False)


def compare_graphs(
    first: Graphs,
    second: Graphs,
    *,
    by: EdgeOrder = "ollivier_ricci",
    idleness: float = 0.5,
    permutations: int = 999,
    seed: int = 0,
    norm: float = 2,
    depth: int | None = None,
    resolution: int = 128,
    interval: tuple[float, float] | None = None,
) -> Comparison:
    """‖λ̄_first − λ̄_second‖ for mean landscapes of curvature filtrations, with a permutation test.

    This is how Southern, Wayland, Bronstein and Rieck (2023) judge graph generators. The norm is
    (Σ_degree Σ_k ∫ |λ_k(t)|ᵖ dt)^(1/p).

    Args:
        first: Graphs, as `edge_filtrations` takes them, or its result.
        second: The graphs to compare them with.
        by: What orders the edges; see `edge_filtrations`.
        idleness: Of Ollivier–Ricci curvature.
        permutations: The number of random regroupings. The p-value is at least 1 / (1 + this).
        seed: Of the regroupings.
        norm: p, from 1 to `math.inf`.
        depth: The number of landscape functions in each degree; by default all.
        resolution: The number of times at which they are sampled.
        interval: The first and last of those times. By default the range of Ollivier–Ricci
            curvature, from −2 (1 − idleness) to 1, or else that of the values in both sets; and
            a tenth more above. Distances are comparable only on one interval.

    Example:
        >>> from cochains.filtrations import compare_graphs
        >>> triangle, path = [(0, 1), (1, 2), (2, 0)], [(0, 1), (1, 2)]
        >>> compare_graphs([triangle] * 10, [path] * 10, permutations=99).p_value < 0.05
        True
    """
    permutations, seed = integer(permutations, "permutations"), integer(seed, "seed")
    resolution = integer(resolution, "resolution", 2)
    if not norm >= 1:
        raise ValueError(f"Expected a norm from 1 to infinity, got {norm}.")
    sets = [edge_filtrations(graphs, by=by, idleness=idleness) for graphs in (first, second)]
    if not all(sets):
        raise ValueError(f"Expected graphs in both sets, got {len(sets[0])} and {len(sets[1])}.")
    if interval is None:
        interval = _interval(sets[0] + sets[1], by if isinstance(by, str) else "", idleness)
    if len(interval) != 2 or not -math.inf < interval[0] < interval[1] < math.inf:
        raise ValueError(f"Expected an interval (low, high), finite and ascending; got {interval}.")

    grid, size = np.linspace(*interval, resolution), len(sets[0])
    diagrams = persistence_diagrams(sets[0] + sets[1])
    landscapes = persistence_landscapes(diagrams, grid, depth=depth)
    means = np.stack([landscapes[:size].mean(axis=0), landscapes[size:].mean(axis=0)])
    # Trapezoid weights, folded into the landscapes, turn the integral into a vector norm.
    # They are measured in the interval's length, so that no power leaves the range of floats.
    span = float(grid[-1] - grid[0])
    scale = np.convolve(np.diff(grid) / span, [0.5, 0.5]) ** (1 / norm) / span
    gap = float(np.linalg.norm(((means[0] - means[1]) * scale).ravel(), norm))
    landscapes *= scale
    features = landscapes.reshape(len(landscapes), -1)
    p_value = _p_value(features, size, gap, norm, permutations, np.random.default_rng(seed))
    distance = gap * span * span ** (1 / norm)
    return Comparison(distance, p_value, grid, means, (diagrams[:size], diagrams[size:]))


def _interval(filtrations: list[EdgeFiltration], by: str, idleness: float) -> tuple[float, float]:
    """It depends on the pooled graphs alone, not on their grouping, so the test stays exact."""
    values = np.concatenate([filtration.values for filtration in filtrations])
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    if by == "ollivier_ricci" and 2 * idleness - 2 <= low and high <= 1:
        low, high = 2 * idleness - 2, 1
    # Without room above, a class that is born last would leave no trace.
    room = (high - low) / 10
    if room <= (_EQUAL_LENGTHS * high if by == "euclidean" else 0):
        room = 1 if by in CURVATURES else abs(high) or 1
    return float(low), float(high + room)


def _p_value(
    features: HostArray,
    size: int,
    distance: float,
    norm: float,
    permutations: int,
    rng: np.random.Generator,
) -> float:
    total = len(features)
    contrast = np.repeat([1 / size, -1 / (total - size)], [size, total - size])
    # A regrouping that ties with the given one must count, whichever way it was rounded.
    threshold = distance - 1e-10 * features.max()
    as_far, step = 1, max(1, _ENTRIES_AT_ONCE // max(features.shape))
    for done in range(0, permutations, step):
        contrasts = rng.permuted(np.tile(contrast, (min(step, permutations - done), 1)), axis=1)
        as_far += int((np.linalg.norm(contrasts @ features, norm, axis=1) >= threshold).sum())
    return as_far / (1 + permutations)
