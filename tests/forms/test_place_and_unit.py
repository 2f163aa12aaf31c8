"""Results depend on neither the place nor the unit of a mesh, beyond the rounding of its points."""

import numpy as np
import pytest
import sympy as sp
import torch

import cochains as cc
from cochains import symbolic
from discrete.spaces import grid

x, y = sp.symbols("x y")
dx, dy = symbolic.differentials(x, y)
FAR = [("float32", 2**13), ("float64", 2**40)]


@pytest.mark.parametrize(("dtype", "a"), [*FAR, ("float64", 1e6 + 0.5)])
def test_a_polynomial_about_a_far_point(backend, dtype, a):
    triangle = backend.mesh(cc.Mesh([[0, 1, 2]], [[a, -a], [a + 1, -a], [a, 1 - a]]), dtype)
    form = cc.d(((x - a) ** 5 + 5 * x * (y + a) ** 2) * dy)
    found = [cc.integrate(form, triangle, exact_to=rule).values for rule in (None, 0)]
    np.testing.assert_allclose(backend.numpy(found[0]), 5 / 30 + 5 / 12, rtol=1e-5)
    # Quadrature rounds its points, as any evaluation there must.
    np.testing.assert_allclose(backend.numpy(found[1]), 2.5 / 81 + 2.5 / 9, rtol=1e-2)
    volume = cc.integrate_volume(cc.hodge_star(form), triangle)
    np.testing.assert_allclose(backend.numpy(volume), 5 / 30 + 5 / 12, rtol=1e-5)


MEASURES = {
    "volumes": (lambda m: cc.integrate_volume(1, m), 3),
    "areas": (lambda m: cc.integrate(cc.PolynomialForm([[0] * 3], [[1, 2, 3]], 2), m).values, 2),
    "star": (lambda m: cc.hodge_star(cc.Cochain(m, 1, np.ones(19, m.points.dtype)), m).values, 1),
    "circumcentric": (lambda m: cc.hodge_star_matrix(m, 2, dual="circumcentric").diagonal(), -1),
    "mass": (lambda m: cc.mass_matrix(m, 1, order=2).toarray(), 1),
    "spectrum": (lambda m: cc.eigenforms(m, 2, 3)[0], -2),
    "heat": (lambda m: cc.HeatKernel(m, 8).eigenvalues, -2),
    "whitney": (lambda m: cc.norm(cc.Cochain(m, 1, np.arange(19, dtype=m.points.dtype)), m), 0.5),
}


@pytest.mark.parametrize(("dtype", "shift"), FAR)
@pytest.mark.parametrize("name", MEASURES)
def test_geometry_moves_and_scales(name, dtype, shift, rng):
    (measure, power), cube = MEASURES[name], grid(3, 1)
    points = cube.points + rng.integers(-8, 9, (8, 3)) / 64
    expected = measure(cube.with_points(points))
    for moved, factor in (
        (points + shift, 1),
        (points * 2.0**-24, 2.0**-24),
        (points * 2.0**24, 2.0**24),
    ):
        found = measure(cube.with_points(moved.astype(dtype))) / factor**power
        np.testing.assert_allclose(
            found, expected, atol=100 * np.finfo(dtype).eps * abs(expected).max()
        )


def test_a_branch_that_is_not_taken_has_no_gradient():
    nested = sp.Piecewise((sp.log(-x), x < -1), (sp.sqrt(x), x > 0), (1 / (x - 4), True))
    points = torch.tensor([[-2.0], [0.0], [4.0]], requires_grad=True)
    symbolic.function(nested, x)(points).sum().backward()
    assert points.grad.ravel().tolist() == [-0.5, -1 / 16, 0.25]
