"""The laws of d, the pairing, the two products and pullback, in exact arithmetic."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
import sympy as sp
from hypothesis import given
from sympy.combinatorics import Permutation

import cochains as cc
from discrete.spaces import (
    SQUARE,
    assert_same,
    complexes,
    degrees,
    fractions,
    generators,
    glued_grid,
    integers,
    shuffled,
)


def sign(vertices):
    return Permutation(np.argsort(vertices).tolist()).signature()


def as_function(cochain):
    """The alternating function of vertex tuples that a cochain stands for."""
    rows = cochain.complex.simplices(cochain.degree).tolist()
    table = {frozenset(row): sign(row) * v for row, v in zip(rows, cochain.values, strict=True)}
    return lambda row: sign(row) * table[frozenset(row)] if len(set(row)) == len(row) else 0


def random_map(source, rng):
    """A map that collapses some simplices, onto a complex in another order and orientation."""
    images = rng.integers(0, source.count(0) + 3, 12)
    rows = [np.unique(images[row]) for k in range(source.dim + 1) for row in source.simplices(k)]
    return cc.SimplicialMap(source, shuffled(cc.SimplicialComplex(rows), rng)[0], images), images


@given(complexes(), generators)
def test_d_is_the_alternating_sum_over_faces(complex, rng):
    for k in range(complex.dim):
        cochain = fractions(complex, k, rng)
        value = as_function(cochain)
        assert cc.d(cochain).values.tolist() == [
            sum((-1) ** i * value(row[:i] + row[i + 1 :]) for i in range(k + 2))
            for row in complex.simplices(k + 1).tolist()
        ]


@given(complexes(), generators)
def test_d_of_d_is_zero(complex, rng):
    for k in range(complex.dim + 1):
        twice = cc.d(cc.d(integers(complex, k, rng, 2, 3)))
        assert twice.values.shape == (complex.count(k + 2), 2, 3)
        assert not twice.values.any()


@given(complexes(), generators)
def test_boundary_is_adjoint_to_d(complex, rng):
    for k in range(complex.dim):
        cochain, weights = fractions(complex, k, rng, 2), integers(complex, k + 1, rng, 3).values
        expected = (weights.T @ cc.d(cochain).values).tolist()
        for values in (weights, scipy.sparse.csr_array(weights)):
            chain = cc.Chain(complex, k + 1, values)
            assert cc.pair(cc.d(cochain), chain).tolist() == expected
            assert cc.pair(cochain, cc.boundary(chain)).tolist() == expected


@given(complexes(), generators)
def test_cup_multiplies_the_front_face_by_the_back_face(complex, rng):
    p, q = degrees(complex, rng, 2)
    a, b = fractions(complex, p, rng), fractions(complex, q, rng)
    front, back = as_function(a), as_function(b)
    assert cc.cup(a, b).values.tolist() == [
        sign(row) * front(sorted(row)[: p + 1]) * back(sorted(row)[p:])
        for row in complex.simplices(p + q).tolist()
    ]


@given(complexes(4), generators)
def test_wedge_is_the_signed_mean_of_cup_over_all_orders(complex, rng):
    p, q = degrees(complex, rng, 2)
    a, b = fractions(complex, p, rng), fractions(complex, q, rng)
    front, back = as_function(a), as_function(b)
    row = complex.simplices(p + q)[-1].tolist()
    total = sum(sign(o) * front(o[: p + 1]) * back(o[p:]) for o in itertools.permutations(row))
    assert cc.wedge(a, b).values[-1] == sign(row) * total / math.factorial(p + q + 1)


@pytest.mark.parametrize("product", [cc.cup, cc.wedge])
@given(complexes(), generators)
def test_leibniz_rule(product, complex, rng):
    p, q = degrees(complex, rng, 2)
    a, b = fractions(complex, p, rng), fractions(complex, q, rng)
    assert_same(cc.d(product(a, b)), product(cc.d(a), b) + (-1) ** p * product(a, cc.d(b)))


@given(complexes(), generators)
def test_cup_is_associative(complex, rng):
    a, b, c = (integers(complex, k, rng, 2) for k in degrees(complex, rng, 3))
    assert_same(cc.cup(cc.cup(a, b), c), cc.cup(a, cc.cup(b, c)))


@given(complexes(), generators)
def test_wedge_is_graded_commutative(complex, rng):
    p, q = degrees(complex, rng, 2)
    a, b = fractions(complex, p, rng), fractions(complex, q, rng)
    assert_same(cc.wedge(a, b), (-1) ** (p * q) * cc.wedge(b, a))


@pytest.mark.parametrize("product", [cc.cup, cc.wedge])
def test_the_two_circles_of_a_torus_meet_once(product):
    torus = cc.orient(glued_grid(4))
    steps = np.diff(np.divmod(torus.simplices(1), 4), axis=-1)[..., 0]
    dx, dy = (
        cc.Cochain(torus, 1, ((s + 1) % 4 - 1).astype(object) * Fraction(1, 4)) for s in steps
    )
    assert [product(*pair).values.sum() for pair in [(dx, dy), (dy, dx), (dx, dx)]] == [1, -1, 0]


@given(complexes(), generators)
def test_pullback_evaluates_on_the_image(source, rng):
    f, images = random_map(source, rng)
    for k in range(source.dim + 1):
        cochain = fractions(f.target, k, rng)
        expected = list(map(as_function(cochain), images[source.simplices(k)].tolist()))
        assert cc.pullback(f, cochain).values.tolist() == expected


@given(complexes(), generators)
def test_pullback_commutes_with_d_and_wedge(source, rng):
    f, _ = random_map(source, rng)
    a, b = (fractions(f.target, k, rng) for k in degrees(source, rng, 2))
    assert_same(cc.pullback(f, cc.d(a)), cc.d(cc.pullback(f, a)))
    assert_same(cc.pullback(f, cc.wedge(a, b)), cc.wedge(cc.pullback(f, a), cc.pullback(f, b)))


@given(complexes(), generators)
def test_pullback_commutes_with_cup_if_the_map_keeps_the_order(complex, rng):
    f = shuffled(complex, rng)[1]
    a, b = (integers(complex, k, rng) for k in degrees(complex, rng, 2))
    assert_same(cc.pullback(f, cc.cup(a, b)), cc.cup(cc.pullback(f, a), cc.pullback(f, b)))


@given(complexes(), generators)
def test_pullback_reverses_composition(complex, rng):
    f, g = shuffled(complex, rng, relabel=True)[1], random_map(complex, rng)[0]
    cochain = integers(g.target, *degrees(complex, rng, 1), rng, 2)
    assert_same(cc.pullback(g @ f, cochain), cc.pullback(f, cc.pullback(g, cochain)))


def test_products_broadcast_channels(rng):
    a, b = integers(SQUARE, 1, rng, 2, 1), integers(SQUARE, 1, rng, 3)
    single = cc.wedge(cc.Cochain(SQUARE, 1, a.values[:, 1, 0]), b)
    assert cc.wedge(a, b).values[:, 1].tolist() == single.values.tolist()
    with pytest.raises(ValueError, match="broadcast"):
        cc.cup(b, integers(SQUARE, 1, rng, 2))


def test_symbols_and_python_integers_stay_exact():
    s, t = sp.symbols("s t")
    f, c = cc.Cochain([[0, 1]], 0, [s, t]), cc.Cochain([[0, 1]], 1, np.array([3], object))
    assert cc.d(f).values.tolist() == [t - s]
    assert cc.wedge(f, c).values.tolist() == [3 * s / 2 + 3 * t / 2]
    large = cc.Cochain([[0, 1]], 0, [10**30, 1])
    assert cc.wedge(large, c).values.tolist() == [Fraction(3 * 10**30 + 3, 2)]


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.uint64])
def test_unsigned_values_do_not_wrap_around(dtype):
    assert cc.d(cc.Cochain([[0, 1]], 0, np.array([1, 0], dtype))).values.tolist() == [-1]


def test_a_chain_counts_reversed_and_repeated_simplices():
    chain = cc.Chain.from_simplices(SQUARE, [[0, 1], [2, 1], [0, 1]])
    assert chain.values.tolist() == [2, 0, 0, -1, 0]
    assert cc.boundary(chain).values.tolist() == [-2, 3, -1, 0]
    assert cc.pair(cc.Cochain(SQUARE, 1, [1, 2, 3, 4, 5]), chain) == -2


def test_chains_form_a_vector_space_apart_from_cochains():
    chain = cc.Chain(SQUARE, 2, [1, 2])
    assert (np.float64(3) * chain - chain / 2).values.tolist() == [2.5, 5]
    with pytest.raises(TypeError):
        chain + cc.Cochain(SQUARE, 2, [1, 2])


def test_pairing_keeps_fractional_and_complex_coefficients():
    cochain = cc.Cochain(SQUARE, 2, [1, 3])
    assert cc.pair(cochain, cc.Chain(SQUARE, 2, [0.5, 0.25])) == 1.25
    assert cc.pair(cochain, cc.Chain(SQUARE, 2, [Fraction(1, 3), 0])) == Fraction(1, 3)
    assert cc.pair(cochain, cc.Chain(SQUARE, 2, [1j, 1])) == 3 + 1j
    assert cc.pair(cc.Cochain(SQUARE, 2, [True, True]), cc.Chain(SQUARE, 2, [1, -1])) == 0
    assert cc.pair(cc.Cochain(SQUARE, 2, np.int8([100, 1])), cc.Chain(SQUARE, 2, [300, 0])) == 30000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cc.Cochain(SQUARE, 1, [1, 2]), "one row for each cell"),
        (lambda: cc.pair(cc.Cochain(SQUARE, 2, [1, 2]), cc.Chain(SQUARE, 0, [1] * 4)), "degrees"),
        (lambda: cc.pair(cc.Cochain([[0, 1]], 1, [1]), cc.Chain([[1, 0]], 1, [1])), "same complex"),
        (
            lambda: cc.cup(cc.Cochain([[0, 1]], 1, [1]), cc.Cochain([[1, 0]], 1, [1])),
            "same complex",
        ),
        (lambda: cc.Chain.from_simplices(SQUARE, [[1, 3]]), r"\[1, 3\]"),
        (lambda: cc.boundary(cc.Chain(SQUARE, 0, [1] * 4)), "at least 1"),
        (lambda: cc.SimplicialMap([[0, 1]], SQUARE, [1, 3]), r"goes to \[1, 3\]"),
        (lambda: cc.SimplicialMap([[0, 1]], SQUARE, [9, 9]), r"goes to \[9\]"),
        (lambda: cc.SimplicialMap([[0, 5]], SQUARE, [0, 1]), "dictionary"),
        (lambda: cc.SimplicialMap([[0, 5]], SQUARE, {0: 1}), "none for 5"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_equality_compares_values_on_one_complex():
    s, c = sp.Symbol("s"), cc.Cochain(SQUARE, 2, [1, 2])
    assert c == cc.Cochain(SQUARE, 2, [1.0, Fraction(2)])
    assert c * (s + 1) ** 2 == c * (s**2 + 2 * s + 1) != c * s
    assert c - c == 0
    others = [2 * c, 0, cc.Chain(SQUARE, 2, [1, 2]), cc.Cochain(SQUARE, 2, [[1], [2]])]
    assert c not in [*others, cc.Cochain([[0, 2, 1], [0, 2, 3]], 2, [1, 2])]
    sparse = cc.Chain(SQUARE, 2, scipy.sparse.eye_array(2))
    assert sparse == 1 * sparse == cc.Chain(SQUARE, 2, np.eye(2)) != -sparse
    assert cc.boundary(cc.boundary(sparse)) == 0


@pytest.mark.parametrize("dtype", [bool, np.uint8])
def test_indicator_cochains_add_and_subtract_as_integers(dtype):
    a, b = (cc.Cochain(SQUARE, 2, np.array(values, dtype)) for values in ([1, 0], [1, 1]))
    assert (a - b).values.tolist() == [0, -1]
    assert sum([a, b]).values.tolist() == [2, 1]
    assert (-3 * a).values.tolist() == [-3, 0]


def test_exact_integers_divide_into_fractions():
    third = cc.Cochain(SQUARE, 2, np.array([1, 3], object)) / 3
    assert third.values.tolist() == [Fraction(1, 3), 1]


@pytest.mark.parametrize(
    "turn", [[2, 3, 0, 1], np.array([2, 3, 0, 1]), {0: 2, 1: 3, 2: 0, 3: 1}, lambda v: (v + 2) % 4]
)
def test_bare_vertex_images_map_the_complex_to_itself(turn):
    # The edges are 01, 02, 03, 12 and 23.
    turned = cc.pullback(turn, cc.Cochain(SQUARE, 1, [1, 2, 3, 4, 5]))
    assert turned == cc.Cochain(SQUARE, 1, [5, -2, -4, -3, 1])


@pytest.mark.parametrize("map", [[0, 1, 2, 1], dict.fromkeys(range(4), 0), [0, 1, 7], np.eye(3)])
def test_images_that_need_another_source_are_refused(map):
    with pytest.raises((ValueError, TypeError), match=r"SimplicialMap\(source"):
        cc.pullback(map, cc.Cochain([[0, 1, 2]], 2, [7]))
