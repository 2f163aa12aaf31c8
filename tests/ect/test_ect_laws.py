"""The transform against a count, simplex by simplex, and the laws that it obeys."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit
from scipy.stats import special_ortho_group

import cochains as cc
from cochains.ect import _curves, _morse, ect, euler_curve, local_ect, spread_directions

# Small integers make ties between vertices, and with thresholds, the common case.
DIRECTIONS = np.array([[1, 0, 0], [0, -1, 0], [1, 1, 0], [2, -1, 1], [-1, -1, -1]])
THRESHOLDS = np.arange(-9, 10)
SIMPLICES = st.lists(st.lists(st.integers(0, 7), min_size=1, max_size=5, unique=True), max_size=7)
MESHES = st.builds(cc.Mesh, SIMPLICES, arrays(np.int64, (8, 3), elements=st.integers(-2, 2)))


def summed(mesh, directions, thresholds, sharpness=None, weights=None):
    total = np.zeros((len(directions), len(thresholds)))
    for k in range(mesh.complex.dim + 1):
        for number, simplex in enumerate(mesh.complex.simplices(k)):
            gaps = thresholds - (mesh.points[simplex] @ directions.T).max(axis=0)[:, None]
            steps = gaps >= 0 if sharpness is None else expit(sharpness * gaps)
            total += (-1) ** k * steps * (1 if weights is None else weights[k][number])
    return total


@pytest.fixture
def mesh(rng):
    return cc.Mesh([[3, 1, 2, 0], [4, 3, 5], [7, 5], [7, 0], [8]], rng.integers(-2, 3, (10, 3)))


@given(MESHES, st.sampled_from([None, 0.7]))
def test_equals_the_sum_over_simplices(mesh, sharpness):
    expected = summed(mesh, DIRECTIONS, THRESHOLDS, sharpness)
    np.testing.assert_allclose(ect(mesh, DIRECTIONS, THRESHOLDS, sharpness), expected, atol=1e-12)


@given(MESHES, st.sampled_from([None, 0.7]))
def test_weighted_equals_the_sum_over_simplices(mesh, sharpness):
    weights = [np.cos(np.arange(count) + count) for count in mesh.complex.counts]
    expected = summed(mesh, DIRECTIONS, THRESHOLDS, sharpness, weights)
    result = ect(mesh, DIRECTIONS, THRESHOLDS, sharpness, weights=weights)
    np.testing.assert_allclose(result, expected, atol=1e-12)


@pytest.mark.parametrize("sharpness", [None, 2.0])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_backend_agrees_and_keeps_its_type(backend, mesh, sharpness, weighted):
    weights = [np.arange(count) / 2 for count in mesh.complex.counts] if weighted else None
    moved, directions = backend.mesh(mesh, "float32"), backend.array(DIRECTIONS)
    result = backend.numpy(ect(moved, directions, THRESHOLDS, sharpness, weights=weights))
    assert result.dtype == (np.float32 if sharpness or weighted else np.int64)
    expected = summed(mesh, DIRECTIONS, THRESHOLDS, sharpness, weights)
    np.testing.assert_allclose(result, expected, atol=1e-5)


@given(MESHES)
def test_runs_from_zero_to_the_euler_characteristic(mesh):
    chi = mesh.complex.euler_characteristic
    for sharpness in (None, 1.0):
        assert (ect(mesh, DIRECTIONS, [-np.inf, np.inf], sharpness) == [0, chi]).all()
    assert (ect(mesh, DIRECTIONS, THRESHOLDS)[:, -1] == chi).all()


@given(st.lists(MESHES, min_size=1, max_size=4), st.sampled_from([None, 0.7]))
def test_batches_stack_and_disjoint_unions_add(meshes, sharpness):
    grid, batch = (DIRECTIONS, THRESHOLDS, sharpness), cc.batch(meshes)
    each = np.stack([ect(mesh, *grid) for mesh in meshes])
    union = cc.Mesh(cc.SimplicialComplex(*map(batch.complex.simplices, range(5))), batch.points)
    np.testing.assert_allclose(ect(batch, *grid), each, atol=1e-12)
    np.testing.assert_allclose(ect(union, *grid), each.sum(axis=0), atol=1e-12)


@given(MESHES, st.integers(0, 99))
def test_rotating_mesh_and_directions_together_changes_nothing(mesh, seed):
    rotation = special_ortho_group.rvs(3, random_state=seed)
    turned = mesh.with_points(mesh.points @ rotation.T), DIRECTIONS @ rotation.T
    between = THRESHOLDS + 0.5
    assert (ect(*turned, between) == ect(mesh, DIRECTIONS, between)).all()
    np.testing.assert_allclose(
        ect(*turned, between, 3), ect(mesh, DIRECTIONS, between, 3), atol=1e-11
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@given(MESHES, st.integers(-90, 90), st.integers(0, 18), st.sampled_from([None, 0.75]))
def test_position_and_unit_change_nothing(dtype, mesh, exponent, distance, sharpness):
    # Powers of two move and scale these points without rounding them.
    unit, shift = 2.0**exponent, 2**distance * np.array([1, -1, 1])
    moved = mesh.with_points(((mesh.points + shift) * unit).astype(dtype))
    slope, tolerance = sharpness and sharpness / unit, 300 * np.finfo(dtype).eps
    for direction, expected in zip(
        DIRECTIONS, summed(mesh, DIRECTIONS, THRESHOLDS, sharpness), strict=True
    ):
        found = ect(moved, [direction], (THRESHOLDS + shift @ direction) * unit, slope)
        np.testing.assert_allclose(found[0], expected, atol=tolerance)
    # Far from the origin, heights in these directions would be rounded.
    slanted, between = spread_directions(5, 3), THRESHOLDS / 2 + 0.0123
    np.testing.assert_allclose(
        local_ect(moved, slanted, between * unit, slope, centred=True),
        local_ect(mesh, slanted, between, sharpness, centred=True),
        atol=tolerance,
    )


@given(MESHES, st.data())
def test_exact_transform_is_unchanged_by_subdivision(mesh, data):
    rows = [row for k in range(mesh.complex.dim + 1) for row in mesh.complex.simplices(k).tolist()]
    split = data.draw(st.sampled_from([row for row in rows if len(row) > 1] or [[]]))
    # Stellar subdivision at the barycentre, which is whole once the points are scaled by 60.
    pieces = [
        [8 if vertex == replaced else vertex for vertex in row]
        for row in rows
        for replaced in (split if split and set(split) <= set(row) else [None])
    ]
    points = 60 * mesh.points
    fine = cc.Mesh(pieces, np.vstack([points, points[split].sum(axis=0) // max(1, len(split))]))
    assert fine.complex.count(0) == mesh.complex.count(0) + bool(split)
    grid = DIRECTIONS, np.arange(-500, 500)
    assert (ect(fine, *grid) == ect(mesh.with_points(points), *grid)).all()


def test_smooth_tends_to_exact(mesh):
    between = THRESHOLDS + 0.5
    exact = ect(mesh, DIRECTIONS, between)
    for sharpness in (4, 16, 64, 1e6):
        error = np.abs(ect(mesh, DIRECTIONS, between, sharpness) - exact).max()
        assert error <= sum(mesh.complex.counts) * np.exp(-sharpness / 2) + 1e-14


def test_unsorted_and_repeated_thresholds_keep_their_columns(backend, mesh):
    thresholds = np.array([2, -1, 5, 2, 0, -3])
    result = backend.numpy(ect(backend.mesh(mesh), DIRECTIONS, thresholds))
    assert (result == summed(mesh, DIRECTIONS, thresholds)).all()


@pytest.mark.parametrize("sharpness", [None, 1.0])
def test_no_directions_or_thresholds_give_an_empty_result(backend, mesh, sharpness):
    mesh = backend.mesh(mesh)
    assert ect(mesh, np.zeros((0, 3)), [0, 1], sharpness).shape == (0, 2)
    assert ect(mesh, DIRECTIONS, [], sharpness).shape == (5, 0)


def test_a_tie_counts_in_the_precision_of_the_points(backend):
    point = backend.mesh(cc.Mesh([[0]], [[0.1]]), "float32")
    assert backend.numpy(ect(point, [[1]], [0.1])).tolist() == [[1]]


def test_fractions_tie_exactly():
    point = cc.Mesh([[0]], [[Fraction(1, 10), Fraction(2, 10)]])
    thresholds = [Fraction(3, 10) - Fraction(1, 10**30), Fraction(3, 10)]
    assert ect(point, [[1, 1]], thresholds).tolist() == [[0, 1]]
    assert euler_curve([[0]], [Fraction(3, 10)], thresholds).tolist() == [0, 1]


@pytest.mark.parametrize("leaves", [127, 128, 129, 130, 40_000])
def test_a_hub_does_not_overflow(leaves):
    edges = np.c_[np.zeros(leaves, int), 1 : leaves + 1]
    star = cc.Mesh(edges, np.r_[1.0, np.zeros(leaves)][:, None])
    assert ect(star, [[1]], [0, 1]).tolist() == [[leaves, 1]]


@pytest.mark.parametrize("sharpness", [None, 2.0])
def test_working_in_pieces_changes_nothing(mesh, sharpness, monkeypatch):
    monkeypatch.setattr(_morse, "_BLOCK_PAIRS", 25)
    monkeypatch.setattr(_morse, "_CACHED_PAIRS", 5)
    monkeypatch.setattr(_curves, "_CHUNK_SIGMOIDS", 1)
    for weights in (None, [np.arange(count) for count in mesh.complex.counts]):
        result = ect(mesh, DIRECTIONS, THRESHOLDS, sharpness, weights=weights)
        expected = summed(mesh, DIRECTIONS, THRESHOLDS, sharpness, weights)
        np.testing.assert_allclose(result, expected, atol=1e-12)


def test_curve_of_a_vertex_function_with_large_labels(backend):
    square = cc.SimplicialComplex([[7, 64], [64, 10**12], [10**12, 1000], [1000, 7]])
    curve = euler_curve(square, backend.array([0, 2, 3, 1]), [-1, 0, 1, 2, 3])
    assert backend.numpy(curve).tolist() == [0, 1, 2, 1, 0]


def test_a_cochain_is_a_vertex_function_only_in_degree_zero():
    loop = cc.SimplicialComplex([[0, 1], [1, 2], [2, 0]])
    assert euler_curve(loop, cc.Cochain(loop, 0, [0, 1, 2]), [1, 2]).tolist() == [1, 0]
    on_edges = cc.Cochain(loop, 1, [0, 1, 2])
    with pytest.raises(ValueError, match="degree 0"):
        euler_curve(loop, on_edges, [1])
    with pytest.raises(TypeError, match="values"):
        euler_curve(loop, [0, 1, 2], [1], weights=[np.ones(3), on_edges])


def test_curves_of_heights_are_the_transform(mesh):
    batch = cc.batch([mesh, mesh.with_points(-mesh.points)])
    heights = (batch.points @ DIRECTIONS[:4].T).reshape(-1, 2, 2)
    expected = ect(batch, DIRECTIONS[:4], THRESHOLDS).reshape(2, 2, 2, -1)
    assert np.array_equal(euler_curve(batch, heights, THRESHOLDS), expected)


@pytest.mark.parametrize(
    ("count", "dim"),
    [(1, 1), (2, 1), *itertools.product([1, 2, 3, 64], [2, 3, 4, 9, 200]), (1500, 3), (1500, 5)],
)
def test_generated_directions_are_unit_and_distinct(count, dim):
    directions = spread_directions(count, dim)
    assert directions.shape == (count, dim)
    np.testing.assert_allclose(np.linalg.norm(directions, axis=1), 1, atol=1e-14)
    assert (directions @ directions.T - 2 * np.eye(count)).max() < 1 - 1e-5
    assert np.array_equal(directions, spread_directions(count, dim))


@pytest.mark.parametrize("dim", [2, 3, 4, 9, 50])
def test_generated_directions_keep_further_apart_than_random_ones(dim, rng):
    def least_angle(vectors):
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.arccos((vectors @ vectors.T - 2 * np.eye(len(vectors))).max())

    luckiest = max(least_angle(rng.normal(size=(64, dim))) for _ in range(100))
    assert least_angle(spread_directions(64, dim)) > 1.2 * luckiest


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"mesh": [[0, 1]]}, TypeError, "Mesh"),
        ({"directions": [[1, 0, 0], [0, 0, 0]]}, ValueError, "non-zero.*row 1"),
        ({"directions": [[np.nan, 0, 1]]}, ValueError, "finite"),
        ({"directions": [[1j, 0, 1]]}, TypeError, "real"),
        ({"directions": DIRECTIONS.T}, ValueError, r"\(D, 3\).*\(3, 5\)"),
        ({"directions": [1, 0, 0]}, ValueError, r"\(D, 3\)"),
        ({"directions": 64}, ValueError, "spread_directions"),
        ({"thresholds": 64}, ValueError, "linspace"),
        ({"thresholds": [[0, 1]]}, ValueError, r"\(T,\)"),
        ({"thresholds": [0, np.nan]}, ValueError, "NaN"),
        ({"sharpness": 0}, ValueError, "positive"),
        ({"sharpness": np.float32(-1)}, ValueError, "positive"),
        ({"sharpness": np.inf}, ValueError, "finite"),
        ({"sharpness": "high"}, TypeError, "number"),
        ({"sharpness": np.ones(2)}, ValueError, "one number"),
        ({"weights": np.ones(8)}, TypeError, "each dimension"),
        ({"weights": [np.ones(8)]}, ValueError, "each dimension"),
        ({"directions": np.ones((10**5, 3)), "thresholds": np.ones(10**5)}, ValueError, "limit"),
    ],
)
def test_bad_arguments_are_named(mesh, change, error, message):
    with pytest.raises(error, match=message):
        ect(**{"mesh": mesh, "directions": DIRECTIONS, "thresholds": THRESHOLDS, **change})


def test_bad_values_and_counts_are_named():
    with pytest.raises(ValueError, match="finite height"):
        euler_curve([[0, 1]], [0, np.nan], [0])
    with pytest.raises(ValueError, match="one row for each vertex"):
        euler_curve([[0, 1]], [0, 1, 2], [0])
    with pytest.raises(ValueError, match="at most 2"):
        spread_directions(3, 1)
