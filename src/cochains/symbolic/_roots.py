"""Square roots of determinants, with no sign guessed."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from ._expressions import as_real


def roots_of(determinant: sp.Expr, assumptions: Sequence[Any]) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The determinant in factors; a root of its size, up to a sign; and the positive root."""
    positives = [_positive_side(inequality) for inequality in assumptions]
    if determinant.is_Add:
        determinant = sp.factor(sp.simplify(determinant))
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
    for ratio in (value, *(sp.cancel(value / positive) for positive in positives)):
        real = as_real(ratio)
        if real.is_nonnegative or real.is_nonpositive:
            return 1 if real.is_nonnegative else -1
    return 0


def _positive_side(inequality: Any) -> sp.Expr:
    if inequality is sp.true or inequality is True:
        return sp.S.One
    if getattr(inequality, "function", None) in (sp.Q.positive, sp.Q.negative):
        return inequality.arguments[0] * (1 if inequality.function == sp.Q.positive else -1)
    if not isinstance(inequality, sp.Gt | sp.Ge | sp.Lt | sp.Le):
        raise TypeError(f"Expected an inequality such as sin(theta) > 0, got {inequality!r}.")
    return inequality.gts - inequality.lts
