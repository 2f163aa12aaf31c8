"""Walks against their transition probabilities, and embeddings against planted blocks."""

import itertools

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import cochains as cc
from cochains.embeddings import embedding_mesh, node2vec, node_walks, simplex2vec, simplex_walks
from cochains.io import clique_complex

EDGES = [(0, 1), (1, 2), (0, 2), (2, 3), (1, 3), (3, 4), (2, 5)]
SIMPLICES = cc.SimplicialComplex([[0, 1, 2, 3], [3, 2, 4], [2, 3, 5], [5, 6], [7, 8, 9], [10, 11]])


def assert_drawn_with_odds(steps, odds):
    """Each row of `steps` ends in a draw from `odds[rest of the row]`, within five deviations."""
    counts = np.zeros(odds.shape)
    np.add.at(counts, tuple(steps.T), 1)
    trials = counts.sum(axis=-1, keepdims=True)
    chances = odds / odds.sum(axis=-1, keepdims=True)
    assert not counts[odds == 0].any()
    assert (
        abs(counts - trials * chances) <= 5 * np.sqrt(trials * chances * (1 - chances)) + 1
    ).all()


@pytest.mark.parametrize("weights", [np.ones(7), np.array([1, 5, 2, 0.5, 3, 1, 2])])
@pytest.mark.parametrize(
    ("p", "q"), [(1, 1), (0.25, 4), (4, 0.25), (0.1, 0.5), (1e-9, 1), (1e9, 1e9), (50, 0.01)]
)
def test_node_walks_have_the_odds_of_node2vec(p, q, weights):
    matrix = np.zeros((6, 6))
    matrix[tuple(np.transpose(EDGES))] = weights
    matrix += matrix.T
    bias = np.where(np.eye(6), 1 / p, np.where(matrix, 1, 1 / q))
    paths = node_walks(EDGES, p=p, q=q, weights=weights, walks=3000, length=4)
    assert_drawn_with_odds(paths[:, :2], matrix)
    assert_drawn_with_odds(np.vstack([paths[:, :3], paths[:, 1:]]), bias[:, None] * matrix[None])


@pytest.mark.parametrize("through", ["both", "faces", "cofaces"])
@pytest.mark.parametrize("degree", [0, 1, 2, 3])
def test_simplex_walks_step_through_shared_faces_and_cofaces(degree, through):
    rows, above = (list(map(set, SIMPLICES.simplices(k).tolist())) for k in (degree, degree + 1))
    odds = np.zeros((len(rows), len(rows)))
    for (i, a), (j, b) in itertools.permutations(enumerate(rows), 2):
        odds[i, j] += through != "cofaces" and 0 < degree == len(a & b)
        odds[i, j] += through != "faces" and a | b in above
    odds += np.diag(~odds.any(axis=1))
    paths = simplex_walks(SIMPLICES, degree, through=through, walks=2000, length=3)
    assert_array_equal(paths[:, 0], np.arange(len(paths)) % len(rows))
    assert_drawn_with_odds(np.vstack([paths[:, :2], paths[:, 1:]]), odds)


def test_isolated_vertices_stay_and_still_get_a_vector():
    assert node_walks([[0, 1], [7]], p=2, walks=1, length=3).tolist() == [
        [0, 1, 0],
        [1, 0, 1],
        [2, 2, 2],
    ]
    assert np.isfinite(node2vec(nx.empty_graph(3), 4, q=2).values).all()
    assert node2vec([], 4).values.shape == (0, 4)


def test_the_seed_settles_the_embedding():
    first, again, other = (
        node2vec(EDGES, 4, q=2, epochs=2, seed=seed).values for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_clustering_recovers_planted_blocks(degree):
    complex = clique_complex(nx.planted_partition_graph(3, 9, 0.85, 0.03, seed=0), 3)
    embedding = simplex2vec(complex, degree, 8) if degree else node2vec(complex, 8)
    assert (embedding.degree, embedding.values.shape) == (degree, (complex.count(degree), 8))
    blocks = complex.simplices(degree) // 9
    inside = np.ptp(blocks, axis=1) == 0
    clusters = KMeans(3, n_init=4, random_state=0).fit_predict(embedding.values)
    assert adjusted_rand_score(blocks[inside, 0], clusters[inside]) >= 0.9


def test_an_embedding_serves_as_coordinates():
    embedding = node2vec([(10**12, 5), (5, 70)], 3)
    mesh = embedding_mesh(embedding)
    assert mesh.complex.simplices(1).tolist() == [[2, 0], [0, 1]]
    dx = cc.Form(lambda p: np.ones_like(p) * [1, 0, 0], degree=1, ambient_dim=3)
    steps = embedding.complex.boundary(1).T @ embedding.values[:, 0]
    assert_allclose(cc.integrate(dx, mesh, exact_to=0).values, steps, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: node2vec(EDGES, p=0), "p to be positive"),
        (lambda: node2vec(EDGES, weights=-1), "positive, finite weights"),
        (lambda: node2vec(EDGES, length=10_001), "limit on the length"),
        (lambda: node_walks(EDGES, walks=10**9), "limit on the steps"),
        (lambda: simplex2vec(EDGES, 2), "clique_complex"),
        (lambda: embedding_mesh(simplex2vec(EDGES, 1, 2)), "degree 0"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
