"""Forms that read the cell they are evaluated in."""

import tracemalloc

import jax
import numpy as np
import pytest
import torch

import cochains as cc
from cochains.backends import jax as ccj


def overlapping(rng, count=12):
    return cc.batch([cc.io.delaunay_complex(rng.random((count, 3))) for _ in range(2)])


@pytest.mark.parametrize("k", [0, 1, 2, 3])
def test_a_whitney_form_integrates_to_its_cochain_on_an_overlapping_batch(backend, k, rng):
    mesh = backend.mesh(overlapping(rng))
    values = rng.normal(size=(mesh.complex.count(k), 2))
    form = cc.whitney_form(cc.Cochain(mesh, k, backend.array(values)), mesh)
    for rule in (None, 1) if backend.name != "jax" or k == 1 else (None,):
        found = backend.numpy(cc.integrate(form, mesh, exact_to=rule).values)
        np.testing.assert_allclose(found, values, atol=1e-9)


def test_under_jit_with_the_gradients_that_torch_and_differences_give(rng):
    mesh = overlapping(rng, 6)
    values, change = rng.normal(size=mesh.complex.count(1)), rng.normal(size=mesh.points.shape)

    def energy(mesh, points, values):
        mesh = mesh.with_points(points)
        form = cc.whitney_form(cc.Cochain(mesh, 1, values), mesh)
        return cc.integrate_volume(cc.inner(form, form), mesh, exact_to=2).sum()

    np.testing.assert_allclose(
        energy(mesh, mesh.points, values), values @ cc.mass_matrix(mesh, 1) @ values
    )
    by_jax = jax.jit(jax.grad(energy, (1, 2)))(ccj.as_mesh(mesh), mesh.points, values)
    by_torch = torch.func.grad(energy, (1, 2))(
        mesh, torch.tensor(mesh.points), torch.tensor(values)
    )
    ahead, behind = (energy(mesh, mesh.points + h * change, values) for h in (1e-8, -1e-8))
    for in_points, in_values in (by_jax, by_torch):
        np.testing.assert_allclose(in_values, 2 * cc.mass_matrix(mesh, 1) @ values)
        np.testing.assert_allclose(np.vdot(in_points, change), (ahead - behind) / 2e-8, rtol=1e-5)


@pytest.mark.parametrize("height", [1e-2, 1e-6, 1e-10])
def test_loose_points_are_found_in_thin_triangles(height):
    mesh = cc.Mesh([[0, 1, 2], [0, 3, 1]], [[0, 0], [1, 0], [0.3, height], [0.5, -1]])
    form = cc.whitney_form(cc.Cochain(mesh, 0, [3.0, 6, 9, 0]), mesh)
    centres = mesh.points[mesh.complex.simplices(2)].mean(axis=1)
    np.testing.assert_allclose(form(centres)[:, 0], [6, 3])


def test_memory_on_a_fan_grows_with_the_fan():
    def peak(count):
        angles = np.linspace(0, 3, count + 1)
        points = np.vstack([[0, 0], np.column_stack([np.cos(angles), np.sin(angles)])])
        fan = cc.Mesh([[0, i, i + 1] for i in range(1, count + 1)], points)
        form = cc.whitney_form(cc.Cochain(fan, 1, np.ones(fan.complex.count(1))), fan)
        tracemalloc.start()
        cc.integrate(form, fan, exact_to=1)
        held = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return held

    assert peak(2000) < 6 * peak(500)


def test_a_form_sees_the_simplex_the_member_and_the_barycentric_point(rng):
    class Witness(cc.Form):
        def on_cells(self, cells):
            corners = cells.mesh.points[cells.mesh.complex.simplices(3)[cells.positions]]
            np.testing.assert_allclose(
                np.sum(cells.barycentric[..., None] * corners, 2), cells.points
            )
            return cells.members[None, :, None] + 0 * cells.points[..., :1]

    mesh = overlapping(rng).share_equal_simplices()
    found = cc.integrate(Witness(None, 3, 3), mesh, exact_to=2).values
    np.testing.assert_allclose(found, mesh.complex.owners(3) * cc.integrate_volume(1, mesh))
