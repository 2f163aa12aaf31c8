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


def warped_times(strengths: HostArray, cells: int, rng: np.random.Generator) -> HostArray:
    """The ends of each path's cells, of smoothly varying widths, from near 0 to near 1."""
    waves = np.cos(np.pi * np.outer(np.arange(1, _WAVES + 1), (np.arange(cells) + 0.5) / cells))
    heights = rng.normal(size=(len(strengths), _WAVES)) * np.sqrt(2 / _WAVES)
    times = np.zeros((len(strengths), cells + 1))
    times[:, 1:] = np.exp(_SPEED * strengths[:, None] * (heights @ waves)).cumsum(axis=1)
    start, end = _MOST_CROPPED * strengths[:, None] * rng.uniform(-1, 1, (2, len(strengths), 1))
    return start + times / times[:, -1:] * (1 + end - start)  # type: ignore[no-any-return]


def distorted_channels(
    starts: HostArray,
    moves: HostArray,
    owners: HostArray,
    strengths: HostArray,
    rng: np.random.Generator,
) -> tuple[HostArray, HostArray]:
    """Paths turned in random planes, scaled and moved.

    They are given by their `starts`, `(channels, paths)`, and their `moves` from there,
    `(channels, samples)`.
    """
    n, count = starts.shape
    vectors, owners = np.hstack([starts, moves]), np.concatenate([np.arange(count), owners])

    def normal(deviation: float, rows: int) -> HostArray:
        return deviation * strengths * rng.normal(size=(count, rows)).T

    for _ in range(2):
        first, second = rng.permutation(n)[: n - n % 2].reshape(2, -1)
        angles, x, y = normal(_ANGLE / np.sqrt(2), n // 2), vectors[first], vectors[second]
        cos, sin = np.cos(angles).take(owners, axis=1), np.sin(angles).take(owners, axis=1)
        vectors[first], vectors[second] = cos * x - sin * y, sin * x + cos * y
    vectors *= np.exp((normal(_GAIN, n) + normal(_GAIN, 1)) / np.sqrt(2)).take(owners, axis=1)
    return vectors[:, :count] + normal(_OFFSET, n), vectors[:, count:]
