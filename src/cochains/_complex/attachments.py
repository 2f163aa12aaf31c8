"""What rides along with a mesh: it is selected, joined, padded and moved as the mesh is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from cochains._base.arrays import Array, HostArray, common_ops, ops

from .complex import SimplicialComplex
from .members import Selection, member_numbers, select_members


class Attachment(ABC):
    """Arrays that each have a row for every simplex of one dimension, or for every member."""

    __slots__ = ()

    @property
    @abstractmethod
    def complex(self) -> SimplicialComplex: ...

    @abstractmethod
    def _tables(self) -> Sequence[tuple[Array, int | None]]:
        """Each array with the dimension of its simplices, or with None if its rows are members."""

    @abstractmethod
    def _rebuilt(self, complex: SimplicialComplex, arrays: Sequence[Array]) -> Self:
        """The same kind of thing on another complex, with these in place of its arrays."""

    def __len__(self) -> int:
        members = getattr(self.complex, "batch_size", None)
        if members is None:
            name = type(self).__name__
            raise TypeError(f"Expected a batch, got a single {name}. Make one with `batch`.")
        return int(members)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, members: Selection) -> Self:
        """That of `meshes[members]`."""
        numbers = member_numbers(members, len(self))
        complex, sources = select_members(self.complex, numbers)
        return self._selected(complex, numbers, sources)

    def _mapped(
        self, complex: SimplicialComplex, change: Callable[[Array, int | None], Array]
    ) -> Self:
        return self._rebuilt(complex, [change(*table) for table in self._tables()])

    def _moved(
        self, complex: SimplicialComplex, convert: Callable[[Array], Array], like: Array
    ) -> Self:
        """With the arrays in another library, and real numbers in the precision of `like`."""
        return self._mapped(complex, lambda table, _: moved(table, convert, like))

    def _selected(
        self, complex: SimplicialComplex, numbers: HostArray, sources: Sequence[HostArray]
    ) -> Self:
        """That of the members `numbers`, for which `select_members` gave the other two."""
        rows = dict([(None, np.atleast_1d(numbers)), *enumerate(sources)])
        none = np.zeros(0, np.int64)
        return self._mapped(complex, lambda table, k: ops(table).take(table, rows.get(k, none)))

    def _joined(self, complex: SimplicialComplex, parts: Sequence[Self]) -> Self:
        """The parts, of which this is the first, on the disjoint union of their complexes."""
        layouts = [
            (type(part).__name__, [(k, tuple(table.shape[1:])) for table, k in part._tables()])
            for part in parts
        ]
        for layout in layouts:
            if layout != layouts[0]:
                raise ValueError(
                    "Expected the same degree and channels in every member of a batch, got "
                    f"{layouts[0]} and {layout}."
                )
        columns = zip(*([table for table, _ in part._tables()] for part in parts), strict=True)
        return self._rebuilt(complex, [_stacked(tables) for tables in columns])


def moved(table: Array, convert: Callable[[Array], Array], like: Array) -> Array:
    table = convert(table)
    is_real = ops(table).xp.isdtype(table.dtype, "real floating")
    return ops(like).cast(table, like) if is_real else table


def _stacked(tables: Sequence[Array]) -> Array:
    for table in tables:
        library = common_ops(tables[0], table, "the values of all members")
    return library.xp.concat(tables, axis=0)
