"""Another encoder, which passes by the last coordinates: they become the last features."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout

from ..interfaces import Encoder
from ..layers import Weights


@dataclass(frozen=True)
class InputEncoder(Encoder):
    inner: Encoder
    count: int

    def described(self) -> dict[str, Any]:
        return super().described() | {"inner": self.inner.described()}

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        return cls(Encoder.from_description(settings["inner"]), settings["count"])

    @property
    def ambient_dim(self) -> int:
        return self.inner.ambient_dim + self.count

    @property
    def width(self) -> int:
        return self.inner.width + self.count

    @property
    def noise_width(self) -> int:
        return self.inner.noise_width

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        return self.inner.initial(rng)

    def at_rest(self, meshes: Mesh) -> Mesh:
        return self.inner.at_rest(self._own(meshes)).with_points(meshes.points)

    def cochains(
        self, weights: Weights, meshes: Mesh, noise: Array | None = None
    ) -> Iterable[tuple[Cochain, str]]:
        return self.inner.cochains(weights, self._own(meshes), noise)

    def __call__(self, weights: Weights, meshes: Mesh, noise: Array | None = None) -> Array:
        inputs = readout(Cochain(meshes, 0, meshes.points[:, -self.count :]), "mean")
        features = self.inner(weights, self._own(meshes), noise)
        return ops(features).xp.concat([features, inputs], axis=1)

    def _own(self, meshes: Mesh) -> Mesh:
        return meshes.with_points(meshes.points[:, : -self.count])
