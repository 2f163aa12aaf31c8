"""Neural k-forms as scikit-learn estimators.

`X` is a list of SMILES (or a one-column table of them), a list of meshes, or a batch. A share of
the training data is held out for early stopping. A molecule that cannot be read is an error here,
because a pipeline has no way to drop its row.
"""

import dataclasses
from typing import Any, Self

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.optional import require
from cochains.data import Dataset, MoleculeReading, Targets
from cochains.models import Model, Options, as_dataset, fitted_model

require("sklearn", extra="sklearn")

from sklearn.base import (  # noqa: E402
    BaseEstimator,
    ClassifierMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets, type_of_target  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d  # noqa: E402

__all__ = ["NeuralFormClassifier", "NeuralFormRegressor", "NeuralFormTransformer"]

_FORMAT_VERSION = 2


class _NeuralFormEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        preset: str = "default",
        invariance: str | None = None,
        degree: int | None = None,
        channels: int | None = None,
        readout: str | None = None,
        rank: int | None = None,
        epochs: int | None = None,
        patience: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
        backend: str | None = None,
        device: str = "cpu",
    ) -> None:
        self.preset, self.degree, self.channels = preset, degree, channels
        self.invariance = invariance
        self.readout, self.rank, self.epochs = readout, rank, epochs
        self.patience, self.batch_size, self.learning_rate = patience, batch_size, learning_rate
        self.random_state, self.backend, self.device = random_state, backend, device

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format_version": _FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Parameters that are newer than the pickle get their defaults.
        state = type(self)().get_params() | state
        if state.pop("_format_version", 1) > _FORMAT_VERSION:
            raise ValueError("This estimator was pickled by a newer release. Upgrade cochains.")
        super().__setstate__(state)

    def _fit(self, X: Any, targets: Targets) -> Self:
        choices = self.get_params()
        backend, device, seed = (
            choices.pop(name) for name in ("backend", "device", "random_state")
        )
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31 - 1)
        options = Options(seed=seed, **choices)
        self.model_ = fitted_model(_readable(X), targets, options, backend, device)
        return self

    def _fit_classes(self, X: Any, y: Any) -> Self:
        check_classification_targets(y)
        self.classes_, indices = np.unique(column_or_1d(y, warn=True), return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"Expected at least two classes in y, got {self.classes_.tolist()}.")
        task = "multiclass" if len(self.classes_) > 2 else "binary"
        classes = (tuple(map(str, self.classes_)),)
        return self._fit(X, Targets(("y",), task, classes, indices[:, None].astype(np.float32)))

    def _fit_values(self, X: Any, y: Any) -> Self:
        values = check_array(y, ensure_2d=False, ensure_all_finite="allow-nan", dtype=np.float32)
        self._target_shape = values.shape[1:]
        values = values.reshape(len(values), -1)
        names = tuple(f"y{column}" for column in range(values.shape[1]))
        return self._fit(X, Targets(names, "regression", None, values))

    def _fitted(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        tags.target_tags.required = True
        return tags


class NeuralFormClassifier(ClassifierMixin, _NeuralFormEstimator):  # type: ignore[misc]
    """Classifies molecules or meshes. The parameters are those of `cochains.models.Options`.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        model_: The trained `cochains.models.Model`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Train on one label for each member."""
        return self._fit_classes(X, y)

    def predict_proba(self, X: Any) -> HostArray:
        """The probability of each class, `(members, classes)`."""
        chances = self._fitted().predict(_readable(X))
        return chances if len(self.classes_) > 2 else np.hstack([1 - chances, chances])

    def predict(self, X: Any) -> HostArray:
        """The likeliest class of each member."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]  # type: ignore[no-any-return]


class NeuralFormRegressor(RegressorMixin, _NeuralFormEstimator):  # type: ignore[misc]
    """Predicts one or several numbers; NaN marks a missing one. Parameters as the classifier's."""

    def fit(self, X: Any, y: Any) -> Self:
        """Train on values `(members,)` or `(members, targets)`."""
        return self._fit_values(X, y)

    def predict(self, X: Any) -> HostArray:
        """Values shaped like those that `fit` was given."""
        return self._fitted().predict(_readable(X)).reshape(-1, *self._target_shape)


class NeuralFormTransformer(TransformerMixin, _NeuralFormEstimator):  # type: ignore[misc]
    """Learns forms from labels or values, and gives their readouts as features."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on classes, or on values if `y` is continuous."""
        if y is None:
            raise ValueError("Expected labels or values y to learn the forms from, got None.")
        is_classes = type_of_target(y) in ("binary", "multiclass")
        return self._fit_classes(X, y) if is_classes else self._fit_values(X, y)

    def transform(self, X: Any) -> HostArray:
        """The features `(members, features)`."""
        return self._fitted().embed(_readable(X))

    def get_feature_names_out(self, input_features: Any = None) -> HostArray:
        """`feature_0`, `feature_1`, ..."""
        width = self._fitted()._trained.network.encoder.width
        return np.array([f"feature_{number}" for number in range(width)], object)


def _readable(X: Any) -> Dataset:
    dataset = as_dataset(X, MoleculeReading())
    if dataset.skipped and dataset is not X:
        row = min(dataset.skipped)
        raise ValueError(
            f"Expected readable molecules, but {len(dataset.skipped)} are not. Row {row}: "
            f"{dataset.skipped[row]}. Leave out the rows in cochains.data.from_smiles(X).skipped."
        )
    return dataclasses.replace(dataset, skipped={})
