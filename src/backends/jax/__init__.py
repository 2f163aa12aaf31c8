"""Equinox modules around the core. Importing this makes meshes and cochains pytrees."""

from cochains._base.optional import require as _require
from cochains._base.public import publish as _publish

_require("equinox", extra="jax")
_require("optax", extra="jax")

from cochains._complex.padding import Buckets

from ._ect import EctLayer
from ._forms import IntegrationLayer, NeuralForm
from ._heat import HeatBlock
from ._meshes import as_mesh
from ._message_passing import MessagePassing
from ._paths import PathBlock
from ._predictor import Predictor
from ._solve import SolveBlock
from ._space import SpaceBlock
from ._training import JaxEngine as JaxEngine
from ._weights import named_weights, with_weights

__all__ = [
    "Buckets",
    "EctLayer",
    "HeatBlock",
    "IntegrationLayer",
    "MessagePassing",
    "NeuralForm",
    "PathBlock",
    "Predictor",
    "SolveBlock",
    "SpaceBlock",
    "as_mesh",
    "named_weights",
    "with_weights",
]

_publish(__name__)
