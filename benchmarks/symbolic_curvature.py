"""Checks of curvature, beside `sympy.diffgeom` and EinsteinPy.

Run `python -m benchmarks.symbolic_curvature [SECONDS]`, with `einsteinpy` installed. Each run has a
fresh process, which ends at 3 GB. A peer's also ends after so many CPU seconds, and ours after 60.
"""

import itertools
import multiprocessing
import resource
import signal
import sys
import time

import numpy as np
import sympy as sp
from einsteinpy import symbolic as einstein
from sympy import diffgeom

import cochains as cc
from cochains import symbolic

from ._measure import print_table

t, x, y, z, r, th, ph, M, a, Q = sp.symbols("t x y z r theta phi M a Q", real=True)
R, gap = sp.symbols("R gap", positive=True)
SPACETIME, SPACE, ANGLES = (t, r, th, ph), (x, y, z), (th, ph)
RHO, TIME = r**2 + a**2 * sp.cos(th) ** 2, sp.Matrix([1, 0, 0, -a * sp.sin(th) ** 2])
POTENTIAL = Q * r / RHO * TIME
SURFACES = [
    (R**2 * sp.diag(1, sp.sin(th) ** 2), R**2 * sp.sin(th), sp.pi, 2),
    (sp.diag(R**2, (R + gap + R * sp.cos(th)) ** 2), R * (R + gap + R * sp.cos(th)), 2 * sp.pi, 0),
]


def kerr_newman(charge):
    delta, turn = r**2 - 2 * M * r + a**2 + charge**2, sp.Matrix([-a, 0, 0, r**2 + a**2])
    outer = sp.sin(th) ** 2 * turn * turn.T - delta * TIME * TIME.T
    return outer / RHO + sp.diag(0, RHO / delta, RHO, 0)


def random_metric(degree):
    """Every entry has every monomial up to this degree."""
    monomials = np.prod(np.array(SPACE) ** cc.PolynomialForm.monomials(3, degree), axis=1)
    half = np.random.default_rng(0).integers(-3, 4, (3, 3, len(monomials))) @ monomials
    return sp.Matrix(half + half.T) + sp.eye(3)


class Ours:
    def is_ricci_flat(self, matrix):
        return symbolic.metric(matrix, SPACETIME).ricci == 0

    def einstein_maxwell(self):
        g = symbolic.metric(kerr_newman(Q), SPACETIME)
        F = cc.d(symbolic.SymbolicForm(POTENTIAL, 1, SPACETIME))
        rows = [cc.interior(axis, F) for axis in np.eye(4, dtype=int)]
        products = cc.stack([[cc.inner(u, v, g) for v in rows] for u in rows])
        source = 2 * products - cc.inner(F, F, g) * g.matrix
        return g.ricci == source and cc.d(cc.hodge_star(F, metric=g)) == 0

    def bianchi(self, matrix, coordinates):
        g, e = symbolic.metric(matrix, coordinates), cc.stack(symbolic.differentials(coordinates))
        first = cc.wedge(g.curvature, e, product="matmul")
        return first == 0 and cc.d(g.curvature, connection=g.connection) == 0

    def total_curvature(self, matrix, _, end):
        g = symbolic.metric(matrix, ANGLES)
        chart = symbolic.Patch(ANGLES, (th, 0, end), (ph, 0, 2 * sp.pi))
        return cc.integrate(g.scalar_curvature * g.volume_form, chart)

    def instanton(self):
        X = sp.Matrix([[t + sp.I * z, y + sp.I * x], [-y + sp.I * x, t - sp.I * z]])
        dX, dX_bar = (cc.d(symbolic.function(m, t, *SPACE)) for m in (X, X.adjugate()))
        A = (X.adjugate() @ dX - dX_bar @ X) / (2 * (R**2 + X.det()))
        F = cc.d(A) + cc.wedge(A, A, product="matmul")
        space = symbolic.Patch([t, *SPACE], *((u, -sp.oo, sp.oo) for u in (t, *SPACE)))
        return cc.integrate(-cc.trace(cc.wedge(F, F, product="matmul")), space) == 8 * sp.pi**2


class Peer:
    """The checks in index notation, on a peer's tensors. Zero is shown by `cancel` if it can be."""

    def vanish(self, entries):
        return all(sp.cancel(f) == 0 or sp.simplify(f) == 0 for f in entries)

    def is_ricci_flat(self, matrix):
        return self.vanish(self.ricci(matrix, SPACETIME))

    def einstein_maxwell(self):
        g, slopes = kerr_newman(Q), POTENTIAL.jacobian(SPACETIME)
        ricci, up, F = self.ricci(g, SPACETIME), g.inv().applyfunc(sp.factor), slopes.T - slopes
        products, flux = F * up * F.T, RHO * sp.sin(th) * up * F * up
        divergences = (sum(map(sp.diff, flux[:, j], SPACETIME)) for j in range(4))
        source = 2 * products - (up * products).trace() * g / 2
        return self.vanish([*(ricci - source), *divergences])

    def bianchi(self, matrix, coordinates):
        gamma, riemann = self.riemann(matrix, coordinates)
        for triple in itertools.combinations(range(len(coordinates)), 3):
            first, second = 0, 0
            for i, j, k in (np.roll(triple, shift) for shift in range(3)):
                omega, curvature = sp.Matrix(gamma[:, i]), sp.Matrix(riemann[:, :, j, k])
                first += riemann[:, i, j, k]
                second += np.array(
                    curvature.diff(coordinates[i]) + omega * curvature - curvature * omega
                )
            if not self.vanish([*first, *second.flat]):
                return False
        return True

    def total_curvature(self, matrix, density, end):
        scalar = sp.simplify((matrix.inv() * self.ricci(matrix, ANGLES)).trace() * density)
        return sp.integrate(scalar, (th, 0, end), (ph, 0, 2 * sp.pi))


class Diffgeom(Peer):
    def tensors(self, matrix, coordinates, *functions):
        chart = diffgeom.Patch("chart", diffgeom.Manifold("space", len(coordinates)))
        system = diffgeom.CoordSystem("system", chart, coordinates)
        place, forms = (
            dict(zip(coordinates, system.base_scalars(), strict=True)),
            system.base_oneforms(),
        )
        entries = np.ndenumerate(matrix.xreplace(place))
        metric = sum(f * diffgeom.TensorProduct(forms[i], forms[j]) for (i, j), f in entries)
        back = {scalar: symbol for symbol, scalar in place.items()}
        return [np.array(function(metric).xreplace(back).tolist()) for function in functions]

    def ricci(self, *metric):
        return sp.Matrix(*self.tensors(*metric, diffgeom.metric_to_Ricci_components))

    def riemann(self, *metric):
        functions = diffgeom.metric_to_Christoffel_2nd, diffgeom.metric_to_Riemann_components
        return self.tensors(*metric, *functions)


class EinsteinPy(Peer):
    def ricci(self, matrix, coordinates):
        metric = einstein.MetricTensor(matrix.tolist(), coordinates)
        return sp.Matrix(einstein.RicciTensor.from_metric(metric).tensor())

    def riemann(self, matrix, coordinates):
        metric = einstein.MetricTensor(matrix.tolist(), coordinates)
        gamma = einstein.ChristoffelSymbols.from_metric(metric)
        riemann = einstein.RiemannCurvatureTensor.from_christoffels(gamma)
        return [np.array(tensor.tensor().tolist()) for tensor in (gamma, riemann)]


def gauss_bonnet(side, surface):
    return side.total_curvature(*surface[:3]) == 4 * sp.pi * surface[3]


CHECKS = {
    "Kerr is Ricci-flat": lambda side: side.is_ricci_flat(kerr_newman(0)),
    "Kerr–Newman is not": lambda side: not side.is_ricci_flat(kerr_newman(Q)),
    "Kerr–Newman obeys Einstein and Maxwell": lambda side: side.einstein_maxwell(),
    "Bianchi, Kerr": lambda side: side.bianchi(kerr_newman(0), SPACETIME),
    "Bianchi, degree 1": lambda side: side.bianchi(random_metric(1), SPACE),
    "Bianchi, degree 2": lambda side: side.bianchi(random_metric(2), SPACE),
    "Bianchi, degree 3": lambda side: side.bianchi(random_metric(3), SPACE),
    "Gauss–Bonnet, sphere": lambda side: gauss_bonnet(side, SURFACES[0]),
    "Gauss–Bonnet, torus": lambda side: gauss_bonnet(side, SURFACES[1]),
    "the BPST instanton's charge": lambda side: side.instanton(),
}


def timed(check, side, limit):
    def job():
        resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2)
        signal.setitimer(signal.ITIMER_PROF, limit)
        start = time.process_time()
        assert check(side)
        seconds.value = time.process_time() - start

    context = multiprocessing.get_context("fork")
    seconds, process = context.Value("d"), context.Process(target=job)
    process.start()
    process.join()
    if process.exitcode == -signal.SIGPROF:
        return f"over {limit:g}"
    return "failed" if process.exitcode else f"{seconds.value:.2f}"


def rows(limit):
    for title, check in CHECKS.items():
        # Neither peer has gauge fields.
        peers = (timed(check, peer(), limit) for peer in (Diffgeom, EinsteinPy))
        yield title, timed(check, Ours(), 60), *(["", ""] if "BPST" in title else peers)


if __name__ == "__main__":
    limit = float(sys.argv[1]) if sys.argv[1:] else 10
    print_table(["check", "ours, s", "`sympy.diffgeom`, s", "EinsteinPy, s"], rows(limit))
