"""Numba, for the loops that no array operation expresses."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from cochains._base.optional import require

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """`function` in machine code, which is cached on disk and releases the GIL."""
    numba = require("numba", extra="curvature")
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
