"""Cochains on cell complexes, and metrics that are a number for each cell."""

import pickle
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

import cochains as cc
from cochains import data
from discrete.spaces import assert_close

# A two-way road, parallel lines, a loop, and a piece of its own.
EDGES = [(0, 1), (1, 0), (1, 2), (1, 2), (2, 2), (2, 3), (3, 0), (4, 5)]
NETWORK = cc.CellComplex.from_edges(EDGES)
B = NETWORK.boundary(1).toarray()
# The projective plane, whose one face runs twice round its one edge.
PLANE = cc.CellComplex([[0]], [[2]])
SQUARES = cc.CellComplex.from_cycles(list(nx.ladder_graph(3).edges), [[0, 1, 4, 3]])


def test_rows_stay_in_order_whatever_holds_them():
    expected = np.zeros((6, 8), int)
    for at, (source, target) in enumerate(EDGES):
        expected[source, at] -= 1
        expected[target, at] += 1
    assert (expected == B).all()
    names = {key: [f"n{edge[at]}" for edge in EDGES] for at, key in enumerate(["Source", "target"])}
    for edges in (np.array(EDGES), iter(EDGES), data.Table(names)):
        assert cc.CellComplex.from_edges(edges) == NETWORK


def test_a_multigraph_keeps_its_edges_and_lone_nodes():
    graph = nx.MultiDiGraph([("b", "a"), ("b", "a"), ("a", "b")])
    graph.add_node("lone")
    found = cc.CellComplex.from_edges(graph).boundary(1).toarray()
    assert found.tolist() == [[-1, -1, 1], [1, 1, -1], [0, 0, 0]]


@pytest.mark.parametrize("name", ["", " ", None, float("nan")])
def test_a_blank_node_is_refused(name):
    with pytest.raises(ValueError, match="row 1, got a blank"):
        cc.CellComplex.from_edges([("a", "b"), ("a", name)])


@pytest.mark.parametrize("complex", [NETWORK, PLANE, SQUARES])
def test_d_is_the_transposed_boundary_on_every_backend(complex, backend, rng):
    for k in range(complex.dim + 1):
        values, weights = (rng.integers(-9, 9, (complex.count(j), 2)) for j in (k, k + 1))
        matrix = complex.boundary(k + 1)
        cochain = cc.Cochain(complex, k, backend.array(values, "int64"))
        chain = cc.Chain(complex, k + 1, backend.array(weights, "int64"))
        assert_close(backend.numpy(cc.d(cochain).values), matrix.T @ values)
        assert_close(backend.numpy(cc.boundary(chain).values), matrix @ weights)
        assert_close(backend.numpy(cc.pair(cc.d(cochain), chain)), weights.T @ matrix.T @ values)


def test_a_metric_of_fractions_stays_exact():
    path = cc.CellComplex.from_edges([(0, 1), (1, 2)])
    flow = cc.Cochain(path, 1, np.array([1, 2], object))
    found = cc.codifferential(flow, metric=([1, 2, 3], [Fraction(1, 2), 1]))
    assert found.values.tolist() == [Fraction(-1, 2), Fraction(-3, 4), Fraction(2, 3)]


def test_cochains_need_equal_complexes_and_survive_pickling():
    flow = cc.Cochain(NETWORK, 1, np.arange(8))
    assert pickle.loads(pickle.dumps(flow)) + flow == 2 * flow
    with pytest.raises(ValueError, match="same complex"):
        flow + cc.Cochain(cc.CellComplex(-B), 1, np.arange(8))
    with pytest.raises(TypeError, match="no simplices"):
        cc.cup(cc.Cochain(NETWORK, 0, np.arange(6)), flow)


def test_a_potential_is_found_or_its_obstruction_is_named():
    drop = cc.d(cc.Cochain(NETWORK, 0, np.arange(6) ** 2))
    assert cc.d(cc.potential(drop)) == drop
    with pytest.raises(ValueError, match="cell 4"):
        cc.potential(cc.Cochain(NETWORK, 1, np.eye(8)[4]))


def test_cochains_on_cell_complexes_batch_and_index():
    members = [
        cc.Cochain(own, 0, np.arange(own.count(0)) ** 2) for own in (NETWORK, SQUARES, PLANE)
    ]
    drops = cc.d(cc.batch(members))
    assert [drops[at] for at in range(3)] == list(map(cc.d, members))
    assert drops[[1, 0, 1]] == cc.batch([cc.d(members[at]) for at in (1, 0, 1)])
    assert cc.inner(drops, drops).tolist() == [cc.inner(cc.d(c), cc.d(c)) for c in members]


@pytest.mark.parametrize("number", [0, -1, np.nan, np.inf])
def test_a_metric_that_is_not_positive_is_refused_by_every_verb(number):
    flow, metric = cc.Cochain(NETWORK, 1, np.ones(8)), (np.array([1, 1, number, 1, 1, 1]), None)
    for call in (
        lambda: cc.solve(flow, NETWORK, metric=metric, mass=1),
        lambda: cc.codifferential(flow, metric=metric),
        lambda: cc.hodge_decomposition(flow, metric=metric),
        lambda: cc.hodge_eigenvectors(NETWORK, 1, 2, metric=metric),
    ):
        with pytest.raises(ValueError, match=r"positive.*cell 2 of dimension 0"):
            call()
