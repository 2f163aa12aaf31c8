"""Simplicial complexes, cochains and differential forms on any array library."""

from ._base.constants import UndecidedError
from ._base.public import publish as _publish
from ._base.public import unpickle as unpickle
from ._complex.batching import batch, partition
from ._complex.cell_complex import CellComplex
from ._complex.cochain import Chain, Cochain, pair
from ._complex.complex import SimplicialComplex
from ._complex.marks import Marks
from ._complex.mesh import Mesh
from ._complex.readout import readout
from ._elements.element_form import ElementForm
from ._elements.pointwise import pointwise_products
from ._elements.whitney import whitney_form
from ._forms.adaptive import integrate_adaptive
from ._forms.cells import Cells
from ._forms.form import Form
from ._forms.integration import integrate
from ._forms.maps import AffineMap
from ._forms.metric import Metric
from ._forms.neural import NetworkForm as _NetworkForm
from ._forms.operands import NoExactIntegralError
from ._forms.polynomial import PolynomialForm
from ._forms.quadrature import QuadratureRule, quadrature_rule
from ._geometry.accumulation import accumulate
from ._geometry.neighbours import neighbours
from ._geometry.paths import lift_paths
from ._hodge.heat import HeatKernel
from ._hodge.hodge import hodge_decomposition, hodge_eigenvectors
from ._hodge.metrics import hodge_star_matrix, mass_matrix
from ._migrations.aliases import install_aliases as _install_aliases
from ._topology.curving import curve
from ._topology.homology import betti_numbers, cohomology, homology, potential
from ._topology.maps import SimplicialMap
from ._topology.orientation import boundary_complex, orient
from ._topology.products import cup
from ._topology.subcomplexes import link, skeleton, star
from ._topology.subdivision import coarsen, subdivide
from ._verbs.calculus import boundary, d, pullback, stack, trace, wedge
from ._verbs.duality import codifferential, hodge_laplacian, hodge_star, inner
from ._verbs.equations import eigenforms, norm, project, solve
from ._verbs.fields import VectorField, flat, interior, lie_derivative, pushforward, sharp
from ._verbs.integrals import integrate_volume
from ._verbs.laplacian import Laplacian
from ._verbs.verification import Verification, verify
from .io import read_mesh

__all__ = [
    "AffineMap",
    "CellComplex",
    "Cells",
    "Chain",
    "Cochain",
    "ElementForm",
    "Form",
    "HeatKernel",
    "Laplacian",
    "Marks",
    "Mesh",
    "Metric",
    "NoExactIntegralError",
    "PolynomialForm",
    "QuadratureRule",
    "SimplicialComplex",
    "SimplicialMap",
    "UndecidedError",
    "VectorField",
    "Verification",
    "accumulate",
    "batch",
    "betti_numbers",
    "boundary",
    "boundary_complex",
    "coarsen",
    "codifferential",
    "cohomology",
    "cup",
    "curve",
    "d",
    "eigenforms",
    "flat",
    "hodge_decomposition",
    "hodge_eigenvectors",
    "hodge_laplacian",
    "hodge_star",
    "hodge_star_matrix",
    "homology",
    "inner",
    "integrate",
    "integrate_adaptive",
    "integrate_volume",
    "interior",
    "lie_derivative",
    "lift_paths",
    "link",
    "mass_matrix",
    "neighbours",
    "norm",
    "orient",
    "pair",
    "partition",
    "pointwise_products",
    "potential",
    "project",
    "pullback",
    "pushforward",
    "quadrature_rule",
    "read_mesh",
    "readout",
    "sharp",
    "skeleton",
    "solve",
    "stack",
    "star",
    "subdivide",
    "trace",
    "verify",
    "wedge",
    "whitney_form",
]

# Models and layers hand out neural forms, whose pickles belong to the core.
_publish(__name__, _NetworkForm)
_install_aliases()
