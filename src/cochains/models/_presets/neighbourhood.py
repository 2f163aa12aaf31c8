"""Forms of every degree on what lies near each vertex: for molecules, graphs and meshes."""

import math
from typing import ClassVar

from cochains._complex.mesh import Mesh
from cochains._nn.encoders.forms import FormBlock, FormEncoder
from cochains._nn.heads.members import MemberHead
from cochains._nn.interfaces import Recipe
from cochains._nn.network import Network
from cochains._nn.outputs import Outputs
from cochains._nn.recipes.neighbourhood import Neighbourhood
from cochains.data import Dataset

from .._options import Options
from .._preset import Preset, Schedule

LARGE_DATA = 10_000
# Beyond this many components, a form is given a low rank instead.
_MOST_COMPONENTS = 16


class NeighbourhoodPreset(Preset):
    kinds: ClassVar[tuple[str, ...]] = ("molecules", "graphs", "meshes")
    precedence = 0

    @classmethod
    def is_default_for(cls, options: Options, dataset: Dataset) -> bool:
        return True

    def recipe(self) -> Recipe:
        return Neighbourhood(self.dataset.kind)

    def network(self, sample: Mesh, outputs: Outputs) -> Network:
        n, degree = sample.ambient_dim, self.checked_degree(sample)
        degrees = range(min(max(sample.complex.dim, 0), n, 3) + 1) if degree is None else [degree]
        if self.dataset.kind == "meshes":
            blocks = self.with_options(self.shape_block(degree, n) for degree in degrees)
            return Network(FormEncoder(n, blocks), MemberHead((64,), outputs.width, 0.1))
        blocks = self.with_options(_graph_block(degree, n) for degree in degrees)
        # Regression validates better with fewer coordinates hidden, and more features.
        coordinates, features = (0.05, 0.5) if outputs.task == "regression" else (0.2, 0.3)
        head = MemberHead((32,), outputs.width, features)
        return Network(FormEncoder(n, blocks, coordinates), head)

    def shape_block(self, degree: int, n: int) -> FormBlock:
        # Means, and integrals over faces, change little when a shape is meshed more finely.
        readouts = {0: ("mean", "max"), 1: ("l2",)}.get(degree, ("sum", "l1"))
        rank = _MOST_COMPONENTS if math.comb(n, degree) > _MOST_COMPONENTS else None
        return FormBlock(degree, 32, (64, 32), readouts, exact_to=2 if degree else None, rank=rank)

    def schedule(self, members: int) -> Schedule:
        if members >= LARGE_DATA:
            return Schedule(40, 10, 128, 4e-3, 0.1, averaging=0.01, majority_ratio=4)
        return Schedule(80, 20, 64 if members > 500 else 32, 3e-3, 0.1, averaging=0.02)


def _graph_block(degree: int, n: int) -> FormBlock:
    if degree == 0:
        # Narrower where there are many coordinates, to stay a small model.
        width = min(128, max(32, 15_000 // n))
        return FormBlock(0, 128, (width,), ("sum", "max"), exact_to=None)
    # A file's order of atoms orients bonds and rings, so their readout must ignore orientation.
    return FormBlock(degree, 32, (32,), ("l1",), exact_to=1, rank=2)
