import itertools
import math

import numpy as np
import pytest

import cochains as cc

CASES = [
    *((1, degree) for degree in (*range(12), 60)),
    *((2, degree) for degree in (*range(21), 50, 51)),
    *((3, degree) for degree in (*range(13), 20, 21)),
    *((dim, degree) for dim in (0, 4, 5) for degree in range(7)),
    (8, 2),
    (8, 3),
]


def exponents(variables, total):
    for cuts in itertools.combinations(range(total + variables - 1), variables - 1):
        yield np.diff([-1, *cuts, total + variables - 1]) - 1


@pytest.mark.parametrize(("dim", "exact_to"), CASES)
def test_every_monomial_has_dirichlets_mean(dim, exact_to):
    # Barycentric coordinates sum to one, so the monomials of top degree span all lower ones.
    rule = cc.quadrature_rule(dim, exact_to)
    assert rule.weights.min() > 0
    assert rule.points.min() > 0
    for powers in exponents(dim + 1, exact_to):
        numerator = math.factorial(dim) * math.prod(map(math.factorial, powers))
        mean = numerator / math.factorial(dim + exact_to)
        assert rule.weights @ np.prod(rule.points**powers, axis=1) == pytest.approx(mean, rel=1e-12)


def test_rules_have_few_points():
    sizes = [len(cc.quadrature_rule(*case).weights) for case in ((1, 5), (2, 5), (3, 5), (6, 2))]
    assert sizes == [3, 7, 14, 7]


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_rules_up_to_tetrahedra_do_not_depend_on_the_order_of_vertices(dim, rng):
    slopes = rng.normal(size=dim + 1)
    for exact_to in range(16):
        rule = cc.quadrature_rule(dim, exact_to)
        means = [rule.weights @ np.abs(rule.points @ s) for s in itertools.permutations(slopes)]
        assert np.ptp(means) < 1e-13


def test_bad_rules_are_refused():
    with pytest.raises(ValueError, match="limit on quadrature points"):
        cc.quadrature_rule(12, 20)
    with pytest.raises(ValueError, match="at least 0"):
        cc.quadrature_rule(1, -1)
    with pytest.raises(TypeError, match="integer"):
        cc.quadrature_rule(1, 2.0)
    with pytest.raises(ValueError, match="sum to 1"):
        cc.QuadratureRule([[1, 0], [0, 1]], [1, 1])
