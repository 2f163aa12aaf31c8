"""Complexes built from graphs, images, paths, cycles and point clouds."""

import itertools
import math

import gudhi
import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull, distance_matrix

import cochains as cc
from cochains import io
from cochains._builders import cliques

seeds = st.integers(0, 2**32)


def as_set(complex):
    return {
        tuple(sorted(row)) for k in range(complex.dim + 1) for row in complex.simplices(k).tolist()
    }


def volumes(mesh):
    """Signed, in the first `dim` coordinates."""
    dim = mesh.complex.dim
    corners = np.asarray(mesh.points)[mesh.complex.simplices(dim), :dim]
    return np.linalg.det(corners[:, 1:] - corners[:, :1]) / math.factorial(dim)


@given(st.integers(0, 14), st.floats(0, 1), st.integers(0, 6), seeds)
def test_cliques_are_those_of_networkx(order, density, max_dim, seed):
    graph = nx.gnp_random_graph(order, density, seed)
    expected = {tuple(sorted(c)) for c in nx.enumerate_all_cliques(graph) if len(c) <= max_dim + 1}
    assert as_set(io.clique_complex(graph, max_dim)) == expected


def test_cliques_are_the_same_when_found_in_small_pieces(monkeypatch):
    graph = nx.gnp_random_graph(20, 0.6, 0)
    whole = io.clique_complex(graph, 4)
    monkeypatch.setattr("cochains._builders.cliques._CANDIDATES_AT_ONCE", 7)
    assert io.clique_complex(graph, 4) == whole


def test_given_simplices_keep_their_place_and_new_cliques_follow_in_order():
    given = cc.SimplicialComplex([[90, 7, 30], [1000, 90], [7, 1000], [30, 1000]])
    filled = io.clique_complex(given, 2)
    assert filled.simplices(1).tolist() == given.simplices(1).tolist()
    expected = [[90, 7, 30], [7, 30, 1000], [7, 90, 1000], [30, 90, 1000]]
    assert filled.simplices(2).tolist() == expected


def test_the_cliques_of_a_batch_are_the_batch_of_the_cliques(rng):
    graphs = [nx.complete_graph(4), nx.empty_graph(0), nx.wheel_graph(6), nx.empty_graph(1)]
    meshes = [cc.Mesh(io.from_networkx(g), rng.random((len(g), 2))) for g in graphs]
    expected = cc.batch([io.clique_complex(mesh, 3) for mesh in meshes])
    filled = io.clique_complex(cc.batch(meshes), 3)
    assert filled.complex == expected.complex
    assert filled.points.tolist() == expected.points.tolist()


@pytest.mark.parametrize("bystanders", [0, 5000])
def test_a_40_clique_is_refused_before_it_is_expanded(monkeypatch, bystanders):
    extensions = cliques._extensions

    def triangles_only(table, *rest):
        assert table.shape[1] == 2
        return extensions(table, *rest)

    monkeypatch.setattr(cliques, "_extensions", triangles_only)
    graph = nx.disjoint_union(nx.complete_graph(40), nx.path_graph(bystanders))
    with pytest.raises(ValueError, match=r"limit.*Lower max_dim"):
        io.clique_complex(graph, 10**9)
    assert io.clique_complex(graph, 2).count(2) == math.comb(40, 3)


def test_a_dense_cloud_is_refused_from_a_sample_of_its_edges(monkeypatch, rng):
    extensions = cliques._extensions

    def samples_only(table, *rest):
        assert len(table) <= cliques._SAMPLE
        return extensions(table, *rest)

    monkeypatch.setattr(cliques, "_extensions", samples_only)
    with pytest.raises(ValueError, match="limit"):
        io.rips_complex(rng.random((2000, 2)), 0.45)


def test_a_hub_costs_no_more_than_its_edges():
    star = np.column_stack([np.full(200_000, 100_000), np.delete(np.arange(200_001), 100_000)])
    assert io.clique_complex(star, 3).counts == (200_001, 200_000)


def test_images_are_upright_disks_with_counter_clockwise_triangles(backend, rng):
    images = rng.random((3, 4, 5))
    meshes = io.from_images(backend.array(images, "float32"))
    points = backend.numpy(meshes.points)
    assert (len(meshes), points.dtype) == (3, np.float32)
    np.testing.assert_allclose(points[:, 2], images.ravel(), rtol=1e-6)
    assert points[[0, 19], :2].tolist() == [[0, 0.75], [1, 0]]
    np.testing.assert_allclose(volumes(meshes.with_points(points)), np.full(72, 1 / 32), rtol=1e-5)
    assert meshes[1].complex == io.from_image(images[1]).complex
    assert meshes[1].complex.euler_characteristic == 1


def test_the_volume_under_an_image_has_the_right_gradient():
    image = torch.zeros(3, 3, dtype=torch.float64, requires_grad=True)
    height = cc.Form(lambda p: p[..., 2:] * torch.tensor([1, 0, 0]), 2, 3)
    cc.integrate(height, io.from_image(image, spacing=2), exact_to=1).values.sum().backward()
    assert image.grad.sum().item() == pytest.approx(16)
    assert image.grad[1, 1].item() == pytest.approx(4)


def test_paths_run_from_sample_to_sample(backend, rng):
    paths = [rng.random((length, 2)) for length in (4, 1, 2)]
    meshes = io.from_paths([backend.array(path) for path in paths])
    assert meshes.complex.simplices(1).tolist() == [[0, 1], [1, 2], [2, 3], [5, 6]]
    assert meshes.complex.owners(0).tolist() == [0, 0, 0, 0, 1, 2, 2]
    assert backend.numpy(meshes.points).tolist() == np.concatenate(paths).tolist()


def test_closed_paths_enclose_their_area():
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    x_dy = cc.Form(lambda p: p[..., :1] * np.array([0, 1]), 1, 2)
    meshes = io.from_paths(np.stack([square, 2 * square[::-1]]), closed=True)
    np.testing.assert_allclose(cc.readout(cc.integrate(x_dy, meshes, exact_to=1), "sum"), [1, -4])
    assert io.from_path(square, closed=True).complex == meshes[0].complex


HOUSE = cc.Mesh(
    [[2, 4, 3], [1, 0], [1, 2], [0, 3]], [[0, 0], [2, 0], [2, 2], [0, 2], [1, 3], [7, 7]]
)


def test_the_boundary_of_a_filled_cycle_is_the_cycle(backend):
    cycles = [[0, 1, 2, 3], [0, 3, 4, 2, 1]]
    filled, cells = io.fill_cycles(backend.mesh(HOUSE), cycles)
    for cycle, rim in zip(
        cycles, (filled.complex.boundary(2) @ cells.values).T.toarray(), strict=True
    ):
        steps = np.column_stack([cycle, np.roll(cycle, -1)])
        assert rim.tolist() == cc.Chain.from_simplices(filled, steps).values.tolist()
    points = backend.numpy(filled.points)
    np.testing.assert_allclose(points[6:], [[1, 1], [1, 7 / 5]], rtol=1e-15)
    np.testing.assert_allclose(volumes(filled.with_points(points)) @ cells.values, [4, -5])
    assert filled.complex.simplices(1)[:6].tolist() == HOUSE.complex.simplices(1).tolist()


def test_filling_a_batch_fills_each_member():
    meshes = cc.batch([HOUSE, HOUSE, HOUSE.with_points(3 * HOUSE.points)])
    filled, cells = io.fill_cycles(meshes, np.array([[10, 11, 12, 13], [3, 2, 1, 0]]))
    each = zip(meshes, ([[3, 2, 1, 0]], [], [[0, 1, 2, 3]]), strict=True)
    expected = cc.batch([io.fill_cycles(mesh, cycles)[0] for mesh, cycles in each])
    assert filled.complex == expected.complex
    assert filled.points.tolist() == expected.points.tolist()
    np.testing.assert_allclose(volumes(filled) @ cells.values, [36, -4])


@given(st.integers(2, 4), seeds)
def test_delaunay_simplices_are_positive_and_fill_the_hull(dim, seed):
    points = np.random.default_rng(seed).normal(size=(20, dim))
    sizes = volumes(io.delaunay_complex(points))
    assert (sizes > 0).all()
    assert sizes.sum() == pytest.approx(ConvexHull(points).volume)


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_delaunay_on_a_distant_grid_is_consistently_oriented(dim, rng):
    grid = rng.permutation(np.array(list(itertools.product(range(4), repeat=dim)))) + 1e8
    mesh = io.delaunay_complex(np.concatenate([grid, grid[:1]]))
    incidence = mesh.complex.boundary(dim)
    assert mesh.complex.count(0) == len(grid)
    assert not incidence.sum(axis=1)[np.diff(incidence.indptr) == 2].any()
    assert volumes(mesh).sum() == pytest.approx(3**dim)
    assert cc.betti_numbers(mesh) == (1, *[0] * dim)


@given(st.floats(0, 1), st.integers(0, 3), seeds)
def test_rips_agrees_with_gudhi(max_length, max_dim, seed):
    points = np.random.default_rng(seed).random((15, 3))
    tree = gudhi.RipsComplex(points=points, max_edge_length=max_length).create_simplex_tree(max_dim)
    expected = {tuple(simplex) for simplex, _ in tree.get_skeleton(max_dim)}
    assert as_set(io.rips_complex(points, max_length, max_dim=max_dim).complex) == expected


def test_nearest_neighbours_agree_with_brute_force(backend, rng):
    points = rng.random((30, 4))
    nearest = distance_matrix(points, points).argsort()[:, 1:4].tolist()
    expected = sorted({(min(i, j), max(i, j)) for i in range(30) for j in nearest[i]})
    mesh = io.knn_complex(backend.array(points), 3)
    assert list(map(tuple, mesh.complex.simplices(1).tolist())) == expected
    assert backend.numpy(mesh.points).tolist() == points.tolist()


def test_equal_points_are_neighbours_of_each_other_not_of_themselves():
    edges = io.knn_complex(np.zeros((9, 2)), 2).complex.simplices(1)
    assert np.bincount(edges.ravel(), minlength=9).min() >= 2


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: io.from_images(np.zeros((4, 4))), "from_image"),
        (lambda: io.from_image(np.zeros((4, 4, 3))), "grey"),
        (lambda: io.from_image(np.full((2, 2), np.nan)), "finite"),
        (lambda: io.from_images(np.broadcast_to(0, (10**6, 28, 28))), "limit"),
        (lambda: io.from_paths(np.zeros((4, 2))), "from_path"),
        (lambda: io.from_paths([np.zeros((4, 2)), np.zeros((4, 3))]), "path 1"),
        (lambda: io.from_paths(np.broadcast_to(0, (10**6, 10**3, 2))), "limit"),
        (lambda: io.from_path([[0], [1]], closed=True), "at least 3"),
        (lambda: io.fill_cycles(HOUSE, [[0, 1]]), "at least 3"),
        (lambda: io.fill_cycles(HOUSE, [[0, 1, 2, 3, 0]]), "0 twice"),
        (lambda: io.fill_cycles(HOUSE, [[2, 3, 4], [0, 2, 1, 3]]), r"cycle 1 .* \[0, 2\]"),
        (lambda: io.delaunay_complex([[0, 0], [1, 1], [2, 2], [3, 3]]), "hyperplane"),
        (lambda: io.delaunay_complex(np.zeros((1000, 10))), "limit"),
        (lambda: io.rips_complex(np.arange(20_000)[:, None], math.inf), "limit"),
        (lambda: io.rips_complex([[0], [1]], math.nan), "at least 0"),
        (lambda: io.rips_complex([[0], [math.nan]], 1), "finite"),
        (lambda: io.knn_complex([[0], [1]], 2), "below the number"),
        (lambda: io.knn_complex(np.zeros((10**5, 1)), 10**4), "limit"),
    ],
)
def test_bad_input_is_refused_with_its_cause(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()
