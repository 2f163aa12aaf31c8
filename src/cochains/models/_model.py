"""A trained model in use."""

import itertools
import json
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import instance, integer
from cochains._complex.mesh import Mesh
from cochains._forms.form import Form
from cochains._nn.folder import from_files, read_folder, to_files
from cochains._nn.interfaces import Head
from cochains._nn.layers import under
from cochains._nn.trained import Trained
from cochains.data import Dataset, not_empty, read_rows

from ._backends import evaluator_for
from ._cutting import with_each_bond_cut
from ._destination import save_model
from ._inputs import as_dataset, batches, reading_for, require_compatible, shared_if_useful


class Model:
    """A trained model, from `train` or `load`. It needs neither Torch nor JAX.

    Wherever it takes `data`, that is a path, a `Dataset`, a batch, or a list of SMILES, of meshes
    or of paths. Results have a row for each input row, in order, with NaN for one that is
    unreadable. A model of labels on simplices gives a list, with an array for each mesh.

    Attributes:
        report: The scores and curves of the run that trained it; empty after `load`.

    Examples:
        >>> from cochains.estimators import NeuralFormRegressor
        >>> chains = ["C" * n for n in range(1, 11)]
        >>> model = NeuralFormRegressor(epochs=1).fit(chains, range(10)).model_
        >>> np.isnan(model.predict(["CCO", "no molecule"])).tolist()
        [[False], [True]]
    """

    def __init__(self, trained: Trained, report: dict[str, Any]) -> None:
        self._trained, self.report = trained, report

    def __getstate__(self) -> dict[str, Any]:
        # The files of a model folder: they carry their version, and name no private class.
        return {"files": to_files(self._trained), "report": self.report}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._trained = state.get("_trained") or from_files(state["files"], Path("the pickle"))
        self.report = state["report"]

    @property
    def _head(self) -> Head:
        return self._trained.network.head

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

    def read(self, data: Any, *, smiles: str | None = None) -> Dataset:
        """The data, read as the training data was: its column, its positions, its rings."""
        trained, wanted = self._trained, reading_for(self._trained)
        is_path = isinstance(data, str | os.PathLike)
        dataset = (
            read_rows(Path(data), smiles, wanted, self.targets, self._head.degree)
            if is_path
            else as_dataset(data, wanted)
        )
        require_compatible(trained.recipe, dataset)
        is_other = wanted.must_place and dataset.conformers != trained.source.conformers
        if is_other and dataset is not data:
            origins = "positions from a file", "computed conformers"
            warnings.warn(
                f"This model was trained on {origins[trained.source.conformers]}, but gets "
                f"{origins[dataset.conformers]}. Its predictions may be worse than its scores.",
                stacklevel=2,
            )
        return dataset

    def _as_dataset(self, data: Any) -> Dataset:
        return as_dataset(data, reading_for(self._trained))

    def meshes(self, data: Any) -> Mesh:
        """The readable rows as one batch, in the coordinates that the network takes."""
        return self._trained.recipe(not_empty(self.read(data)))

    def predict(self, data: Any, *, backend: str = "numpy", device: str = "cpu") -> Any:
        """For each target its value or the probability of its positive class, `(rows, targets)`.

        For a multi-class target, the probability of each class, `(rows, classes)`.
        """
        dataset = self.read(data)
        return self._head.by_row(dataset, self._predictions(dataset, backend, device))

    def _predictions(self, dataset: Dataset, backend: str, device: str) -> HostArray:
        trained = self._trained
        if not len(dataset):
            return np.zeros((0, trained.outputs.width))
        parts = (
            shared_if_useful(trained.recipe, trained.network, meshes)
            for meshes in batches(trained.recipe, dataset)
        )
        evaluate = evaluator_for(backend, device, trained, first := next(parts))
        outputs = list(map(evaluate, itertools.chain([first], parts)))
        return trained.outputs.decode(np.concatenate(outputs))

    def embed(self, data: Any) -> Any:
        """The learned features that the head sees, `(rows, features)`."""
        dataset = self.read(data)
        return self._head.by_row(dataset, self._features(dataset))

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
        outputs = self._trained.outputs
        if integer(output, "output") >= outputs.width:
            raise ValueError(f"Expected an output below {outputs.width}, got {output}.")
        molecule = not_empty(self.read([instance(smiles, str, "smiles")]))
        trained = self._trained
        variants = trained.recipe(with_each_bond_cut(molecule, smiles))
        values = trained.network(trained.weights, trained.statistics, variants)[0][:, output]
        unit = outputs.scale[output] if outputs.task == "regression" else 1
        return (values[-1] - values[:-1]) * unit  # type: ignore[no-any-return]

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a model folder, all or nothing."""
        save_model(Path(folder), self._trained, self.report, overwrite)

    def __repr__(self) -> str:
        parameters = sum(weight.size for weight in self._trained.weights.values())
        return (
            f"Model({self.task} {json.dumps(self.targets, ensure_ascii=False)} of "
            f"{self._trained.recipe.kind}, {parameters:,} parameters)"
        )


def load(folder: str | os.PathLike[str]) -> Model:
    """Open a model folder, whichever backend trained it.

    Examples:
        >>> from cochains import estimators, models
        >>> chains = ["C" * n for n in range(1, 11)]
        >>> estimators.NeuralFormRegressor(epochs=1).fit(chains, range(10)).model_.save("model")
        >>> models.load("model").predict(["CCO"]).shape
        (1, 1)
    """
    return Model(read_folder(folder), {})
