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
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_compiling():
            return torch.compiler.disable(function)(*arguments, **keywords)  # type: ignore[no-any-return]
        return function(*arguments, **keywords)

    return call
