"""Simplicial complexes, cochains and differential forms on any array library."""

from ._calculus import *  # noqa: F403
from ._core.batching import batch, partition
from ._core.cochain import Chain, Cochain, pair
from ._core.complex import SimplicialComplex
from ._core.form import Form
from ._core.integration import integrate
from ._core.mesh import Mesh
from ._core.quadrature import QuadratureRule, quadrature_rule
from ._core.readout import readout
from ._discrete import *  # noqa: F403
