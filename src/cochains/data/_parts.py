"""Meshes with a label on each edge, face or vertex, from label files or from a field."""

import collections
import dataclasses
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains._formats.meshes.label_files import Listed, first_cells, listed_simplices, read_labels
from cochains._formats.meshes.reading import MeshFile, read_mesh_file
from cochains._formats.tables.table import Table, folded, listing
from cochains._formats.text import visible_files

from ._dataset import Dataset
from ._meshes import class_of, mesh_dataset, mesh_files
from ._source import Source

NOUNS = ("vertices", "edges", "faces")
_LABEL_SUFFIXES = (".eseg", ".seg")
_FIELD_SUFFIXES = (".ply", ".vtu", ".vtp", ".vtk")
_USUAL_FIELDS = ("label", "labels", "seg", "segment", "segmentation", "part", "class")
_FILES_SEARCHED = 8


class _Found(NamedTuple):
    """For each degree that fits, where a file lists the simplices, and their labels."""

    listed: dict[int, Listed]
    labels: dict[int, HostArray]


def read(source: Source) -> Dataset | None:
    folder, files = mesh_files(source.path)
    if not files or source.degree is None:
        return None
    name, label_files = "label", {}
    if source.degree == "any":
        label_files = _label_files(source.path, folder)
        field = (
            None if label_files and not source.targets else _field(folder, files, source.targets)
        )
        if not (label_files or field):
            return None
        name, label_files = (field, {}) if field else (name, label_files)
    found: dict[Path, _Found] = {}

    def read_one(path: Path) -> Mesh:
        file = read_mesh_file(path, fields=source.degree == "any" and not label_files)
        if file.mesh.complex.dim != 2 or not np.ptp(file.mesh.points, axis=0).any():
            raise ValueError(f"{path} is no surface: parts are learned on polygons alone.")
        if source.degree != "any":
            assert source.degree is not None
            found[path] = _Found({source.degree: listed_simplices(file, source.degree)}, {})
        elif label_files:
            found[path] = _from_label_file(path, file, label_files.get(path.stem, []))
        else:
            found[path] = _from_field(path, file, name)
        return file.mesh

    dataset = mesh_dataset(folder, files, read_one)
    dataset = dataclasses.replace(dataset, table=Table({"file": dataset.table["file"]}))
    if unused := sorted(label_files.keys() - {file.stem for file in files}):
        warnings.warn(f"No mesh goes with the label files of {listing(unused)}.", stacklevel=5)
    return _with_arrays(dataset, [found[folder / files[row]] for row in dataset.rows], name)


def _with_arrays(dataset: Dataset, found: list[_Found], name: str) -> Dataset:
    """The data set with the degree that most of its members fit, and without the others."""
    if not found:
        return dataset
    votes = collections.Counter(degree for own in found for degree in own.listed)
    degree = max(votes, key=lambda k: (votes[k], k))
    fits = np.array([degree in own.listed for own in found])
    if not fits.all():
        reasons = {
            row: f"{dataset.table['file'][row]} has labels on its {NOUNS[min(own.listed)]}, but "
            f"the other meshes on their {NOUNS[degree]}."
            for row, own in zip(dataset.rows.tolist(), found, strict=True)
            if degree not in own.listed
        }
        dataset = dataclasses.replace(dataset[fits.nonzero()[0]], skipped=dataset.skipped | reasons)
        found = [own for own in found if degree in own.listed]
    places, counts = zip(*(own.listed[degree] for own in found), strict=True)
    arrays = {"_places": (degree, np.concatenate(places))}
    if found[0].labels:
        arrays[name] = degree, np.concatenate([own.labels[degree] for own in found])
    return dataclasses.replace(
        dataset, simplex_arrays=arrays, member_arrays={"_listed": np.array(counts)}
    )


def _label_files(path: Path, folder: Path) -> dict[str, list[Path]]:
    """By stem, the label files of the commoner kind."""
    files = visible_files(folder) if path.is_dir() else []
    kinds = ([file for file in files if file.suffix.lower() == s] for s in _LABEL_SUFFIXES)
    by_stem = collections.defaultdict(list)
    for file in max(kinds, key=len):
        by_stem[file.stem].append(file)
    return dict(by_stem)


def _from_label_file(path: Path, file: MeshFile, candidates: list[Path]) -> _Found:
    if not candidates:
        raise ValueError(f"{path} has no label file, such as {path.stem}.eseg or {path.stem}.seg.")
    shared = [len(set(other.parent.parts) & set(path.parent.parts)) for other in candidates]
    nearest = [other for other, n in zip(candidates, shared, strict=True) if n == max(shared)]
    if len(nearest) > 1:
        raise ValueError(f"{path} could go with {nearest[0]} or {nearest[1]}. Remove one.")
    labels = read_labels(nearest[0])
    degrees = [1] if nearest[0].suffix.lower() == ".eseg" else [2, 0]
    every = {degree: listed_simplices(file, degree) for degree in degrees}
    listed = {degree: own for degree, own in every.items() if own.total == len(labels)}
    if not listed:
        counts = " and ".join(f"{own.total:,} {NOUNS[degree]}" for degree, own in every.items())
        raise ValueError(f"{nearest[0]} has {len(labels):,} labels, but {path} has {counts}.")
    return _Found(listed, {degree: own.of_simplices(labels) for degree, own in listed.items()})


def _field(folder: Path, files: list[Path], targets: tuple[str, ...]) -> str | None:
    """The field of labels, as the user or the files spell it. Subfolders as classes come first."""
    wanted = list(map(folded, targets)) or list(_USUAL_FIELDS)
    if len(set(map(class_of, files))) > 1 and (not targets or "label" in wanted):
        return None
    files = [file for file in files if file.suffix.lower() in _FIELD_SUFFIXES]
    seen: dict[str, str] = {}
    for path in files[:: max(1, len(files) // _FILES_SEARCHED)]:
        try:
            file = read_mesh_file(folder / path, fields=True)
        except (ValueError, OSError):
            continue
        seen |= {folded(name): name for name in (*file.point_fields, *file.cell_fields)}
        if name := next(filter(None, map(seen.get, wanted)), None):
            return name
    if targets and seen and wanted != ["label"]:
        raise ValueError(f"Expected a field {targets[0]!r}, found only {listing(seen.values())}.")
    return None


def _from_field(path: Path, file: MeshFile, name: str) -> _Found:
    on_cells, on_points = (
        next((values for key, values in fields.items() if folded(key) == folded(name)), None)
        for fields in (file.cell_fields, file.point_fields)
    )
    values = on_points if on_cells is None else on_cells
    if values is None:
        raise ValueError(f"{path} has no field {name!r} of labels.")
    if values.size != len(values):
        raise ValueError(f"{path} has several components in its field {name!r}, not one label.")
    values = values.ravel().astype(np.float64)
    if on_cells is None:
        degree, labels = 0, values[file.mesh.complex.vertices]
    else:
        is_on_faces = (np.isfinite(values) & (file.dims[: len(values)] == 2)).any()
        degree = 2 if is_on_faces else 1
        cells = first_cells(file, degree)
        labels = np.append(values, np.nan)[np.where(cells < len(values), cells, -1)]
    if np.isnan(labels).all() or np.isinf(labels).any() or (labels % 1 > 0).any():
        raise ValueError(f"{path} has other values than whole numbers in its field {name!r}.")
    return _Found({degree: listed_simplices(file, degree)}, {degree: labels})
