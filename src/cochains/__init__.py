"""Simplicial complexes, cochains and differential forms on any array library."""

from . import _released_names
from ._base.public import publish as _publish
from ._complex.batching import batch, partition
from ._complex.cochain import Chain, Cochain, pair
from ._complex.complex import SimplicialComplex
from ._complex.mesh import Mesh
from ._complex.readout import readout
from ._discrete.cells import CellComplex
from ._discrete.heat import HeatKernel
from ._discrete.hodge import (
    codifferential,
    hodge_decomposition,
    hodge_eigenvectors,
    hodge_laplacian,
)
from ._discrete.incidence import boundary
from ._discrete.maps import SimplicialMap
from ._discrete.metrics import hodge_star_matrix, mass_matrix
from ._discrete.paths import accumulate, lift_paths
from ._discrete.pointwise import pointwise_products
from ._discrete.products import cup
from ._discrete.subdivision import coarsen, subdivide
from ._discrete.topology import betti_numbers, boundary_complex, orient
from ._discrete.whitney import whitney_form
from ._forms.adaptive import integrate_adaptive
from ._forms.cells import Cells
from ._forms.form import Form
from ._forms.integration import integrate
from ._forms.maps import AffineMap
from ._forms.operands import NoExactIntegralError
from ._forms.polynomial import PolynomialForm
from ._forms.quadrature import QuadratureRule, quadrature_rule
from ._verbs.calculus import d, hodge_star, interior, lie_derivative, pullback, wedge
from ._verbs.integrals import integrate_volume
from ._verbs.verification import Verification, verify
from .io import read_mesh

__all__ = [
    "AffineMap",
    "CellComplex",
    "Cells",
    "Chain",
    "Cochain",
    "Form",
    "HeatKernel",
    "Mesh",
    "NoExactIntegralError",
    "PolynomialForm",
    "QuadratureRule",
    "SimplicialComplex",
    "SimplicialMap",
    "Verification",
    "accumulate",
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
    "lift_paths",
    "mass_matrix",
    "orient",
    "pair",
    "partition",
    "pointwise_products",
    "pullback",
    "quadrature_rule",
    "read_mesh",
    "readout",
    "subdivide",
    "verify",
    "wedge",
    "whitney_form",
]

_publish(__name__)
_released_names.install()
