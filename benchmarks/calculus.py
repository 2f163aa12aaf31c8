"""Exact integration, convergence of quadrature, enclosed volumes and Stokes for ReLU forms.

Run as `python -m benchmarks.calculus DATA_FOLDER`, where the folder holds `meshes/*.obj`.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import sympy as sp
import torch

import cochains as cc
from benchmarks._measure import print_table, seconds
from cochains import symbolic
from cochains.backends import torch as cct
from cochains.io import read_mesh

PUBLISHED_VOLUMES = {"spot": 0.71825878809986, "fandisk": 20.243374882839, "cow": 53.567445842479}


def exact_integration() -> None:
    rng = np.random.default_rng(0)
    x, y, s, t = sp.symbols("x y s t")
    exponents = cc.PolynomialForm.monomials(2, 6)
    coefficients = rng.integers(1, 10, (len(exponents), 1))
    terms = zip(coefficients[:, 0].tolist(), exponents.tolist(), strict=True)
    density = sum(c * x**i * y**j for c, (i, j) in terms)
    mesh = cc.Mesh(np.arange(300).reshape(100, 3), rng.integers(-9, 10, (300, 2)))
    results = {}

    def iterated() -> None:
        results["sympy"] = []
        for (x0, y0), (x1, y1), (x2, y2) in mesh.points.reshape(100, 3, 2).tolist():
            place = {x: x0 + s * (x1 - x0) + t * (x2 - x0), y: y0 + s * (y1 - y0) + t * (y2 - y0)}
            jacobian = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
            integrand = sp.expand(density.xreplace(place) * jacobian)
            inner = sp.expand(sp.integrate(integrand, (t, 0, 1 - s)))
            results["sympy"].append(sp.integrate(inner, (s, 0, 1)))

    def from_expression() -> None:
        form = density * cc.wedge(*symbolic.differentials(x, y))
        results["symbolic"] = list(cc.integrate(form, mesh).values)

    def from_arrays() -> None:
        form = cc.PolynomialForm(exponents, coefficients, 2)
        results["polynomial"] = list(cc.integrate(form, mesh).values)

    times = seconds(iterated, repeats=1, warmups=0) + seconds(from_expression, from_arrays)
    names = ["iterated `sympy.integrate`", "symbolic form", "`PolynomialForm`"]
    print_table(
        ["degree 6 over 100 triangles", "ms", "times faster", "equal to SymPy's"],
        [
            [name, f"{1e3 * time:,.1f}", f"{times[0] / time:,.0f}", values == results["sympy"]]
            for name, time, values in zip(names, times, results.values(), strict=True)
        ],
    )


def convergence() -> None:
    rows = []
    for k in (1, 2, 3):
        # The integral of exp(2 Σ j·x_j) over the unit simplex is known in closed form.
        form = cc.Form(lambda p, k=k: np.exp(2 * p @ np.arange(1.0, k + 1))[..., None], k, k)
        exact = ((math.e**2 - 1) / 2) ** k / math.factorial(k)
        meshes = [cc.Mesh([list(range(k + 1))], np.vstack([np.zeros(k), np.eye(k)]))]
        for _ in range(4):
            meshes.append(cc.subdivide(meshes[-1]))
        row = [k]
        for exact_to in (1, 2, 3, 5, 7):
            totals = [cc.integrate(form, mesh, exact_to=exact_to).values.sum() for mesh in meshes]
            errors = [error for total in totals if (error := abs(total / exact - 1)) > 1e-13]
            row.append(f"{math.log2(errors[-2] / errors[-1]):.2f}")
        rows.append(row)
    print_table(["dim", *(f"`exact_to={p}` (order {p + 1})" for p in (1, 2, 3, 5, 7))], rows)


def enclosed_volumes(folder: Path) -> None:
    flux = cc.PolynomialForm([[1, 0, 0]], [[0, 0, 1]], 2)
    rows = []
    for name, published in PUBLISHED_VOLUMES.items():
        volume = cc.integrate(flux, read_mesh(folder / f"{name}.obj")).values.sum()
        rows.append([name, published, f"{volume:.16g}", f"{abs(volume / published - 1):.1e}"])
    print_table(["mesh", "reference", "∫ x dy∧dz", "relative difference"], rows)


def relu_stokes(folder: Path) -> None:
    torch.manual_seed(0)
    surface = cct.as_mesh(read_mesh(folder / "spot.obj"), torch.float64)
    simplex = cc.Mesh([[0, 1, 2, 3, 4]], np.random.default_rng(0).normal(size=(5, 4)))
    solid = cct.as_mesh(cc.subdivide(simplex), torch.float64)
    rows = []
    for name, mesh, k in [("spot", surface, 1), *[("4-simplex", solid, k) for k in (1, 2, 3)]]:
        n = mesh.ambient_dim
        form = cct.NeuralForm(n, k, hidden=(64,)).double()
        waves = 2 * torch.randn(n, math.comb(n, k), dtype=torch.float64)
        target = cc.Form(lambda p, waves=waves: torch.sin(p @ waves), k, n)
        wanted = cc.integrate(target, mesh, exact_to=7).values
        optimiser = torch.optim.Adam(form.parameters(), lr=0.01)
        for _ in range(100):
            optimiser.zero_grad()
            (cc.integrate(form, mesh).values[:, 0] - wanted).square().mean().backward()
            optimiser.step()
        with torch.no_grad():
            exact, by_rule = (cc.verify(form, mesh, exact_to=p).checks[0] for p in (None, 5))
        figures = (exact.residual, exact.relative, by_rule.relative)
        rows.append([name, k, *(f"{figure:.1e}" for figure in figures)])
    print_table(["mesh", "degree", "residual", "relative", "relative with `exact_to=5`"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    meshes = parser.parse_args().data / "meshes"
    exact_integration()
    enclosed_volumes(meshes)
    convergence()
    relu_stokes(meshes)
