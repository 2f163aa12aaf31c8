"""The probability measure μᵥ of every vertex, as the rows of a sparse matrix."""

import numbers
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, as_array, to_numpy
from cochains._graphs import Graph, is_frame

_Masses: TypeAlias = Mapping[Hashable, float]
Measures: TypeAlias = Array | Mapping[Hashable, _Masses] | Callable[[Hashable], _Masses]


def checked_idleness(idleness: Any) -> float:
    if isinstance(idleness, bool) or not isinstance(idleness, numbers.Real):
        raise TypeError(f"Expected idleness to be a number from 0 to 1, got {idleness!r}.")
    if not 0 <= float(idleness) <= 1:
        raise ValueError(f"Expected idleness from 0 to 1, a probability; got {idleness}.")
    return float(idleness)


def measure_matrix(graph: Graph, idleness: float, measures: Any) -> scipy.sparse.csr_array:
    """The user's measures, checked; or else the steps of the lazy random walk."""
    shape = graph.order, graph.order
    if measures is None:
        starts, neighbours, _ = graph.adjacency
        masses = np.repeat((1 - idleness) / np.maximum(graph.degrees, 1), graph.degrees)
        moving = scipy.sparse.csr_array((masses, neighbours, starts), shape=shape)
        staying = scipy.sparse.diags_array(np.where(graph.degrees, idleness, 1.0), shape=shape)
        return scipy.sparse.csr_array(moving + staying)
    if is_frame(measures) and set(measures.index) == set(measures.columns) == set(graph.names):
        measures = measures.to_dict("index")
    elif is_frame(measures):
        measures = measures.to_numpy()
    if callable(measures) or isinstance(measures, Mapping):
        measures = _tabulate(graph, measures.get if isinstance(measures, Mapping) else measures)
    elif not scipy.sparse.issparse(measures):
        measures = to_numpy(as_array(measures, "measures")).astype(np.float64)
    if measures.shape != shape:
        raise ValueError(
            f"Expected measures of shape {shape}, one row for each vertex, got {measures.shape}."
        )
    return _probabilities(graph, scipy.sparse.csr_array(measures, dtype=np.float64, copy=True))


def _tabulate(graph: Graph, measure_of: Any) -> scipy.sparse.csr_array:
    rows = [measure_of(name) for name in graph.names]
    for name, row in zip(graph.names, rows, strict=True):
        if not isinstance(row, Mapping):
            raise TypeError(
                f"Expected the measure of {name!r} as a dictionary from vertices to masses, got "
                f"{type(row).__name__}."
            )
    masses = np.array([mass for row in rows for mass in row.values()], np.float64)
    places = graph.find(name for row in rows for name in row)
    starts = np.cumsum([0, *map(len, rows)])
    return scipy.sparse.csr_array((masses, places, starts), shape=(graph.order, graph.order))


def _probabilities(graph: Graph, matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    owners = np.repeat(np.arange(graph.order), np.diff(matrix.indptr))
    totals = np.bincount(owners, matrix.data, graph.order)
    # The tolerance admits masses that were normalised in float32.
    unnormalised = np.flatnonzero(~(abs(totals - 1) <= 1e-5))
    astray = graph.components[owners] != graph.components[matrix.indices]
    for culprits, fault in (
        (owners[matrix.data < 0], "has a negative mass"),
        (unnormalised, "does not sum to 1. Divide it by its total"),
        (owners[astray], "has mass in another component, which no path reaches"),
    ):
        if len(culprits):
            name = graph.names[culprits[0]]
            raise ValueError(f"Expected probability measures, but that of {name!r} {fault}.")
    matrix.data /= totals[owners]
    return matrix
