"""To and from GUDHI's simplex tree."""

from typing import TYPE_CHECKING

import numpy as np

from cochains._base.limits import MAX_SIMPLICES, refuse_above
from cochains._base.optional import require
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import ComplexLike, complex_of

from .values import cochain_on, machine_numbers

if TYPE_CHECKING:
    import gudhi


def from_simplex_tree(tree: "gudhi.SimplexTree") -> SimplicialComplex:
    """The complex of a `gudhi.SimplexTree`: ascending within a row, rows in filtration order.

    Examples:
        >>> cc.io.from_simplex_tree(cc.io.to_simplex_tree([[2, 1, 0]])).simplices(2).tolist()
        [[0, 1, 2]]
    """
    if not isinstance(tree, require("gudhi", extra="persistence").SimplexTree):
        raise TypeError(f"Expected a gudhi.SimplexTree, got {type(tree).__name__}.")
    refuse_above(MAX_SIMPLICES, tree.num_simplices(), "simplices", "Prune the tree first.")
    return SimplicialComplex(simplex for simplex, _ in tree.get_filtration())


def to_simplex_tree(space: ComplexLike, *filtration: Cochain) -> "gudhi.SimplexTree":
    """A `gudhi.SimplexTree` with the simplices of a complex or a mesh, less their orientations.

    Args:
        space: A complex or a mesh.
        *filtration: Scalar cochains, at most one of each degree. A simplex enters at the largest
            value on it and its faces, so a 0-cochain gives the lower-star filtration. Simplices
            with no such value enter first, at the smallest value or at 0 if that is smaller.

    Examples:
        >>> cc.io.to_simplex_tree([[0, 1, 2]]).num_simplices()
        7
    """
    complex = complex_of(space)
    last = complex.vertices.max(initial=0)
    refuse_above(2**31 - 1, last, "GUDHI's vertex labels", "Renumber them, as `batch` does.")
    given = {}
    for cochain in filtration:
        values = machine_numbers(cochain_on(complex, cochain, "a filtration", complex.dim).values)
        if values.ndim != 1 or np.isnan(values).any() or cochain.degree in given:
            raise ValueError(
                "Expected at most one cochain of each degree, with one number on each simplex and "
                f"no NaN; {cochain!r} is not that."
            )
        given[cochain.degree] = values

    tree = require("gudhi", extra="persistence").SimplexTree()
    entry = np.zeros(0)
    first = min((float(values.min(initial=0)) for values in given.values()), default=0.0)
    for k in range(complex.dim + 1):
        level = complex._host_level(k)
        entry = np.maximum(entry[level.faces].max(axis=1, initial=first), given.get(k, first))
        tree.insert_batch(np.ascontiguousarray(level.rows.T, np.int32), entry)
    return tree
