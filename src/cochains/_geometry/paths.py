"""Calculus along paths: running sums, values between samples, and lifts.

Paths of any lengths lie end to end in one array. Each search or sum over a path takes log₂ of its
length rounds over that array, so shapes are static and no path's rounding depends on the others.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cochains._base.arrays import Array, HostArray, as_array, ops, to_numpy
from cochains._base.checks import instance, integer, one_of
from cochains._base.limits import MAX_SIMPLICES, refuse_above
from cochains._complex.batching import vertex_points
from cochains._complex.complex import SimplicialComplex
from cochains._complex.curved import require_straight
from cochains._complex.members import group_by_owner
from cochains._complex.mesh import Mesh
from cochains._complex.readout import safe_sqrt
from cochains._complex.rows import starts_of

_NOT_PATHS = (
    "Expected open paths, with an edge from each vertex to the next. Make them with "
    "`io.from_paths`; a loop repeats its first sample at the end."
)


def path_complex(sizes: HostArray, closed: bool = False) -> SimplicialComplex:
    """The batch of paths with these numbers of samples, each edge pointing to the next sample."""
    remedy = "Convert the paths one mini-batch at a time."
    refuse_above(MAX_SIMPLICES, 2 * sizes.sum(dtype=float), "the simplices made from paths", remedy)
    vertices, firsts = np.arange(sizes.sum()), starts_of(sizes)
    edges, lasts = np.column_stack([vertices, vertices + 1]), firsts + sizes - 1
    edges[lasts, 1] = firsts
    complex = SimplicialComplex(vertices[:, None], edges if closed else np.delete(edges, lasts, 0))
    return group_by_owner(complex, np.repeat(np.arange(len(sizes)), sizes), len(sizes))[0]


def _are_open_paths(complex: SimplicialComplex) -> Array:
    """Whether each member is one path, with an edge from every vertex to the next."""
    vertices, edges, members = complex._level(0), complex._level(1), complex.batch_size or 1
    library, owners = ops(vertices.owners), vertices.owners
    xp, ends = library.xp, library.move(edges.rows, owners)
    is_real = library.move(edges.owners, owners) < members
    is_next = (owners[1:] == owners[:-1]) & (owners[1:] < members)
    numbers = library.move(xp.arange(complex.count(0), dtype=owners.dtype), owners)
    return (
        xp.all((vertices.rows[:, 0] == numbers) | (owners >= members))
        & xp.all((ends[:, 1] == ends[:, 0] + 1) | ~is_real)
        & (xp.count_nonzero(is_real) == xp.count_nonzero(is_next))
    )


def is_walks(complex: SimplicialComplex) -> bool:
    """Whether each member is one path or loop, each edge starting where the one before ends."""
    if complex.dim != 1:
        return False
    edges, owners = complex.simplices(1), complex.owners(1)
    follows = (edges[1:, 0] == edges[:-1, 1]) | (owners[1:] != owners[:-1])
    covers = len(np.unique(edges)) == complex.count(0)
    return bool(follows.all() and covers and len(np.unique(owners)) == (complex.batch_size or 1))


class Spans(NamedTuple):
    """For each of some positions on paths, the first and the last vertex of its path."""

    firsts: Array
    lasts: Array
    rounds: int
    """No path has more than 2^rounds edges."""

    def at(self, positions: Array) -> "Spans":
        take = ops(self.firsts).take
        return Spans(take(self.firsts, positions), take(self.lasts, positions), self.rounds)

    def rows(self) -> Array:
        """0, 1, 2, …, one for each position."""
        library = ops(self.firsts)
        here = library.xp.arange(self.firsts.shape[0], dtype=self.firsts.dtype)
        return library.move(here, self.firsts)

    def predecessors(self) -> Array:
        """Given the spans of the vertices: the vertex before each, or its path's first."""
        return ops(self.firsts).xp.maximum(self.rows() - 1, self.firsts)


def path_spans(complex: SimplicialComplex, like: Array) -> tuple[Spans, Spans]:
    """The spans of the members and of the vertices. Any padding counts as one more member."""
    owners, longest = complex._level(0).owners, complex.count(0)
    owners = ops(owners).provided(_are_open_paths(complex), owners, ValueError, _NOT_PATHS)
    if is_known := ops(owners).is_concrete(owners):
        longest = int(np.bincount(to_numpy(owners)).max(initial=1))
    library = ops(like)
    xp, owners = library.xp, library.move(owners, like)
    numbers = library.move(xp.arange((complex.batch_size or 1) + 2, dtype=owners.dtype), like)
    starts = xp.searchsorted(owners, numbers)
    # Comparisons, unlike a logarithm, let one compiled graph serve sizes that differ sixteenfold.
    rounds = 0
    while 2**rounds < longest - 1:
        rounds += 1 if is_known else 4
    members = Spans(starts[:-1], starts[1:] - 1, rounds)
    return members, members.at(owners)


def running_sum(steps: Array, vertices: Spans) -> Array:
    """At each vertex, the sum of `steps` up to it along its path; a first vertex's step is zero."""
    xp = ops(steps).xp
    places = xp.reshape(vertices.rows() - vertices.firsts, (-1, *[1] * (steps.ndim - 1)))
    # Not by gathers: Inductor fuses a chain of their gradients into one loop, and gets it wrong.
    for doubling in range(vertices.rounds):
        earlier = xp.roll(steps, 2**doubling, axis=0)
        steps = steps + xp.where(places >= 2**doubling, earlier, xp.zeros_like(steps))
    return steps


def arc_lengths(points: Array, vertices: Spans) -> Array:
    """∫ |dx| from the start of its path to each vertex."""
    library = ops(points)
    steps = points - library.take(points, vertices.predecessors())
    return running_sum(safe_sqrt(library.xp.sum(steps * steps, axis=1)), vertices)


def unit_times(times: Array, vertices: Spans) -> Array:
    """The times, scaled to run from 0 to 1 on each path; zero where no time passes."""
    take = ops(times).take
    start = take(times, vertices.firsts)
    return _ratio(times - start, take(times, vertices.lasts) - start)


def locate_times(times: Array, when: Array, spans: Spans) -> tuple[Array, Array, Array]:
    """The vertices before and after each time, and the share of that edge which has passed.

    Args:
        times: `(vertices,)`, never decreasing along a path.
        when: The times to find. Those beyond a path's ends are taken to be at them.
        spans: The path of each, in a shape that broadcasts against `when`.
    """
    library = ops(times)
    xp, take = library.xp, library.take
    last_edge = xp.maximum(spans.lasts - 1, spans.firsts)
    before = xp.broadcast_to(spans.firsts, when.shape)
    for halving in reversed(range(spans.rounds)):
        further = xp.minimum(before + 2**halving, last_edge)
        before = xp.where(take(times, further) <= when, further, before)
    after = xp.minimum(before + 1, spans.lasts)
    start, end = take(times, before), take(times, after)
    # Not `clip`, whose gradient at the bounds differs between libraries.
    share = xp.where(when < start, 0.0, _ratio(when - start, end - start))
    return before, after, xp.where(when > end, 1.0, share)


def _interpolate(values: Array, times: Array, when: Array, spans: Spans) -> Array:
    """The piecewise linear function with `values`, `(vertices, c)`, at `when`, `(queries,)`."""
    take, (before, after, share) = ops(values).take, locate_times(times, when, spans)
    first = take(values, before)
    return first + share[:, None] * (take(values, after) - first)


def _ratio(part: Array, whole: Array) -> Array:
    xp = ops(whole).xp
    return part / xp.where(whole > 0, whole, xp.ones_like(whole))


def lift_paths(
    paths: Mesh,
    *,
    times: ArrayLike | str | None = None,
    scales: Sequence[float] = (1 / 32, 1 / 16, 1 / 8),
    samples: int | None = None,
) -> Mesh:
    """The paths x(t) in more coordinates: x, t, s = ∫ |dx|, and x(t + w) − x(t − w) for scales w.

    The time t runs from 0 to 1, and x is linear between samples and constant beyond its ends. So
    the lift belongs to the timed curve, and further samples on that curve change nothing. Forms
    on the lift can see speed, turning and progress. Gradients flow to the points and the times.

    Args:
        paths: One path or a batch in Rⁿ, from `io.from_paths`, of any lengths.
        times: `(vertices,)`: the time of every sample, in any unit, never falling along a path.
            By default the samples are evenly spaced. With `"arc_length"`, t is the share of the
            length covered, and the lift ignores reparametrisation.
        scales: The half-widths w, as shares of a path's duration.
        samples: Evaluate the lift at this many evenly spaced times, not at the paths' own.

    Returns:
        Paths with n + 2 + n · len(scales) coordinates, in the order above.

    Example:
        >>> path = cc.io.from_path([[0.0], [4], [2]])
        >>> cc.lift_paths(path, times=[0, 10, 40], scales=[0.25]).points
        array([[ 0.        ,  0.        ,  0.        ,  4.        ],
               [ 4.        ,  0.25      ,  4.        ,  3.33333333],
               [ 2.        ,  1.        ,  6.        , -0.66666667]])
    """
    require_straight(paths, "`lift_paths`")
    complex, library = instance(paths, Mesh, "paths").complex, ops(paths.points)
    if not all(0 < scale < math.inf for scale in scales):
        raise ValueError(f"Expected positive scales, got {scales}.")
    xp, points = library.xp, library.floating(vertex_points(paths))
    members, spans = path_spans(complex, points)
    lengths = arc_lengths(points, spans)
    if isinstance(times, str):
        one_of(times, "times, if a word,", ("arc_length",))
        clock = when = unit_times(lengths, spans)
    else:
        clock = when = unit_times(checked_times(times, complex, spans, points), spans)
    values = xp.concat([points, lengths[:, None]], axis=1)
    if samples is not None:
        count = 1 if complex.batch_size is None else complex.batch_size
        even = path_complex(np.full(count, integer(samples, "samples", 2)))
        complex = (
            SimplicialComplex._from_levels(even._levels) if complex.batch_size is None else even
        )
        when = library.cast(np.tile(np.linspace(0, 1, samples), count), points)
        spans = members.at(even.owners(0))
        values = _interpolate(values, clock, when, spans)
    differences = [
        _interpolate(points, clock, when + scale, spans)
        - _interpolate(points, clock, when - scale, spans)
        for scale in map(float, scales)
    ]
    columns = [values[:, :-1], when[:, None], values[:, -1:], *differences]
    return Mesh._unchecked(complex, xp.concat(columns, axis=1))


def checked_times(
    times: ArrayLike | None, complex: SimplicialComplex, vertices: Spans, like: Array
) -> Array:
    """A user's times, or 0, 1, 2, ..., from the start of each path and in the type of `like`."""
    library, count = ops(like), complex.count(0)
    if times is None:
        counts = library.move(library.xp.arange(count), like) - vertices.firsts
        return library.xp.astype(counts, like.dtype)
    times = as_array(times, "times")
    if tuple(times.shape) != (count,):
        raise ValueError(
            f"Expected times of shape ({count},), one for each sample of all paths in turn, got "
            f"{tuple(times.shape)}."
        )
    owners = complex._level(0).owners
    if ops(times).is_concrete(times) and ops(owners).is_concrete(owners):
        host, owners = to_numpy(times), to_numpy(owners)
        # Seconds since 1970 would not survive single precision.
        elapsed = host - host[np.searchsorted(owners, owners)]
        # Over a pause, rounding can make a computed arc length fall a little.
        slack = 32 * np.finfo(host.dtype).eps if host.dtype.kind == "f" else 0
        is_wrong, falls = ~np.isfinite(host), host[1:] < host[:-1] - slack * elapsed[:-1]
        is_wrong[1:] |= falls & (owners[1:] == owners[:-1])
        if (wrong := np.flatnonzero(is_wrong & (owners < (complex.batch_size or 1)))).size:
            raise ValueError(
                f"Expected finite times that never decrease along a path, got {host[wrong[0]]} at "
                f"position {wrong[0]}, in path {owners[wrong[0]]}."
            )
        times = elapsed if isinstance(times, np.ndarray) else times
    if isinstance(times, np.ndarray):
        times = library.cast(times, like)
    times = times - library.take(times, vertices.firsts)
    return library.xp.astype(times, like.dtype)
