"""Tables, molecules, graphs and folders of meshes as packed data sets, with targets and splits."""

from cochains._base.public import publish as _publish
from cochains._formats.tables.reading import read_table
from cochains._formats.tables.table import Table
from cochains._formats.tables.writing import write_table

from ._dataset import Dataset
from ._heat import heat_kernel
from ._molecules import from_smiles
from ._packed import load_dataset
from ._paths import path_dataset
from ._reading import read_dataset
from ._splits import Split, split_dataset
from ._targets import Targets, select_targets

__all__ = [
    "Dataset",
    "Split",
    "Table",
    "Targets",
    "from_smiles",
    "heat_kernel",
    "load_dataset",
    "path_dataset",
    "read_dataset",
    "read_table",
    "select_targets",
    "split_dataset",
    "write_table",
]

_publish(__name__)
