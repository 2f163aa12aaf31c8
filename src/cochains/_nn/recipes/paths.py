"""Coordinates of paths: integrals over equal cells of time, and their lift.

All of them belong to the curve that joins the samples, so the rate of sampling hardly matters.
"""

import dataclasses
import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains._complex.rows import starts_of
from cochains._formats.paths.long_tables import constant_channel
from cochains._formats.tables.table import Table, listing, matching_columns
from cochains._geometry.paths import (
    Spans,
    arc_lengths,
    is_walks,
    lift_paths,
    path_complex,
    unit_times,
)
from cochains.data import Dataset

from ..interfaces import Recipe
from ._distortions import distorted_channels, surviving, warped_times

_SCALES = (1 / 32, 1 / 16, 1 / 8)
_MOST_NUMBERS = 2**22
_cell_complex = functools.lru_cache(maxsize=8)(lambda count, n: path_complex(np.full(count, n)))


class _Samples(NamedTuple):
    owners: HostArray
    times: HostArray
    values: HostArray

    def spans(self) -> Spans:
        sizes = np.bincount(self.owners)
        firsts = starts_of(sizes)
        return Spans(firsts, firsts + sizes - 1, int(sizes.max()).bit_length()).at(self.owners)


@dataclass(frozen=True)
class Paths(Recipe):
    """Each path as `cells` vertices, one for each equal share of its time or of its length.

    Attributes:
        invariance: With `"reparametrisation"`, arc length takes the place of time. With `"rigid"`
            and `"similarity"`, the coordinates are lengths, angles and signed volumes.
        lifted: Whether there are coordinates beyond the position and the time.
        distortion: How strongly training distorts the paths; 1 suits classes.
        detail: The points at which each cell is evaluated.
        channels: The names of the channels, if they had any.
        origin: Subtracted from each channel, which is then divided by its `unit`.
        centre: Subtracted from each coordinate, which is then divided by its `scale`.
    """

    kind: str
    invariance: str = "none"
    lifted: bool = True
    distortion: float = 1.0
    cells: int = 32
    detail: int = 4
    channels: tuple[str, ...] = ()
    origin: tuple[float, ...] = ()
    unit: tuple[float, ...] = ()
    centre: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    def fitted(self, sample: Dataset) -> Self:
        owners, _, values = self._samples(sample)
        spread = values.std(axis=0)
        if self.invariance in ("rigid", "similarity"):
            # One unit for all axes, or a rotation would not stay one.
            spread[:] = np.sqrt(np.mean(spread**2))
        fitted = dataclasses.replace(
            self,
            detail=int(np.clip(round(np.median(np.bincount(owners)) / self.cells), 4, 16)),
            channels=sample.channels,
            origin=tuple(values.mean(axis=0).tolist()),
            unit=tuple(np.where(spread > 0, spread, 1).tolist()),
        )
        # On distorted paths, since a coordinate that is constant otherwise would blow up on them.
        rng = np.random.default_rng(0)
        count = max(2, _MOST_NUMBERS // (fitted.cells * fitted.detail * values.shape[1]))
        members = np.resize(rng.permutation(len(sample)), min(count, max(len(sample), 256)))
        points = fitted.augmented(sample[members], rng).points.astype(np.float64)
        centre, scale = points.mean(axis=0), np.maximum(points.std(axis=0), 1e-4)
        return dataclasses.replace(
            fitted, centre=tuple(centre.tolist()), scale=tuple(scale.tolist())
        )

    def check(self, dataset: Dataset) -> None:
        if len(dataset) and (found := self._samples(dataset[0]).values.shape[1]) != len(self.unit):
            raise ValueError(
                f"This model needs paths with {len(self.unit)} channel(s), as in its training "
                f"data, but these have {found}. Arrays have the shape (samples, channels)."
            )

    def __call__(self, dataset: Dataset) -> Mesh:
        times = (np.arange(self.cells * self.detail) + 0.5) / (self.cells * self.detail)
        when = np.tile(times, (len(dataset), 1))
        return self._coordinates(self._evaluated(self._samples(dataset), when))

    def augmented(self, dataset: Dataset, rng: np.random.Generator) -> Mesh:
        # Some paths stay almost as they are, so that fine differences can still be learned.
        strengths = self.distortion * rng.uniform(0, 2, len(dataset))
        owners, times, values = self._samples(dataset)
        kept = surviving(owners, self.distortion, rng)
        when = warped_times(strengths, self.cells * self.detail, rng)
        curves = self._evaluated(_Samples(owners[kept], times[kept], values[kept]), when)
        return self._coordinates(distorted_channels(curves, strengths, rng))

    def _samples(self, dataset: Dataset) -> _Samples:
        complex, points = dataset.meshes.complex, dataset.meshes.points.astype(np.float64)
        if dataset.kind == "paths":
            return _Samples(complex.owners(0), points[:, 0], self._by_name(dataset, points[:, 1:]))
        if not is_walks(complex):
            raise ValueError(
                "This model needs paths, in which each edge starts where the one before it ends. "
                "Make them with `io.from_paths`."
            )
        edges, owners = complex.simplices(1), complex.owners(1)
        firsts = starts_of(np.bincount(owners))
        vertices = np.insert(edges[:, 1], firsts, edges[firsts, 0])
        owners = np.insert(owners, firsts, owners[firsts])
        return _Samples(owners, np.arange(len(owners), dtype=float), points[vertices])

    def _by_name(self, dataset: Dataset, values: HostArray) -> HostArray:
        """The channels in the order of training, where both then and now they have names."""
        if not (self.channels and dataset.channels) or self.channels == dataset.channels:
            return values
        present = Table(dict.fromkeys(dataset.channels, ()))
        columns = []
        for name in self.channels:
            if matches := matching_columns(present, name):
                columns.append(values[:, dataset.channels.index(matches[0])])
            elif name in dataset.table:
                # A channel that happens to change along none of these paths.
                constants = constant_channel(dataset.table, name, dataset.rows)
                columns.append(constants[dataset.meshes.complex.owners(0)])
            else:
                raise ValueError(
                    f"This model needs the channels {listing(self.channels)}, but these paths "
                    f"have {listing(dataset.channels)}."
                )
        return np.column_stack(columns)

    def _evaluated(self, samples: _Samples, when: HostArray) -> HostArray:
        """The standardised curves `(members, times, channels)` at these shares of their time."""
        values, spans = (samples.values - self.origin) / self.unit, samples.spans()
        is_retimed = self.invariance == "reparametrisation"
        times = unit_times(arc_lengths(values, spans) if is_retimed else samples.times, spans)
        # With the paths two units apart, one call serves them all.
        times, shifts = times + 2 * samples.owners, 2 * np.arange(len(when))[:, None]
        ends = times[np.unique(spans.lasts)]
        when = np.clip(when + shifts, shifts, ends[:, None])
        return np.stack([np.interp(when, times, column) for column in values.T], axis=-1)

    def _coordinates(self, curves: HostArray) -> Mesh:
        count, _, n = curves.shape
        ignores_motion = self.invariance in ("rigid", "similarity")
        if ignores_motion:
            curves = curves - curves.mean(axis=1, keepdims=True)
        if self.invariance == "similarity":
            curves = curves / np.maximum(np.sqrt((curves**2).mean((1, 2), keepdims=True)), 1e-12)

        def cell_means(values: HostArray) -> HostArray:
            cells = values.reshape(count * self.cells, self.detail, -1)
            return np.einsum("cdn->cn", cells) / self.detail  # type: ignore[no-any-return]

        def sizes(vectors: HostArray) -> HostArray:
            """Of each channel, or of the whole vector where the axes mean nothing."""
            norms = np.linalg.norm(vectors, axis=-1, keepdims=True) if ignores_motion else vectors
            return np.abs(norms)

        means, complex = cell_means(curves), _cell_complex(count, self.cells)
        if self.lifted:
            lift = lift_paths(Mesh._unchecked(complex, means), scales=_SCALES).points
            time, length, differences = np.split(lift[:, n:], [1, 2], axis=1)
            whole = np.repeat(length[self.cells - 1 :: self.cells], self.cells, axis=0)
            # What the means smooth away: ∫ |dx| and ∫ |x − mean| dt over each cell.
            steps = np.diff(curves, axis=1, prepend=curves[:, :1])
            strays = curves.reshape(len(means), self.detail, n) - means[:, None]
            rough = [np.sqrt(cell_means(sizes(v)) + 1e-4) for v in (self.detail * steps, strays)]
            vectors = np.hstack([means, differences])
            if ignores_motion:
                vectors = _invariants(vectors.reshape(count, self.cells, -1, n))
            columns = [vectors, time, length / (whole + 1e-6), *rough]
        else:
            time = np.tile(np.linspace(0, 1, self.cells), count)[:, None]
            columns = [sizes(means) if ignores_motion else means, time]
        points = np.hstack(columns)
        if self.centre:
            points = (points - self.centre) / self.scale
        return Mesh._unchecked(complex, points.astype(np.float32))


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
