"""A class or a value for each step of a path."""

import dataclasses
import math

from cochains._complex.mesh import Mesh
from cochains._nn.encoders.steps import StepEncoder
from cochains._nn.heads.simplices import SimplexHead
from cochains._nn.interfaces import Recipe
from cochains._nn.network import Network
from cochains._nn.outputs import Outputs
from cochains._nn.recipes.inputs import WithInputs
from cochains._nn.recipes.steps import Steps
from cochains.data import Dataset, Targets
from cochains.data._part_targets import part_labels

from .._options import Options
from .._preset import Preset, Schedule

_SAMPLES_IN_BATCH, _STEPS_IN_EPOCH = 1000, 40


class StepsPreset(Preset):
    kinds = ("paths",)
    precedence = 4

    def __init__(self, options: Options, dataset: Dataset, targets: Targets) -> None:
        super().__init__(options, dataset, targets)
        if targets.degree is None:
            raise ValueError("Expected labels that change along the paths, got one for each path.")
        if (options.degree, options.readout, options.rank) != (None,) * 3:
            raise ValueError("`degree`, `readout` and `rank` apply to no steps. Leave them out.")

    @classmethod
    def is_default_for(cls, options: Options, dataset: Dataset) -> bool:
        return bool(part_labels(dataset))

    def recipe(self) -> Recipe:
        return Steps()

    def with_inputs(
        self, recipe: Recipe, network: Network, train: Dataset
    ) -> tuple[Recipe, Network]:
        """A path's inputs are further coordinates of each of its samples."""
        names, encoder = self.options.inputs, network.encoder
        assert isinstance(encoder, StepEncoder)
        encoder = dataclasses.replace(encoder, ambient_dim=encoder.ambient_dim + len(names))
        return WithInputs.around(recipe, names, train), Network(encoder, network.head)

    def network(self, sample: Mesh, outputs: Outputs) -> Network:
        assert self.targets.degree is not None
        encoder = StepEncoder(sample.ambient_dim, self.targets.degree)
        head = SimplexHead(encoder.degree, outputs.width, 0.1, hidden=(64,))
        return Network(self.overridden(encoder, "channels"), head)

    def schedule(self, members: int) -> Schedule:
        length = self.dataset.meshes.complex.count(0) / len(self.dataset)
        batch_size = self.options.batch_size or math.ceil(_SAMPLES_IN_BATCH / length)
        passes = max(1, round(_STEPS_IN_EPOCH / math.ceil(members / batch_size)))
        settings = {"weight_decay": 0.1, "warmup": 0.05, "clip": 1.0, "refit": 0.25}
        return Schedule(16, None, batch_size, 6e-3, passes=passes, anneal=True, **settings)
