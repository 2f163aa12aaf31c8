"""Integrals along paths, from the start or over windows of time."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._base.checks import instance
from cochains._complex.cochain import Cochain, scale_rows
from cochains._complex.complex import SimplicialComplex

from .paths import Spans, checked_unit_times, locate_times, path_complex, path_spans, running_sum

# Up to this length, a product with the matrix of all windows beats summing and searching.
_MOST_SAMPLES_FOR_A_MATRIX = 256


def accumulate(
    cochain: Cochain,
    *,
    window: float | Sequence[float] | None = None,
    times: ArrayLike | None = None,
) -> Cochain:
    """The integral of ω along a path up to each vertex: from the start, or over a window of time.

    From the start it is the F with dF = ω. It is signed, so it tells the direction of travel. Its
    values can be the coordinates of further forms, which gives Chen's iterated integrals. For
    0-cochains f and g, `wedge(f, d(g))` is the ω that gives ∫ f dg.

    Args:
        cochain: ω, with any channels, on paths from `io.from_paths`. A 0-cochain f stands for
            f dt, where t runs from 0 to 1 along each path.
        window: With w > 0 the integral is from t − w to t, and with w < 0 from t to t + |w|. A
            window stops at the ends of its path, and takes of an edge the share of its time that
            it covers. Several windows divide the first axis of channels into equal groups.
        times: `(vertices,)`: the time of every sample, in any unit, never falling along a path.
            By default the samples are evenly spaced.

    Returns:
        The 0-cochain with the same channels.

    Examples:
        >>> corner = cc.io.from_path([[0.0, 0], [2, 0], [2, 3]])
        >>> x, y = (cc.Cochain(corner, 0, column) for column in corner.points.T)
        >>> cc.accumulate(cc.wedge(x, cc.d(y))).values
        array([0., 0., 6.])
        >>> cc.accumulate(cc.wedge(x, cc.d(y)), window=0.25).values
        array([0., 0., 3.])
        >>> cc.accumulate(x).values
        array([0. , 0.5, 1.5])
    """
    if instance(cochain, Cochain, "the input of accumulate").degree > 1:
        raise ValueError(
            f"Expected a 1-cochain or a 0-cochain to accumulate, got degree {cochain.degree}."
        )
    complex, degree, values = cochain.complex, cochain.degree, cochain.values
    if window is None and degree == 1:
        vertices = path_spans(complex, values)[1]
        return Cochain(complex, 0, running_sum(_at_heads(complex, values), vertices))
    # No path lasts longer than 1, so a window of 2 reaches back to its start.
    windows = _checked_windows(2.0 if window is None else window, values)
    library, channels = ops(values), tuple(values.shape[1:])
    xp, values = library.xp, library.floating(values)
    shape = values.shape[0], len(windows), math.prod(channels) // len(windows)
    groups = xp.reshape(library.at_least_single(values), shape)
    if times is None and (samples := _common_length(complex)):
        integrals = _by_matrix(groups, degree, windows, samples)
    else:
        integrals = _by_running_sums(groups, degree, windows, complex, times)
    integrals = xp.reshape(library.cast(integrals, values), (complex.count(0), *channels))
    return Cochain._unchecked(complex, 0, integrals)


def _checked_windows(window: float | Sequence[float], values: Array) -> tuple[float, ...]:
    is_one = isinstance(window, (int, float, np.number))
    windows = tuple(map(float, [window] if is_one else window))  # type: ignore[arg-type]
    if not windows or not all(0 < abs(width) < math.inf for width in windows):
        raise ValueError(f"Expected windows that are finite and not zero, got {window}.")
    if (*values.shape, 1)[1] % len(windows):
        raise ValueError(
            f"Expected channels that {len(windows)} windows can divide evenly, got values of "
            f"shape {tuple(values.shape)}."
        )
    return windows


def _at_heads(complex: SimplicialComplex, values: Array) -> Array:
    """Each edge's values at the vertex where it ends, and zero where a path starts."""
    return ops(values).segment_sum(values, complex._level(1).rows[:, 1], complex.count(0))


def _by_running_sums(
    groups: Array,
    degree: int,
    windows: tuple[float, ...],
    complex: SimplicialComplex,
    times: ArrayLike | None,
) -> Array:
    """The change of the running integral F over each window; all `(rows, windows, channels)`."""
    library, (_, count, width) = ops(groups), groups.shape
    xp, take, vertices = library.xp, library.take, path_spans(complex, groups)[1]
    clock = checked_unit_times(times, complex, vertices, groups)
    if degree == 1:
        steps = _at_heads(complex, groups)
    else:
        tails = vertices.predecessors()
        steps = scale_rows(groups + take(groups, tails), (clock - take(clock, tails)) / 2)
    running = running_sum(steps, vertices)

    widths = library.table(np.array, windows, like=groups)
    spans = Spans(vertices.firsts[:, None], vertices.lasts[:, None], vertices.rounds)
    before, after, share = locate_times(clock, clock[:, None] - widths[None, :], spans)
    rows = xp.reshape(running, (complex.count(0) * count, width))
    own = library.index_table(np.arange, count, like=groups)[None, :]
    start, end = (take(rows, vertex * count + own) for vertex in (before, after))
    return (running - start - share[..., None] * (end - start)) * xp.sign(widths)[None, :, None]


def _by_matrix(groups: Array, degree: int, windows: tuple[float, ...], samples: int) -> Array:
    """The same on paths of one length and even times, where it is one linear map for all."""
    library, (rows, count, width) = ops(groups), groups.shape
    xp, paths = library.xp, rows // (samples - degree)
    matrices = library.table(_matrices, degree, windows, samples, like=groups)
    series = xp.permute_dims(groups, (1, 2, 0))
    series = xp.reshape(series, (count, width * paths, samples - degree))
    integrals = xp.reshape(library.matmul(series, matrices), (count, width, paths * samples))
    return xp.permute_dims(integrals, (2, 0, 1))


def _matrices(degree: int, windows: tuple[float, ...], samples: int) -> HostArray:
    """`(windows, simplices, vertices)`: the integrals of the cochain that is 1 on each simplex."""
    basis = np.repeat(np.eye(samples - degree)[:, None], len(windows), axis=1)
    integrals = _by_running_sums(basis, degree, windows, even_paths(1, samples), None)
    return np.ascontiguousarray(integrals.transpose(1, 2, 0))


@functools.lru_cache(maxsize=16)
def even_paths(count: int, samples: int) -> SimplicialComplex:
    """The batch of `count` paths of one length."""
    return path_complex(np.full(count, samples))


def _common_length(complex: SimplicialComplex) -> int | None:
    """The number of samples of each path, if they can be seen to have the same, and few."""
    edges, count = complex._level(1), complex.batch_size or 1
    if not ops(edges.rows).is_concrete(edges.rows) or complex.dim != 1:
        return None
    samples, rest = divmod(complex.count(0), count)
    if rest or complex.count(1) != count * (samples - 1) or samples > _MOST_SAMPLES_FOR_A_MATRIX:
        return None
    even = even_paths(count, samples)._level(1)
    pairs = (edges.rows, even.rows), (edges.owners, even.owners)
    return samples if all(np.array_equal(to_numpy(own), other) for own, other in pairs) else None
