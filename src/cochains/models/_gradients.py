"""Derivatives of the predictions for molecules in the positions of their atoms."""

import numpy as np

from cochains._base.arrays import HostArray
from cochains._nn.trained import Trained
from cochains.data import Dataset

from ._backends import engine_for
from ._inputs import batches


def position_gradients(
    trained: Trained, dataset: Dataset, output: int, backend: str | None, device: str
) -> list[HostArray]:
    """For each member `(atoms, 3)`, of a value or of a logit."""
    if dataset.kind != "molecules" or trained.invariance != "rigid":
        raise ValueError('Gradients in the positions need molecules and `invariance="rigid"`.')
    engine, found = engine_for(backend, device), []
    unit = trained.outputs.scale[output] if trained.outputs.scale else 1
    for meshes in batches(trained.recipe, dataset) if len(dataset) else ():
        each = [engine.slopes(trained.network, *own, meshes, output) for own in trained.members]
        starts = meshes.complex._spans(0, np.arange(len(meshes)))[0]
        found += np.split(unit * np.mean(each, axis=0)[:, :3], starts[1:])
    return found
