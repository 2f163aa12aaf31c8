"""Every way of holding a graph gives the same rows; and Forman's curvature."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import cochains as cc
from cochains.curvature import edge_labels, forman, jumps, ollivier_ricci, ollivier_ricci_pairs
from cochains.embeddings import node_walks
from cochains.filtrations import FiltrationCurves, compare_graphs

EDGES = [(3, 1), (1, 0), (0, 3), (3, 2), (2, 4)]
LENGTHS = [1.0, 2.0, 2.5, 1.5, 4.0]
POINTS = [[0, 0], [3, 0], [6, 8], [3, 4], [6, 9]]


@pytest.mark.parametrize(
    "names", ["abcde", [70, 3, 10**12, 8, 1], [-1, 5, -7, 0, 2], [(0, 1), "x", 2.5, 7, b""]]
)
@pytest.mark.parametrize("build", [list, nx.Graph, nx.DiGraph, nx.MultiGraph])
def test_rows_follow_the_graph_whatever_its_labels(names, build):
    edges = [(names[i], names[j]) for i, j in EDGES]
    graph, lengths = build(edges), dict(zip(edges, LENGTHS, strict=True))
    rows = edge_labels(graph)
    assert rows == (edges if build is list else list(graph.edges()))
    values = ollivier_ricci(EDGES, lengths=LENGTHS).values
    expected = dict(zip(map(frozenset, edges), values, strict=True))
    kappa = ollivier_ricci(graph, lengths=lengths).values
    assert_allclose(kappa, [expected[frozenset(row)] for row in rows], atol=1e-14)
    assert_allclose(ollivier_ricci_pairs(graph, edges, lengths=lengths), values, atol=1e-14)


def test_lengths_may_follow_a_list_with_repeats_and_loops():
    listed = [(9, 9), *EDGES, *[edge[::-1] for edge in EDGES]]
    with pytest.warns(UserWarning, match="self-loop"):
        kappa = ollivier_ricci(listed, lengths=[0, *LENGTHS, *LENGTHS])
    assert_array_equal(kappa.values, ollivier_ricci(EDGES, lengths=LENGTHS).values)


def test_two_lengths_for_one_edge_are_refused():
    graph = nx.DiGraph([("a", "b", {"km": 1}), ("b", "a", {"km": 2})])
    with pytest.raises(ValueError, match=r"1.0 and 2.0 for \('a', 'b'\)"):
        ollivier_ricci(graph, lengths="km")


def test_a_missing_length_is_named():
    with pytest.raises(ValueError, match=r"'km'.*\('b', 'c'\)"):
        ollivier_ricci(nx.Graph([("a", "b", {"km": 1}), ("b", "c")]), lengths="km")
    with pytest.raises(ValueError, match=r"none for \(1, 2\)"):
        ollivier_ricci([(0, 1), (1, 2)], lengths={(1, 0): 1})
    with pytest.raises(ValueError, match="not an edge"):
        ollivier_ricci([(0, 1), (1, 2)], lengths={(0, 2): 1})


@pytest.mark.parametrize("graph", ["edges.csv", 3, {0: [1]}])
def test_what_is_no_graph_is_refused(graph):
    with pytest.raises(TypeError, match="list of edges"):
        ollivier_ricci(graph)


def test_meshes_and_lengths_give_back_their_library(backend):
    lengths = [4, 3, 5, 5, 1]
    expected = ollivier_ricci(EDGES, lengths=lengths).values
    mesh = backend.mesh(cc.Mesh(EDGES, POINTS))
    for kappa in (
        ollivier_ricci(mesh, lengths="euclidean"),
        ollivier_ricci(EDGES, lengths=backend.array(lengths)),
        ollivier_ricci(EDGES, lengths=backend.cochain(cc.Cochain(EDGES, 1, lengths))),
    ):
        assert_allclose(backend.numpy(kappa.values), expected, atol=1e-14)


def test_a_batch_is_its_members_side_by_side():
    members = [cc.SimplicialComplex(simplices) for simplices in (EDGES, [[4]], [[0, 1, 2]])]
    apart = np.concatenate([ollivier_ricci(member).values for member in members])
    assert_allclose(ollivier_ricci(cc.batch(members)).values, apart, atol=1e-14)


def test_forman_curvature_counts_neighbours_and_triangles():
    assert forman(EDGES).values.tolist() == [-1, 0, -1, -1, 1]
    assert forman(EDGES, triangles=True).values.tolist() == [2, 3, 2, -1, 1]


def test_forman_curvature_is_the_bochner_term_of_the_hodge_laplacian():
    graph = nx.gnp_random_graph(12, 0.5, seed=1)
    kappa = forman(graph, triangles=True)
    triangles = [clique for clique in nx.enumerate_all_cliques(graph) if len(clique) == 3]
    filled = cc.SimplicialComplex(kappa.complex.simplices(1), triangles)
    down, up = filled.boundary(1).toarray(), filled.boundary(2).toarray()
    laplacian = down.T @ down + up @ up.T
    assert_array_equal(kappa.values, 2 * laplacian.diagonal() - abs(laplacian).sum(axis=1))


def test_weighted_forman_curvature():
    assert_allclose(forman([(0, 1), (1, 2), (2, 3)], weights=[1, 4, 16]).values, [1.5, -0.5, 0])
    with pytest.raises(ValueError, match="got both"):
        forman(EDGES, weights=LENGTHS, triangles=True)


@pytest.mark.parametrize(
    "rows",
    [
        nx.Graph([(0, 1, {"km": 5}), (1, 2, {"km": 7})]).edges(data="km"),
        nx.MultiGraph([(1, 2), (2, 3)]).edges,
        [("a", "b", 2), ("b", "c", 1)],
        [(0, 1, 2.5), (1, 2, 1.5)],
        np.array([[0, 1, 1, 2], [1, 0, 2, 1]]),
    ],
)
def test_weighted_or_transposed_edges_are_not_taken_for_simplices(rows):
    with pytest.raises((TypeError, ValueError), match="Pass edges as pairs"):
        ollivier_ricci(rows)


def test_lengths_may_be_the_values_of_a_dictionary_or_an_iterator():
    expected = ollivier_ricci(EDGES, lengths=LENGTHS)
    assert ollivier_ricci(EDGES, lengths=dict(enumerate(LENGTHS)).values()) == expected
    assert ollivier_ricci(EDGES, lengths=iter(LENGTHS)) == expected


def test_lengths_too_far_apart_for_floats_are_refused():
    with pytest.raises(ValueError, match="within a factor"):
        ollivier_ricci([(0, 1), (1, 2)], lengths=[1e-200, 1e200])


@pytest.mark.parametrize("names", ["abcde", range(5)])
def test_a_data_frame_is_its_rows(names):
    edges = [(names[i], names[j]) for i, j in EDGES]
    frame = pd.DataFrame(edges, columns=["from", "to"], index=[4, 2, 0, 1, 3])
    frame.insert(0, "km", LENGTHS)
    expected = ollivier_ricci(edges, lengths=LENGTHS).values
    by_edge = frame.set_index(["to", "from"])["km"].sort_values()
    for lengths in ("km", frame["km"], frame[["km"]], by_edge):
        assert_array_equal(ollivier_ricci(frame, lengths=lengths).values, expected)
    assert edge_labels(frame[["from", "to"]].set_axis(["x", "y"], axis=1)) == edges
    assert_allclose(ollivier_ricci_pairs(edges, frame, lengths=LENGTHS), expected, atol=1e-14)
    assert_array_equal(node_walks(frame, weights="km"), node_walks(edges, weights=LENGTHS))
    assert FiltrationCurves(by="km").fit([frame]).thresholds_.tolist() == [1, 1.5, 2, 4]


def test_measures_in_a_data_frame_go_by_its_labels(rng):
    dense = rng.dirichlet(np.ones(5), 5)
    shuffled = pd.DataFrame(dense).iloc[[3, 0, 4, 1, 2], ::-1]
    expected = ollivier_ricci(EDGES, measures=dense).values
    assert_allclose(ollivier_ricci(EDGES, measures=shuffled).values, expected, atol=1e-14)


def test_a_frame_that_is_no_list_of_edges_is_refused():
    with pytest.raises(ValueError, match="Select or rename"):
        forman(pd.DataFrame(np.eye(3, dtype=int)))
    with pytest.raises(ValueError, match="row 1 lacks one"):
        forman(pd.DataFrame([("a", "b"), ("b", None)]))


def test_graphs_may_fill_a_column():
    graphs = [nx.path_graph(3), nx.star_graph(3), nx.cycle_graph(5)]
    column = pd.Series(graphs, index=[7, 5, 6], name="graph")
    expected = FiltrationCurves().fit_transform(graphs)
    for given in (column, column.to_frame()):
        found = FiltrationCurves().set_output(transform="pandas").fit_transform(given)
        assert found.index.tolist() == [7, 5, 6]
        assert_array_equal(found, expected)


MOVES = [(1, 1e9), (1e-180, 0), (1e180, 3e183), (1e-3, -70)]


@pytest.mark.parametrize(("scale", "shift"), MOVES)
def test_a_mesh_may_lie_anywhere_and_have_any_unit(scale, shift):
    mesh, moved = cc.Mesh(EDGES, POINTS), cc.Mesh(EDGES, scale * np.array(POINTS) + shift)
    for measure, unit in (
        (lambda m: ollivier_ricci(m, lengths="euclidean").values, 1),
        (lambda m: forman(m, weights="euclidean").values, 1),
        (lambda m: jumps(m, lengths="euclidean").values, scale),
        (lambda m: node_walks(m, weights="euclidean", q=1e-200), 1),
    ):
        assert_allclose(measure(moved) / unit, measure(mesh), atol=1e-9)


@pytest.mark.parametrize(("scale", "shift"), MOVES)
@pytest.mark.parametrize("spread", [0, 0.3])
def test_a_comparison_of_meshes_follows_their_unit(scale, shift, spread, rng):
    """With no spread all edges are equally long, but for rounding."""
    corners = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5], [-0.5, 0.75**0.5], [-1, 0]])
    shapes = [[[0, 1, 2]]] * 4 + [[[0, 1], [1, 2], [3, 4]]] * 4
    points = corners + spread * rng.normal(size=(8, 5, 2))

    def compared(points):
        meshes = list(map(cc.Mesh, shapes, points))
        return compare_graphs(meshes[:4], meshes[4:], by="euclidean", permutations=99)

    here, there = compared(points), compared(scale * points + shift)
    assert there.p_value == here.p_value < 0.5
    assert_allclose(there.distance / scale**1.5, here.distance, rtol=1e-5)


def test_a_gradient_is_not_dropped_in_silence():
    with pytest.raises(ValueError, match="No gradient flows back to the weights"):
        forman(EDGES, weights=torch.tensor(LENGTHS, requires_grad=True))
