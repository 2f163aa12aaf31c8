"""Tuples of vertices that ride along with a batch without being simplices of its complex.

A molecule's angles, rings and stereocentres are such tuples: closing them under faces would add
edges that are no bonds.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import Array, HostArray, to_numpy

from .complex import SimplicialComplex
from .rows import ranges, starts_of


class Marks(NamedTuple):
    """The tuples of one kind, member after member."""

    rows: Array
    """(m, c): vertices of one member."""
    values: Array
    """(m, v): numbers that no renumbering of the vertices or members changes."""
    owners: Array
    """(m,): the member of each, ascending."""


def marks_on(complex: SimplicialComplex, rows: HostArray, values: HostArray | None = None) -> Marks:
    """The marks with these rows, which must be in the order of the members."""
    values = np.zeros((len(rows), 0), np.float32) if values is None else values
    return Marks(rows, values, complex.owners(0)[rows[:, 0]])


def select_marks(
    marks: Mapping[str, Marks], complex: SimplicialComplex, numbers: HostArray
) -> dict[str, Marks]:
    """Those of the chosen members, numbered as `select_members` numbers their vertices."""
    if not marks:
        return {}
    numbers = np.atleast_1d(numbers)
    first_vertices, vertex_counts = complex._spans(0, numbers)
    shifts, chosen = starts_of(vertex_counts) - first_vertices, {}
    for name, tables in marks.items():
        rows, values, owners = map(to_numpy, tables)
        starts = owners.searchsorted(numbers)
        sizes = owners.searchsorted(numbers + 1) - starts
        source, owners = ranges(starts, sizes), np.repeat(np.arange(len(numbers)), sizes)
        rows = rows.take(source, axis=0) + shifts.take(owners)[:, None]
        chosen[name] = Marks(rows, values.take(source, axis=0), owners)
    return chosen


def join_marks(
    marks: Sequence[Mapping[str, Marks]],
    complexes: Sequence[SimplicialComplex],
    joined: SimplicialComplex,
) -> dict[str, Marks]:
    """The kinds that all the complexes have, on their disjoint union."""
    names = [name for name in marks[0] if all(name in own for own in marks)]
    shifts = starts_of(np.array([complex.count(0) for complex in complexes])) if names else ()
    return {
        name: marks_on(
            joined,
            np.concatenate(
                [to_numpy(m[name].rows) + s for m, s in zip(marks, shifts, strict=True)]
            ),
            np.concatenate([to_numpy(own[name].values) for own in marks]),
        )
        for name in names
    }
