"""Filtration curves as a scikit-learn transformer."""

from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray
from cochains._base.checks import integer, one_of
from cochains._base.limits import refuse_above
from cochains._base.optional import require
from cochains._base.public import publish
from cochains._complex.rows import starts_of

from ._edge_filtration import EdgeFiltration, EdgeOrder, Graphs, edge_filtrations
from ._persistence import MAX_FEATURE_ENTRIES

_base = require("sklearn.base", extra="sklearn")


class FiltrationCurves(_base.TransformerMixin, _base.BaseEstimator):  # type: ignore[misc, name-defined]
    """A descriptor of G_t at each threshold t (O'Bray, Rieck and Borgwardt 2021).

    `fit` and `transform` take graphs as `edge_filtrations` does, or its result. `transform` gives
    shape `(graphs, curves · thresholds)`, curve after curve.

    Args:
        descriptor: `"labels"` counts the vertices of each label that have an edge yet, and
            ignores labels that `fit` did not see. `"components"` counts connected components,
            a vertex without an edge yet being one.
        thresholds: The most thresholds to use. They are quantiles of the times at which the
            training curves change; None keeps every such time.
        by: What orders the edges; see `edge_filtrations`.
        labels: The NetworkX node attribute with the labels.
        idleness: Of Ollivier–Ricci curvature.

    Attributes:
        thresholds_: The thresholds, ascending.
        curves_: The label that each curve counts, or `["components"]`.

    Example:
        >>> from cochains.filtrations import FiltrationCurves
        >>> path = [(0, 1), (1, 2), (2, 3)]
        >>> FiltrationCurves("components", by="forman").fit_transform([path]).tolist()
        [[3.0, 1.0]]
    """

    def __init__(
        self,
        descriptor: str = "labels",
        *,
        thresholds: int | None = 256,
        by: EdgeOrder = "ollivier_ricci",
        labels: str | None = None,
        idleness: float = 0.5,
    ) -> None:
        self.descriptor = descriptor
        self.thresholds = thresholds
        self.by = by
        self.labels = labels
        self.idleness = idleness

    def fit(self, X: Graphs, y: object = None) -> Self:
        """Take the thresholds and the labels from these graphs."""
        self._fit(self._steps(X))
        return self

    def transform(self, X: Graphs) -> HostArray:
        """The curves of these graphs at the fitted thresholds."""
        require("sklearn.utils.validation", extra="sklearn").check_is_fitted(self)
        return self._sample(self._steps(X))

    def fit_transform(self, X: Graphs, y: object = None) -> HostArray:
        """Both, filtering the graphs once."""
        steps = self._steps(X)
        self._fit(steps)
        return self._sample(steps)

    def get_feature_names_out(self, input_features: object = None) -> HostArray:
        """`curve@threshold` for each column."""
        names = [f"{curve}@{time}" for curve in self.curves_ for time in self.thresholds_]
        return np.array(names, object)

    def _steps(self, graphs: Any) -> "_Steps":
        descriptor = one_of(self.descriptor, "descriptor", _DESCRIPTORS)
        members = edge_filtrations(graphs, by=self.by, labels=self.labels, idleness=self.idleness)
        if not members:
            raise ValueError("Expected at least one graph, got none.")
        orders = np.array([len(member.labels) for member in members])
        shifts = np.repeat(starts_of(orders), [len(member.edges) for member in members])
        union = EdgeFiltration(
            np.concatenate([member.edges for member in members]) + shifts[:, None],
            np.concatenate([member.values for member in members]),
            np.concatenate([member.labels for member in members]),
        )
        owners = np.repeat(np.arange(len(members)), orders)
        return _Steps(len(members), *_DESCRIPTORS[descriptor](union, owners))

    def _fit(self, steps: "_Steps") -> None:
        times = steps.times[np.isfinite(steps.times)]
        if not len(times):
            raise ValueError("Expected an edge in some graph, to take thresholds from; got none.")
        self.thresholds_ = np.unique(times)
        most = None if self.thresholds is None else integer(self.thresholds, "thresholds", 1)
        if most is not None and len(self.thresholds_) > most:
            levels = np.arange(1, most + 1) / most
            self.thresholds_ = np.unique(np.quantile(times, levels, method="inverted_cdf"))
        self.curves_ = sorted(set(steps.curves), key=lambda name: (isinstance(name, str), name))

    def _sample(self, steps: "_Steps") -> HostArray:
        shape = steps.graphs, len(self.curves_), len(self.thresholds_)
        remedy = "Use fewer thresholds, or transform fewer graphs at a time."
        refuse_above(MAX_FEATURE_ENTRIES, np.prod(shape, dtype=float), "curve values", remedy)
        number = {name: place for place, name in enumerate(self.curves_)}
        curves = np.array([number.get(name, -1) for name in steps.curves], np.int64)
        slots = self.thresholds_.searchsorted(steps.times)
        seen = (curves >= 0) & (slots < shape[2])
        changes = np.zeros(shape)
        np.add.at(changes, (steps.owners[seen], curves[seen], slots[seen]), steps.heights[seen])
        return np.cumsum(changes, axis=2, out=changes).reshape(steps.graphs, -1)


class _Steps(NamedTuple):
    """Every step of every curve: its graph, the name of its curve, its time and its height."""

    graphs: int
    owners: HostArray
    curves: list[Any]
    times: HostArray
    heights: HostArray


_Columns = tuple[HostArray, list[Any], HostArray, HostArray]


def _label_steps(union: EdgeFiltration, owners: HostArray) -> _Columns:
    entry = np.full(len(owners), np.inf)
    np.minimum.at(entry, union.edges.ravel(), np.repeat(union.values, 2))
    return owners, union.labels.tolist(), entry, np.ones(len(owners))


def _component_steps(union: EdgeFiltration, owners: HostArray) -> _Columns:
    """Each vertex starts as a component, and each edge of a minimum spanning forest ends one."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    # Ranks from 1 stand in for the values, since SciPy takes a weight of zero for no edge.
    distinct, ranks = np.unique(union.values, return_inverse=True)
    ends = union.edges.astype(np.int32)
    matrix = scipy.sparse.csr_array((ranks + 1.0, (ends[:, 0], ends[:, 1])), (len(owners),) * 2)
    forest = minimum_spanning_tree(matrix).tocoo()
    times = np.append(np.full(len(owners), -np.inf), distinct[forest.data.astype(np.int64) - 1])
    heights = np.repeat([1.0, -1.0], [len(owners), forest.nnz])
    return np.append(owners, owners[forest.row]), ["components"] * len(times), times, heights


_DESCRIPTORS = {"labels": _label_steps, "components": _component_steps}


publish("cochains.filtrations", FiltrationCurves)
