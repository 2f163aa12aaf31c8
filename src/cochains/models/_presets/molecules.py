"""Forms on the bonds, angles, rings and stereocentres of molecules."""

import math

import numpy as np

from cochains._complex.mesh import Mesh
from cochains._nn.encoders.bonds import BondEncoder
from cochains._nn.heads.members import MemberHead
from cochains._nn.network import Network
from cochains._nn.outputs import Outputs
from cochains._nn.recipes.bonds import Bonds
from cochains.data import Dataset, Targets

from .._options import Options
from .._preset import Preset, Schedule
from .neighbourhood import LARGE_DATA

# Centres come twice, since some differ only by the other centres that their neighbours lead to.
_LAYERS = (("bonds", "angles"), ("bonds", "rings", "sides", "centres"), ("bonds",), ("centres",))
# With fewer training rows, the validation rows are too few to choose an epoch by.
_ENOUGH_TO_CHOOSE = 2000


class MoleculesPreset(Preset):
    kinds = ("molecules",)

    def __init__(self, options: Options, dataset: Dataset, targets: Targets) -> None:
        super().__init__(options, dataset, targets)
        self.recipe().check(dataset)
        if not _takes(options):
            raise ValueError(
                "The preset molecules takes no `readout` or `rank`, and as `degree` only 0. Leave "
                'it out, or pass `preset="neighbourhood"`.'
            )

    @classmethod
    def is_default_for(cls, options: Options, dataset: Dataset) -> bool:
        return _takes(options) and dataset.rings is None and not dataset.embedded

    def recipe(self) -> Bonds:
        return Bonds()

    def network(self, sample: Mesh, outputs: Outputs) -> Network:
        is_regression = outputs.task == "regression"
        is_large = len(sample) >= _ENOUGH_TO_CHOOSE
        # Values validate better with wider layers, and classes with more of the direct 0-forms.
        encoder = BondEncoder(
            sample.ambient_dim,
            Bonds.own_dim,
            direct=(96, 64) if is_regression else (128, 128),
            layers=((), ()) if self.options.degree == 0 else _LAYERS,
            channels=self.options.channels or (48 if is_regression else 32),
            higher=12,
            functions=64 if is_regression else 32,
            readouts=("sum", "max") if is_regression else ("sum", "max", "mean"),
            dropout=(0.05, 0.1) if is_regression else (0.05 if is_large else 0.1, 0.2),
        )
        return Network(encoder, MemberHead((32,), outputs.width, 0.3))

    def schedule(self, members: int) -> Schedule:
        examples = 36_000 if self.targets.task == "regression" else 25_000
        epochs = int(np.clip(examples // members, np.clip(1_500_000 // members, 8, 25), 60))
        # The rate anneals over all epochs, the user's too, so stopping early would waste them.
        patience = (self.options.epochs or epochs) if members >= _ENOUGH_TO_CHOOSE else None
        size, ratio = 32 if patience is None else 64, 4 if members >= LARGE_DATA else math.inf
        return Schedule(
            epochs, patience, size, 4e-3, 0.1, 0.02, ratio, anneal=True, warmup=0.05, clip=1.0
        )


def _takes(options: Options) -> bool:
    return not options.degree and options.readout is None and options.rank is None
