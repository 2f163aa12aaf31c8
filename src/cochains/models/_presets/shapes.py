"""A label for each surface, from heat flow and products of 1-forms in invariant coordinates."""

import dataclasses
from typing import ClassVar

import numpy as np

from cochains._base.limits import MAX_MODE_ENTRIES
from cochains._complex.mesh import Mesh
from cochains._nn.encoders.heat import INVARIANCES, HeatEncoder
from cochains._nn.heads.members import MemberHead
from cochains._nn.network import Network
from cochains._nn.outputs import Outputs
from cochains._nn.recipes.surfaces import Surfaces, are_surfaces, not_surfaces, triangle_counts
from cochains._topology.welding import weld
from cochains.data import Dataset, Targets
from cochains.data._part_targets import part_labels

from .._inputs import spread
from .._options import Options
from .._preset import Preset, Schedule

_WHITENED_MEMBERS = 100
# Among so many surfaces, another kind of mesh is a mistake to name, not a reason for another model.
_MOSTLY = 0.9


class ShapesPreset(Preset):
    kinds = ("meshes",)
    surfaces: ClassVar[Surfaces] = Surfaces(modes=33, least_triangles=300)
    encoder: ClassVar[HeatEncoder] = HeatEncoder(
        invariance="similarity",
        modes=surfaces.modes,
        times=tuple(np.geomspace(1e-2, 0.5, 10).round(5).tolist()),
        channels=64,
        depth=1,
        pairs=16,
        wedges=4,
        degree=None,
        jitter=0.1,
        warp=0.1,
    )

    def __init__(self, options: Options, dataset: Dataset, targets: Targets) -> None:
        super().__init__(options, dataset, targets)
        self.recipe().check(dataset)
        if options.readout is not None or options.rank is not None:
            raise ValueError("A model of shapes or parts has no `readout` or `rank`. Leave it out.")

    @classmethod
    def is_default_for(cls, options: Options, dataset: Dataset) -> bool:
        if options.invariance not in (None, "none"):
            return True
        # Other meshes, and the options of plain forms, have a model that ignores nothing.
        is_ours = (options.readout, options.rank) == (None, None)
        return is_ours and bool(are_surfaces(dataset.meshes).mean() >= _MOSTLY)

    @classmethod
    def for_packing(cls, dataset: Dataset) -> Dataset:
        largest = np.bincount(dataset.meshes.complex.owners(0)).max()
        is_ours = bool(part_labels(dataset)) == (cls.encoder.degree is not None)
        if not is_ours or not_surfaces(dataset) or largest * cls.encoder.modes > MAX_MODE_ENTRIES:
            return dataset
        # Subdivided meshes are not the user's own, so those are not stored.
        is_coarse = (
            triangle_counts(weld(dataset.meshes).meshes).min() < cls.surfaces.least_triangles
        )
        return dataset if is_coarse else cls.surfaces.prepared(dataset)

    @property
    def invariances(self) -> tuple[str, ...]:
        # A value, such as a volume, tends to depend on the size, and a class does not.
        default = "rigid" if self.targets.task == "regression" else "similarity"
        return (default, *(other for other in INVARIANCES if other != default))

    def recipe(self) -> Surfaces:
        # Bending makes creases, and their heat is a 2-form.
        has_none = self.invariance == "intrinsic" or self.options.degree in (0, 1)
        return dataclasses.replace(self.surfaces, creases=0) if has_none else self.surfaces

    def fitted_encoder(self, sample: Mesh, degree: int | None) -> HeatEncoder:
        """The encoder with the options, whose `degree` is here the highest that forms may have."""
        top = self.checked_degree(sample)
        encoder = dataclasses.replace(
            self.overridden(self.encoder, "channels"),
            invariance=self.invariance,
            degree=degree,
            creases=self.recipe().creases > 0,
            pairs=0 if top == 0 else self.encoder.pairs,
            wedges=0 if top in (0, 1) or self.invariance == "intrinsic" else self.encoder.wedges,
        )
        return encoder.fitted(sample[spread(np.arange(len(sample)), _WHITENED_MEMBERS)])

    def network(self, sample: Mesh, outputs: Outputs) -> Network:
        head = MemberHead((), outputs.width, smoothing=0.1)
        return Network(self.fitted_encoder(sample, None), head)

    def schedule(self, members: int) -> Schedule:
        passes = -(-200 // members)
        settings = {"weight_decay": 0.05, "warmup": 0.05, "clip": 1.0, "refit": 0.25}
        return Schedule(12, None, 16, 8e-3, passes=passes, anneal=True, **settings)
