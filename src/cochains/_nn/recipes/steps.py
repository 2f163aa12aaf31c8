"""Coordinates at every sample of a path, for a label on each."""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._geometry.accumulation import accumulate
from cochains._verbs.calculus import d
from cochains.data import Dataset
from cochains.data._paths import elapsed_times, time_steps

from ..interfaces import Recipe
from .paths import channels_by_name, require_channels

# In usual time steps, after and before each sample.
_WINDOWS = (-16, -4, -1, 1, 4, 16)


@dataclass(frozen=True)
class Steps(Recipe):
    """The channels, their changes over some windows of time, and the share of the path passed.

    The attachment `times` counts in usual steps. The windows are the same on paths of any length.

    Attributes:
        channels: The names of the channels, if they had any.
        step: The usual time from one training sample to the next.
        centre: Subtracted from each coordinate, which is then divided by its `scale`.
    """

    channels: tuple[str, ...] = ()
    step: float = 1.0
    centre: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    kind: ClassVar[str] = "paths"

    @property
    def path_channels(self) -> int:
        return len(self.centre) // (1 + len(_WINDOWS)) if self.centre else 0

    def fitted(self, sample: Dataset) -> Self:
        step = float(np.median(time_steps(sample)))
        fitted = dataclasses.replace(self, channels=sample.channels, step=step)
        points = fitted._coordinates(sample)
        scale = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1)
        centre = tuple(points.mean(axis=0).tolist())
        return dataclasses.replace(fitted, centre=centre, scale=tuple(scale.tolist()))

    def check(self, dataset: Dataset) -> None:
        if len(dataset):
            require_channels(
                self.path_channels, channels_by_name(dataset[0], self.channels).shape[1]
            )

    def __call__(self, dataset: Dataset) -> Mesh:
        # Near zero arsinh changes nothing, and it keeps a spike from swamping its surroundings.
        points = np.arcsinh((self._coordinates(dataset) - self.centre) / self.scale)
        paths = dataset.meshes.with_points(points.astype(np.float32))
        times = (elapsed_times(dataset) / self.step).astype(np.float32)
        return paths.with_attachments(times=Cochain(paths, 0, times))

    def _coordinates(self, dataset: Dataset) -> HostArray:
        values = channels_by_name(dataset, self.channels)
        moves = d(Cochain(dataset.meshes, 0, np.tile(values, len(_WINDOWS))))
        times = elapsed_times(dataset)
        changes = accumulate(moves, window=_WINDOWS, times=times, duration=self.step).values
        return np.column_stack([values, changes, dataset.meshes.points[:, 0]])
