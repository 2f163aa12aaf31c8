"""Heat flow, d and invariant coordinates on the triangles of a batch of surfaces of unit area.

Functions are sampled at the barycentres. They flow in the basis of the modes φᵢ, so their
derivatives are mixtures of the 1-forms dφᵢ, which are found once for all layers.
"""

import functools
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.cochain import Cochain
from cochains._complex.incidence import coboundary
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._geometry.pointwise import frames
from cochains._geometry.stacking import Members

# The spread of the points of a whole surface of unit area is about that of heat at this time.
_WHOLE = 0.02
_FULL_DECAY, _FOREVER = 20.0, 1e6


class Columns(NamedTuple):
    """The coordinates of each vertex, side by side in this order."""

    positions: Array
    """3: about the centre, for unit area."""
    placement: Array
    """4: where that centre was, in the same unit, and the logarithm of the unit."""
    eigenvalues: Array
    modes: Array
    """The first is the constant, so heat tends to the mean over all pieces of a member."""

    @classmethod
    def of(cls, points: Array) -> "Columns":
        end = 7 + (points.shape[1] - 7) // 2
        return cls(points[:, :3], points[:, 3:7], points[:, 7:end], points[:, end:])


class Basis:
    """Orthonormal functions φᵢ on the triangles of each member, and their rates of decay."""

    def __init__(self, members: Members, areas: Array, rates: Array, modes: Array) -> None:
        self._library, self._members = ops(modes), members
        self.rates, self.modes = rates[:, :, None], members.stacked(modes)
        self._duals = self._library.xp.matrix_transpose(self.modes * members.stacked(areas))

    def coefficients(self, values: Array) -> Array:
        """⟨φᵢ, f⟩, of shape `(members, modes, channels)`."""
        return self._library.matmul(self._duals, self._members.stacked(values))

    def flowed(self, values: Array, times: Array) -> Array:
        """The coefficients after heat flow, for a time `(channels,)` each."""
        return self.coefficients(values) * _decay(self.rates * times[None, None, :])

    def function(self, coefficients: Array) -> Array:
        """Σ cᵢ φᵢ."""
        return self._members.unstacked(self._library.matmul(self.modes, coefficients))


class Surface:
    """A batch in the coordinates of `Columns`. Arrays have a row for each triangle."""

    def __init__(self, meshes: Mesh) -> None:
        self._library = library = ops(meshes.points)
        self._complex, self._marks = meshes.complex, meshes.attachments
        self._columns = columns = Columns.of(meshes.points)
        level = meshes.complex._level(2)
        self._corners = library.move(level.rows, meshes.points).T
        self._owners, self._members = level.owners, Members(meshes.complex, 2)
        self._frames = frames(meshes.with_points(columns.positions))
        self.areas = self._frames.areas[:, None]

        rates = readout(Cochain(meshes, 0, columns.eigenvalues), "mean")
        self.heat = Basis(self._members, self.areas, rates, self._at_middles(columns.modes))

    @functools.cached_property
    def creased(self) -> Basis:
        """That of the heat which concave creases hold back."""
        library, rates = self._library, self._marks["rates"]
        # Padding leaves the marks longer than the triangles, and its owner comes after the members.
        modes = library.cast(self._marks["modes"].values[: self.areas.shape[0], :], self.areas)
        count = self.heat.rates.shape[0]
        own = library.segment_sum(library.cast(rates.values, modes), rates.owners, count + 1)
        return Basis(self._members, self.areas, own[:count, :], modes)

    def _at_middles(self, on_vertices: Array) -> Array:
        return self._library.xp.mean(self._library.take(on_vertices, self._corners), axis=0)

    def for_triangles(self, of_members: Array) -> Array:
        return self._library.take(of_members, self._owners)

    def mean(self, values: Array) -> Array:
        """∫ f dA over each member."""
        return readout(Cochain(self._complex, 2, values), "sum", weights=self.areas[:, 0])

    def derivative(self, coefficients: Array) -> tuple[Array, ...]:
        """The two components of Σ cᵢ dφᵢ, in each triangle's frame."""
        matmul = self._library.matmul
        return tuple(self._members.unstacked(matmul(own, coefficients)) for own in self._slopes)

    @functools.cached_property
    def _slopes(self) -> list[Array]:
        d_modes = coboundary(Cochain(self._complex, 0, self._columns.modes))
        return list(map(self._members.stacked, self._frames.components(d_modes.values)))

    def signatures(self, times: tuple[float, ...], warp: Array | None = None) -> Array:
        """Logarithms of heat-kernel signatures. `warp`, `(members, modes)`, scales eigenvalues."""
        library, xp, heat = self._library, self._library.xp, self.heat
        rates = heat.rates if warp is None else heat.rates * warp[:, :, None]
        decay = _decay(rates * library.table(np.array, times, like=rates)[None, None, :])
        returned = self._members.unstacked(library.matmul(heat.modes * heat.modes, decay))
        # The constant mode alone gives 1, but padding has none.
        return xp.log(xp.clip(returned, min=0.5))

    def embedding(self, stretch: Array | None = None) -> tuple[Array, Array]:
        """The barycentres and unit normals, after any linear maps `(members, 3, 3)`.

        These and the `curvatures` have a column for each triangle, which is quicker to work on.
        """
        library, xp, positions = self._library, self._library.xp, self._columns.positions
        if stretch is not None:
            own = library.take(stretch, self._complex._level(0).owners)
            positions = library.matmul(own, positions[:, :, None])[:, :, 0]
        a, b, c = xp.unstack(library.take(positions.T, self._corners, axis=1), axis=1)
        normals = xp.linalg.cross(b - a, c - a, axis=0)
        # The normal of a flat triangle is only rounding, and fades out.
        floor = 1e-4 * _dot(b - a, b - a) + 1e-4 * _dot(c - a, c - a) + 1e-15
        return (a + b + c) * (1 / 3), normals * (_dot(normals, normals) + floor * floor) ** -0.5

    def placement(self) -> Array:
        return self._library.take(self._columns.placement, self._corners[0, :])

    def curvatures(self, points: Array, normals: Array, times: tuple[float, ...]) -> Array:
        """How each triangle lies to the surface around it, in numbers that no motion changes.

        Heat flow gives the mean and the spread of the points and of the normals nearby, for each
        time and for the whole surface. These are contracted with the triangle's own normal.
        """
        library, xp, count = self._library, self._library.xp, points.shape[1]
        heat, own = self.heat, _outer(normals, normals)
        coefficients = heat.coefficients(
            xp.concat([points, normals, _outer(points, points), own]).T
        )
        decayed = [coefficients * _decay(time * heat.rates) for time in (*times, _FOREVER)]
        flows = heat.function(xp.concat(decayed, axis=2)).T
        flowed = xp.reshape(xp.reshape(flows, (-1,)), (len(decayed), 24, count))
        scales = library.table(_roots, (*times, _WHOLE), like=points)
        centre, normal, turning = flowed[:, :3, :], flowed[:, 3:6, :], flowed[:, 15:, :]
        offset = (points[None, ...] - centre) / scales
        spread = (flowed[:, 6:15, :] - _outer(centre, centre)) / (scales * scales)
        each = [_dot(vector, normals[None, ...]) for vector in (offset, normal)]
        each += [_dot(matrix, own[None, ...]) for matrix in (spread, turning)]
        each += [xp.sqrt(_dot(part, part) + 1e-4) for part in (offset, normal, spread, turning)]
        each += [_dot(offset, normal), xp.sum(spread[:, ::4, :], axis=1, keepdims=True)]
        radial = offset[-1, ...]
        wholes = [
            _dot(matrix, _outer(radial, vector))
            for matrix in (spread[-1, ...] / (each[-1][-1, ...] + 1e-6), turning[-1, ...])
            for vector in (radial, normals)
        ]
        return xp.concat([xp.reshape(xp.concat(each, axis=1), (-1, count)), *wholes])


def _decay(exponents: Array) -> Array:
    """e^(−x), kept clear of subnormal numbers, which many processors multiply slowly."""
    xp = ops(exponents).xp
    return xp.exp(-xp.clip(exponents, max=_FULL_DECAY))


def _roots(times: tuple[float, ...]) -> HostArray:
    return np.sqrt(times)[:, None, None]


def _dot(left: Array, right: Array) -> Array:
    return ops(left).xp.sum(left * right, axis=-2, keepdims=True)


def _outer(left: Array, right: Array) -> Array:
    products = left[..., :, None, :] * right[..., None, :, :]
    return ops(left).xp.reshape(products, (*left.shape[:-2], 9, left.shape[-1]))
