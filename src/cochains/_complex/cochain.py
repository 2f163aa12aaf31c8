"""Cochains and chains: values on the oriented simplices of one dimension."""

import numbers
import operator
from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, as_array, common_ops, is_array, ops, to_numpy
from cochains._base.checks import instance, integer
from cochains._base.constants import all_equal, divide, is_exact, move_axis

from .attachments import Attachment
from .cell_complex import CellComplex, cells_of, select_cells
from .complex import SimplicialComplex, require_same_complex
from .integers import is_machine_integer, without_wrapping
from .members import Selection, member_numbers
from .mesh import ComplexLike, complex_of, describe_array
from .pickling import PlainState

_COMPLEX = "complex floating"


class SimplexValues(PlainState, Attachment):
    """The vector space structure that chains and cochains have in common."""

    __slots__ = ("_complex", "_degree", "_values")
    # Makes `numpy_scalar * cochain` defer to `__rmul__`.
    __array_ufunc__ = None
    _complex: Any
    _degree: int
    _values: Array

    def __init__(self, complex: ComplexLike | CellComplex, degree: int, values: Array) -> None:
        self._complex, self._degree = cells_of(complex), integer(degree, "degree")
        self._values = self._as_values(values)
        count = self._complex.count(degree)
        if tuple(self._values.shape[:1]) != (count,):
            raise ValueError(
                f"Expected values of shape ({count}, *channels), one row for each cell of "
                f"dimension {degree} in {self._complex!r}, got {tuple(self._values.shape)}."
            )

    @staticmethod
    def _as_values(values: Any) -> Array:
        return as_array(values, "values")

    @classmethod
    def _unchecked(cls, complex: Any, degree: int, values: Array) -> Self:
        made = object.__new__(cls)
        made._complex, made._degree, made._values = complex, degree, values
        return made

    @property
    def complex(self) -> SimplicialComplex | Any:
        """The `SimplicialComplex` or `CellComplex` whose cells carry the values."""
        return self._complex

    @property
    def degree(self) -> int:
        """k, the dimension of those simplices."""
        return self._degree

    @property
    def values(self) -> Array:
        """Shape `(n_k, *channels)`; row `i` belongs to `complex.simplices(degree)[i]`."""
        return self._values

    def _tables(self) -> list[tuple[Array, int]]:
        return [(self._values, self._degree)]

    def _rebuilt(self, complex: SimplicialComplex, arrays: Sequence[Array]) -> Self:
        return self._unchecked(complex, self._degree, arrays[0])

    def __getitem__(self, members: Selection) -> Self:
        """That on one member of a batch, or on a smaller batch."""
        if not isinstance(self._complex, CellComplex):
            return super().__getitem__(members)
        numbers = member_numbers(members, len(self))
        complex, sources = select_cells(self._complex, numbers)
        return self._selected(cast(SimplicialComplex, complex), numbers, sources)

    def _with(self, values: Array) -> Self:
        return self._unchecked(self._complex, self._degree, values)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, numbers.Number) and not other:
            values = self._values.data if is_sparse(self._values) else to_numpy(self._values)
            return all_equal(values, np.zeros(values.shape, np.int64))
        if not isinstance(other, SimplexValues) or type(other) is not type(self):
            return NotImplemented
        left, right = self._values, other._values
        if (self._degree, self._complex, left.shape) != (other.degree, other.complex, right.shape):
            return False
        if is_sparse(left) and is_sparse(right):
            return not (left != right).nnz
        return all_equal(*(v.toarray() if is_sparse(v) else to_numpy(v) for v in (left, right)))

    def __hash__(self) -> int:
        return hash((self._degree, self._complex))

    def __add__(self, other: Self) -> Self:
        if type(other) is not type(self):
            return NotImplemented
        require_matching(self, other)
        if self._values.shape != other._values.shape:
            raise ValueError(
                f"Expected equal channels, got values of shapes {tuple(self._values.shape)} and "
                f"{tuple(other._values.shape)}."
            )
        if not any(map(is_sparse, (self._values, other._values))):
            common_ops(self._values, other._values, "both summands")
        return self._with(without_wrapping(operator.add, self._values, other._values, terms=2))

    def __radd__(self, other: int) -> Self:
        # Lets the built-in `sum` start.
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __neg__(self) -> Self:
        return self._with(without_wrapping(operator.neg, self._values))

    def __sub__(self, other: Self) -> Self:
        return self + -other if type(other) is type(self) else NotImplemented

    def __mul__(self, scalar: Any) -> Self:
        if not _is_scalar(scalar):
            return NotImplemented
        if not is_machine_integer(self._values) or not (
            is_array(scalar) or isinstance(scalar, int)
        ):
            return self._with(self._values * scalar)
        if isinstance(scalar, int) and not isinstance(self._values, np.ndarray):
            scalar = np.int64(scalar)  # Raises if it is too large.
        return self._with(without_wrapping(operator.mul, self._values, as_array(scalar, "scalar")))

    __rmul__ = __mul__

    def __truediv__(self, scalar: Any) -> Self:
        if is_exact(self._values) and isinstance(scalar, numbers.Integral):
            return self._with(divide(self._values, int(scalar)))
        return self._with(self._values / scalar) if _is_scalar(scalar) else NotImplemented

    def __repr__(self) -> str:
        shape, kind = tuple(self._values.shape), describe_array(self._values)
        return f"{type(self).__name__}(degree={self._degree}, shape={shape}, {kind})"


class Cochain(SimplexValues):
    """A k-cochain: a value on each oriented k-simplex, which changes sign with the orientation.

    Cochains add, and are scaled by numbers. `==` compares the values with no tolerance, and
    `c == 0` asks whether all vanish. Machine integers never wrap around: they widen as needed, on
    NumPy up to Python's own, and past the widest type of another library an error is raised.

    Args:
        complex: A `SimplicialComplex`, a mesh or a `CellComplex`.
        degree: k.
        values: Shape `(n_k, *channels)`, on any backend.

    Examples:
        >>> heights = cc.Cochain([[0, 1], [1, 2]], 0, [1, 4, 9])
        >>> cc.d(2 * heights).values
        array([ 6, 10])
    """

    __slots__ = ()


class Chain(SimplexValues):
    """A k-chain: a linear combination of oriented k-simplices.

    Args:
        complex: A `SimplicialComplex`, a mesh or a `CellComplex`.
        degree: k.
        values: The coefficients, of shape `(n_k, *channels)` on any backend; or a SciPy sparse
            matrix `(n_k, m)` whose columns are m chains.

    Examples:
        >>> path = cc.Chain.from_simplices([[0, 1], [2, 1]], [[0, 1], [1, 2]])
        >>> path.values, cc.boundary(path).values
        (array([ 1, -1]), array([-1,  0,  1]))
    """

    __slots__ = ()

    @staticmethod
    def _as_values(values: Any) -> Array:
        if is_sparse(values) and values.ndim == 2:
            return scipy.sparse.csr_array(values)
        return as_array(values, "values")

    @classmethod
    def from_simplices(
        cls, complex: ComplexLike, simplices: Sequence[Sequence[int]] | Array
    ) -> Self:
        """The sum of these oriented simplices, such as the edges `[[0, 1], [1, 2]]` of a path."""
        complex = complex_of(complex)
        positions, signs = complex.locate(simplices)
        if not len(positions):
            raise ValueError("Expected at least one simplex, to tell the degree; got none.")
        degree = len(simplices[0]) - 1
        values = np.zeros(complex.count(degree), np.int64)
        np.add.at(values, positions, signs)
        return cls(complex, degree, values)


def pair(cochain: Cochain, chain: Chain) -> Array:
    """⟨c, a⟩ = Σ_σ a_σ c(σ), of shape `(*chain channels, *cochain channels)`.

    A chain with NumPy or sparse coefficients pairs with a cochain on any backend.

    Examples:
        >>> path = [[0, 1], [1, 2]]
        >>> int(cc.pair(cc.Cochain(path, 1, [3, 5]), cc.Chain(path, 1, [1, -2])))
        -7
    """
    require_matching(instance(cochain, Cochain, "cochain"), instance(chain, Chain, "chain"))
    return weigh(cochain.values, chain.values)


def weigh(values: Array, coefficients: Array) -> Array:
    """Contract the first axes of a cochain's values and a chain's coefficients."""
    library = ops(values)
    if not is_sparse(coefficients):
        return without_wrapping(
            lambda values, weights: library.combine(move_axis(weights, 0, -1), values),
            *_in_one_dtype(values, coefficients),
            terms=values.shape[0],
        )
    entries = coefficients.tocoo()
    rows, columns = entries.row.astype(np.int64), entries.col.astype(np.int64)

    def contract(values: Array, weights: Array) -> Array:
        products = scale_rows(library.take(values, rows), weights)
        return library.segment_sum(products, columns, entries.shape[1])

    return without_wrapping(contract, *_in_one_dtype(values, entries.data), terms=entries.nnz)


def scale_rows(values: Array, factors: Array) -> Array:
    """Multiply by `factors`, whose axes are the leading ones of `values`."""
    library = ops(values)
    shape = (*factors.shape, *[1] * (values.ndim - factors.ndim))
    return values * library.xp.reshape(library.cast(factors, values), shape)


def require_matching(first: SimplexValues, second: SimplexValues) -> None:
    """Raise unless both have one degree on one complex."""
    if first.degree != second.degree:
        raise ValueError(f"Expected equal degrees, got {first.degree} and {second.degree}.")
    require_same_complex(first.complex, second.complex)


def _in_one_dtype(values: Array, coefficients: Array) -> tuple[Array, Array]:
    """Both in one library and type, unless both are machine integers."""
    library, theirs = ops(values), ops(coefficients)
    if not isinstance(coefficients, np.ndarray):
        common_ops(values, coefficients, "the cochain and the chain")
    if is_machine_integer(values) and is_machine_integer(coefficients):
        return values, coefficients
    if is_exact(values) or (is_exact(coefficients) and isinstance(values, np.ndarray)):
        return values.astype(object), coefficients.astype(object)
    xp, values = library.xp, library.floating(values)
    if not is_exact(coefficients) and theirs.xp.isdtype(coefficients.dtype, _COMPLEX):
        values = xp.astype(values, xp.result_type(values.dtype, xp.complex64))
    return values, library.cast(coefficients, values)


def is_sparse(values: Any) -> bool:
    # Unlike SciPy's own test, this leaves `values` its type for the checker.
    return scipy.sparse.issparse(values)


def _is_scalar(value: Any) -> bool:
    if hasattr(value, "ndim"):
        return bool(value.ndim == 0)
    return isinstance(value, numbers.Number) or getattr(value, "is_scalar", False) is True
