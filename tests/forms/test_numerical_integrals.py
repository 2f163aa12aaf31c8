"""Convergence of quadrature, adaptive integrals, and integrals against volume."""

import math

import jax
import numpy as np
import pytest
import scipy.special
import sympy as sp
import torch
from hypothesis import given, settings

import cochains as cc
from cochains import symbolic
from forms.samples import SQUARE, floating, generators, opaque, polynomial, random_mesh

x, y = sp.symbols("x y")
dx, dy = symbolic.differentials(x, y)
area = cc.wedge(dx, dy)
TRIANGLE = cc.Mesh([[0, 1, 2]], [[0, 0], [1, 0], [0, 1]])


def exponential(k):
    """exp(Σ j·x_j) over the unit k-simplex, whose integral is (e − 1)^k / k!."""
    form = cc.Form(lambda p: np.exp(p @ np.arange(1.0, k + 1))[..., None], k, k)
    simplex = cc.Mesh([list(range(k + 1))], np.vstack([np.zeros(k), np.eye(k)]))
    return form, simplex, (math.e - 1) ** k / math.factorial(k)


@pytest.mark.parametrize("exact_to", range(12))
def test_dx_along_a_unit_segment_is_one_with_every_rule(exact_to):
    values = cc.integrate(dx, cc.Mesh([[0, 1]], [[0, 0], [1, 0]]), exact_to=exact_to).values
    assert values[0] == pytest.approx(1, rel=1e-15)


@pytest.mark.parametrize("k", [1, 2, 3])
@pytest.mark.parametrize("exact_to", [1, 2, 3, 5])
def test_quadrature_converges_at_least_at_its_order(k, exact_to):
    form, mesh, exact = exponential(k)
    coarse = cc.subdivide(cc.subdivide(mesh))
    errors = [
        abs(cc.integrate(form, level, exact_to=exact_to).values.sum() - exact)
        for level in (coarse, cc.subdivide(coarse))
    ]
    assert math.log2(errors[0] / errors[1]) > exact_to + 0.8


@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_adaptive_integrals_reach_the_tolerance_in_any_dimension(k):
    form, mesh, exact = exponential(k)
    cochain, error = cc.integrate_adaptive(form, mesh, rtol=1e-9, atol=0)
    assert abs(cochain.values[0] - exact) <= error[0] + 1e-15
    assert error[0] <= 1e-9 * exact


@pytest.mark.parametrize(
    ("density", "exact"),
    [
        (abs(x - 2 * y), 5 / 18),
        (1 / sp.sqrt(x + y), 2 / 3),
        (sp.log(x + y), -1 / 4),
        (sp.cos(40 * x), (1 - math.cos(40)) / 1600),
        (
            sp.exp(-900 * ((x - 0.3) ** 2 + (y - 0.3) ** 2)),
            math.pi / 900 * scipy.special.erf(8) ** 2,
        ),
    ],
    ids=["kink", "pole", "logarithm", "waves", "peak"],
)
def test_the_estimate_covers_the_error_of_hard_integrands(density, exact):
    cochain, error = cc.integrate_adaptive(density * area, TRIANGLE, rtol=1e-7)
    assert abs(cochain.values[0] - exact) <= error[0] <= 1e-7 * (1 + abs(exact))


@pytest.mark.parametrize(("k", "width"), [(1, 1e-4), (2, 3e-3), (3, 1e-2)])
def test_a_narrow_peak_is_found(k, width, rng):
    simplex = cc.Mesh([range(k + 1)], np.eye(k + 1, k, -1))
    centres = 0.1 + rng.dirichlet(np.ones(k + 1), 8 // k)[:, 1:] * (0.9 - 0.1 * k - 0.1)
    for centre in centres:

        def peak(p, centre=centre):
            squares = (((p - centre) / width) ** 2).sum(-1, keepdims=True)
            return 1 + np.exp(-squares) / (width * np.pi**0.5) ** k

        cochain, error = cc.integrate_adaptive(cc.Form(peak, k, k), simplex, rtol=1e-5)
        assert abs(cochain.values[0] - 1 - 1 / math.factorial(k)) <= error[0] + 1e-12


def test_a_jump_or_a_kink_beside_a_cut_is_found(rng):
    edge = cc.Mesh([[0, 1]], [[0.0], [1.0]])
    for at in [0.5 + 2e-6, 1e-6, *rng.random(20)]:
        step = cc.Form(lambda p, at=at: 1.0 * (p > at), 1, 1)
        kink = cc.Form(lambda p, at=at: abs(p - at), 1, 1)
        for form, exact in ((step, 1 - at), (kink, (at**2 + (1 - at) ** 2) / 2)):
            cochain, error = cc.integrate_adaptive(form, edge, rtol=1e-10)
            assert abs(cochain.values[0] - exact) <= min(2 * error[0] + 1e-15, 2e-10)


def test_adaptive_integrals_keep_channels_orientation_and_backend(backend):
    mesh = backend.mesh(cc.Mesh([[1, 0], [1, 2]], [[0, 0], [1, 0], [1, 2]]))
    cochain, error = cc.integrate_adaptive([sp.exp(8 * x), y] * (dx + dy), mesh)
    expected = [[(1 - math.exp(8)) / 8, 0], [2 * math.exp(8), 2]]
    np.testing.assert_allclose(backend.numpy(cochain.values), expected, rtol=1e-8)
    assert backend.numpy(error).shape == (2, 2)


def test_adaptive_integrals_are_differentiable():
    points = torch.tensor([[0.0], [2.0]], dtype=torch.float64, requires_grad=True)
    form = cc.Form(lambda p: torch.cos(20 * p), 1, 1)
    cc.integrate_adaptive(form, cc.Mesh([[0, 1]], points), rtol=1e-11).cochain.values.backward()
    np.testing.assert_allclose(points.grad[:, 0], [-1, math.cos(40)], rtol=1e-9)


def test_adaptive_integration_says_when_it_fails():
    with pytest.raises(ValueError, match=r"simplex 0.*max_pieces"):
        cc.integrate_adaptive(sp.sign(x - 2 * y) * area, TRIANGLE, max_pieces=100)
    with pytest.raises(ValueError, match="singularities"):
        cc.integrate_adaptive(dx / x, cc.Mesh([[0, 1]], [[0, 0], [1, 0]]))
    with pytest.raises(ValueError, match="NaN"):
        cc.integrate_adaptive(np.nan * opaque(area), TRIANGLE)
    with pytest.raises(ValueError, match="rtol"):
        cc.integrate_adaptive(area, TRIANGLE, rtol=-1)
    with pytest.raises(TypeError, match="exact_to"):
        jax.jit(lambda p: cc.integrate_adaptive(area, TRIANGLE.with_points(p)))(np.ones((3, 2)))


@settings(max_examples=15)
@given(rng=generators)
def test_volumes_are_gram_determinants_whatever_the_orientation(rng):
    n = int(rng.choice([1, 2, 3, 5, 40]))
    k = int(rng.integers(min(n, 4) + 1))
    mesh = random_mesh(rng, n, k).with_points(rng.normal(size=(k + 3, n)))
    corners = mesh.points[mesh.complex.simplices(k)]
    edges = corners[:, 1:] - corners[:, :1]
    expected = np.sqrt(np.linalg.det(edges @ edges.mT)) / math.factorial(k)
    np.testing.assert_allclose(cc.integrate_volume(1, mesh), expected, rtol=1e-9)


def test_functions_integrate_against_volume_on_every_backend(backend, rng):
    f, points = polynomial(rng, 2, 0, (2,)), [[0, 0], [2, 0], [0, 3]]
    expected = cc.integrate(f * area, cc.Mesh([[0, 1, 2]], points)).values.astype(float)
    clockwise = backend.mesh(cc.Mesh([[0, 2, 1]], points))

    def compute(points):
        mesh = clockwise.with_points(points)
        by_rule = cc.integrate_volume(lambda p: f(p)[..., 0], mesh, exact_to=3)
        return cc.integrate_volume(f, mesh), by_rule

    for values in (jax.jit(compute) if backend.name == "jax" else compute)(clockwise.points):
        np.testing.assert_allclose(backend.numpy(values), expected, rtol=1e-13)


def test_a_simplex_without_volume_has_a_finite_gradient():
    points = torch.tensor([[0.0, 0], [0, 0], [3, 4]], requires_grad=True)
    cc.integrate_volume(1, cc.Mesh([[0, 1], [1, 2]], points)).sum().backward()
    np.testing.assert_allclose(points.grad, [[0, 0], [-0.6, -0.8], [0.6, 0.8]], rtol=1e-6)


def test_curved_simplices_give_the_area_and_the_volume_of_a_sphere():
    u, v, z = sp.symbols("u v z")
    sphere = sp.Lambda((u, v), (sp.sin(u) * sp.cos(v), sp.sin(u) * sp.sin(v), sp.cos(u)))
    chart = cc.subdivide(SQUARE.with_points(floating(SQUARE).points * [np.pi, 2 * np.pi]))
    moments = symbolic.function([1, sp.cos(u) ** 2], u, v)
    areas = cc.integrate_volume(moments, chart, exact_to=20, map=sphere)
    np.testing.assert_allclose(areas.sum(axis=0), [4 * np.pi, 4 * np.pi / 3], rtol=1e-12)
    flux = z * cc.wedge(*symbolic.differentials(x, y, z)[:2])
    enclosed = cc.integrate(cc.pullback(sphere, flux), chart, exact_to=20).values.sum()
    assert enclosed == pytest.approx(4 * np.pi / 3, rel=1e-12)


def test_volume_integrals_refuse_what_they_cannot_do():
    with pytest.raises(ValueError, match="exact_to"):
        cc.integrate_volume(np.sin, SQUARE)
    with pytest.raises(ValueError, match="0-form, got a 1-form"):
        cc.integrate_volume(dx, SQUARE)
    with pytest.raises(TypeError, match=r"symbolic\.function"):
        cc.integrate_volume(x**2, SQUARE)
