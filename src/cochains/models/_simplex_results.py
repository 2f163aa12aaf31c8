"""Results for each vertex, edge or face, in the order of the file that they came from."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.storage import is_stream, replacing
from cochains._complex.mesh import Mesh
from cochains._formats.meshes.label_files import Listed, listed_simplices
from cochains._formats.meshes.ply import write_ply
from cochains._formats.tables.table import distinct_names
from cochains._formats.tables.writing import write_table
from cochains._formats.text import suffix_of
from cochains._nn import metrics
from cochains._nn.outputs import Outputs
from cochains._nn.saving import PARTS
from cochains.data import Dataset
from cochains.data._dataset import listed_by_row

from ._member_results import MemberResults, write_beside
from ._results import Found, Scores

_MOST_DRAWN, _MOST_PLOTTED = 4, 20_000
_TABLES = (".csv", ".tsv")
_OF_ONE_MESH = (".eseg", ".seg", ".txt", ".ply", ".npy")


@dataclass(frozen=True)
class SimplexResults:
    """As `MemberResults`, for the simplices of one degree. Every mesh counts alike."""

    degree: int

    def scores(
        self, outputs: Outputs, labels: HostArray, predictions: HostArray, owners: HostArray
    ) -> Scores:
        """Of classes, means over the meshes of the share that is right and of their parts' IoU."""
        if not outputs.classes:
            return metrics.scores(outputs, labels, predictions)
        each = (
            _of_each_mesh(outputs, column, chosen, owners)
            for column, chosen in zip(labels.T, outputs.choose(predictions).T, strict=True)
            if not np.isnan(column).all()
        )
        accuracy, iou = np.mean([np.mean(own, axis=1) for own in each], axis=0).tolist()
        return {"accuracy": accuracy, "iou": iou}

    def draw(self, folder: Path, found: Found, labels: HostArray) -> None:
        """Meshes from the best to the worst, with their true and their predicted parts."""
        from cochains.plot._parts import save_parts

        dataset, predictions, outputs = found[:3]
        assert outputs is not None
        if not outputs.classes or dataset.kind == "paths":
            some = slice(None, None, len(labels) // _MOST_PLOTTED + 1)
            MemberResults().draw(folder, found._replace(values=predictions[some]), labels[some])
            return
        owners, chosen = dataset.meshes.complex.owners(self.degree), outputs.choose(predictions)
        accuracies = _of_each_mesh(outputs, labels[:, 0], chosen[:, 0], owners)[0]
        steps = np.linspace(0, len(dataset) - 1, min(len(dataset), _MOST_DRAWN)).round().astype(int)
        names = dataset.table[dataset.table.columns[0]]
        panels = {
            f"{names[dataset.rows[m]]}: {accuracies[m]:.1%}": (
                dataset.meshes[m],
                labels[owners == m, 0],
                chosen[owners == m, 0],
            )
            for m in np.argsort(-accuracies, kind="stable")[steps].tolist()
        }
        save_parts(folder / PARTS, panels, self.degree, outputs.classes[0])

    def by_row(self, dataset: Dataset, values: HostArray) -> list[HostArray | None] | HostArray:
        """An array for each member, in its input's own order, and None for a skipped row.

        A long table has a row for each sample, and so gets one array.
        """
        if (places := _places_in_table(dataset, self.degree)) is not None:
            return np.vstack([values, np.full(values.shape[1], np.nan)])[places]
        results = _in_own_order(dataset, self.degree, values)
        return listed_by_row(dataset, [result.of_lines for result in results])

    def require_destination(self, out: Path) -> None:
        if out.is_file() and suffix_of(out) not in (*_TABLES, *_OF_ONE_MESH):
            raise ValueError(f"Expected a folder or a .csv file as `out`, got the file '{out}'.")

    def write(self, out: Path, found: Found, require_unread: Callable[[Path], None]) -> str:
        """One table, or files for each mesh."""
        is_table = is_stream(out) or (suffix_of(out) in _TABLES and not out.is_dir())
        is_paths = found.dataset.kind == "paths"
        if is_paths and not is_table:
            raise ValueError(f"Expected a .csv or .tsv file as `out`, got '{out}'.")
        if (places := _places_in_table(found.dataset, self.degree)) is not None:
            return _write_samples(out, found, places, self.degree)
        every = _in_own_order(found.dataset, self.degree, found.values, as_files=not is_paths)
        rows = found.dataset.rows.tolist()
        results = [own for row, own in zip(rows, every, strict=True) if row not in found.refused]
        if is_table:
            _write_table(out, found, results, self.degree)
        else:
            _write_files(out, found, results, self.degree, require_unread)
        members = f"{len(results):,} {'path(s)' if is_paths else 'mesh(es)'}"
        return (
            f"Wrote the {'labels' if found.outputs else 'features'} of {members} to {out}; "
            f"{len(found.failed):,} have no result."
        )


def _of_each_mesh(
    outputs: Outputs, labels: HostArray, chosen: HostArray, owners: HostArray
) -> tuple[HostArray, HostArray]:
    """The accuracy, and the mean IoU over the classes that are there or are predicted."""
    known, classes = ~np.isnan(labels), len(outputs.classes[0])
    true, chosen = labels[known].astype(np.int64), chosen[known]
    meshes = np.unique(owners[known], return_inverse=True)[1]

    def counts(which: HostArray, weights: HostArray | None = None) -> HostArray:
        size = (meshes.max() + 1) * classes
        return np.bincount(meshes * classes + which, weights, size).reshape(-1, classes)

    both, there = counts(true, true == chosen), counts(true)
    either = there + counts(chosen) - both
    overlaps = (both / np.maximum(either, 1)).sum(axis=1) / np.count_nonzero(either, axis=1)
    return both.sum(axis=1) / there.sum(axis=1), overlaps


def _places_in_table(dataset: Dataset, degree: int) -> HostArray | None:
    """For each row of a long table, its vertex or the edge that starts there; -1 for none."""
    if "_rows" not in dataset.simplex_arrays:
        return None
    rows = dataset.simplex_arrays["_rows"][1][dataset.meshes.complex.simplices(degree)[:, 0]]
    places = np.full(len(dataset.table), -1)
    places[rows] = np.arange(len(rows))
    return places


def _write_samples(out: Path, found: Found, places: HostArray, degree: int) -> str:
    dataset = found.dataset
    first_rows = dataset.rows[dataset.meshes.complex.owners(degree)].tolist()
    errors = [
        found.refused.get(first_rows[place], "")
        if place >= 0
        else dataset.skipped.get(row, "no step starts here")
        for row, place in enumerate(places.tolist())
    ]
    is_failed = np.array(errors) != ""
    write_beside(out, dataset.table, found, np.where(is_failed, -1, places), errors)
    return f"Wrote {len(places):,} rows to {out}; {is_failed.sum():,} have no result."


class Result(NamedTuple):
    name: str
    mesh: Mesh
    of_simplices: HostArray
    of_lines: HostArray


def _in_own_order(
    dataset: Dataset, degree: int, values: HostArray, *, as_files: bool = False
) -> Iterator[Result]:
    """Each mesh's rows, also as its file lists them. A bare mesh is no file, unless `as_files`."""
    names = list(dataset.table[dataset.table.columns[0]])
    starts, sizes = dataset.meshes.complex._spans(degree, np.arange(len(dataset)))
    stored_degree, places = dataset.simplex_arrays.get("_places", (None, values))
    for member, (mesh, start, size) in enumerate(zip(dataset.meshes, starts, sizes, strict=True)):
        lines = own = values[start : start + size]
        if stored_degree == degree:
            total = dataset.member_arrays["_listed"][member]
            lines = Listed(places[start : start + size], total).of_lines(own)
        elif as_files:
            lines = listed_simplices(mesh.complex, degree).of_lines(own)
        yield Result(names[dataset.rows[member]], mesh, own, lines)


def _write_files(
    out: Path,
    found: Found,
    results: list[Result],
    degree: int,
    require_unread: Callable[[Path], None],
) -> None:
    outputs = found.outputs
    endings: tuple[str, ...] = (".npy",)
    if outputs is not None:
        endings = ".txt" if not outputs.classes else ".eseg" if degree == 1 else ".seg", ".ply"
    paths = [[Path(f"{stem}{ending}") for ending in endings] for stem in _stems(out, results)]
    if out.suffix.lower() in _OF_ONE_MESH and not out.is_dir():
        if len(results) != 1 or (out.suffix.lower() == ".npy") != (outputs is None):
            raise ValueError(
                f"Expected a folder or a .csv file as `out` for these {len(results):,} mesh(es), "
                f"got '{out}'. One mesh may also go to a {' or '.join(endings)} file."
            )
        paths = [[out.with_suffix(ending) for ending in endings]]
        paths[0][out.suffix.lower() == ".ply"] = out
    for path in (path for own in paths for path in own):
        require_unread(path)
    for result, own in zip(results, paths, strict=True):
        with replacing(own[0]) as draft, draft.open("wb") as file:
            if outputs is None:
                np.save(file, result.of_lines)
                continue
            columns = [cells for _, cells in found.columns(result.of_lines)[-len(outputs.names) :]]
            file.write(
                "".join(" ".join(line) + "\n" for line in zip(*columns, strict=True)).encode()
            )
        _write_surface(own[1], result, degree, outputs)


def _stems(out: Path, results: list[Result]) -> list[Path]:
    """The input's own paths below `out`. Files that differ only in their endings keep those."""
    names = [PurePosixPath(result.name) for result in results]
    if any(name.is_absolute() or ".." in name.parts for name in names):
        raise ValueError("Expected file names within the data set's folder. Pack the data again.")
    stems = [name.with_suffix("") for name in names]
    return [out / stem for stem in (stems if len(set(stems)) == len(stems) else names)]


def _write_surface(path: Path, result: Result, degree: int, outputs: Outputs) -> None:
    """Viewers show nothing on edges, so a face takes the mean of its three."""
    values = result.of_simplices
    if degree == 1:
        values = values[result.mesh.complex._host_level(2).faces].mean(axis=1)
    if outputs.classes:
        fields = _coloured(outputs.choose(values)[:, 0], outputs.classes[0])
    else:
        names = distinct_names([re.sub("[^!-~]", "_", f"predicted_{n}") for n in outputs.names])
        fields = dict(zip(names, values.T, strict=True))
    write_ply(path, result.mesh, {degree and 2: fields})


def _coloured(chosen: HostArray, classes: tuple[str, ...]) -> dict[str, HostArray]:
    from cochains.plot._parts import class_colours

    are_numbers = all(name.removeprefix("-").isdecimal() for name in classes)
    numbers = np.array(list(map(int, classes))) if are_numbers else np.arange(len(classes))
    colours = zip(("red", "green", "blue"), class_colours(len(classes))[chosen].T, strict=True)
    return {"label": numbers[chosen], **dict(colours)}


def _write_table(out: Path, found: Found, results: list[Result], degree: int) -> None:
    def rows() -> Iterator[list[str]]:
        for result in results:
            columns = (cells for _, cells in found.columns(result.of_lines))
            for at, cells in enumerate(zip(*columns, strict=True)):
                yield [result.name, str(at), *cells]

    headings = [name for name, _ in found.columns(found.values[:0])]
    name = "id" if found.dataset.kind == "paths" else "file"
    write_table(out, [name, ("vertex", "edge", "face")[degree], *headings], rows())
