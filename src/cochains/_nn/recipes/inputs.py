"""Another recipe, with numbers that describe a whole member as its last coordinates."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains.data import Dataset
from cochains.data._inputs import input_values

from ..interfaces import Recipe


@dataclass(frozen=True)
class WithInputs(Recipe):
    """The columns `names` of the table, standardised by `centre` and `scale`."""

    inner: Recipe
    names: tuple[str, ...]
    centre: tuple[float, ...]
    scale: tuple[float, ...]

    @classmethod
    def around(cls, inner: Recipe, names: tuple[str, ...], train: Dataset) -> Self:
        values = input_values(train)
        scale = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
        return cls(inner, names, tuple(values.mean(axis=0).tolist()), tuple(scale.tolist()))

    def described(self) -> dict[str, Any]:
        return super().described() | {"inner": self.inner.described()}

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        inner: Any = Recipe.from_description(settings["inner"])
        return cls(**settings | {"inner": inner})

    @property
    def kind(self) -> str:
        return self.inner.kind

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.names

    @property
    def path_channels(self) -> int | None:
        return self.inner.path_channels

    @property
    def is_augmented(self) -> bool:
        return self.inner.is_augmented

    @property
    def molecules(self) -> tuple[bool, bool]:
        return self.inner.molecules

    @property
    def needs_hydrogens(self) -> bool:
        return self.inner.needs_hydrogens

    def prepared(self, dataset: Dataset) -> Dataset:
        return self.inner.prepared(dataset)

    def elements(self, dataset: Dataset) -> HostArray:
        return self.inner.elements(dataset)

    def check(self, dataset: Dataset) -> None:
        self.inner.check(dataset)

    def __call__(self, dataset: Dataset) -> Mesh:
        return self._extended(self.inner(dataset), dataset)

    def augmented(self, dataset: Dataset, rng: np.random.Generator) -> Mesh:
        return self._extended(self.inner.augmented(dataset, rng), dataset)

    def _extended(self, meshes: Mesh, dataset: Dataset) -> Mesh:
        values = (input_values(dataset) - self.centre) / self.scale
        columns = [meshes.points, values[meshes.complex.owners(0)]]
        return meshes.with_points(np.concatenate(columns, axis=1, dtype=np.float32))
