"""Calculus and topology of cochains."""

from .incidence import boundary
from .incidence import coboundary as coboundary
from .maps import SimplicialMap
from .maps import cochain_pullback as cochain_pullback
from .products import cochain_wedge as cochain_wedge
from .products import cup
from .stars import cochain_star as cochain_star
from .subdivision import coarsen, subdivide
from .topology import betti_numbers, boundary_complex, orient

__all__ = [
    "SimplicialMap",
    "betti_numbers",
    "boundary",
    "boundary_complex",
    "coarsen",
    "cup",
    "orient",
    "subdivide",
]
