"""Layers of 1-forms on the lift of a path, trained on distorted paths for a fixed time."""

import math
from dataclasses import dataclass

from cochains._complex.mesh import Mesh
from cochains._geometry.paths import is_walks
from cochains._nn.encoders.paths import PathEncoder
from cochains._nn.heads.members import MemberHead
from cochains._nn.interfaces import Recipe
from cochains._nn.network import Network
from cochains._nn.outputs import Outputs
from cochains._nn.recipes.paths import Paths
from cochains.data import Dataset

from .._options import Options
from .._preset import Preset, Schedule


@dataclass(frozen=True)
class _Sizes:
    """On validation rows, larger networks did no better in the same time.

    Attributes:
        epochs: The most; they fall to `least_epochs` so that no more than `visits` paths are seen.
        detail: As in the recipe.
    """

    cells: int = 24
    hidden: int = 48
    depth: int = 2
    epochs: int = 14
    least_epochs: int = 4
    visits: int = 90_000
    detail: int | None = None


class PathPreset(Preset):
    kinds = ("paths", "meshes")
    precedence = 3

    @classmethod
    def is_default_for(cls, options: Options, dataset: Dataset) -> bool:
        is_asked = options.invariance not in (None, "intrinsic")
        return dataset.kind == "paths" or (is_asked and is_walks(dataset.meshes.complex))

    @property
    def invariances(self) -> tuple[str, ...]:
        return "none", "reparametrisation", "rigid", "similarity"

    @property
    def _sizes(self) -> _Sizes:
        return _Sizes(**self.settings)

    def recipe(self) -> Recipe:
        if self.options.readout is not None or self.options.rank is not None:
            raise ValueError("`readout` and `rank` do not apply to paths. Leave them out.")
        # A distortion that keeps a class still changes a length, an area or a frequency.
        distortion = 0.1 if self.targets.task == "regression" else 1.0
        is_lifted, sizes = self.options.degree != 0, self._sizes
        kind = self.dataset.kind
        return Paths(kind, self.invariance, is_lifted, distortion, sizes.cells, sizes.detail)

    def network(self, sample: Mesh, outputs: Outputs) -> Network:
        degree, sizes = self.checked_degree(sample), self._sizes
        encoder = PathEncoder(
            sample.ambient_dim,
            sizes.cells,
            hidden=sizes.hidden,
            depth=sizes.depth,
            integrates=degree != 0,
            takes_max=degree != 1,
        )
        dropout = 0.0 if outputs.task == "regression" else 0.2
        head = MemberHead((), outputs.width, dropout, smoothing=0.1)
        return Network(self.overridden(encoder, "channels"), head)

    def schedule(self, members: int) -> Schedule:
        batch_size = self.options.batch_size or (32 if members < 2000 else 64)
        # An epoch is about 40 steps, however few the paths.
        passes = max(1, round(40 / math.ceil(members / batch_size)))
        sizes = self._sizes
        epochs = min(sizes.epochs, max(sizes.least_epochs, round(sizes.visits / members)))
        return Schedule(
            epochs, None, batch_size, 6e-3, 0.1, passes=passes, anneal=True, warmup=0.05, refit=0.5
        )
