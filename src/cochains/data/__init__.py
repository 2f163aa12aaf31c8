"""Tables, molecules, graphs and folders of meshes as packed data sets, with targets and splits."""

from cochains._base.public import publish as _publish
from cochains._formats.tables.reading import read_table
from cochains._formats.tables.table import Table
from cochains._formats.tables.writing import write_table

from ._dataset import Dataset
from ._dataset import has_gaps as has_gaps
from ._dataset import listed_by_row as listed_by_row
from ._dataset import not_empty as not_empty
from ._dataset import reading_report as reading_report
from ._drawings import drawn_in_space as drawn_in_space
from ._drawings import drawn_with_bonds as drawn_with_bonds
from ._drawings import symbols_of as symbols_of
from ._heat import heat_kernel
from ._inputs import column_values as column_values
from ._inputs import input_values as input_values
from ._inputs import with_inputs as with_inputs
from ._labels import bounded as bounded
from ._labels import class_index as class_index
from ._molecules import from_smiles
from ._molecules import listed_dataset as listed_dataset
from ._molecules import with_marks as with_marks
from ._packed import load_dataset
from ._packing import is_packed as is_packed
from ._packing import require_free as require_free
from ._part_targets import classes_of_parts as classes_of_parts
from ._part_targets import labels_of as labels_of
from ._part_targets import part_labels as part_labels
from ._part_targets import with_part_labels as with_part_labels
from ._paths import path_dataset
from ._reading import as_spelt as as_spelt
from ._reading import read_dataset
from ._reading import read_rows as read_rows
from ._smiles import quiet_rdkit as quiet_rdkit
from ._source import MoleculeReading as MoleculeReading
from ._splits import Split, split_dataset
from ._targets import Targets, select_targets
from ._targets import labels_for as labels_for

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
