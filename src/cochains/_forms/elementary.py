"""The functions that apply to a 0-form, as in `np.exp(u)`, by their names in the array API."""

from collections.abc import Callable
from typing import Any

import numpy as np

SLOPES: dict[str, Callable[[Any], Any]] = {
    "abs": np.sign,
    "sign": lambda u: 0 * u,
    "exp": np.exp,
    "expm1": np.exp,
    "log": lambda u: 1 / u,
    "log1p": lambda u: 1 / (1 + u),
    "sqrt": lambda u: 0.5 / np.sqrt(u),
    "sin": np.cos,
    "cos": lambda u: -np.sin(u),
    "tan": lambda u: 1 + np.tan(u) ** 2,
    "sinh": np.cosh,
    "cosh": np.sinh,
    "tanh": lambda u: 1 - np.tanh(u) ** 2,
    "asin": lambda u: 1 / np.sqrt(1 - u**2),
    "acos": lambda u: -1 / np.sqrt(1 - u**2),
    "atan": lambda u: 1 / (1 + u**2),
    "asinh": lambda u: 1 / np.sqrt(1 + u**2),
    "atanh": lambda u: 1 / (1 - u**2),
}
"""The derivative of each, as a function of the form."""

OPERATORS = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "truediv",
    "matmul": "matmul",
    "power": "pow",
}
"""NumPy's names for Python's operators."""


def standard_name(ufunc: np.ufunc) -> str:
    return "abs" if ufunc is np.absolute else ufunc.__name__.replace("arc", "a")
