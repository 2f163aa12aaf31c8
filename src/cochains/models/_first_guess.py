"""A `SumHead`'s first guess, kept out of float32.

A total energy may be a million times its differences that matter. So the guess from the counts of
the elements is made here in float64, and the network learns and gives only what that leaves.
"""

import dataclasses

import numpy as np

from cochains._base.arrays import HostArray
from cochains._nn.heads.sums import SumHead
from cochains._nn.interfaces import Head, Recipe
from cochains._nn.network import Network
from cochains._nn.recipes.space import AtomsInSpace
from cochains.data import Dataset


def without_first_guess(network: Network) -> Network:
    if not isinstance(network.head, SumHead):
        return network
    return dataclasses.replace(network, head=dataclasses.replace(network.head, guess=()))


def first_guesses(recipe: Recipe, head: Head, dataset: Dataset) -> HostArray:
    """What `without_first_guess` leaves out of each row of outputs: zero for any other head."""
    if not (isinstance(head, SumHead) and isinstance(recipe, AtomsInSpace)):
        return np.broadcast_to(0.0, (len(head.owners(dataset.meshes)), head.outputs))
    factors = np.array(head.guess).T
    return np.asarray(element_counts(recipe, dataset) @ factors[:-1] + factors[-1])


def element_counts(recipe: AtomsInSpace, dataset: Dataset) -> HostArray:
    """`(members, counted elements)`."""
    elements, _, owners = recipe.atoms(dataset)
    each = [np.bincount(owners, elements == z, len(dataset)) for z in recipe.counted]
    return np.column_stack(each)
