"""From labels on simplices to what a model learns."""

import dataclasses
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray, to_numpy
from cochains._complex.cochain import Cochain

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


def labels_of(given: Any) -> HostArray:
    return np.ravel(to_numpy(given.values) if isinstance(given, Cochain) else given)


def with_part_labels(dataset: Dataset, given: Iterable[Any]) -> tuple[Dataset, HostArray]:
    """The members that their arrays of labels fit, with each label's index, and the classes."""
    given = list(given)
    if dataset.kind != "meshes" or len(given) != len(dataset):
        raise ValueError(
            f"Expected meshes and an array of labels for each, got {len(dataset)} {dataset.kind} "
            f"and {len(given)} arrays."
        )
    labels, complex = list(map(labels_of, given)), dataset.meshes.complex
    counts = np.array([np.bincount(complex.owners(k), minlength=len(dataset)) for k in range(3)])
    stated = np.array([getattr(own, "degree", -1) for own in given])
    fits = (counts == list(map(len, labels))) & ((stated < 0) | (stated == np.arange(3)[:, None]))
    votes = fits.sum(axis=1)
    if np.count_nonzero(votes == votes.max()) > 1:
        raise ValueError(
            f"Expected labels for the vertices, the edges or the faces; the first mesh has "
            f"{counts[:, 0].tolist()} of them, and {len(labels[0])} labels. A Cochain says which."
        )
    degree = int(votes.argmax())
    for row in np.flatnonzero(~fits[degree]):
        found = f"{len(labels[row])} labels for {counts[degree, row]} simplices"
        warnings.warn(f"Mesh {row} is left out: it has {found}.", stacklevel=3)
    kept = np.flatnonzero(fits[degree])
    classes, values = classes_of_parts(np.concatenate([labels[row] for row in kept]))
    part = dataset[kept]
    arrays = {name: own for name, own in part.simplex_arrays.items() if name.startswith("_")}
    arrays["label"] = degree, values[:, 0]
    return dataclasses.replace(part, simplex_arrays=arrays), classes
