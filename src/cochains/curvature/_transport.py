"""The exact cost of a small, dense transport problem, by successive shortest paths.

The kernels of this package spell out their loops: NumPy's functions take Numba far longer to
compile.
"""

import numpy as np

from cochains._base.arrays import HostArray

from ._compile import compiled

# Masses total at most one, so anything less than this is left over from rounding.
DUST = 1e-15


@compiled
def transport_cost(costs: HostArray, supply: HostArray, demand: HostArray) -> float:
    """min ⟨costs, plan⟩ over plans with row sums `supply` and column sums `demand`."""
    paid_by_rows, costs, supply = _merge_rows(costs, supply)
    if len(supply) == 1:
        return paid_by_rows + _dot(costs.reshape(-1), demand)
    paid_by_columns, costs, demand = _merge_rows(costs, demand)
    paid = paid_by_rows + paid_by_columns
    if len(supply) >= len(demand):
        return paid + _solve(costs, supply, demand)
    # Searches are shortest with few columns, so turn the problem round.
    paid_again, costs, supply = _merge_rows(costs, supply)
    return paid + paid_again + _solve(costs, demand, supply)


@compiled
def _dot(left: HostArray, right: HostArray) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@compiled
def _merge_rows(costs: HostArray, masses: HostArray) -> tuple[float, HostArray, HostArray]:
    """Take each row's minimum out of it, and pool the rows that are then equal.

    Returns the cost of the minima, the distinct rows *transposed*, and their masses.
    """
    rows, columns = costs.shape
    slots = 2 * rows + 1
    kind_in_slot = np.zeros(slots, np.int64)  # A hash table of kinds, counted from 1.
    examples, minima, pooled = np.zeros(rows, np.int64), np.zeros(rows), np.zeros(rows)
    kinds, paid = 0, 0.0
    for row in range(rows):
        least = np.inf
        for column in range(columns):
            least = min(least, costs[row, column])
        paid += least * masses[row]
        digest = np.int64(0)
        for column in range(columns):
            digest = digest * 1000003 + np.float64(costs[row, column] - least).view(np.int64)
            digest ^= digest >> 29
        slot = digest % slots
        while kind_in_slot[slot]:
            kind, column = kind_in_slot[slot] - 1, 0
            while (
                column < columns
                and costs[row, column] - least == costs[examples[kind], column] - minima[kind]
            ):
                column += 1
            if column == columns:
                break
            slot = (slot + 1) % slots
        if not kind_in_slot[slot]:
            examples[kinds], minima[kinds] = row, least
            kinds += 1
            kind_in_slot[slot] = kinds
        pooled[kind_in_slot[slot] - 1] += masses[row]

    transposed = np.zeros((columns, kinds))
    for kind in range(kinds):
        for column in range(columns):
            transposed[column, kind] = costs[examples[kind], column] - minima[kind]
    return paid, transposed, pooled[:kinds]


@compiled
def _solve(costs: HostArray, supply: HostArray, demand: HostArray) -> float:
    """Empty one row after another along cheapest alternating paths; uses up both masses.

    The column prices keep every shipment the cheapest choice of its row, which makes the plan
    optimal at each stage and lets Dijkstra's algorithm find the paths.
    """
    rows, columns = costs.shape
    plan, prices, reach = np.zeros((columns, rows)), np.zeros(columns), np.zeros(columns)
    sender, hops = np.zeros(columns, np.int64), np.zeros(columns, np.int64)
    order = np.zeros(columns, np.int64)
    # Each row joins a search once, through a column that it already ships to.
    entry, joined = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
    # The first `counts[column]` of `senders[column]` are the rows that ship there.
    senders, counts = np.empty((columns, rows), np.int32), np.zeros(columns, np.int64)
    # Rounding may leave a little supply when all columns are full, and no search would end.
    search, unfilled = 0, 0
    for column in range(columns):
        unfilled += demand[column] > 0
        for row in range(rows):
            prices[column] += costs[row, column] / rows
    # All columns end up full, so any first prices will do. With these, most rows need no search.
    for row in range(rows):
        end = 0
        for column in range(1, columns):
            if costs[row, column] - prices[column] < costs[row, end] - prices[end]:
                end = column
        if min(demand[end] - supply[row], supply[row]) > DUST:
            _ship(plan, senders, counts, end, row, supply[row])
            demand[end] -= supply[row]
            supply[row] = 0.0
    for source in range(rows):
        while supply[source] > DUST and unfilled:
            search += 1
            joined[source] = search
            for column in range(columns):
                reach[column] = costs[source, column] - prices[column]
                sender[column], hops[column], order[column] = source, 0, column

            settled = 0
            while True:
                # Among ties take an unfilled column, else the fewest hops: this bounds the
                # number of paths, as in the Edmonds-Karp algorithm.
                best, radius, fewest = settled, np.inf, 0
                for place in range(settled, columns):
                    column = order[place]
                    if reach[column] <= radius:
                        rank = -1 if demand[column] > 0 else hops[column]
                        if reach[column] < radius or rank < fewest:
                            best, radius, fewest = place, reach[column], rank
                end = order[best]
                if demand[end] > 0:
                    break
                order[best], order[settled] = order[settled], end
                settled += 1
                for number in range(counts[end]):
                    row = int(senders[end, number])
                    if joined[row] != search:
                        joined[row], entry[row] = search, end
                        offset = radius - (costs[row, end] - prices[end])
                        # No path undercuts the radius, so settled columns need not be skipped.
                        further = hops[end] + 1
                        for column in range(columns):
                            through = max(offset + (costs[row, column] - prices[column]), radius)
                            gains = through < reach[column]
                            reach[column] = through if gains else reach[column]
                            sender[column] = row if gains else sender[column]
                            hops[column] = further if gains else hops[column]
            for place in range(settled):
                prices[order[place]] += reach[order[place]] - radius

            amount, row = min(supply[source], demand[end]), sender[end]
            while row != source:
                amount = min(amount, plan[entry[row], row])
                row = sender[entry[row]]
            row = sender[end]
            _ship(plan, senders, counts, end, row, amount)
            while row != source:
                column = entry[row]
                _ship(plan, senders, counts, column, row, -amount)
                row = sender[column]
                _ship(plan, senders, counts, column, row, amount)
            supply[source] -= amount
            demand[end] -= amount
            if demand[end] <= DUST:
                demand[end] = 0.0
                unfilled -= 1

    total = 0.0
    for column in range(columns):
        for row in senders[column, : counts[column]]:
            total += plan[column, row] * costs[row, column]
    return total


@compiled
def _ship(
    plan: HostArray, senders: HostArray, counts: HostArray, column: int, row: int, more: float
) -> None:
    """Change one shipment, and keep the column's list of senders true."""
    if plan[column, row] == 0:
        senders[column, counts[column]] = row
        counts[column] += 1
    plan[column, row] += more
    if plan[column, row] <= (DUST if more < 0 else 0.0):
        plan[column, row], place = 0.0, 0
        while senders[column, place] != row:
            place += 1
        counts[column] -= 1
        senders[column, place] = senders[column, counts[column]]
