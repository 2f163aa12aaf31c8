"""The cup product and its antisymmetrisation."""

import itertools
import math
from collections.abc import Callable, Sequence

from cochains._base.arrays import Array, common_ops, ops
from cochains._base.checks import instance
from cochains._base.constants import aligned, divide, is_exact
from cochains._base.limits import refuse_above
from cochains._complex.cochain import Cochain, scale_rows
from cochains._complex.complex import require_same_complex
from cochains._complex.incidence import face, orientations
from cochains._complex.integers import without_wrapping

MAX_WEDGE_TERMS = 100_000


def cup(a: Cochain, b: Cochain) -> Cochain:
    """(a ⌣ b)[v₀, …, v_{p+q}] = a[v₀, …, v_p] · b[v_p, …, v_{p+q}], for v₀ < … < v_{p+q}.

    The product is associative and obeys the Leibniz rule. It depends on the order of the vertex
    labels, and is graded commutative only in cohomology; `wedge` makes the opposite trade.
    Channels broadcast against each other.

    Examples:
        >>> f = cc.Cochain([[0, 1]], 0, [2, 3])
        >>> cc.cup(f, cc.d(f)).values, cc.cup(cc.d(f), f).values
        (array([2]), array([3]))
    """
    p, degree = _degrees(a, b)

    def product(left: Array, right: Array) -> Array:
        front = _on_face(a, left, degree, range(p + 1))
        return front * _on_face(b, right, degree, range(p, degree + 1))

    return _multiplied(a, b, product, 1)


def cochain_wedge(a: Cochain, b: Cochain) -> Cochain:
    """The signed mean of a ⌣ b over all orders of each simplex's vertices.

    It equals the integral of the wedge of the two Whitney forms.
    """
    p, degree = _degrees(a, b)
    count, slots = math.comb(degree + 1, p + 1) * (p + 1), range(degree + 1)

    def sum_of_products(left: Array, right: Array) -> Array:
        refuse_above(MAX_WEDGE_TERMS, count, "terms in a wedge of cochains", "Use `cup`.")
        backs = {
            back: _on_face(b, right, degree, back)
            for back in itertools.combinations(slots, b.degree + 1)
        }
        total = 0
        for front in itertools.combinations(slots, p + 1):
            rest = [slot for slot in slots if slot not in front]
            partners = sum(
                _shuffle_sign(front, shared, rest) * backs[tuple(sorted([shared, *rest]))]
                for shared in front
            )
            total = total + _on_face(a, left, degree, front) * partners
        return total

    return _multiplied(a, b, sum_of_products, count)


def _shuffle_sign(front: Sequence[int], shared: int, rest: Sequence[int]) -> int:
    """The sign of the term whose two faces, each in ascending order, meet in the slot `shared`."""
    swaps = sum(first > second for first in front for second in rest)
    swaps += sum(shared > second for second in rest)
    return -1 if swaps % 2 else 1


def _on_face(cochain: Cochain, values: Array, dim: int, slots: Sequence[int]) -> Array:
    positions, signs = face(cochain.complex, dim, slots)
    return scale_rows(ops(values).take(values, positions), signs)


def _degrees(a: Cochain, b: Cochain) -> tuple[int, int]:
    """Those of the first factor and of the product."""
    instance(a, Cochain, "each factor")
    require_same_complex(a.complex, instance(b, Cochain, "each factor").complex)
    return a.degree, a.degree + b.degree


def _multiplied(
    a: Cochain, b: Cochain, total: Callable[[Array, Array], Array], terms: int
) -> Cochain:
    """The mean of `terms` products, whose `total` is taken on simplices in ascending order."""
    left, right, complex, degree = a.values, b.values, a.complex, a.degree + b.degree
    library = common_ops(left, right, "both factors")
    inexact = library.is_floating(left) or library.is_floating(right)
    if inexact and not (is_exact(left) or is_exact(right)):
        left, right = library.floating(left), library.floating(right)

    def oriented(left: Array, right: Array) -> Array:
        if not complex.count(degree):
            return left[:0, ...] * right[:0, ...]
        return scale_rows(total(left, right), orientations(complex, degree))

    values = without_wrapping(oriented, *aligned(left, right, 1, 0), terms=terms)
    return Cochain._unchecked(complex, degree, divide(values, terms) if values.shape[0] else values)
