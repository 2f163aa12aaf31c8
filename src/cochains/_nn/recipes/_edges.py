"""Features of a network's edges and nodes, from its inputs and its visible flows.

Unless the network `is_directed`, none changes when an edge is reversed and its flow negated.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cochains._base.arrays import HostArray
from cochains._complex.cell_complex import CellComplex
from cochains.data._networks import Measurements

Spreads = tuple[tuple[float, float], ...]
"""For each input, its median and its usual distance from that."""

# So many measured edges near each edge are sought, in so many columns.
_NEAREST, _SEARCHED = 32, 8
# They are averaged over these reaches, in units of the usual distance between them.
_REACHES = (0.3, 1.0, 3.0, 10.0)
# In units of the usual flow: how far apart the sizes of like edges are, and the most that one
# faulty sensor can add to a robust mean.
_ALIKE, _OUTLYING = 0.5, 0.4


class Survey(NamedTuple):
    """A table with some of its flows `known`."""

    table: Measurements
    network: CellComplex
    inputs: HostArray
    sizes: HostArray
    """How large each flow would be by its inputs alone, in `unit`s."""
    unit: float
    known: HostArray
    places: HostArray
    """A number for each edge, which those with equal inputs share."""
    kernels: list[csr_array]
    """For each reach, how much each place counts for each."""
    twins: HostArray
    """`(edges, 2)`: a number for the pair (source, target), and one for the pair reversed."""


def edge_features(
    survey: Survey, visible: HostArray, is_directed: bool
) -> tuple[HostArray, HostArray]:
    """The features, and two guesses of each flow from other edges: like ones, and opposite ones."""
    flows, sizes = np.where(visible, survey.table.flows / survey.unit, 0), survey.sizes
    excess = visible * ((flows if is_directed else np.abs(flows)) - sizes)
    near = _near(survey, np.column_stack([visible, excess, excess.clip(-_OUTLYING, _OUTLYING)]))
    guess = sizes + near[_REACHES.index(3.0)][:, -1]
    surprise = 4 * visible * (excess + sizes - guess)
    told = np.column_stack([np.ones_like(sizes), sizes, visible, visible * sizes, excess])

    own = np.column_stack([visible, excess])
    between = _summed(own, survey.twins[:, 0], survey.twins.max() + 1)
    parallel, opposite = between[survey.twins[:, 0]] - own, between[survey.twins[:, 1]]
    # A loop is its own reverse.
    opposite *= survey.twins[:, :1] != survey.twins[:, 1:]
    twins = [parallel, opposite] if is_directed else [parallel + opposite]
    returning = np.where(opposite[:, 0], sizes + opposite[:, 1] / opposite[:, 0].clip(1), guess)

    rest = [sizes, visible, surprise, np.abs(surprise), *near, *twins]
    rest += _meeting(survey, told, is_directed)
    columns = [survey.inputs, np.arcsinh(np.column_stack(rest), dtype=np.float32)]
    return np.hstack(columns, dtype=np.float32), np.column_stack([guess, returning - guess])


def node_features(survey: Survey, visible: HostArray, is_directed: bool) -> HostArray:
    own = np.column_stack([np.ones(len(visible)), ~visible])
    leaving, entering = (_summed(own, end, survey.network.count(0)) for end in survey.table.ends.T)
    degrees, unmeasured = (leaving + entering).T
    is_terminal = is_directed & (np.minimum(leaving, entering)[:, 0] == 0)
    return np.column_stack([np.log(degrees) - 1, degrees == 1, np.log1p(unmeasured), is_terminal])


def _near(survey: Survey, values: HostArray) -> list[HostArray]:
    """For each reach, the logarithm of the others' weight in column 0, and means of the rest."""
    totals, near = _summed(values, survey.places, survey.kernels[0].shape[0]), []
    for kernel, reach in zip(survey.kernels, _REACHES, strict=True):
        others = (kernel @ totals)[survey.places] - values
        weight = others[:, :1] + 0.01 * reach
        near.append(np.column_stack([np.log(weight), others[:, 1:] / weight]))
    return near


def _meeting(survey: Survey, values: HostArray, is_directed: bool) -> list[HostArray]:
    """Sums of the values over the other edges at each edge's two ends."""
    (sources, targets), count = survey.table.ends.T, survey.network.count(0)
    leaving, entering = _summed(values, sources, count), _summed(values, targets, count)
    behind = entering[sources], leaving[sources] - values
    ahead = leaving[targets], entering[targets] - values
    if is_directed:
        return [*behind, *ahead]
    return [
        np.minimum(np.add(*behind), np.add(*ahead)),
        np.maximum(np.add(*behind), np.add(*ahead)),
    ]


def _summed(values: HostArray, groups: HostArray, count: int) -> HostArray:
    return np.column_stack([np.bincount(groups, column, count) for column in values.T])


def twins_of(ends: HostArray) -> HostArray:
    keys = ends * (ends.max() + 1) + ends[:, ::-1]
    return np.unique(keys, return_inverse=True)[1].reshape(-1, 2)


def spreads_of(inputs: HostArray) -> Spreads:
    def spread(values: HostArray) -> tuple[float, float]:
        distances = np.abs(values - (median := np.median(values)))
        return float(median), float(2 * np.median(distances) or distances.max() / 2 or 1)

    filled = (column[~np.isnan(column)] for column in inputs.T)
    return tuple(spread(values) if len(values) else (0.0, 1.0) for values in filled)


def squashed(inputs: HostArray, spreads: Spreads) -> HostArray:
    """About standard, with long tails drawn in and the median in place of a blank."""
    medians, distances = np.reshape(spreads, (-1, 2)).T
    return np.asarray(np.arcsinh(np.nan_to_num((inputs - medians) / distances)).clip(-4, 4))


def _positions(table: Measurements) -> HostArray:
    """The inputs, each stretched by how little it differs between edges that meet.

    So latitude and longitude decide what is near, if the table has them, and need not be named.
    """
    own, ends = squashed(table.inputs, spreads_of(table.inputs)), table.ends
    counted = np.column_stack([own, np.ones(len(own))]).repeat(2, axis=0)
    sums = _summed(counted, ends.ravel(), ends.max() + 1)
    steps = np.mean(((sums[:, :-1] / sums[:, -1:])[ends] - own[:, None]) ** 2, axis=(0, 1))
    steps += 1e-6 * own.var(axis=0)
    # Rounded, so that the order of the rows breaks no tie.
    stretches = (own.std(axis=0) / np.where(steps, steps, 1)).astype(np.float32)
    widest = np.argsort(-own.std(axis=0).astype(np.float32) * stretches, kind="stable")
    return np.asarray((own * stretches)[:, widest[:_SEARCHED]])


def neighbourhoods(
    table: Measurements, sizes: HostArray, known: HostArray
) -> tuple[HostArray, list[csr_array]]:
    """`Survey.places` and its `kernels`."""
    from scipy.spatial import KDTree

    rows = np.column_stack([_positions(table), sizes.astype(np.float32)])
    distinct, places = np.unique(rows, axis=0, return_inverse=True)
    places, sizes = places.ravel(), distinct[:, -1]
    measured = np.unique(places[known] if known.any() else places)
    count = min(_NEAREST, len(measured))
    # Places that differ in size alone must still each be nearest to themselves.
    positions = np.column_stack([distinct[:, :-1], sizes * 1e-3])
    # A balanced tree can overflow the stack on columns with few distinct values.
    tree = KDTree(positions[measured], balanced_tree=False)
    distances, nearest = map(np.asarray, tree.query(positions, range(1, count + 1)))
    nearest = measured[nearest]
    usual = np.median(distances[measured, 1:5]) if count > 1 else 0
    unlike = ((sizes[nearest] - sizes[:, None]) / _ALIKE) ** 2
    layout, shape = (nearest.ravel(), count * np.arange(len(sizes) + 1)), (len(sizes),) * 2
    exponents = (np.minimum(unlike + distances / (reach * (usual or 1)), 50) for reach in _REACHES)
    return places, [csr_array((np.exp(-own).ravel(), *layout), shape) for own in exponents]
