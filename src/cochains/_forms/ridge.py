"""Exact means of ReLU units, and of their slopes, over a simplex."""

from cochains._base.arrays import Array, ops


def mean_positive_part(corner_values: Array, power: int) -> Array:
    """The mean over a simplex of max(t, 0) (power 1) or of [t > 0] (power 0), for affine t.

    By Hermite–Genocchi it depends only on the values t₀ ≤ … ≤ t_k at the corners, given along
    the first axis. Where they straddle zero,
    M(t₀..t_k) = k/(k + power) · (t_k·M(t₁..t_k) − t₀·M(t₀..t_{k-1})) / (t_k − t₀),
    in which every term is non-negative, so nothing cancels.

    Zero counts as negative throughout. Counting it on neither side would lose the gradient at
    a corner that lies exactly on the ridge.
    """
    xp = ops(corner_values).xp
    t = _ascending(corner_values)
    zero, one = xp.zeros_like(t[0]), xp.ones_like(t[0])
    # Written so that NaN passes through.
    negative = [value <= 0 for value in t]
    means = [xp.where(below, zero, t[i] if power else one) for i, below in enumerate(negative)]
    sums = t
    for k in range(1, len(t)):
        if power:
            sums = [sums[i] + t[i + k] for i in range(len(t) - k)]
        faces, means = means, []
        for i in range(len(t) - k):
            low, high = t[i], t[i + k]
            straddles = negative[i] & ~negative[i + k]
            # A safe denominator keeps NaN out of the gradient of the branch not taken.
            spread = xp.where(straddles, high - low, one)
            mixed = (high * faces[i + 1] - low * faces[i]) / spread * (k / (k + power))
            means.append(xp.where(negative[i], mixed, sums[i] / (k + 1) if power else one))
    return means[0]


def _ascending(values: Array) -> list[Array]:
    """Sort along a short first axis by exchanges, which is quicker than a library's `sort`."""
    xp = ops(values).xp
    rows = [values[i, ...] for i in range(values.shape[0])]
    for last in range(1, len(rows)):
        for i in range(last, 0, -1):
            low, high = rows[i - 1], rows[i]
            swap = low > high
            rows[i - 1], rows[i] = xp.where(swap, high, low), xp.where(swap, low, high)
    return rows
