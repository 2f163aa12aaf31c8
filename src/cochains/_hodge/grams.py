"""Inner products as a solver needs them: a sparse matrix on the host, and a product anywhere."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._complex.cochain import scale_rows
from cochains._complex.curved import require_straight
from cochains._complex.mesh import Mesh
from cochains._elements.sampling import curving, weightings
from cochains._elements.simplex_group import SimplexGroup
from cochains._elements.spaces import ElementSpace, Weighting
from cochains._geometry.stars import DUALS, star_diagonal

from .metrics import diagonal, inner_product, require_positive
from .reuse import groups_at


class Gram(NamedTuple):
    """A symmetric matrix M that depends on some arrays."""

    arrays: Sequence[Array]
    assemble: Callable[..., csr_array]
    """M, from those arrays in NumPy. It outlives a trace, so it holds no traced array."""
    times: Callable[[Array], Array]
    """M x in the library of x, with gradients in x and in the arrays."""

    @property
    def is_complex(self) -> bool:
        return any(map(is_complex, self.arrays))


def is_complex(array: Array) -> bool:
    return bool(ops(array).xp.isdtype(array.dtype, "complex floating"))


def is_constant(array: Array) -> bool:
    """Whether the values are known now, and no derivative in them is wanted."""
    return ops(array).is_concrete(array) and not ops(array).tracks_gradient(array)


def settled(array: Array) -> Array:
    """A constant as a copy on the host in double precision, and any other array as it is."""
    if not is_constant(array := ops(array).floating(array)):
        return array
    return np.array(to_numpy(array), complex if is_complex(array) else float)


def element_gram(
    space: ElementSpace, groups: Sequence[SimplexGroup], factors: Sequence[Weighting] = ()
) -> Gram:
    """∫ ⟨φ_i, φ_j⟩ over groups that share `settled` points, with a weighting for each or none."""
    points, blanks = groups[0].points, groups
    factors = [
        w if w.products is None else w._replace(products=settled(w.products)) for w in factors
    ]
    if moves := not isinstance(points, np.ndarray):
        blanks = [group.with_points(None) for group in groups]
        # The geometry belongs to the trace that made the points, and not to one inside that.
        for group in (group for group in groups if group.dim >= space.degree):
            group.products(space.degree)
    layout = [(w.weight is not None, w.products is not None, w.exact_to) for w in factors]

    def assemble(points: HostArray, *arrays: HostArray) -> csr_array:
        rest = iter(arrays)
        own = [
            Weighting(next(rest) if has_weight else None, next(rest) if varies else None, exact_to)
            for has_weight, varies, exact_to in layout
        ]
        return space.mass_on(
            [group.with_points(points) if moves else group for group in blanks], own
        )

    arrays = [array for weighting in factors for array in weighting[:2] if array is not None]
    times = functools.partial(space.times_mass_on, groups, weightings=factors)
    return Gram([points, *arrays], assemble, times)


def cochain_grams(
    space: ElementSpace, metric: Any, mesh: Any, points: Array | None
) -> dict[int, Gram]:
    """Those of degree k − 1 to k + 1, for a `chosen_metric` and the mesh's `settled` points."""
    complex, k = space.complex, space.degree
    degrees = range(max(k - 1, 0), min(k + 1, complex.dim) + 1)
    if metric == "whitney":
        groups, mesh = groups_at(space, points), mesh.with_points(points)
        own = {j: weightings(mesh, None, groups, j, 2 + curving(mesh)) for j in degrees}
        return {j: element_gram(space.of_degree(j), groups, own[j]) for j in degrees}
    if is_dual := isinstance(metric, str) and metric in DUALS:
        require_straight(mesh, "dual cells")

    def of_dual_cells(j: int) -> Gram:
        def assemble(points: HostArray) -> csr_array:
            # On a surface, negative cotangent weights still add up to a Dirichlet energy.
            is_definite = j <= k or complex.dim > 2
            return inner_product(Mesh._unchecked(complex, points), j, metric, definite=is_definite)

        return Gram(
            [points], assemble, lambda x: scale_rows(x, star_diagonal(complex, points, j, metric))
        )

    def of_numbers(j: int) -> Gram:
        def assemble(numbers: HostArray) -> csr_array:
            require_positive(numbers, j)
            return diagonal(numbers)

        given = None if isinstance(metric, str) else metric[j]
        numbers = np.ones(complex.count(j)) if given is None else settled(given)
        return Gram([numbers], assemble, lambda x: scale_rows(x, numbers))

    return {j: of_dual_cells(j) if is_dual else of_numbers(j) for j in degrees}


def scaled_gram(gram: Gram, factors: Array) -> Gram:
    """A diagonal inner product times one `settled` number for each cell."""
    own = gram.assemble
    return Gram(
        [factors, *gram.arrays],
        lambda factors, *arrays: diagonal(factors * own(*arrays).diagonal()),
        lambda x: scale_rows(gram.times(x), factors),
    )
