"""What a model sees of a network: each edge's inputs, and the flows that were measured around it.

Every feature is without sign, unless the training data show that the rows' directions mean
something. None holds an edge's own flow while that is hidden.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from cochains._base.arrays import HostArray
from cochains._complex.cell_complex import CellComplex
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains.data import Dataset
from cochains.data._networks import Measurements, measurements

from ..interfaces import Recipe
from ..surroundings import Surroundings

# Measured edges near an edge are sought in this many columns, and averaged over these reaches,
# in units of the usual distance between them.
_NEAREST, _SEARCHED, _REACHES = 32, 8, (0.3, 1.0, 3.0, 10.0)
# In units of the usual flow: how far apart the sizes of like edges are, and the most that one
# faulty sensor can add to a robust mean.
_ALIKE, _OUTLYING = 0.5, 0.4
# So many measurements are needed to outweigh the unit that training had.
_FEW = 10
# Signs that follow a direction or an input by this many standard errors are no accident.
_SIGNIFICANT = 4.0
_MOST_AGAINST = 0.2


class _Survey(NamedTuple):
    """A table with some of its flows known. Flows and sizes are in units of `unit`."""

    table: Measurements
    network: CellComplex
    inputs: HostArray
    sizes: HostArray
    """How large each flow would be, by its inputs alone."""
    unit: float
    known: HostArray
    places: HostArray
    """A number for each edge, which those with equal inputs share."""
    kernels: list[csr_array]
    """For each reach, how much each place counts for each."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Surveyed(Dataset):
    survey: _Survey


@dataclass(frozen=True)
class FlowRecipe(Recipe):
    """A vertex for each edge that is asked for, with the whole network as its `Surroundings`.

    Attributes:
        flow: The column of flows.
        columns: Those of the inputs.
        noise: How far training moves the inputs, so that they do not single out an edge.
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
        fit = dataclasses.replace(self, unit=unit, spreads=tuple(map(_spread, table.inputs.T)))
        design = np.column_stack([fit._squashed(table.inputs)[rows], np.ones(len(rows))])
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
        features = fit._features(survey, survey.known)[0]
        scales = np.maximum(features.std(axis=0), 0.1)
        return dataclasses.replace(fit, standard=_pairs(features.mean(axis=0), scales))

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
        noise = self.noise * rng.standard_normal(survey.inputs.shape, np.float32)
        return self._batch(dataset, survey, visible, noise)

    def _table_of(self, dataset: Dataset) -> Measurements:
        if isinstance(dataset, _Surveyed):
            return dataset.survey.table
        return measurements(dataset.table, self.flow, self.columns)

    def _survey_of(self, dataset: Dataset) -> _Survey:
        if isinstance(dataset, _Surveyed):
            return dataset.survey
        table = self._table_of(dataset)
        return self._survey(table, np.arange(len(table.flows)))

    def _squashed(self, inputs: HostArray) -> HostArray:
        """About standard, with long tails drawn in and the median in place of a blank."""
        medians, spreads = np.reshape(self.spreads, (-1, 2)).T
        return np.asarray(np.arcsinh(np.nan_to_num((inputs - medians) / spreads)).clip(-4, 4))

    def _survey(
        self, table: Measurements, rows: HostArray, earlier: _Survey | None = None
    ) -> _Survey:
        known = np.isin(np.arange(len(table.flows)), rows) & ~np.isnan(table.flows)
        inputs = self._squashed(table.inputs)
        sizes = np.maximum(inputs @ self.slopes[:-1] + self.slopes[-1], 0.02)
        # Another day's flows may all be larger, or in another unit.
        gain = np.abs(table.flows[known]).sum() / (self.unit * sizes[known].sum() or 1) or 1
        unit = self.unit * gain ** (known.sum() / (known.sum() + _FEW))
        network = CellComplex.from_edges(table.ends) if earlier is None else earlier.network
        places, kernels = _neighbourhoods(_positions(table), sizes, known)
        return _Survey(table, network, inputs, sizes, unit, known, places, kernels)

    def _features(self, survey: _Survey, visible: HostArray) -> tuple[HostArray, HostArray]:
        """Those of the edges, with the inputs first; and a guess of each flow from others."""
        flows, sizes = np.where(visible, survey.table.flows / survey.unit, 0), survey.sizes
        excess = visible * ((flows if self.is_directed else np.abs(flows)) - sizes)
        own = np.column_stack([visible, excess, excess.clip(-_OUTLYING, _OUTLYING)])
        totals, near = _summed(own, survey.places, survey.kernels[0].shape[0]), []
        for kernel, reach in zip(survey.kernels, _REACHES, strict=True):
            others = (kernel @ totals)[survey.places] - own
            weight = others[:, :1] + 0.01 * reach
            near.append(np.column_stack([np.log(weight), others[:, 1:] / weight]))
        guess = sizes + near[-2][:, -1]
        surprise = np.arcsinh(4 * visible * (excess + sizes - guess))
        told = np.column_stack([np.ones_like(sizes), sizes, visible, visible * sizes, excess])
        meeting = _meeting(told, survey, self.is_directed)
        rest = np.column_stack([sizes, visible, surprise, np.abs(surprise), *near, *meeting])
        return np.column_stack([survey.inputs, np.arcsinh(rest.astype(np.float32))]), guess

    def _batch(
        self, dataset: Dataset, survey: _Survey, visible: HostArray, noise: HostArray | float
    ) -> Mesh:
        (features, guess), (means, scales) = (
            self._features(survey, visible),
            np.transpose(self.standard),
        )
        features = ((features - means) / scales).clip(-5, 5)
        features[:, : len(self.columns)] += noise
        measured = np.where(visible, survey.table.flows / survey.unit, np.nan)
        arrays = {
            "nodes": _node_features(survey, visible, self.is_directed),
            "edges": features,
            "along": np.column_stack([guess, np.ones_like(guess)]) * self.is_directed,
            "measured": measured,
            "gain": np.array([survey.unit / self.unit]),
        }
        narrowed = {name: array.astype(np.float32) for name, array in arrays.items()}
        meshes = dataset.meshes
        return meshes.with_attachments(
            asked=Cochain(meshes, 0, dataset.rows),
            surroundings=Surroundings(meshes.complex, survey.network, narrowed),
        )


def _spread(column: HostArray) -> tuple[float, float]:
    if not len(values := column[~np.isnan(column)]):
        return 0.0, 1.0
    distances = np.abs(values - (median := np.median(values)))
    return float(median), float(2 * np.median(distances) or distances.max() / 2 or 1)


def _pairs(first: HostArray, second: HostArray) -> tuple[tuple[float, float], ...]:
    return tuple(zip(first.tolist(), second.tolist(), strict=True))


def _summed(values: HostArray, groups: HostArray, count: int) -> HostArray:
    return np.column_stack([np.bincount(groups, column, count) for column in values.T])


def _positions(table: Measurements) -> HostArray:
    """The inputs, each stretched by how little it differs between edges that meet.

    So latitude and longitude decide what is near, if the table has them, and need not be named.
    """
    count = table.ends.max() + 1
    columns = [np.zeros(len(table.ends))]
    for column in table.inputs.T:
        median, spread = _spread(column)
        own = np.arcsinh(np.nan_to_num((column - median) / spread))
        at_nodes = _summed(np.column_stack([own, own**0]).repeat(2, 0), table.ends.ravel(), count)
        steps = own[:, None] - (at_nodes[:, 0] / at_nodes[:, 1])[table.ends]
        columns.append(own * own.std() / (np.mean(steps**2) + 1e-6 * own.var() or 1))
    return np.column_stack(sorted(columns, key=lambda own: -own.std())[:_SEARCHED])


def _neighbourhoods(
    positions: HostArray, sizes: HostArray, known: HostArray
) -> tuple[HostArray, list[csr_array]]:
    """`_Survey.places` and its `kernels`. Equal rows share a place, so their order is no matter."""
    from scipy.spatial import KDTree

    distinct, places = np.unique(np.column_stack([positions, sizes]), axis=0, return_inverse=True)
    places, positions, sizes = places.ravel(), distinct[:, :-1], distinct[:, -1]
    measured = np.unique(places[known] if known.any() else places)
    count = min(_NEAREST, len(measured))
    # A balanced tree can overflow the stack on columns with few distinct values.
    tree = KDTree(positions[measured], balanced_tree=False)
    distances, nearest = tree.query(positions, range(1, count + 1))
    nearest = measured[nearest]
    usual = np.median(distances[measured, 1:5]) if count > 1 else 0
    unlike = ((sizes[nearest] - sizes[:, None]) / _ALIKE) ** 2
    layout, shape = (nearest.ravel(), count * np.arange(len(sizes) + 1)), (len(sizes),) * 2
    exponents = (np.minimum(unlike + distances / (reach * (usual or 1)), 50) for reach in _REACHES)
    return places, [csr_array((np.exp(-own).ravel(), *layout), shape) for own in exponents]


def _meeting(values: HostArray, survey: _Survey, is_directed: bool) -> list[HostArray]:
    """Sums of the values over the other edges at each edge's two ends."""
    sources, targets = survey.table.ends.T
    leaving, entering = (
        _summed(values, end, survey.network.count(0)) for end in (sources, targets)
    )
    behind = entering[sources], leaving[sources] - values
    ahead = leaving[targets], entering[targets] - values
    if is_directed:
        return [*behind, *ahead]
    return [np.minimum(sum(behind), sum(ahead)), np.maximum(sum(behind), sum(ahead))]


def _node_features(survey: _Survey, visible: HostArray, is_directed: bool) -> HostArray:
    own = np.column_stack([np.ones(len(visible)), ~visible])
    leaving, entering = (_summed(own, end, survey.network.count(0)) for end in survey.table.ends.T)
    degrees, unmeasured = (leaving + entering).T
    is_terminal = is_directed & (np.minimum(leaving, entering)[:, 0] == 0)
    return np.column_stack([np.log(degrees) - 1, degrees == 1, np.log1p(unmeasured), is_terminal])
