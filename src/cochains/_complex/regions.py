"""Named parts of a mesh, such as materials and pieces of its boundary."""

import difflib
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from cochains._base.arrays import Array, HostArray, is_array, to_numpy

from .complex import SimplicialComplex
from .rows import starts_of, turn_over

RegionTables: TypeAlias = dict[tuple[str, int], Array]
"""For a name and a dimension k, a row for each k-simplex of that region, in the mesh's order.

The row has the simplex's position, and +1 or -1 as the region orients it as the mesh does or not.
"""
_Mesh = TypeVar("_Mesh")
_MOST_LISTED = 30


class UnknownRegionError(KeyError, ValueError):
    """A mapping raises a `KeyError`, and a verb with a bad argument a `ValueError`."""

    __str__ = ValueError.__str__


class Regions(Mapping[str, _Mesh], Generic[_Mesh]):
    """The regions of a mesh by name, each as a mesh that is made when it is asked for."""

    def __init__(
        self,
        complex: SimplicialComplex,
        tables: RegionTables,
        restricted: Callable[[SimplicialComplex], _Mesh],
    ) -> None:
        self._complex, self._tables, self._restricted = complex, tables, restricted
        self._names = dict.fromkeys(name for name, _ in tables)

    def __getitem__(self, name: str | int) -> _Mesh:
        simplices = []
        for k, table in self._tables_of(name).items():
            simplices.append(self._complex.simplices(k)[table[:, 0]])
            turn_over(simplices[-1], table[:, 1] < 0)
        return self._restricted(SimplicialComplex(*simplices))

    def positions(self, name: str | int, k: int) -> HostArray:
        """Where the region's own k-simplices stand among the mesh's; their faces do not count."""
        return self._tables_of(name).get(k, np.zeros((0, 2), np.int64))[:, 0]

    def _tables_of(self, name: str | int) -> dict[int, HostArray]:
        if name not in self:
            raise UnknownRegionError(f"There is no region {name!r}. {self._known(str(name))}")
        return {k: to_numpy(table) for (own, k), table in self._tables.items() if own == str(name)}

    def _union(self, names: Sequence[str]) -> dict[int, HostArray]:
        each = list(map(self._tables_of, names))
        return {
            k: region_table(*np.concatenate([own[k] for own in each if k in own]).T)
            for k in sorted(set().union(*each))
        }

    def _known(self, asked: str) -> str:
        if not self._names:
            return "The mesh has none: name physical groups in Gmsh, or use `mesh.with_regions`."
        listed = ", ".join(map(repr, list(self._names)[:_MOST_LISTED]))
        rest = f" and {len(self) - _MOST_LISTED:,} more" if len(self) > _MOST_LISTED else ""
        close = difflib.get_close_matches(asked, self._names, n=1)
        return f"The mesh has {listed}{rest}." + (f" Did you mean {close[0]!r}?" if close else "")

    def __contains__(self, name: object) -> bool:
        # Files often number their regions.
        return isinstance(name, str | numbers.Integral) and str(name) in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"Regions({', '.join(map(repr, self._names))})"


def region_table(positions: HostArray, signs: HostArray | int = 1) -> HostArray:
    """The rows for these simplices. Of one that is listed twice, the first counts."""
    first = np.unique(positions, return_index=True)[1]
    return np.column_stack(np.broadcast_arrays(positions, signs))[first].astype(np.int64)


def chosen_simplices(
    part: Any, complex: SimplicialComplex, points: Array, dim: int
) -> dict[int, HostArray]:
    """The tables of a region, by dimension, from any of the ways in which a user gives one."""
    if callable(part):
        part = to_numpy(part(to_numpy(points)[complex.simplices(dim)].mean(axis=1)))
        if part.dtype != bool:
            raise TypeError(f"Expected a function that gives True or False, got {part.dtype}.")
    elif isinstance(part, list | tuple) and part and isinstance(part[0], bool | np.bool_):
        part = np.array(part)
    if is_array(part) and (mask := to_numpy(part)).dtype == bool:
        if mask.shape != (complex.count(dim),):
            raise ValueError(
                f"Expected True or False for each of the {complex.count(dim)} simplices of "
                f"dimension {dim}, got shape {mask.shape}."
            )
        return {dim: region_table(np.flatnonzero(mask))} if mask.any() else {}
    own = part if isinstance(part, SimplicialComplex) else SimplicialComplex(part)
    if own.batch_size is not None:
        raise ValueError(
            "Expected a mask or simplices, got a batch, which numbers its vertices anew. Name the "
            "regions of each member before `batch`."
        )
    tables = {}
    for k in range(own.dim + 1):
        if len(rows := own.simplices(k)[own._coface_counts(k) == 0]):
            tables[k] = region_table(*complex.locate(rows))
    return tables


def inherited_regions(
    tables: RegionTables,
    parent: SimplicialComplex,
    sources: Sequence[HostArray],
    signs: Sequence[HostArray] | None = None,
) -> RegionTables:
    """The regions of a complex whose k-simplices are, or are pieces of, those at `sources[k]`.

    The source -1 is none. `signs[k]` is -1 where a simplex is oriented against its source.
    """
    inherited = {}
    for (name, k), table in tables.items():
        if k < len(sources):
            chain = np.zeros(parent.count(k) + 1, np.int8)
            chain[to_numpy(table)[:, 0]] = to_numpy(table)[:, 1]
            chain = chain[sources[k]] * (1 if signs is None else signs[k])
            if len(positions := np.flatnonzero(chain)):
                inherited[name, k] = np.column_stack([positions, chain[positions]])
    return inherited


def joined_regions(
    tables: Sequence[RegionTables], complexes: Sequence[SimplicialComplex]
) -> RegionTables:
    """The regions of a disjoint union. Those of one name are one, whichever members have it."""
    joined = {}
    for name, k in dict.fromkeys(key for own in tables for key in own):
        starts = starts_of(np.array([complex.count(k) for complex in complexes]))
        joined[name, k] = np.concatenate(
            [
                to_numpy(own[name, k]) + np.array([start, 0])
                for own, start in zip(tables, starts, strict=True)
                if (name, k) in own
            ]
        )
    return joined
