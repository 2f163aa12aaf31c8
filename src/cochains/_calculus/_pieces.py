"""Quadrature over simplices that belong to no complex."""

from cochains._arrays import Array
from cochains._core.form import Form
from cochains._core.integration import over_rows

from ._pullback import separate_simplices


def integrate_pieces(form: Form, corners: Array, exact_to: int) -> Array:
    """Integrals by quadrature over the simplices `(k+1, simplices, n)`."""
    return over_rows(form, *separate_simplices(corners), exact_to)
