"""Mesh files as a data set, with their subfolders as classes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from cochains._base.arrays import to_numpy
from cochains._complex.batching import batch
from cochains._complex.cochain import Cochain
from cochains._complex.curved import require_straight
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._formats.tables.table import Table, folded
from cochains._formats.text import visible_files
from cochains.io import MESH_SUFFIXES, read_mesh

from ._dataset import Dataset, graph_batch, readable_rows
from ._source import Source
from ._split_names import PARTS

# The share of its size by which rounding may move the points of a mesh.
_MOST_ROUNDING = 1e-6


def read(source: Source) -> Dataset | None:
    folder, files = mesh_files(source.path)
    return mesh_dataset(folder, files) if files else None


def mesh_files(path: Path) -> tuple[Path, list[Path]]:
    """The folder that is `path` or holds it, and the mesh files of `path` relative to it."""
    folder, files = (path, visible_files(path)) if path.is_dir() else (path.parent, [path])
    return folder, [f.relative_to(folder) for f in files if f.suffix.lower() in MESH_SUFFIXES]


def _read_corners(path: Path) -> Mesh:
    return read_mesh(path, curved=False)


def mesh_dataset(
    folder: Path, files: list[Path], read: Callable[[Path], Mesh] = _read_corners
) -> Dataset:
    """A row for each file, which is skipped if it cannot be read."""
    columns = {"file": [file.as_posix() for file in files]}
    if any(labels := list(map(class_of, files))):
        columns["label"] = labels
    meshes, skipped = [], {}
    for row, file in enumerate(files):
        try:
            meshes.append(_checked(read(folder / file), folder / file))
        except (ValueError, OSError) as error:
            skipped[row] = str(error)
    return Dataset(
        meshes=narrowed(_in_one_space(meshes)),
        table=Table(columns),
        rows=readable_rows(len(files), skipped),
        skipped=skipped,
        kind="meshes",
        embedded=True,
    )


def class_of(file: Path) -> str:
    """The outermost folder, other than one like `train` or `test`."""
    return next((name for name in file.parent.parts if folded(name) not in PARTS), "")


def _in_one_space(meshes: list[Mesh]) -> Mesh:
    if not meshes:
        return graph_batch(np.zeros((0, 3)), np.zeros((0, 2), np.int64), np.zeros(0, np.int64), 0)
    width = max(mesh.ambient_dim for mesh in meshes)
    return batch(
        m.with_points(np.pad(m.points, [(0, 0), (0, width - m.ambient_dim)])) for m in meshes
    )


def _checked(mesh: Mesh, file: Path) -> Mesh:
    if mesh.complex.dim < 0:
        raise ValueError(f"{file} has no vertices.")
    if np.abs(mesh.points).max() > np.finfo(np.float32).max:
        raise ValueError(f"{file} has coordinates too large for single precision. Scale it down.")
    return Mesh(mesh.complex, mesh.points)


def narrowed(meshes: Mesh) -> Mesh:
    """A bare batch on the host: in float32, unless that would blur a member that lies far away.

    It then stays in float64, for a model to take the offsets out before it narrows the points.
    """
    require_straight(meshes, "a model")
    complex, points = meshes.complex._map_tables(to_numpy), to_numpy(meshes.points)
    if points.dtype == np.float32:
        return Mesh(complex, points)
    points, owners = points.astype(np.float64), complex.owners(0)
    single = Mesh(complex, points.astype(np.float32))
    errors, sizes = (
        readout(Cochain(complex, 0, np.abs(gaps).max(axis=1)), "max")
        for gaps in (single.points - points, points - points[owners.searchsorted(owners)])
    )
    return Mesh(complex, points) if (errors > _MOST_ROUNDING * sizes).any() else single
