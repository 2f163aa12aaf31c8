"""A trained model in use."""

import dataclasses
import itertools
import json
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import instance, integer
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._formats.paths.arrays import Layout
from cochains._forms.form import Form
from cochains._migrations.models import pickled_model
from cochains._nn import uncertainty
from cochains._nn.folder import from_files, read_folder, rebuilt, to_files
from cochains._nn.layers import Weights, under
from cochains._nn.saving import save_model, stored_report
from cochains._nn.trained import Trained
from cochains.data import Dataset
from cochains.data._dataset import listed_by_row, not_empty
from cochains.data._reading import as_spelt, read_rows
from cochains.data._source import Degree
from cochains.data._targets import labels_for

from ._backends import evaluator_for
from ._cutting import bond_contributions
from ._explaining import Explanation, explanations
from ._first_guess import first_guesses, without_first_guess
from ._gradients import position_gradients
from ._inputs import Members, as_dataset, at_rest, batches, reading_for, require_compatible
from ._member_results import MemberResults
from ._report import results_for, scored
from ._results import Found
from ._simplex_results import SimplexResults

Data = Members | str | os.PathLike[str]
Results = HostArray | list[HostArray | None]
_T = TypeVar("_T")
_TENTHS = 10


class Model:
    """A trained model, from `train` or `load`. It needs neither Torch nor JAX.

    Wherever it takes `data`, that is a path, a `Dataset`, a batch, or a list of SMILES, of meshes
    or of paths. Results have a row for each input row, in order. A row that is unreadable, or that
    the model cannot speak for, has NaN, and `refusals` says why. A model of labels on simplices
    gives a list, with an array for each mesh.

    Attributes:
        report: The scores and curves of the run that trained it.

    Examples:
        >>> from cochains.estimators import NeuralFormRegressor
        >>> chains = ["C" * n for n in range(1, 11)]
        >>> model = NeuralFormRegressor(epochs=1).fit(chains, range(10)).model_
        >>> np.isnan(model.predict(["CC(C)C", "no molecule"])).tolist()
        [[False], [True]]
    """

    def __init__(self, trained: Trained, report: dict[str, Any]) -> None:
        self._trained, self.report = trained, report

    def __getstate__(self) -> dict[str, Any]:
        # The files of a model folder: they carry their version, and name no private class.
        return {"files": to_files(self._trained), "report": self.report}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "files" in state:
            self._trained = from_files(state["files"], Path("the pickle"))
        else:
            self._trained = rebuilt(*pickled_model(state))
        self.report = state["report"]

    @property
    def _results(self) -> MemberResults | SimplexResults:
        return results_for(self._trained.network.head.degree)

    @property
    def task(self) -> str:
        """`"binary"`, `"multiclass"` or `"regression"`."""
        return self._trained.outputs.task

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the target columns."""
        return self._trained.outputs.names

    @property
    def classes(self) -> tuple[tuple[str, ...], ...]:
        """For each target its labels, the positive one last; empty for regression."""
        return self._trained.outputs.classes

    @property
    def forms(self) -> tuple[Form, ...]:
        """The learned forms, one with channels for each degree, on the Rⁿ of `meshes`."""
        trained = self._trained
        return tuple(trained.network.encoder.forms(under("encoder", trained.weights)))

    @property
    def invariance(self) -> str:
        """What it ignores by construction; see `Options`."""
        return self._trained.invariance

    def read(self, data: Data, *, smiles: str | None = None) -> Dataset:
        """The data, read as the training data was: its column, its positions, its rings."""
        return self._read(data, smiles)

    def _read(
        self, data: Any, smiles: str | None, later: bool = False, targets: Sequence[str] = ()
    ) -> Dataset:
        is_path = isinstance(data, str | os.PathLike)
        found = read_like(self, data, smiles, targets or None, later) if is_path else data
        dataset = self._as_dataset(found)
        require_compatible(self._trained.recipe, dataset)
        return dataset

    def _as_dataset(self, data: Any, channel_axis: int | None = None) -> Dataset:
        trained = self._trained
        if (
            isinstance(data, Dataset)
            and trained.recipe.molecules[0]
            and not trained.source.canonical
        ):
            data = as_spelt(data)
        layout = Layout(channel_axis, trained.recipe.path_channels)
        return as_dataset(data, reading_for(trained), trained.recipe.inputs, layout)

    def meshes(self, data: Data) -> Mesh:
        """The readable rows as one batch, in the coordinates that the network takes.

        Its attachment `refused` is 1 on the vertices of rows that the model cannot speak for.
        """
        meshes = self._trained.recipe(dataset := not_empty(self.read(data)))
        refused = list(self._trained.coverage.refusals(dataset))
        flags = np.isin(meshes.complex.owners(0), refused).astype(np.float32)
        return meshes.with_attachments(refused=Cochain(meshes, 0, flags))

    def predict(self, data: Data, *, backend: str = "numpy", device: str = "cpu") -> Results:
        """For each target its value or the probability of its positive class, `(rows, targets)`.

        For a multi-class target, the probability of each class, `(rows, classes)`.
        """
        found = self._found(self.read(data), backend, device, with_trust=False)
        return self._results.by_row(_warned(found).dataset, found.values)

    def refusals(self, data: Data) -> dict[int, str]:
        """By input row, why it is unreadable or unlike anything that the model was trained on."""
        return dict(sorted(self._found(self.read(data), with_trust=False).failed.items()))

    def _found(
        self, dataset: Dataset, backend: str = "numpy", device: str = "cpu", with_trust: bool = True
    ) -> Found:
        """The predictions, and `with_trust` an ensemble's uncertainties and distances."""
        trained, each, more = self._trained, self._each(dataset, backend, device), {}
        known = trained.recipe.known_labels(dataset)
        values = np.where(np.isnan(known), each.mean(axis=0), known)
        if with_trust and (calibration := trained.calibration):
            spread = uncertainty.deviations(calibration, each)
            if self.task == "multiclass":
                spread = np.take_along_axis(spread, trained.outputs.choose(values), 1)
            more = {f"uncertainty_{n}": own for n, own in zip(self.targets, spread.T, strict=True)}
            features = self._features(dataset)
            more["distance_to_training"] = uncertainty.distances(calibration, features)
        refused = overflows(trained, dataset, values) | _uncovered(trained, dataset)
        owners = trained.network.head.owners(dataset.meshes)
        values[np.isin(dataset.rows[owners], list(refused))] = np.nan
        return Found(dataset, values, trained.outputs, more, refused)

    def _tested(self, dataset: Dataset) -> Found:
        """As `_found`. A model that sees labels is scored on a tenth of them at a time, hidden."""
        recipe, every_row = self._trained.recipe, np.arange(len(dataset.table))
        if not recipe.sees_labels:
            return self._found(dataset)
        values = np.full((len(dataset), self._trained.outputs.width), np.nan)
        labelled = np.flatnonzero(~np.isnan(recipe.known_labels(dataset)).all(axis=1))
        for hidden in np.array_split(np.random.default_rng(0).permutation(labelled), _TENTHS):
            dataset = recipe.knowing(dataset, np.delete(every_row, dataset.rows[hidden]))
            values[hidden] = self._each(dataset[hidden]).mean(axis=0)
        return Found(dataset, values, self._trained.outputs)

    def _each(self, dataset: Dataset, backend: str = "numpy", device: str = "cpu") -> HostArray:
        """Every network's predictions, `(networks, rows, outputs)`."""
        trained = self._trained
        if not len(dataset):
            return np.zeros((len(trained.members), 0, trained.outputs.width))
        learned = dataclasses.replace(trained, network=without_first_guess(trained.network))
        parts = (
            at_rest(trained.recipe, trained.network, meshes)
            for meshes in batches(trained.recipe, dataset)
        )
        first, numbers = next(parts), range(len(trained.members))
        networks = [evaluator_for(backend, device, learned.member(n), first) for n in numbers]
        outputs = [
            [evaluate(meshes) for evaluate in networks]
            for meshes in itertools.chain([first], parts)
        ]
        guesses = first_guesses(trained.recipe, trained.network.head, dataset)
        each: HostArray = np.concatenate(outputs, axis=1) + guesses
        return np.stack([trained.outputs.decode(own) for own in each])

    def uncertainty(self, data: Data) -> Results:
        """An ensemble's standard deviation for each entry of `predict`.

        For values it is calibrated, so that ± 1.645 of it held 90% of the validation labels.
        """
        dataset, calibration = self.read(data), self._calibration()
        deviations = uncertainty.deviations(calibration, self._each(dataset))
        deviations[list(self._trained.coverage.refusals(dataset))] = np.nan
        return self._results.by_row(dataset, deviations)

    def distance(self, data: Data) -> Results:
        """For an ensemble, how far each row's features lie from the nearest training row's.

        A training row has 0, and the median validation row 1. Shape `(rows,)`.
        """
        dataset, calibration = self.read(data), self._calibration()
        distances = uncertainty.distances(calibration, self._features(dataset))
        return self._results.by_row(dataset, distances)

    def _calibration(self) -> Weights:
        if not self._trained.calibration:
            raise ValueError("Uncertainties and distances need a model trained with `ensemble`.")
        return self._trained.calibration

    def score(self, data: Data, *, target: Sequence[str] = ()) -> dict[str, Any]:
        """The metrics on a labelled file or `Dataset`; also `by_target` and counts of the rows.

        `target` names the columns of labels, if they are not called as in training.
        """
        names = [target] if isinstance(target, str) else list(target or self.targets)
        if len(names) != len(self.targets):
            raise ValueError(f"Expected a `target` for each of {self.targets}, got {names}.")
        dataset, outputs = not_empty(self._read(data, None, targets=names)), self._trained.outputs
        labels, found = labels_for(dataset, names, outputs.classes), self._tested(dataset)
        if len(labels) != len(found.values) or np.isnan(labels).all():
            raise ValueError(
                f"Expected labels of {', '.join(names)} like those of training, found none."
            )
        scores = scores_of(self._trained, _warned(found), labels)
        if not scores["rows_scored"]:
            raise ValueError(f"This model can speak for no labelled row. {_first_refusal(found)}")
        return scores

    def embed(self, data: Data) -> Results:
        """The learned features that the head sees, `(rows, features)`."""
        dataset = self.read(data)
        return self._results.by_row(dataset, self._features(dataset))

    def _features(self, dataset: Dataset) -> HostArray:
        trained = self._trained
        if not len(dataset):
            return np.zeros((0, trained.network.encoder.width), np.float32)
        features = [
            trained.network.features(trained.weights, trained.statistics, meshes)[0]
            for meshes in batches(trained.recipe, dataset)
        ]
        return np.concatenate(features)

    def bond_contributions(self, smiles: str, *, output: int = 0) -> HostArray:
        """How far the prediction falls when each bond is cut, its atoms staying as they are.

        Args:
            smiles: One molecule.
            output: The column of `predict` to explain. Probabilities are compared as logits.

        Returns:
            Shape `(bonds,)` in RDKit's order, as `cochains.plot.molecule` takes it.
        """
        molecule = not_empty(self.read([instance(smiles, str, "smiles")]))
        for reason in _uncovered(self._trained, molecule).values():
            raise ValueError(f"This model cannot speak for {smiles}: {reason}.")
        return bond_contributions(self._trained, molecule, smiles, self._checked(output))

    def explain(self, data: Data, *, output: int = 0) -> list[Explanation | None]:
        """For each molecule, a value or a logit as a sum of shares; None where there is none.

        Each has `baseline`, `atoms` and `bonds`, which add up to the prediction, the `ends` of the
        bonds, and the atoms' `elements`.
        """
        found = explanations(self._trained, dataset := self.read(data), self._checked(output))
        return self._listed(dataset, list(found))

    def gradient(
        self, data: Data, *, output: int = 0, backend: str | None = None, device: str = "cpu"
    ) -> list[HostArray | None]:
        """For each molecule in space, the derivative `(atoms, 3)` of a value or a logit.

        The atoms are those of the file, in its order. For an energy, the forces are the negative.
        This needs Torch or JAX.
        """
        dataset, output = self.read(data), self._checked(output)
        found = position_gradients(self._trained, dataset, output, backend, device)
        return self._listed(dataset, found)

    def _listed(self, dataset: Dataset, results: list[_T]) -> list[_T | None]:
        """The members' results by input row, with None where `predict` has NaN."""
        refused = self._trained.coverage.refusals(dataset)
        kept = [None if member in refused else own for member, own in enumerate(results)]
        return listed_by_row(dataset, kept)

    def _checked(self, output: int) -> int:
        if integer(output, "output") >= (width := self._trained.outputs.width):
            raise ValueError(f"Expected an output below {width}, got {output}.")
        return output

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a model folder, all or nothing."""
        save_model(Path(folder), self._trained, self.report, overwrite)

    def __repr__(self) -> str:
        parameters = self._trained.parameters
        return (
            f"Model({self.task} {json.dumps(self.targets, ensure_ascii=False)} of "
            f"{self._trained.recipe.kind}, {parameters:,} parameters)"
        )


def _uncovered(trained: Trained, dataset: Dataset) -> dict[int, str]:
    return {int(dataset.rows[m]): why for m, why in trained.coverage.refusals(dataset).items()}


def overflows(trained: Trained, dataset: Dataset, values: HostArray) -> dict[int, str]:
    """The input rows whose predictions or features are not finite, with that reason."""
    owners = trained.network.head.owners(dataset.meshes)
    rows = dataset.rows[owners[~np.isfinite(values).all(axis=1)]]
    return dict.fromkeys(rows.tolist(), "its coordinates overflow the model")


def _first_refusal(found: Found) -> str:
    row = min(found.refused)
    return f"Row {row}: {found.refused[row]}."


def _warned(found: Found) -> Found:
    if found.refused:
        message = f"{len(found.refused):,} row(s) get no prediction. {_first_refusal(found)}"
        warnings.warn(message, stacklevel=3)
    return found


def scores_of(trained: Trained, found: Found, labels: HostArray) -> dict[str, Any]:
    """What `Model.score` gives."""
    head = trained.network.head
    owners = head.owners(found.dataset.meshes)
    scores, each = scored(head.degree, trained.outputs, labels, found.values, owners)
    is_scored = ~(np.isnan(labels).all(axis=1) | np.isnan(found.values).any(axis=1))
    counts = {"rows_scored": len(np.unique(owners[is_scored])), "rows_refused": len(found.refused)}
    return {**scores, "by_target": each, **counts}


def read_like(
    model: Model, path: Any, smiles: str | None, targets: Sequence[str] | None, later: bool = False
) -> Dataset:
    """A file as the model's training data was read, with labels of these names unless None."""
    trained = model._trained
    degree: Degree = trained.network.head.degree
    if degree is not None and targets is not None and trained.recipe.kind == "meshes":
        # A mesh's labels lie in fields or files, which are looked for only if they are wanted.
        degree = "any"
    reading = reading_for(trained)._replace(later=later)
    targets = model.targets if targets is None else targets
    dataset = read_rows(Path(path), smiles, reading, targets, degree)
    if reading.positions == "computed" and dataset.kind == "molecules" and not dataset.conformers:
        raise ValueError(
            f"This model was trained on computed conformers, but {path} has other positions. Give "
            "it SMILES or an SDF. If those positions will do, pass them as a Dataset in Python."
        )
    return dataset


def load(folder: str | os.PathLike[str]) -> Model:
    """Open a model folder, whichever backend trained it.

    Examples:
        >>> from cochains import estimators, models
        >>> chains = ["C" * n for n in range(1, 11)]
        >>> estimators.NeuralFormRegressor(epochs=1).fit(chains, range(10)).model_.save("model")
        >>> models.load("model").predict(["CCO"]).shape
        (1, 1)
    """
    return Model(read_folder(folder), stored_report(Path(folder)))
