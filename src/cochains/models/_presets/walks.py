"""The default for meshes that are paths: their edges have a direction, which signed sums see."""

import dataclasses

from cochains._geometry.paths import is_walks
from cochains._nn.encoders.forms import FormBlock
from cochains.data import Dataset

from .._options import Options
from .neighbourhood import NeighbourhoodPreset


class WalkPreset(NeighbourhoodPreset):
    kinds = ("meshes",)
    precedence = 1

    @classmethod
    def is_default_for(cls, options: Options, dataset: Dataset) -> bool:
        return is_walks(dataset.meshes.complex)

    def shape_block(self, degree: int, n: int) -> FormBlock:
        block = super().shape_block(degree, n)
        return dataclasses.replace(block, readouts=("sum", "l2")) if degree == 1 else block
