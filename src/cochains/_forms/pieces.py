"""Quadrature over simplices that belong to no complex."""

from cochains._base.arrays import Array

from .form import Form
from .integration import over_rows
from .pullback import separate_simplices


def integrate_pieces(form: Form, corners: Array, exact_to: int) -> Array:
    """Integrals by quadrature over the simplices `(k+1, simplices, n)`."""
    return over_rows(form, *separate_simplices(corners), exact_to)
