"""The least cost of evening out signed masses on a graph with any lengths."""

import numpy as np

from cochains._base.arrays import HostArray

from ._compile import compiled
from ._transport import transport_cost


@compiled
def fill_distances(
    graph: tuple[HostArray, HostArray, HostArray],
    requests: HostArray,
    problems: HostArray,
    offsets: HostArray,
    target_starts: HostArray,
    targets: HostArray,
    distances: HostArray,
) -> None:
    """Run Dijkstra's algorithm once from each source, just until it has met all its targets.

    Args:
        graph: Where each adjacency list starts, its neighbours and its lengths.
        requests: Where the requests of each vertex start.
        problems: The problem that each request belongs to.
        offsets: Where each request's answers go in `distances`.
        target_starts: Where each problem's targets start.
        targets: Vertices, each in the component of the sources that ask for it.
        distances: Receives the answers.
    """
    starts, neighbours, lengths = graph
    count = len(starts) - 1
    reach = np.zeros(count)
    # These two hold 1 + the last source that marked the vertex, so they need no clearing.
    reached, wanted = np.zeros(count, np.int64), np.zeros(count, np.int64)
    keys, queue = np.zeros(len(neighbours) + 1), np.zeros(len(neighbours) + 1, np.int64)
    for source in range(count):
        mark, missing = source + 1, 0
        for problem in problems[requests[source] : requests[source + 1]]:
            for target in targets[target_starts[problem] : target_starts[problem + 1]]:
                missing += wanted[target] != mark
                wanted[target] = mark
        reach[source], reached[source] = 0.0, mark
        keys[0], queue[0], size = 0.0, source, 1
        while missing and size:
            radius, vertex = keys[0], queue[0]
            size -= 1
            _sift_down(keys, queue, size)
            if radius > reach[vertex]:
                continue
            missing -= wanted[vertex] == mark
            for entry in range(starts[vertex], starts[vertex + 1] if missing else 0):
                near, through = neighbours[entry], radius + lengths[entry]
                if reached[near] != mark or through < reach[near]:
                    reach[near], reached[near] = through, mark
                    place = size
                    while place and keys[(place - 1) >> 1] > through:
                        parent = (place - 1) >> 1
                        keys[place], queue[place] = keys[parent], queue[parent]
                        place = parent
                    keys[place], queue[place] = through, near
                    size += 1
        for request in range(requests[source], requests[source + 1]):
            problem, place = problems[request], offsets[request]
            for target in targets[target_starts[problem] : target_starts[problem + 1]]:
                distances[place] = reach[target]
                place += 1


@compiled
def _sift_down(keys: HostArray, queue: HostArray, size: int) -> None:
    """Replace the top of a binary heap by its last item, which lies at `size`."""
    place, child = 0, 1
    while child < size:
        child += keys[child + 1] < keys[child]
        if keys[child] >= keys[size]:
            break
        keys[place], queue[place] = keys[child], queue[child]
        place, child = child, 2 * child + 1
    keys[place], queue[place] = keys[size], queue[size]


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
