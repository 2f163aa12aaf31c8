"""Torch modules around the core."""

from cochains._base.optional import require as _require
from cochains._base.public import publish as _publish

_require("torch", extra="torch")


from ._ect import EctLayer
from ._forms import IntegrationLayer, NeuralForm
from ._heat import HeatBlock
from ._meshes import as_mesh, collate
from ._message_passing import MessagePassing
from ._paths import PathBlock
from ._predictor import Predictor
from ._solve import SolveBlock
from ._space import SpaceBlock
from ._training import TorchEngine as TorchEngine
from ._weights import named_weights, with_weights

__all__ = [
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
    "collate",
    "named_weights",
    "with_weights",
]

_publish(__name__)
