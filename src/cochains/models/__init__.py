"""Train a model on a data set and use it: what `cochains train` and `cochains predict` run."""

from cochains._base.public import publish as _publish

from ._destination import claimed as claimed
from ._destination import is_first_process as is_first_process
from ._inputs import as_dataset as as_dataset
from ._inputs import reading_for as reading_for
from ._model import Model, load
from ._model import read_like as read_like
from ._options import Options
from ._preset import for_packing as for_packing
from ._screening import screen as screen
from ._training import fitted_model as fitted_model
from ._training import starting_point as starting_point
from ._training import train
from ._training import weighted as weighted

__all__ = ["Model", "Options", "load", "train"]

_publish(__name__)
