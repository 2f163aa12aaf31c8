"""Molecules by the positions of their atoms alone, up to rigid motions."""

import dataclasses
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains._nn.encoders.space import SpaceEncoder
from cochains._nn.heads.members import MemberHead
from cochains._nn.heads.sums import SumHead
from cochains._nn.interfaces import Head, Recipe
from cochains._nn.network import Network
from cochains._nn.outputs import Outputs
from cochains._nn.recipes.space import AtomsInSpace
from cochains.data import Dataset, Targets

from .._first_guess import element_counts
from .._options import Options
from .._preset import Preset, Schedule

_RECIPE = AtomsInSpace()
# In ångström.
_REACH, _ARM = 4.5, 2.3
_EXAMPLES = 400_000


class SpacePreset(Preset):
    kinds = ("molecules",)
    precedence = 2

    def __init__(self, options: Options, dataset: Dataset, targets: Targets) -> None:
        super().__init__(options, dataset, targets)
        _RECIPE.check(dataset)
        self._is_extensive = False
        if options.degree not in (None, 1) or (options.readout, options.rank) != (None, None):
            raise ValueError(
                "A model of atoms in space takes no `readout` or `rank`, and as `degree` only 1, "
                "for edges alone. Leave it out."
            )

    @classmethod
    def is_default_for(cls, options: Options, dataset: Dataset) -> bool:
        is_plain = (options.degree, options.readout, options.rank, dataset.rings) == (None,) * 4
        return options.invariance == "rigid" or (
            dataset.embedded and is_plain and not options.invariance
        )

    @property
    def invariances(self) -> tuple[str, ...]:
        return ("rigid",)

    def recipe(self) -> AtomsInSpace:
        return _RECIPE

    def fitted(
        self, dataset: Dataset, train: HostArray, outputs: Outputs
    ) -> tuple[AtomsInSpace, Network]:
        # A rare element must be counted too, so this looks at all the members.
        recipe = _RECIPE.fitted(dataset[train])
        network = self.network(recipe(dataset[train[:1]]), outputs)
        head = self.head_for(recipe, network.head, dataset, train, outputs)
        readouts = ("sum",) if self._is_extensive else ("sum", "mean")
        changes: Any = {"counted": len(recipe.counted), "readouts": readouts}
        return recipe, Network(dataclasses.replace(network.encoder, **changes), head)  # type: ignore[type-var]

    def head_for(
        self, recipe: Recipe, like: Head, dataset: Dataset, train: HostArray, outputs: Outputs
    ) -> Head:
        """Sums, if counting the elements goes most of the way to every target."""
        is_value = outputs.task == "regression"
        if is_value and isinstance(recipe, AtomsInSpace) and not self.options.inputs:
            values = (self.targets.values[train] - outputs.centre) / outputs.scale
            head = SumHead((), outputs.width).fitted(element_counts(recipe, dataset[train]), values)
            self._is_extensive = head.explains(len(train))
            if self._is_extensive:
                return head
        return _smooth_head(outputs)

    def network(self, sample: Mesh, outputs: Outputs) -> Network:
        width, readouts = self.options.channels or 48, ("sum", "mean")
        sizes = sample.ambient_dim, 0, _REACH, _ARM, width, 2
        encoder = SpaceEncoder(*sizes, readouts, triangles=self.options.degree is None)
        return Network(encoder, _smooth_head(outputs))

    def schedule(self, members: int) -> Schedule:
        epochs = np.clip(_EXAMPLES // members, 1, 200 if self._is_extensive else 40)
        return Schedule(
            int(epochs), None, 32, 3e-3, 0.01, averaging=0.02, anneal=True, warmup=0.02, clip=1.0
        )


def _smooth_head(outputs: Outputs) -> MemberHead:
    return MemberHead((64,), outputs.width, 0.2, activation="silu")
