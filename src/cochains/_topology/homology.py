"""Homology and cohomology with their generators, and potentials of exact cochains."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray, ops, to_numpy
from cochains._base.checks import instance, integer
from cochains._base.constants import all_equal, is_exact, signed
from cochains._base.limits import MAX_EIGENVECTOR_ENTRIES, refuse_above
from cochains._complex.cell_complex import CellComplex, cells_of
from cochains._complex.cochain import Chain, Cochain, weigh
from cochains._complex.host import as_columns, in_numpy, known
from cochains._complex.incidence import coboundary
from cochains._complex.mesh import ComplexLike

from .chain_bases import ChainBases
from .parts import Part, cells_of_part, no_cells

_SIMPLICES_NAMED = 12


class Group:
    """One homology or cohomology group: Z^rank ⊕ Z/t₁ ⊕ Z/t₂ ⊕ …, or (Z/p)^rank.

    Attributes:
        rank: The Betti number.
        torsion: t₁, t₂, …, each dividing the next.
    """

    def __init__(self, bases: ChainBases, k: int, dual: bool, lifted: Callable[[], Any]) -> None:
        cells, self.torsion = bases.torsion(k, dual=dual)
        self.rank, self._modulus = len(bases.free[k]), bases.modulus
        self._cells, self._degree, self._dual = np.append(bases.free[k], cells), k, dual
        self._lifted = lifted

    @functools.cached_property
    def generators(self) -> Chain | Cochain | HostArray:
        """A `Chain` or `Cochain` with a channel for each generator, the free ones first.

        The free generators of homology and cohomology are dual: they `pair` to the identity.
        A `CellComplex` gives the bare integer array `(n_k, generators)`.
        """
        complex, bases = self._lifted()
        size = complex.count(self._degree) * len(self._cells)
        refuse_above(MAX_EIGENVECTOR_ENTRIES, size, "simplices times generators", "Use the rank.")
        values: HostArray = bases.vectors(self._degree, self._cells, dual=self._dual).toarray()
        if isinstance(complex, CellComplex):
            return values
        return (Cochain if self._dual else Chain)(complex, self._degree, values)

    def __repr__(self) -> str:
        ring = f"Z/{self._modulus}" if self._modulus else "Z"
        counts = {ring: self.rank} | {f"Z/{t}": self.torsion.count(t) for t in self.torsion}
        powers = (
            name if n == 1 else f"({name})^{n}" if "/" in name else f"{name}^{n}"
            for name, n in counts.items()
            if n
        )
        return " + ".join(powers) or "0"


def homology(
    complex: ComplexLike | CellComplex,
    *,
    coefficients: int | None = None,
    relative_to: Part | None = None,
) -> tuple[Group, ...]:
    """H_k = ker ∂_k / im ∂_{k+1}, for k from 0 to `complex.dim`, in exact arithmetic.

    Args:
        complex: A complex, a mesh, a list of simplices or a `CellComplex`.
        coefficients: A prime p, to work modulo p; the integers by default.
        relative_to: A subcomplex L, or the names of a mesh's regions, for H_k(K, L). Generators
            are zero on it.

    Returns:
        A group for each degree, with a `rank`, a tuple `torsion`, and `generators`: a `Chain` with
        a channel for each, the free ones first. Those are found when first asked for.

    Examples:
        >>> band = [[i, (i + 1) % 5, (i + 2) % 5] for i in range(5)]  # Möbius's
        >>> cc.homology(band), cc.homology(band, relative_to=cc.link(band, [0]))[1].rank
        ((Z, Z, 0), 1)
        >>> cc.homology(band, relative_to=[[i, (i + 2) % 5] for i in range(5)])
        (0, Z/2, 0)
    """
    return _groups(complex, coefficients, relative_to, dual=False)


def cohomology(
    complex: ComplexLike | CellComplex,
    *,
    coefficients: int | None = None,
    relative_to: Part | None = None,
) -> tuple[Group, ...]:
    """Hᵏ = ker d / im d. As `homology`, with cochains as generators, so that `cup` gives the ring.

    Examples:
        >>> circle = [[0, 1], [1, 2], [2, 0]]
        >>> cc.pair(cc.cohomology(circle)[1].generators, cc.homology(circle)[1].generators)
        array([[1]])
    """
    return _groups(complex, coefficients, relative_to, dual=True)


def _groups(space: Any, coefficients: Any, relative_to: Any, dual: bool) -> tuple[Group, ...]:
    complex, modulus = cells_of(space), 0 if coefficients is None else _prime(coefficients)
    alive = [~mask for mask in cells_of_part(complex, space, relative_to, "relative_to")]
    bases = ChainBases(complex, alive, modulus, lifts=False)
    lifted = _Lifted(complex, alive, modulus)
    return tuple(Group(bases, k, dual, lifted) for k in range(complex.dim + 1))


class _Lifted:
    """The reduction once more, keeping the rounds that a rank has no need of."""

    def __init__(self, *arguments: Any) -> None:
        self._arguments, self._bases = arguments, None

    def __call__(self) -> tuple[Any, ChainBases]:
        bases = self._bases or ChainBases(*self._arguments)
        self._bases = bases  # type: ignore[assignment]
        return self._arguments[0], bases


def _prime(p: Any) -> int:
    p = integer(p, "coefficients, a prime,", 2)
    if p >= 2**31 or not (p % np.arange(2, math.isqrt(p) + 1)).all():
        raise ValueError(f"Expected a prime below 2^31 as coefficients, got {p}.")
    return int(p)


def betti_numbers(complex: ComplexLike | CellComplex) -> tuple[int, ...]:
    """b_k = dim ker ∂_k − rank ∂_{k+1} over the rationals: the ranks of `homology`.

    Torsion is not counted, so the projective plane has (1, 0, 0). A batch gives the sums over its
    members.

    Args:
        complex: A complex, a mesh, a list of simplices or a `CellComplex`.

    Examples:
        >>> cc.betti_numbers([[0, 1], [1, 2], [2, 0], [3]])
        (2, 1)
    """
    return tuple(group.rank for group in homology(complex))


def potential(cochain: Cochain) -> Cochain:
    """A cochain a with da = c. It needs no metric, and is exact on exact values.

    Of all potentials, this is one that vanishes on a spanning tree, or for a 1-cochain at one
    vertex of each piece. `hodge_decomposition` gives the smallest. It is linear in c, on any
    backend; floats must be exact to within the root of their precision.

    Raises:
        ValueError: If c is not exact, naming a cycle on which it does not vanish.

    Examples:
        >>> heights = cc.potential(cc.Cochain([[0, 1], [1, 2], [0, 2]], 1, [2, 3, 5])).values
        >>> heights - heights[0]
        array([0, 2, 5])
    """
    k = instance(cochain, Cochain, "cochain").degree
    if k == 0:
        raise ValueError("Expected a cochain of degree at least 1, got 0: it is d of nothing.")
    complex, values = in_numpy(cochain.complex), signed(cochain.values)
    if k > complex.dim:
        zeros = np.zeros((complex.count(k - 1), *values.shape[1:]), np.int64)
        return Cochain(cochain.complex, k - 1, ops(values).cast(zeros, values))
    bases = ChainBases(complex, [~mask for mask in no_cells(complex)[: k + 2]])
    if (host := known(values)) is not None:
        _require_exact(Cochain(complex, k, as_columns(host)), bases)
    return Cochain(cochain.complex, k - 1, bases.potential(k, values))


def _require_exact(cochain: Cochain, bases: ChainBases) -> None:
    complex, k, values = cochain.complex, cochain.degree, cochain.values
    around = coboundary(cochain).values
    if (at := _first_nonzero(around, values, k + 2)) is not None:
        raise ValueError(
            f"Expected an exact cochain, but it is not closed: it sums to {around[at]} over the "
            f"boundary of {_name(complex, k + 1, at[0])}."
        )
    cycles = bases.vectors(k, bases.free[k])
    periods = weigh(values, cycles)
    if (at := _first_nonzero(periods, values, abs(cycles).sum(axis=0).max(initial=1))) is not None:
        cycle = cycles[:, [at[0]]].toarray()[:, 0]
        named = np.flatnonzero(cycle)
        terms = [f"{cycle[i]:+}·{_name(complex, k, i)}" for i in named[:_SIMPLICES_NAMED]]
        more = f" … ({len(named):,} simplices)" if len(named) > _SIMPLICES_NAMED else ""
        raise ValueError(
            f"Expected an exact cochain, but its period is {periods[at]} over the cycle "
            f"{' '.join(terms)}{more}, which bounds nothing. `homology` has all such cycles."
        )


def _name(complex: Any, k: int, position: int) -> str:
    if isinstance(complex, CellComplex):
        return f"cell {position}"
    return str(complex.simplices(k)[position].tolist())


def _first_nonzero(sums: HostArray, values: HostArray, terms: int) -> tuple[int, int] | None:
    """Where sums of so many `values` are more than rounding."""
    if is_exact(sums):
        is_zero = np.vectorize(lambda s: all_equal(np.array([s], object), np.zeros(1)), otypes="?")
        is_off = ~is_zero(sums)
    elif values.dtype.kind in "fc":
        slack = math.sqrt(np.finfo(values.dtype).eps * terms) * np.abs(values).max(axis=0)
        is_off = ~(np.abs(sums) <= slack)
    else:
        is_off = to_numpy(sums) != 0
    return tuple(np.argwhere(is_off)[0]) if is_off.any() else None
