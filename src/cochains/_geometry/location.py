"""Finding the simplex that holds each of many loose points, on the host."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import factorial

from cochains._base.arrays import HostArray
from cochains._complex.curved import SimplexMaps
from cochains._complex.incidence import is_maximal
from cochains._complex.lagrange import all_nodes
from cochains._complex.mesh import Mesh

# Pairs of a point and a box that are tested at once, times their coordinates.
_NUMBERS_AT_ONCE = 2**19
_LEAF = 4
_MOST_NEWTON_STEPS = 30


class Simplices(NamedTuple):
    """Simplices of mixed dimensions. Unused slots repeat the first corner."""

    vertices: HostArray
    """(simplices, slots): labels."""
    corners: HostArray
    """(simplices, slots, n)."""
    members: HostArray
    """(simplices,): the member of the batch."""
    precision: float
    """The relative rounding error of the corners."""
    positions: HostArray = np.zeros(0, np.int64)
    """(simplices,): among those of its dimension in the mesh."""
    curved: Mesh | None = None


def locator_of(mesh: Mesh, lowest_dim: int, precision: float = 0) -> "Locator":
    """Of the maximal simplices from some dimension up, with their vertices in ascending order.

    The mesh has floats on the host, which may have been rounded to a coarser `precision`.
    """
    complex, tables = mesh.complex, []
    for dim in range(lowest_dim, complex.dim + 1):
        own = np.flatnonzero(is_maximal(complex, dim))
        slots = [*range(dim + 1), *[0] * (complex.dim - dim)]
        rows = np.sort(complex.simplices(dim)[own], axis=1)[:, slots]
        tables.append((rows, complex.owners(dim)[own], own))
    vertices, members, positions = map(np.concatenate, zip(*tables, strict=True))
    precision = mesh.order * max(precision, float(np.finfo(mesh.points.dtype).eps))
    mesh = mesh.with_points(mesh.points.astype(np.float64))
    curved = mesh if mesh.order > 1 else None
    return Locator(
        Simplices(vertices, mesh.points[vertices], members, precision, positions, curved)
    )


class Locator:
    """A tree of boxes, each along the principal axes of its simplices (Gottschalk et al., 1996).

    Such boxes stay tight around long thin simplices, where balls and upright boxes overlap.
    """

    def __init__(self, simplices: Simplices) -> None:
        from scipy.spatial import KDTree

        self.simplices = simplices
        corners, count = simplices.corners, len(simplices.corners)
        self.dims = (simplices.vertices != simplices.vertices[:, :1]).sum(axis=1)
        depth = max(0, -(-count // _LEAF) - 1).bit_length()
        size = -(-count // 2**depth) * 2**depth
        padded = np.arange(size) * count // size
        # A further coordinate keeps the members of a batch in separate branches.
        apart = 2 * np.ptp(corners, axis=(0, 1)).max() * simplices.members
        centres = np.column_stack([corners.mean(axis=1), apart])[padded]
        self.order = padded[KDTree(centres, leafsize=1).indices]
        self.repeated = np.ones(size, bool)
        self.repeated[np.unique(self.order, return_index=True)[1]] = False
        ordered, members = self._hulls()[self.order], simplices.members[self.order]
        self.levels = [
            _boxes(ordered, members, 2**level) for level in range(depth % 2, depth + 1, 2)
        ]

    def _hulls(self) -> HostArray:
        """Points whose convex hull holds each simplex: its corners, or Bézier's control points."""
        _, corners, _, _, positions, mesh = self.simplices
        if mesh is None:
            return corners
        hulls = np.repeat(corners[:, :1], len(all_nodes(mesh.complex.dim, mesh.order)), axis=1)
        for dim in np.unique(self.dims).tolist():
            own, powers = self.dims == dim, all_nodes(dim, mesh.order)
            bernstein = ((powers / mesh.order)[:, None, :] ** powers).prod(axis=2)
            bernstein *= factorial(mesh.order) / factorial(powers).prod(axis=1)
            nodes = SimplexMaps(mesh, dim, positions[own]).points(powers[:, None, :] / mesh.order)
            offsets = np.linalg.solve(bernstein, (nodes - nodes[0]).swapaxes(0, 1))
            hulls[own, : len(powers)] += offsets
        return hulls

    def locate(self, points: HostArray, members: HostArray | None) -> tuple[HostArray, HostArray]:
        """A simplex that holds each point to within rounding, and the barycentric coordinates.

        Where simplices of several members hold a point, that of its own member is meant.
        """
        point, simplex, weights = self.holders(points, members)
        first = np.unique(point, return_index=True)[1]
        return simplex[first], weights[first]

    def holders(
        self, points: HostArray, members: HostArray | None
    ) -> tuple[HostArray, HostArray, HostArray]:
        """As `locate`, for every pair of a point and a simplex of the highest dimension there.

        The first array has the point of each pair. The simplex that it lies deepest in comes first.
        """
        found = np.full(len(points), -1)
        kept = [(found[:0], found[:0], np.zeros((0, self.simplices.vertices.shape[1])))]
        for wanted in [None] if members is None else [members, None]:
            pairs = [
                self._holding(point, simplex, points)
                for point, simplex in self._candidates(points, np.flatnonzero(found < 0), wanted)
            ]
            if pairs:
                point, simplex, weights, heights = map(np.concatenate, zip(*pairs, strict=True))
                deepest = np.lexsort([heights.min(axis=1), self.dims[simplex]])
                found[point[deepest]] = simplex[deepest]
                self._refuse_overlap(points[point], simplex, found[point], heights)
                own = deepest[(self.dims[simplex] == self.dims[found[point]])[deepest]][::-1]
                kept.append((point[own], simplex[own], weights[own]))
        if (found < 0).any():
            raise ValueError(
                f"Expected points on the mesh, where its forms live, got "
                f"{points[found.argmin()].tolist()}, which lies on no simplex of sufficient "
                "dimension."
            )
        point, simplex, weights = map(np.concatenate, zip(*kept, strict=True))
        return point, simplex, weights

    def holds(self, simplex: HostArray, points: HostArray) -> bool:
        """Whether each of these simplices holds its point, to within rounding."""
        return len(self._holding(np.arange(len(points)), simplex, points)[0]) == len(points)

    def _rounding(self, points: HostArray) -> float:
        return 16 * max(self.simplices.precision, float(np.finfo(points.dtype).eps))

    def _candidates(
        self, points: HostArray, point: HostArray, members: HostArray | None
    ) -> Iterator[tuple[HostArray, HostArray]]:
        """Pairs of a point and a simplex whose boxes hold it, in pieces of bounded size."""
        at_once = max(1, _NUMBERS_AT_ONCE // (4 * points.shape[1] ** 2))
        sizes = [1, *[len(level[0]) for level in self.levels], len(self.order)]
        pending = [(0, point, np.zeros(len(point), np.int64))]
        while pending:
            depth, point, box = pending.pop()
            if len(point) > at_once:
                pending += [(depth, point[half::2], box[half::2]) for half in (0, 1)]
                continue
            children = sizes[depth + 1] // sizes[depth]
            point = np.repeat(point, children)
            box = (box[:, None] * children + np.arange(children)).ravel()
            if depth == len(self.levels):
                simplex, kept = self.order[box], ~self.repeated[box]
                if members is not None:
                    kept &= self.simplices.members[simplex] == members[point]
                yield point[kept], simplex[kept]
                continue
            centre, axes, low, high, first, last = (table[box] for table in self.levels[depth])
            along = np.einsum("pn,pna->pa", points[point] - centre, axes)
            slack = 4 * self._rounding(points) * (np.abs(centre) + high - low).max(1, keepdims=True)
            kept = ((along >= low - slack) & (along <= high + slack)).all(axis=1)
            if members is not None:
                kept &= (first <= members[point]) & (members[point] <= last)
            pending.append((depth + 1, point[kept], box[kept]))

    def _holding(
        self, point: HostArray, simplex: HostArray, points: HostArray
    ) -> tuple[HostArray, HostArray, HostArray, HostArray]:
        """The pairs that hold, their barycentric coordinates, and heights in units of rounding."""
        corners, dims = self.simplices.corners[simplex], self.dims[simplex]
        slack = self._rounding(points) * np.abs(corners).max(axis=(1, 2), initial=1e-300)
        weights, heights = np.zeros(corners.shape[:2]), np.full(corners.shape[:2], np.inf)
        away = np.zeros(len(point))
        for dim in np.unique(dims):
            rows, slots = dims == dim, slice(dim + 1)
            own, places = corners[rows, slots], points[point[rows]]
            if dim and self.simplices.curved is not None:
                own = self._tangent_simplices(simplex[rows], own, places)
            weights[rows, slots], heights[rows, slots], away[rows] = _measure(own, places)
        heights /= slack[:, None]
        inside = (away <= slack) & (heights.min(axis=1) >= -1)
        return point[inside], simplex[inside], weights[inside], heights[inside]

    def _tangent_simplices(
        self, simplex: HostArray, corners: HostArray, points: HostArray
    ) -> HostArray:
        """The straight simplex that agrees with each curved one, to first order, at its point.

        This is Newton's method, kept within the simplex, beyond which its map may fold.
        """
        *_, positions, mesh = self.simplices
        assert mesh is not None
        weights, moving = np.full(corners.shape[:2], np.inf), np.arange(len(simplex))
        for _ in range(_MOST_NEWTON_STEPS):
            guess = _measure(corners[moving], points[moving])[0].clip(0)
            guess /= guess.sum(axis=1, keepdims=True)
            has_moved = np.abs(guess - weights[moving]).max(axis=1) > 1e-10
            if not len(moving := moving[has_moved]):
                break
            weights[moving] = guess = guess[has_moved]
            maps = SimplexMaps(mesh, corners.shape[1] - 1, positions[simplex[moving]])
            steps = np.eye(corners.shape[1])[:, 1:] - guess[:, None, 1:]
            edges = maps.edges(guess[None])[:, 0].swapaxes(0, 1)
            corners[moving] = maps.points(guess[None])[0, :, None] + steps @ edges
        return corners

    def _refuse_overlap(
        self, points: HostArray, simplex: HostArray, chosen: HostArray, heights: HostArray
    ) -> None:
        """Simplices that share a point share a vertex, and none has it well inside."""
        ours, theirs = self.simplices.vertices[simplex], self.simplices.vertices[chosen]
        related = (ours[:, :, None] == theirs[:, None, :]).any(axis=(1, 2))
        overlapping = ~related | ((heights.min(axis=1) > 4) & (simplex != chosen))
        if overlapping.any():
            raise ValueError(
                "Expected a mesh that does not overlap itself, got unrelated simplices at "
                f"{points[overlapping.argmax()].tolist()}. Move them apart; of a batch, take one "
                "member. Integrals over the form's own mesh need neither."
            )


def _boxes(corners: HostArray, members: HostArray, count: int) -> tuple[HostArray, ...]:
    """For `count` runs of simplices: a centre, axes, bounds along those, and a range of members."""
    corners, members = corners.reshape(count, -1, corners.shape[-1]), members.reshape(count, -1)
    centres = corners.mean(axis=1)
    offsets = (corners - centres[:, None, :]).swapaxes(1, 2)
    axes = np.linalg.eigh(offsets @ offsets.swapaxes(1, 2))[1]
    along = axes.swapaxes(1, 2) @ offsets
    return centres, axes, along.min(axis=2), along.max(axis=2), members.min(1), members.max(1)


def _measure(corners: HostArray, points: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    """Barycentric coordinates, signed heights over the faces, and the distance from the span.

    Householder's QR is backward stable, so even on a sliver the heights are right to rounding.
    """
    offsets = (points - corners[:, 0])[..., None]
    if corners.shape[1] == 1:
        return np.ones((len(points), 1)), np.zeros((len(points), 1)), np.abs(offsets).max((1, 2))
    frame, triangle = np.linalg.qr((corners[:, 1:] - corners[:, :1]).swapaxes(1, 2))
    along = frame.swapaxes(1, 2) @ offsets
    identity = np.broadcast_to(np.eye(triangle.shape[1]), triangle.shape)
    solved = np.linalg.solve(triangle, np.concatenate([along, identity], axis=2))
    solved = np.concatenate([-solved.sum(axis=1, keepdims=True), solved], axis=1)
    solved[:, 0, 0] += 1
    heights = solved[..., 0] / np.linalg.norm(solved[..., 1:], axis=2)
    return solved[..., 0], heights, np.abs(offsets - frame @ along).max(axis=(1, 2))
