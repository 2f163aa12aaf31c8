"""Checks of plain arguments, with the messages that go with them."""

import math
import numbers
from collections.abc import Collection
from typing import Any, TypeVar

_T = TypeVar("_T")


def integer(value: Any, name: str, minimum: int = 0) -> int:
    """`value` as an int of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, (int, numbers.Integral)):
        raise TypeError(f"Expected {name} to be an integer, got {value!r}.")
    if value < minimum:
        raise ValueError(f"Expected {name} to be at least {minimum}, got {value}.")
    return int(value)


def positive(value: Any, name: str) -> float:
    """`value` as a float, if it is positive and finite."""
    if isinstance(value, bool) or not isinstance(value, (int, float, numbers.Real)):
        raise TypeError(f"Expected {name} to be a number, got {value!r}.")
    if not 0 < float(value) < math.inf:
        raise ValueError(f"Expected {name} to be positive and finite, got {value}.")
    return float(value)


def one_of(value: str, name: str, choices: Collection[str]) -> str:
    """`value`, if it is among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"Expected {name} to be one of {', '.join(choices)}; got {value!r}.")
    return value


def instance(value: Any, kind: type[_T], name: str) -> _T:
    """`value`, if it is a `kind`."""
    if not isinstance(value, kind):
        raise TypeError(f"Expected {name} to be a {kind.__name__}, got {type(value).__name__}.")
    return value
