"""Symbolic calculus beside `sympy.diffgeom`, and the worked checks beside SymPy by hand.

Run `python -m benchmarks.symbolic`. SymPy's cache is cleared before every run.
"""

import itertools
import re
from pathlib import Path

import sympy as sp
from sympy import diffgeom
from sympy.core.cache import clear_cache

import cochains as cc
from cochains import symbolic

from ._measure import print_table, seconds

t, x, y, z, r, th, ph = sp.symbols("t x y z r theta phi")
X, U = (x, y, z), (r, th, ph)
SPHERICAL = [r * sp.sin(th) * sp.cos(ph), r * sp.sin(th) * sp.sin(ph), r * sp.cos(th)]
FIRST, SECOND = [x * y * sp.sin(z), sp.exp(x) * z**2, y**3 * sp.cos(x)], [y * z, x**2, sp.log(y)]


def row(title, ours, theirs):
    def cold(job):
        return lambda: (clear_cache(), job())

    first, second = seconds(cold(ours), cold(theirs), repeats=3)
    return title, f"{1000 * first:.1f}", f"{1000 * second:.1f}", f"{first / second:.3f}"


def operations():
    """Each side must end with components, which diffgeom gets by evaluating on the basis."""
    chart = diffgeom.Patch("chart", diffgeom.Manifold("space", 3))
    system = diffgeom.CoordSystem("cartesian", chart, sp.symbols("a b c", real=True))
    scalars, vectors = system.base_scalars(), system.base_vectors()
    place = dict(zip(X, scalars, strict=True))
    a, b = (sp.Matrix(c).subs(place).dot(system.base_oneforms()) for c in (FIRST, SECOND))
    alpha, beta = (symbolic.SymbolicForm(c, 1, X) for c in (FIRST, SECOND))

    def on_pairs(form):
        return [form.rcall(*pair) for pair in itertools.combinations(vectors, 2)]

    def pulled():
        # diffgeom has no pullback, so the map's functions and their differentials are put in.
        images = [c.subs(dict(zip(U, scalars, strict=True))) for c in SPHERICAL]
        moved = [c.subs(dict(zip(X, images, strict=True)), simultaneous=True) for c in FIRST]
        form = sum(c * diffgeom.Differential(image) for c, image in zip(moved, images, strict=True))
        return [form.rcall(vector) for vector in vectors]

    return [
        row("d", lambda: cc.d(alpha), lambda: on_pairs(diffgeom.Differential(a))),
        row("wedge", lambda: cc.wedge(alpha, beta), lambda: on_pairs(diffgeom.WedgeProduct(a, b))),
        row("pullback", lambda: cc.pullback(SPHERICAL, alpha, coordinates=U), pulled),
    ]


def stokes():
    cap, field = sp.Matrix(SPHERICAL).subs(r, 1), sp.Matrix([-(y**3), x * (1 + z), x * y])
    ranges = (th, 0, sp.pi / 2), (ph, 0, 2 * sp.pi)

    def by_hand():
        slopes, place = field.jacobian(X), dict(zip(X, cap, strict=True))
        twist = (slopes - slopes.T).subs(place)
        inside = sp.integrate(sp.expand(cap.diff(ph).dot(twist * cap.diff(th))), *ranges)
        along = field.subs(place).dot(cap.diff(ph)).subs(th, sp.pi / 2)
        assert inside == sp.integrate(along, ranges[1])

    def ours():
        assert cc.verify(symbolic.SymbolicForm(field, 1, X), symbolic.Patch(cap, *ranges))

    return [row("Stokes on a hemisphere", ours, by_hand)]


def maxwell(potential, g, coordinates):
    slopes, root = sp.Matrix(potential).jacobian(coordinates), sp.sqrt(-g.det())
    raised = root * g.inv() * (slopes.T - slopes) * g.inv()
    return [sp.simplify(sum(map(sp.diff, raised[:, j], coordinates))) for j in range(4)]


def harmonics():
    def laplacian(f):
        return -(sp.sin(th) * f.diff(th)).diff(th) / sp.sin(th) - f.diff(ph, 2) / sp.sin(th) ** 2

    Y = sp.sin(th) * sp.cos(th) * sp.exp(sp.I * ph)
    gaps = [laplacian(Y) - value * Y for value in (6, 4)]
    return [sp.simplify(part) for gap in gaps for part in (gap, gap.diff(th), gap.diff(ph))]


def strengths(A, coordinates, sign=1):
    pairs = itertools.combinations(zip(A, coordinates, strict=True), 2)
    return [b.diff(u) - a.diff(v) + sign * (a * b - b * a) for (a, u), (b, v) in pairs]


def maurer_cartan():
    group = sp.Matrix([[x, y], [z, (1 + y * z) / x]])
    theta = [group.adjugate() * group.diff(u) for u in X]
    return [part.applyfunc(sp.cancel) for sign in (1, -1) for part in strengths(theta, X, sign)]


def instanton():
    Q, axes = sp.Matrix([[t + sp.I * z, y + sp.I * x], [-y + sp.I * x, t - sp.I * z]]), (t, *X)
    for a, b in ((Q.adjugate(), Q), (Q, Q.adjugate())):
        A = [(a * b.diff(u) - a.diff(u) * b) / (2 + 2 * sum(v**2 for v in axes)) for u in axes]
        F = strengths(A, axes)
        [gap.applyfunc(sp.cancel) for gap in (F[0] - F[5], F[1] + F[4], F[2] - F[3])]


def worked_checks():
    flat, globe = sp.diag(-1, 1, 1, 1), ((th, 0, sp.pi), (ph, 0, 2 * sp.pi))
    by_hand = {
        "wave": lambda: [maxwell([0, sp.sin(z - c * t), 0, 0], flat, (t, *X)) for c in (1, 2)],
        "harmonics": harmonics,
        "Maurer": maurer_cartan,
        "monopole": lambda: [sp.integrate(c * sp.sin(th) / 4, *globe) for c in (6, 3)],
        "BPST": instanton,
    }
    page, names = (Path(__file__).parents[1] / "docs/checks.md").read_text("utf-8"), {}
    start, *blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(start, names)
    return [
        row(title, lambda b=block: exec(b, names), own)
        for title, block in zip(re.findall(r"^## (.*)", page, re.MULTILINE), blocks, strict=True)
        for word, own in by_hand.items()
        if word in title
    ]


if __name__ == "__main__":
    for section in (operations, stokes, worked_checks):
        print_table(["work", "ours, ms", "peer, ms", "ours ÷ peer"], section())
