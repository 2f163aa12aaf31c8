"""What a user may choose about a model and its training."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass

from cochains._base.checks import integer, one_of
from cochains._complex.readout import READOUTS
from cochains._nn.lookup import names_in

PRESETS = f"{__package__}._presets"
INVARIANCES = ("none", "rigid", "similarity", "intrinsic", "reparametrisation")
MODELS = ("forms", "ect")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The choices that decide which model comes out. None leaves one to the preset.

    Attributes:
        preset: `"default"` for the one that suits the data, or one by name, such as `"paper"` for
            the model of Maggs, Hacker and Rieck (ICLR 2024).
        invariance: What the model ignores by construction: `"none"`; `"rigid"` motions;
            `"similarity"`, which adds size; `"intrinsic"`, for meshes, which adds bending,
            mirroring and winding; or `"reparametrisation"`, for paths.
        model: `"forms"`, or `"ect"` for the smooth Euler characteristic transform.
        degree: Use forms of this degree alone.
        channels: The number of forms of each degree.
        readout: Use this kind of `cochains.readout` alone.
        rank: As for `NeuralForm`, for degrees above zero.
        fixed_directions: Whether the transform's directions stay as they start.
        epochs: The most passes over the training data.
        patience: Stop after this many epochs without a better validation score.
        batch_size: About how many members one step sees.
        learning_rate: AdamW's.
        seed: Decides the split, the initial weights, the batches and dropout.
        ensemble: Average this many networks, which also gives uncertainties and distances.
        metric: Keep the epoch that is best by this validation score.
        class_weight: `"balanced"`, or how much each class counts in training.
        inputs: Columns of numbers, or for labels on simplices other fields, that it also sees.
        start_from: A model folder whose encoder is trained further, on these targets.

    Examples:
        >>> from cochains.models import Options
        >>> Options(invariance="intrinsic", epochs=20).epochs
        20
    """

    preset: str = "default"
    model: str = "forms"
    invariance: str | None = None
    degree: int | None = None
    channels: int | None = None
    readout: str | None = None
    rank: int | None = None
    fixed_directions: bool = False
    epochs: int | None = None
    patience: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    seed: int = 0
    ensemble: int | None = None
    metric: str | None = None
    class_weight: str | Mapping[str, float] | None = None
    inputs: tuple[str, ...] = ()
    start_from: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        one_of(self.preset, "the preset", ["default", *names_in(PRESETS)])
        one_of(self.model, "the model", MODELS)
        if self.invariance is not None:
            one_of(self.invariance, "the invariance", INVARIANCES)
        if self.readout is not None:
            one_of(self.readout, "the readout", READOUTS)
        least = {"degree": 0, "channels": 1, "rank": 1, "epochs": 1, "patience": 1, "batch_size": 1}
        for name, minimum in (least | {"seed": 0, "ensemble": 1}).items():
            if name == "seed" or getattr(self, name) is not None:
                object.__setattr__(self, name, integer(getattr(self, name), name, minimum))
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise ValueError(f"Expected a positive learning rate, got {self.learning_rate}.")
        of_forms = (self.degree, self.channels, self.readout, self.rank)
        if self.model == "ect" and (self.preset != "default" or of_forms != (None,) * 4):
            raise ValueError(
                "A preset, degree, channels, readout and rank apply to forms, but the model is "
                "ect. Leave them out."
            )
        if self.model == "forms" and self.fixed_directions:
            raise ValueError('Fixed directions apply to the model ect. Add `model="ect"`.')
        self._settle_inputs_and_weights()
        if self.start_from is not None:
            object.__setattr__(self, "start_from", os.fspath(self.start_from))
            own = (*of_forms, self.invariance, self.inputs or None)
            if (self.preset, self.model, *own) != ("default", "forms", *[None] * 6):
                raise ValueError(
                    "With `start_from`, the stored model decides the preset, invariance, inputs "
                    "and forms. Leave those out."
                )

    def _settle_inputs_and_weights(self) -> None:
        inputs = [self.inputs] if isinstance(self.inputs, str) else self.inputs
        object.__setattr__(self, "inputs", tuple(() if inputs is None else inputs))
        if isinstance(self.class_weight, Mapping):
            weights = {str(label): float(own) for label, own in self.class_weight.items()}
            if not all(0 <= weight < math.inf for weight in weights.values()):
                raise ValueError(f"Expected a `class_weight` of at least 0 each, got {weights}.")
            object.__setattr__(self, "class_weight", weights)
        elif self.class_weight is not None:
            one_of(self.class_weight, "`class_weight`, unless it names classes,", ["balanced"])
