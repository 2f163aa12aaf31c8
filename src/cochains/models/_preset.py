"""From the options and the look of the data to a recipe, a network and a schedule."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains._nn.coverage import Coverage
from cochains._nn.encoders.forms import FormBlock
from cochains._nn.encoders.inputs import InputEncoder
from cochains._nn.heads.members import MemberHead
from cochains._nn.interfaces import Head, Recipe
from cochains._nn.layers import Weights
from cochains._nn.lookup import class_in, name_of, names_in
from cochains._nn.network import Network
from cochains._nn.outputs import Outputs
from cochains._nn.recipes.inputs import WithInputs
from cochains.data import Dataset, Targets

from ._inputs import spread
from ._options import PRESETS, Options

_T = TypeVar("_T")
_SAMPLE_MEMBERS = 2048


@dataclass(frozen=True)
class Schedule:
    """How a network is trained.

    Attributes:
        patience: None to run to the end and keep the last epoch.
        averaging: The least share of each step's weights in the moving average that is kept.
        majority_ratio: On large binary data, each epoch draws at most this many members of the
            larger class for each of the smaller.
        passes: How often an epoch goes over the data before it validates.
        anneal: Whether the learning rate falls to zero along half a cosine.
        warmup: The share of the run over which it first rises from zero.
        clip: The norm to which a larger gradient is scaled down.
        refit: The share of the epochs, at the end, that go through the rates again and train on
            the validation members too. It applies only with no patience.
    """

    epochs: int
    patience: int | None
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    averaging: float = 1.0
    majority_ratio: float = math.inf
    passes: int = 1
    anneal: bool = False
    warmup: float = 0.0
    clip: float | None = None
    refit: float = 0.0

    @property
    def validated_epochs(self) -> int:
        refitted = round(self.refit * self.epochs) if self.patience is None else 0
        return max(1, self.epochs - refitted)

    def pace(self, epochs_done: float) -> float:
        """The factor of the learning rate."""
        first = self.validated_epochs
        done = epochs_done / first
        if done > 1:
            done = (epochs_done - first) / (self.epochs - first)
        rising = min(1.0, done / self.warmup) if self.warmup else 1.0
        return rising * (math.cos(done * math.pi / 2) ** 2 if self.anneal else 1.0)


class Preset(ABC):
    """A choice of recipe, encoder, head and schedule, alone in a file of `_presets`.

    Attributes:
        kinds: The kinds of data that it takes.
        precedence: Among presets that offer to be the default, the highest is.
        settings: Those that a resumed run keeps, in place of the preset's own.
    """

    kinds: ClassVar[tuple[str, ...]]
    precedence: ClassVar[int] = 1

    def __init__(self, options: Options, dataset: Dataset, targets: Targets) -> None:
        self.options, self.dataset, self.targets = options, dataset, targets
        self.settings: dict[str, Any] = {}

    @classmethod
    def is_default_for(cls, options: Options, dataset: Dataset) -> bool:
        """Whether it offers to be the default for data of one of its kinds."""
        return False

    @classmethod
    def for_packing(cls, dataset: Dataset) -> Dataset:
        """Data of one of its kinds, with whatever is worth storing for this preset."""
        return dataset

    @property
    def name(self) -> str:
        return name_of(self)

    @property
    def invariances(self) -> tuple[str, ...]:
        """Those that it can give on these data, its default first."""
        return ("none",)

    @property
    def invariance(self) -> str:
        return self.options.invariance or self.invariances[0]

    @abstractmethod
    def recipe(self) -> Recipe:
        """The recipe before it is fitted."""

    @abstractmethod
    def network(self, sample: Mesh, outputs: Outputs) -> Network:
        """The network, given some training members in the recipe's coordinates."""

    @abstractmethod
    def schedule(self, members: int) -> Schedule:
        """The schedule for this many training members, before the options override it."""

    def fitted(
        self, dataset: Dataset, train: HostArray, outputs: Outputs
    ) -> tuple[Recipe, Network]:
        """The recipe and the network for these training members of the prepared data."""
        recipe = self.recipe().fitted(sample := dataset[spread(train, _SAMPLE_MEMBERS)])
        return recipe, self.network(recipe(sample), outputs)

    def with_inputs(
        self, recipe: Recipe, network: Network, train: Dataset
    ) -> tuple[Recipe, Network]:
        """Those of `fitted`, extended by the options' inputs; by default as further features."""
        names, head = self.options.inputs, network.head
        if not isinstance(head, MemberHead):
            raise ValueError(f"The preset {self.name} takes no `inputs`. Leave them out.")
        # Without a hidden layer, an input could only shift every member's output alike.
        head = dataclasses.replace(head, hidden=head.hidden or (64,), spared=len(names))
        network = Network(InputEncoder(network.encoder, len(names)), head)
        return WithInputs.around(recipe, names, train), network

    def head_for(
        self, recipe: Recipe, like: Head, dataset: Dataset, train: HostArray, outputs: Outputs
    ) -> Head:
        """A head for other outputs, on an encoder that was trained under the head `like`."""
        return dataclasses.replace(like, outputs=outputs.width)  # type: ignore[type-var]

    def started(self, network: Network, outputs: Outputs, fresh: Weights) -> Weights:
        """The weights to start from, given random ones."""
        return fresh

    def covering(self, own: Coverage) -> Coverage:
        """The rows that the model can speak for, given those that this run's training covers."""
        return own

    def baselines(self, recipe: Recipe, dataset: Dataset) -> dict[str, HostArray]:
        """By name, predictions that take no learning, for the report to score beside the model."""
        return {}

    def overridden(self, settings: _T, *names: str) -> _T:
        """A dataclass with the options of these names in place of its own, where they are given."""
        given: dict[str, Any] = {name: getattr(self.options, name) for name in names}
        return dataclasses.replace(settings, **{k: v for k, v in given.items() if v is not None})  # type: ignore[type-var]

    def with_options(self, blocks: Iterable[FormBlock]) -> tuple[FormBlock, ...]:
        """The blocks with the options' channels, rank and readout."""
        chosen = (self.overridden(b, "channels", *(["rank"] if b.degree else [])) for b in blocks)
        readout = self.options.readout
        return tuple(dataclasses.replace(b, readouts=(readout,)) if readout else b for b in chosen)

    def checked_degree(self, sample: Mesh) -> int | None:
        """The options' degree, which the data must have simplices of."""
        degree, top = self.options.degree, sample.complex.dim
        if degree is not None and degree > max(top, 0):
            lacks_rings = self.dataset.kind == "molecules" and degree == 2
            raise ValueError(
                f"Expected a degree of at most {top}, the dimension of the training data, got "
                f"{degree}. {'Add `rings=True`.' if lacks_rings else 'Lower it.'}"
            )
        return degree


def _presets_of(kind: str) -> dict[str, type[Preset]]:
    every = {name: class_in(PRESETS, name, Preset) for name in names_in(PRESETS)}
    return {name: preset for name, preset in every.items() if kind in preset.kinds}


def preset_for(
    options: Options, dataset: Dataset, targets: Targets, name: str | None = None
) -> Preset:
    """The preset of this name, or the one that the options ask for, if it suits the data."""
    presets = _presets_of(dataset.kind)
    name = name or ("ect" if options.model == "ect" else options.preset)
    offers = [n for n, preset in presets.items() if preset.is_default_for(options, dataset)]
    if name == "default" and offers:
        name = max(offers, key=lambda offer: presets[offer].precedence)
    if name not in presets:
        raise ValueError(
            f"The preset {name} does not take {dataset.kind}. Choose among {', '.join(presets)}."
        )
    preset = presets[name](options, dataset, targets)
    if preset.invariance not in preset.invariances:
        raise ValueError(
            f'`invariance="{preset.invariance}"` does not fit these {dataset.kind}: the preset '
            f"{name} offers {', '.join(preset.invariances)}."
        )
    return preset


def for_packing(dataset: Dataset) -> Dataset:
    """The data set with what presets would otherwise compute in every run."""
    for preset in _presets_of(dataset.kind).values():
        dataset = preset.for_packing(dataset)
    return dataset
