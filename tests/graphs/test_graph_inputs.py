"""Every way of holding a graph gives the same rows; and Forman's curvature."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cochains as cc
from cochains.curvature import edge_labels, forman, ollivier_ricci, ollivier_ricci_pairs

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
