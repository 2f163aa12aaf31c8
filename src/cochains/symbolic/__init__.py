"""Differential forms whose components are SymPy expressions."""

from cochains._base.optional import require as _require
from cochains._base.public import publish as _publish

_require("sympy", extra="symbolic")

from ._constructors import differentials, function, metric  # noqa: E402
from ._form import SymbolicForm  # noqa: E402
from ._patch import Patch  # noqa: E402

__all__ = ["Patch", "SymbolicForm", "differentials", "function", "metric"]

_publish(__name__)
