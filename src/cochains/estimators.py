"""Neural k-forms as scikit-learn estimators.

`X` is a list or one column of SMILES or of meshes, a list of paths, a batch or a `Dataset`. A share
of the training data is held out for validation. A member that cannot be read is an error here,
because a pipeline has no way to drop its row; only `fit` leaves out such a path, with a warning.
A member that the model cannot speak for gets NaN and a warning, and `score` leaves it out.
"""

import dataclasses
import os
import reprlib
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from cochains._base.arrays import HostArray
from cochains._base.optional import require
from cochains._complex.cochain import Cochain
from cochains._migrations.states import upgraded_estimator, versioned_estimator
from cochains.data import Dataset, Targets, select_targets
from cochains.data._dataset import not_empty
from cochains.data._labels import bounded
from cochains.data._part_targets import labels_of, with_part_labels
from cochains.models import Model, Options
from cochains.models._inputs import Members
from cochains.models._training import fitted_model, starting_point, training_data, weighted

require("sklearn", extra="sklearn")

from sklearn.base import (  # noqa: E402
    BaseEstimator,
    ClassifierMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.metrics import accuracy_score, r2_score  # noqa: E402
from sklearn.utils import check_consistent_length, check_random_state  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d  # noqa: E402

__all__ = [
    "NeuralFormClassifier",
    "NeuralFormRegressor",
    "NeuralFormSegmenter",
    "NeuralFormTransformer",
]

_MOST_FLOAT_CLASSES = 10


class _NeuralFormEstimator(BaseEstimator):  # type: ignore[misc]
    classes_: Any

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
        ensemble: int | None = None,
        metric: str | None = None,
        class_weight: str | Mapping[str, float] | Mapping[int, float] | None = None,
        inputs: Sequence[str] = (),
        start_from: str | os.PathLike[str] | None = None,
        channel_axis: int | None = None,
    ) -> None:
        self.ensemble, self.metric, self.class_weight = ensemble, metric, class_weight
        self.inputs, self.start_from, self.channel_axis = inputs, start_from, channel_axis
        self.preset, self.degree, self.channels = preset, degree, channels
        self.invariance = invariance
        self.readout, self.rank, self.epochs = readout, rank, epochs
        self.patience, self.batch_size, self.learning_rate = patience, batch_size, learning_rate
        self.random_state, self.backend, self.device = random_state, backend, device

    def __getstate__(self) -> dict[str, Any]:
        return versioned_estimator(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded_estimator(state, type(self)().get_params()))

    def _options(self) -> Options:
        others = "backend", "device", "random_state", "channel_axis"
        choices = {name: own for name, own in self.get_params().items() if name not in others}
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31 - 1)
        return Options(seed=seed, **choices)

    def _training_data(self, X: Any) -> Dataset:
        options = self._options()
        return training_data(X, options, starting_point(options), self.channel_axis)

    def _fit(self, X: Any, targets: Targets, weights: Any = None) -> Self:
        dataset = self._training_data(X)
        if weights is not None:
            weights = column_or_1d(weights, dtype=np.float64)
            if len(weights) != (
                count := len(targets.values if targets.degree is None else dataset)
            ):
                raise ValueError(f"Expected {count} numbers as sample_weight, got {len(weights)}.")
            targets = weighted(targets, weights, np.arange(len(weights)))
        is_listed = not isinstance(X, Dataset) and len(targets.values) == len(dataset.table)
        if dataset.kind == "paths" and is_listed:
            for row, reason in dataset.skipped.items():
                warnings.warn(f"Row {row} is left out: {reason}", stacklevel=4)
            names = (n for n in ("values", "bounds", "weights") if getattr(targets, n) is not None)
            kept: Any = {name: getattr(targets, name)[dataset.rows] for name in names}
            targets = dataclasses.replace(targets, **kept)
        else:
            dataset = _readable(X, dataset)
        settings = self._options(), self.backend, self.device
        self.model_ = fitted_model(not_empty(dataset), targets, *settings)
        return self

    def _fit_classes(self, X: Any, y: Any, weights: Any) -> Self:
        check_classification_targets(y := column_or_1d(y, warn=True))
        self.classes_, indices = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"Expected at least two classes in y, got {self.classes_.tolist()}.")
        task = "multiclass" if len(self.classes_) > 2 else "binary"
        classes = (_names(self.classes_),)
        targets = Targets(("y",), task, classes, indices[:, None].astype(np.float32))
        return self._fit(X, targets, weights)

    def _fit_values(self, X: Any, y: Any, weights: Any) -> Self:
        y, bounds = _without_bounds(y)
        values = check_array(y, ensure_2d=False, ensure_all_finite="allow-nan", dtype=np.float64)
        self._target_shape = values.shape[1:]
        values = values.reshape(len(values), -1)
        names = tuple(f"y{column}" for column in range(values.shape[1]))
        return self._fit(X, Targets(names, "regression", None, values, bounds=bounds), weights)

    def _fitted(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _apply(self, method: Callable[[Model, Dataset], Any], X: Any) -> Any:
        model = self._fitted()
        return method(model, _readable(X, model._as_dataset(X, self.channel_axis)))

    def _likeliest(self, X: Any, chances: HostArray) -> HostArray:
        """No label can stand for none, so here a refused member is an error."""
        if np.isnan(chances).any():
            _refuse("members like those of training", self._apply(Model.refusals, X))
        return self.classes_[chances.argmax(axis=1)]  # type: ignore[no-any-return]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        tags.target_tags.required = True
        return tags


class NeuralFormClassifier(ClassifierMixin, _NeuralFormEstimator):  # type: ignore[misc]
    """Classifies molecules, meshes or paths. The parameters are those of `models.Options`.

    For arrays of paths, `channel_axis` is 1 in aeon's layout and 2 in tslearn's.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        model_: The trained `cochains.models.Model`.

    Examples:
        >>> from cochains.estimators import NeuralFormClassifier
        >>> smiles = ["C" * n + end for n in range(1, 11) for end in "ON"]
        >>> classifier = NeuralFormClassifier(epochs=30).fit(smiles, ["alcohol", "amine"] * 10)
        >>> classifier.predict(["CCCCCCCCCCCN"]).tolist()
        ['amine']
    """

    def fit(self, X: Members, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on one label for each member."""
        return self._fit_classes(X, y, sample_weight)

    def predict_proba(self, X: Members) -> HostArray:
        """The probability of each class, `(members, classes)`."""
        return _both_classes(self._apply(Model.predict, X))

    def predict(self, X: Members) -> HostArray:
        """The likeliest class of each member."""
        return self._likeliest(X, self.predict_proba(X))

    def score(self, X: Members, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the labels that is right."""
        chances = self.predict_proba(X)
        found, is_scored = self.classes_[chances.argmax(axis=1)], ~np.isnan(chances[:, 0])
        return _scored(accuracy_score, column_or_1d(y), found, sample_weight, is_scored)


class NeuralFormRegressor(RegressorMixin, _NeuralFormEstimator):  # type: ignore[misc]
    """Predicts one or several numbers; NaN marks a missing one. Parameters as the classifier's.

    Examples:
        >>> from cochains.estimators import NeuralFormRegressor
        >>> chains, lengths = ["C" * n for n in range(1, 11)], np.arange(1.0, 11)
        >>> NeuralFormRegressor(epochs=1).fit(chains, lengths).predict(["CCC", "CCO"]).shape
        (2,)
    """

    def fit(self, X: Members, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on values `(members,)` or `(members, targets)`. Text like `">10"` is a bound."""
        return self._fit_values(X, y, sample_weight)

    def predict(self, X: Members, return_std: bool = False) -> HostArray | tuple[HostArray, ...]:
        """Values shaped like those that `fit` was given, and if asked an ensemble's deviations."""
        methods = Model.predict, *[Model.uncertainty] * return_std
        found = [np.reshape(self._apply(own, X), (-1, *self._target_shape)) for own in methods]
        return tuple(found) if return_std else found[0]

    def score(self, X: Members, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean R² of the targets, each over its values that are known and are no bounds."""
        (values, bounds), found = _without_bounds(y), self._apply(Model.predict, X)
        true = np.asarray(values, np.float64).reshape(len(values), -1)
        true = true if bounds is None else np.where(bounds, np.nan, true)
        each = [
            _scored(r2_score, labels, own, sample_weight, ~(np.isnan(labels) | np.isnan(own)))
            for labels, own in zip(true.T, found.T, strict=True)
            if not np.isnan(labels).all()
        ]
        return float(np.mean(each))


class NeuralFormSegmenter(_NeuralFormEstimator):
    """A class or a value for each vertex, edge or face of surfaces, or for each step of paths.

    Parameters as the classifier's. With `inputs`, `X` is a dictionary of the meshes and, under each
    of those names, an array for each mesh.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns; None for values.
        degree_: The dimension of the simplices that carry them.

    Examples:
        >>> from cochains.estimators import NeuralFormSegmenter
        >>> meshes = list(cc.io.from_images(np.random.default_rng(0).random((4, 3, 3))))
        >>> segmenter = NeuralFormSegmenter(epochs=1, batch_size=4).fit(meshes, [[0, 1] * 4] * 4)
        >>> segmenter.degree_, segmenter.predict(meshes)[0].shape
        (2, (8,))
    """

    def fit(
        self, X: Members, y: Iterable[Cochain | ArrayLike], sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train on an array or a `Cochain` of labels for each member, in the order of `simplices`.

        Numbers are values unless they are all whole, and at most 256 differ. NaN is no label. A
        member whose labels do not fit it is left out, with a warning.
        """
        dataset = _readable(X, self._training_data(_in_order(X)))
        dataset, self.classes_ = with_part_labels(dataset, y)
        targets = select_targets(dataset)
        self.degree_ = targets.degree
        if self.classes_ is not None:
            targets = dataclasses.replace(targets, classes=(_names(self.classes_),))
        return self._fit(dataset, targets, sample_weight)

    def predict_proba(self, X: Members) -> list[HostArray]:
        """For each member, the probability of each class, `(simplices, classes)`."""
        if not self._fitted().classes:
            raise ValueError("This segmenter learned values, which have no probabilities.")
        return [_both_classes(chances) for chances in self._apply(Model.predict, _in_order(X))]

    def predict(self, X: Members) -> list[HostArray]:
        """For each member, the value or the likeliest class of each simplex."""
        if not self._fitted().classes:
            return [values[:, 0] for values in self._apply(Model.predict, _in_order(X))]
        return [self._likeliest(X, chances) for chances in self.predict_proba(X)]

    def transform(self, X: Members) -> list[HostArray]:
        """For each member, the learned features `(simplices, features)`."""
        return self._apply(Model.embed, _in_order(X))  # type: ignore[no-any-return]

    def score(self, X: Members, y: Iterable[Cochain | ArrayLike]) -> float:
        """The mean over the members of the share of classes that is right; of values, R²."""
        predicted, labels = self.predict(X), list(map(labels_of, y))
        if self.classes_ is None:
            true, found = np.concatenate(labels), np.concatenate(predicted)
            return _scored(r2_score, true, found, None, ~np.isnan(true + found))
        pairs = zip(predicted, labels, strict=True)
        return float(np.mean([(found == true)[true == true].mean() for found, true in pairs]))


class NeuralFormTransformer(TransformerMixin, _NeuralFormEstimator):  # type: ignore[misc]
    """Learns forms from labels or values, and gives their readouts as features.

    Examples:
        >>> from cochains.estimators import NeuralFormTransformer
        >>> transformer = NeuralFormTransformer(degree=1, channels=4, epochs=1)
        >>> transformer.fit_transform(["CO", "CN"] * 5, [0, 1] * 5).shape
        (10, 4)
    """

    def fit(
        self, X: Members, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train on classes if `y` holds words or recurring whole numbers, and else on values."""
        if y is None:
            raise ValueError("Expected labels or values y to learn the forms from, got None.")
        return (self._fit_classes if _is_classes(y) else self._fit_values)(X, y, sample_weight)

    def transform(self, X: Members) -> HostArray:
        """The features `(members, features)`."""
        return np.asarray(self._apply(Model.embed, X))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> HostArray:
        """`feature_0`, `feature_1`, ..."""
        width = self._fitted()._trained.network.encoder.width
        return np.array([f"feature_{number}" for number in range(width)], object)


def _in_order(X: Any) -> Any:
    """The members, whose simplices must come in the order that labels and results will have."""
    if isinstance(X, Dataset):
        # Without the rows of a long table, results come path by path.
        arrays = {name: own for name, own in X.simplex_arrays.items() if name != "_rows"}
        return dataclasses.replace(X, simplex_arrays=arrays)
    for number, path in enumerate(X if isinstance(X, list | tuple) else ()):
        is_timed = isinstance(path, tuple) and len(path) == 2 and np.ndim(path[0]) == 1
        if is_timed and (np.asarray(path[0])[1:] <= np.asarray(path[0])[:-1]).any():
            raise ValueError(f"Expected the times of path {number} to increase. Sort its samples.")
    return X


def _names(classes: HostArray) -> tuple[str, ...]:
    return tuple(map(str, classes))


def _without_bounds(y: Any) -> tuple[Any, HostArray | None]:
    cells = np.asarray(y, object)
    found = [bounded(cell.strip()) if isinstance(cell, str) else (0, cell) for cell in cells.flat]
    if not any(side for side, _ in found):
        return y, None
    sides, values = zip(*found, strict=True)
    return np.array(values, object).reshape(cells.shape), np.array(sides, np.int8).reshape(
        len(cells), -1
    )


def _both_classes(chances: HostArray) -> HostArray:
    return chances if chances.shape[1] > 1 else np.hstack([1 - chances, chances])


def _is_classes(y: Any) -> bool:
    values = np.asarray(y)
    if values.size != len(values):
        return False
    if values.dtype.kind not in "iuf":
        return not any(isinstance(value, float) for value in values.ravel().tolist())
    count = len(distinct := np.unique(values))
    if not (np.isfinite(distinct).all() and (distinct % 1 == 0).all()):
        return False
    is_few = values.dtype.kind != "f" or count <= _MOST_FLOAT_CLASSES
    return count == 2 or (is_few and 2 * count <= len(values))


def _scored(
    metric: Callable[..., float], true: HostArray, found: HostArray, weights: Any, rows: HostArray
) -> float:
    check_consistent_length(true, found, weights)
    weights = None if weights is None else np.asarray(weights)[rows]
    return float(metric(true[rows], found[rows], sample_weight=weights))


def _readable(X: Any, dataset: Dataset) -> Dataset:
    known = X.skipped if isinstance(X, Dataset) else {}
    if new := {row: reason for row, reason in dataset.skipped.items() if row not in known}:
        _refuse(f"readable {dataset.kind}", new)
    return dataclasses.replace(dataset, skipped={})


def _refuse(expected: str, reasons: Mapping[int, str]) -> NoReturn:
    rows = sorted(reasons)
    raise ValueError(
        f"Expected {expected}, but {len(rows)} are not. Row {rows[0]}: "
        f"{reasons[rows[0]].rstrip('.')}. Leave out the rows {reprlib.repr(rows)}."
    )
