"""Calculus and topology of cochains."""

from .cells import CellComplex
from .hodge import codifferential, hodge_decomposition, hodge_eigenvectors, hodge_laplacian
from .incidence import boundary
from .incidence import coboundary as coboundary
from .maps import SimplicialMap
from .maps import cochain_pullback as cochain_pullback
from .metrics import hodge_star_matrix, mass_matrix
from .products import cochain_wedge as cochain_wedge
from .products import cup
from .stars import cochain_star as cochain_star
from .stars import dual_star as dual_star
from .subdivision import coarsen, subdivide
from .topology import betti_numbers, boundary_complex, orient
from .whitney import whitney_form

__all__ = [
    "CellComplex",
    "SimplicialMap",
    "betti_numbers",
    "boundary",
    "boundary_complex",
    "coarsen",
    "codifferential",
    "cup",
    "hodge_decomposition",
    "hodge_eigenvectors",
    "hodge_laplacian",
    "hodge_star_matrix",
    "mass_matrix",
    "orient",
    "subdivide",
    "whitney_form",
]
