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
from ._fields import Field, with_fields
from ._meshes import class_of, mesh_dataset, mesh_files
from ._source import Source

NOUNS = ("vertices", "edges", "faces")
_LABEL_SUFFIXES = (".eseg", ".seg")
_FIELD_SUFFIXES = (".ply", ".vtu", ".vtp", ".vtk")
_USUAL_FIELDS = ("label", "labels", "seg", "segment", "segmentation", "part", "class")
_FILES_SEARCHED = 8


class _Found(NamedTuple):
    """For each degree that fits, where a file lists the simplices, and their labels by name."""

    listed: dict[int, Listed]
    labels: dict[int, dict[str, HostArray]]


def read(source: Source) -> Dataset | None:
    folder, files = mesh_files(source.path)
    if not files or source.degree is None:
        return None
    label_files, names = {}, []
    if source.degree == "any":
        label_files = _label_files(source.path, folder)
        if source.targets or not label_files:
            names = _label_fields(folder, files, source.targets)
        if not (label_files or names):
            return None
        label_files = {} if names else label_files
    found: dict[Path, _Found] = {}
    fields: dict[Path, dict[str, Field]] = {}

    def read_one(path: Path) -> Mesh:
        file = read_mesh_file(path, fields=True)
        if file.mesh.complex.dim != 2 or not np.ptp(file.mesh.points, axis=0).any():
            raise ValueError(f"{path} is no surface: parts are learned on polygons alone.")
        if source.degree != "any":
            assert source.degree is not None
            found[path] = _Found({source.degree: listed_simplices(file, source.degree)}, {})
        elif label_files:
            found[path] = _from_label_file(path, file, label_files.get(path.stem, []))
        else:
            found[path] = _from_fields(path, file, names)
        fields[path] = _input_fields(file, besides=names)
        return file.mesh

    dataset = mesh_dataset(folder, files, read_one)
    dataset = dataclasses.replace(dataset, table=Table({"file": dataset.table["file"]}))
    if unused := sorted(label_files.keys() - {file.stem for file in files}):
        warnings.warn(f"No mesh goes with the label files of {listing(unused)}.", stacklevel=5)
    paths = [folder / files[row] for row in dataset.rows]
    dataset = with_fields(dataset, _joined(dataset.meshes, [fields[path] for path in paths]))
    return _with_arrays(dataset, [found[path] for path in paths])


def _with_arrays(dataset: Dataset, found: list[_Found]) -> Dataset:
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
    arrays = {**dataset.simplex_arrays, "_places": (degree, np.concatenate(places))}
    for name in found[0].labels.get(degree, ()):
        arrays[name] = degree, np.concatenate([own.labels[degree][name] for own in found])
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
    return _Found(listed, {k: {"label": own.of_simplices(labels)} for k, own in listed.items()})


def _label_fields(folder: Path, files: list[Path], targets: tuple[str, ...]) -> list[str]:
    """The fields of labels, as the files spell them. Subfolders as classes come first."""
    wanted = list(dict.fromkeys(folded(name) for given in targets for name in given.split(",")))
    if len(set(map(class_of, files))) > 1 and (not targets or "label" in wanted):
        return []
    files = [file for file in files if file.suffix.lower() in _FIELD_SUFFIXES]
    seen: dict[str, str] = {}
    for path in files[:: max(1, len(files) // _FILES_SEARCHED)]:
        try:
            file = read_mesh_file(folder / path, fields=True)
        except (ValueError, OSError):
            continue
        seen |= {folded(name): name for name in (*file.point_fields, *file.cell_fields)}
        names = wanted or [name for name in _USUAL_FIELDS if name in seen][:1]
        if names and seen.keys() >= set(names):
            return [seen[name] for name in names]
    if targets and seen and wanted != ["label"]:
        lacking = next(name for name in wanted if name not in seen)
        raise ValueError(f"Expected a field {lacking!r}, found only {listing(seen.values())}.")
    return []


def _from_fields(path: Path, file: MeshFile, names: list[str]) -> _Found:
    labels, degrees = {}, set()
    for name in names:
        if (field := _on_simplices(file, name)) is None:
            raise ValueError(f"{path} has no field {name!r} of labels.")
        degree, values = field
        if values.shape[1] != 1:
            raise ValueError(f"{path} has several components in its field {name!r}, not one label.")
        if np.isnan(values).all() or np.isinf(values).any():
            raise ValueError(f"{path} has an infinite number, or none, in its field {name!r}.")
        labels[name] = values[:, 0]
        degrees.add(degree)
    if len(degrees) > 1:
        raise ValueError(f"{path} has the fields {listing(names)} on different simplices.")
    return _Found({degree: listed_simplices(file, degree)}, {degree: labels})


def _on_simplices(file: MeshFile, name: str) -> Field | None:
    """The field of this name on the cells, or else on the points, with a column per component."""
    on_cells, on_points = (
        next((values for key, values in fields.items() if folded(key) == folded(name)), None)
        for fields in (file.cell_fields, file.point_fields)
    )
    if (values := on_points if on_cells is None else on_cells) is None or not len(values):
        return None
    values = values.reshape(len(values), -1).astype(np.float64)
    if on_cells is None:
        return 0, values[file.mesh.complex.vertices]
    is_on_faces = (np.isfinite(values[:, 0]) & (file.dims[: len(values)] == 2)).any()
    degree = 2 if is_on_faces else 1
    cells = first_cells(file, degree)
    padded = np.pad(values, ((0, 1), (0, 0)), constant_values=np.nan)
    return degree, padded[np.where(cells < len(values), cells, -1)]


def _input_fields(file: MeshFile, besides: list[str]) -> dict[str, Field]:
    """The file's other fields. The components of `v` are called `v_0`, `v_1`, ..."""
    found = {}
    for name in {*map(folded, [*file.point_fields, *file.cell_fields])} - {*map(folded, besides)}:
        degree, values = _on_simplices(file, name) or (0, np.zeros((0, 0)))
        for at, column in enumerate(values.T):
            found[name if values.shape[1] == 1 else f"{name}_{at}"] = degree, column
    return found


def _joined(meshes: Mesh, fields: list[dict[str, Field]]) -> dict[str, Field]:
    """Each field over the whole batch, with NaN on a mesh that lacks it on those simplices."""
    joined: dict[str, Field] = {}
    for name, degree in sorted({n: k for own in fields for n, (k, _) in own.items()}.items()):
        counts = np.bincount(meshes.complex.owners(degree), minlength=len(fields))
        each = (own.get(name, (-1, np.zeros(0))) for own in fields)
        parts = [
            v if k == degree else np.full(n, np.nan) for (k, v), n in zip(each, counts, strict=True)
        ]
        joined[name] = degree, np.concatenate(parts)
    return joined
