"""Flows on a network. Each step hides a share of the measured edges, and learns to fill them in."""

import math

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._nn.coverage import Coverage
from cochains._nn.encoders.flows import FlowEncoder
from cochains._nn.heads.flows import FlowHead
from cochains._nn.interfaces import Head, Recipe
from cochains._nn.network import Network
from cochains._nn.outputs import Outputs
from cochains._nn.recipes.flows import FlowRecipe
from cochains._verbs.laplacian import Laplacian
from cochains.data import Dataset, Targets

from .._options import Options
from .._preset import Preset, Schedule

_STEPS_IN_PASS = 6
# Of the many flows that balance equally well, this mass chooses the smallest.
_LEAST_MASS = 1e-3


class FlowsPreset(Preset):
    kinds = ("networks",)

    def __init__(self, options: Options, dataset: Dataset, targets: Targets) -> None:
        super().__init__(options, dataset, targets)
        if targets.task != "regression" or len(targets.names) != 1:
            raise ValueError(
                f"Expected one column of flows as the `target` of a network, got {targets.task} "
                f"of {', '.join(targets.names)}."
            )
        for name in ("degree", "readout", "rank", "ensemble"):
            if getattr(options, name) is not None:
                raise ValueError(f"`{name}` does not apply to networks. Leave it out.")

    @classmethod
    def is_default_for(cls, options: Options, dataset: Dataset) -> bool:
        return True

    def recipe(self) -> FlowRecipe:
        return FlowRecipe(self.targets.names[0], self.options.inputs)

    def fitted(
        self, dataset: Dataset, train: HostArray, outputs: Outputs
    ) -> tuple[Recipe, Network]:
        recipe = self.recipe().fitted(dataset[train])
        arrays = (
            recipe(recipe.knowing(dataset, dataset.rows[train])).attachments["surroundings"].arrays
        )
        encoder = FlowEncoder(arrays["nodes"].shape[1], arrays["edges"].shape[1])
        return recipe, Network(self.overridden(encoder, "channels"), _head(recipe, outputs))

    def network(self, sample: Mesh, outputs: Outputs) -> Network:
        raise NotImplementedError("The head needs the recipe's unit, so `fitted` makes it.")

    def head_for(
        self, recipe: Recipe, like: Head, dataset: Dataset, train: HostArray, outputs: Outputs
    ) -> Head:
        assert isinstance(recipe, FlowRecipe)
        if outputs.names != (recipe.flow,):
            raise ValueError(f"Expected the stored model's `target`, {recipe.flow!r}. Rename it.")
        return _head(recipe, outputs)

    def covering(self, own: Coverage) -> Coverage:
        """Every edge, since its inputs are squashed and its neighbours speak for it."""
        return Coverage()

    def baselines(self, recipe: Recipe, dataset: Dataset) -> dict[str, HostArray]:
        assert isinstance(recipe, FlowRecipe)
        network, flows = recipe.known_flows(dataset)
        laplacian = Laplacian(network, 1, mass=_LEAST_MASS, boundary=~np.isnan(flows))
        solution = laplacian.solve(trace=Cochain(network, 1, flows))
        assert isinstance(solution, Cochain)
        balanced = solution.values[dataset.rows, None]
        return {"conservation": np.maximum(balanced, 0) if recipe.is_one_way else balanced}

    def schedule(self, members: int) -> Schedule:
        settings = {"weight_decay": 0.3, "warmup": 0.05, "clip": 1.0, "refit": 0.4}
        size = math.ceil(members / _STEPS_IN_PASS)
        return Schedule(10, None, size, 1e-2, passes=3, anneal=True, **settings)


def _head(recipe: FlowRecipe, outputs: Outputs) -> FlowHead:
    (centre,), (scale,) = outputs.centre, outputs.scale
    return FlowHead(recipe.unit / scale, centre / scale, recipe.is_one_way)
