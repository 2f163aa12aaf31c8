"""A stack of `HeatBlock`s on the triangles of surfaces, fed with invariant coordinates."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import integer, one_of
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._geometry.stacking import means_of_groups
from cochains._hodge.heat import HeatKernel

from ..blocks.heat import HeatBlock
from ..interfaces import Encoder
from ..layers import Weights, initial_perceptron, prefixed, under
from ..surface import barycentres_and_normals, curvatures

INVARIANCES = ("similarity", "intrinsic", "rigid", "none")
_CURVATURE_TIMES = (2e-3, 8e-3, 3e-2)
# Coordinates are of order one. One that varies less in training is not magnified any further.
_LEAST_SPREAD = 0.02
_MOST_DEVIATIONS = 8.0


@dataclass(frozen=True)
class HeatEncoder(Encoder):
    """Features of whole surfaces, or of their simplices of one `degree`.

    It takes the batches of the recipe `Surfaces`, with their attachments.

    Attributes:
        invariance: Decides the coordinates: heat-kernel signatures alone if "intrinsic"; with
            curvatures if "similarity"; with the size too if "rigid"; with the position if "none".
        times: Those of the signatures.
        pairs: How many pairs of 1-forms each block takes the inner product of.
        wedges: How many of those pairs it also wedges. Their sign tells mirror images apart.
        creases: Whether each block also has the heat flow that creases hold back.
        jitter: In training, the size of each member's random gain and offset of the coordinates.
        warp: Likewise of the random factors of its eigenvalues and of its axes.
        centre: Subtracted from the coordinates.
        whitening: The matrix that they are then multiplied by.
        fields: How many inputs the recipe `WithFields` attaches. The blocks get their means on the
            triangles, and the head gets them as they are on its own simplices.
    """

    invariance: str
    modes: int
    times: tuple[float, ...]
    channels: int
    depth: int
    pairs: int
    wedges: int
    degree: int | None
    creases: bool = False
    jitter: float = 0.0
    warp: float = 0.0
    centre: tuple[float, ...] = ()
    whitening: tuple[tuple[float, ...], ...] = ()
    fields: int = 0

    def __post_init__(self) -> None:
        one_of(self.invariance, "the invariance", INVARIANCES)
        integer(self.channels, "channels", 1)

    @property
    def ambient_dim(self) -> int:
        return 3

    @property
    def width(self) -> int:
        return self.channels + self.fields

    @property
    def noise_width(self) -> int:
        return 9 + self.modes + 2 * len(self.centre)

    @property
    def block(self) -> HeatBlock:
        return HeatBlock(self.channels, 2, self.pairs, self.wedges, self.creases)

    def fitted(self, sample: Mesh) -> Self:
        """With the centre and whitening of these training members."""
        columns = np.concatenate([self._coordinates(sample[[m]]) for m in range(len(sample))])
        centre = columns.mean(axis=0, dtype=np.float64)
        spread = np.maximum(columns.std(axis=0, dtype=np.float64), _LEAST_SPREAD)
        standard = (columns - centre) / spread
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        matrix = axes / np.sqrt(variances + _LEAST_SPREAD) @ axes.T / spread[:, None]
        whitening = tuple(map(tuple, matrix.round(5).tolist()))
        return dataclasses.replace(self, centre=tuple(centre.tolist()), whitening=whitening)

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        widths = len(self.centre) + self.fields, self.channels
        weights = prefixed("input", initial_perceptron(widths, rng))
        for number in range(self.depth):
            weights |= prefixed(f"block{number}", self.block.initial(rng))
        return weights

    def __call__(self, weights: Weights, meshes: Mesh, noise: Array | None = None) -> Array:
        library, attached, block = ops(meshes.points), meshes.attachments, self.block
        if "placement" not in attached:
            raise ValueError(
                "Expected surfaces with their heat kernels attached, got bare meshes. Make them "
                "with `Model.meshes`."
            )
        inputs = self._with_fields(self._inputs(meshes, noise), meshes, 2)
        values = library.linear(inputs, weights["input/0/weight"], weights["input/0/bias"])
        if self.degree is None:
            values = library.activate("relu", values)
        kernels = attached["heat"], attached["creases"] if self.creases else None
        areas = attached["areas"].values
        for number in range(self.depth):
            values = block(under(f"block{number}", weights), values, meshes, *kernels, areas=areas)
        if self.degree is None:
            active = Cochain(meshes, 2, library.activate("relu", values))
            return readout(active, "sum", weights=areas)
        return self._with_fields(_on_simplices(values, meshes, self.degree), meshes, self.degree)

    def _with_fields(self, values: Array, meshes: Mesh, degree: int) -> Array:
        if not self.fields:
            return values
        return ops(values).xp.concat([values, meshes.attachments[f"inputs{degree}"].values], axis=1)

    def _inputs(self, meshes: Mesh, noise: Array | None) -> Array:
        """The coordinates, whitened, kept within bounds, and in training jittered."""
        library, count = ops(meshes.points), len(self.centre)
        centre, whitening = (
            library.table(np.array, table, like=meshes.points)
            for table in (self.centre, self.whitening)
        )
        # Uniform numbers with the mean and variance of standard normal ones.
        noise = None if noise is None else (library.cast(noise, centre) - 0.5) * 12**0.5
        inputs = library.matmul(self._coordinates(meshes, noise) - centre[None, :], whitening)
        inputs = library.xp.tanh(inputs * (1 / _MOST_DEVIATIONS)) * _MOST_DEVIATIONS
        if noise is None:
            return inputs
        own = library.take(self.jitter * noise[:, -2 * count :], meshes.complex._level(2).owners)
        return inputs * (1 + own[:, :count]) + own[:, count:]

    def _coordinates(self, meshes: Mesh, noise: Array | None = None) -> Array:
        """A row for each triangle, of numbers that ignore what the `invariance` names."""
        library, attached = ops(meshes.points), meshes.attachments
        xp, heat, areas = library.xp, attached["heat"], attached["areas"].values
        modes = Cochain(meshes, 2, readout(heat.modes, "mean", onto=2))
        kernel = warped = HeatKernel.from_modes(heat.eigenvalues, modes, areas)
        if noise is not None and self.warp:
            factors = xp.exp(self.warp * noise[:, 9 : 9 + self.modes])
            warped = HeatKernel.from_modes(heat.eigenvalues * factors, modes, areas)
            meshes = _strained(meshes, xp.reshape(self.warp / 2 * noise[:, :9], (-1, 3, 3)))
        columns = [xp.log(warped.signatures(library.table(np.array, self.times, like=areas)))]
        if self.invariance != "intrinsic":
            points, normals = barycentres_and_normals(meshes)
            columns.append(curvatures(kernel, points, normals, _CURVATURE_TIMES).T)
            placement = attached["placement"].values
            if self.invariance != "similarity":
                columns.append(placement[:, 3:])
            if self.invariance == "none":
                columns += [points.T, normals.T, placement[:, :3]]
        return xp.concat(columns, axis=1)


def _strained(meshes: Mesh, strains: Array) -> Mesh:
    """Each member under the linear map I + S, for its S in `(members, 3, 3)`."""
    library, points = ops(meshes.points), meshes.points
    own = library.take(strains, meshes.complex._level(0).owners)
    return meshes.with_points(points + library.row_dot(own, points))


def _on_simplices(values: Array, meshes: Mesh, degree: int) -> Array:
    """At each edge the mean of its triangles' rows, and at each vertex their mean by area.

    The copies of a vertex or an edge along a seam share one mean.
    """
    if degree == 2:
        return values
    attached = meshes.attachments
    weights = attached["counted" if degree else "areas"].values
    sums = readout(Cochain(meshes, 2, values), "sum", weights=weights, onto=degree)
    totals = readout(Cochain(meshes, 2, weights[:, None]), "sum", onto=degree)
    return means_of_groups(sums, totals, attached[f"seams{degree}"].values)
