"""The head for a class of each vertex, edge or face: a linear layer, IoU, and files of labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cochains._base.arrays import Array, HostArray
from cochains._base.checks import integer
from cochains.data import Dataset, listed_by_row

from ..interfaces import Head, Written
from ..layers import Weights, initial_perceptron, perceptron, prefixed
from ..outputs import Outputs
from ._part_files import in_own_order, require_destination, write_results

_PICTURE = "parts.png"
_MOST_DRAWN = 4


@dataclass(frozen=True)
class SimplexHead(Head):
    """One row of outputs for each simplex of a degree. Every mesh counts alike, whatever its size.

    Attributes:
        smoothing: The share of each class label that is spread evenly over all classes.
    """

    degree: int
    outputs: int
    smoothing: float = 0.0

    pictures = (_PICTURE,)

    def __post_init__(self) -> None:
        integer(self.degree, "degree")
        integer(self.outputs, "outputs", 1)

    def initial(self, width: int, rng: np.random.Generator) -> tuple[Weights, Weights]:
        return prefixed("head", initial_perceptron((width, self.outputs), rng)), {}

    def __call__(self, weights: Weights, features: Array, noise: Array | None = None) -> Array:
        return perceptron(weights, "head", 1, "relu")(features)

    def supervision(
        self, outputs: Outputs, labels: HostArray, owners: HostArray
    ) -> tuple[HostArray, HostArray]:
        known = ~np.isnan(labels)
        counts = np.bincount(owners, known[:, 0])
        shares = known / (np.maximum(counts, 1)[owners, None] * np.count_nonzero(counts))
        return outputs.smoothed(outputs.encode(labels), self.smoothing), shares.astype(np.float32)

    def scores(
        self, outputs: Outputs, labels: HostArray, predictions: HostArray, owners: HostArray
    ) -> dict[str, float | None]:
        """Means over the meshes of the share that is right, and of the mean IoU of their parts."""
        accuracies, overlaps = _of_each_mesh(outputs, labels, predictions, owners)
        return {"accuracy": float(accuracies.mean()), "iou": float(overlaps.mean())}

    def draw(
        self,
        folder: Path,
        outputs: Outputs,
        dataset: Dataset,
        labels: HostArray,
        predictions: HostArray,
    ) -> None:
        """Meshes from the best to the worst, with their true and their predicted parts."""
        from cochains.plot import save_parts

        owners, chosen = self.owners(dataset.meshes), outputs.choose(predictions)
        accuracies = _of_each_mesh(outputs, labels, predictions, owners)[0]
        steps = np.linspace(0, len(dataset) - 1, min(len(dataset), _MOST_DRAWN)).round().astype(int)
        names = dataset.table[dataset.table.columns[0]]
        panels = {
            f"{names[dataset.rows[m]]}: {accuracies[m]:.1%}": (
                dataset.meshes[m],
                labels[owners == m, 0],
                chosen[owners == m, 0],
            )
            for m in np.argsort(-accuracies, kind="stable")[steps].tolist()
        }
        save_parts(folder / _PICTURE, panels, self.degree, outputs.classes[0])

    def by_row(self, dataset: Dataset, values: HostArray) -> list[HostArray | None]:
        """An array for each mesh, in its input's own order, and None for a skipped row."""
        return listed_by_row(
            dataset, [own[3] for own in in_own_order(dataset, self.degree, values)]
        )

    def require_destination(self, out: Path) -> None:
        require_destination(out)

    def write(
        self,
        out: Path,
        dataset: Dataset,
        values: HostArray,
        outputs: Outputs | None,
        require_unread: Callable[[Path], None],
        more: Mapping[str, HostArray],
    ) -> Written:
        summary = write_results(out, dataset, self.degree, values, outputs, require_unread)
        return Written(f"{summary}; {len(dataset.skipped):,} could not be read.", dataset.skipped)


def _of_each_mesh(
    outputs: Outputs, labels: HostArray, predictions: HostArray, owners: HostArray
) -> tuple[HostArray, HostArray]:
    """The accuracy, and the mean IoU over the classes that are there or are predicted."""
    known, classes = ~np.isnan(labels[:, 0]), len(outputs.classes[0])
    true, chosen = labels[known, 0].astype(np.int64), outputs.choose(predictions)[known, 0]
    meshes = np.unique(owners[known], return_inverse=True)[1]

    def counts(which: HostArray, weights: HostArray | None = None) -> HostArray:
        size = (meshes.max() + 1) * classes
        return np.bincount(meshes * classes + which, weights, size).reshape(-1, classes)

    both, there = counts(true, true == chosen), counts(true)
    either = there + counts(chosen) - both
    overlaps = (both / np.maximum(either, 1)).sum(axis=1) / np.count_nonzero(either, axis=1)
    return both.sum(axis=1) / there.sum(axis=1), overlaps
