"""Ollivier–Ricci curvature against known values, POT, and Ollivier's theorems."""

import itertools
import math

import networkx as nx
import numpy as np
import ot
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cochains as cc
from cochains.curvature import (
    _wasserstein,
    diameter_bound,
    jumps,
    ollivier_ricci,
    ollivier_ricci_pairs,
)
from cochains.curvature._transport import transport_cost

TRIANGLE = [(0, 1), (1, 2), (0, 2)]
idlenesses = st.sampled_from([0, 0.1, 0.25, 1 / 3, 0.5, 0.9, 1])


@st.composite
def connected_graphs(draw):
    """From trees to complete graphs, with equal, few or generic lengths."""
    size, rng = draw(st.integers(2, 12)), np.random.default_rng(draw(st.integers(0, 10**6)))
    graph = nx.gnp_random_graph(size, draw(st.sampled_from([0, 0.15, 0.4, 0.8, 1])), seed=rng)
    graph.add_edges_from((int(rng.integers(vertex)), vertex) for vertex in range(1, size))
    choices = draw(st.sampled_from([[1], [1, 2, 3], rng.lognormal(size=99)]))
    nx.set_edge_attributes(graph, {edge: rng.choice(choices) for edge in graph.edges}, "length")
    return graph


def metric(graph):
    return nx.floyd_warshall_numpy(graph, weight="length")


def lazy_walk(graph, idleness):
    adjacency = nx.to_numpy_array(graph, weight=None)
    return idleness * np.eye(len(graph)) + (1 - idleness) * adjacency / adjacency.sum(1)[:, None]


def by_pot(graph, measures, pairs):
    d = metric(graph)
    return [1 - ot.emd2(measures[i], measures[j], d) / d[i, j] for i, j in pairs]


def same(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize(
    ("idleness", "lengths", "expected"),
    [(0, None, 1 / 2), (0.5, None, 3 / 4), (0.5, [100, 100, 100], 3 / 4), (0.5, 100, 3 / 4)],
)
def test_triangle(idleness, lengths, expected):
    kappa = ollivier_ricci(cc.SimplicialComplex(TRIANGLE), idleness, lengths)
    assert kappa.degree == 1
    same(kappa.values, [expected] * 3)


@pytest.mark.parametrize(("idleness", "expected"), [(0.5, -1 / 3), (0, -2 / 3)])
def test_adjacent_branch_points_of_a_tree(idleness, expected):
    same(ollivier_ricci([(0, 1), (0, 2), (0, 3), (1, 4), (1, 5)], idleness).values[0], expected)


def test_a_self_loop_is_dropped_with_a_warning():
    graph = nx.cycle_graph(4)
    graph.add_edge(1, 1)
    with pytest.warns(UserWarning, match="self-loop"):
        same(ollivier_ricci(graph).values, [1 / 2] * 4)


def test_components_do_not_disturb_each_other():
    graph = [*TRIANGLE, (3, 4)]
    same(ollivier_ricci(graph).values, [3 / 4, 3 / 4, 3 / 4, 1])
    same(ollivier_ricci(graph, lengths=[2, 2, 2, 7]).values, [3 / 4, 3 / 4, 3 / 4, 1])
    same(ollivier_ricci_pairs(graph, [(0, 3), (4, 3)]), [np.nan, 1])
    assert diameter_bound(graph) == math.inf


@pytest.mark.parametrize("graph", [[], [[5]], nx.empty_graph(3)])
def test_a_graph_without_edges_has_no_rows(graph):
    assert ollivier_ricci(graph).values.shape == (0,)
    assert ollivier_ricci(graph, lengths=[]).values.shape == (0,)
    assert ollivier_ricci_pairs(graph, []).shape == (0,)
    assert not jumps(graph).values.any()


@given(connected_graphs(), idlenesses)
def test_edges_and_pairs_equal_pot(graph, idleness):
    measures, pairs = lazy_walk(graph, idleness), list(itertools.combinations(graph, 2))
    same(ollivier_ricci(graph, idleness, "length").values, by_pot(graph, measures, graph.edges))
    same(ollivier_ricci_pairs(graph, pairs, idleness, "length"), by_pot(graph, measures, pairs))


@pytest.mark.parametrize("idleness", [0, 0.07, 0.5])
@pytest.mark.parametrize(
    "graph",
    [
        nx.barabasi_albert_graph(70, 3, seed=0),
        nx.gnp_random_graph(30, 0.5, seed=0),
        nx.random_regular_graph(6, 60, seed=0),
        nx.complete_bipartite_graph(3, 20),
        nx.wheel_graph(25),
    ],
)
def test_hubs_and_dense_graphs_equal_pot(graph, idleness, rng):
    graph = nx.convert_node_labels_to_integers(graph)
    measures = lazy_walk(graph, idleness)
    same(ollivier_ricci(graph, idleness).values, by_pot(graph, measures, graph.edges))
    nx.set_edge_attributes(graph, {edge: rng.uniform(1, 4) for edge in graph.edges}, "length")
    same(ollivier_ricci(graph, idleness, "length").values, by_pot(graph, measures, graph.edges))


@given(connected_graphs(), st.integers(0, 99))
def test_own_measures_equal_pot_in_every_form(graph, seed):
    dense = np.random.default_rng(seed).dirichlet(np.full(len(graph), 0.3), len(graph))
    tables = {vertex: dict(enumerate(row)) for vertex, row in enumerate(dense)}
    expected = by_pot(graph, dense, graph.edges)
    for measures in (dense, scipy.sparse.coo_array(dense), tables, tables.get):
        same(ollivier_ricci(graph, lengths="length", measures=measures).values, expected)


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 999), st.sampled_from([-1e-13, 1e-13]))
def test_transport_bears_empty_places_and_rounding_in_the_masses(rows, columns, seed, surplus):
    rng = np.random.default_rng(seed)
    costs = rng.integers(1, 5, (rows, columns)) / 10
    supply, demand = (rng.multinomial(7, np.ones(size) / size) / 7 for size in (rows, columns))
    same(transport_cost(costs, supply * (1 + surplus), demand), ot.emd2(supply, demand, costs))


def test_solving_in_rounds_changes_nothing(monkeypatch):
    graph = nx.karate_club_graph()
    at_once = ollivier_ricci(graph, lengths="weight").values
    monkeypatch.setattr(_wasserstein, "_ENTRIES_AT_ONCE", 500)
    same(ollivier_ricci(graph, lengths="weight").values, at_once)


def test_no_neighbour_of_a_large_hub_is_left_out():
    # On a tree, κ = 2 (1 − idleness) (1/deg i + 1/deg j − 1) for idleness ≥ 1/2.
    leaves = np.arange(2, 15_002)
    edges = np.vstack([[0, 1], np.column_stack([leaves % 3 == 0, leaves])])
    degrees = np.bincount(edges.ravel())
    same(ollivier_ricci(edges).values, (1 / degrees[edges]).sum(axis=1) - 1)


def test_two_adjacent_giant_hubs_are_refused():
    leaves = np.arange(2, 30_002)
    with pytest.raises(ValueError, match="limit on the product"):
        ollivier_ricci(np.vstack([[0, 1], np.column_stack([leaves % 2, leaves])]))


@given(connected_graphs(), idlenesses)
def test_ollivier_theorems(graph, idleness):
    pairs, d = np.array(list(itertools.combinations(graph, 2))), metric(graph)
    kappa = ollivier_ricci_pairs(graph, pairs, idleness, "length")
    jump = jumps(graph, idleness, "length").values
    same(jump, (lazy_walk(graph, idleness) * d).sum(axis=1))
    same(kappa.min(), ollivier_ricci(graph, idleness, "length").values.min())
    assert (d[tuple(pairs.T)] * kappa <= jump[pairs].sum(axis=1) + 1e-11).all()
    assert d.max() <= diameter_bound(graph, idleness, "length") * (1 + 1e-11)


@pytest.mark.parametrize("dimension", [1, 2, 3, 6])
def test_hypercubes_attain_the_diameter_bound(dimension):
    same(diameter_bound(nx.hypercube_graph(dimension)), dimension)
    same(diameter_bound(nx.hypercube_graph(dimension), lengths=2.5), 2.5 * dimension)


def test_a_flat_graph_has_no_diameter_bound():
    assert diameter_bound(nx.cycle_graph(9), 0.3) == math.inf


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e200])
def test_curvature_has_no_unit(scale):
    graph = nx.karate_club_graph()
    lengths = np.array([length for *_, length in graph.edges(data="weight")])
    same(
        ollivier_ricci(graph, lengths=scale * lengths).values,
        ollivier_ricci(graph, lengths=lengths).values,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lengths": [1, 0, 1]}, r"positive.*0.0 for the edge \(1, 2\)"),
        ({"lengths": [1, 1, -2]}, r"positive.*-2.0 for the edge \(0, 2\)"),
        ({"lengths": [1, np.nan, 1]}, "finite"),
        ({"lengths": [1, 1]}, "Expected 3 lengths"),
        ({"lengths": "weight"}, "edge attribute of a NetworkX"),
        ({"idleness": 1.5}, "from 0 to 1"),
        ({"idleness": np.nan}, "from 0 to 1"),
        ({"measures": np.ones((3, 3))}, "sum to 1"),
        ({"measures": np.eye(2)}, r"shape \(3, 3\)"),
        ({"measures": lambda v: {0: 2, 1: -1}}, "negative"),
        ({"measures": lambda v: {9: 1}}, "got 9, which is not"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ollivier_ricci(TRIANGLE, **options)


def test_mass_in_another_component_is_refused():
    with pytest.raises(ValueError, match="another component"):
        ollivier_ricci([(0, 1), (2, 3)], measures=np.full((4, 4), 0.25))


@pytest.mark.parametrize(
    ("pairs", "message"), [([(1, 1)], "distinct"), ([(0, 7)], "got 7"), ((0, 1), "two vertices")]
)
def test_bad_pairs_are_named(pairs, message):
    with pytest.raises(ValueError, match=message):
        ollivier_ricci_pairs(TRIANGLE, pairs)
