"""C·σ(Ax + b) approximates every smooth form on a compact set, unless σ is a polynomial."""

import math

import numpy as np
from hypothesis import given, settings

import cochains as cc
from cochains._forms.neural import NetworkForm, Perceptron
from forms.samples import generators, random_mesh

WIDTHS = (8, 48, 288)


def smooth_form(rng, n, k):
    count = math.comb(n, k)
    waves, phases = rng.normal(size=(n, count)), rng.uniform(0, 2 * np.pi, count)
    waves *= 3 / np.linalg.norm(waves, axis=0)
    return cc.Form(lambda p: np.sin(p @ waves + phases), k, n)


def fit(rng, target, width, activation):
    """Random ridges across the cube [-1, 1]ⁿ, and the last layer by least squares."""
    n = target.ambient_dim
    weight = rng.normal(size=(width, n))
    bias = np.sum(weight * rng.uniform(-1, 1, (width, n)), axis=1)
    # Clipping puts points on the boundary, where a fit is otherwise worst.
    points = rng.uniform(-1.1, 1.1, (1500, n)).clip(-1, 1)
    units = np.column_stack([activation(points @ weight.T + bias), np.ones(len(points))])
    solution = np.linalg.lstsq(units, target(points), rcond=1e-7)[0]
    return (weight, bias), (solution[:-1].T, solution[-1])


def relu_fit(rng, target, width):
    layers = fit(rng, target, width, lambda t: np.maximum(t, 0))
    return NetworkForm(Perceptron(layers, "relu"), target.degree, target.ambient_dim, 1)


def sup_error(form, target, points):
    return np.linalg.norm((form - target)(points), axis=-1).max()


def draw_target(rng):
    n = int(rng.integers(2, 4))
    return smooth_form(rng, n, int(rng.integers(1, n + 1))), rng.uniform(-1, 1, (1000, n))


@settings(max_examples=5)
@given(rng=generators)
def test_the_error_on_unseen_points_falls_with_the_width(rng):
    target, unseen = draw_target(rng)
    errors = [sup_error(relu_fit(rng, target, width), target, unseen) for width in WIDTHS]
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < errors[0] / 4


@settings(max_examples=8)
@given(rng=generators)
def test_the_error_of_an_integral_is_at_most_the_sup_error_times_the_volume(rng):
    target, _ = draw_target(rng)
    n, k, form = target.ambient_dim, target.degree, relu_fit(rng, target, 16)
    mesh = random_mesh(rng, n, k).with_points(rng.uniform(-1, 1, (k + 3, n)))
    gaps = cc.integrate(form, mesh).values[:, 0] - cc.integrate(target, mesh, exact_to=19).values
    inside = rng.dirichlet(np.full(k + 1, 0.5), 1000) @ mesh.points[mesh.complex.simplices(k)]
    bounds = [sup_error(form, target, points) for points in inside] * cc.integrate_volume(1, mesh)
    assert np.all(abs(gaps) <= bounds)


@settings(max_examples=4)
@given(rng=generators)
def test_the_error_stalls_with_a_polynomial_activation(rng):
    target, unseen = draw_target(rng)

    def error(width):
        (a, b), (c, offset) = fit(rng, target, width, np.square)
        form = cc.Form(lambda p: (p @ a.T + b) ** 2 @ c.T + offset, target.degree, a.shape[1])
        return sup_error(form, target, unseen)

    # Every such network is a quadratic, however wide.
    narrow, wide = map(error, WIDTHS[1:])
    assert wide > max(0.8 * narrow, 0.3)
