"""The smooth Euler characteristic transform under a perceptron."""

from cochains._complex.mesh import Mesh
from cochains._nn.encoders.ect import EctEncoder
from cochains._nn.heads.members import MemberHead
from cochains._nn.network import Network
from cochains._nn.outputs import Outputs

from .neighbourhood import NeighbourhoodPreset
from .paper import PaperPreset


class EctPreset(PaperPreset):
    schedule = NeighbourhoodPreset.schedule

    def network(self, sample: Mesh, outputs: Outputs) -> Network:
        encoder = EctEncoder(sample.ambient_dim, learn_directions=not self.options.fixed_directions)
        return Network(encoder, MemberHead((64,), outputs.width, dropout=0.2))
