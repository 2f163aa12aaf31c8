"""Message passing against its formula, and its symmetries."""

import equinox as eqx
import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given

import cochains as cc
from cochains._complex.padding import Buckets
from cochains._nn.message_passing import pass_messages
from cochains.backends import jax as ccj
from cochains.backends import torch as cct
from discrete.spaces import (
    SQUARE,
    assert_close,
    complexes,
    cube,
    degrees,
    floats,
    generators,
    shuffled,
)

ALL_SOURCES = {"degree": 1, "face_channels": 2, "coface_channels": 5}


def torch_layer(rng, *arguments, **options):
    torch.manual_seed(int(rng.integers(2**31)))
    return cct.MessagePassing(*arguments, **options).double().requires_grad_(False)


def weights_of(layer):
    return {name: np.asarray(linear.weight) for name, linear in layer.linears.items()}


def inputs(complex, k, rng):
    sizes = {"features": (k, 3), "cofaces": (k + 1, 5)} | ({"faces": (k - 1, 2)} if k else {})
    return {name: floats(complex, j, rng, width) for name, (j, width) in sizes.items()}


def by_matrices(weights, complex, k, features, cofaces, faces=None):
    lower, upper = complex.boundary(k).toarray(), complex.boundary(k + 1).toarray()
    up, down = (np.diag(m.diagonal()) - m for m in (upper @ upper.T, lower.T @ lower))
    messages = {"own": features, "upper": up @ features, "cofaces": upper @ cofaces}
    if k:
        messages |= {"lower": down @ features, "faces": lower.T @ faces}
    return np.tanh(sum(message @ weights[name].T for name, message in messages.items()))


def arrays(cochains, convert=np.asarray):
    return {name: convert(cochain.values) for name, cochain in cochains.items()}


def test_on_a_graph_each_vertex_adds_up_its_neighbours(rng):
    graph = nx.karate_club_graph()
    complex = cc.SimplicialComplex([*graph.edges, *(edge[::-1] for edge in graph.edges), [34]])
    graph.add_node(34)
    layer, h = torch_layer(rng, 3, 4, activation="relu", bias=True), rng.normal(size=(35, 3))
    own, upper = weights_of(layer).values()
    bias = layer.linears["own"].bias.numpy()
    expected = [own @ h[i] + upper @ h[list(graph[i])].sum(axis=0) + bias for i in range(35)]
    assert_close(layer(torch.tensor(h), complex).numpy(), np.maximum(expected, 0))


@given(complexes(4), generators)
def test_simplicial_and_cell_complexes_follow_the_boundary_matrices(complex, rng):
    k = int(rng.integers(complex.dim + 1))
    layer = torch_layer(
        rng, 3, 1 + 3 * (k % 2), k, face_channels=2 if k else None, coface_channels=5
    )
    given = inputs(complex, k, rng)
    expected = by_matrices(weights_of(layer), complex, k, **arrays(given))
    for space in (complex, cc.CellComplex(*map(complex.boundary, range(1, complex.dim + 1)))):
        assert_close(layer(space=space, **arrays(given, torch.tensor)).numpy(), expected)


def test_the_one_implementation_runs_on_every_library(backend, rng):
    given, weights = inputs(SQUARE, 1, rng), weights_of(torch_layer(rng, 3, 4, **ALL_SOURCES))
    maps = {n: (lambda h, w=w: h @ backend.array(w.T), w.shape[1]) for n, w in weights.items()}
    result = pass_messages(
        maps, backend.array(0), 1, "tanh", space=SQUARE, **arrays(given, backend.array)
    )
    assert_close(backend.numpy(result), by_matrices(weights, SQUARE.complex, 1, **arrays(given)))


@given(complexes(4), generators)
def test_equivariance_to_permutation_and_orientation(complex, rng):
    (k,), back = degrees(complex, rng, 1), shuffled(complex, rng, relabel=True)[1]
    layer = torch_layer(rng, 3, 4, k, face_channels=2 if k else None, coface_channels=5)
    given = {
        name: cc.Cochain(complex, c.degree, torch.tensor(c.values))
        for name, c in inputs(complex, k, rng).items()
    }
    moved = {name: cc.pullback(back, cochain) for name, cochain in given.items()}
    assert_close(layer(**moved).values.numpy(), cc.pullback(back, layer(**given)).values.numpy())


def test_relu_is_not_equivariant_to_orientation(rng):
    layer, h = torch_layer(rng, 1, 4, 1, "relu"), torch.ones(1, 1, dtype=torch.float64)
    forward, backward = cc.SimplicialComplex([[0, 1]]), cc.SimplicialComplex([[1, 0]])
    assert not torch.allclose(layer(-h, backward), -layer(h, forward))


def test_polygons_carry_messages_between_opposite_sides(rng):
    graph = cc.SimplicialComplex([[0, 1], [1, 2], [3, 2], [3, 0], [2, 4]])
    cells = cc.CellComplex.from_cycles(graph, [[0, 1, 2, 3]])
    assert cells.counts == (5, 5, 1)
    assert cells.boundary(2).toarray().T.tolist() == [[1, 1, -1, 1, 0]]
    layer = ccj.MessagePassing(3, 4, **ALL_SOURCES, key=jax.random.key(0))
    given = {"features": (5, 3), "faces": (5, 2), "cofaces": (1, 5)}
    given = {name: rng.normal(size=shape) for name, shape in given.items()}
    result = jax.jit(lambda layer, cells, given: layer(space=cells, **given))(layer, cells, given)
    assert_close(result, by_matrices(weights_of(layer), cells, 1, **given))


def test_members_of_a_batch_do_not_hear_each_other(rng):
    members = [cube(2), cc.Mesh([[0]], [[0.0, 0]]), cc.Mesh([[0, 1], [2, 1]], np.eye(3, 2))]
    layer, parts = torch_layer(rng, 3, 2, 1), [floats(m, 1, rng, 3).values for m in members]
    alone = [layer(torch.tensor(h), member) for h, member in zip(parts, members, strict=True)]
    together = layer(torch.tensor(np.concatenate(parts)), cct.as_mesh(cc.batch(members)))
    assert_close(together.numpy(), torch.cat(alone).numpy())


@pytest.mark.parametrize("k", [0, 1, 2])
def test_every_torch_parameter_gets_a_gradient_through_an_integration_matrix(k):
    torch.manual_seed(0)
    form, layer = cct.NeuralForm(2, k, 3, (8,), "tanh"), cct.MessagePassing(3, 4, k, upper=k < 2)
    matrix = cc.integrate(form, cct.as_mesh(SQUARE), exact_to=3)
    cc.readout(layer(matrix), "squared_l2").sum().backward()
    assert all(p.grad.abs().max() > 0 for p in (*form.parameters(), *layer.parameters()))


def test_every_jax_parameter_gets_a_gradient_under_jit():
    def loss(model, mesh):
        return cc.readout(model[1](cc.integrate(model[0], mesh, exact_to=3)), "squared_l2").sum()

    key = jax.random.key(0)
    model = ccj.NeuralForm(2, 1, 3, (8,), "tanh", key=key), ccj.MessagePassing(3, 4, 1, key=key)
    gradients = jax.tree.leaves(eqx.filter_jit(eqx.filter_grad(loss))(model, ccj.as_mesh(SQUARE)))
    assert len(gradients) == 7
    assert all(jnp.abs(gradient).max() > 0 for gradient in gradients)


def test_padding_changes_neither_messages_nor_gradients():
    def total(points, mesh):
        h = cc.d(on_vertices(cc.Cochain(mesh, 0, points)))
        h = on_edges(h, faces=cc.codifferential(h, mesh.with_points(points), metric="barycentric"))
        return cc.readout(h, "squared_l2").sum()

    key, batch = jax.random.key(0), cc.batch([cube(2), cube(2)])
    on_vertices = ccj.MessagePassing(2, 3, key=key)
    on_edges = ccj.MessagePassing(3, 3, 1, face_channels=3, key=key)
    (plain, slope), (padded, padded_slope) = (
        jax.jit(jax.value_and_grad(total))(mesh.points, mesh)
        for mesh in (batch, Buckets(batch).pad(batch)[0])
    )
    assert np.abs(slope).max() > 1e-3
    assert_close(padded, plain)
    assert_close(padded_slope, np.pad(slope, ((0, len(padded_slope) - 8), (0, 0))))


@pytest.mark.parametrize("k", [0, 1])
def test_torch_compiles_a_layer_as_one_graph(k, rng):
    layer, mesh = torch_layer(rng, 3, 4, k), cct.as_mesh(SQUARE)
    h = torch.tensor(floats(SQUARE, k, rng, 3).values)
    compiled = torch.compile(layer, fullgraph=True, backend="eager", dynamic=False)
    assert_close(compiled(h, mesh).numpy(), layer(h, mesh).numpy())


EDGES = cc.Cochain(SQUARE, 1, torch.ones(5, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cct.MessagePassing(3, 4)(EDGES), "of degree 0, got 1"),
        (lambda: cct.MessagePassing(2, 4, 1)(EDGES), r"shape \(5, 2\)"),
        (lambda: cct.MessagePassing(3, 4, 1)(EDGES.values), "followed by its Mesh"),
        (lambda: cct.MessagePassing(3, 4, 1)(np.ones((5, 3)), SQUARE), "one array library"),
        (lambda: cct.MessagePassing(3, 4, 1, face_channels=2)(EDGES), "faces="),
        (lambda: cct.MessagePassing(3, 4, 1)(EDGES, cofaces=EDGES), "coface_channels"),
        (lambda: cct.MessagePassing(3, 4, 1, bias=True), "orientation"),
        (lambda: cct.MessagePassing(3, 4, face_channels=1), "no faces"),
        (lambda: cc.CellComplex([[-1], [1]], [[1]]), "not closed"),
        (lambda: cc.CellComplex([[-1], [1]], [[1], [1]]), "a row for each column"),
        (lambda: cc.CellComplex([[0.5], [1]]), "integers"),
        (lambda: cc.CellComplex.from_cycles(SQUARE, [[0, 1, 3]]), r"\[1, 3\]"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
