"""A class or a value for each vertex, edge or face: a deeper model of shapes, with finer modes."""

from dataclasses import replace

import numpy as np

from cochains._complex.mesh import Mesh
from cochains._nn.encoders.heat import HeatEncoder
from cochains._nn.heads.simplices import SimplexHead
from cochains._nn.interfaces import Recipe
from cochains._nn.network import Network
from cochains._nn.outputs import Outputs
from cochains._nn.recipes.fields import WithFields
from cochains._nn.recipes.surfaces import Surfaces
from cochains.data import Dataset, Targets
from cochains.data._part_targets import part_labels

from .._options import Options
from .._preset import Schedule
from .shapes import ShapesPreset

_HIDDEN = (64,)
# On a mesh with fewer triangles, much of a step is overhead, which two meshes can share.
_SMALL = 5000


class PartsPreset(ShapesPreset):
    precedence = 2
    surfaces = Surfaces(modes=97, creases=64)
    encoder = HeatEncoder(
        invariance="similarity",
        modes=surfaces.modes,
        times=tuple(np.geomspace(2e-3, 0.5, 12).round(5).tolist()),
        channels=48,
        depth=4,
        pairs=32,
        wedges=8,
        degree=2,
        jitter=0.05,
        warp=0.1,
    )

    def __init__(self, options: Options, dataset: Dataset, targets: Targets) -> None:
        super().__init__(options, dataset, targets)
        if targets.degree is None:
            raise ValueError(
                "Expected labels on vertices, edges or faces, found none. Add .eseg or .seg files, "
                "or name a field with `target`."
            )

    @classmethod
    def is_default_for(cls, options: Options, dataset: Dataset) -> bool:
        return bool(part_labels(dataset))

    def network(self, sample: Mesh, outputs: Outputs) -> Network:
        degree = self.targets.degree
        assert degree is not None
        head = SimplexHead(degree, outputs.width, 0.1, () if outputs.classes else _HIDDEN)
        return Network(self.fitted_encoder(sample, degree), head)

    def with_inputs(
        self, recipe: Recipe, network: Network, train: Dataset
    ) -> tuple[Recipe, Network]:
        names, encoder, head = self.options.inputs, network.encoder, network.head
        assert isinstance(encoder, HeatEncoder)
        assert isinstance(head, SimplexHead)
        recipe = replace(WithFields.around(recipe, names, train), degrees=(head.degree, 2))
        return recipe, Network(replace(encoder, fields=len(names)), replace(head, hidden=_HIDDEN))

    def schedule(self, members: int) -> Schedule:
        passes = max(1, round(100 / members))
        epochs = int(np.clip(4500 // members, 4, 20))
        settings = {"weight_decay": 0.05, "warmup": 0.03, "clip": 1.0, "refit": 0.25}
        is_small = self.dataset.meshes.complex.count(2) < _SMALL * len(self.dataset)
        size, rate = (2, 4.2e-3) if is_small else (1, 3e-3)
        return Schedule(epochs, None, size, rate, passes=passes, anneal=True, **settings)
