"""Integrals along paths, from the start or over windows of time."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cochains._base.arrays import Array, HostArray, common_ops, ops, to_numpy
from cochains._base.checks import instance
from cochains._complex.cochain import Cochain, require_matching
from cochains._complex.complex import SimplicialComplex

from .paths import (
    Spans,
    checked_times,
    locate_times,
    path_complex,
    path_spans,
    running_sum,
    unit_times,
)

# Up to this length, a product with the matrix of all windows beats summing and searching.
_MOST_SAMPLES_FOR_A_MATRIX = 256
# A window that reaches back to the start of any path.
_WHOLE_PAST = 1e30


def accumulate(
    cochain: Cochain,
    *,
    against: Cochain | None = None,
    window: float | Sequence[float] | None = None,
    times: ArrayLike | None = None,
    duration: float | None = None,
) -> Cochain:
    """The integral of ω along a path up to each vertex: from the start, or over a window of time.

    From the start it is the F with dF = ω. It is signed, so it tells the direction of travel. Its
    values can be the coordinates of further forms, which gives Chen's iterated integrals.

    Args:
        cochain: ω, with any channels, on paths from `io.from_paths`. A 0-cochain f stands for
            f dt, where t runs from 0 to 1 along each path.
        against: A 0-cochain g with the channels of f. Then ω is f dg, channel by channel: the same
            as `wedge(f, d(g))`, and quicker.
        window: With w > 0 the integral is from t − w to t, and with w < 0 from t to t + |w|. A
            window stops at the ends of its path, and takes of an edge the share of its time that
            it covers. Several windows divide the first axis of channels into equal groups.
        times: `(vertices,)`: the time of every sample, in any unit, never falling along a path.
            By default they are 0, 1, 2, ...
        duration: The time in which t grows by 1, in place of each path's own duration. A window
            then has the same length on all paths.

    Returns:
        The 0-cochain with the same channels.

    Examples:
        >>> corner = cc.io.from_path([[0.0, 0], [2, 0], [2, 3]])
        >>> x, y = (cc.Cochain(corner, 0, column) for column in corner.points.T)
        >>> cc.accumulate(x, against=y).values
        array([0., 0., 6.])
        >>> cc.accumulate(x, against=y, window=0.25).values
        array([0., 0., 3.])
        >>> cc.accumulate(x).values
        array([0. , 0.5, 1.5])
    """
    if instance(cochain, Cochain, "the input of accumulate").degree > 1:
        raise ValueError(
            f"Expected a 1-cochain or a 0-cochain to accumulate, got degree {cochain.degree}."
        )
    complex, degree, values = cochain.complex, cochain.degree, cochain.values
    if against is not None:
        _require_pair(cochain, against)
    if window is None and degree == 1:
        vertices = path_spans(complex, values)[1]
        return Cochain(complex, 0, running_sum(_at_heads(complex, values), vertices))
    if duration is not None and not 0 < duration < math.inf:
        raise ValueError(f"Expected a positive duration, got {duration}.")
    windows = _checked_windows(_WHOLE_PAST if window is None else window, values)
    library, channels = ops(values), tuple(values.shape[1:])
    xp, values = library.xp, library.floating(values)
    shape = values.shape[0], len(windows), math.prod(channels) // len(windows)
    f = xp.reshape(library.at_least_single(values), shape)
    g = None if against is None else xp.reshape(library.cast(against.values, f), shape)
    if times is None and duration is None and (samples := _common_length(complex)):
        integrals = _by_matrix(f, g, degree, windows, samples)
    else:
        integrals = _by_running_sums(f, g, degree, windows, complex, times, duration)
    integrals = xp.reshape(library.cast(integrals, values), (complex.count(0), *channels))
    return Cochain._unchecked(complex, 0, integrals)


def _require_pair(f: Cochain, g: Cochain) -> None:
    require_matching(f, instance(g, Cochain, "against"))
    common_ops(f.values, g.values, "both cochains")
    if f.degree or f.values.shape != g.values.shape:
        raise ValueError(
            f"Expected two 0-cochains with the same channels for ∫ f dg, got {f!r} and {g!r}."
        )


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
    f: Array,
    g: Array | None,
    degree: int,
    windows: tuple[float, ...],
    complex: SimplicialComplex,
    times: ArrayLike | None = None,
    duration: float | None = None,
) -> Array:
    """The change of the running integral F over each window; all `(rows, windows, channels)`."""
    library, (_, count, width) = ops(f), f.shape
    xp, take, vertices = library.xp, library.take, path_spans(complex, f)[1]
    clock = checked_times(times, complex, vertices, f)
    clock = unit_times(clock, vertices) if duration is None else clock / duration
    if degree == 1:
        steps = _at_heads(complex, f)
    else:
        tails, g = vertices.predecessors(), clock[:, None, None] if g is None else g
        steps = (f + take(f, tails)) * ((g - take(g, tails)) / 2)
    running = running_sum(steps, vertices)

    widths = library.table(np.array, windows, like=f)
    spans = Spans(vertices.firsts[:, None], vertices.lasts[:, None], vertices.rounds)
    before, after, share = locate_times(clock, clock[:, None] - widths[None, :], spans)
    rows = xp.reshape(running, (complex.count(0) * count, width))
    own = library.index_table(np.arange, count, like=f)[None, :]
    start, end = (take(rows, vertex * count + own) for vertex in (before, after))
    return (running - start - share[..., None] * (end - start)) * xp.sign(widths)[None, :, None]


def _by_matrix(
    f: Array, g: Array | None, degree: int, windows: tuple[float, ...], samples: int
) -> Array:
    """The same on paths of one length and even times, where it is one linear map for all."""
    library, (rows, count, width) = ops(f), f.shape
    xp, paths = library.xp, rows // (samples - degree)
    shape = count, width * paths, samples - degree
    series = xp.reshape(xp.permute_dims(f, (1, 2, 0)), shape)
    if g is not None:
        g = xp.reshape(xp.permute_dims(g, (1, 2, 0)), shape)
        means = library.matmul(series, library.table(_on_edges, samples, 0.5, 0.5, like=f))
        changes = library.matmul(g, library.table(_on_edges, samples, -1.0, 1.0, like=f))
        series, degree = means * changes, 1
    integrals = library.matmul(series, library.table(_matrices, degree, windows, samples, like=f))
    return xp.permute_dims(xp.reshape(integrals, (count, width, paths * samples)), (2, 0, 1))


def _on_edges(samples: int, tail: float, head: float) -> HostArray:
    """`(vertices, edges)`: these multiples of the values at each edge's ends, added."""
    return tail * np.eye(samples, samples - 1) + head * np.eye(samples, samples - 1, -1)


def _matrices(degree: int, windows: tuple[float, ...], samples: int) -> HostArray:
    """`(windows, simplices, vertices)`: the integrals of the cochain that is 1 on each simplex."""
    basis = np.repeat(np.eye(samples - degree)[:, None], len(windows), axis=1)
    integrals = _by_running_sums(basis, None, degree, windows, even_paths(1, samples))
    return np.ascontiguousarray(integrals.transpose(1, 2, 0))


@functools.lru_cache(maxsize=16)
def even_paths(count: int, samples: int) -> SimplicialComplex:
    """The batch of `count` paths of one length."""
    return path_complex(np.full(count, samples))


def _common_length(complex: SimplicialComplex) -> int | None:
    """The number of samples of each path, if they can be seen to have the same, and few."""
    edges, count = complex._level(1), complex.batch_size or 1
    if not ops(edges.rows).is_concrete(edges.rows) or complex.count(2):
        return None
    samples, rest = divmod(complex.count(0), count)
    if rest or not 1 < samples <= _MOST_SAMPLES_FOR_A_MATRIX:
        return None
    even = even_paths(count, samples)._level(1).rows
    return samples if np.array_equal(to_numpy(edges.rows), even) else None
