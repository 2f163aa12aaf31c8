"""From a file's cells of higher order to a curved mesh."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.curved import node_rows
from cochains._complex.lagrange import all_nodes, node_numbers
from cochains._complex.mesh import Mesh
from cochains._complex.rows import row_ranks, starts_of
from cochains._converters.values import is_proper
from cochains._topology.blending import blended, least_interpolation

from .layouts import NodeLayout
from .listing import Listing, in_range

# Nodes within this share of a cell's size of a straight cell's nodes do not bend it.
_STRAIGHT = 1e-6


class _CellsOfType(NamedTuple):
    """The cells of one type."""

    cells: HostArray
    corners: int
    nodes: HostArray
    """(cells, nodes): rows of the points, the corners first."""
    layout: NodeLayout


def curved_mesh(
    mesh: Mesh, listing: Listing, listed: Sequence[HostArray], origins: Sequence[HostArray]
) -> Mesh:
    """The mesh with the shape that its cells have in the file; itself if all are straight.

    Args:
        mesh: The straight mesh.
        listing: What the file holds.
        listed: For each dimension, the simplices that were cut from its cells.
        origins: The cell that each was cut from.
    """
    points, complex = mesh.points, mesh.complex
    blocks = list(_blocks(listing, points))
    if not any(_is_bent(block, listing.points) for block in blocks):
        return mesh
    order = max(block.layout.order for block in blocks)
    # Each node that the mesh needs gets a row after the file's points. The file has most already.
    numbers = node_numbers(complex, order, len(points))
    count = len(points) + sum(table.size for table in numbers.values())
    placed = np.concatenate([points, np.zeros((count - len(points), points.shape[1]))])
    is_placed, in_file = np.zeros(count, bool), np.full(count, -1)

    for block in sorted(blocks, key=lambda block: block.layout.order):
        k = block.layout.places.shape[1]
        chosen = np.isin(origins[k], block.cells) & is_proper(listed[k])
        if not chosen.any():
            continue
        simplices = np.sort(listed[k][chosen], axis=1)
        nodes = block.nodes[block.cells.searchsorted(origins[k][chosen])]
        wanted = node_rows(complex, numbers, k, complex.locate(simplices)[0])[:, k + 1 :]
        # The pieces of cells that span the same corners in the same order are treated at once.
        spans = (simplices[:, :, None] == nodes[:, None, : block.corners]).argmax(axis=2)
        examples, kinds = row_ranks(spans)
        for kind, span in enumerate(spans[examples]):
            places = all_nodes(k, order)[k + 1 :] @ block.layout.places[span] / order
            own, targets = nodes[kinds == kind], wanted[kinds == kind]
            is_same = (places[:, None, :] == block.layout.places).all(axis=2)
            in_file[targets] = np.where(is_same.any(axis=1), own[:, is_same.argmax(axis=1)], -1)
            weights = is_same
            if not is_same.any(axis=1).all():
                weights = least_interpolation(block.layout.places, places)
            placed[targets], is_placed[targets] = weights @ points[own], True

    # A straight cell beside a curved one follows the faces that they share.
    unknown = {k: ~is_placed[table[:, 0]] for k, table in numbers.items()}
    placed = blended(placed, complex, numbers, unknown)
    is_new = (in_file < 0) & (np.arange(count) >= len(points))
    rows = np.where(is_new, len(points) + np.cumsum(is_new) - 1, in_file)
    tables = {k: rows[table] for k, table in numbers.items()}
    return mesh._replace(points=np.concatenate([points, placed[is_new]]), nodes=tables)


def _blocks(listing: Listing, points: HostArray) -> Iterator[_CellsOfType]:
    if listing.typed is None:
        return
    (types, sizes, nodes), layout_of = listing.typed
    corners = listing.cells.sizes[: len(sizes)]
    higher = np.setdiff1d(np.flatnonzero((sizes > corners) & (corners > 0)), listing.hidden)
    examples, kinds = row_ranks(np.column_stack([types, sizes])[higher])
    for kind, example in enumerate(higher[examples]):
        cells = higher[kinds == kind]
        table = nodes[starts_of(sizes)[cells, None] + np.arange(sizes[example])]
        in_range(table, len(listing.points))
        if not np.isfinite(listing.points[table]).all():
            raise ValueError("a node of a cell has a coordinate that is not finite")
        if layout := layout_of(int(types[example]), int(sizes[example])):
            yield _CellsOfType(cells, int(corners[example]), table, layout)
            continue
        # However its nodes are ordered, those of a straight cell balance about its centre.
        own, extra = points[table[:, : corners[example]]], points[table]
        if _exceeds_rounding(extra.mean(axis=1) - own.mean(axis=1), listing.points[table]):
            raise ValueError(
                f"it has curved cells of type {types[example]} with {sizes[example]} nodes, whose "
                "shape is not read. Pass `curved=False` to read their corners alone"
            )


def _is_bent(block: _CellsOfType, points: HostArray) -> bool:
    places, nodes = block.layout.places, points[block.nodes]
    offsets = nodes.astype(np.float64) - nodes[:, :1]
    straight = least_interpolation(places[: block.corners], places) @ offsets[:, : block.corners]
    return _exceeds_rounding(np.abs(offsets - straight).max(axis=1), nodes)


def _exceeds_rounding(gaps: HostArray, nodes: HostArray) -> bool:
    """Whether any gap `(cells, n)` is more than the precision of the cell's nodes explains."""
    rounding = 4 * np.spacing(np.abs(nodes).max(axis=(1, 2)))
    sizes = np.ptp(nodes, axis=1).max(axis=1)
    return bool((np.abs(gaps).max(axis=1) > _STRAIGHT * sizes + rounding).any())
