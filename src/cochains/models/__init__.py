"""Train a model on a data set and use it: what `cochains train` and `cochains predict` run."""

from cochains._base.public import publish as _publish

from ._model import Model, load
from ._options import Options
from ._training import train

__all__ = ["Model", "Options", "load", "train"]

_publish(__name__)
