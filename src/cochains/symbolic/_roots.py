"""Square roots of determinants, with no sign guessed."""

from collections.abc import Sequence

import sympy as sp

from ._expressions import as_real
from ._normal_form import factored
from ._signs import sign_of
from ._walls import solved


def roots_of(
    determinant: sp.Expr, assumptions: Sequence[sp.Basic]
) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The determinant in factors; a root of its size, up to a sign; and the positive root."""
    positives = [_positive_side(inequality) for inequality in assumptions]
    determinant = factored(determinant)
    outer = inner = unsure = size = sp.S.One
    for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(determinant)):
        sign = _sign(base, positives)
        if sign == 1:
            outer *= base ** (power / 2)
        elif power.is_even and sign:
            outer *= (-base) ** (power / 2)
        elif power.is_even:
            unsure, size = unsure * base ** (power / 2), size * _size(base, power / 2)
        else:
            inner *= (-base if sign else sp.Abs(base)) ** power
    root = outer * sp.sqrt(inner)
    return determinant, root * unsure, root * size


def _size(base: sp.Expr, power: sp.Integer) -> sp.Expr:
    return (base if power.is_even else sp.Abs(base)) ** power


def _sign(value: sp.Expr, positives: list[sp.Expr]) -> int:
    """±1 if that is known wherever the value does not vanish, and otherwise 0."""
    for ratio in (value, *(factored(value / positive) for positive in positives)):
        if sign := sign_of(as_real(ratio)):
            return sign
    # R > r is used by writing R as r plus something positive.
    for position, positive in enumerate(positives):
        if len(places := solved(positive, sp.Dummy(positive=True))) == 1:
            others = [other.subs(places[0]) for other in positives[position + 1 :]]
            earlier = [other.subs(places[0]) for other in positives[:position]]
            if sign := _sign(value.subs(places[0]), others + earlier):
                return sign
    return 0


def _positive_side(inequality: sp.Basic) -> sp.Expr:
    if inequality is sp.true or inequality is True:
        return sp.S.One
    if getattr(inequality, "function", None) in (sp.Q.positive, sp.Q.negative):
        return inequality.arguments[0] * (1 if inequality.function == sp.Q.positive else -1)
    if not isinstance(inequality, sp.Gt | sp.Ge | sp.Lt | sp.Le):
        raise TypeError(f"Expected an inequality such as sin(theta) > 0, got {inequality!r}.")
    return inequality.gts - inequality.lts
