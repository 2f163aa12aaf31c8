"""The spaces P⁻ᵣΛᵏ on a complex: their unknowns, d, and their inner products."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import integer
from cochains._base.constants import in_one_library
from cochains._base.limits import MAX_CLOSURE_ENTRIES, refuse_above
from cochains._complex.cochain import scale_rows
from cochains._complex.complex import SimplicialComplex
from cochains._complex.incidence import orientations, spread_to_faces, sum_over_faces
from cochains._forms.quadrature import quadrature_rule, rule_arrays

from .reference import BUBBLE, EXACT, basis_at_nodes, basis_size, blocks, faces_of
from .simplex_group import SimplexGroup

MAX_ORDER = 12
MAX_BASIS_SIZE = 2_000
_CACHED_NUMBERS = 2**16


class Weighting(NamedTuple):
    """How an inner product on a group of simplices differs from the Euclidean one."""

    weight: Array | None = None
    """A function, `(nodes, m)` or `(1, m)` if it is constant on each simplex."""
    products: Array | None = None
    """In place of `SimplexGroup.products`, `(nodes or 1, C, C, m)`."""
    exact_to: int = 0
    """The rule at whose nodes both are given."""

    def factors(self, group: SimplexGroup, k: int, span: slice = slice(None)) -> Array:
        """The weight times the products, for the part `group` that lies at `span` in the whole."""
        products = group.products(k) if self.products is None else self.products[..., span]
        if self.weight is None:
            return products
        weight, products = in_one_library(self.weight[:, None, None, span], products)
        return weight * products

    def rule(self, order: int) -> tuple[int, bool]:
        """The exactness that the inner product needs, and whether each node has its own factors."""
        varies = any(own is not None and own.shape[0] > 1 for own in self[:2])
        return self.exact_to if varies else 2 * order, varies


def checked_order(order: int, dim: int) -> int:
    """An order that a user asks for, on simplices of this dimension."""
    refuse_above(MAX_ORDER, integer(order, "order", 1), "`order`", "Refine the mesh instead.")
    if order > 1:
        size = max((basis_size(dim, k, order) for k in range(dim + 1)), default=0)
        refuse_above(MAX_BASIS_SIZE, size, "basis forms on one simplex", "Lower `order`.")
    return int(order)


class ElementSpace:
    """P⁻ᵣΛᵏ on a complex. Coefficients `(size, columns)` start with those of the Whitney forms."""

    def __init__(self, complex: SimplicialComplex, degree: int, order: int) -> None:
        self.complex, self.degree, self.order = complex, degree, order
        self.blocks = blocks(complex.dim, degree, order)
        sizes = [block.width * complex.count(block.dim) for block in self.blocks]
        *starts, self.size = itertools.accumulate(sizes, initial=0)
        self.starts = dict(zip(self.blocks, starts, strict=True))
        self._exact, self._bubbles = (
            sum(size for block, size in zip(self.blocks, sizes, strict=True) if block.part == part)
            for part in (EXACT, BUBBLE)
        )

    def of_degree(self, degree: int) -> "ElementSpace":
        return ElementSpace(self.complex, degree, self.order)

    def unknowns(self, group: SimplexGroup) -> Array:
        """`(forms, m)`: the unknown of each basis form of each simplex."""
        if (key := (self.degree, self.order)) not in group.unknowns:
            rows = [
                self.starts[block] + offset + block.width * group.faces(face)
                for block in blocks(group.dim, self.degree, self.order)
                for face in faces_of(group.dim, block.dim)
                for offset in range(block.width)
            ]
            library = ops(rows[0])
            group.unknowns[key] = library.xp.stack([library.move(row, rows[0]) for row in rows])
        return group.unknowns[key]

    def spread(self, by_dimension: Sequence[HostArray]) -> HostArray:
        """Give each unknown the entry of the simplex that it belongs to."""
        entries = [np.repeat(by_dimension[block.dim], block.width) for block in self.blocks]
        return np.concatenate([by_dimension[0][:0], *entries])

    @functools.cached_property
    def _signs(self) -> Array | None:
        """What turns the Whitney forms of ascending simplices into the complex's, if anything."""
        signs = orientations(self.complex, self.degree)
        library = ops(signs)
        if library.is_concrete(signs) and library.xp.all(signs > 0):
            return None
        rest = library.cast(np.ones(self.size - signs.shape[0]), signs)
        return library.xp.concat([signs, rest])

    def oriented(self, coefficients: Array) -> Array:
        """Convert between the complex's orientations and the ascending ones, either way."""
        return coefficients if self._signs is None else scale_rows(coefficients, self._signs)

    def d(self, coefficients: Array) -> Array:
        """The coefficients of the exterior derivative."""
        k = self.degree
        whitney = sum_over_faces(self.complex, k + 1, coefficients[: self.complex.count(k), ...])
        bubbles = coefficients[self.size - self._bubbles :, ...]
        return _stacked(whitney, bubbles, zeros(self.of_degree(k + 1)._bubbles, coefficients))

    def d_transposed(self, load: Array) -> Array:
        """The transpose of `d`, from loads of the next degree to loads of this one."""
        count = self.complex.count(self.degree + 1)
        whitney = spread_to_faces(self.complex, self.degree + 1, load[:count, ...])
        return _stacked(whitney, zeros(self._exact, load), load[count : count + self._bubbles, ...])

    def d_matrix(self) -> scipy.sparse.csr_array:
        above = self.of_degree(self.degree + 1)
        diagonal = [
            self.complex.boundary(self.degree + 1).T,
            scipy.sparse.eye_array(self._bubbles, self._exact + self._bubbles, k=self._exact)
            if self._bubbles
            else scipy.sparse.csr_array((0, self._exact)),
            scipy.sparse.csr_array((above._bubbles, 0)),
        ]
        matrix: Any = diagonal[0] if self.order == 1 else scipy.sparse.block_diag(diagonal)
        return scipy.sparse.csr_array(matrix)

    def scatter(self, group: SimplexGroup, local: Array) -> Array:
        """Add up loads `(forms, m, columns)` on the simplices' basis forms."""
        library = ops(local)
        xp = library.xp
        flat = xp.reshape(local, (local.shape[0] * local.shape[1], local.shape[2]))
        unknowns = xp.reshape(library.move(self.unknowns(group), local), (-1,))
        return self.oriented(library.segment_sum(flat, unknowns, self.size))

    def times_mass_on(
        self, groups: Sequence[SimplexGroup], forms: Array, weightings: Sequence[Weighting] = ()
    ) -> Array:
        """M x on any backend, with no matrix. There is a weighting for each group, or none."""
        terms = [self._times_mass(*pair, forms) for pair in self._paired(groups, weightings)]
        return sum(terms[1:], terms[0]) if terms else forms * 0

    def mass_on(
        self, groups: Sequence[SimplexGroup], weightings: Sequence[Weighting] = ()
    ) -> scipy.sparse.csr_array:
        """M_ij = ∫ weight ⟨φ_i, φ_j⟩ over groups with NumPy points."""
        terms = [self._mass(*pair) for pair in self._paired(groups, weightings)]
        return sum(terms[1:], terms[0]) if terms else scipy.sparse.csr_array((self.size,) * 2)

    def require_room(self) -> None:
        """Raise if the inner product is too large to assemble."""
        dim = self.complex.dim
        if 0 <= self.degree <= dim:
            entries = self.complex.count(dim) * basis_size(dim, self.degree, self.order) ** 2
            refuse_above(MAX_CLOSURE_ENTRIES, entries, "entries to assemble", "Use a smaller mesh.")

    def _paired(
        self, groups: Sequence[SimplexGroup], weightings: Sequence[Weighting]
    ) -> list[tuple[SimplexGroup, Weighting]]:
        pairs = zip(groups, weightings or [Weighting()] * len(groups), strict=True)
        return [(group, own) for group, own in pairs if group.dim >= self.degree]

    def _times_mass(self, group: SimplexGroup, weighting: Weighting, coefficients: Array) -> Array:
        library, k = ops(coefficients), self.degree
        exact_to = weighting.rule(self.order)[0]
        table = library.table(basis_at_nodes, group.dim, k, self.order, exact_to, like=coefficients)
        local = library.take(self.oriented(coefficients), self.unknowns(group))
        # A weight that is constant on each simplex comes last, where its gradient costs least.
        comes_last = weighting.weight is not None and weighting.weight.shape[0] == 1
        factors = (weighting._replace(weight=None) if comes_last else weighting).factors(group, k)
        loads = self.tested(group, raised(library.combine(table, local), factors), exact_to)
        if comes_last:
            loads = loads * library.cast(weighting.weight, loads)[..., None]
        return self.scatter(group, loads)

    def tested(self, group: SimplexGroup, values: Array, exact_to: int) -> Array:
        """The means `(forms, m, columns)` of the basis times values `(nodes, C, m, columns)`."""
        library = ops(values)
        xp, shape = library.xp, (group.dim, self.degree, self.order, exact_to)
        table = library.table(basis_at_nodes, *shape, like=values)
        weighted = table * rule_arrays(exact_to, group.dim, values)[1][:, None, None]
        rows = table.shape[0] * table.shape[1]
        flat = xp.reshape(values, (rows, *values.shape[2:]))
        return library.combine(xp.reshape(weighted, (rows, table.shape[2])).T, flat)

    def _mass(self, group: SimplexGroup, weighting: Weighting) -> scipy.sparse.csr_array:
        self.require_room()
        width, count = basis_size(group.dim, self.degree, self.order), group.count
        rule = weighting.rule(self.order)
        products, mirror = _basis_products(group.dim, self.degree, self.order, *rule)
        kind = complex if np.iscomplexobj(weighting.weight) else float  # type: ignore[arg-type]
        local, start = np.empty((count, width**2), kind), 0
        for piece in group.pieces(len(products)):
            span = slice(start, start := start + piece.count)
            factors = weighting.factors(piece, self.degree, span).reshape(-1, piece.count).T
            for first in range(0, piece.count, step := max(1, _CACHED_NUMBERS // width**2)):
                rows = slice(first, first + step)
                np.take(
                    factors[rows] @ products, mirror, axis=1, out=local[span][rows], mode="clip"
                )
        matrix = self._summed(group, local)
        if self._signs is not None:
            signs = self._signs.astype(np.int8)
            matrix.data *= np.repeat(signs, np.diff(matrix.indptr)) * signs[matrix.indices]
        return matrix

    def _summed(self, group: SimplexGroup, local: HostArray) -> scipy.sparse.csr_array:
        """The sum of the simplices' matrices, `(m, forms²)`."""
        unknowns, size = np.ascontiguousarray(self.unknowns(group).T, np.int32), self.size
        count, width = unknowns.shape
        # Summing rows by a sparse product needs no sorting, and is several times quicker.
        columns, rows = np.repeat(unknowns, width, axis=0).ravel(), count * width
        steps = np.arange(rows + 1, dtype=np.int32)
        spread = scipy.sparse.csr_array((local.ravel(), columns, width * steps), (rows, size))
        sums = scipy.sparse.csc_array((np.ones(rows), unknowns.ravel(), steps), (size, rows))
        return scipy.sparse.csr_array(sums.tocsr() @ spread)


@functools.lru_cache(maxsize=16)
def _basis_products(
    dim: int, k: int, order: int, exact_to: int, by_node: bool
) -> tuple[HostArray, HostArray]:
    """The means of φ_iI φ_jJ for i ≤ j, as `(nodes · C², pairs)`, and the pair of each (i, j).

    Computing each pair once makes the matrix symmetric to the last bit.
    """
    values = basis_at_nodes(dim, k, order, exact_to)
    weighted = values * quadrature_rule(dim, exact_to).weights[:, None, None]
    first, second = np.triu_indices(values.shape[2])
    size = (len(values) if by_node else 1) * values.shape[1] ** 2 * len(first)
    refuse_above(MAX_CLOSURE_ENTRIES, size, "entries to assemble", "Lower the order or the degree.")
    if by_node:
        products = weighted[:, :, None, first] * values[:, None, :, second]
    else:
        products = np.tensordot(weighted, values, (0, 0)).swapaxes(1, 2)[..., first, second]
    mirror = np.empty((values.shape[2],) * 2, np.intp)
    mirror[first, second] = mirror[second, first] = np.arange(len(first))
    return np.ascontiguousarray(products.reshape(-1, len(first))), mirror.ravel()


def raised(values: Array, products: Array) -> Array:
    """Inner products `(nodes or 1, I, J, m)` applied to values `(nodes, J, m, columns)`."""
    products, count = ops(values).cast(products, values), values.shape[1]
    return sum(products[:, :, j, :, None] * values[:, j : j + 1, ...] for j in range(count))


def zeros(rows: int, like: Array) -> Array:
    """So many rows of zeros, with the other axes, library and type of `like`."""
    return ops(like).cast(np.zeros((rows, *like.shape[1:]), np.float32), like)


def _stacked(first: Array, *others: Any) -> Array:
    filled = [block for block in others if block.shape[0]]
    return ops(first).xp.concat([first, *filled], axis=0) if filled else first
