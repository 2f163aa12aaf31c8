"""The compiled and the recomputed quadrature, against the core's own."""

import copy

import numpy as np
import pytest
import torch
from llvmlite import binding, ir

import cochains as cc
from cochains._kernels import _perceptron, _tiles, quadrature
from cochains.backends import torch as cct
from cochains.backends.torch import _quadrature


@pytest.fixture(autouse=True)
def _small_meshes_take_the_blocks(monkeypatch):
    torch.manual_seed(0)
    for name, value in {"LEAST_SIMPLICES": 1, "_MOST_KEPT": 0, "_BLOCK_UNITS": 9000}.items():
        monkeypatch.setattr(_quadrature, name, value)
    monkeypatch.setattr(quadrature, "_TASK", 96)


def strip(n, k, count=131):
    return cct.as_mesh(
        cc.Mesh(np.arange(count)[:, None] + np.arange(k + 1), torch.randn(count + k, n))
    )


def results(form, mesh, moving, exact_to=3):
    points = mesh.points.to(form.layers[0].weight.dtype).requires_grad_(moving)
    values = cc.integrate(form, mesh.with_points(points), exact_to=exact_to).values
    given = torch.arange(values.numel()).sin().view_as(values).to(values.dtype)
    wanted = [own for own in (*form.parameters(), points) if own.requires_grad]
    return values, *torch.autograd.grad(values, wanted, given)


def assert_agrees(form, mesh, moving, plan, monkeypatch):
    found = results(form, mesh, moving)
    assert type(found[0].grad_fn.plan) is plan
    monkeypatch.setattr(_quadrature, "LEAST_SIMPLICES", 10**9)
    for own, expected in zip(
        found, results(copy.deepcopy(form).double(), mesh, moving), strict=True
    ):
        scale = expected.abs().max().item()
        torch.testing.assert_close(own.double(), expected, rtol=0, atol=5e-6 * scale)


@pytest.mark.parametrize(
    ("n", "k", "channels", "hidden", "rank", "moving"),
    [
        (9, 1, 10, (64, 32), None, False),
        (3, 2, 1, (37,), None, True),
        (17, 0, 83, (5, 81, 3), None, True),
        (5, 3, 17, (16, 48), 7, False),
        (1, 1, 2, (1, 9), None, True),
    ],
)
def test_the_kernel_agrees_with_the_core(n, k, channels, hidden, rank, moving, monkeypatch):
    form = cct.NeuralForm(n, k, channels, hidden, rank=rank)
    assert_agrees(form, strip(n, k), moving, _quadrature._Compiled, monkeypatch)


def test_the_kernel_for_narrow_registers_agrees_too(monkeypatch):
    narrow = {"LANES": 8, "_MOST_SUMS": 12, "_MOST_VECTORS": 2}
    for name, value in (narrow | {"_VECTOR": ir.VectorType(ir.FloatType(), 8)}).items():
        monkeypatch.setattr(_tiles, name, value)
    monkeypatch.setattr(_perceptron, "LANES", 8)
    form = cct.NeuralForm(11, 2, 19, (24, 20), rank=5)
    assert_agrees(form, strip(11, 2), True, _quadrature._Compiled, monkeypatch)


@pytest.mark.parametrize(("n", "activation", "moving"), [(3, "tanh", True), (30, "relu", False)])
def test_recomputed_blocks_agree_with_the_core(n, activation, moving, monkeypatch):
    form = cct.NeuralForm(n, 1, 4, activation=activation, rank=2)
    form.layers[1].requires_grad_(False)
    assert_agrees(form, strip(n, 1), moving, _quadrature._Plan, monkeypatch)


@pytest.mark.parametrize(("hidden", "moving"), [((9, 20), False), ((37,), True)])
def test_keeping_the_hidden_units_changes_no_bit(hidden, moving, monkeypatch):
    form, mesh = cct.NeuralForm(3, 2, 1, hidden), strip(3, 2)
    recomputed = results(form, mesh, moving)
    monkeypatch.setattr(_quadrature, "_MOST_KEPT", 10**6)
    assert all(map(torch.equal, recomputed, results(form, mesh, moving)))
    total = cc.integrate(form, mesh, exact_to=3).values.sum()
    first, again = (torch.autograd.grad(total, form.parameters(), retain_graph=True) for _ in "12")
    assert all(map(torch.equal, first, again))


def test_threads_change_no_bit(monkeypatch):
    form, mesh = cct.NeuralForm(9, 1, 10), strip(9, 1)
    alone = results(form, mesh, False)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert all(map(torch.equal, alone, results(form, mesh, False)))


def test_a_bad_point_spoils_its_own_simplices_alone():
    mesh = strip(9, 1)
    mesh.points[50] = torch.nan
    values = cc.integrate(cct.NeuralForm(9, 1, 10), mesh, exact_to=3).values
    assert values.isnan().any(dim=1).nonzero().ravel().tolist() == [49, 50]


def test_second_and_batched_derivatives_take_the_cores_path(monkeypatch):
    mesh, layer = strip(9, 1, 20), cct.IntegrationLayer(cct.NeuralForm(9, 1, 10), exact_to=3)

    def features(points):
        return layer(mesh.with_points(points))

    def derivatives():
        functional, points = torch.autograd.functional, mesh.points
        return (
            functional.hvp(lambda own: features(own).sum(), points, points.cos())[1],
            functional.jacobian(features, points, vectorize=True),
            torch.func.jacfwd(features)(points),
            torch.vmap(features)(torch.stack([points, -points])),
        )

    found = derivatives()
    monkeypatch.setattr(_quadrature, "LEAST_SIMPLICES", 10**9)
    torch.testing.assert_close(found, derivatives())


@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_what_is_kept_grows_with_neither_the_rule_nor_the_width(activation):
    def kept(width, exact_to):
        form, sizes = cct.NeuralForm(3, 2, 4, (width, width), activation), []

        def note(tensor):
            sizes.append(0 if isinstance(tensor, torch.nn.Parameter) else tensor.numel())

        with torch.autograd.graph.saved_tensors_hooks(note, lambda _: None):
            cc.integrate(form, strip(3, 2), exact_to=exact_to)
        return sum(sizes)

    assert kept(8, 1) == kept(64, 9) == 131 * (9 + 3)


@pytest.mark.parametrize(
    ("layer", "sizes"), [(2, (32, 4)), (2, (32, 16)), (2, (31, 8)), (1, (60, 32)), (0, (3, 64))]
)
def test_layers_that_do_not_fit_are_refused(layer, sizes):
    form = cct.NeuralForm(2, 1, 4)
    form.layers[layer] = torch.nn.Linear(*sizes)
    with pytest.raises(ValueError, match=r"Expected.* (outputs|shape)"):
        cc.integrate(form, strip(2, 1), exact_to=3)


def test_the_kernel_checks_types_and_shapes_and_takes_any_strides(rng):
    def numbers(*shape):
        return rng.normal(size=shape).astype(np.float32)

    parameters = [numbers(5, 3), numbers(5), numbers(6, 5), numbers(6)]
    kernel = quadrature.CompiledQuadrature(parameters, 2, numbers(4, 2), numbers(4), 1)
    corners, volumes = numbers(3, 14, 2).T[:, ::-2], numbers(3, 7).T
    expected = kernel.integrals(corners.copy(), volumes.copy())
    assert np.array_equal(kernel.integrals(corners, volumes), expected)
    for wrong in ((corners[:1], volumes), (corners, volumes[1:]), (corners.astype(float), volumes)):
        with pytest.raises(ValueError, match="Expected float32 numbers of shape"):
            kernel.integrals(*wrong)
    with pytest.raises(ValueError, match=r"shape \(7, 2\)"):
        kernel.gradients(corners, volumes, expected[:, :1], False)


def test_the_array_path_runs_where_memory_cannot_be_made_executable(monkeypatch):
    def refuse():
        raise PermissionError("cannot allocate executable memory")

    monkeypatch.setattr(binding, "check_jit_execution", refuse)
    monkeypatch.setattr(_quadrature, "can_compile", quadrature.can_compile.__wrapped__)
    assert_agrees(cct.NeuralForm(3, 1, 2), strip(3, 1), True, _quadrature._Plan, monkeypatch)
