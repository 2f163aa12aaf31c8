"""Local transforms, alignment and the scikit-learn transformer."""

import subprocess
import sys

import jax
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import special_ortho_group
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import cochains as cc
from cochains.backends import jax as ccj
from cochains.ect import (
    LocalEctTransformer,
    _local,
    align,
    ect,
    local_ect,
    neighbourhoods,
    spread_directions,
)

GRID = np.array([[1, 0], [-1, 2], [0, -1]]), np.arange(-9, 10)
POINTS = np.random.default_rng(0).integers(-2, 3, (12, 2))
SIMPLICES = st.lists(
    st.lists(st.integers(0, 11), min_size=1, max_size=4, unique=True), min_size=1, max_size=9
)
MESH = cc.Mesh([[0, 1, 2], [3, 2], [3, 5], [5, 7, 6], [6, 0], [9]], POINTS)


def cut_out(mesh, centre, hops, centred=False):
    graph = nx.Graph(mesh.complex.simplices(1).tolist())
    graph.add_node(centre)
    near = set(nx.ego_graph(graph, centre, hops))
    rows = [row for k in range(mesh.complex.dim + 1) for row in mesh.complex.simplices(k).tolist()]
    points = mesh.points - centred * mesh.points[centre]
    return cc.Mesh([row for row in rows if near.issuperset(row)], points)


@given(SIMPLICES, st.sampled_from([0, 1, 2, 10**9]), st.booleans(), st.sampled_from([None, 2.0]))
def test_equals_the_transform_of_each_neighbourhood(simplices, hops, centred, sharpness):
    mesh = cc.Mesh(simplices, POINTS)
    pieces = cc.batch([cut_out(mesh, centre, hops, centred) for centre in mesh.complex.vertices])
    expected, options = ect(pieces, *GRID, sharpness), {"hops": hops, "centred": centred}
    np.testing.assert_allclose(local_ect(mesh, *GRID, sharpness, **options), expected, atol=1e-12)
    batch = neighbourhoods(mesh, **options)
    assert batch.complex.counts == pieces.complex.counts
    np.testing.assert_allclose(ect(batch, *GRID, sharpness), expected, atol=1e-12)


def test_chosen_vertices_keep_their_order_on_every_backend(backend):
    result = local_ect(backend.mesh(MESH), *GRID, vertices=[9, 2, 9])
    expected = [ect(cut_out(MESH, centre, 1), *GRID) for centre in (9, 2, 9)]
    assert np.array_equal(backend.numpy(result), expected)


@pytest.mark.parametrize("pairs", [1, 60])
def test_chunks_change_nothing(pairs, monkeypatch):
    whole = local_ect(MESH, *GRID, hops=2)
    monkeypatch.setattr(_local, "_CHUNK_PAIRS", pairs)
    assert np.array_equal(local_ect(MESH, *GRID, hops=2), whole)


def test_no_vertices_give_no_rows():
    assert local_ect(MESH, *GRID, vertices=[]).shape == (0, 3, 19)
    assert local_ect(cc.Mesh([], POINTS), *GRID).shape == (0, 3, 19)


def test_points_may_be_traced_but_not_the_complex():
    result = jax.jit(lambda points: local_ect(MESH.with_points(points), *GRID))(POINTS)
    assert np.array_equal(result, local_ect(MESH, *GRID))
    with pytest.raises(TypeError, match="neighbourhoods"):
        jax.jit(lambda mesh: local_ect(mesh, *GRID))(ccj.as_mesh(MESH))


def test_bad_local_arguments_are_named():
    with pytest.raises(ValueError, match="got 4, which no simplex names"):
        local_ect(MESH, *GRID, vertices=[0, 4])
    with pytest.raises(TypeError, match="integers"):
        local_ect(MESH, *GRID, vertices=[True, False])
    with pytest.raises(ValueError, match="hops"):
        local_ect(MESH, *GRID, hops=-1)
    star = cc.Mesh(np.c_[np.zeros(9999, int), 1:10000], np.zeros((10000, 1)))
    with pytest.raises(ValueError, match="limit"):
        neighbourhoods(star, hops=2)


@pytest.mark.parametrize(("dim", "sharpness"), [(2, None), (3, None), (3, 5.0), (5, None)])
def test_a_rotated_copy_is_at_distance_zero(dim, sharpness, rng):
    # White points have no principal axes to give the rotation away, so the descent must find it.
    mesh = MESH.with_points(rng.normal(size=(12, dim)))
    points = np.zeros((12, dim))
    points[MESH.complex.vertices] = np.linalg.qr(mesh.points[MESH.complex.vertices])[0]
    rotation = special_ortho_group.rvs(dim, random_state=1)
    grid = spread_directions(32, dim), np.linspace(-1, 1, 16), sharpness
    found = align(MESH.with_points(points), MESH.with_points(points @ rotation), *grid)
    assert found.distance < 1e-4
    np.testing.assert_allclose(found.rotation, rotation, atol=1e-2)


def test_alignment_is_as_good_as_a_scan_of_all_angles(rng):
    first, second = (MESH.with_points(rng.normal(size=(12, 2)) / 2) for _ in range(2))
    grid = spread_directions(24, 2), np.linspace(-1.5, 1.5, 16), 6.0
    target = ect(first, *grid)

    def distance(rotation):
        turned = ect(second.with_points(second.points @ rotation.T), *grid)
        return np.sqrt(np.mean((turned - target) ** 2))

    scan = min(distance(np.array([[c, -s], [s, c]])) for c, s in spread_directions(360, 2))
    found = align(first, second, *grid)
    assert found.distance == pytest.approx(distance(found.rotation))
    assert 0.99 * scan < found.distance <= scan


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_alignment_and_the_transformer_ignore_the_unit(unit, rng):
    points, turn = rng.normal(size=(12, 2)), np.array([[0.6, 0.8], [-0.8, 0.6]])
    first, second = (
        MESH.with_points((unit * p).astype("float32")) for p in (points, points @ turn)
    )
    grid = spread_directions(16, 2), unit * np.linspace(-2, 2, 9), 3 / unit
    np.testing.assert_allclose(align(first, second, *grid, starts=3).rotation, turn, atol=1e-4)
    far = first.with_points(first.points + np.float32(50 * unit))
    features = (
        LocalEctTransformer(mesh, centred=True).fit_transform(MESH.complex.vertices)
        for mesh in (far, MESH.with_points(points))
    )
    assert np.array_equal(*features)


def test_a_mirror_image_is_no_rotation(backend):
    hook = cc.Mesh([[0, 1], [1, 2]], [[0.9, 0], [0, 0], [0, 0.4]])
    mirrored = backend.mesh(hook.with_points(hook.points * [1, -1]))
    found = align(hook, mirrored, spread_directions(16, 2), np.linspace(-1, 1, 16), starts=4)
    assert found.distance > 0.1
    assert np.linalg.det(found.rotation) == pytest.approx(1)


def test_bad_alignments_are_named():
    with pytest.raises(ValueError, match="n = 2 and 3"):
        align(MESH, MESH.with_points(np.ones((12, 3))), *GRID)
    with pytest.raises(TypeError, match="single mesh"):
        align(MESH, cc.batch([MESH]), *GRID)
    wide = MESH.with_points(np.ones((12, 65)))
    with pytest.raises(ValueError, match="limit"):
        align(wide, wide, np.eye(65), [0])


def test_transformer_lays_points_and_hops_side_by_side():
    transformer = LocalEctTransformer(MESH, hops=(1, 2), directions=3, with_points=True)
    with pytest.raises(NotFittedError):
        transformer.transform([3])
    fitted = clone(transformer).fit([0])
    grid = fitted.directions_, fitted.thresholds_
    curves = [ect(cut_out(MESH, 3, hops), *grid).ravel() for hops in (1, 2)]
    assert np.array_equal(fitted.transform([[3]]), [np.concatenate([POINTS[3], *curves])])
    names = fitted.get_feature_names_out()
    assert (len(names), names[-1]) == (2 + 2 * 3 * 16, "hops2_direction2_threshold15")
    with pytest.raises(ValueError, match="belong in the mesh"):
        fitted.transform(POINTS)


@pytest.mark.parametrize("centred", [False, True])
def test_transformer_thresholds_span_the_heights(centred):
    transformer = LocalEctTransformer(MESH.with_points(POINTS + 50), hops=9, centred=centred)
    curves = transformer.fit_transform([0]).reshape(16, 16)
    assert (curves[:, 0] == 0).all()
    assert (curves[:, -1] == cut_out(MESH, 0, 9).complex.euler_characteristic).all()
    assert curves.any()


def test_pipeline_tells_triangles_from_squares_by_shape_alone(rng):
    graph = nx.disjoint_union_all([nx.cycle_graph(size) for size in [3] * 8 + [4] * 6])
    mesh = cc.Mesh(list(graph.edges), rng.normal(size=(48, 4)))
    model = make_pipeline(LocalEctTransformer(mesh), DecisionTreeClassifier(random_state=0))
    assert cross_val_score(model, np.arange(48), np.arange(48) < 24, cv=3).mean() > 0.9


def test_only_the_transformer_needs_scikit_learn():
    script = (
        "import sys; sys.modules['sklearn'] = None\n"
        "from cochains.ect import *\n"
        "print('imported')\n"
        "from cochains.ect import LocalEctTransformer"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "imported\n"
    assert ".[sklearn]" in result.stderr
