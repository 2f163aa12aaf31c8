"""Random changes of a path that seldom change its class. A strength of 1 is the usual one."""

import numpy as np

from cochains._base.arrays import HostArray

_MOST_DROPPED, _HALVED = 0.6, 0.2
_WAVES = 4
# Standard deviations: of the logarithms of speed and gain, in units of a channel, and in radians.
_SPEED, _GAIN, _OFFSET, _ANGLE = 0.25, 0.25, 0.3, 0.3
_MOST_CROPPED = 0.08


def surviving(owners: HostArray, strength: float, rng: np.random.Generator) -> HostArray:
    """Which samples are kept: some paths lose samples at random, and some every other one."""
    count = owners[-1] + 1
    chances = _MOST_DROPPED * strength * rng.uniform(-1, 1, count)
    is_halved = (rng.random(count) < _HALVED * strength)[owners]
    alternate = (np.arange(len(owners)) + rng.integers(2)) % 2 == 0
    kept = np.where(is_halved, alternate, rng.random(len(owners)) >= chances[owners])
    return kept | (np.bincount(owners[kept], minlength=count) < 3)[owners]  # type: ignore[no-any-return]


def warped_times(strengths: HostArray, count: int, rng: np.random.Generator) -> HostArray:
    """`count` times for each path, at a smoothly varying speed, from near 0 to near 1."""
    waves = np.cos(np.pi * np.outer(np.arange(1, _WAVES + 1), (np.arange(count) + 0.5) / count))
    heights = rng.normal(size=(len(strengths), _WAVES)) * np.sqrt(2 / _WAVES)
    speeds = np.exp(_SPEED * strengths[:, None] * (heights @ waves))
    times = (np.cumsum(speeds, axis=1) - speeds / 2) / speeds.sum(axis=1, keepdims=True)
    start, end = _MOST_CROPPED * strengths[:, None] * rng.uniform(-1, 1, (2, len(strengths), 1))
    return start + times * (1 + end - start)  # type: ignore[no-any-return]


def distorted_channels(
    curves: HostArray, strengths: HostArray, rng: np.random.Generator
) -> HostArray:
    """The curves `(paths, times, channels)`, turned in random planes, scaled and moved."""
    count, _, n = curves.shape

    def normal(deviation: float, width: int) -> HostArray:
        return deviation * strengths[:, None, None] * rng.normal(size=(count, 1, width))

    curves = curves.copy()
    for _ in range(2):
        first, second = rng.permutation(n)[: n - n % 2].reshape(2, -1)
        angles, x, y = normal(_ANGLE / np.sqrt(2), n // 2), curves[..., first], curves[..., second]
        curves[..., first] = np.cos(angles) * x - np.sin(angles) * y
        curves[..., second] = np.sin(angles) * x + np.cos(angles) * y
    gains = np.exp((normal(_GAIN, n) + normal(_GAIN, 1)) / np.sqrt(2))
    return curves * gains + normal(_OFFSET, n)  # type: ignore[no-any-return]
