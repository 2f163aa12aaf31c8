"""The heat kernel of a data set, kept among its arrays so that packing stores it."""

import dataclasses

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import instance
from cochains._complex.mesh import Mesh
from cochains._hodge.heat import HeatKernel, Spectrum
from cochains._hodge.heat_modes import laplacian
from cochains._topology.welding import Welded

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


def with_modes(dataset: Dataset, count: int, welded: Welded | None = None) -> Dataset:
    """The data set with `count` modes of each mesh, or of its welded copy, unless it has those."""
    meshes, vertices = (
        (dataset.meshes, slice(None)) if welded is None else (welded.meshes, welded.images[0])
    )
    # Stored modes outlive a replacement of the meshes, which the lengths of the edges betray. Where
    # welding joins vertices and no edges, the share of vertices that it keeps does.
    kept = _vertex_counts(meshes) / _vertex_counts(dataset.meshes)
    stored, lengths = dataset.member_arrays, _total_lengths(meshes) * kept
    is_there = "_eigenvalues" in stored and stored["_eigenvalues"].shape == (len(dataset), count)
    if is_there and np.allclose(stored["_lengths"], lengths, rtol=1e-9, atol=0):
        return dataset
    values, modes, _, _, pieces = HeatKernel(meshes, count)._spectrum
    assert pieces is not None
    on_vertices = {"_modes": (0, modes[vertices]), "_pieces": (0, pieces[vertices])}
    return dataclasses.replace(
        dataset,
        simplex_arrays={**dataset.simplex_arrays, **on_vertices},
        member_arrays={**stored, "_eigenvalues": values, "_lengths": lengths},
    )


def _vertex_counts(meshes: Mesh) -> HostArray:
    return np.bincount(meshes.complex.owners(0), minlength=len(meshes)).clip(min=1)


def _total_lengths(meshes: Mesh) -> HostArray:
    tails, heads = meshes.points[meshes.complex.simplices(1).T].astype(np.float64)
    return np.bincount(meshes.complex.owners(1), np.linalg.norm(heads - tails, axis=1), len(meshes))
