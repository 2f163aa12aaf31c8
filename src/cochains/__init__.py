"""Simplicial complexes, cochains and differential forms on any array library."""

from ._calculus import (
    AffineMap,
    PolynomialForm,
    Verification,
    d,
    hodge_star,
    integrate_adaptive,
    integrate_volume,
    interior,
    lie_derivative,
    pullback,
    verify,
    wedge,
)
from ._core.batching import batch, partition
from ._core.cochain import Chain, Cochain, pair
from ._core.complex import SimplicialComplex
from ._core.form import Form
from ._core.integration import integrate
from ._core.mesh import Mesh
from ._core.quadrature import QuadratureRule, quadrature_rule
from ._core.readout import readout
from ._discrete import (
    CellComplex,
    SimplicialMap,
    betti_numbers,
    boundary,
    boundary_complex,
    coarsen,
    codifferential,
    cup,
    hodge_decomposition,
    hodge_eigenvectors,
    hodge_laplacian,
    hodge_star_matrix,
    mass_matrix,
    orient,
    subdivide,
    whitney_form,
)
from .io import read_mesh

__all__ = [
    "AffineMap",
    "CellComplex",
    "Chain",
    "Cochain",
    "Form",
    "Mesh",
    "PolynomialForm",
    "QuadratureRule",
    "SimplicialComplex",
    "SimplicialMap",
    "Verification",
    "batch",
    "betti_numbers",
    "boundary",
    "boundary_complex",
    "coarsen",
    "codifferential",
    "cup",
    "d",
    "hodge_decomposition",
    "hodge_eigenvectors",
    "hodge_laplacian",
    "hodge_star",
    "hodge_star_matrix",
    "integrate",
    "integrate_adaptive",
    "integrate_volume",
    "interior",
    "lie_derivative",
    "mass_matrix",
    "orient",
    "pair",
    "partition",
    "pullback",
    "quadrature_rule",
    "read_mesh",
    "readout",
    "subdivide",
    "verify",
    "wedge",
    "whitney_form",
]
