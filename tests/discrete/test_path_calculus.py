"""Running integrals and lifts, against NumPy one path at a time and against closed forms."""

import jax
import numpy as np
import pytest
import torch

import cochains as cc
from cochains import io
from cochains.backends import jax as ccj

SIZES = (6, 1, 2, 10, 3)
SCALES = (0.1, 0.6)


@pytest.fixture
def timed(rng):
    """Paths of unequal lengths, and their uneven times."""
    return (
        [rng.normal(size=(size, 2)) for size in SIZES],
        [np.cumsum(rng.uniform(0.1, 2, size)) for size in SIZES],
    )


def lengths_of(path):
    return np.r_[0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))]


def lifted_by_hand(path, times, samples=None):
    times = (times - times[0]) / (np.ptp(times) or 1)
    when = times if samples is None else np.linspace(0, 1, samples)

    def at(when):
        return np.column_stack([np.interp(when, times, column) for column in path.T])

    differences = [at(when + scale) - at(when - scale) for scale in SCALES]
    return np.column_stack([at(when), when, np.interp(when, times, lengths_of(path)), *differences])


def test_a_lift_is_each_paths_own(backend, timed):
    paths, times = timed
    meshes = backend.mesh(io.from_paths(paths))
    lift = cc.lift_paths(meshes, times=np.concatenate(times), scales=SCALES)
    assert lift.complex == meshes.complex
    expected = np.vstack(list(map(lifted_by_hand, paths, times)))
    np.testing.assert_allclose(backend.numpy(lift.points), expected, atol=1e-12)


@pytest.mark.parametrize("samples", [None, 7])
@pytest.mark.parametrize("clock", [None, "arc_length"])
def test_time_is_even_or_follows_arc_length(timed, clock, samples):
    paths, _ = timed
    lift = cc.lift_paths(io.from_paths(paths), times=clock, scales=SCALES, samples=samples)
    for path, member in zip(paths, lift, strict=True):
        times = lengths_of(path) if clock else np.arange(len(path))
        np.testing.assert_allclose(member.points, lifted_by_hand(path, times, samples), atol=1e-12)
    alone = cc.lift_paths(io.from_path(paths[0]), times=clock, scales=SCALES, samples=samples)
    assert alone.complex == lift[0].complex
    np.testing.assert_array_equal(alone.points, lift[0].points)


def test_further_samples_on_the_curve_change_nothing(timed, rng):
    path, times = timed[0][3], timed[1][3]
    more = np.union1d(times, rng.uniform(times[0], times[-1], 30))
    finer = np.column_stack([np.interp(more, times, column) for column in path.T])
    coarse = cc.lift_paths(io.from_path(path), times=times, samples=20)
    fine = cc.lift_paths(io.from_path(finer), times=5 * more + 3, samples=20)
    np.testing.assert_allclose(fine.points, coarse.points, atol=1e-12)

    pausing = np.repeat(finer, rng.integers(1, 4, len(finer)), axis=0)
    steady, halting = (
        cc.lift_paths(io.from_path(p), times="arc_length", samples=20) for p in (path, pausing)
    )
    np.testing.assert_allclose(halting.points, steady.points, atol=1e-12)


def test_clock_times_survive_single_precision():
    path = io.from_path(torch.tensor([[0.0], [1], [3]]))
    lift = cc.lift_paths(path, times=1.7e9 + np.array([0, 0.5, 2]), scales=())
    assert lift.points.tolist() == [[0, 0, 0], [1, 0.25, 1], [3, 1, 3]]


def test_accumulate_undoes_d(backend, timed):
    meshes = io.from_paths(timed[0])
    steps = cc.d(backend.cochain(cc.Cochain(meshes, 0, meshes.points)))
    expected = np.vstack([path - path[0] for path in timed[0]])
    np.testing.assert_allclose(backend.numpy(cc.accumulate(steps).values), expected, atol=1e-12)


@pytest.mark.parametrize("direction", [1, -1])
def test_an_iterated_integral_gives_the_signed_area(direction):
    loop = io.from_path(np.array([[5.0, 5], [7, 5], [7, 8], [5, 8], [5, 5]])[::direction])
    moved = cc.accumulate(cc.d(cc.Cochain(loop, 0, loop.points)))
    x_dy = cc.Form(lambda p: p[..., ::-1] * [0, 1], 1, 2)
    area = cc.accumulate(cc.integrate(x_dy, loop.with_points(moved.values), exact_to=1))
    assert area.values[-1] == 6 * direction


WINDOWS = (0.3, -0.3, 0.04, -1.5)


def windowed_by_hand(on_edges, times, window):
    """Each edge counts by the share of its time that lies in the vertex's window."""
    times = (times - times[0]) / (np.ptp(times) or 1)
    starts, ends = np.sort([times - window, times], axis=0)[..., None]
    overlaps = np.minimum(ends, times[1:]) - np.maximum(starts, times[:-1])
    return np.maximum(overlaps, 0) / np.diff(times) @ on_edges


@pytest.mark.parametrize(
    ("sizes", "is_timed"), [((3, 1, 8), True), ((3, 1, 8), False), ((4, 4, 4), False)]
)
def test_windows_hold_the_integrals_of_f_dg_and_f_dt(backend, sizes, is_timed, rng):
    times = [np.cumsum(rng.uniform(0.1, 2, n) if is_timed else np.ones(n)) for n in sizes]
    fs, gs = ([rng.normal(size=(size, 8)) for size in sizes] for _ in "fg")
    paths = backend.mesh(io.from_paths(fs))
    f, g = (cc.Cochain(paths, 0, backend.mesh(io.from_paths(own)).points) for own in (fs, gs))
    clocks = [((t - t[0]) / (np.ptp(t) or 1))[:, None] for t in times]
    given = np.concatenate(times) + 1.7e9 if is_timed else None
    for integrand, of, against in ((cc.wedge(f, cc.d(g)), None, gs), (f, g, gs), (f, None, clocks)):
        integrals = cc.accumulate(integrand, against=of, window=WINDOWS, times=given)
        found = backend.numpy(integrals.values)
        edges = [
            (a[1:] + a[:-1]) / 2 * np.diff(b, axis=0) for a, b in zip(fs, against, strict=True)
        ]
        for channel, window in enumerate(np.repeat(WINDOWS, 2)):
            pairs = zip(edges, times, strict=True)
            expected = np.hstack([windowed_by_hand(e[:, channel], t, window) for e, t in pairs])
            np.testing.assert_allclose(found[:, channel], expected, atol=1e-6)


def test_a_window_ignores_further_samples_and_swaps_sides_with_the_direction(timed, rng):
    path, times = timed[0][3], timed[1][3]
    more = np.union1d(times, rng.uniform(times[0], times[-1], 30))
    finer = np.column_stack([np.interp(more, times, column) for column in path.T])

    def moves(points, times, window):
        steps = cc.d(cc.Cochain(io.from_path(points), 0, points))
        return cc.accumulate(steps, window=window, times=times).values

    expected = moves(path, times, 0.27)
    np.testing.assert_allclose(moves(finer, more, 0.27)[np.isin(more, times)], expected, atol=1e-12)
    np.testing.assert_allclose(moves(path[::-1], -times[::-1], -0.27)[::-1], -expected, atol=1e-12)


def test_a_long_window_takes_in_edges_that_last_no_time():
    ones, times = cc.Cochain(io.from_path(np.eye(5)), 1, np.ones(4)), [0, 0, 1, 2, 2]
    assert cc.accumulate(ones, window=2, times=times).values.tolist() == [0, 1, 2, 3, 4]
    assert cc.accumulate(ones, window=-2, times=times).values.tolist() == [4, 3, 2, 1, 0]


def test_gradients_reach_points_and_times(timed):
    meshes = io.from_paths(timed[0])

    def lift(points, times):
        return cc.lift_paths(meshes.with_points(points), times=times, scales=SCALES).points

    inputs = [torch.tensor(np.concatenate(parts), requires_grad=True) for parts in timed]
    assert torch.autograd.gradcheck(lift, inputs, fast_mode=True)


def test_a_pause_has_a_finite_gradient():
    points = torch.tensor([[0.0, 0], [1, 0], [1, 0], [1, 2]], requires_grad=True)
    cc.lift_paths(io.from_path(points), times="arc_length").points.sum().backward()
    assert points.grad.isfinite().all()


def test_padded_batches_compile(timed):
    meshes = io.from_paths(timed[0])
    padded, _ = ccj.Buckets(meshes, batch_size=7).pad(meshes)

    def features(meshes):
        lift = cc.lift_paths(meshes, times="arc_length", scales=[0.2])
        return cc.readout(cc.accumulate(cc.d(cc.Cochain(lift, 0, lift.points))), "max")

    np.testing.assert_allclose(jax.jit(features)(padded)[:5], features(meshes), atol=1e-12)


LINE = io.from_path([[0.0], [1], [2]])
ALONG = cc.Cochain(LINE, 0, LINE.points)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cc.lift_paths(io.from_path(np.eye(3), closed=True)), "open paths"),
        (lambda: cc.lift_paths(cc.Mesh([[0, 1], [2, 1]], np.eye(3))), "open paths"),
        (lambda: cc.lift_paths(cc.Mesh([[0, 1], [2, 3]], np.eye(4))), "open paths"),
        (lambda: cc.lift_paths(LINE.with_points(np.eye(3)), times=[0, 1]), r"shape \(3,\)"),
        (lambda: cc.lift_paths(LINE, times=[0, 2, 1]), "got 1 at position 2"),
        (lambda: cc.lift_paths(LINE, times=[0, np.nan, 1]), "finite"),
        (lambda: cc.lift_paths(LINE, times="even"), "arc_length"),
        (lambda: cc.lift_paths(LINE, scales=[0]), "positive"),
        (lambda: cc.lift_paths(LINE, samples=1), "at least 2"),
        (lambda: cc.lift_paths(LINE, samples=10**9), "limit"),
        (lambda: cc.accumulate(cc.Cochain(LINE, 2, np.zeros(0))), "1-cochain"),
        (lambda: cc.accumulate(cc.d(ALONG), against=cc.d(ALONG)), "two 0-cochains"),
        (lambda: cc.accumulate(ALONG, against=cc.Cochain(LINE, 0, np.eye(3))), "same channels"),
        (lambda: cc.accumulate(cc.Cochain(LINE, 1, np.ones(2)), window=0), "not zero"),
        (lambda: cc.accumulate(cc.Cochain(LINE, 1, np.eye(2, 3)), window=[1, 2]), "divide evenly"),
        (lambda: cc.accumulate(cc.Cochain([[0, 1], [2, 1]], 1, [1.0, 2]), window=1), "open paths"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_with_a_duration_a_window_is_as_long_on_every_path():
    paths = cc.io.from_paths([np.zeros((3, 1)), np.zeros((5, 1))])
    ones, times = cc.Cochain(paths, 0, np.ones(8)), [0, 10, 20, 0, 10, 20, 30, 90]
    found = cc.accumulate(ones, window=3, times=times, duration=5).values
    assert found.tolist() == pytest.approx([0, 2, 3, 0, 2, 3, 3, 3])
    assert cc.accumulate(ones, duration=0.5).values.tolist() == [0, 2, 4, 0, 2, 4, 6, 8]
