"""From labels on simplices to what a model learns."""

from typing import Any

import numpy as np

from cochains._base.arrays import HostArray

from ._dataset import Dataset

_MOST_CLASSES = 256


def part_labels(dataset: Dataset) -> list[str]:
    """The names of the arrays that are labels on simplices, as the others start with `_`."""
    return [name for name in dataset.simplex_arrays if not name.startswith("_")]


def classes_of_parts(labels: HostArray) -> tuple[HostArray, HostArray]:
    """The classes, ascending, and each label's index `(n, 1)` among them, or NaN if it is NaN."""
    known: Any = labels == labels
    classes, indices = np.unique(labels[known], return_inverse=True)
    if not 2 <= len(classes) <= _MOST_CLASSES:
        raise ValueError(
            f"Expected 2 to {_MOST_CLASSES} different labels of parts, got {len(classes):,}. "
            "Parts are classes, such as 1, 2, 3."
        )
    values = np.full((len(labels), 1), np.nan, np.float32)
    values[known, 0] = indices
    return classes, values
