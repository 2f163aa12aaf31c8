"""Telling what a path holds, and reading folders of meshes."""

import os
from pathlib import Path

import numpy as np

from cochains._core.batching import batch
from cochains._core.mesh import Mesh

from ._dataset import Dataset, readable_rows
from ._molecules import smiles_dataset
from ._packed import is_packed, load_dataset
from ._sdf import sdf_dataset
from ._table import Table, column_named, listing
from ._table_files import read_table
from ._text import suffix_of
from ._tu import tu_dataset, tu_indicators


def read_dataset(
    path: str | os.PathLike[str],
    *,
    smiles: str | None = None,
    conformers: bool = False,
    rings: bool = False,
) -> Dataset:
    """Read molecules, graphs or meshes into one batch, beside their table.

    Args:
        path: A table with SMILES, an SDF, a TU folder, a mesh file, a folder of meshes with one
            subfolder per class or none, or a packed data set.
        smiles: The column of SMILES; needed only if several hold them.
        conformers: Whether RDKit computes 3-D positions, which then are the points.
        rings: Whether each ring is coned over its centroid, so that 2-forms apply.
    """
    path = Path(path)
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    if is_packed(path):
        return _as_asked(load_dataset(path), path, smiles, conformers, rings)
    if suffix_of(path) in (".sdf", ".sd", ".mol") and path.is_file():
        return _as_asked(sdf_dataset(path, conformers, rings), path, smiles, conformers, rings)
    if indicators := tu_indicators(path):
        if len(indicators) > 1:
            names = listing(file.name for file in indicators)
            raise ValueError(f"Expected one TU data set in {path}, got {names}. Separate them.")
        return _as_asked(tu_dataset(indicators[0]), path, smiles, conformers, rings)
    if path.is_dir() or _is_mesh(path):
        return _as_asked(_mesh_dataset(path), path, smiles, conformers, rings)
    return smiles_dataset(read_table(path), smiles, conformers, rings)


def _as_asked(
    dataset: Dataset, path: Path, smiles: str | None, conformers: bool, rings: bool
) -> Dataset:
    """The data set, unless an option would go unheeded."""
    if dataset.kind != "molecules" and (smiles is not None or conformers or rings):
        raise ValueError(
            f"SMILES, conformers and rings apply to molecules, but {path} holds {dataset.kind}. "
            "Leave those options out."
        )
    if smiles is not None and column_named(dataset.table, smiles) != dataset.smiles_column:
        raise ValueError(f"The molecules of {path} are not from {smiles!r}. Leave out --smiles.")
    if (conformers and not dataset.embedded) or (rings and dataset.rings is None):
        missing = "conformers" if conformers and not dataset.embedded else "rings"
        raise ValueError(f"{path} was packed without {missing}. Pack it again with --{missing}.")
    return dataset


def _is_mesh(path: Path) -> bool:
    from cochains.io import MESH_SUFFIXES

    return path.suffix.lower() in MESH_SUFFIXES and path.is_file()


def _mesh_dataset(path: Path) -> Dataset:
    folder = path if path.is_dir() else path.parent
    files = [file.relative_to(folder) for file in (_mesh_files(path) if path.is_dir() else [path])]
    if not files:
        raise ValueError(
            f"Expected mesh files, a TU data set (NAME_A.txt, NAME_graph_indicator.txt) or a "
            f"packed data set in {path}, found none. For a table, name the file itself."
        )
    columns = {"file": [file.as_posix() for file in files]}
    if any(len(file.parts) > 1 for file in files):
        columns["label"] = [file.parts[0] if len(file.parts) > 1 else "" for file in files]
    meshes, skipped = [], {}
    for row, file in enumerate(files):
        try:
            meshes.append(_single_precision_mesh(folder / file))
        except (ValueError, OSError) as error:
            skipped[row] = str(error)
    rows = readable_rows(len(files), skipped, "mesh")
    width = max(mesh.ambient_dim for mesh in meshes)
    padded = (m.with_points(np.pad(m.points, [(0, 0), (0, width - m.ambient_dim)])) for m in meshes)
    return Dataset(
        meshes=batch(padded),
        table=Table(columns),
        rows=rows,
        skipped=skipped,
        kind="meshes",
        embedded=True,
    )


def _mesh_files(folder: Path) -> list[Path]:
    """Mesh files at any depth, by name, without the hidden ones that archivers leave."""
    files = []
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith((".", "__MACOSX")):
            files += _mesh_files(entry) if entry.is_dir() else [entry] * _is_mesh(entry)
    return files


def _single_precision_mesh(file: Path) -> Mesh:
    from cochains.io import read_mesh

    mesh = read_mesh(file)
    if mesh.complex.dim < 0:
        raise ValueError(f"{file} has no vertices.")
    return Mesh(mesh.complex, np.asarray(mesh.points, np.float32))
