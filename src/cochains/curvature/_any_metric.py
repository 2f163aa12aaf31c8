"""The least cost of evening out signed masses on a graph with any lengths."""

import numpy as np

from cochains._base.arrays import HostArray

from ._compile import compiled
from ._transport import transport_cost

# Searches that run together, in the lanes of a vector. An integer has a bit for each.
LANES = 32
_VISITED, _WAITING = 1, 2

Lists = tuple[HostArray, HostArray, HostArray]
"""Where each adjacency list starts, its neighbours and its lengths."""


@compiled
def fill_distances(
    graph: Lists,
    sources: HostArray,
    requests: HostArray,
    problems: HostArray,
    offsets: HostArray,
    target_starts: HostArray,
    targets: HostArray,
    distances: HostArray,
) -> None:
    """Search from many sources at once, in Bellman and Ford's rounds, as far as their targets lie.

    Around a hub every search covers much of the graph, so they share each visit to an edge.

    Args:
        sources: The vertices that have requests, at best with near ones together.
        requests: Where the requests of each vertex start.
        problems: The problem that each request belongs to.
        offsets: Where each request's answers go in `distances`.
        target_starts: Where each problem's targets start.
        targets: Vertices, each in the component of the sources that ask for it.
        distances: Receives the answers.
    """
    count, lanes, shortest = len(requests) - 1, min(LANES, len(sources)), np.inf
    for length in graph[2]:
        shortest = min(shortest, length)
    reach, bounds = np.full((count, lanes), np.inf), np.zeros(lanes)
    wanting, wanted = np.zeros(count, np.int64), np.zeros(count, np.int64)
    states, visited, queue = np.zeros(count, np.uint8), wanted.copy(), wanted.copy()
    for first in range(0, len(sources), LANES):
        group, found = sources[first : first + LANES], 0
        for lane, source in enumerate(group):
            reach[source, lane], states[source] = 0.0, _WAITING
            queue[lane] = visited[lane] = source
            for problem in problems[requests[source] : requests[source + 1]]:
                for target in targets[target_starts[problem] : target_starts[problem + 1]]:
                    if not wanting[target]:
                        wanted[found] = target
                        found += 1
                    wanting[target] |= 1 << lane
        waiting = seen = len(group)
        while waiting:
            bounds[:] = 0.0
            for target in wanted[:found]:
                for lane in range(lanes):
                    far = reach[target, lane] - shortest if wanting[target] >> lane & 1 else 0.0
                    bounds[lane] = max(bounds[lane], far)
            waiting, seen = _relax(graph, reach, bounds, states, queue, waiting, visited, seen)
        for lane, source in enumerate(group):
            for request in range(requests[source], requests[source + 1]):
                problem, place = problems[request], offsets[request]
                for target in targets[target_starts[problem] : target_starts[problem + 1]]:
                    distances[place] = reach[target, lane]
                    place += 1
        for vertex in visited[:seen]:
            reach[vertex], states[vertex], wanting[vertex] = np.inf, 0, 0


@compiled
def _relax(
    graph: Lists,
    reach: HostArray,
    bounds: HostArray,
    states: HostArray,
    queue: HostArray,
    waiting: int,
    visited: HostArray,
    seen: int,
) -> tuple[int, int]:
    """One round over the edges at `queue[:waiting]`. Gives the new `waiting` and `seen`."""
    starts, neighbours, lengths = graph
    front, waiting, own = queue[:waiting].copy(), 0, np.zeros(len(bounds))
    for vertex in front:
        states[vertex], useful = _VISITED, 0
        for lane in range(len(bounds)):
            is_near = reach[vertex, lane] < bounds[lane]
            own[lane] = reach[vertex, lane] if is_near else np.inf
            useful += is_near
        for entry in range(starts[vertex], starts[vertex + 1] if useful else 0):
            near, length, gains = np.uint64(neighbours[entry]), lengths[entry], 0
            for lane in range(len(bounds)):
                old, new = reach[near, lane], own[lane] + length
                gains += new < old
                reach[near, lane] = new if new < old else old
            if gains and states[near] != _WAITING:
                if not states[near]:
                    visited[seen] = near
                    seen += 1
                states[near], queue[waiting] = _WAITING, near
                waiting += 1
    return waiting, seen


@compiled
def transport_costs(
    distances: HostArray,
    source_starts: HostArray,
    supply: HostArray,
    target_starts: HostArray,
    demand: HostArray,
) -> HostArray:
    """Solve problems whose cost matrices are laid end to end in `distances`."""
    result, offset = np.zeros(len(source_starts) - 1), 0
    for problem in range(len(result)):
        given = supply[source_starts[problem] : source_starts[problem + 1]]
        taken = demand[target_starts[problem] : target_starts[problem + 1]]
        size = len(given) * len(taken)
        if size:
            costs = distances[offset : offset + size].reshape(len(given), len(taken))
            result[problem] = transport_cost(costs, given, taken)
        offset += size
    return result
