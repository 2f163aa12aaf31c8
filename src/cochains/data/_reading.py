"""Telling what a path holds, and reading folders of meshes."""

import os
import warnings
from pathlib import Path

import numpy as np

from cochains._complex.batching import batch
from cochains._complex.mesh import Mesh

from ._dataset import Dataset, graph_batch, not_empty, readable_rows
from ._molecules import MoleculeReading, smiles_dataset
from ._packed import is_packed, load_dataset
from ._sdf import sdf_dataset
from ._splits import PARTS
from ._table import Table, column_named, folded, listing
from ._table_reading import read_table
from ._text import suffix_of
from ._tu import tu_dataset, tu_indicators

_MOST_ROUNDING = 1e-3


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
    reading = MoleculeReading("computed" if conformers else "given", rings)
    dataset = read_rows(Path(path), smiles, reading)
    if dataset.kind != "molecules" and (conformers or rings):
        raise ValueError(
            f"Conformers and rings apply to molecules, but {path} holds {dataset.kind}. Leave "
            "those options out."
        )
    if conformers and not dataset.conformers:
        raise _packed_without("conformers", path)
    return not_empty(dataset)


def read_rows(path: Path, smiles: str | None, reading: MoleculeReading) -> Dataset:
    """As `read_dataset`, even if no row is readable. Only molecules heed what is `wanted`."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    if is_packed(path):
        dataset = load_dataset(path)
        if dataset.kind == "molecules" and reading.must_place and not dataset.embedded:
            raise _packed_without("conformers", path)
        if dataset.kind == "molecules" and reading.rings and dataset.rings is None:
            raise _packed_without("rings", path)
    elif suffix_of(path) in (".sdf", ".sd", ".mol") and path.is_file():
        dataset = sdf_dataset(path, reading)
    elif indicators := tu_indicators(path):
        if len(indicators) > 1:
            names = listing(file.name for file in indicators)
            raise ValueError(f"Expected one TU data set in {path}, got {names}. Separate them.")
        dataset = tu_dataset(indicators[0])
    elif path.is_dir() or _is_mesh(path):
        dataset = _mesh_dataset(path)
    else:
        return smiles_dataset(read_table(path), smiles, reading)
    if smiles is not None and dataset.kind != "molecules":
        raise ValueError(f"SMILES apply to molecules, but {path} holds {dataset.kind}.")
    if smiles is not None and column_named(dataset.table, smiles) != dataset.smiles_column:
        raise ValueError(f"The molecules of {path} are not from {smiles!r}. Leave out --smiles.")
    return dataset


def _packed_without(option: str, path: str | os.PathLike[str]) -> ValueError:
    return ValueError(f"{path} was packed without {option}. Pack it again with --{option}.")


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
    if any(labels := list(map(_class_of, files))):
        columns["label"] = labels
    meshes, skipped = [], {}
    for row, file in enumerate(files):
        try:
            meshes.append(_single_precision_mesh(folder / file))
        except (ValueError, OSError) as error:
            skipped[row] = str(error)
    return Dataset(
        meshes=_in_one_space(meshes),
        table=Table(columns),
        rows=readable_rows(len(files), skipped),
        skipped=skipped,
        kind="meshes",
        embedded=True,
    )


def _class_of(file: Path) -> str:
    """The outermost folder, other than one like `train` or `test`."""
    return next((name for name in file.parent.parts if folded(name) not in PARTS), "")


def _in_one_space(meshes: list[Mesh]) -> Mesh:
    if not meshes:
        return graph_batch(np.zeros((0, 3)), np.zeros((0, 2), np.int64), np.zeros(0, np.int64), 0)
    width = max(mesh.ambient_dim for mesh in meshes)
    return batch(
        m.with_points(np.pad(m.points, [(0, 0), (0, width - m.ambient_dim)])) for m in meshes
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
    single = Mesh(mesh.complex, np.asarray(mesh.points, np.float32))
    size = np.ptp(mesh.points, axis=0).max()
    if np.abs(single.points - mesh.points).max() > _MOST_ROUNDING * size > 0:
        warnings.warn(
            f"{file} lies so far from the origin that float32 blurs its shape. Centre it.",
            stacklevel=5,
        )
    return single
