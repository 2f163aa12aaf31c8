"""The heat that creases hold back, against a rod with a contact resistance at its middle."""

import numpy as np
import pytest
from scipy.optimize import brentq

import cochains as cc


def slowest_rates(mesh):
    return cc.HeatKernel(mesh, 8, creases=True).eigenvalues[:2]


def folded_strip(angle, columns):
    """Equilateral triangles of total area 1, whose ends are raised towards their normals.

    The sides are jagged, so only a strip of many columns is a rod.
    """
    rows, n = 3 * columns, columns + 1
    i, j = np.divmod(np.arange((rows + 1) * n), n)
    side = (rows * columns * 3**0.5 / 2) ** -0.5
    along, across = (i - rows / 2) * side * 3**0.5 / 2, (j + i % 2 / 2) * side
    a = np.flatnonzero((i < rows) & (j < columns))
    odd = i[a] % 2
    faces = np.vstack([np.c_[a, a + n + odd, a + 1], np.c_[a + 1 - odd, a + n, a + n + 1]])
    points = np.c_[along * np.cos(angle / 2), across, np.abs(along) * np.sin(angle / 2)]
    return cc.Mesh(faces, points), np.ptp(along)


@pytest.mark.parametrize("angle", [-2.0, 0.0, 0.5, 2.0])
def test_only_a_concave_fold_resists_and_by_its_angle(angle):
    mesh, length = folded_strip(angle, 50)
    resistance = 0.3 * max(angle, 0)

    def imbalance(k):
        """cos(kx) from each end: the flux through the fold is the jump over the resistance."""
        return resistance * k * np.sin(k * length / 2) - 2 * np.cos(k * length / 2)

    odd, even = brentq(imbalance, 0, 1.5 * np.pi / length), 2 * np.pi / length
    kernel = cc.HeatKernel(mesh, 8, creases=True)
    rates, modes = kernel.eigenvalues, kernel.modes.values
    np.testing.assert_allclose(rates[:2], [odd**2, even**2], rtol=0.01)
    np.testing.assert_allclose(modes[:, :2].T @ modes[:, :2] / len(modes), np.eye(2), atol=1e-6)


def test_subdividing_leaves_the_crease_the_same_obstacle():
    coarse = folded_strip(2.0, 20)[0]
    fine = cc.subdivide(cc.subdivide(coarse))
    np.testing.assert_allclose(slowest_rates(coarse), slowest_rates(fine), rtol=0.01)


def test_a_triangle_without_area_passes_heat_on_and_makes_no_crease():
    clean = folded_strip(0.0, 8)[0]
    faces, n = clean.complex.simplices(2), len(clean.points)
    a, b, c = faces[42]
    cut = [*np.delete(faces, 42, axis=0), [a, b, n], [a, n, c], [n, b, c]]
    poor = cc.Mesh(cut, [*clean.points, clean.points[[a, b]].mean(axis=0) - [0, 0, 1e-13]])
    assert cc.integrate_volume(1, poor)[-3] < 1e-12
    np.testing.assert_allclose(slowest_rates(clean), slowest_rates(poor), rtol=0.01)
