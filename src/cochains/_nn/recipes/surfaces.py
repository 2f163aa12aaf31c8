"""Surfaces centred, scaled to unit area and wound outwards, with the slowest modes of heat."""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import integer
from cochains._complex.batching import batch
from cochains._complex.complex import SimplicialComplex
from cochains._complex.marks import marks_on
from cochains._complex.mesh import Mesh
from cochains._hodge.creases import Hinges, crease_modes, middles_and_normals
from cochains._topology.orientation import signed_components
from cochains._topology.subdivision import subdivide
from cochains.data import Dataset, with_modes

from ..interfaces import Recipe
from ..surface import Columns

# A piece that encloses less than this, for its area to the power 3/2, has no outside.
_LEAST_VOLUME = 1e-5


@dataclass(frozen=True)
class Surfaces(Recipe):
    """Each vertex gets the coordinates that `Columns` lists, with this many `modes`.

    Attributes:
        least_triangles: A mesh with fewer is subdivided first, as it could not hold the modes.
        creases: How many modes of the heat that creases hold back its triangles get, as marks.
    """

    modes: int
    least_triangles: int = 0
    creases: int = 0

    kind: ClassVar[str] = "meshes"

    def __post_init__(self) -> None:
        integer(self.modes, "modes", 3)

    def check(self, dataset: Dataset) -> None:
        if problem := not_surfaces(dataset):
            raise ValueError(f"This model takes surfaces of triangles in R² or R³, but {problem}.")

    def prepared(self, dataset: Dataset) -> Dataset:
        dataset = self._with_modes(dataset)
        if not self.creases:
            return dataset
        outward, points, *_ = _normalised(dataset.meshes)
        return _with_creases(dataset, outward, points, self.creases)

    def _with_modes(self, dataset: Dataset) -> Dataset:
        self.check(dataset)
        while (is_coarse := triangle_counts(dataset) < self.least_triangles).any():
            both = batch([subdivide(dataset.meshes[is_coarse]), dataset.meshes[~is_coarse]])
            meshes = both[np.argsort(np.argsort(~is_coarse, kind="stable"))]
            dataset = dataclasses.replace(dataset, meshes=meshes, simplex_arrays={})
        return with_modes(dataset, self.modes - 1)

    def __call__(self, dataset: Dataset) -> Mesh:
        dataset = self._with_modes(dataset)
        outward, points, centres, sizes = _normalised(dataset.meshes)
        own = outward.owners(0)
        rates = (dataset.member_arrays["_eigenvalues"] * sizes**2).astype("f4")
        modes = dataset.simplex_arrays["_modes"][1] * sizes.astype("f4")[own]
        columns = Columns(
            positions=points,
            placement=np.hstack([centres / sizes, np.log(sizes)])[own],
            eigenvalues=np.pad(rates, ((0, 0), (1, 0)))[own],
            modes=np.pad(modes, ((0, 0), (1, 0)), constant_values=1),
        )
        coordinates, marks = np.concatenate(columns, axis=1, dtype=np.float32), {}
        if self.creases:
            dataset = _with_creases(dataset, outward, points, self.creases)
            firsts = own.searchsorted(np.arange(len(dataset)))[:, None]
            on_triangles = dataset.simplex_arrays["_crease_modes"][1]
            marks["modes"] = marks_on(outward, outward.simplices(2)[:, :1], on_triangles)
            marks["rates"] = marks_on(outward, firsts, dataset.member_arrays["_crease_rates"])
        return Mesh._unchecked(outward, coordinates, None, marks)


def _normalised(meshes: Mesh) -> tuple[SimplicialComplex, HostArray, HostArray, HostArray]:
    """The outward complex and its points at unit area, and each member's centre and size before."""
    complex, points = meshes.complex, _in_space(meshes)
    middles, normals = middles_and_normals(complex, points)
    areas, owners = np.linalg.norm(normals, axis=1), complex.owners(2)
    centres, own = _means(middles, areas, owners), complex.owners(0)
    sizes = np.sqrt(np.bincount(owners, areas))[:, None]
    outward = _wound_outwards(complex, middles, normals)
    return outward, (points - centres[own]) / sizes[own], centres, sizes


def _with_creases(
    dataset: Dataset, outward: SimplicialComplex, points: HostArray, count: int
) -> Dataset:
    """The data set with `count` modes on the triangles of each mesh, unless it has those."""
    # Bending keeps the lengths by which the other modes are known to be current, but not these.
    moments = np.bincount(outward.owners(0), np.vecdot(points, points), len(dataset))
    stored = dataset.member_arrays
    is_there = "_crease_rates" in stored and stored["_crease_rates"].shape[1] == count
    if not len(dataset) or (is_there and np.allclose(stored["_moments"], moments, 1e-9, 0)):
        return dataset
    found = [crease_modes(m.complex, m.points, count) for m in Mesh._unchecked(outward, points)]
    rates, modes = (np.vstack(parts, dtype=np.float32) for parts in zip(*found, strict=True))
    return dataclasses.replace(
        dataset,
        simplex_arrays={**dataset.simplex_arrays, "_crease_modes": (2, modes)},
        member_arrays={**stored, "_crease_rates": rates, "_moments": moments},
    )


def triangle_counts(dataset: Dataset) -> HostArray:
    return np.bincount(dataset.meshes.complex.owners(2), minlength=len(dataset))


def not_surfaces(dataset: Dataset) -> str | None:
    """Why these meshes are not all surfaces, if they are not."""
    meshes = dataset.meshes
    if not len(dataset):
        return None
    if meshes.ambient_dim > 3 or meshes.complex.dim > 2:
        return f"these meshes have dimension {meshes.complex.dim} in R^{meshes.ambient_dim}"
    normals = middles_and_normals(meshes.complex, _in_space(meshes))[1]
    has_area = np.bincount(meshes.complex.owners(2), normals.any(axis=1), len(dataset)) > 0
    if has_area.all():
        return None
    row = dataset.rows[has_area.argmin()]
    name = dataset.table["file"][row] if "file" in dataset.table else f"mesh {row}"
    return f"{name} has no area"


def _in_space(meshes: Mesh) -> HostArray:
    return np.pad(meshes.points.astype(np.float64), ((0, 0), (0, 3 - meshes.ambient_dim)))


def _means(values: HostArray, weights: HostArray, groups: HostArray) -> HostArray:
    totals = np.bincount(groups, weights)
    sums = np.column_stack([np.bincount(groups, weights * column) for column in values.T])
    return np.asarray(sums / np.where(totals > 0, totals, 1)[:, None])


def _wound_outwards(
    complex: SimplicialComplex, middles: HostArray, normals: HostArray
) -> SimplicialComplex:
    """Neighbours made to agree, and each patch made to enclose a positive volume about its centre.

    Patches end at non-manifold edges. A flat one keeps the winding of most of its area, and one
    that cannot be oriented stays as it is.
    """
    (_, (near, far), clash), level = Hinges.of(complex), complex._host_level(2)
    patches, signs = signed_components(len(normals), near, far, clash)
    areas = np.linalg.norm(normals, axis=1)
    offsets = middles - _means(middles, areas, patches)[patches]
    volumes = np.bincount(patches, signs * np.sum(offsets * normals, axis=1))
    is_flat = np.abs(volumes) <= _LEAST_VOLUME * np.bincount(patches, areas) ** 1.5
    reverse = signs * np.where(is_flat, np.bincount(patches, signs * areas), volumes)[patches] < 0
    if not reverse.any():
        return complex
    flipped = level._replace(
        rows=np.where(reverse[:, None], level.rows[:, [0, 2, 1]], level.rows),
        signs=np.where(reverse[:, None], -level.signs, level.signs),
    )
    return SimplicialComplex._from_levels((*complex._levels[:2], flipped), complex.batch_size)
