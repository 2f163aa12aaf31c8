"""Joining the pieces in which parallel programs write one mesh."""

from collections.abc import Mapping, Sequence

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.rows import starts_of

from .listing import Faces, ListedCells, Listing, in_range, joined


def merged(pieces: Sequence[Listing]) -> Listing:
    """The points and cells of each piece in turn. Cells name the first copy of a shared point."""
    pieces = [piece for piece in pieces if len(piece.points)]
    if len(pieces) < 2:
        return pieces[0] if pieces else Listing(np.zeros((0, 3)), joined([]))
    points = np.concatenate([piece.points for piece in pieces])
    sizes = np.array([len(piece.points) for piece in pieces])
    first_cells = starts_of(np.array([len(piece.cells.sizes) for piece in pieces]))
    point_fields = _common([piece.point_fields for piece in pieces])
    first_copies, notes = _first_copies(points, np.repeat(np.arange(len(sizes)), sizes))
    numberings = np.split(first_copies, np.cumsum(sizes)[:-1])

    cells, typed, faces, hidden = [], [], [], []
    for piece, numbers, first_cell in zip(pieces, numberings, first_cells, strict=True):
        cells.append(_renumbered(piece.cells, numbers))
        own = piece.typed.cells if piece.typed else piece.cells
        typed.append(_renumbered(own, numbers))
        owners, widths, corners = piece.faces
        faces.append((owners + first_cell, widths, numbers[corners]))
        hidden.append(piece.hidden + first_cell)
    example = next((piece.typed for piece in pieces if piece.typed), None)
    return Listing(
        points,
        joined(cells),
        point_fields,
        _common([piece.cell_fields for piece in pieces if len(piece.cells.sizes)] or [{}]),
        Faces(*map(np.concatenate, zip(*faces, strict=True))),
        notes,
        example and example._replace(cells=joined(typed)),
        hidden=np.concatenate(hidden),
    )


def _renumbered(cells: ListedCells, numbers: HostArray) -> ListedCells:
    in_range(cells.corners, len(numbers))
    return cells._replace(corners=numbers[cells.corners])


def _first_copies(points: HostArray, pieces: HostArray) -> tuple[HostArray, list[str]]:
    """For each point, the first at its position, unless one piece has several there.

    Those lie on a crack, and their positions do not tell which side another piece's point is on.
    """
    _, first, places = np.unique(points + 0.0, axis=0, return_index=True, return_inverse=True)
    pairs, copies = np.unique(np.column_stack([places, pieces]), axis=0, return_counts=True)
    cracks = np.unique(pairs[copies > 1, 0])
    shared = np.count_nonzero(np.bincount(pairs[:, 0])[cracks] > 1)
    note = f"its pieces stay apart at {shared:,} point(s), which a piece lists more than once"
    numbers = np.where(np.isin(places, cracks), np.arange(len(points)), first[places])
    return numbers, [note] if shared else []


def _common(fields: Sequence[Mapping[str, HostArray]]) -> dict[str, HostArray]:
    """The fields that all pieces have, joined."""
    return {
        name: np.concatenate([piece[name] for piece in fields])
        for name, first in fields[0].items()
        if all(name in piece and piece[name].shape[1:] == first.shape[1:] for piece in fields)
    }
