"""Telling which kind of data a path holds."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from cochains._formats.lacking import refuse_lacking_formats
from cochains._formats.tables.table import column_named
from cochains._formats.text import visible_files

from . import _meshes, _molecules, _networks, _parts, _paths, _sdf, _tu, _xyz
from ._dataset import Dataset, not_empty
from ._packed import load_dataset
from ._packing import is_packed
from ._source import Degree, MoleculeReading, Source


def _read_packed(source: Source) -> Dataset | None:
    if not is_packed(source.path):
        return None
    dataset, reading = load_dataset(source.path, verify=True), source.molecules
    if dataset.kind == "molecules" and reading.must_place and not dataset.embedded:
        raise _packed_without("conformers", source.path)
    if dataset.kind == "molecules" and reading.rings and dataset.rings is None:
        raise _packed_without("rings", source.path)
    return dataset


# Each gives None for data that is not of its kind. The last takes any file for a table of SMILES.
_READERS: tuple[Callable[[Source], Dataset | None], ...] = (
    _read_packed,
    _tu.read,
    _parts.read,
    _meshes.read,
    _sdf.read,
    _xyz.read,
    _paths.read,
    _networks.read,
    _molecules.read,
)


def read_dataset(
    path: str | os.PathLike[str],
    *,
    smiles: str | None = None,
    conformers: bool = False,
    rings: bool = False,
    target: str | Iterable[str] = (),
) -> Dataset:
    """Read molecules, graphs, meshes, paths or edges into one batch, beside their table.

    Args:
        path: A table with SMILES, an SDF, XYZ files, a TU folder, a mesh file, a folder of meshes
            with one subfolder per class or none, a file of paths, a table of a network's edges,
            or a packed data set. Tables, SDFs and TU data may also be a folder of parts, such as
            `train.csv`.
        smiles: The column of SMILES; needed only if several hold them.
        conformers: Whether RDKit computes 3-D positions, which then are the points.
        rings: Whether each ring is coned over its centroid, so that 2-forms apply.
        target: The columns or fields that hold labels, where the reader must tell them from data.

    Example:
        >>> from cochains import data
        >>> data.write_table("assay.csv", ["smiles", "logP"], [["CCO", -0.31], ["O", -1.38]])
        >>> data.read_dataset("assay.csv")
        Dataset(2 molecules in R^9, counts=(4, 2), skipped=0)
    """
    reading = MoleculeReading("computed" if conformers else "given", rings)
    dataset = read_rows(
        Path(path), smiles, reading, [target] if isinstance(target, str) else target
    )
    if dataset.kind != "molecules" and (conformers or rings):
        raise ValueError(
            f"Conformers and rings apply to molecules, but {path} holds {dataset.kind}. Leave "
            "those options out."
        )
    if (conformers or rings) and dataset.smiles_column is None:
        raise ValueError(f"Conformers and rings need bonds, which {path} lacks. Leave them out.")
    if conformers and not dataset.conformers:
        raise _packed_without("conformers", path)
    return not_empty(dataset)


def read_rows(
    path: Path,
    smiles: str | None,
    reading: MoleculeReading,
    targets: Iterable[str] = (),
    degree: Degree = "any",
) -> Dataset:
    """As `read_dataset`, even if no row is readable. Only molecules heed the `reading`."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    source = Source(path, smiles, reading, tuple(targets), degree)
    dataset = next((found for read in _READERS if (found := read(source)) is not None), None)
    if dataset is None:
        refuse_lacking_formats(visible_files(path))
        raise ValueError(
            f"Expected mesh files, a TU data set (NAME_A.txt, NAME_graph_indicator.txt), files "
            f"like train.csv and test.csv, or a packed data set in {path}, found none. For one "
            "table, name the file itself."
        )
    if smiles is not None and dataset.kind != "molecules":
        raise ValueError(f"SMILES apply to molecules, but {path} holds {dataset.kind}.")
    if smiles is not None and column_named(dataset.table, smiles) != dataset.smiles_column:
        raise ValueError(f"The molecules of {path} are not from {smiles!r}. Leave out `smiles`.")
    return dataset


def as_spelt(dataset: Dataset) -> Dataset:
    """The same rows, with conformers of the SMILES as spelt in place of the canonical ones."""
    if not (dataset.conformers and dataset._canonical):
        return dataset
    reading = MoleculeReading("computed", dataset.rings is not None, as_spelt=True)
    if dataset._origin is not None:
        again = read_rows(Path(dataset._origin), None, reading)
    else:
        again = _molecules.smiles_dataset(dataset.table, dataset.smiles_column, reading)
    if (
        len(dataset) + len(dataset.skipped) == len(dataset.table)
        and (np.diff(dataset.rows) > 0).all()
    ):
        return again
    return again[again.rows.searchsorted(dataset.rows[np.isin(dataset.rows, again.rows)])]


def _packed_without(option: str, path: str | os.PathLike[str]) -> ValueError:
    return ValueError(f"{path} was packed without {option}. Pack it again with `{option}=True`.")
