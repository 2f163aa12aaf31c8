"""W₁ across the edges of a graph with unit lengths, where every cost is 1, 2 or 3.

Call the end of larger degree the hub, and its neighbours that the other end does not reach its
own. These only give mass, and go by way of the hub unless they have a shortcut. All without
a shortcut are one row of the transport problem, so an edge costs no time per leaf of its hub.
"""

import numpy as np

from cochains._base.arrays import HostArray

from ._compile import compiled
from ._transport import DUST, transport_cost


@compiled
def unit_edge_costs(
    starts: HostArray, neighbours: HostArray, edge_of: HostArray, idleness: float
) -> HostArray:
    """W₁(μᵢ, μⱼ) for every edge; `edge_of` numbers the entries of the adjacency lists."""
    count = len(starts) - 1
    result = np.zeros(len(neighbours) // 2)
    beside_hub, first_link = np.zeros(count, np.int32), np.zeros(count, np.int32)
    # For each vertex, a linked list of the hub's neighbours next to it: (neighbour, next link).
    links = np.zeros((len(neighbours) + 1, 2), np.int32)
    row_of = np.zeros(count, np.int32)
    for hub in range(count):
        degree, used = starts[hub + 1] - starts[hub], 0
        for entry in range(starts[hub], starts[hub + 1]):
            other = np.int64(neighbours[entry])
            other_degree = starts[other + 1] - starts[other]
            if other_degree > degree or (other_degree == degree and other < hub):
                continue
            if not used:
                for near in neighbours[starts[hub] : starts[hub + 1]]:
                    beside_hub[near] = hub + 1
                    for far in neighbours[starts[near] : starts[near + 1]]:
                        used += 1
                        links[used, 0], links[used, 1] = near, first_link[far]
                        first_link[far] = used
            result[edge_of[entry]] = _edge_cost(
                starts, neighbours, idleness, hub, other, beside_hub, first_link, links, row_of
            )
        if used:
            for near in neighbours[starts[hub] : starts[hub + 1]]:
                for far in neighbours[starts[near] : starts[near + 1]]:
                    first_link[far] = 0
    return result


@compiled
def _edge_cost(
    starts: HostArray,
    neighbours: HostArray,
    idleness: float,
    hub: int,
    other: np.int64,
    beside_hub: HostArray,
    first_link: HostArray,
    links: HostArray,
    row_of: HostArray,
) -> float:
    """One edge. `row_of` is scratch space, all zeros before and after."""
    degree, around = starts[hub + 1] - starts[hub], neighbours[starts[other] : starts[other + 1]]
    given, taken = (1 - idleness) / degree, (1 - idleness) / len(around)
    size = len(around) + 1
    takers, demand, from_hub = np.zeros(size, np.int64), np.zeros(size), np.zeros(size)
    columns, own, paid = 0, degree, 0.0
    for place in range(size):
        vertex = around[place] if place < len(around) else other
        lack, distance = (idleness if vertex == other else taken), 2.0
        if vertex == hub:
            lack, distance = lack - idleness, 0.0
        elif beside_hub[vertex] == hub + 1:
            lack, distance = lack - given, 1.0
            row_of[vertex] = -1
            own -= 1
        if lack > DUST:
            takers[columns], demand[columns], from_hub[columns] = vertex, lack, distance
            columns += 1

    # Shortcuts: an own neighbour that is next to a taker, or next to a neighbour of one.
    # The first pass counts such givers, and the second writes their costs.
    givers, last_column = np.zeros(0, np.int64), np.zeros(0, np.int64)
    costs, found = np.zeros((0, 0)), 0
    for writing in range(2):
        if writing:
            costs = np.zeros((found + 2, columns))
            givers, last_column = np.zeros(found + 2, np.int64), np.zeros(found + 2, np.int64)
            for row in range(found + 2):
                for column in range(columns):
                    costs[row, column] = from_hub[column] + 1 if row else 1.0
        for column in range(columns):
            taker, missing = takers[column], own
            if taker in (hub, other):
                continue
            last = starts[taker + 1] if from_hub[column] == 2 else starts[taker]
            for entry in range(starts[taker] - 1, last):
                if not (missing if writing else own - found):
                    break
                direct = entry < starts[taker]
                link = first_link[taker if direct else neighbours[entry]]
                while link:
                    giver, link = links[link, 0], links[link, 1]
                    row = row_of[giver]
                    if not row:
                        row_of[giver] = found + 2
                        found += 1
                    elif writing and row > 0 and last_column[row] != column + 1:
                        costs[row, column] = 1.0 if direct else 2.0
                        givers[row], last_column[row] = giver, column + 1
                        missing -= 1
    for vertex in around:
        row_of[vertex] = 0
    row_of[other] = 0

    # Row 0 is the other end. Row 1 pools the hub with its neighbours that have no shortcut.
    supply = np.zeros(found + 2)
    supply[0] = max(given - idleness, 0.0)
    supply[1] = max(idleness - taken, 0.0) + given * (own - found)
    paid -= max(idleness - taken, 0.0)
    for row in range(2, found + 2):
        supply[row] = given
        row_of[givers[row]] = 0
    return paid + transport_cost(costs, supply, demand[:columns]) if columns else 0.0
