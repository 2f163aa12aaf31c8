"""Each atom's and bond's share of the predictions for molecules."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._nn.attribution import shares_of
from cochains._nn.trained import Trained
from cochains.data import Dataset

from ._inputs import chunks


class Explanation(NamedTuple):
    """A prediction, or for classes its logit, as `baseline + atoms.sum() + bonds.sum()`."""

    baseline: float
    atoms: HostArray
    bonds: HostArray
    ends: HostArray
    """(bonds, 2): the atoms of each bond."""
    elements: HostArray
    """(atoms,): their atomic numbers."""


def explanations(trained: Trained, dataset: Dataset, output: int) -> Iterator[Explanation]:
    """For each member in turn. An ensemble's are the means of its members'."""
    outputs = trained.outputs
    if dataset.kind != "molecules" or dataset.rings is not None:
        raise ValueError("Only models of molecules, without filled rings, can explain themselves.")
    dataset = trained.recipe.prepared(dataset)
    centre, unit = (outputs.centre[output], outputs.scale[output]) if outputs.scale else (0, 1)
    for chunk in chunks(dataset, np.arange(len(dataset))) if len(dataset) else ():
        meshes = trained.recipe(part := dataset[chunk])
        each = (shares_of(trained.network, *own, meshes, output) for own in trained.members)
        baselines, atoms, bonds = (unit * np.mean(own, axis=0) for own in zip(*each, strict=True))
        complex, members = meshes.complex, np.arange(len(meshes))
        vertices, edges = (complex._spans(dim, members)[0] for dim in (0, 1))
        ends = complex.simplices(1) - vertices[complex.owners(1), None]
        parts: Any = np.split(atoms, vertices[1:]), *(np.split(a, edges[1:]) for a in (bonds, ends))
        elements = np.split(trained.recipe.elements(part), vertices[1:])
        yield from map(Explanation, (baselines + centre).tolist(), *parts, elements)
