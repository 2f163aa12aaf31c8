"""Surfaces centred, scaled to unit area and wound outwards, with the slowest modes of heat."""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import integer
from cochains._complex.batching import batch
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._geometry.volumes import thickened_corners, triangle_normals, volumes
from cochains._hodge.creases import Hinges
from cochains._hodge.heat import HeatKernel
from cochains._topology.orientation import signed_components
from cochains._topology.subdivision import subdivide
from cochains._topology.welding import Welded, weld
from cochains.data import Dataset
from cochains.data._heat import with_modes

from ..interfaces import Recipe
from .given import far_origin

# A piece that encloses less than this, for its area to the power 3/2, has no outside.
_LEAST_VOLUME = 1e-5
# The weight of a triangle that welding removes. With none at all, its own edges had no mean.
_REMOVED = 1e-6


class Pose(NamedTuple):
    """Where each member of a batch lies, and how it is wound."""

    centres: HostArray
    """(members, 3)."""
    sizes: HostArray
    """(members, 1): the root of the area."""
    is_inward: HostArray
    """For each triangle."""

    def undone(self, meshes: Mesh) -> Mesh:
        """The batch about the origin, at unit area and wound outwards."""
        complex, own = meshes.complex, meshes.complex.owners(0)
        level, flips = complex._host_level(2), self.is_inward[:, None]
        outward = level._replace(
            rows=np.where(flips, level.rows[:, [0, 2, 1]], level.rows),
            signs=np.where(flips, -level.signs, level.signs),
        )
        complex = SimplicialComplex._from_levels((*complex._levels[:2], outward), len(meshes))
        return Mesh._unchecked(complex, (_in_space(meshes) - self.centres[own]) / self.sizes[own])


@dataclass(frozen=True)
class Surfaces(Recipe):
    """Each surface keeps its own simplices, and gets what it would have with its seams welded.

    | attachment | holds |
    |---|---|
    | `heat` | a kernel with this many `modes`; the first is constant over all pieces together |
    | `creases` | if asked for, the kernel that creases hold back, with no constant |
    | `placement` | on each triangle its surface's centre over its size, and the log of the size |
    | `counted`, `areas` | 1 on each triangle that welding keeps, and that times its area |
    | `seams0`, `seams1` | how many places earlier the first copy of a vertex or an edge comes |

    Attributes:
        least_triangles: A mesh with fewer is subdivided first, as it could not hold the modes.
        creases: How many modes that second kernel has.
        origin: What the centres are measured from, if not from zero.
    """

    modes: int
    least_triangles: int = 0
    creases: int = 0
    origin: tuple[float, ...] = ()

    kind: ClassVar[str] = "meshes"

    def __post_init__(self) -> None:
        integer(self.modes, "modes", 3)

    def check(self, dataset: Dataset) -> None:
        if problem := not_surfaces(dataset):
            raise ValueError(f"This model takes surfaces of triangles in R² or R³, but {problem}.")

    def fitted(self, sample: Dataset) -> Self:
        return dataclasses.replace(self, origin=far_origin(_in_space(sample.meshes)))

    def prepared(self, dataset: Dataset) -> Dataset:
        return self._analysed(dataset)[0]

    def _analysed(self, dataset: Dataset) -> tuple[Dataset, Welded, Pose]:
        """The data set with its modes; its meshes welded; and the pose of those."""
        self.check(dataset)
        welded = weld(dataset.meshes)
        while (is_coarse := triangle_counts(welded.meshes) < self.least_triangles).any():
            both = batch([subdivide(dataset.meshes[is_coarse]), dataset.meshes[~is_coarse]])
            meshes = both[np.argsort(np.argsort(~is_coarse, kind="stable"))]
            dataset = dataclasses.replace(dataset, meshes=meshes, simplex_arrays={})
            welded = weld(meshes)
        dataset, pose = with_modes(dataset, self.modes - 1, welded), _pose(welded.meshes)
        if self.creases:
            dataset = _with_creases(dataset, welded, pose, self.creases)
        return dataset, welded, pose

    def __call__(self, dataset: Dataset) -> Mesh:
        dataset, welded, pose = self._analysed(dataset)
        centres, sizes, is_inward = pose
        is_inward = is_inward[welded.images[2]] ^ (welded.signs < 0)
        meshes = Pose(centres, sizes, is_inward).undone(dataset.meshes)

        def on(k: int, values: HostArray) -> Cochain:
            return Cochain(meshes, k, values.astype(np.float32))

        is_removed = (welded.images[2] < 0) | (welded.steps_back(2) > 0)
        counted = on(2, np.where(is_removed, _REMOVED, 1))
        areas = on(2, volumes(thickened_corners(meshes, 2)) * counted.values)
        placement = np.hstack([(centres - (self.origin or 0)) / sizes, np.log(sizes)])
        # The stored modes are those of the surfaces at their own sizes.
        rates = dataset.member_arrays["_eigenvalues"] * sizes**2
        modes = (
            dataset.simplex_arrays["_modes"][1] * sizes.astype(np.float32)[meshes.complex.owners(0)]
        )
        heat = HeatKernel.from_modes(
            np.pad(rates, ((0, 0), (1, 0))).astype(np.float32),
            Cochain(meshes, 0, np.pad(modes, ((0, 0), (1, 0)), constant_values=1)),
            readout(areas / 3, "sum", onto=0),
        )
        creases = None
        if self.creases:
            rates, modes = (
                dataset.member_arrays["_crease_rates"],
                dataset.simplex_arrays["_crease_modes"][1],
            )
            creases = HeatKernel.from_modes(rates, Cochain(meshes, 2, modes), areas.values)
        return meshes.with_points(meshes.points.astype(np.float32)).with_attachments(
            heat=heat,
            creases=creases,
            placement=on(2, placement[meshes.complex.owners(2)]),
            counted=counted,
            areas=areas,
            seams0=Cochain(meshes, 0, welded.steps_back(0)),
            seams1=Cochain(meshes, 1, welded.steps_back(1)),
        )


def _with_creases(dataset: Dataset, welded: Welded, pose: Pose, count: int) -> Dataset:
    """The data set with `count` modes on the triangles of each mesh, unless it has those."""
    meshes, stored = pose.undone(welded.meshes), dataset.member_arrays
    # These tell whether stored modes are current. The lengths of edges would miss a bending.
    moments = readout(Cochain(meshes, 0, meshes.points), "squared_l2").sum(axis=1)
    is_there = "_crease_rates" in stored and stored["_crease_rates"].shape[1] == count
    if not len(dataset) or (is_there and np.allclose(stored["_moments"], moments, 1e-9, 0)):
        return dataset
    kernel, images = HeatKernel(meshes, count, creases=True), welded.images[2]
    modes = kernel.modes.values.astype(np.float32)[images] * (images >= 0)[:, None]
    of_members = {"_crease_rates": kernel.eigenvalues.astype(np.float32), "_moments": moments}
    return dataclasses.replace(
        dataset,
        simplex_arrays={**dataset.simplex_arrays, "_crease_modes": (2, modes)},
        member_arrays={**stored, **of_members},
    )


def triangle_counts(meshes: Mesh) -> HostArray:
    return np.bincount(meshes.complex.owners(2), minlength=len(meshes))


def are_surfaces(meshes: Mesh) -> HostArray:
    """Which members are surfaces in R² or R³."""
    if meshes.ambient_dim > 3 or meshes.complex.dim < 2:
        return np.zeros(len(meshes), bool)
    normals = triangle_normals(_in_space(meshes), meshes.complex.simplices(2))
    has_some = np.bincount(meshes.complex.owners(2), normals.any(axis=1), len(meshes)) > 0
    return has_some & ~np.isin(np.arange(len(meshes)), meshes.complex.owners(3))


def not_surfaces(dataset: Dataset) -> str | None:
    """Why these meshes are not all surfaces, if they are not."""
    meshes = dataset.meshes
    if not len(dataset):
        return None
    if meshes.ambient_dim > 3:
        return f"these meshes lie in R^{meshes.ambient_dim}"
    if (is_surface := are_surfaces(meshes)).all():
        return None
    row = dataset.rows[member := int(is_surface.argmin())]
    name = dataset.table["file"][row] if "file" in dataset.table else f"mesh {row}"
    return f"{name} is a solid" if meshes[member].complex.dim > 2 else f"{name} has no area"


def _in_space(meshes: Mesh) -> HostArray:
    return np.pad(meshes.points.astype(np.float64), ((0, 0), (0, 3 - meshes.ambient_dim)))


def _means(values: HostArray, weights: HostArray, groups: HostArray) -> HostArray:
    totals = np.bincount(groups, weights)
    sums = np.column_stack([np.bincount(groups, weights * column) for column in values.T])
    return np.asarray(sums / np.where(totals > 0, totals, 1)[:, None])


def _pose(meshes: Mesh) -> Pose:
    complex, points, triangles = meshes.complex, _in_space(meshes), meshes.complex.simplices(2)
    middles, normals = points[triangles].mean(axis=1), triangle_normals(points, triangles)
    areas, owners = np.linalg.norm(normals, axis=1), complex.owners(2)
    sizes = np.sqrt(np.bincount(owners, areas))[:, None]
    return Pose(_means(middles, areas, owners), sizes, _is_inward(complex, middles, normals))


def _is_inward(complex: SimplicialComplex, middles: HostArray, normals: HostArray) -> HostArray:
    """Which triangles to reverse, so that neighbours agree and enclose a positive volume.

    That is decided for each patch, which ends at non-manifold edges. A flat patch keeps the winding
    of most of its area, and one that cannot be oriented stays as it is.
    """
    _, (near, far), clash = Hinges.of(complex)
    patches, signs = signed_components(len(normals), near, far, clash)
    areas = np.linalg.norm(normals, axis=1)
    offsets = middles - _means(middles, areas, patches)[patches]
    enclosed = np.bincount(patches, signs * np.sum(offsets * normals, axis=1))
    is_flat = np.abs(enclosed) <= _LEAST_VOLUME * np.bincount(patches, areas) ** 1.5
    outward = np.where(is_flat, np.bincount(patches, signs * areas), enclosed)
    return np.asarray(signs * outward[patches] < 0)
