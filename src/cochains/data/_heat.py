"""The heat kernel of a data set, kept among its arrays so that packing stores it."""

import dataclasses

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import instance
from cochains._hodge.heat import HeatKernel, Spectrum
from cochains._hodge.heat_modes import laplacian

from ._dataset import Dataset

_USUAL_COUNT = 64


def heat_kernel(dataset: Dataset, count: int | None = None) -> HeatKernel:
    """The `HeatKernel` of `dataset.meshes`, from the modes that `cochains pack` stored if it did.

    Args:
        dataset: A data set of meshes, or a part of one.
        count: How many modes; by default as many as are stored, or else 64.

    Examples:
        >>> from cochains.data import heat_kernel, read_dataset
        >>> _ = open("a.off", "w").write("OFF\\n3 1 0\\n0 0 0\\n1 0 0\\n0 1 0\\n3 0 1 2\\n")
        >>> heat_kernel(read_dataset("a.off")).signatures([100.0]).round(3).ravel().tolist()
        [2.0, 2.0, 2.0]
    """
    stored = instance(dataset, Dataset, "dataset").member_arrays.get("_eigenvalues")
    if count is None:
        count = _USUAL_COUNT if stored is None else stored.shape[1]
    dataset = with_modes(dataset, count)
    complex = dataset.meshes.complex
    precise = dataset.meshes.with_points(dataset.meshes.points.astype(np.float64))
    mass = laplacian(precise, complex.dim)[1].astype(np.float32)
    modes, pieces = (dataset.simplex_arrays[name][1] for name in ("_modes", "_pieces"))
    values, masses = dataset.member_arrays["_eigenvalues"], mass.sum(axis=1)[:, None]
    return HeatKernel._unchecked(complex, 0, Spectrum(values, modes, mass @ modes, masses, pieces))


def with_modes(dataset: Dataset, count: int) -> Dataset:
    """The data set with `count` modes of each mesh, unless it has those already."""
    stored, lengths = dataset.member_arrays, _total_lengths(dataset)
    is_there = "_eigenvalues" in stored and stored["_eigenvalues"].shape == (len(dataset), count)
    # Stored modes outlive a replacement of the meshes, which the lengths of the edges betray.
    if is_there and np.allclose(stored["_lengths"], lengths, rtol=1e-9, atol=0):
        return dataset
    found = HeatKernel(dataset.meshes, count)._spectrum
    on_vertices = {"_modes": (0, found.modes), "_pieces": (0, found.pieces)}
    return dataclasses.replace(
        dataset,
        simplex_arrays={**dataset.simplex_arrays, **on_vertices},
        member_arrays={**stored, "_eigenvalues": found.eigenvalues, "_lengths": lengths},
    )


def _total_lengths(dataset: Dataset) -> HostArray:
    complex = dataset.meshes.complex
    tails, heads = dataset.meshes.points[complex.simplices(1).T].astype(np.float64)
    return np.bincount(complex.owners(1), np.linalg.norm(heads - tails, axis=1), len(dataset))
