"""Filtration curves against subgraphs built one threshold at a time."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import cochains as cc
from cochains.curvature import forman, ollivier_ricci
from cochains.filtrations import FiltrationCurves, edge_filtrations
from cochains.io import from_networkx


def labelled_graphs(seed, count=4):
    """With ties, zero and negative weights, isolated vertices and no edges at all."""
    rng = np.random.default_rng(seed)
    graphs = [nx.gnp_random_graph(int(rng.integers(9)), 0.4, seed=rng) for _ in range(count)]
    graphs.append(nx.path_graph(3))
    for graph in graphs:
        nx.set_edge_attributes(graph, {edge: rng.integers(-4, 5) for edge in graph.edges}, "w")
        nx.set_node_attributes(graph, {node: "CNO"[rng.integers(3)] for node in graph}, "atom")
    return graphs


def grown(graph, time):
    subgraph = nx.create_empty_copy(graph)
    subgraph.add_edges_from((u, v) for u, v, weight in graph.edges(data="w") if weight <= time)
    return subgraph


@given(st.integers(0, 999), st.sampled_from([1, 3, None]))
def test_label_curves_count_the_vertices_that_have_an_edge(seed, most):
    curves = FiltrationCurves(by="w", labels="atom", thresholds=most).fit(labelled_graphs(seed))
    unseen = labelled_graphs(seed + 1)
    expected = [
        [
            sum(
                grown(graph, time).degree(v) > 0 for v, atom in graph.nodes("atom") if atom == label
            )
            for label in curves.curves_
            for time in curves.thresholds_
        ]
        for graph in unseen
    ]
    assert_array_equal(curves.transform(unseen), expected)
    assert len(curves.thresholds_) <= (most or 9)
    assert len(set(curves.get_feature_names_out())) == len(expected[0])


@given(st.integers(0, 999))
def test_component_curves_count_components(seed):
    curves = FiltrationCurves("components", by="w").fit(labelled_graphs(seed))
    unseen = labelled_graphs(seed + 1)
    expected = [
        [nx.number_connected_components(grown(graph, time)) for time in curves.thresholds_]
        for graph in unseen
    ]
    assert_array_equal(curves.transform(unseen), expected)


def test_thresholds_and_labels_come_from_the_training_graphs_alone():
    training, other = nx.Graph([(0, 1, {"w": 1}), (1, 2, {"w": 2})]), nx.Graph([(0, 1, {"w": 1.5})])
    nx.set_node_attributes(training, "C", "atom")
    nx.set_node_attributes(other, {0: "C", 1: "Xe"}, "atom")
    curves = FiltrationCurves(by="w", labels="atom")
    assert curves.fit_transform([training]).tolist() == [[2, 3]]
    assert curves.transform([other]).tolist() == [[0, 1]]
    assert (curves.thresholds_.tolist(), curves.curves_) == ([1, 2], ["C"])


def test_a_batch_with_flat_arrays_equals_its_graphs():
    graphs = labelled_graphs(0)
    flat = edge_filtrations(
        cc.batch(map(from_networkx, graphs)),
        by=[weight for graph in graphs for *_, weight in graph.edges(data="w")],
        labels=[atom for graph in graphs for _, atom in graph.nodes("atom")],
    )
    expected = FiltrationCurves(by="w", labels="atom").fit_transform(graphs)
    assert_array_equal(FiltrationCurves().fit_transform(flat), expected)


@pytest.mark.parametrize(
    ("by", "curvature"),
    [
        ("ollivier_ricci", lambda graph: ollivier_ricci(graph, 0.2)),
        ("forman", forman),
        ("augmented_forman", lambda graph: forman(graph, triangles=True)),
        (forman, forman),
    ],
)
def test_each_graph_is_filtered_by_its_own_curvature(by, curvature):
    graphs = labelled_graphs(1)
    for graph, filtration in zip(
        graphs, edge_filtrations(graphs, by=by, idleness=0.2), strict=True
    ):
        assert filtration.edges.tolist() == list(map(list, graph.edges))
        assert_allclose(filtration.values, curvature(graph).values, atol=1e-10)


def test_isomorphic_graphs_have_equal_curves(rng):
    edges = np.array(nx.barabasi_albert_graph(40, 3, seed=0).edges)
    copies = [rng.permutation(40)[rng.permutation(edges)] for _ in range(5)]
    features = FiltrationCurves(thresholds=None).fit_transform(copies)
    assert (features == features[0]).all()


def test_a_pipeline_tells_two_models_apart():
    graphs = [nx.watts_strogatz_graph(20, 4, p, seed=s) for p in (0.05, 1) for s in range(9)]
    model = make_pipeline(FiltrationCurves("components", thresholds=8), RidgeClassifier())
    assert cross_val_score(clone(model), graphs, [0] * 9 + [1] * 9, cv=3).mean() > 0.9


@pytest.mark.parametrize(
    ("options", "graphs", "error", "message"),
    [
        ({}, nx.path_graph(3), TypeError, r"\[graph\]"),
        ({}, [], ValueError, "at least one graph"),
        ({}, [nx.empty_graph(2)], ValueError, "an edge"),
        ({"descriptor": "cycles"}, [nx.path_graph(3)], ValueError, "labels, components"),
        ({"by": "ricci"}, [[(0, 1)]], ValueError, "ollivier_ricci"),
        ({"by": [1, 2]}, [nx.path_graph(3)], TypeError, "batch"),
        ({"labels": "atom"}, [nx.path_graph(3)], ValueError, "'atom' on node 0"),
    ],
)
def test_bad_input_is_named(options, graphs, error, message):
    with pytest.raises(error, match=message):
        FiltrationCurves(**options).fit(graphs)


def test_transform_needs_fit():
    with pytest.raises(NotFittedError):
        FiltrationCurves().transform([nx.path_graph(3)])


def test_a_function_sees_each_graph_as_it_was_given():
    km = {("a", "b"): 7, ("b", "c"): 2}
    (filtration,) = edge_filtrations([list(km)], by=lambda edges: [km[edge] for edge in edges])
    assert filtration.values.tolist() == [7, 2]
