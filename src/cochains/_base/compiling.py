"""Work on the host, kept out of sight of `torch.compile`."""

import functools
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


def uncompiled(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """The function, run as it is at a break in Torch's graph. The compiler cannot follow SciPy."""

    @functools.wraps(function)
    def call(*arguments: _P.args, **keywords: _P.kwargs) -> _T:
        # Even where the compiler has given up on a function, it tries those that it calls.
        compiler = sys.modules.get("torch._dynamo")
        plain: Callable[_P, _T] = function if compiler is None else compiler.disable(function)
        return plain(*arguments, **keywords)

    return call
