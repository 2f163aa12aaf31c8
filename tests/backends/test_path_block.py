"""The block for paths: its formula, what it ignores, and the transforms of both backends."""

import equinox as eqx
import jax
import numpy as np
import pytest
import torch

import cochains as cc
from cochains import io
from cochains._nn.blocks.path import PathBlock
from cochains.backends import jax as ccj
from cochains.backends import torch as cct

WIDTH = 6
BLOCK = PathBlock(WIDTH, products=4, windows=(0.25,))
WEIGHTS = BLOCK.initial(np.random.default_rng(0))


def applied(*paths, times=None):
    meshes = io.from_paths(paths)
    return BLOCK(WEIGHTS, meshes.points, meshes, times)


def curve(times):
    return np.sin(np.outer(times, np.arange(1, WIDTH + 1)) + np.arange(WIDTH))


def ragged(rng, count=3, longest=12):
    return io.from_paths([rng.normal(size=(n, WIDTH)) for n in rng.integers(2, longest, count)])


def test_it_is_the_formula(rng):
    h = rng.normal(size=(9, WIDTH))
    unit = h / np.sqrt((h**2).mean(axis=1, keepdims=True) + 1e-5)
    a = np.maximum(unit @ WEIGHTS["a/weight"].T + WEIGHTS["a/bias"], 0)
    f, g = np.tanh(unit @ WEIGHTS["f/weight"].T + WEIGHTS["f/bias"]), unit @ WEIGHTS["g/weight"].T
    expected = []
    for vertex in range(9):
        # A quarter of the time is two edges; half of the forms look ahead, and half back.
        ahead, back = slice(vertex, vertex + 3), slice(max(vertex - 2, 0), vertex + 1)
        a_dt = np.r_[np.trapezoid(a[ahead, :3], axis=0), np.trapezoid(a[back, 3:], axis=0)] / 8
        f_dg = np.r_[
            np.trapezoid(f[ahead, :2], g[ahead, :2], axis=0),
            np.trapezoid(f[back, 2:], g[back, 2:], axis=0),
        ]
        means = WEIGHTS["mix_a/weight"] @ a_dt * 4 + WEIGHTS["mix_f/weight"] @ f_dg * 4 / 16
        expected.append(h[vertex] + np.maximum(means + WEIGHTS["mix_a/bias"], 0))
    np.testing.assert_allclose(applied(h), expected, atol=1e-12)


def test_each_path_is_alone_in_a_batch(rng):
    paths = [rng.normal(size=(size, WIDTH)) for size in (5, 1, 2, 11)]
    np.testing.assert_allclose(applied(*paths), np.vstack(list(map(applied, paths))), atol=1e-12)


def test_a_cochain_gives_a_cochain(rng):
    paths = ragged(rng)
    found = BLOCK(WEIGHTS, cc.Cochain(paths, 0, paths.points), paths)
    np.testing.assert_array_equal(found.values, BLOCK(WEIGHTS, paths.points, paths))


def test_it_converges_at_second_order_under_uneven_refinement():
    def at_every_eighth(edges):
        times = np.linspace(0, 1, edges + 1) ** 1.5
        return applied(curve(times), times=60 * times + 1.7e9)[:: edges // 8]

    coarse, fine = (np.abs(at_every_eighth(n) - at_every_eighth(2048)).max() for n in (32, 256))
    assert fine < min(coarse / 30, 1e-4)


def test_timed_by_arc_length_it_ignores_pace_and_pauses(rng):
    def at_the_ends(times):
        return applied(curve(times), times="arc_length")[[0, -1]]

    steady = np.linspace(0, 1, 500)
    halting = np.repeat(steady**2, rng.integers(1, 4, 500))
    np.testing.assert_allclose(at_the_ends(halting), at_the_ends(steady), atol=1e-4)
    assert np.abs(applied(curve(steady**2))[[0, -1]] - at_the_ends(steady)).max() > 1e-2


def torch_block():
    block = cct.PathBlock(WIDTH, products=4, windows=(0.25,))
    block.load_state_dict({name: torch.tensor(weight) for name, weight in WEIGHTS.items()})
    return block


def test_torch_compiles_a_ragged_loop_into_a_few_graphs(rng):
    graphs, block = [], torch_block()
    compiled = torch.compile(block, fullgraph=True, backend=lambda g, _: graphs.append(g) or g)
    for size in (10, 11, 30, 70, 200):
        paths = io.from_paths([rng.normal(size=(n, WIDTH)) for n in (size, 8, 1)])
        on_torch = cct.as_mesh(paths)
        expected = BLOCK(WEIGHTS, paths.points, paths)
        np.testing.assert_allclose(
            compiled(on_torch.points, on_torch).detach(), expected, atol=1e-5
        )
    assert len(graphs) <= 2


@pytest.mark.parametrize("sizes", [(4, 4), (3, 5)])
def test_gradients_for_each_sample_agree_between_the_backends(sizes, rng):
    paths = io.from_paths([np.zeros((size, 1)) for size in sizes])
    features, block, on_torch = rng.normal(size=(3, 8, WIDTH)), torch_block(), cct.as_mesh(paths)

    def loss(weights, h):
        return (torch.func.functional_call(block, weights, (h, on_torch)) ** 2).sum()

    gradients = torch.func.vmap(torch.func.grad(loss), (None, 0))
    found = gradients(dict(block.named_parameters()), torch.tensor(features).float())
    gradient = jax.grad(lambda weights, h: (BLOCK(weights, h, ccj.as_mesh(paths)) ** 2).sum())
    expected = jax.jit(jax.vmap(gradient, (None, 0)))(WEIGHTS, features)
    for name in WEIGHTS:
        np.testing.assert_allclose(found[name].detach(), expected[name], atol=1e-4)


def test_jax_compiles_a_ragged_loop_a_few_times(rng):
    block, traces = ccj.PathBlock(WIDTH, 4, (0.25,), key=jax.random.key(0)), []
    weights = jax.tree.map(np.asarray, block.weights)

    @eqx.filter_jit
    def features(block, paths):
        traces.append(paths)
        return cc.readout(cc.Cochain(paths, 0, block(paths.points, paths)), "mean")

    buckets = ccj.Buckets(ragged(rng, 8, 20))
    for _ in range(12):
        paths = ragged(rng, 8, 20)
        expected = cc.readout(cc.Cochain(paths, 0, BLOCK(weights, paths.points, paths)), "mean")
        np.testing.assert_allclose(features(block, buckets.pad(paths)[0]), expected, atol=1e-10)
    assert len(traces) <= 3


def test_an_exported_block_is_right_on_other_features(rng):
    class OnPaths(torch.nn.Module):
        def __init__(self, paths):
            super().__init__()
            self.block, self.paths = torch_block(), cct.as_mesh(paths)

        def forward(self, features):
            return self.block(features, self.paths)

    paths = io.from_paths([np.zeros((size, WIDTH)) for size in (2, 3)])
    exported = torch.export.export(OnPaths(paths), (torch.zeros(5, WIDTH),)).module()
    features = rng.normal(size=(5, WIDTH))
    found = exported(torch.tensor(features).float()).detach()
    np.testing.assert_allclose(found, BLOCK(WEIGHTS, features, paths), atol=1e-5)


def test_compiled_jax_refuses_a_loop():
    loop = ccj.as_mesh(io.from_path(np.eye(3), closed=True))
    lengths = jax.jit(lambda path: cc.accumulate(cc.Cochain(path, 1, path.points)).values)
    with pytest.raises(Exception, match="open paths"):
        np.asarray(lengths(loop))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: applied(np.zeros((4, 2))), r"features of shape \(4, 6\)"),
        (lambda: BLOCK(WEIGHTS, np.eye(6), io.from_path(np.eye(6), closed=True)), "open paths"),
        (lambda: PathBlock(8, windows=[0.0]), "positive windows"),
        (lambda: PathBlock(0), "channels"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_inductor_gives_the_gradient_of_integrals_over_windows(rng):
    paths = cct.as_mesh(cc.batch([cc.io.from_path(rng.normal(size=(n, 2))) for n in (9, 12, 10)]))

    def integrals(values):
        return cc.accumulate(cc.Cochain(paths, 0, values), window=(-0.25, 0.25)).values

    values = torch.randn(31, 16, requires_grad=True)
    ways = torch.compile(integrals, fullgraph=True), integrals
    torch.testing.assert_close(
        *(torch.autograd.grad(f(values).square().sum(), values) for f in ways)
    )
