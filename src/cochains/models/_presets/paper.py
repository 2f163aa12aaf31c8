"""The model of Maggs, Hacker and Rieck (ICLR 2024), on the data as it is given."""

from cochains._complex.mesh import Mesh
from cochains._nn.encoders.forms import FormBlock, FormEncoder
from cochains._nn.heads.members import MemberHead
from cochains._nn.interfaces import Recipe
from cochains._nn.network import Network
from cochains._nn.outputs import Outputs
from cochains._nn.recipes.given import Given

from .._preset import Preset, Schedule
from .neighbourhood import LARGE_DATA


class PaperPreset(Preset):
    kinds = ("molecules", "graphs", "meshes", "paths")

    def recipe(self) -> Recipe:
        return Given(self.dataset.kind)

    def network(self, sample: Mesh, outputs: Outputs) -> Network:
        degree = self.checked_degree(sample)
        block = FormBlock(1 if degree is None else degree, 10, (64, 32), ("squared_l2",), 5)
        encoder = FormEncoder(sample.ambient_dim, self.with_options([block]))
        return Network(encoder, MemberHead((64, 32), outputs.width))

    def schedule(self, members: int) -> Schedule:
        return Schedule(100, 40, 256 if members >= LARGE_DATA else 32, 1e-3)
