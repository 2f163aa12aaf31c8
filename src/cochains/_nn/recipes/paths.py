"""Coordinates of paths: integrals over equal cells of time, and their lift.

All of them belong to the curve that joins the samples, so the rate of sampling hardly matters.
"""

import dataclasses
import functools
import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains._complex.rows import starts_of
from cochains._formats.paths.long_tables import constant_channel
from cochains._formats.tables.table import Table, listing, matching_columns
from cochains._geometry.paths import is_walks, lift_paths, path_complex
from cochains.data import Dataset

from ..interfaces import Recipe
from ._distortions import distorted_channels, surviving, warped_times
from ._time_cells import PathSamples, TimeCells, cut_into_cells, probed_in_cells

_SCALES = (1 / 32, 1 / 16, 1 / 8)
_MOST_NUMBERS, _FEWEST_PATHS, _SAMPLES_AT_ONCE = 2**20, 256, 2**16
_cell_complex = functools.lru_cache(maxsize=8)(lambda count, n: path_complex(np.full(count, n)))


@dataclass(frozen=True)
class Paths(Recipe):
    """Each path as `cells` vertices, one for each equal share of its time or of its length.

    Attributes:
        invariance: With `"reparametrisation"`, arc length takes the place of time. With `"rigid"`
            and `"similarity"`, the coordinates are lengths, angles and signed volumes.
        lifted: Whether there are coordinates beyond the position and the time.
        distortion: How strongly training distorts the paths; 1 suits classes.
        detail: If given, a cell is known by this many even probes, and not by all its samples.
        channels: The names of the channels, if they had any.
        origin: Subtracted from each channel, which is then divided by its `unit`.
        extent: The unit of each channel's changes along one path, if not `unit`. Small paths
            that lie far apart would vanish in the unit of their positions.
        centre: Subtracted from each coordinate, which is then divided by its `scale`.
    """

    kind: str
    invariance: str = "none"
    lifted: bool = True
    distortion: float = 1.0
    cells: int = 32
    detail: int | None = None
    channels: tuple[str, ...] = ()
    origin: tuple[float, ...] = ()
    unit: tuple[float, ...] = ()
    extent: tuple[float, ...] = ()
    centre: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    @property
    def path_channels(self) -> int:
        return len(self.unit)

    @property
    def _ignores_motion(self) -> bool:
        return self.invariance in ("rigid", "similarity")

    def fitted(self, sample: Dataset) -> Self:
        samples = self._samples(sample)
        overall, within = samples.variances()
        if self._ignores_motion:
            # One unit for all axes, or a rotation would not stay one.
            overall[:], within[:] = overall.mean(), within.mean()
        unit = np.sqrt(np.where(overall > 0, overall, 1))
        extent = np.where(within > 0, np.sqrt(within), unit)
        fitted = dataclasses.replace(
            self,
            channels=sample.channels,
            origin=tuple(samples.values.mean(axis=1).tolist()),
            unit=tuple(unit.tolist()),
            extent=tuple(extent.tolist()) if self.detail is None else (),
        )
        return fitted._standardised_on(sample)

    def _standardised_on(self, sample: Dataset) -> Self:
        # On distorted paths, since a coordinate that is constant otherwise would blow up on them.
        rng, most = np.random.default_rng(0), max(2, _MOST_NUMBERS // (self.cells * len(self.unit)))
        count = min(most, max(len(sample), _FEWEST_PATHS))
        members = np.resize(rng.permutation(len(sample)), count)
        # A few paths are distorted again and again, in turns if they are long.
        size = len(sample) * max(1, _SAMPLES_AT_ONCE // len(sample.meshes.points))
        turns = np.split(members, range(size, count, size))
        points = np.vstack([self._distorted(sample[turn], rng) for turn in turns])
        centre, scale = points.mean(axis=0), np.maximum(points.std(axis=0), 1e-4)
        return dataclasses.replace(self, centre=tuple(centre.tolist()), scale=tuple(scale.tolist()))

    def check(self, dataset: Dataset) -> None:
        if len(dataset):
            require_channels(len(self.unit), len(self._samples(dataset[0]).values))

    def __call__(self, dataset: Dataset) -> Mesh:
        bounds = np.tile(np.linspace(0, 1, self.cells + 1), (len(dataset), 1))
        starts, samples = self._from_starts(self._samples(dataset))
        return self._as_paths(self._coordinates(starts, self._cut(samples, bounds)))

    def augmented(self, dataset: Dataset, rng: np.random.Generator) -> Mesh:
        return self._as_paths(self._distorted(dataset, rng))

    def _distorted(self, dataset: Dataset, rng: np.random.Generator) -> HostArray:
        # Some paths stay almost as they are, so that fine differences can still be learned.
        strengths = self.distortion * rng.uniform(0, 2, len(dataset))
        samples = self._samples(dataset)
        starts, samples = self._from_starts(
            samples.only(surviving(samples.owners, self.distortion, rng))
        )
        bounds = warped_times(strengths, self.cells, rng)
        starts, values = distorted_channels(starts, samples.values, samples.owners, strengths, rng)
        return self._coordinates(starts, self._cut(samples._replace(values=values), bounds))

    def _as_paths(self, coordinates: HostArray) -> Mesh:
        points = ((coordinates - self.centre) / self.scale).astype(np.float32)
        return Mesh._unchecked(_cell_complex(len(points) // self.cells, self.cells), points)

    def _samples(self, dataset: Dataset) -> PathSamples:
        complex, points = dataset.meshes.complex, np.asarray(dataset.meshes.points, np.float64)
        if dataset.kind == "paths":
            return PathSamples(
                complex.owners(0), points[:, 0], channels_by_name(dataset, self.channels).T
            )
        if not is_walks(complex):
            raise ValueError(
                "This model needs paths, in which each edge starts where the one before it ends. "
                "Make them with `io.from_paths`."
            )
        edges, owners = complex.simplices(1), complex.owners(1)
        firsts = starts_of(np.bincount(owners))
        vertices = np.insert(edges[:, 1], firsts, edges[firsts, 0])
        owners = np.insert(owners, firsts, owners[firsts])
        return PathSamples(owners, np.arange(len(owners), dtype=float), points[vertices].T)

    def _from_starts(self, samples: PathSamples) -> tuple[HostArray, PathSamples]:
        """Where the paths start, and the paths as seen from there, timed from 0 to 1."""
        origin, unit, extent = np.atleast_3d([self.origin, self.unit, self.extent or self.unit])
        starts, moves = samples.from_starts()
        times = samples.unit_times(moves / unit if self.invariance == "reparametrisation" else None)
        return (starts - origin) / unit, PathSamples(samples.owners, times, moves / extent)

    def _cut(self, samples: PathSamples, bounds: HostArray) -> TimeCells:
        if self.detail is None:
            return cut_into_cells(samples, bounds)
        return probed_in_cells(samples, bounds, self.detail)

    def _coordinates(self, starts: HostArray, cells: TimeCells) -> HostArray:
        """`(members · cells, coordinates)`, before they are standardised."""
        n, count = starts.shape
        if self._ignores_motion:
            cells = cells.centred(count, to_unit_radius=self.invariance == "similarity")
        means = cells.means().T.reshape(count, self.cells, n)
        positions = means
        if not self._ignores_motion:
            positions = starts.T[:, None] + means * np.divide(self.extent or self.unit, self.unit)
        time = np.tile(np.linspace(0, 1, self.cells), count)[:, None]
        if not self.lifted:
            if self._ignores_motion:
                positions = np.linalg.norm(positions, axis=2)
            return np.hstack([positions.reshape(len(time), -1), time])

        differences = (_differences(self.cells) @ means).reshape(count, self.cells, -1, n)
        vectors = np.concatenate([positions[:, :, None], differences], axis=2)
        vectors = _invariants(vectors) if self._ignores_motion else vectors.reshape(len(time), -1)
        steps = np.linalg.norm(np.diff(means, axis=1, prepend=means[:, :1]), axis=2)
        progress = steps.cumsum(axis=1) / (steps.sum(axis=1, keepdims=True) + 1e-6)
        rough = np.sqrt(cells.roughness(by_norm=self._ignores_motion) + 1e-4)
        return np.hstack([vectors, time, progress.reshape(-1, 1), rough.T])


def channels_by_name(dataset: Dataset, names: tuple[str, ...]) -> HostArray:
    """The channels in the order of training, where both then and now they have names."""
    values = np.asarray(dataset.meshes.points[:, 1:], np.float64)
    if not (names and dataset.channels) or names == dataset.channels:
        return values
    present = Table(dict.fromkeys(dataset.channels, ()))
    columns = []
    for name in names:
        if matches := matching_columns(present, name):
            columns.append(values[:, dataset.channels.index(matches[0])])
        elif name in dataset.table:
            # A channel that happens to change along none of these paths.
            constants = constant_channel(dataset.table, name, dataset.rows)
            columns.append(constants[dataset.meshes.complex.owners(0)])
        else:
            raise ValueError(
                f"This model needs the channels {listing(names)}, but these paths "
                f"have {listing(dataset.channels)}."
            )
    return np.column_stack(columns)


def require_channels(needed: int, found: int) -> None:
    if found != needed:
        raise ValueError(
            f"This model needs paths with {needed} channel(s), as in its training data, but these "
            f"have {found}."
        )


@functools.cache
def _differences(cells: int) -> HostArray:
    """The lift's differences x(t + w) − x(t − w) as a matrix, with a row for each time and w."""
    lift = lift_paths(Mesh(_cell_complex(1, cells), np.eye(cells)), scales=_SCALES)
    return np.reshape(lift.points[:, cells + 2 :], (-1, cells))


def _invariants(vectors: HostArray) -> HostArray:
    """What no rotation changes of the vectors `(members, cells, k, n)`, position and step first.

    Signed areas and volumes keep a path apart from its mirror image, in up to three dimensions.
    """
    count, cells, _, n = vectors.shape
    position, step = vectors[:, :, 0], vectors[:, :, 1]
    more = [position - position[:, :1], position - position[:, -1:], np.gradient(step, axis=1)]
    vectors = np.concatenate([vectors, np.stack(more, axis=2)], axis=2).reshape(
        count * cells, -1, n
    )
    gram, k = vectors @ vectors.mT, vectors.shape[1]
    columns = [np.sqrt(np.einsum("cii->ci", gram)), gram[:, *np.triu_indices(k, 1)]]
    if n <= 3:
        columns.append(np.linalg.det(vectors[:, list(itertools.combinations(range(k), n))]))
    return np.hstack(columns)
