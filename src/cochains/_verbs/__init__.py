"""The operations that users call: each checks its arguments and asks the form or the cochain."""

from .calculus import d, hodge_star, interior, lie_derivative, pullback, wedge  # noqa: F401
