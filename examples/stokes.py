"""Stokes' theorem three ways: in exact arithmetic, by quadrature, and on a curved surface."""

import numpy as np
import sympy as sp

import cochains as cc
from cochains import symbolic

x, y, z, u, v = sp.symbols("x y z u v")
dx, dy, dz = symbolic.differentials(x, y, z)
omega = x**2 * y**3 * dz - y * z * dx
roof = cc.Mesh([[0, 1, 2], [0, 2, 3]], [[0, 0, 0], [2, 0, 1], [1, 1, 2], [0, 1, 1]])
print(f"ω = {omega}\ndω = {cc.d(omega)}\n")

around = cc.d(cc.integrate(omega, roof)).values
inside = cc.integrate(cc.d(omega), roof).values
print(f"Exactly: {around} around the triangles, {inside} inside them.")
assert list(around) == list(inside)


def components(points):
    x, y, z = np.moveaxis(points, -1, 0)
    return np.stack([-y * z, np.zeros_like(x), x**2 * y**3], axis=-1)


# The components have degree 5, so the error vanishes from `exact_to=5` on.
numerical = cc.Form(components, degree=1, ambient_dim=3)
for exact_to in (1, 3, 5):
    estimate = cc.d(cc.integrate(numerical, roof, exact_to=exact_to)).values
    error = np.abs(estimate - inside.astype(float)).max()
    print(f"With exact_to={exact_to}, quadrature is off by {error:.1e}.")
assert error < 1e-14

report = cc.verify(numerical, roof, reference=omega)
print(f"\n{report}\n")
assert report.passed

# A curved surface is a flat mesh and a map.
square = cc.Mesh([[0, 1, 2], [0, 2, 3]], [[0, 0], [1, 0], [1, 1], [0, 1]])
wave = sp.Lambda((u, v), (u, v, sp.sin(3 * u + v)))
edges, _ = cc.integrate_adaptive(cc.pullback(wave, omega), square, rtol=1e-12)
faces, _ = cc.integrate_adaptive(cc.pullback(wave, cc.d(omega)), square, rtol=1e-12)
print(f"On a wave: {cc.d(edges).values.sum():.12f} around, {faces.values.sum():.12f} inside.")
assert np.allclose(cc.d(edges).values, faces.values, rtol=0, atol=1e-11)
