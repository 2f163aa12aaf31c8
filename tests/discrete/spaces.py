"""Small complexes, and Hypothesis strategies for random ones."""

import itertools
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

import cochains as cc

SQUARE = cc.Mesh([[0, 1, 2], [2, 3, 0]], [[0, 0], [1, 0], [1, 1], [0, 1]])
PROJECTIVE_PLANE = [
    [0, 1, 2], [0, 2, 3], [0, 3, 4], [0, 4, 5], [0, 5, 1],
    [1, 2, 4], [2, 3, 5], [3, 4, 1], [4, 5, 2], [5, 1, 3],
]  # fmt: skip
MOBIUS_BAND = [[i, (i + 1) % 5, (i + 2) % 5] for i in range(5)]

generators = st.integers(0, 2**32).map(np.random.default_rng)


def glued_grid(size, *, twisted=False):
    """A torus, or a Klein bottle."""

    def vertex(i, j):
        return (i % size) * size + (-j if twisted and i == size else j) % size

    return cc.SimplicialComplex(
        [
            [vertex(i, j), vertex(*middle), vertex(i + 1, j + 1)]
            for i, j in itertools.product(range(size), repeat=2)
            for middle in [(i + 1, j), (i, j + 1)]
        ]
    )


def torus(size):
    u, v = 2 * np.pi / size * np.array(np.divmod(np.arange(size**2), size))
    ring = 2 + np.cos(v)
    return cc.Mesh(glued_grid(size), np.c_[ring * np.cos(u), ring * np.sin(u), np.sin(v)])


def refined(mesh, times):
    for _ in range(times):
        mesh = cc.subdivide(mesh)
    return mesh


def cube(dim):
    """The unit cube, cut into dim! simplices of alternating orientations."""
    paths = [np.cumsum([0, *order]) for order in itertools.permutations(2 ** np.arange(dim))]
    return cc.Mesh(paths, (np.arange(2**dim)[:, None] >> np.arange(dim) & 1).astype(float))


def shuffled(complex, rng, relabel=None):
    """The same simplices in a random order and orientation, and the map back to `complex`."""
    labels = complex.vertices
    names = rng.permutation(labels) if relabel else labels
    tables = [
        rng.permuted(rng.permutation(names[labels.searchsorted(complex.simplices(k))]), axis=1)
        for k in range(complex.dim + 1)
    ]
    other = cc.SimplicialComplex(*tables)
    back = dict(zip(names.tolist(), labels.tolist(), strict=True))
    return other, cc.SimplicialMap(other, complex, back)


@st.composite
def complexes(draw, max_dim=5):
    """Not pure, with gaps in the labels, and with every simplex in a random orientation."""
    rng, top = draw(generators), draw(st.integers(1, max_dim))
    labels = rng.choice(12, top + rng.integers(1, 5), replace=False)
    sizes = [top + 1, *rng.integers(1, top + 2, rng.integers(0, 12 // top + 2))]
    spanned = cc.SimplicialComplex([rng.choice(labels, size, replace=False) for size in sizes])
    return shuffled(spanned, rng)[0] if draw(st.booleans()) else spanned


@st.composite
def meshes(draw, max_dim=3):
    """Well-shaped simplices that do not overlap: a jittered corner of a lattice in R⁸."""
    complex, rng = draw(complexes(max_dim)), draw(generators)
    points = np.zeros((12, 8), np.int64)
    points[complex.vertices] = 12 * np.eye(8, dtype=np.int64)[: complex.count(0)]
    return cc.Mesh(complex, points + rng.integers(-1, 2, points.shape))


def integers(complex, degree, rng, *channels):
    complex = getattr(complex, "complex", complex)
    return cc.Cochain(complex, degree, rng.integers(-9, 10, (complex.count(degree), *channels)))


def fractions(complex, degree, rng, *channels):
    cochain = integers(complex, degree, rng, *channels)
    return cc.Cochain(complex, degree, cochain.values.astype(object) * Fraction(1, 7))


def floats(complex, degree, rng, *channels):
    return integers(complex, degree, rng, *channels) / 7


def degrees(complex, rng, count):
    """Degrees that add up to at most the dimension."""
    return [int(k) for k in rng.multinomial(complex.dim, np.ones(count + 1) / (count + 1))[:count]]


def assert_same(first, second):
    assert (first.degree, first.complex) == (second.degree, second.complex)
    assert first.values.tolist() == second.values.tolist()


def assert_close(first, second, tolerance=1e-11):
    """Equal up to `tolerance` times the largest entry, or times 1."""
    first, second = (np.asarray(getattr(side, "values", side)) for side in (first, second))
    assert first.shape == second.shape
    scale = max(1, np.abs(second).max(initial=0))
    np.testing.assert_allclose(first, second, rtol=0, atol=tolerance * scale)


def grid(dim, size, keep=None):
    """The unit cube in size^dim · dim! simplices, or those whose centres `keep` accepts."""
    steps = (size + 1) ** np.arange(dim)
    corners = np.indices((size,) * dim).reshape(dim, -1).T @ steps
    paths = np.array([np.cumsum([0, *order]) for order in itertools.permutations(steps)])
    simplices = (corners[:, None, None] + paths).reshape(-1, dim + 1)
    points = np.arange((size + 1) ** dim)[:, None] // steps % (size + 1) / size
    return cc.Mesh(simplices[keep(points[simplices].mean(axis=1))] if keep else simplices, points)


def jittered(mesh, rng, amount=0.03):
    return mesh.with_points(mesh.points + rng.uniform(-amount, amount, mesh.points.shape))


def ring(dim=2, size=3):
    """A square with a hole, or a cube with a tunnel."""
    return grid(dim, size, lambda p: np.abs(p[:, :2] - 0.5).max(axis=1) > 1 / 6)
