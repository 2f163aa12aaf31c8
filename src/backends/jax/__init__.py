"""Layers for jax."""

from cochains._optional import require as _require

_require("equinox", extra="jax")

from cochains._core.padding import Buckets

from ._ect import *  # noqa: F403
from ._forms import IntegrationLayer, NeuralForm
from ._meshes import as_mesh
from ._message_passing import *  # noqa: F403
from ._predictor import Predictor
