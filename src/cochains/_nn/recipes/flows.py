"""What a model sees of a network: each edge's inputs, and the flows that were measured around it.

The rows' directions are an input only if the training data show that they mean something.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.cell_complex import CellComplex
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains.data import Dataset
from cochains.data._networks import Measurements, measurements

from ..interfaces import Recipe
from ..surroundings import Surroundings
from ._edges import (
    Survey,
    edge_features,
    neighbourhoods,
    node_features,
    spreads_of,
    squashed,
    twins_of,
)

# So many measurements are needed to outweigh the unit that training had.
_FEW = 10
# Signs that follow a direction or an input by this many standard errors are no accident.
_SIGNIFICANT = 4.0
_MOST_AGAINST = 0.2


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Surveyed(Dataset):
    survey: Survey


@dataclass(frozen=True)
class FlowRecipe(Recipe):
    """A vertex for each edge that is asked for, with the whole network as its `Surroundings`.

    Attributes:
        flow: The column of flows.
        columns: Those of the inputs.
        noise: How far training moves the features, so that they single out no edge.
        is_directed: Whether the signs of flows follow the rows' directions, or an input.
        is_one_way: Whether no flow ran against its row.
        unit: The root mean square of the flows in training.
        spreads: For each input, its median and its usual distance from that.
        slopes: A linear guess of a flow's size from the squashed inputs; the constant is last.
        standard: For each feature, its mean and its standard deviation in training.
    """

    flow: str
    columns: tuple[str, ...] = ()
    noise: float = 0.5
    is_directed: bool = False
    is_one_way: bool = False
    unit: float = 1.0
    spreads: tuple[tuple[float, float], ...] = ()
    slopes: tuple[float, ...] = ()
    standard: tuple[tuple[float, float], ...] = ()

    kind: ClassVar[str] = "networks"
    sees_labels: ClassVar[bool] = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.columns

    def fitted(self, sample: Dataset) -> Self:
        table = measurements(sample.table, self.flow, self.columns)
        flows = table.flows[rows := sample.rows]
        unit = float(np.sqrt(np.mean(flows**2)))
        fit = dataclasses.replace(self, unit=unit, spreads=spreads_of(table.inputs))
        design = np.column_stack([squashed(table.inputs[rows], fit.spreads), np.ones(len(rows))])
        ridge = np.diag([*[3.0] * len(self.columns), 0.0])
        slopes = np.linalg.solve(design.T @ design + ridge, design.T @ np.abs(flows) / unit)
        votes = design * np.sign(flows)[:, None]
        is_biased = np.abs(votes.sum(axis=0)) > _SIGNIFICANT * np.linalg.norm(votes, axis=0)
        is_one_way = bool(flows.min() >= 0)
        fit = dataclasses.replace(
            fit,
            slopes=tuple(slopes.tolist()),
            is_directed=is_one_way or bool(is_biased.any()),
            is_one_way=is_one_way,
        )
        survey = fit._survey(table, rows)
        features = edge_features(survey, survey.known, fit.is_directed)[0]
        scales = np.maximum(features.std(axis=0), 0.1)
        standard = zip(features.mean(axis=0).tolist(), scales.tolist(), strict=True)
        return dataclasses.replace(fit, standard=tuple(standard))

    def check(self, dataset: Dataset) -> None:
        flows = self._table_of(dataset).flows
        against = np.mean(flows[~np.isnan(flows)] < 0)
        if self.is_one_way and against > _MOST_AGAINST:
            raise ValueError(
                f"This model learned that flows run from source to target, but {against:.0%} of "
                f"those in {self.flow!r} are negative. Train on this table."
            )

    def knowing(self, dataset: Dataset, rows: HostArray) -> Dataset:
        fields: dict[str, Any] = vars(dataset).copy()
        earlier = fields.pop("survey", None)
        survey = self._survey(self._table_of(dataset), rows, earlier)
        return _Surveyed(**fields, survey=survey)

    def known_labels(self, dataset: Dataset) -> HostArray:
        flows = self._table_of(dataset).flows
        if isinstance(dataset, _Surveyed):
            flows = np.where(dataset.survey.known, flows, np.nan)
        return np.asarray(flows[dataset.rows, None])

    def known_flows(self, dataset: Dataset) -> tuple[CellComplex, HostArray]:
        """The whole network, and its flows with NaN for those that the model may not see."""
        survey = self._survey_of(dataset)
        return survey.network, np.where(survey.known, survey.table.flows, np.nan)

    def __call__(self, dataset: Dataset) -> Mesh:
        survey = self._survey_of(dataset)
        return self._batch(dataset, survey, survey.known, 0.0)

    def augmented(self, dataset: Dataset, rng: np.random.Generator) -> Mesh:
        """With the flows of these members hidden."""
        survey = self._survey_of(dataset)
        visible = survey.known.copy()
        visible[dataset.rows] = False
        uniform = rng.random((len(visible), len(self.standard)), np.float32)
        noise = (uniform - 0.5) * (self.noise * 12**0.5)
        return self._batch(dataset, survey, visible, noise)

    def _table_of(self, dataset: Dataset) -> Measurements:
        if isinstance(dataset, _Surveyed):
            return dataset.survey.table
        return measurements(dataset.table, self.flow, self.columns)

    def _survey_of(self, dataset: Dataset) -> Survey:
        if isinstance(dataset, _Surveyed):
            return dataset.survey
        table = self._table_of(dataset)
        return self._survey(table, np.arange(len(table.flows)))

    def _survey(
        self, table: Measurements, rows: HostArray, earlier: Survey | None = None
    ) -> Survey:
        known = np.isin(np.arange(len(table.flows)), rows) & ~np.isnan(table.flows)
        inputs = squashed(table.inputs, self.spreads)
        sizes = np.maximum(inputs @ self.slopes[:-1] + self.slopes[-1], 0.02)
        # Another day's flows may all be larger, or in another unit.
        gain = np.abs(table.flows[known]).sum() / (self.unit * sizes[known].sum() or 1) or 1
        unit = self.unit * gain ** (known.sum() / (known.sum() + _FEW))
        network = CellComplex.from_edges(table.ends) if earlier is None else earlier.network
        near = neighbourhoods(table, sizes, known)
        return Survey(table, network, inputs, sizes, unit, known, *near, twins_of(table.ends))

    def _batch(
        self, dataset: Dataset, survey: Survey, visible: HostArray, noise: HostArray | float
    ) -> Mesh:
        features, guesses = edge_features(survey, visible, self.is_directed)
        means, scales = np.array(self.standard, np.float32).T
        arrays = {
            "nodes": node_features(survey, visible, self.is_directed),
            "edges": ((features - means) / scales).clip(-5, 5) + noise,
            "along": np.column_stack([np.ones(len(guesses)), guesses]) * self.is_directed,
            "measured": np.where(visible, survey.table.flows / survey.unit, np.nan),
            "gain": np.array([survey.unit / self.unit]),
        }
        narrowed = {name: array.astype(np.float32) for name, array in arrays.items()}
        meshes = dataset.meshes
        return meshes.with_attachments(
            asked=Cochain(meshes, 0, dataset.rows),
            surroundings=Surroundings(meshes.complex, survey.network, narrowed),
        )
