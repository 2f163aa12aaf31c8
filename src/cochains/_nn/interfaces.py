"""The way from data to predictions: a recipe of coordinates, an encoder, and a head.

Each is a frozen dataclass of plain settings, alone in a file of `recipes`, `encoders` or `heads`.
A stored model holds only that file's name and those settings. If a part computed something else in
a later release, stored models would change their predictions: add a new part, or a migration.
"""

import dataclasses
from abc import ABCMeta, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._forms.form import Form
from cochains.data import Dataset

from .layers import Training, Weights
from .lookup import class_in, name_of
from .outputs import loss


class Part(metaclass=ABCMeta):  # noqa: B024
    """A piece of a model that is stored as its name and its settings."""

    def described(self: Any) -> dict[str, Any]:
        return {"name": name_of(self), **dataclasses.asdict(self)}

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        """The recipe, encoder or head that `described` gave, with tuples in place of lists."""
        settings = dict(description)
        found = class_in(f"{__package__}.{cls.__name__.lower()}s", settings.pop("name"), cls)
        return found.from_settings(settings)  # type: ignore[no-any-return]

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        """To be overridden where a setting is itself a dataclass."""
        return cls(**settings)


class Recipe(Part):
    """A map from a data set to a batch in the model's Rⁿ, on the host, member by member."""

    if TYPE_CHECKING:

        @property
        def kind(self) -> str:
            """The `Dataset.kind` that it takes."""

    sees_labels: ClassVar[bool] = False
    """Whether members inform each other through their labels, as a network's edges do.

    Such a recipe maps them together, and its `augmented` hides the labels of the mini-batch.
    """

    @property
    def is_discrete(self) -> bool:
        """Whether many simplices have exactly the same coordinates, as the bonds of molecules do.

        An integral is then computed once for each set of equal simplices.
        """
        return False

    @property
    def molecules(self) -> tuple[bool, bool]:
        """Whether molecules must come with positions, and whether with filled rings."""
        return False, False

    @property
    def needs_hydrogens(self) -> bool:
        """Whether the hydrogens that a file leaves out must be placed."""
        return False

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns of the table that it reads."""
        return ()

    @property
    def path_channels(self) -> int | None:
        """How many channels paths must have."""
        return None

    @property
    def is_augmented(self) -> bool:
        return type(self).augmented is not Recipe.augmented

    def prepared(self, dataset: Dataset) -> Dataset:
        """The same members, with costly results attached that depend on no split, like spectra."""
        return dataset

    def knowing(self, dataset: Dataset, rows: HostArray) -> Dataset:
        """The same members, where it `sees_labels` in these rows of the table alone."""
        return dataset

    def known_labels(self, dataset: Dataset) -> HostArray:
        """The members' labels that it sees, and so need not predict; NaN for the others."""
        return np.array(np.nan)

    def fitted(self, sample: Dataset) -> Self:
        """A copy with the settings that are learned from training data, such as a mean."""
        return self

    def elements(self, dataset: Dataset) -> HostArray:
        """For molecules, the atomic number of each vertex of the batch."""
        assert dataset.vertex_labels is not None
        return dataset.vertex_labels[:, 0]

    def check(self, dataset: Dataset) -> None:
        """Raise if data of the right kind lack what the training data had."""

    @abstractmethod
    def __call__(self, dataset: Dataset) -> Mesh:
        """The batch, on any complex. The data set need not be `prepared`."""

    def augmented(self, dataset: Dataset, rng: np.random.Generator) -> Mesh:
        """A random variant of the batch. If overridden, every training step sees one."""
        return self(dataset)


class Encoder(Part):
    """Turns each member of a batch, or each of its simplices of one degree, into features."""

    if TYPE_CHECKING:

        @property
        def ambient_dim(self) -> int: ...
        @property
        def width(self) -> int: ...

    @property
    def noise_width(self) -> int:
        """How many uniform numbers each member needs in a training step."""
        return 0

    @property
    def shareable(self) -> tuple[int, ...]:
        """The degrees in which a simplex's result depends on its own coordinates alone."""
        return ()

    def at_rest(self, meshes: Mesh) -> Mesh:
        """The batch with dear work attached that holds only while no point moves."""
        return meshes

    def forms(self, weights: Weights) -> Iterable[Form]:
        """The learned forms on Rⁿ that it integrates, for `Model.forms`."""
        return ()

    @abstractmethod
    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]: ...

    def cochains(
        self, weights: Weights, meshes: Mesh, noise: Array | None = None
    ) -> Iterable[tuple[Cochain, str]]:
        """Pairs of a cochain and a kind of `readout`. The features are those readouts, in order."""
        raise ValueError(
            "This model's features are no sums over simplices, so they have no shares."
        )

    def __call__(self, weights: Weights, meshes: Mesh, noise: Array | None = None) -> Array:
        """Features `(rows, width)`. In training, `noise` is `(members, noise_width)`."""
        xp, features = ops(meshes.points).xp, []
        for cochain, kind in self.cochains(weights, meshes, noise):
            values = readout(cochain, kind)
            flat = (values.shape[0], values.shape[1] ** 2)
            features.append(xp.reshape(values, flat) if kind == "gram" else values)
        return xp.concat(features, axis=1) if len(features) > 1 else features[0]


class Head(Part):
    """Turns features into outputs, and says how far those are from the labels.

    Features and outputs have a row for each member of a batch. If the head has a `degree`, they
    have a row for each simplex of that degree instead.

    Attributes:
        outputs: How many numbers it gives in each row.
        dropout: The chance that a feature is zeroed in training.
        smoothing: The share of each class label that is spread evenly over all classes.
        least_members: The smallest mini-batch that it can train on.
    """

    dropout: float = 0.0
    smoothing: float = 0.0
    least_members: ClassVar[int] = 1

    if TYPE_CHECKING:

        @property
        def degree(self) -> int | None: ...
        @property
        def outputs(self) -> int: ...

    def owners(self, meshes: Mesh) -> HostArray:
        """The member of the batch that each row belongs to."""
        return np.arange(len(meshes)) if self.degree is None else meshes.complex.owners(self.degree)

    @abstractmethod
    def initial(self, width: int, rng: np.random.Generator) -> tuple[Weights, Weights]:
        """Random weights, none named `encoder/...`, and the running statistics to start from."""

    def normalised(
        self, weights: Weights, statistics: Weights, features: Array, training: Training | None
    ) -> tuple[Array, Weights]:
        """The features as `Model.embed` gives them, and the new running statistics."""
        return features, statistics

    @abstractmethod
    def __call__(self, weights: Weights, features: Array, noise: Array | None = None) -> Array:
        """Logits or standardised values `(rows, outputs)`, from normalised features."""

    def loss(self, task: str, values: Array, targets: Array, importance: Array) -> Array:
        """The sum of each label's error times its `importance`, which is zero for padding."""
        return loss(task, values, targets, importance)
