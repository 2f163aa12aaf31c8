"""Closed-form integrals of one-hidden-layer ReLU forms and of their derivatives."""

import math
from fractions import Fraction

import jax
import numpy as np
import pytest
import sympy as sp
import torch
from hypothesis import given, settings

import cochains as cc
from cochains import symbolic
from cochains._forms.neural import NetworkForm
from cochains._forms.perceptron import Perceptron
from cochains._forms.ridge import mean_positive_part
from cochains.backends import jax as ccj
from cochains.backends import torch as cct
from forms.samples import DEGREES, SQUARE, floating, generators, opaque, random_mesh


def relu_form(rng, n, k, rank=None, array=np.asarray):
    terms = rank or math.comb(n, k)
    shapes = [(6, n), (2 * terms, 6)]
    layers = [(array(rng.normal(size=s)), array(rng.normal(size=s[0]))) for s in shapes]
    frame = rank and array(rng.normal(size=(rank, k, n)))
    return NetworkForm(Perceptron(layers, "relu"), k, n, 2, frame)


def divided_difference_mean(values, power):
    """k! p!/(k + p)! times the divided difference of t₊^(k+p), in exact arithmetic."""
    # Ties are split by far less than a float can see.
    t = [Fraction(value) - Fraction(i + 1, 10**40) for i, value in enumerate(values)]
    k = len(t) - 1
    total = sum(a ** (k + power) / math.prod(a - b for b in t if b != a) for a in t if a > 0)
    return float(total / math.comb(k + power, k))


@pytest.mark.parametrize("power", [0, 1])
@pytest.mark.parametrize("k", range(6))
@settings(max_examples=5)
@given(rng=generators)
def test_unit_means_equal_divided_differences(power, k, rng):
    spread = rng.normal(size=(k + 1, 6)) * 10.0 ** rng.integers(-8, 8, (k + 1, 6))
    tied = rng.integers(-2, 3, (k + 1, 6))
    corners = np.hstack([spread, tied, tied + 1e-13 * rng.normal(size=tied.shape)])
    expected = [divided_difference_mean(column, power) for column in corners.T.tolist()]
    np.testing.assert_allclose(mean_positive_part(corners, power), expected, 1e-14, 1e-25)


@pytest.mark.parametrize("rank", [None, 2])
@pytest.mark.parametrize(("n", "k"), [(n, k) for n, k in DEGREES if k < n])
@settings(max_examples=3)
@given(rng=generators)
def test_stokes_holds_to_rounding(rank, n, k, rng):
    form = relu_form(rng, n, k, rank if k else None)
    mesh = floating(random_mesh(rng, n, k + 1))
    faces = cc.integrate(form, mesh)
    inside = cc.integrate(cc.d(form), mesh).values
    scale = abs(faces.values).max()
    np.testing.assert_allclose(cc.d(faces).values, inside, rtol=0, atol=1e-13 * scale)


@pytest.mark.parametrize("rank", [None, 2])
@pytest.mark.parametrize("k", [1, 2])
def test_closed_forms_equal_adaptive_quadrature(rank, k, rng):
    form, mesh = relu_form(rng, 3, k, rank), cc.Mesh([[0, 1, 2]], rng.normal(size=(3, 3)))
    numerical = cc.integrate_adaptive(opaque(form), mesh, rtol=1e-6).cochain.values
    np.testing.assert_allclose(cc.integrate(form, mesh).values, numerical, rtol=1e-5, atol=1e-5)


def test_every_backend_gives_the_same_integrals(backend, rng):
    mesh = floating(random_mesh(rng, 3, 2))

    def compute(points, array):
        form = relu_form(np.random.default_rng(1), 3, 1, 2, array)
        return [cc.integrate(f, mesh.with_points(points)).values for f in (form, cc.d(form))]

    run = jax.jit(compute, static_argnums=1) if backend.name == "jax" else compute
    results = run(backend.array(mesh.points), backend.array)
    for values, expected in zip(results, compute(mesh.points, np.asarray), strict=True):
        np.testing.assert_allclose(backend.numpy(values), expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("hidden", [(), (8,)])
def test_sums_multiples_and_affine_pullbacks_stay_exact(hidden):
    torch.manual_seed(0)
    x, y = sp.symbols("x y")
    first, second = (cct.NeuralForm(2, 1, 2, hidden).double() for _ in range(2))
    polynomial, matrix = x**2 * symbolic.differentials(x, y)[1], [[1, 2], [-1, 1]]
    form = sp.sqrt(2) * first - cc.pullback(matrix, second) / 4 + torch.tensor([1, 3]) * polynomial
    mesh = cct.as_mesh(SQUARE, torch.float64)
    image = mesh.with_points(mesh.points @ torch.tensor(matrix).double().T)
    expected = (
        2**0.5 * cc.integrate(first, mesh).values
        - cc.integrate(second, image).values / 4
        + torch.tensor([1, 3]) * cc.integrate(polynomial, mesh).values[:, None]
    )
    faces = cc.integrate(form, mesh)
    torch.testing.assert_close(faces.values, expected, rtol=0, atol=1e-14)
    inside = cc.integrate(cc.d(form), mesh).values
    torch.testing.assert_close(cc.d(faces).values, inside, rtol=0, atol=1e-14)


@pytest.mark.parametrize("verb", [cc.d, lambda form: form], ids=["d", "form"])
def test_closed_forms_have_first_and_second_derivatives(verb):
    torch.manual_seed(0)
    form = cct.NeuralForm(3, 1, 1, (5,), rank=2).double()
    points = (2 * torch.randn(4, 3, dtype=torch.float64)).requires_grad_()

    def integrals(points, *_):
        return cc.integrate(verb(form), SQUARE.with_points(points)).values

    inputs = [points, *form.parameters()]
    assert torch.autograd.gradcheck(integrals, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(integrals, inputs, fast_mode=True)


@pytest.mark.parametrize("power", [0, 1])
def test_the_gradient_is_right_at_ties_and_with_a_corner_on_the_ridge(power):
    corners = torch.tensor([[-1.0, 0, 2], [1, 1, -3], [-1, 2, -1], [2, 2, 2]]).double().T
    assert torch.autograd.gradcheck(mean_positive_part, [corners.requires_grad_(), power])


def test_stokes_holds_for_the_gradients_of_a_jax_form():
    form, mesh = ccj.NeuralForm(2, 1, 2, (8,), key=jax.random.key(0)), ccj.as_mesh(SQUARE)

    @jax.jit
    def gradients(form, mesh):
        inside = jax.grad(lambda f: (cc.integrate(cc.d(-f), mesh).values ** 2).sum())(form)
        return inside, jax.grad(lambda f: (cc.d(cc.integrate(f, mesh)).values ** 2).sum())(form)

    inside, around = map(jax.tree.leaves, gradients(form, mesh))
    assert np.any(inside[0])
    for left, right in zip(inside, around, strict=True):
        np.testing.assert_allclose(left, right, rtol=0, atol=1e-14)


@pytest.mark.parametrize("rank", [None, 2])
def test_quadrature_of_a_networks_derivative_agrees_with_its_components(rank, rng):
    torch.manual_seed(0)
    form = cct.NeuralForm(4, 2, 2, (5, 4), "tanh", rank=rank).double()
    mesh = cct.as_mesh(random_mesh(rng, 4, 3), torch.float64)
    expected = cc.integrate(cc.d(opaque(form)), mesh, exact_to=3).values
    torch.testing.assert_close(cc.integrate(cc.d(form), mesh, exact_to=3).values, expected)


def test_a_low_rank_derivative_never_forms_all_components(rng):
    form = relu_form(rng, 200, 4, rank=3)
    mesh = cc.Mesh([list(range(6))], rng.normal(size=(6, 200)) / 10)
    inside = cc.integrate(cc.d(form), mesh).values
    np.testing.assert_allclose(cc.d(cc.integrate(form, mesh)).values, inside, rtol=1e-11)


@pytest.mark.parametrize(
    "options", [{"activation": "silu"}, {"hidden": (4,), "activation": "tanh"}]
)
def test_other_networks_ask_for_a_rule(options):
    form = cct.NeuralForm(2, 1, **options)
    for integrand in (form, cc.d(form)):
        with pytest.raises(ValueError, match="exact_to"):
            cc.integrate(integrand, cct.as_mesh(SQUARE))
