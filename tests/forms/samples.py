"""Random polynomial forms, maps and meshes with exact entries."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

import cochains as cc

DEGREES = [(n, k) for n in range(1, 6) for k in range(n + 1)]
SQUARE = cc.Mesh([[0, 1, 2], [0, 2, 3]], [[0, 0], [1, 0], [1, 1], [0, 1]])

# Hypothesis favours zeros, with which every law holds; so it draws the seed of generic entries.
generators = st.integers(0, 2**32).map(np.random.default_rng)
dimensions = st.integers(1, 5)


def fractions(rng, *shape):
    numerators = rng.choice([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5], shape).astype(object)
    return np.frompyfunc(Fraction, 2, 1)(numerators, rng.integers(1, 4, shape).astype(object))


def polynomial(rng, n, k, channels=(), up_to=3, terms=4):
    exponents = rng.multinomial([up_to, *rng.integers(0, up_to + 1, terms - 1)], np.ones(n) / n)
    return cc.PolynomialForm(exponents, fractions(rng, terms, *channels, math.comb(n, k)), k)


def polynomial_map(rng, source, target):
    """Affine with full rank, plus one quadratic term."""
    exponents = [*cc.PolynomialForm.monomials(source, 1), rng.multinomial(2, [1 / source] * source)]
    return cc.PolynomialForm(exponents, fractions(rng, len(exponents), target, 1), 0)


def random_mesh(rng, n, dim, simplices=2):
    """Randomly oriented simplices that share faces, beside one of lower dimension."""
    count = dim + 3
    rows = [rng.permutation(count)[: dim + 1].tolist() for _ in range(simplices)]
    rows.append(rng.permutation(count)[: max(dim, 1)].tolist())
    return cc.Mesh(rows, fractions(rng, count, n))


def floating(mesh):
    return mesh.with_points(mesh.points.astype(float))


def same(left, right):
    """Whether two polynomial forms are exactly equal."""
    assert left.coefficients.size, "a form with no components equals anything"
    return left.degree == right.degree and not np.any((left - right).coefficients)


def opaque(form):
    """The same form as a bare function, so that no rule of calculus can be applied to it."""
    return cc.Form(form, form.degree, form.ambient_dim)
