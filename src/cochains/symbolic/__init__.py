"""Differential forms whose components are SymPy expressions."""

from cochains._optional import require as _require

_require("sympy", extra="symbolic")

from cochains._calculus._symbolic.form import SymbolicForm, differentials, function  # noqa: E402

__all__ = ["SymbolicForm", "differentials", "function"]
