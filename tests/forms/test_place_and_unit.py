"""Results depend on neither the place nor the unit of a mesh, beyond the rounding of its points."""

import jax
import numpy as np
import pytest
import sympy as sp
import torch

import cochains as cc
from cochains import symbolic
from cochains.backends import torch as cct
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


def far_forms(a):
    """Pairs of a function and a place, at which its mean over the unit triangle is known."""
    return {
        "power": ((x - a) ** 4, (a, 0), 1 / 15),
        "product": ((x - a) * (y + a), (a, -a), 1 / 12),
        "two places": ((x - a) ** 2 * (x + a) ** 2 / (4 * a * a), (-a, 3), 1 / 6),
        "complex": (sp.I * (y - a) ** 3 + (x - a) ** 2, (a, a), 1 / 6 + 0.1j),
        "ridge": ((x - y) ** 4, (a, a), 1 / 15),
    }


def triangles(*places):
    corners = np.array([[0.0, 0], [1, 0], [0, 1]])
    return cc.batch([cc.Mesh([[0, 1, 2]], corners + np.array(place, float)) for place in places])


def as_polynomial(function, convert=None):
    exponents, coefficients = zip(*sp.Poly(function, x, y).terms(), strict=True)
    values = np.array(coefficients)[:, None]
    return cc.PolynomialForm(exponents, convert(values.astype(float)) if convert else values, 2)


@pytest.mark.parametrize(("dtype", "a"), [("float32", 2**18), ("float64", 10**6)])
@pytest.mark.parametrize("name", far_forms(1))
def test_a_far_polynomial_ignores_the_rest_of_its_batch(backend, dtype, a, name):
    function, place, mean = far_forms(sp.Integer(a))[name]
    meshes = backend.mesh(triangles((0, 0), place, (-3 * a, 2 * a)), dtype)
    found = backend.numpy(cc.integrate(as_polynomial(function), meshes).values)
    np.testing.assert_allclose(2 * found[1], mean, rtol=1e-4)
    near = sp.integrate(function, (y, 0, 1 - x), (x, 0, 1))
    np.testing.assert_allclose(found[0], complex(near), rtol=1e-4)


@pytest.mark.parametrize("name", ["power", "product", "two places", "complex"])
@pytest.mark.parametrize("exact_to", [None, 4])
def test_a_far_polynomial_is_right_where_the_points_cannot_be_read(name, exact_to):
    function, place, mean = far_forms(sp.Integer(10**6))[name]
    meshes, form = triangles((0, 0), place), sp.expand(function) * cc.wedge(dx, dy)

    def integral(points, form=form):
        return 2 * cc.integrate(form, meshes.with_points(points), exact_to=exact_to).values[1]

    points = torch.tensor(meshes.points)
    found = [jax.jit(integral)(meshes.points), torch.vmap(integral)(points[None])[0]]
    np.testing.assert_allclose(found, mean, rtol=1e-5)


def test_a_far_polynomial_compiles_into_one_graph():
    meshes = cct.as_mesh(triangles((0, 0), (10**6, 0)), torch.float64)
    torch.compiler.reset()
    compiled = torch.compile(cc.integrate, fullgraph=True, backend="eager")
    for power, mean in ((4, 1 / 15), (3, 1 / 10)):
        found = compiled(as_polynomial((x - 10**6) ** power), meshes).values[1]
        assert 2 * float(found) == pytest.approx(mean, rel=1e-9)


def test_a_far_polynomial_has_its_gradients():
    a = 2**12
    form = as_polynomial((x - a) ** 4, lambda values: torch.tensor(values, requires_grad=True))
    points = torch.tensor([[a + 1e-3, 0], [1, 0]], dtype=torch.float64, requires_grad=True)
    form(points)[0, 0].backward()
    assert points.grad[0].tolist() == pytest.approx([4e-9, 0], rel=1e-6, abs=0)
    assert form.coefficients.grad[:, 0].tolist() == pytest.approx(
        (a + 1e-3) ** np.arange(4, -1, -1)
    )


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
