"""Tables, molecules, graphs and folders of meshes as packed data sets, with targets and splits."""

from cochains._base.public import publish as _publish

from ._dataset import Dataset
from ._molecules import from_smiles
from ._packed import load_dataset
from ._reading import read_dataset
from ._splits import Split, split_dataset
from ._table import Table
from ._table_reading import read_table
from ._table_writing import write_table
from ._targets import Targets, select_targets

__all__ = [
    "Dataset",
    "Split",
    "Table",
    "Targets",
    "from_smiles",
    "load_dataset",
    "read_dataset",
    "read_table",
    "select_targets",
    "split_dataset",
    "write_table",
]

_publish(__name__)
