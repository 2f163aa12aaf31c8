"""Exact means of ReLU units, and of their slopes, over a simplex."""

from cochains._arrays import Array, ops


def mean_positive_part(corner_values: Array, power: int) -> Array:
    """The mean over a simplex of max(t, 0) (power 1) or of [t > 0] (power 0), for affine t.

    By Hermite–Genocchi it depends only on the values t₀ ≤ … ≤ t_k at the corners, given along
    the first axis. Where they straddle zero,
    M(t₀..t_k) = k/(k + power) · (t_k·M(t₁..t_k) − t₀·M(t₀..t_{k-1})) / (t_k − t₀),
    in which every term is non-negative, so nothing cancels.
    """
    xp = ops(corner_values).xp
    t = xp.sort(corner_values, axis=0)
    zero = xp.zeros_like(t)
    positive = t >= 0 if power else t > 0
    means = xp.where(positive, t if power else zero + 1, zero)
    plain_means = t
    for k in range(1, t.shape[0]):
        low, high = t[:-k, ...], t[k:, ...]
        straddles = (low < 0) & (high > 0)
        # A safe denominator keeps NaN out of the gradient of the branch not taken.
        spread = xp.where(straddles, high - low, zero[k:, ...] + 1)
        mixed = (high * means[1:, ...] - low * means[:-1, ...]) / spread * (k / (k + power))
        if power:
            plain_means = (k * plain_means[:-1, ...] + high) / (k + 1)
            one_sided = xp.where(low >= 0, plain_means, zero[k:, ...])
        else:
            one_sided = xp.astype(high > 0, t.dtype)
        means = xp.where(straddles, mixed, one_sided)
    return means[0, ...]
