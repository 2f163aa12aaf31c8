"""The block that solves: its equation, what it ignores, and both backends."""

import equinox as eqx
import jax
import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import cochains as cc
from cochains._nn.blocks.solve import SolveBlock
from cochains.backends import jax as ccj
from cochains.backends import torch as cct

# A two-way road, parallel lines, a loop, and a piece of its own.
EDGES = np.array([(0, 1), (1, 0), (1, 2), (1, 2), (2, 2), (2, 3), (3, 0), (4, 5)])
NETWORK = cc.CellComplex.from_edges(EDGES)
SQUARES = cc.CellComplex.from_cycles(list(nx.ladder_graph(3).edges), [[0, 1, 4, 3]])
seeds = st.integers(0, 2**16).map(np.random.default_rng)


def square(n):
    return cc.io.delaunay_complex(np.indices((n + 1, n + 1)).reshape(2, -1).T / n)


def drawn(block, rng):
    """Weights far from the start, where all cells have about the same coefficients."""
    shapes = {name: own.shape for name, own in block.initial(rng).items()}
    return {n: rng.normal(size=s) / (20 if "level" in n else 3) for n, s in shapes.items()}


def silu(x):
    return x / (1 + np.exp(-x))


def test_on_a_network_it_minimises_the_weighted_squares(rng):
    block = SolveBlock(1, (0, 3), sources=2, width=4)
    weights, B = drawn(block, rng), NETWORK.boundary(1).toarray()
    x, along, measured = rng.normal(size=(8, 3)), rng.normal(size=(8, 2)), rng.normal(size=8)
    measured[::2] = np.nan

    def linear(name, rows):
        return rows @ weights[f"{name}/weight"].T + weights[f"{name}/bias"]

    def positive(name, outputs):
        return np.exp(10 * np.tanh(weights[f"level/{name}"] + outputs / 5))

    edges = silu(linear("cells_1/0", x))
    own = linear("own/1", silu(linear("own/0", edges)))
    nodes = abs(B) @ edges / abs(B).sum(axis=1, keepdims=True)
    slack = positive("metric", linear("metric/1", silu(linear("metric/0", nodes)))[:, 0])
    mass, trust = positive("mass", own[:, 0]), positive("trust", own[:, 1]) * ~np.isnan(measured)
    rows = np.vstack([np.diag(mass**0.5), np.diag(trust**0.5), B / slack[:, None] ** 0.5])
    wanted = mass**0.5 * (own[:, 2:] * along).sum(axis=1), trust**0.5 * np.nan_to_num(measured)
    expected = np.linalg.lstsq(rows, np.concatenate([*wanted, np.zeros(6)]))[0]
    along, measured = cc.Cochain(NETWORK, 1, along), cc.Cochain(NETWORK, 1, measured)
    found = block(weights, NETWORK, (None, x), along, measured=measured)
    np.testing.assert_allclose(found.values, expected, atol=1e-10)


@settings(max_examples=12)
@given(st.sampled_from([(NETWORK, 1), (SQUARES, 1), (SQUARES, 2)]), st.booleans(), seeds)
def test_reversing_cells_negates_their_values_and_nothing_else(case, mass, rng):
    (complex, k), block = case, SolveBlock(case[1], (2, 3), sources=2, width=4, mass=mass)
    weights, count = drawn(block, rng), complex.count(k)
    features = [rng.normal(size=(complex.count(j), n)) for j, n in enumerate(block.features)]
    source, measured = rng.normal(size=(count, 2)), rng.normal(size=count)
    measured[rng.random(count) < 0.5] = np.nan

    def solved(signs):
        degrees = range(1, complex.dim + 1)
        turned = cc.CellComplex(
            *(complex.boundary(j) * signs[j - 1][:, None] * signs[j] for j in degrees)
        )
        given = (cc.Cochain(turned, k, (own.T * signs[k]).T) for own in (source, measured))
        return block(weights, turned, features, next(given), measured=next(given)).values

    signs = [rng.choice([-1, 1], n) if j else np.ones(n, int) for j, n in enumerate(complex.counts)]
    expected = signs[k] * solved([abs(own) for own in signs])
    np.testing.assert_allclose(solved(signs), expected, atol=1e-9)


@settings(max_examples=6)
@given(st.integers(0, 2), seeds)
def test_on_a_mesh_neither_numbering_nor_orientation_matters(k, rng):
    mesh, block = square(2), SolveBlock(k, (2,), width=4)
    weights, order = drawn(block, rng), rng.permutation(9)
    triangles = rng.permuted(order[mesh.complex.simplices(2)], axis=1)
    other = cc.Mesh(triangles, mesh.points[np.argsort(order)])
    places, signs = other.complex.locate(order[mesh.complex.simplices(k)])
    source = rng.normal(size=len(places))
    moved = (signs * source)[np.argsort(places)]
    first, second = (
        block(weights, own, [own.points], cc.Cochain(own, k, values)).values
        for own, values in ((mesh, source), (other, moved))
    )
    np.testing.assert_allclose(signs * second[places], first, atol=1e-9)


@settings(max_examples=5)
@given(seeds)
def test_a_direction_is_an_input_that_the_flow_follows(rng):
    block = SolveBlock(1, (0, 1), width=4)
    weights, lanes = drawn(block, rng), [None, rng.normal(size=(8, 1))]
    one_way = cc.Cochain(NETWORK, 1, np.ones(8))
    flow = block(weights, NETWORK, lanes, one_way)
    np.testing.assert_allclose(block(weights, NETWORK, lanes, -one_way).values, -flow.values)
    turned = block(weights, NETWORK, lanes, cc.Cochain(NETWORK, 1, [-1, *[1] * 7]))
    # Turning the road itself, and not just its row, moves the traffic on the others too.
    assert not np.allclose(turned.values[1:], flow.values[1:])


def test_on_meshes_it_converges_to_one_function(rng):
    block = SolveBlock(0, (2,), width=4, mass=False)
    weights = drawn(block, rng)

    def at_centre(mesh):
        u = block(weights, mesh, [mesh.points], boundary="relative")
        return u.values[len(mesh.points) // 2]

    coarse, middle, fine = (at_centre(square(n)) for n in (4, 8, 32))
    assert abs(middle - fine) < abs(coarse - fine) / 3 < abs(fine) / 20


@pytest.mark.parametrize("members", [[NETWORK, SQUARES], [square(1), square(2)]])
def test_members_of_a_batch_do_not_meet(members, rng):
    block = SolveBlock(1, (0, 2), width=4)
    weights = drawn(block, rng)
    complexes = [getattr(own, "complex", own) for own in members]
    sources = [cc.Cochain(own, 1, rng.normal(size=own.count(1))) for own in complexes]
    features = [rng.normal(size=(own.count(1), 2)) for own in complexes]
    found = block(weights, cc.batch(members), [None, np.vstack(features)], cc.batch(sources))
    for at, (member, x, source) in enumerate(zip(members, features, sources, strict=True)):
        alone = block(weights, member, [None, x], source)
        np.testing.assert_allclose(found[at].values, alone.values, atol=1e-10)


def test_fixed_values_stay(rng):
    block, is_fixed = SolveBlock(1, (0, 1), sources=0), np.arange(8) % 3 == 0
    trace = cc.Cochain(NETWORK, 1, np.where(is_fixed, 2.0, np.nan))
    u = block(drawn(block, rng), NETWORK, [None, np.ones((8, 1))], boundary=is_fixed, trace=trace)
    assert (u.values[is_fixed] == 2).all()
    assert u.values[1] > 0  # What goes out on the two-way road comes back.


def test_torch_and_jax_agree_in_values_and_gradients(rng):
    x, values = rng.normal(size=(8, 3)), np.where(np.arange(8) % 2, rng.normal(size=8), np.nan)
    inputs = NETWORK, (None, x), cc.Cochain(NETWORK, 1, np.ones(8))
    measured = cc.Cochain(NETWORK, 1, values)
    ours = cct.SolveBlock(1, (0, 3), width=4)
    theirs = ccj.with_weights(ccj.SolveBlock(1, (0, 3), width=4, key=jax.random.key(0)), ours)

    def energy(layer):
        return (layer(*inputs, measured=measured).values ** 2).sum()

    (loss := energy(ours)).backward()
    value, slopes = eqx.filter_jit(eqx.filter_value_and_grad(energy))(theirs)
    assert float(value) == pytest.approx(loss.item(), rel=1e-4)
    for name, weight in ours.named_parameters():
        assert weight.grad.abs().max() > 0
        np.testing.assert_allclose(slopes.weights[name], weight.grad, rtol=1e-2, atol=1e-6)


def test_its_gradient_on_a_mesh_is_right():
    mesh, layer = square(2), cct.SolveBlock(0, (1,), width=3).double()
    medium = torch.rand(9, 1, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: layer(mesh, [x]).values, medium, fast_mode=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((NETWORK, np.ones((8, 1))), "tuple"),
        ((NETWORK, [np.ones((8, 1))]), "shapes"),
        ((NETWORK, [None, np.ones((8, 1))]), "Expected a `source`"),
        ((NETWORK, [None, np.ones((8, 1))], cc.Cochain(NETWORK, 0, np.ones(6))), "degree 1"),
    ],
)
def test_bad_input_is_named(arguments, message, rng):
    block = SolveBlock(1, (0, 1))
    with pytest.raises((TypeError, ValueError), match=message):
        block(block.initial(rng), *arguments)
