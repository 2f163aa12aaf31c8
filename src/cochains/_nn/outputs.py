"""What a network's outputs mean, and how far they are from the labels."""

from dataclasses import dataclass

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import one_of


@dataclass(frozen=True)
class Outputs:
    """The targets of a model.

    Attributes:
        task: "binary", "multiclass" or "regression".
        names: The target columns.
        classes: For each target, its labels as the user wrote them; empty for regression.
        centre: For regression, each target's mean in the training data.
        scale: And its standard deviation.
    """

    task: str
    names: tuple[str, ...]
    classes: tuple[tuple[str, ...], ...] = ()
    centre: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        one_of(self.task, "the task", ("binary", "multiclass", "regression"))
        described = (self.centre, self.scale) if self.task == "regression" else (self.classes,)
        if any(len(entries) != len(self.names) for entries in described):
            raise ValueError(f"Expected a description of each of the targets {self.names}.")

    @property
    def width(self) -> int:
        return len(self.classes[0] if self.task == "multiclass" else self.names)

    def encode(self, labels: HostArray, guesses: HostArray, smoothing: float) -> HostArray:
        """Labels `(rows, targets)` as the loss compares them with the outputs; zero if missing.

        Args:
            labels: Values, or the indices of classes.
            guesses: What is taken from the standardised values before they are narrowed.
            smoothing: The share that is spread evenly over the classes (Szegedy et al., 2016).
        """
        if self.task == "regression":
            targets = (labels - np.array(self.centre)) / np.array(self.scale) - guesses
            return np.asarray(np.nan_to_num(targets), np.float32)
        chances = labels == (np.arange(self.width) if self.task == "multiclass" else 1)
        return np.asarray(chances * (1 - smoothing) + smoothing / len(self.classes[0]), np.float32)

    def decode(self, outputs: HostArray) -> HostArray:
        """Outputs as probabilities, or as values in the targets' units."""
        outputs = outputs.astype(np.float64)
        if self.task == "regression":
            return np.asarray(outputs * np.array(self.scale) + np.array(self.centre))
        if self.task == "binary":
            return np.exp(-ops(outputs).activate("softplus", -outputs))  # type: ignore[no-any-return]
        return np.exp(log_softmax(outputs))  # type: ignore[no-any-return]

    def choose(self, predictions: HostArray) -> HostArray:
        """The likeliest class of each target, `(rows, targets)`, from probabilities."""
        if self.task == "multiclass":
            return predictions.argmax(axis=1)[:, None]  # type: ignore[no-any-return]
        return (predictions >= 0.5).astype(np.int64)


def loss(task: str, outputs: Array, targets: Array, importance: Array) -> Array:
    """Squared error or cross-entropy, each term times its `importance`, added up."""
    library = ops(outputs)
    xp = library.xp
    if task == "regression":
        terms = residuals(outputs, targets) ** 2
    elif task == "binary":
        terms = library.activate("softplus", outputs) - targets * outputs
    else:
        terms = -targets * log_softmax(outputs)
    return xp.sum(terms * importance)


def residuals(outputs: Array, targets: Array) -> Array:
    """Errors of values. Further columns of the targets are +1 where one is a lower bound and −1
    where it is an upper bound; an output beyond its bound has no error.
    """
    width = outputs.shape[1]
    if targets.shape[1] == width:
        return outputs - targets
    errors = outputs - targets[:, :width]
    return ops(errors).xp.where(errors * targets[:, width:] > 0, 0 * errors, errors)


def log_softmax(logits: Array) -> Array:
    library = ops(logits)
    xp = library.xp
    shifted = logits - library.stop_gradient(xp.max(logits, axis=1, keepdims=True))
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=1, keepdims=True))
