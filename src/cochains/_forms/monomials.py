"""Values of monomials, and their means over simplices, in floating or exact arithmetic."""

import functools
import math
import numbers
from fractions import Fraction

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.constants import is_exact
from cochains._base.limits import refuse_above
from cochains._base.optional import require

from .cells import contract
from .exterior import minors

Monomial = tuple[int, ...]
Exponents = tuple[Monomial, ...]
"""Tuples rather than an array, so that compilers take the tables made from them as constants."""

MAX_MONOMIALS = 1_000_000


def total_degree(exponents: Exponents) -> int:
    return max([sum(monomial) for monomial in exponents])


def lowered(monomial: Monomial, axis: int) -> Monomial:
    return (*monomial[:axis], monomial[axis] - 1, *monomial[axis + 1 :])


def _factors(exponents: Exponents) -> HostArray:
    """For each monomial, its factors x_j^a as positions a·n + j, padded with x_j⁰."""
    table = np.array(exponents, np.int64)
    width = max(1, int(np.count_nonzero(table, axis=1).max()))
    axes = np.argsort(table == 0, axis=1, kind="stable")[:, :width]
    return np.asarray(np.take_along_axis(table, axes, axis=1) * table.shape[1] + axes).T.copy()


def monomial_values(points: Array, exponents: Exponents) -> Array:
    """x^α at points `(..., n)`, as `(..., terms)`. Unlike `pow`, products are smooth at zero."""
    library = ops(points)
    powers = [library.xp.ones_like(points)]
    for _ in range(max([max(monomial) for monomial in exponents])):
        powers.append(powers[-1] * points)
    table = library.xp.concat(powers, axis=-1)
    factors = library.index_table(_factors, exponents, like=points)
    values = library.take(table, factors[0, :], axis=-1)
    for position in range(1, factors.shape[0]):
        values = values * library.take(table, factors[position, :], axis=-1)
    return values


@functools.lru_cache(maxsize=64)
def divisors(exponents: Exponents) -> list[dict[Monomial, int]]:
    """All monomials that divide one of `exponents`, numbered within each total degree."""
    what, remedy = "monomials that divide a polynomial's terms", "Integrate with `exact_to`."
    most = max(math.prod(power + 1 for power in monomial) for monomial in exponents)
    refuse_above(MAX_MONOMIALS, most, what, remedy)
    layers: list[dict[Monomial, int]] = [{} for _ in range(total_degree(exponents) + 1)]
    for monomial in exponents:
        layer = layers[sum(monomial)]
        layer.setdefault(monomial, len(layer))
    for degree in range(len(layers) - 1, 0, -1):
        below = layers[degree - 1]
        for monomial in layers[degree]:
            for axis, power in enumerate(monomial):
                if power:
                    below.setdefault(lowered(monomial, axis), len(below))
        refuse_above(MAX_MONOMIALS, sum(map(len, layers)), what, remedy)
    return layers


def descents(exponents: Exponents, degree: int) -> HostArray:
    """For the divisors α of one degree and each x_j in them: j, α_j, and the number of α − e_j.

    The shape is `(3, width, divisors)`, padded with zeros.
    """
    below, layer = divisors(exponents)[degree - 1 : degree + 1]
    steps = [
        [(axis, power, below[lowered(term, axis)]) for axis, power in enumerate(term) if power]
        for term in layer
    ]
    width = max(map(len, steps))
    return np.array([row + [(0, 0, 0)] * (width - len(row)) for row in steps], np.int64).T.copy()


def divisor_positions(exponents: Exponents) -> HostArray:
    """Where each of `exponents` stands among its divisors, listed by degree."""
    layers = divisors(exponents)
    starts = np.cumsum([0, *map(len, layers)])
    return np.array([starts[sum(term)] + layers[sum(term)][term] for term in exponents], np.int64)


def monomial_means(corners: Array, exponents: Exponents) -> Array:
    """The mean of each x^α over simplices `(k+1, simplices, n)`, as `(terms, simplices)`.

    Expanding x = Σ λ_i v_i and using mean(λ^β) = k! β!/(k + |β|)! gives, for the mean M_i over
    the first i + 1 corners, (i + |α|) M_i(α) = i M_{i-1}(α) + Σ_j α_j v_ij M_i(α − e_j).
    Exact corners give (k + |α|)!/k! times the mean instead, which needs no division.
    """
    library, exact = ops(corners), is_exact(corners)
    xp = library.xp
    coordinates = xp.permute_dims(corners, (0, 2, 1))
    layers = [xp.ones_like(coordinates[0, :1, :])]
    lower = [layers[0]] * corners.shape[0]
    for degree in range(1, total_degree(exponents) + 1):
        steps = library.index_table(descents, exponents, degree, like=corners)
        powers = library.table(descents, exponents, degree, like=corners)[1, :, :, None]
        current: list[Array] = []
        for i, below in enumerate(lower):
            factors = powers * library.take(coordinates[i, ...], steps[0, ...])
            grown = xp.sum(factors * library.take(below, steps[2, ...]), axis=0)
            if i:
                grown = grown + (current[-1] if exact else i * current[-1])
            current.append(grown if exact else grown / (i + degree))
        lower = current
        layers.append(current[-1])
    positions = library.index_table(divisor_positions, exponents, like=corners)
    return library.take(xp.concat(layers, axis=0), positions)


def exact_integrals(corners: HostArray, exponents: Exponents, coefficients: HostArray) -> HostArray:
    """Integrals of a polynomial form with no rounding: fractions, or SymPy expressions."""
    entries = [*corners.flat, *coefficients.flat]
    if all(isinstance(entry, numbers.Rational) for entry in entries):
        corners, scales = _over_common_denominator(corners, (0, 2))
        coefficients, denominator = _over_common_denominator(coefficients, None)
        totals, denominators = _integer_integrals(corners, scales.ravel(), exponents, coefficients)
        return np.asarray(np.frompyfunc(Fraction, 2, 1)(totals, denominators * denominator.item()))
    # A polynomial ring keeps every step expanded, where expressions would nest without bound.
    sympy = require("sympy", extra="symbolic")
    ring, elements = sympy.sring([sympy.sympify(entry) for entry in entries])
    table = np.fromiter(elements, object, len(elements))
    totals, denominators = _integer_integrals(
        table[: corners.size].reshape(corners.shape),
        np.ones(corners.shape[1], object),
        exponents,
        table[corners.size :].reshape(coefficients.shape),
    )
    divide = np.frompyfunc(lambda total, by: sympy.expand(ring(total).as_expr() / by), 2, 1)
    return np.asarray(divide(totals, denominators))


def _over_common_denominator(
    values: HostArray, axes: tuple[int, ...] | None
) -> tuple[HostArray, HostArray]:
    numerators = np.frompyfunc(lambda value: int(value.numerator), 1, 1)(values)
    denominators = np.frompyfunc(lambda value: int(value.denominator), 1, 1)(values)
    lcm = np.frompyfunc(math.lcm, 2, 1, identity=1)
    common = lcm.reduce(denominators, axis=axes, keepdims=True)
    return numerators * (common // denominators), common


def _integer_integrals(
    corners: HostArray, scales: HostArray, exponents: Exponents, coefficients: HostArray
) -> tuple[HostArray, HostArray]:
    """Numerators and denominators of the integrals over the simplices `corners / scales`."""
    k, top = corners.shape[0] - 1, total_degree(exponents)
    gaps = np.array([top - sum(monomial) for monomial in exponents], object)[:, None]
    weights = np.frompyfunc(math.perm, 2, 1)(k + top, gaps) * scales**gaps
    means = ops(corners).combine((monomial_means(corners, exponents) * weights).T, coefficients)
    totals = contract(means, minors(corners[1:] - corners[:1]))
    denominators = math.factorial(k + top) * scales ** (k + top)
    return totals, denominators.reshape(-1, *[1] * (totals.ndim - 1))
