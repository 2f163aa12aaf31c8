"""Exterior calculus on forms of every kind."""

from ._adaptive import integrate_adaptive
from ._maps import AffineMap
from ._polynomial import PolynomialForm
from ._verbs import d, hodge_star, interior, lie_derivative, pullback, wedge
from ._verify import Verification, verify
from ._volume import integrate_volume

__all__ = [
    "AffineMap",
    "PolynomialForm",
    "Verification",
    "d",
    "hodge_star",
    "integrate_adaptive",
    "integrate_volume",
    "interior",
    "lie_derivative",
    "pullback",
    "verify",
    "wedge",
]
