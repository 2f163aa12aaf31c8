"""W₁ between many pairs of measures on one graph, in bounded memory."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from cochains._base.arrays import HostArray
from cochains._base.limits import refuse_above
from cochains._complex.rows import starts_of
from cochains._graphs import Graph

MAX_TRANSPORT_ENTRIES = 100_000_000
# Beyond this the shortest length, measured in the longest, underflows.
MAX_LENGTH_RATIO = 1e300
# Problems that are set up together share their shortest-path searches.
_ENTRIES_AT_ONCE = 2**23


def refuse_oversized(entries: HostArray) -> None:
    """Raise if a transport problem, of these numbers of costs, is too large to hold."""
    refuse_above(
        MAX_TRANSPORT_ENTRIES,
        entries.max(initial=0),
        "the product of the sizes of two neighbourhoods",
        "Use Forman curvature, or pass measures with smaller supports.",
    )


def wasserstein(
    graph: Graph, lengths: HostArray, measures: scipy.sparse.csr_array, pairs: HostArray
) -> HostArray:
    """W₁ between the rows of `measures` that each pair names, both within one component."""
    sizes = np.diff(measures.indptr).astype(np.int64)[pairs]
    entries = sizes.prod(axis=1)
    refuse_oversized(entries)
    # W₁ is symmetric, and each vertex on the giving side costs a search.
    pairs = np.where(sizes[:, :1] <= sizes[:, 1:], pairs, pairs[:, ::-1])
    starts, neighbours, edge_of = graph.adjacency
    if lengths.min(initial=np.inf) < lengths.max(initial=0) / MAX_LENGTH_RATIO:
        raise ValueError(
            f"Expected lengths within a factor {MAX_LENGTH_RATIO:g} of each other, got "
            f"{lengths.min():g} and {lengths.max():g}. Remove an edge that stands for no link."
        )
    # Scaling by a power of two is exact, and keeps every sum of lengths finite.
    exponent = np.frexp(lengths.max(initial=0))[1]
    lists = starts, neighbours, np.ldexp(lengths, -exponent)[edge_of]
    adjacency = scipy.sparse.csr_array(lists[::-1], shape=(graph.order, graph.order))
    by_nearness = reverse_cuthill_mckee(adjacency, symmetric_mode=True).astype(np.int64)
    # Around hubs every round searches most of the graph again, so there the rounds are larger.
    at_once = _ENTRIES_AT_ONCE * np.clip(sizes.max(initial=0) // 16, 1, 16)
    rounds = np.cumsum(entries + 4 * sizes.sum(axis=1)) // at_once
    costs = np.concatenate(
        [
            _even_out(lists, by_nearness, measures[some[:, 0]] - measures[some[:, 1]])
            for some in np.split(pairs, np.flatnonzero(np.diff(rounds)) + 1)
        ]
    )
    return np.asarray(np.ldexp(costs, exponent))


def _even_out(
    lists: tuple[HostArray, HostArray, HostArray],
    by_nearness: HostArray,
    excess: scipy.sparse.csr_array,
) -> HostArray:
    """For a metric cost, mass that both measures hold stays put: only the difference moves."""
    from ._any_metric import fill_distances, transport_costs
    from ._transport import DUST

    giving, taking = excess.data > DUST, excess.data < -DUST
    source_starts = np.append(0, np.cumsum(giving))[excess.indptr]
    target_starts = np.append(0, np.cumsum(taking))[excess.indptr]
    sources, targets = excess.indices[giving], excess.indices[taking].astype(np.int64)
    problems = np.repeat(np.arange(excess.shape[0]), np.diff(source_starts))
    widths = np.diff(target_starts)[problems]

    order = np.argsort(sources, kind="stable")
    asked = np.bincount(sources, minlength=excess.shape[1])
    searches = by_nearness[asked[by_nearness] > 0], np.append(0, np.cumsum(asked))
    distances = np.empty(widths.sum())
    offsets = starts_of(widths)[order]
    fill_distances(lists, *searches, problems[order], offsets, target_starts, targets, distances)
    supply, demand = excess.data[giving], -excess.data[taking]
    return transport_costs(distances, source_starts, supply, target_starts, demand)
