"""Exact integrals of deep ReLU forms, against polytopes that are clipped one at a time."""

import itertools
import math

import jax
import numpy as np
import pytest
import torch
from scipy.spatial import ConvexHull

import cochains as cc
from cochains._base.arrays import LEAKS
from cochains._forms import kinks
from cochains._forms.neural import NetworkForm
from cochains._forms.perceptron import Perceptron
from cochains.backends import torch as cct
from forms.samples import SQUARE


def network_form(rng, n, k, hidden, activation="relu", array=np.asarray):
    widths = itertools.pairwise((n, *hidden, 2 * math.comb(n, k)))
    layers = [(rng.normal(size=(b, a)), rng.normal(size=b) / 2) for a, b in widths]
    # The origin lies on a kink of the first layer, and the first axis within one.
    layers[0][1][:2] = layers[0][0][1, 0] = 0
    return NetworkForm(Perceptron([tuple(map(array, own)) for own in layers], activation), k, n, 2)


def simplex_at_kinks(rng, n, k):
    points = np.vstack([np.zeros(n), np.eye(n)[0], rng.normal(size=(k - 1, n))])
    return cc.Mesh([range(k + 1)], points)


def halves(cell, heights):
    heights = np.where(np.abs(heights) < 1e-13, 0, heights)
    if heights.min() >= 0 or heights.max() <= 0:
        return [cell]
    pairs = itertools.product(np.flatnonzero(heights > 0), np.flatnonzero(heights < 0))
    cuts = [
        (heights[a] * cell[b] - heights[b] * cell[a]) / (heights[a] - heights[b]) for a, b in pairs
    ]
    sides = [np.vstack([cell[sign * heights >= 0], cuts]) for sign in (1, -1)]
    return sides if cell.shape[1] == 1 else [side[ConvexHull(side).vertices] for side in sides]


def affine_pieces(network, corners):
    """For each small simplex its share, and the network's value and Jacobian at its centroid."""
    k, edges = len(corners) - 1, corners[1:] - corners[0]
    cells = [(np.eye(k + 1)[:, 1:], *network.layers[0])]
    for weight, bias in network.layers[1:]:
        earlier, cells = cells, []
        for cell, slope, offset in earlier:
            parts = [cell]
            for row, shift in zip(slope, offset, strict=True):
                parts = [
                    h for p in parts for h in halves(p, (corners[0] + p @ edges) @ row + shift)
                ]
            for part in parts:
                is_on = slope @ (corners[0] + part.mean(axis=0) @ edges) + offset > 0
                gated = weight * np.where(is_on, 1, LEAKS[network.activation])
                cells.append((part, gated @ slope, gated @ offset + bias))
    for cell, slope, offset in cells:
        for facet in ConvexHull(cell).simplices if k > 1 else [[cell.argmin()], [cell.argmax()]]:
            cone = np.vstack([cell.mean(axis=0), cell[facet]])
            centroid = corners[0] + cone.mean(axis=0) @ edges
            yield abs(np.linalg.det(cone[1:] - cone[0])), slope @ centroid + offset, slope


def affine_form(value, slope, n, k):
    coefficients = np.vstack([value, slope.T]).reshape(n + 1, 2, -1)
    return cc.PolynomialForm(np.eye(n + 1, dtype=int)[:, 1:], coefficients, degree=k)


CASES = [
    (2, 1, (70, 9)),
    (3, 1, (5, 4, 6, 3)),
    (3, 2, (6, 5)),
    (2, 2, (4, 4, 3)),
    (4, 3, (4, 3, 2)),
]


@pytest.mark.parametrize("activation", LEAKS)
@pytest.mark.parametrize(("n", "k", "hidden"), [*CASES, (2, 2, (5,))])
@pytest.mark.parametrize("seed", range(3))
def test_integrals_and_stokes_agree_with_clipped_polytopes(seed, n, k, hidden, activation):
    rng = np.random.default_rng(seed)
    mesh = simplex_at_kinks(rng, n, k)
    form, lower = (network_form(rng, n, degree, hidden, activation) for degree in (k, k - 1))
    mean = sum(share * value for share, value, _ in affine_pieces(form.network, mesh.points))
    slope = sum(share * slope for share, _, slope in affine_pieces(lower.network, mesh.points))
    expected = cc.integrate(affine_form(mean, np.zeros((len(mean), n)), n, k), mesh).values
    np.testing.assert_allclose(cc.integrate(form, mesh).values, expected, 1e-12, 1e-12)
    inside = cc.integrate(cc.d(affine_form(np.zeros(len(slope)), slope, n, k - 1)), mesh).values
    np.testing.assert_allclose(cc.d(cc.integrate(lower, mesh)).values, inside, 1e-12, 1e-12)
    np.testing.assert_allclose(cc.integrate(cc.d(lower), mesh).values, inside, 1e-12, 1e-12)


@pytest.mark.parametrize("k", [1, 2])
def test_fine_quadrature_agrees_whatever_the_grouping(k, rng, monkeypatch):
    monkeypatch.setattr(kinks, "_PIECES_IN_CACHE", 40)
    form = network_form(rng, 3, k, (12, 6))
    mesh = cc.Mesh(np.arange(9)[:, None] + np.arange(k + 1), rng.normal(size=(9 + k, 3)))
    exact = cc.integrate(form, mesh).values
    coarse, fine = (
        abs(cc.integrate(form, mesh, exact_to=p).values - exact).max() for p in (5, 199)
    )
    assert fine < 2e-4 * abs(exact).max() < coarse


@pytest.mark.parametrize("activation", LEAKS)
@pytest.mark.parametrize(("k", "verb"), [(1, None), (2, None), (3, None), (0, cc.d), (2, cc.d)])
def test_gradients_agree_with_differences(k, verb, activation):
    torch.manual_seed(k)
    form = cct.NeuralForm(3, k, 2, (6, 5, 4), activation).double()
    points, solid = 3 * torch.randn(5, 3).double(), cc.SimplicialComplex([range(4), range(1, 5)])

    def integrals(points, *_):
        return cc.integrate(verb(form) if verb else form, cc.Mesh(solid, points)).values

    inputs = [points.requires_grad_(), *form.parameters()]
    assert torch.autograd.gradcheck(integrals, inputs, atol=1e-8, rtol=1e-5, fast_mode=True)


def test_every_backend_gives_the_same_integrals(backend, rng):
    mesh = SQUARE.with_points(rng.normal(size=(4, 3)))

    def compute(points, array):
        form = network_form(np.random.default_rng(1), 3, 1, (6, 5), "leaky_relu", array)
        return [cc.integrate(f, mesh.with_points(points)).values for f in (form, cc.d(form))]

    run = jax.jit(compute, static_argnums=1) if backend.name == "jax" else compute
    found = run(backend.array(mesh.points), backend.array)
    for values, expected in zip(found, compute(mesh.points, np.asarray), strict=True):
        np.testing.assert_allclose(backend.numpy(values), expected, rtol=1e-12, atol=1e-12)


def test_transforms_give_first_derivatives_and_refuse_the_rest(rng):
    points = rng.normal(size=(2, 4, 2))

    def loss_on(array):
        form = network_form(np.random.default_rng(1), 2, 2, (6, 5), array=array)
        return lambda own: (cc.integrate(form, SQUARE.with_points(own)).values ** 2).sum()

    of_jax, of_torch = loss_on(jax.numpy.asarray), loss_on(torch.tensor)
    expected = torch.vmap(torch.func.grad(of_torch))(torch.tensor(points))
    np.testing.assert_allclose(jax.jit(jax.vmap(jax.grad(of_jax)))(points), expected, 1e-10)
    with pytest.raises(ValueError, match="first derivatives only"):
        jax.make_jaxpr(jax.jacrev(jax.grad(of_jax)))(points[0])
    with pytest.raises(NotImplementedError, match="first derivatives only"):
        torch.autograd.functional.hessian(of_torch, torch.tensor(points[0]))
    with pytest.raises(NotImplementedError, match="jvp"):
        torch.func.jacfwd(of_torch)(torch.tensor(points[0]))


def test_too_many_pieces_are_refused_for_one_simplex_and_not_for_many(rng, monkeypatch):
    monkeypatch.setattr(kinks, "MOST_NUMBERS", 12 * 20)
    mesh = cc.Mesh(np.arange(30)[:, None] + np.arange(3), rng.normal(size=(32, 2)))
    assert cc.integrate(network_form(rng, 2, 1, (12, 6)), mesh).values.shape == (61, 2)
    with pytest.raises(cc.NoExactIntegralError, match=r"more than 20 pieces.*exact_to"):
        cc.integrate(network_form(rng, 2, 2, (12, 6)), mesh)


def test_empty_flat_and_unfinite_simplices_are_no_trouble():
    form = cct.NeuralForm(2, 2, 3)
    assert cc.integrate(form, cct.as_mesh(cc.Mesh([[0, 1]], np.eye(2)))).values.shape == (0, 3)
    points = torch.tensor([[0, 0], [0, 0], [1, 1], [np.nan, 1]])
    values = cc.integrate(form, SQUARE.with_points(points)).values
    assert (values[0].tolist(), values[1].isnan().all()) == ([0, 0, 0], True)
