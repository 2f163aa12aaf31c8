"""From labels on simplices to what a model learns."""

import dataclasses
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cochains._base.arrays import HostArray, to_numpy
from cochains._complex.cochain import Cochain

from ._dataset import Dataset

_MOST_CLASSES = 256


def part_labels(dataset: Dataset) -> list[str]:
    """The names of the arrays that are labels on simplices, as the others start with `_`."""
    return [name for name in dataset.simplex_arrays if not name.startswith("_")]


def are_values(labels: HostArray) -> bool:
    """Whether they are numbers that cannot be classes: not all whole, or too many."""
    if labels.dtype.kind not in "fiu":
        return False
    distinct = np.unique(labels[labels == labels])
    return len(distinct) > _MOST_CLASSES or bool((distinct % 1).any())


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


def labels_of(given: Cochain | ArrayLike) -> HostArray:
    return np.ravel(to_numpy(given.values) if isinstance(given, Cochain) else given)


def fitting_degree(dataset: Dataset, given: list[Any], noun: str) -> tuple[int, dict[int, str]]:
    """The simplices that most of the members' arrays fit, and how each other array fails to."""
    if dataset.kind not in ("meshes", "paths") or len(given) != len(dataset):
        raise ValueError(
            f"Expected meshes or paths and an array of {noun} for each, got {len(dataset)} "
            f"{dataset.kind} and {len(given)} arrays."
        )
    sizes, complex = [len(labels_of(own)) for own in given], dataset.meshes.complex
    counts = np.array([np.bincount(complex.owners(k), minlength=len(dataset)) for k in range(3)])
    stated = np.array([getattr(own, "degree", -1) for own in given])
    fits = (counts == sizes) & ((stated < 0) | (stated == np.arange(3)[:, None]))
    votes = fits.sum(axis=1)
    if np.count_nonzero(votes == votes.max()) > 1:
        raise ValueError(
            f"Expected {noun} for the vertices, the edges or the faces; the first member has "
            f"{counts[:, 0].tolist()} of them, and {sizes[0]} {noun}. A Cochain says which."
        )
    degree = int(votes.argmax())
    others = np.flatnonzero(~fits[degree]).tolist()
    return degree, {
        m: f"it has {sizes[m]} {noun} for {counts[degree, m]} simplices" for m in others
    }


def with_part_labels(dataset: Dataset, given: Iterable[Any]) -> tuple[Dataset, HostArray | None]:
    """The members that their arrays fit, with those values or indices of classes; any classes."""
    given = list(given)
    degree, misfits = fitting_degree(dataset, given, "labels")
    for member, reason in misfits.items():
        noun = "Path" if dataset.kind == "paths" else "Mesh"
        warnings.warn(f"{noun} {member} is left out: {reason}.", stacklevel=3)
    kept = np.delete(np.arange(len(dataset)), list(misfits))
    labels = np.concatenate([labels_of(given[member]) for member in kept])
    classes, values = (None, labels) if are_values(labels) else classes_of_parts(labels)
    part = dataset[kept]
    arrays = {name: own for name, own in part.simplex_arrays.items() if name.startswith("_")}
    arrays["label"] = degree, values.ravel()
    return dataclasses.replace(part, simplex_arrays=arrays), classes
