"""What does not change between the steps of a training loop: a complex's spaces and geometry.

The last few small complexes are remembered, with the last of each thing that was made for them. On
a large one the factors take most of the time, and the memory is better given back.
"""

import functools
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from cochains._base.arrays import Array
from cochains._elements.simplex_group import SimplexGroup, maximal_groups
from cochains._elements.spaces import ElementSpace
from cochains._topology.parts import Part, fixed_cells

from .sequence import Sequence

_T = TypeVar("_T")
_MOST_CELLS = 200_000


def sequence_of(space: ElementSpace, mesh: Any, boundary: Part) -> Sequence:
    """The sequence of the forms that vanish on the relative part of the boundary."""
    complex, k = space.complex, space.degree

    def build() -> Sequence:
        fixed = fixed_cells(complex, mesh, boundary, k) if masks is None else masks
        return Sequence(space, [~mask for mask in fixed])

    is_plain = isinstance(boundary, str) and boundary in ("absolute", "relative")
    masks = None if is_plain else fixed_cells(complex, mesh, boundary, k)
    key = str(boundary) if masks is None else np.concatenate(masks).tobytes()
    return _remembered(space, f"sequence {k}", (space.order, key), build)


def groups_at(space: ElementSpace, points: Array) -> list[SimplexGroup]:
    """The `maximal_groups` at these `settled` points."""
    blanks = _remembered(space, "groups", None, lambda: maximal_groups(space.complex, None))
    if not isinstance(points, np.ndarray):
        return [group.with_points(points) for group in blanks]
    key = points.shape, points.tobytes()
    return _remembered(space, "geometry", key, lambda: [g.with_points(points) for g in blanks])


def _remembered(space: ElementSpace, name: str, key: Hashable, build: Callable[[], _T]) -> _T:
    if max(sum(space.complex.counts), space.size) > _MOST_CELLS:
        return build()
    memory = _memory_of(space.complex)
    if (last := memory.get(name)) is None or last[0] != key:
        memory[name] = last = key, build()
    return last[1]


@functools.lru_cache(maxsize=4)
def _memory_of(complex: Hashable) -> dict[str, tuple[Hashable, Any]]:
    return {}
