"""The way from data to predictions: a recipe of coordinates, an encoder, and a head.

Each is a frozen dataclass of plain settings, alone in a file of `recipes`, `encoders` or `heads`.
A stored model holds that file's name and those settings, so what a part computes must never
change: add a new one.
"""

import dataclasses
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._forms.form import Form
from cochains.data import Dataset

from .layers import Training, Weights
from .lookup import class_in, name_of
from .outputs import Outputs, loss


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

    @property
    def is_discrete(self) -> bool:
        """Whether coordinates repeat exactly, so that equal simplices are worth sharing."""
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
        """The same members, with dear work attached that every fold of a run can share."""
        return dataset

    def fitted(self, sample: Dataset) -> Self:
        """With the settings that come from these training data."""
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
        """The degrees in which equal simplices give equal results."""
        return ()

    def forms(self, weights: Weights) -> Iterable[Form]:
        """The learned forms, if it has any that stand alone."""
        return ()

    @abstractmethod
    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]: ...

    def cochains(
        self, weights: Weights, meshes: Mesh, noise: Array | None = None
    ) -> Iterable[tuple[Cochain, str]]:
        """The cochains whose readouts, of these kinds, are the features."""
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


class Written(NamedTuple):
    """What a head has written: a line that says so, and why some rows have no result."""

    summary: str
    failed: Mapping[int, str]


class Head(Part):
    """Turns features into outputs, and knows how those are learned, scored, drawn and written.

    Features, outputs, labels and predictions have a row for each member, or with a `degree` for
    each simplex of that degree. `owners` gives the member of each row, counting from zero.

    Attributes:
        least_members: The smallest mini-batch that it can train on.
        pictures: The names of all the files that `draw` may write.
    """

    least_members: ClassVar[int] = 1
    pictures: ClassVar[tuple[str, ...]] = ()

    if TYPE_CHECKING:

        @property
        def degree(self) -> int | None: ...
        @property
        def outputs(self) -> int: ...

    def rows(self, meshes: Mesh) -> int:
        return len(meshes) if self.degree is None else meshes.complex.count(self.degree)

    def owners(self, meshes: Mesh) -> HostArray:
        return np.arange(len(meshes)) if self.degree is None else meshes.complex.owners(self.degree)

    def noise_width(self, width: int) -> int:
        """How many uniform numbers each member needs in training, given `width` features."""
        return 0

    @abstractmethod
    def initial(self, width: int, rng: np.random.Generator) -> tuple[Weights, Weights]:
        """Random weights, none named `encoder/...`, and the running statistics to start from."""

    def normalised(
        self, weights: Weights, statistics: Weights, features: Array, training: Training | None
    ) -> tuple[Array, Weights]:
        """The features as `embed` gives them, and the new running statistics."""
        return features, statistics

    @abstractmethod
    def __call__(self, weights: Weights, features: Array, noise: Array | None = None) -> Array:
        """Logits or standardised values `(rows, outputs)`, from normalised features."""

    def shifted(self, weights: Weights, amount: float) -> Weights:
        """The weights that add `amount` to every output; for `Schedule.majority_ratio` alone."""
        raise NotImplementedError

    def supervision(
        self, outputs: Outputs, labels: HostArray, owners: HostArray
    ) -> tuple[HostArray, HostArray]:
        """The targets `(rows, outputs)`, and each label's share `(rows, targets)` of the loss."""
        known = ~np.isnan(labels)
        return outputs.encode(labels), (known / np.float32(known.sum())).astype(np.float32)

    def loss(self, task: str, values: Array, targets: Array, shares: Array) -> Array:
        """The sum over the rows. Padding has no share."""
        return loss(task, values, targets, shares)

    @abstractmethod
    def scores(
        self, outputs: Outputs, labels: HostArray, predictions: HostArray, owners: HostArray
    ) -> dict[str, float | None]:
        """The metrics, None where undefined. The first one chooses among epochs and folds."""

    @abstractmethod
    def draw(
        self,
        folder: Path,
        outputs: Outputs,
        dataset: Dataset,
        labels: HostArray,
        predictions: HostArray,
    ) -> None:
        """Save pictures of the predictions for the test members, which `dataset` holds."""

    @abstractmethod
    def by_row(self, dataset: Dataset, values: HostArray) -> Any:
        """Predictions or features as `Model` returns them, with an entry for each input row."""

    def require_destination(self, out: Path) -> None:
        """Raise before any work if `write` cannot take this path."""

    @abstractmethod
    def write(
        self,
        out: Path,
        dataset: Dataset,
        values: HostArray,
        outputs: Outputs | None,
        require_unread: Callable[[Path], None],
        more: Mapping[str, HostArray],
    ) -> Written:
        """Write predictions, or with no `outputs` features, and `more` numbers for each member.

        `require_unread` raises for a file that is an input; `out` itself has passed it.
        """
