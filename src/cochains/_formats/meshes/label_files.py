"""Files of one label a line, and the order in which they take a mesh's vertices, edges or faces."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.complex import SimplicialComplex
from cochains._complex.rows import row_ranks, starts_of
from cochains._formats.text import read_text

from .reading import MeshFile


class Listed(NamedTuple):
    """Where the k-simplices of a mesh stand among the `total` things that its file lists."""

    places: HostArray
    """(n_k, 2): the first and the last line for each simplex; -1 for a polygon's diagonal."""
    total: int

    def of_simplices(self, lines: HostArray) -> HostArray:
        """From a number for each line to one for each simplex, or NaN."""
        return np.append(lines, np.nan)[self.places[:, 0]]

    def of_lines(self, values: HostArray) -> HostArray:
        """From rows for the simplices to their means on each line.

        A line with no simplex, such as an unused point, repeats the one before it.
        """
        simplices, slots = np.nonzero(self.places >= 0)
        lines = self.places[simplices, slots]
        sums = np.column_stack([np.bincount(lines, v[simplices], self.total) for v in values.T])
        counts = np.bincount(lines, minlength=self.total)
        nearest = np.maximum.accumulate(np.where(counts, np.arange(self.total), lines.min()))
        return np.asarray(sums[nearest] / counts[nearest, None], values.dtype)


def listed_simplices(file: MeshFile | SimplicialComplex, k: int) -> Listed:
    """Points and faces count as the file lists them, and edges as its faces first name them.

    A bare complex is taken for a file of its vertices and triangles.
    """
    complex = file.mesh.complex if isinstance(file, MeshFile) else file
    if not isinstance(file, MeshFile):
        if k != 1:
            return Listed(np.arange(complex.count(k)).repeat(2).reshape(-1, 2), complex.count(k))
        corners, sizes = complex.simplices(2).ravel(), np.full(complex.count(2), 3)
    elif k == 0:
        return Listed(complex.vertices.repeat(2).reshape(-1, 2), len(file.mesh.points))
    elif k == 2:
        faces = np.cumsum(file.dims == 2) - 1
        places = _places(complex.simplices(2), file.listed[2], faces[file.origins[2]])
        return Listed(places, int(faces[-1]) + 1)
    else:
        is_face, (_, sizes, corners) = file.dims == 2, file.listing.cells
        corners, sizes = corners[is_face.repeat(sizes)], sizes[is_face]
    following = np.arange(1, len(corners) + 1)
    following[starts_of(sizes) + sizes - 1] -= sizes
    named = np.sort(np.column_stack([corners, corners[following]]), axis=1)
    edges = named[np.sort(np.unique(row_ranks(named)[1], return_index=True)[1])]
    return Listed(_places(complex.simplices(1), edges, np.arange(len(edges))), len(edges))


def first_cells(file: MeshFile, k: int) -> HostArray:
    """For each k-simplex of the mesh, the first cell that gave it; -1 if it is only a face."""
    return _places(file.mesh.complex.simplices(k), file.listed[k], file.origins[k])[:, 0]


def _places(simplices: HostArray, listed: HostArray, lines: HostArray) -> HostArray:
    distinct, kinds = row_ranks(np.sort(np.concatenate([simplices, listed]), axis=1))
    last = np.full(len(distinct), -1)
    np.maximum.at(last, kinds[len(simplices) :], lines)
    first = last.copy()
    np.minimum.at(first, kinds[len(simplices) :], lines)
    return np.column_stack([first, last])[kinds[: len(simplices)]]


def read_labels(path: Path) -> HostArray:
    """The whole numbers in a text file, as floats. They may be written like 2.000e+00."""
    words = read_text(path).split()
    try:
        labels = np.array(words, np.float64)
    except ValueError as error:
        raise ValueError(f"Expected a whole number on each line of {path}: {error}.") from error
    if not (is_whole := np.isfinite(labels) & (labels == labels.round())).all():
        raise ValueError(
            f"Expected a whole number on each line of {path}, got {words[is_whole.argmin()]!r}."
        )
    return labels
