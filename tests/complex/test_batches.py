import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cochains as cc

simplex_lists = st.lists(
    st.lists(st.integers(0, 6), min_size=1, max_size=4, unique=True), max_size=4
)


def meshes_from(lists):
    rng = np.random.default_rng(0)
    return [cc.Mesh(simplices, rng.integers(0, 2, (7, 2)).astype(float)) for simplices in lists]


def corners(mesh, k):
    return mesh.points[mesh.complex.simplices(k)]


def assert_same_shape(left, right):
    for k in range(4):
        assert np.array_equal(corners(left, k), corners(right, k))
        assert (left.complex.boundary(k) != right.complex.boundary(k)).nnz == 0


@given(st.lists(simplex_lists, min_size=1, max_size=4))
def test_a_batch_lists_its_members_simplices_in_order(lists):
    members = meshes_from(lists)
    meshes = cc.batch(members)
    assert len(meshes) == len(members)
    for k in range(4):
        assert np.array_equal(corners(meshes, k), np.concatenate([corners(m, k) for m in members]))
        sizes = [member.complex.count(k) for member in members]
        assert np.array_equal(meshes.complex.owners(k), np.repeat(range(len(members)), sizes))
    for found, member in zip(meshes, members, strict=True):
        assert found.complex.batch_size is None
        assert_same_shape(found, member)


@given(st.lists(simplex_lists, min_size=3, max_size=3), st.lists(st.integers(-3, 2), min_size=1))
def test_cutting_a_batch_equals_batching_the_chosen_members(lists, chosen):
    members = meshes_from(lists)
    cut, rebuilt = cc.batch(members)[chosen], cc.batch([members[i] for i in chosen])
    assert cut.complex == rebuilt.complex
    assert_same_shape(cut, rebuilt)


@given(st.lists(simplex_lists, min_size=3, max_size=3), st.integers(0, 2))
def test_shared_simplices_integrate_to_the_same_values_after_cutting(lists, k):
    meshes = cc.batch(meshes_from(lists))
    form = cc.Form(lambda p: np.sin(p + 1)[..., : 1 + k % 2], k, 2)
    plain = cc.integrate(form, meshes[[2, 0, 2]], exact_to=4).values
    shared = cc.integrate(form, meshes.share_equal_simplices()[[2, 0, 2]], exact_to=4).values
    np.testing.assert_allclose(shared, plain, rtol=0, atol=1e-15)


def test_sharing_evaluates_each_kind_of_simplex_once():
    seen = []
    form = cc.Form(lambda p: seen.append(p.shape) or p, 1, 1)
    path = cc.Mesh([[0, 1], [1, 2], [2, 3], [3, 4]], [[0.0], [1], [0], [1], [0]])
    values = cc.integrate(form, path.share_equal_simplices(1), exact_to=1).values
    assert values.tolist() == [0.5, -0.5, 0.5, -0.5]
    assert seen == [(1, 2, 1)]


def test_partition_equals_batching_the_pieces():
    points = np.arange(6.0)[:, None]
    flat = cc.Mesh([[5, 1, 3], [2, 0], [4]], points)
    pieces = [cc.Mesh([[2, 0], [4]], points), cc.Mesh([[5, 1, 3]], points), cc.Mesh([], points)]
    parted = cc.partition(flat, [0, 1, 0, 1, 0, 1], batch_size=3)
    assert parted.complex == cc.batch(pieces).complex
    assert_same_shape(parted, cc.batch(pieces))
    with pytest.raises(ValueError, match="within one member"):
        cc.partition(flat, [0, 1, 1, 1, 0, 1])


def test_masks_slices_and_batches_of_batches(backend):
    members = [backend.mesh(cc.Mesh([[0, 1]], [[i], [i + 0.5]])) for i in range(4)]
    meshes = cc.batch([cc.batch(members[:3]), members[3]])
    assert backend.numpy(meshes[1::2].points).ravel().tolist() == [1, 1.5, 3, 3.5]
    assert backend.numpy(meshes[np.arange(4) == 2].points).ravel().tolist() == [2, 2.5]
    with pytest.raises(IndexError, match="4 is out of range"):
        meshes[4]


@pytest.mark.parametrize(
    ("points", "error", "message"),
    [
        ([[0.0], [np.nan]], ValueError, "finite coordinates.*point 1"),
        ([[np.inf], [0]], ValueError, "finite coordinates.*point 0"),
        ([[0], [None]], ValueError, "point 1"),
        ([[0.0]], ValueError, "Vertex 1 is out of range"),
        ([0.0, 1.0], ValueError, r"shape \(vertices, n\)"),
        ([[0, 1], [2]], ValueError, "ragged"),
        ([["a"], ["b"]], TypeError, "numbers"),
        ([[1j], [0]], TypeError, "real numbers"),
    ],
)
def test_bad_points_are_named(points, error, message):
    with pytest.raises(error, match=message):
        cc.Mesh([[0, 1]], points)


def test_huge_integer_points_stay_exact():
    assert cc.Mesh([[0, 1]], [[-1], [2**63 + 1]]).points.tolist() == [[-1], [2**63 + 1]]


def test_nan_is_refused_on_every_backend(backend):
    with pytest.raises(ValueError, match="finite"):
        cc.Mesh([[0, 1]], backend.array([[0], [np.nan]]))


def test_members_must_share_a_space():
    with pytest.raises(ValueError, match=r"n = \[1, 2\]"):
        cc.batch([cc.Mesh([[0]], [[0]]), cc.Mesh([[0]], [[0, 0]])])
    with pytest.raises(ValueError, match="at least one"):
        cc.batch([])
