"""Exterior calculus on forms of every kind."""

from ._maps import AffineMap
from ._polynomial import PolynomialForm
from ._verbs import d, hodge_star, interior, lie_derivative, pullback, wedge

__all__ = [
    "AffineMap",
    "PolynomialForm",
    "d",
    "hodge_star",
    "interior",
    "lie_derivative",
    "pullback",
    "wedge",
]
