"""Random walks on vertices and on k-simplices. All walkers take each step together."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray
from cochains._base.checks import integer, one_of, positive
from cochains._base.limits import refuse_above
from cochains._complex.rows import ranges, starts_of
from cochains._graphs import EdgeValues, GraphLike, as_graph

from ._choices import Choices

MAX_WALK_STEPS = 1_000_000_000
_REJECTION_ROUNDS = 24
_CANDIDATES_AT_ONCE = 2**21


def node_walks(
    graph: GraphLike,
    *,
    p: float = 1,
    q: float = 1,
    weights: EdgeValues | None = None,
    walks: int = 10,
    length: int = 40,
    seed: int = 0,
) -> HostArray:
    """The second-order walks of node2vec (Grover and Leskovec 2016).

    Having come from t to v, the odds of going on to x are the weight of the edge vx times 1/p if
    x = t, 1 if x is next to t, and 1/q otherwise. An isolated vertex stays where it is.

    Args:
        graph: A complex, a mesh, a NetworkX graph or a list of edges. Directions are ignored.
        p: Large values discourage going back.
        q: Large values keep a walk near where it was; small ones drive it outward.
        weights: Positive edge weights, in any form that `ollivier_ricci` takes lengths.
        walks: How many start at each vertex.
        length: The number of vertices in each.
        seed: The same seed gives the same walks.

    Returns:
        Positions of vertices, of shape `(walks · vertices, length)`. Row `r` starts at vertex
        `r % vertices`.

    Example:
        >>> from cochains.embeddings import node_walks
        >>> node_walks([(0, 1), (1, 2), (2, 0)], p=1e9, walks=1, length=4)[:, [0, 3]].tolist()
        [[0, 0], [1, 1], [2, 2]]
    """
    network = as_graph(graph)
    back, away = 1 / positive(p, "p"), 1 / positive(q, "q")
    starts, neighbours, edge_of = network.adjacency
    weights = network.edge_values(1 if weights is None else weights, "weights")
    # Scaling by a power of two is exact, and keeps the sums and the odds within range.
    choices = Choices(starts, np.ldexp(weights, -np.frexp(weights.max(initial=0))[1])[edge_of])
    paths, moving, rng = _start(choices, walks, length, seed)
    bias = _Bias(choices, neighbours, choices.owners * network.order + neighbours, back, away)
    entries = choices.draw(paths[moving, 0], rng)
    for step in range(1, length):
        if step > 1:
            unbiased = back == away == 1
            entries = (
                choices.draw(neighbours[entries], rng) if unbiased else bias.draw(entries, rng)
            )
        paths[moving, step] = neighbours[entries]
    return paths


def simplex_walks(
    complex: GraphLike,
    degree: int,
    *,
    through: str = "both",
    walks: int = 10,
    length: int = 40,
    seed: int = 0,
) -> HostArray:
    """The walks of k-simplex2vec (Hacker 2020), which ignore orientation.

    The odds of a step from σ to another k-simplex τ are 1 for a shared (k−1)-face plus 1 for
    a shared (k+1)-coface. A simplex with no neighbour stays where it is.

    Args:
        complex: A complex, a mesh, or a list of simplices.
        degree: k.
        through: `"both"`, `"faces"` or `"cofaces"`: which of the two to count.
        walks: How many start at each simplex.
        length: The number of simplices in each.
        seed: The same seed gives the same walks.

    Returns:
        Rows of `simplices(k)`, of shape `(walks · n_k, length)`. Row `r` starts at `r % n_k`.

    Example:
        >>> from cochains.embeddings import simplex_walks
        >>> simplex_walks([[0, 1, 2], [1, 2, 3]], 2, walks=1, length=3).tolist()
        [[0, 1, 0], [1, 0, 1]]
    """
    complex, degree = as_graph(complex).complex, integer(degree, "degree")
    through = one_of(through, "through", ("both", "faces", "cofaces"))
    if not complex.count(degree):
        raise ValueError(
            f"Expected simplices of dimension {degree} to walk on, got none in {complex!r}. "
            "`cochains.io.clique_complex` fills the cliques of a graph."
        )
    # A step picks a face or coface, then another simplex on it. Tabulating the neighbours
    # themselves would take memory quadratic in the number of simplices around a face.
    below, above = complex.boundary(degree), complex.boundary(degree + 1).T.tocsr()
    used = {"both": [below, above], "faces": [below], "cofaces": [above]}[through]
    members = scipy.sparse.vstack(used, format="csr")
    members = members[np.flatnonzero(np.diff(members.indptr) > 1)]
    others = np.diff(members.indptr) - 1
    junctions = members.tocsc()
    choices = Choices(junctions.indptr, others[junctions.indices].astype(np.float64))
    paths, moving, rng = _start(choices, walks, length, seed)
    current = paths[moving, 0]
    for step in range(1, length):
        junction = junctions.indices[choices.draw(current, rng)]
        first, count = members.indptr[junction], others[junction]
        chosen = members.indices[first + rng.integers(count)]
        # The last member stands in for the walker's own simplex.
        current = np.where(chosen == current, members.indices[first + count], chosen)
        paths[moving, step] = current
    return paths


def _start(
    choices: Choices, walks: int, length: int, seed: int
) -> tuple[HostArray, HostArray, np.random.Generator]:
    """Walks that stand still, those among them that can move, and the source of randomness."""
    count = len(choices.sizes)
    steps = count * integer(walks, "walks", 1) * integer(length, "length", 1)
    refuse_above(MAX_WALK_STEPS, steps, "the steps of all walks", "Use fewer or shorter walks.")
    origins = np.tile(np.arange(count, dtype=np.int32), walks)
    paths = np.repeat(origins[:, None], length, axis=1)
    rng = np.random.default_rng(integer(seed, "seed"))
    return paths, np.flatnonzero(choices.sizes[origins]), rng


@dataclass(frozen=True)
class _Bias:
    """node2vec's step, with no table over pairs of edges. Walkers are adjacency entries."""

    choices: Choices
    neighbours: HostArray
    keys: HostArray
    """`vertex · vertices + neighbour` for every entry, ascending."""
    back: float
    away: float

    def draw(self, arrivals: HostArray, rng: np.random.Generator) -> HostArray:
        """The next entries: by rejection, and by enumeration where that keeps failing."""
        ceiling = max(1, self.away)
        result, waiting = np.empty_like(arrivals), np.arange(len(arrivals))
        for _ in range(_REJECTION_ROUNDS):
            came = arrivals[waiting]
            before, here = self.choices.owners[came], self.neighbours[came]
            entries = self.choices.draw(here, rng)
            # The odds of going back may exceed the ceiling. That excess is a band of its own,
            # below zero, so that a small p does not slow down every other proposal.
            share = self.choices.weights[came] / self.choices.totals[here]
            heights = rng.uniform(-share * max(self.back - ceiling, 0), ceiling)
            returning = heights < 0
            entries[returning] = self._entry(here[returning], before[returning])
            accepted = heights < min(1, self.back, self.away)
            unsure = np.flatnonzero(~accepted)
            accepted[unsure] = heights[unsure] < self._odds(before[unsure], entries[unsure])
            result[waiting] = entries
            waiting = waiting[~accepted]
            if not len(waiting):
                return result
        rounds = np.cumsum(self.choices.sizes[self.neighbours[arrivals[waiting]]])
        for some in np.split(waiting, np.flatnonzero(np.diff(rounds // _CANDIDATES_AT_ONCE)) + 1):
            result[some] = self._enumerate(arrivals[some], rng)
        return result

    def _enumerate(self, arrivals: HostArray, rng: np.random.Generator) -> HostArray:
        here = self.neighbours[arrivals]
        sizes = self.choices.sizes[here]
        entries = ranges(self.choices.starts[here], sizes)
        odds = self._odds(np.repeat(self.choices.owners[arrivals], sizes), entries)
        starts = np.append(starts_of(sizes), len(entries))
        candidates = Choices(starts, odds * self.choices.weights[entries])
        return np.asarray(entries[candidates.draw(np.arange(len(here)), rng)])

    def _odds(self, before: HostArray, entries: HostArray) -> HostArray:
        after = self.neighbours[entries]
        found = self._entry(before, after)
        near = (self.choices.owners[found] == before) & (self.neighbours[found] == after)
        return np.where(after == before, self.back, np.where(near, 1.0, self.away))

    def _entry(self, vertices: HostArray, neighbours: HostArray) -> HostArray:
        """Where each pair is in the adjacency lists, or would be."""
        wanted = vertices * len(self.choices.sizes) + neighbours
        return np.asarray(np.minimum(self.keys.searchsorted(wanted), len(self.keys) - 1))
