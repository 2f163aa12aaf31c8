"""What the members of a batch share, when they are the edges of one network."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from cochains._base.arrays import Array
from cochains._complex.attachments import Attachment, moved
from cochains._complex.cell_complex import CellComplex
from cochains._complex.complex import SimplicialComplex


@dataclass(frozen=True, eq=False)
class Surroundings(Attachment):
    """It stays whole when the batch is cut or padded.

    Attributes:
        members: The complex of the batch.
        network: It stays on the host and is never traced, as a solver needs it.
        arrays: They move with the batch.
    """

    members: SimplicialComplex
    network: CellComplex
    arrays: Mapping[str, Array]

    @property
    def complex(self) -> SimplicialComplex:
        return self.members

    def _tables(self) -> Sequence[tuple[Array, int | None]]:
        return ()

    def _rebuilt(self, complex: SimplicialComplex, arrays: Sequence[Array]) -> Self:
        return replace(self, members=complex)

    def _moved(
        self, complex: SimplicialComplex, convert: Callable[[Array], Array], like: Array
    ) -> Self:
        arrays = {name: moved(array, convert, like) for name, array in self.arrays.items()}
        return replace(self, members=complex, arrays=arrays)
