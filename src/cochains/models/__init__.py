"""Train a model on a data set and use it: what `cochains train` and `cochains predict` run."""

from ._model import Model, load
from ._options import Options
from ._training import train

__all__ = ["Model", "Options", "load", "train"]
