"""The cup product and its antisymmetrisation."""

import itertools
import math
from collections.abc import Sequence

from cochains._base.arrays import Array, common_ops, ops
from cochains._base.checks import instance
from cochains._base.constants import aligned, divide, is_exact, signed
from cochains._base.limits import refuse_above
from cochains._complex.cochain import Cochain
from cochains._complex.complex import require_same_complex

from .incidence import face, orientations, scale_rows

MAX_WEDGE_TERMS = 100_000


def cup(a: Cochain, b: Cochain) -> Cochain:
    """(a ⌣ b)[v₀, …, v_{p+q}] = a[v₀, …, v_p] · b[v_p, …, v_{p+q}], for v₀ < … < v_{p+q}.

    The product is associative and obeys the Leibniz rule. It depends on the order of the vertex
    labels, and is graded commutative only in cohomology; `wedge` makes the opposite trade.
    Channels broadcast against each other.
    """
    left, right = _factors(a, b)
    p, degree = a.degree, a.degree + b.degree
    if not a.complex.count(degree):
        return Cochain._unchecked(a.complex, degree, left[:0, ...] * right[:0, ...])
    front = _on_face(a, left, degree, range(p + 1))
    back = _on_face(b, right, degree, range(p, degree + 1))
    values = scale_rows(front * back, orientations(a.complex, degree))
    return Cochain._unchecked(a.complex, degree, values)


def cochain_wedge(a: Cochain, b: Cochain) -> Cochain:
    """The signed mean of a ⌣ b over all orders of each simplex's vertices.

    It equals the integral of the wedge of the two Whitney forms.
    """
    left, right = _factors(a, b)
    p, degree = a.degree, a.degree + b.degree
    if not a.complex.count(degree):
        return Cochain._unchecked(a.complex, degree, left[:0, ...] * right[:0, ...])
    count = math.comb(degree + 1, p + 1) * (p + 1)
    refuse_above(MAX_WEDGE_TERMS, count, "terms in a wedge of cochains", "Use `cup`.")
    slots = range(degree + 1)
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
    values = scale_rows(divide(total, count), orientations(a.complex, degree))
    return Cochain._unchecked(a.complex, degree, values)


def _shuffle_sign(front: Sequence[int], shared: int, rest: Sequence[int]) -> int:
    """The sign of the term whose two faces, each in ascending order, meet in the slot `shared`."""
    swaps = sum(first > second for first in front for second in rest)
    swaps += sum(shared > second for second in rest)
    return -1 if swaps % 2 else 1


def _on_face(cochain: Cochain, values: Array, dim: int, slots: Sequence[int]) -> Array:
    positions, signs = face(cochain.complex, dim, slots)
    return scale_rows(ops(values).take(values, positions), signs)


def _factors(a: Cochain, b: Cochain) -> tuple[Array, Array]:
    """Both values, with as many axes each, so that their channels broadcast."""
    instance(a, Cochain, "each factor")
    require_same_complex(a.complex, instance(b, Cochain, "each factor").complex)
    library = common_ops(a.values, b.values, "both factors")
    left, right = signed(a.values), signed(b.values)
    inexact = library.is_floating(left) or library.is_floating(right)
    if inexact and not (is_exact(left) or is_exact(right)):
        left, right = library.floating(left), library.floating(right)
    return aligned(left, right, 1, 0)
