"""Batches: disjoint unions that remember their members."""

from collections.abc import Iterable
from typing import Any, TypeVar, overload

import numpy as np

from cochains._base.arrays import Array, as_array, common_ops, ops, to_numpy
from cochains._base.checks import instance, integer

from .attachments import Attachment
from .cell_complex import CellComplex, join_cells
from .complex import SimplicialComplex
from .curved import node_points
from .marks import Marks, join_marks
from .members import group_by_owner, join
from .mesh import Mesh
from .regions import joined_regions

_OnComplex = TypeVar("_OnComplex", bound=Attachment)


@overload
def batch(members: Iterable[Mesh]) -> Mesh: ...
@overload
def batch(members: Iterable[SimplicialComplex]) -> SimplicialComplex: ...
@overload
def batch(members: Iterable[CellComplex]) -> CellComplex: ...
@overload
def batch(members: Iterable[_OnComplex]) -> _OnComplex: ...
def batch(members: Iterable[Any]) -> Mesh | SimplicialComplex | CellComplex | Attachment:
    """The disjoint union of meshes, complexes, cochains, chains or heat kernels, in order.

    Each member keeps the order and orientation of its simplices. Vertices are renumbered
    consecutively, so points that no simplex names are left out. A batch among the members
    contributes each of its own. This is also the `collate_fn` for a `DataLoader` of bare meshes.
    Regions of one name become one, and the nodes of curved meshes follow all the vertices.

    Examples:
        >>> meshes = cc.batch([cc.Mesh([[0, 1]], np.eye(2)), cc.Mesh([[0]], [[5.0, 5]])])
        >>> len(meshes), meshes.complex.owners(0)
        (2, array([0, 0, 1]))
        >>> fields = cc.batch([cc.Cochain([[0, 1]], 0, [1, 3]), cc.Cochain([[0, 1]], 0, [2, 7])])
        >>> cc.d(fields)[1].values
        array([5])
    """
    parts = list(members)
    if not parts:
        raise ValueError("Expected at least one mesh to batch, got none.")
    if all(isinstance(part, SimplicialComplex) for part in parts):
        return join(parts)
    if all(isinstance(part, CellComplex) for part in parts):
        return join_cells(parts)
    if all(isinstance(part, Attachment) for part in parts):
        first: Attachment = parts[0]
        return first._joined(batch([part.complex for part in parts]), parts)
    meshes = [instance(part, Mesh, "every member of a batch") for part in parts]
    dims = sorted({mesh.ambient_dim for mesh in meshes})
    if len(dims) > 1:
        raise ValueError(f"Expected meshes in one Rⁿ, got n = {dims}. Pad or project the points.")
    for mesh in meshes:
        library = common_ops(meshes[0].points, mesh.points, "the points of all meshes")
    points = library.xp.concat([vertex_points(mesh) for mesh in meshes], axis=0)
    joined = join(complexes := [mesh.complex for mesh in meshes])
    attachments = {}
    for name, first in meshes[0].attachments.items():
        own: list[Any] = [mesh._attachments[name] for mesh in meshes if name in mesh._attachments]
        if len(own) == len(meshes):
            attachments[name] = (
                join_marks(own, complexes, joined)
                if isinstance(first, Marks)
                else first._joined(joined, own)
            )
    regions = joined_regions([mesh._regions for mesh in meshes], complexes)
    order = max(mesh.order for mesh in meshes)
    inner = {
        k: library.xp.concat([node_points(mesh, k, order) for mesh in meshes], axis=0)
        for k in range(1, min(joined.dim + 1, order))
    }
    return Mesh._unchecked(joined, points, None, attachments, regions)._with_nodes(inner)


def partition(mesh: Mesh, owners: Array, *, batch_size: int | None = None) -> Mesh:
    """Read one mesh as a batch in which vertex `v` belongs to member `owners[v]`.

    This is `batch` for data that is flat already, with no loop over the members.

    Args:
        mesh: A mesh in which no simplex joins two members.
        owners: One non-negative integer for each row of the points, in any order.
        batch_size: The number of members, if the last ones may be empty.

    Examples:
        >>> meshes = cc.partition(cc.Mesh([[0, 2], [1]], np.eye(3)), [1, 0, 1])
        >>> [member.complex.counts for member in meshes]
        [(1,), (2, 1)]
    """
    instance(mesh, Mesh, "mesh")
    owners = to_numpy(as_array(owners, "owners"))
    count = mesh.points.shape[0]
    if owners.shape != (count,) or (count and (owners.dtype.kind not in "iu" or owners.min() < 0)):
        raise ValueError(
            f"Expected {count} non-negative integers as owners, one for each point, got "
            f"{owners.dtype.name} of shape {owners.shape}."
        )
    owners = owners.astype(np.int64)
    needed = int(owners.max(initial=-1)) + 1
    size = needed if batch_size is None else integer(batch_size, "batch_size", needed)
    return mesh._restricted(*group_by_owner(mesh.complex, owners, size))


def vertex_points(mesh: Mesh) -> Array:
    """The points of the vertices alone, in the order of `simplices(0)`."""
    if mesh.complex.count(0) == mesh.points.shape[0]:
        return mesh.points
    return ops(mesh.points).take(mesh.points, mesh.complex._level(0).rows[:, 0])
