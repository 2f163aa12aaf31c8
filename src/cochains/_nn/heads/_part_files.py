"""Writing a result for each vertex, edge or face, in the order of the file that it came from."""

from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.storage import is_stream, replacing
from cochains._complex.mesh import Mesh
from cochains._formats.meshes.label_files import Listed, listed_simplices
from cochains._formats.meshes.ply import write_ply
from cochains._formats.tables.writing import write_table
from cochains._formats.text import suffix_of
from cochains.data import Dataset
from cochains.plot import class_colours

from ..outputs import Outputs

_TABLES = (".csv", ".tsv")
_OF_ONE_MESH = (".eseg", ".seg", ".txt", ".ply", ".npy")


class Result(NamedTuple):
    name: str
    mesh: Mesh
    of_simplices: HostArray
    of_lines: HostArray


def in_own_order(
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


def require_destination(out: Path) -> None:
    if out.is_file() and suffix_of(out) not in (*_TABLES, *_OF_ONE_MESH):
        raise ValueError(f"Expected a folder or a .csv file as `out`, got the file '{out}'.")


def write_results(
    out: Path,
    dataset: Dataset,
    degree: int,
    values: HostArray,
    outputs: Outputs | None,
    require_unread: Callable[[Path], None],
) -> str:
    """Write one table, or files for each mesh, and say so. With no `outputs`, of features."""
    results = list(in_own_order(dataset, degree, values, as_files=True))
    summary = (
        f"Wrote the {'labels' if outputs else 'features'} of {len(results):,} mesh(es) to {out}"
    )
    if is_stream(out) or (suffix_of(out) in _TABLES and not out.is_dir()):
        _write_table(out, results, degree, outputs, values.shape[1])
        return summary
    endings = (".eseg" if degree == 1 else ".seg", ".ply") if outputs else (".npy",)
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
            file.write("\n".join([*_labels(outputs, result.of_lines), ""]).encode())
        _write_coloured(own[1], result, degree, outputs)
    return summary


def _stems(out: Path, results: list[Result]) -> list[Path]:
    """The input's own paths below `out`. Files that differ only in their endings keep those."""
    names = [PurePosixPath(result.name) for result in results]
    if any(name.is_absolute() or ".." in name.parts for name in names):
        raise ValueError("Expected file names within the data set's folder. Pack the data again.")
    stems = [name.with_suffix("") for name in names]
    return [out / stem for stem in (stems if len(set(stems)) == len(stems) else names)]


def _labels(outputs: Outputs, chances: HostArray) -> list[str]:
    return list(map(outputs.classes[0].__getitem__, outputs.choose(chances)[:, 0].tolist()))


def _write_coloured(path: Path, result: Result, degree: int, outputs: Outputs) -> None:
    """Viewers colour no edges, so a face takes the colour that is likeliest on its three."""
    classes, chances = outputs.classes[0], result.of_simplices
    are_numbers = all(name.removeprefix("-").isdecimal() for name in classes)
    numbers = np.array(list(map(int, classes))) if are_numbers else np.arange(len(classes))
    if degree == 1:
        chances = chances[result.mesh.complex._host_level(2).faces].mean(axis=1)
    chosen = outputs.choose(chances)[:, 0]
    colours = dict(
        zip(("red", "green", "blue"), class_colours(len(classes))[chosen].T, strict=True)
    )
    write_ply(path, result.mesh, {degree and 2: {"label": numbers[chosen], **colours}})


def _write_table(
    out: Path, results: list[Result], degree: int, outputs: Outputs | None, width: int
) -> None:
    headings = [f"feature_{number}" for number in range(width)]
    if outputs:
        names = outputs.classes[0] if outputs.task == "multiclass" else outputs.names
        headings = [*(f"probability_{name}" for name in names), f"predicted_{outputs.names[0]}"]

    def rows() -> Iterator[list[str]]:
        for name, _, _, lines in results:
            labels = _labels(outputs, lines) if outputs else []
            for at, line in enumerate(lines):
                yield [name, str(at), *(f"{v:.8g}" for v in line.tolist()), *labels[at : at + 1]]

    write_table(out, ["file", ("vertex", "edge", "face")[degree], *headings], rows())
