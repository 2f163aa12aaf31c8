"""Parts of a complex as masks, with one array of Booleans for each dimension."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray, is_array, to_numpy
from cochains._base.checks import instance
from cochains._complex.cell_complex import CellComplex
from cochains._complex.complex import SimplicialComplex
from cochains._complex.host import known
from cochains._complex.incidence import incidences
from cochains._complex.mesh import Mesh, complex_of

Masks: TypeAlias = list[HostArray]
Complex: TypeAlias = SimplicialComplex | CellComplex
Part: TypeAlias = (
    str | Mesh | SimplicialComplex | Callable[[HostArray], HostArray] | Sequence[Any] | HostArray
)
"""The name of a region; a subcomplex; a function that is true at the centres of the boundary's
faces; or a list of these."""


def no_cells(complex: Complex) -> Masks:
    return [np.zeros(count, bool) for count in complex.counts]


def closure(complex: Complex, chosen: Masks) -> Masks:
    """The cells with all their faces."""
    closed = [mask.copy() for mask in chosen]
    for dim in range(complex.dim, 0, -1):
        if closed[dim].any():
            faces, cells, _ = incidences(complex, dim)
            closed[dim - 1][faces[closed[dim][cells]]] = True
    return closed


def connected_to(complex: Complex, chosen: Masks) -> Masks:
    """The connected pieces that hold any of these cells."""
    from scipy.sparse.csgraph import connected_components

    starts = np.cumsum([0, *complex.counts])
    links = [
        np.stack(incidences(complex, dim)[:2]) + starts[dim - 1 : dim + 1, None]
        for dim in range(1, complex.dim + 1)
    ]
    faces, cells = np.hstack(links)
    graph = scipy.sparse.coo_array((np.ones(len(faces)), (faces, cells)), (starts[-1],) * 2)
    pieces = connected_components(graph, directed=False)[1]
    return np.split(np.isin(pieces, pieces[np.concatenate(chosen)]), starts[1:-1])


def top_cells(complex: Complex, chosen: Masks) -> Masks:
    """Those of these cells that are faces of no other of them."""
    tops = [mask.copy() for mask in chosen]
    for dim in range(1, complex.dim + 1):
        if chosen[dim].any():
            faces, cells, _ = incidences(complex, dim)
            tops[dim - 1][faces[chosen[dim][cells]]] = False
    return tops


def outer_faces(complex: Complex, region: Masks | None = None) -> Masks:
    """The faces of the boundary, each in the dimension of its own piece of the complex.

    Such a face belongs to just one cell, and that cell is a face of no other. With a `region`,
    only its cells and their faces count.
    """
    counted = [~mask for mask in no_cells(complex)] if region is None else closure(complex, region)
    outer, is_top = no_cells(complex), np.concatenate([np.zeros(0, bool), *counted[-1:]])
    for dim in range(complex.dim, 0, -1):
        faces, cells, _ = incidences(complex, dim)
        outer[dim - 1][faces[is_top[cells]]] = True
        cofaces = np.bincount(faces[counted[dim][cells]], minlength=complex.count(dim - 1))
        outer[dim - 1] &= cofaces == 1
        is_top = counted[dim - 1] & (cofaces == 0)
    return outer


def cells_of_part(complex: Complex, space: Any, part: Part | None, name: str) -> Masks:
    """The cells of a part that a user names, with their faces.

    Args:
        complex: With its tables on the host.
        space: The mesh that has the regions and the points, or else the complex.
        part: Also `"absolute"` for no cell, and `"relative"` for the whole boundary.
        name: The argument that holds the part.
    """
    if part is None:
        return no_cells(complex)
    if isinstance(part, str) and part in ("absolute", "relative"):
        return no_cells(complex) if part == "absolute" else closure(complex, outer_faces(complex))
    if isinstance(part, str | int):
        if not (isinstance(space, Mesh) and space.regions):
            raise ValueError(
                f"Expected `{name}` to be one of absolute, relative, or a part of the mesh; got "
                f"{part!r}, and no region has a name. Name some with `mesh.with_regions`."
            )
        chosen = no_cells(complex)
        for k, mask in enumerate(chosen):
            mask[space.regions.positions(part, k)] = True
        return closure(complex, chosen)
    if callable(part):
        return closure(complex, _chosen_faces(complex, space, part, name))
    if isinstance(part, list | tuple | set) and all(map(_is_whole_part, part)):
        each = [no_cells(complex), *(cells_of_part(complex, space, own, name) for own in part)]
        return [np.any(masks, axis=0) for masks in zip(*each, strict=True)]
    if isinstance(complex, CellComplex):
        raise TypeError("Expected a simplicial complex with a subcomplex, got a CellComplex.")
    chosen, own = no_cells(complex), complex_of(part)
    if own.batch_size is not None and own.count(0) not in (0, complex.count(0)):
        raise ValueError(
            f"Expected `{name}` with the vertices of the whole, got a batch, which numbers them "
            "anew. Pass a region's name."
        )
    for k in range(own.dim + 1):
        positions = complex.locate(own.simplices(k))[0]
        chosen[k][positions] = True
    return chosen


def fixed_cells(complex: Complex, space: Any, boundary: Part, k: int) -> Masks:
    """Where a condition is relative: on a part, or on a mask's k-cells without their faces."""
    listed = np.asarray(boundary) if _holds_booleans(boundary) else boundary
    if not (is_array(listed) and (mask := to_numpy(listed)).dtype == bool):
        return cells_of_part(complex, space, boundary, "boundary")
    if mask.shape != (complex.count(k),):
        raise ValueError(
            f"Expected `boundary` to hold True or False for each of the {complex.count(k)} cells "
            f"of dimension {k}, got shape {mask.shape}."
        )
    return [mask if dim == k else empty for dim, empty in enumerate(no_cells(complex))]


def _holds_booleans(values: Any) -> bool:
    return isinstance(values, list | tuple) and any(type(v) in (bool, np.bool_) for v in values[:1])


def _is_whole_part(entry: Any) -> bool:
    """Whether an entry of a list is a part, and not one simplex."""
    return isinstance(entry, str | int | Mesh | SimplicialComplex) or callable(entry)


def _chosen_faces(
    complex: Any, space: Any, is_inside: Callable[[HostArray], Array], name: str
) -> Masks:
    points = known(instance(space, Mesh, f"the space of a function as `{name}`").points)
    if points is None:
        raise ValueError(f"Expected a subcomplex as `{name}`, since the points are traced.")
    outer = outer_faces(complex)
    centres = [points[complex.simplices(dim)[mask]].mean(axis=1) for dim, mask in enumerate(outer)]
    count, is_chosen = sum(map(len, centres)), np.asarray(is_inside(np.concatenate(centres)))
    if is_chosen.shape != (count,) or is_chosen.dtype != bool or not is_chosen.any():
        raise ValueError(
            f"Expected `{name}` to map the centres ({count}, n) of the boundary's faces to one "
            f"bool each, some true; got {is_chosen.dtype} of shape {is_chosen.shape}, with "
            f"{np.count_nonzero(is_chosen)} true."
        )
    chosen = np.concatenate(outer)
    chosen[chosen] = is_chosen
    return np.split(chosen, np.cumsum(complex.counts[:-1]))
