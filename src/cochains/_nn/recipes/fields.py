"""Another recipe of surfaces, with further numbers on their simplices attached."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains.data import Dataset
from cochains.data._inputs import input_fields

from ..interfaces import Recipe
from .inputs import WithInputs


@dataclass(frozen=True)
class WithFields(WithInputs):
    """The fields `names`, standardised, as the attachments `inputs0`, `inputs1` or `inputs2`.

    Attributes:
        degrees: The simplices that get them. A field on others is averaged onto these.
    """

    degrees: tuple[int, ...] = (2,)

    @classmethod
    def around(cls, inner: Recipe, names: tuple[str, ...], train: Dataset) -> Self:
        fields = [values for _, values in input_fields(train, names)]
        scale = (float(values.std()) if np.ptp(values) else 1.0 for values in fields)
        return cls(inner, names, tuple(float(values.mean()) for values in fields), tuple(scale))

    def _extended(self, meshes: Mesh, dataset: Dataset) -> Mesh:
        def on(k: int) -> HostArray:
            columns = [
                values if own == k else readout(Cochain(meshes, own, values), "mean", onto=k)
                for own, values in standardised
            ]
            return np.column_stack(columns).astype(np.float32)

        fields = zip(input_fields(dataset, self.names), self.centre, self.scale, strict=True)
        standardised = [(k, (values - centre) / scale) for (k, values), centre, scale in fields]
        attached = {f"inputs{k}": Cochain(meshes, k, on(k)) for k in self.degrees}
        return meshes.with_attachments(**attached)
