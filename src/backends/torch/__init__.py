"""Layers for torch."""

from cochains._optional import require as _require

_require("torch", extra="torch")

from ._ect import *  # noqa: F403
from ._forms import IntegrationLayer, NeuralForm
from ._meshes import as_mesh, collate
from ._message_passing import *  # noqa: F403
from ._predictor import Predictor
