"""(Δ + mass) u = f for cochains, in a metric that is one number for each cell."""

from typing import Any

import numpy as np

from cochains._base.arrays import Array, as_array, ops
from cochains._base.constants import cast_like, is_exact
from cochains._complex.cell_complex import cells_of
from cochains._complex.cochain import Chain, Cochain, is_sparse, scale_rows
from cochains._complex.complex import require_same_complex
from cochains._complex.mesh import Mesh
from cochains._elements.spaces import ElementSpace, zeros
from cochains._hodge.grams import cochain_grams, scaled_gram, settled
from cochains._hodge.hodge_operator import HodgeOperator, added_term, known_complex
from cochains._hodge.metrics import chosen_metric
from cochains._hodge.reuse import sequence_of
from cochains._hodge.system import Strategy
from cochains._topology.parts import Part

from .mesh_data import foreign_array, is_zero


class CochainProblem:
    """The operator on a complex of either kind, and its data as vectors."""

    def __init__(
        self,
        space: Any,
        k: int,
        strategy: Strategy,
        *,
        boundary: Part,
        mass: Any,
        metric: Any,
        part: str | None,
    ) -> None:
        self._given, self.k = cells_of(space), k
        complex, metric = known_complex(self._given), chosen_metric(space, metric)
        is_geometric = isinstance(metric, str) and metric != "combinatorial"
        points = settled(space.points) if is_geometric else None
        like = foreign_array(space.points if isinstance(space, Mesh) else None, metric, mass)
        self.like = np.zeros(0) if like is None else like
        elements = ElementSpace(complex, k, 1)
        sequence = sequence_of(elements, space, boundary)
        self._is_fixed = ~sequence.outside[k]
        grams, added = cochain_grams(elements, metric, space, points), []
        if not is_zero(mass):
            if (numbers := settled(self._on_cells(mass, "mass"))).ndim > 1:
                raise ValueError(f"Expected one `mass` for each cell, got {tuple(numbers.shape)}.")
            added.append(added_term(scaled_gram(grams[k], numbers), [numbers], "mass"))
        self.operator = HodgeOperator(
            sequence, grams, added, part=part, points=points, strategy=strategy
        )

    def data(self, source: Any, trace: Any, flux: Any) -> tuple[Array, Array | None]:
        """The loads and the fixed values, each with σ's rows above u's."""
        if not is_zero(flux):
            raise ValueError("Expected no `flux` for cochains. Add it to the source, as a Chain.")
        like = foreign_array(self.like, source, trace)
        loads = self._on_cells(source, "source", like)
        if not isinstance(source, Chain):
            loads = self.operator.mass_of_channels(self.k, loads)
        if is_zero(trace):
            return self._stacked(loads), None
        if not self._is_fixed.any():
            raise ValueError("Expected a relative `boundary` on which the `trace` holds, got none.")
        values = self._on_cells(trace, "trace", like)
        # What stands on the other cells may be anything, such as NaN for "not measured".
        own = ops(values).take(values, np.flatnonzero(self._is_fixed))
        padded = ops(own).xp.concat([zeros(1, own), own], axis=0)
        fixed = ops(own).take(padded, np.cumsum(self._is_fixed) * self._is_fixed)
        return self._stacked(loads), self._stacked(fixed)

    def unresolved(self, source: Any, trace: Any, flux: Any, loads: Array) -> float:
        """No share of the data is an error of discretisation."""
        return 0.0

    def result(self, sigma: Array, u: Array) -> Cochain:
        return Cochain._unchecked(self._given, self.k, u)

    def _stacked(self, values: Array) -> Array:
        above = zeros(self.operator.sequence.size(self.k - 1), values)
        return ops(values).xp.concat([above, values], axis=0)

    def _on_cells(self, given: Any, name: str, like: Array | None = None) -> Array:
        """A row of floats for each k-cell, in the library of `like` if there is one."""
        count = self._given.count(self.k)
        if isinstance(given, Cochain | Chain):
            require_same_complex(given.complex, self._given)
            if given.degree != self.k:
                raise ValueError(f"Expected `{name}` of degree {self.k}, got {given.degree}.")
            given = given.values.toarray() if is_sparse(given.values) else given.values
        elif callable(given) or hasattr(given, "keys"):
            raise TypeError(
                f"Expected `{name}` as a cochain or a number for each cell, got "
                f"{type(given).__name__}. Forms and regions need a mesh in its own metric."
            )
        values = as_array(0.0 if given is None else given, f"`{name}`")
        values = (
            cast_like(values, np.zeros(0)) if is_exact(values) else ops(values).floating(values)
        )
        if not values.ndim:
            values = scale_rows(ops(values).xp.broadcast_to(values, (count,)), np.ones(count))
        if values.shape[0] != count:
            raise ValueError(
                f"Expected `{name}` to have a row for each of the {count} cells of dimension "
                f"{self.k}, got shape {tuple(values.shape)}."
            )
        return values if like is None else cast_like(values, like)
