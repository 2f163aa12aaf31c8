"""Persistence against Betti numbers, landscapes against GUDHI's, and the laws of the test."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest
from gudhi.representations import Landscape
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cochains.filtrations import (
    compare_graphs,
    edge_filtrations,
    persistence_diagrams,
    persistence_landscapes,
)
from cochains.io import clique_complex


def small_worlds(rewired, seeds):
    return [nx.watts_strogatz_graph(24, 4, rewired, seed=seed) for seed in seeds]


@given(st.integers(0, 999), st.sampled_from([0.2, 0.5]))
def test_the_classes_alive_are_the_betti_numbers_of_the_clique_complex(seed, density):
    (filtration,) = edge_filtrations([nx.gnp_random_graph(9, density, seed=seed)])
    (diagrams,) = persistence_diagrams([filtration])
    for time in np.unique(filtration.values):
        filled = clique_complex(filtration.edges[filtration.values <= time], 2)
        # A border of zeros keeps a matrix from being empty, which older NumPy refuses.
        ranks = [np.linalg.matrix_rank(np.pad(filled.boundary(k).toarray(), 1)) for k in (1, 2)]
        betti = [filled.count(0) - ranks[0], filled.count(1) - sum(ranks)]
        assert [((d[:, 0] <= time) & (time < d[:, 1])).sum() for d in diagrams] == betti


def test_a_graph_without_triangles_keeps_its_cycles():
    (components, cycles), nothing = persistence_diagrams([nx.cycle_graph(4), nx.empty_graph(2)])
    assert components.tolist() == cycles.tolist() == [[0.5, math.inf]]
    assert [diagram.shape for diagram in nothing] == [(0, 2), (0, 2)]


@pytest.mark.parametrize("count", [2, 5000])
def test_landscapes_equal_those_of_gudhi(count, rng):
    diagram = np.sort(rng.random((count, 2)), axis=1)
    peer = Landscape(num_landscapes=4, resolution=21, sample_range=[0, 1], keep_endpoints=True)
    # GUDHI turns the diagram by 45 degrees without rescaling it.
    expected = peer.fit_transform([diagram]).reshape(4, 21) / math.sqrt(2)
    ours = persistence_landscapes([(diagram, [])], np.linspace(0, 1, 21), depth=4)
    assert_allclose(ours[0], [expected, np.zeros((4, 21))], atol=1e-12)


def test_by_default_no_landscape_function_is_left_out():
    diagrams, grid = persistence_diagrams(small_worlds(1, range(3))), np.linspace(-1, 1, 50)
    found, deep = (persistence_landscapes(diagrams, grid, depth=depth) for depth in (None, 99))
    assert found[:, :, -1].any()
    assert found.sum() == pytest.approx(deep.sum(), rel=1e-12)


@pytest.mark.parametrize(("norm", "expected"), [(1, 3 / 8), (2, (1 / 6) ** 0.5), (math.inf, 1 / 2)])
def test_the_distance_is_the_integral(norm, expected):
    # The components are born at 0 and 1/2, so the landscapes differ by min(t, 1/2).
    first, second = ([nx.Graph([(0, 1, {"w": birth})])] for birth in (0, 0.5))
    found = compare_graphs(first, second, by="w", norm=norm, interval=(0, 1), resolution=1001)
    assert found.distance == pytest.approx(expected, abs=1e-6)


def test_the_distance_is_a_metric_that_rises_with_rewiring():
    sets = [edge_filtrations(small_worlds(share, range(20))) for share in (0, 0.1, 0.3, 1)]
    d = np.array([[compare_graphs(a, b, permutations=0).distance for a in sets] for b in sets])
    assert_allclose(d, d.T)
    assert not d.diagonal().any()
    assert (d[:, None, :] <= d[:, :, None] + d[None, :, :] + 1e-12).all()
    assert (np.diff(d[0]) > 0).all()


def test_the_p_value_approaches_that_of_all_regroupings():
    graphs = edge_filtrations(small_worlds(0.2, range(3)) + small_worlds(0.3, range(3, 7)))
    distances = [
        compare_graphs(chosen, [g for g in graphs if g not in chosen], permutations=0).distance
        for chosen in itertools.combinations(graphs, 3)
    ]
    exact = np.mean(np.array(distances) >= distances[0])
    found = compare_graphs(graphs[:3], graphs[3:], permutations=4000)
    assert found.p_value == pytest.approx(exact, abs=0.03)


def test_the_test_keeps_its_level_and_has_power():
    pool = edge_filtrations(small_worlds(0.2, range(1000)))
    options = {"permutations": 39, "resolution": 32}
    p_values = np.array(
        [
            compare_graphs(pool[at : at + 4], pool[at + 4 : at + 10], seed=at, **options).p_value
            for at in range(0, 1000, 10)
        ]
    )
    assert (p_values <= 0.05).mean() <= 0.1
    assert 0.4 < p_values.mean() < 0.62
    assert compare_graphs(pool[:15], small_worlds(1, range(15)), **options).p_value == 1 / 40


@pytest.mark.parametrize("by", ["ollivier_ricci", "forman"])
def test_copies_of_one_graph_are_not_told_apart(by):
    found = compare_graphs([nx.petersen_graph()] * 3, [nx.petersen_graph()] * 7, by=by)
    assert (found.distance, found.p_value) == (pytest.approx(0, abs=1e-12), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"norm": 0.5}, "norm"), ({"interval": (1, 0)}, "ascending"), ({"depth": 10**9}, "limit")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        compare_graphs([nx.path_graph(3)], [nx.path_graph(4)], **options)


def test_an_empty_set_is_refused():
    with pytest.raises(ValueError, match="1 and 0"):
        compare_graphs([nx.path_graph(3)], [])
