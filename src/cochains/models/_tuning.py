"""Fine-tuning: the recipe and the encoder of a stored model, under a head for new targets."""

import dataclasses

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains._nn.coverage import Coverage
from cochains._nn.interfaces import Recipe
from cochains._nn.layers import Weights
from cochains._nn.network import Network
from cochains._nn.outputs import Outputs
from cochains._nn.trained import Trained
from cochains.data import Dataset, Targets

from ._inputs import require_compatible
from ._options import Options
from ._preset import Preset, Schedule, preset_for

# Of the usual learning rate, so that what was learned is not undone at once.
_PACE = 0.3


class FineTuning(Preset):
    """Trains as the stored model's own preset does, more slowly."""

    def __init__(self, options: Options, dataset: Dataset, targets: Targets, stored: Trained):
        super().__init__(options, dataset, targets)
        require_compatible(stored.recipe, dataset)
        self._stored = stored
        self._usual = preset_for(options, dataset, targets, stored.preset)

    @property
    def name(self) -> str:
        return self._stored.preset

    @property
    def invariances(self) -> tuple[str, ...]:
        return (self._stored.invariance,)

    def recipe(self) -> Recipe:
        return self._stored.recipe

    def network(self, sample: Mesh, outputs: Outputs) -> Network:
        return self._stored.network

    def fitted(
        self, dataset: Dataset, train: HostArray, outputs: Outputs
    ) -> tuple[Recipe, Network]:
        recipe, network = self._stored.recipe, self._stored.network
        head = self._usual.head_for(recipe, network.head, dataset, train, outputs)
        return recipe, Network(network.encoder, head)

    def started(self, network: Network, outputs: Outputs, fresh: Weights) -> Weights:
        stored = self._stored
        meanings = ((own.task, own.names, own.classes) for own in (outputs, stored.outputs))
        keeps_head = len(set(meanings)) == 1 and network == stored.network
        kept = (name for name in fresh if keeps_head or name.startswith("encoder/"))
        return {**fresh, **{name: stored.weights[name] for name in kept}}

    def covering(self, own: Coverage) -> Coverage:
        own = self._usual.covering(own)
        # The encoder still knows its earlier elements, but not what each adds to a new sum.
        if not own.allows_some:
            return own
        labels = sorted({*own.labels, *self._stored.coverage.labels})
        return dataclasses.replace(own, labels=tuple(labels))

    def baselines(self, recipe: Recipe, dataset: Dataset) -> dict[str, HostArray]:
        return self._usual.baselines(recipe, dataset)

    def schedule(self, members: int) -> Schedule:
        usual = self._usual.schedule(members)
        return dataclasses.replace(usual, learning_rate=_PACE * usual.learning_rate)
