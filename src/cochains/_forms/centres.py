"""Expanding a polynomial about other points than the origin, where its terms would cancel.

Near 10⁶, the terms of (x − 10⁶)⁴ are of size 10²⁴, and their sum keeps no digit. Every float is a
fraction, so the coefficients about a nearby centre are found with no rounding, and those serve.
"""

import functools
import itertools
import math
import pickle
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.constants import as_floats, as_fractions, cast_like

from .monomials import Exponents, Monomial, monomial_means, monomial_values, total_degree

# Terms may be this much larger than their sum before another centre is worth its cost.
_MOST_CANCELLATION = 64
# A sum that is this share of the largest terms anywhere has lost three digits at most.
_SMALL_SUM = 2**-11
# Along a whole curve of multiple zeros, no number of centres would be enough.
_MOST_CENTRES = 32
# Computed roots that lie within this share of their size of each other are one multiple root.
_ROOT_SPREAD = 0.1


class Expansion(NamedTuple):
    """Σ_t c_t (x − centre)^α_t, with floating coefficients `(terms, *channels, C(n, k))`."""

    centre: HostArray
    exponents: Exponents
    coefficients: HostArray
    is_real: bool = False
    """Whether that is known beforehand, since `torch.compile` cannot read a NumPy type."""

    def offsets(self, points: Array) -> Array:
        """x − centre, in any library."""
        return points - ops(points).cast(self.centre[(None,) * (points.ndim - 1)], points)

    def combined(self, monomials: Array) -> Array:
        """Σ_t c_t m_t, for floating `monomials` of shape `(..., terms)` in any library."""
        library = ops(monomials)
        if self.is_real:
            return library.combine(monomials, library.cast(self.coefficients, monomials))
        coefficients = cast_like(self.coefficients, monomials)
        return library.combine(library.cast(monomials, coefficients), coefficients)

    def values(self, points: HostArray) -> HostArray:
        """At points `(m, n)`, with all channels and components on one axis."""
        flat = self.coefficients.reshape(len(self.exponents), -1)
        return np.asarray(monomial_values(points - self.centre, self.exponents) @ flat)

    def sizes(self, offsets: HostArray) -> HostArray:
        """Σ_t |c_t offset^α_t|, to which the rounding error is proportional."""
        absolute = Expansion(0 * self.centre, self.exponents, np.abs(self.coefficients))
        return absolute.values(np.abs(offsets))

    def is_unstable(self, points: HostArray) -> HostArray:
        """At which points it errs by far more than rounding the points themselves would explain."""
        explained, table = np.abs(self.values(points)), np.array(self.exponents)
        for axis, step in enumerate(np.eye(len(self.centre), dtype=int)):
            lowered = tuple(map(tuple, np.maximum(table - step, 0).tolist()))
            partial = Expansion(self.centre, lowered, (self.coefficients.T * table[:, axis]).T)
            explained += np.abs(points[:, axis, None] * partial.values(points))
        cancels = self.sizes(points - self.centre) > _MOST_CANCELLATION * explained
        return np.asarray(np.any(cancels, axis=1))


class Expansions:
    """Finds the expansions of one polynomial, given by its exact or floating coefficients."""

    def __init__(self, exponents: Exponents, coefficients: HostArray) -> None:
        self._coefficients = coefficients
        self.at_origin = Expansion(np.zeros(len(exponents[0])), exponents, as_floats(coefficients))

    def about(self, centre: HostArray) -> Expansion:
        """Taylor's expansion at a point."""
        exponents, given = self.at_origin.exponents, self._coefficients
        is_complex = given.dtype.kind == "c"
        rows = as_fractions(np.stack([given.real, given.imag], 1) if is_complex else given)
        terms = list(zip(exponents, rows, strict=True))
        for axis in np.flatnonzero(centre).tolist():
            terms = _shifted(terms, axis, Fraction(float(centre[axis])))
        found = as_floats(np.stack([row for _, row in terms]))
        found = found[:, 0] + 1j * found[:, 1] if is_complex else found
        return Expansion(centre.astype(float), tuple(monomial for monomial, _ in terms), found)

    def for_all(self, points: HostArray) -> Expansion | None:
        """One about the points `(m, n)`, if they lie close together and far from the origin."""
        sample = points[:: len(points) // 64 + 1].astype(float)
        is_far = np.abs(sample[0]) > 2 * np.ptp(sample, axis=0)
        if not is_far.any() or not np.isfinite(points).all():
            return None
        centre = np.where(is_far & (np.abs(sample[0]) > 2 * np.ptp(points, axis=0)), sample[0], 0)
        sums, sizes = self.at_origin.values(centre[None]), self.at_origin.sizes(centre[None])
        return self.about(centre) if (sizes > _MOST_CANCELLATION * np.abs(sums)).any() else None

    def for_unstable(self, points: HostArray, first: Expansion, sums: HostArray) -> list[Expansion]:
        """As many as it takes to serve the points `(m, n)` at which `first` gave unsound `sums`."""
        reach = np.maximum(points.max() - first.centre, first.centre - points.min())
        least = _SMALL_SUM * first.sizes(reach[None])
        is_small = np.abs(sums.reshape(len(points), -1)) < least
        found, left = [first], points[np.flatnonzero(is_small) // is_small.shape[1]].astype(float)
        while len(left) and len(found) <= _MOST_CENTRES:
            if len(left := left[found[-1].is_unstable(left)]):
                found.append(self.about(left[np.abs(left).max(axis=1).argmax()]))
        return found[1:]

    def at_roots(self, dtype: Any) -> list[Expansion]:
        """The one at the origin, and those where factors vanish, for points that cannot be read."""
        axes = [[0.0, *self._roots_along(axis)] for axis in range(len(self.at_origin.centre))]
        # The centres with most coordinates off the origin come first.
        centres = itertools.islice(itertools.product(*(own[::-1] for own in axes)), _MOST_CENTRES)
        found = [self.at_origin]
        for centre in np.array(list(centres), dtype).astype(float):
            if any(centre) and all(self._loses(known, centre) for known in found):
                found.append(self.about(centre))
        return found

    def _loses(self, expansion: Expansion, centre: HostArray) -> bool:
        """Whether its terms cancel at a unit's distance from `centre`."""
        own = self.about(centre).sizes(np.ones((1, len(centre))))
        theirs = expansion.sizes(np.abs(centre - expansion.centre)[None] + 1)
        return bool((theirs > _MOST_CANCELLATION * own).any())

    def _roots_along(self, axis: int) -> list[float]:
        """Those of each component's factor in one coordinate that has the highest degree."""
        table = np.array(self.at_origin.exponents)
        others, roots = np.delete(table, axis, axis=1), list[float]()
        for column in self.at_origin.coefficients.reshape(len(table), -1).T:
            leading = np.lexsort([others.sum(axis=1), table[:, axis], column != 0])[-1]
            in_factor = (others == others[leading]).all(axis=1)
            factor = np.zeros(table[:, axis].max() + 1, column.dtype)
            np.add.at(factor, table[in_factor, axis], column[in_factor])
            # Rounding scatters a multiple root widely, but hardly moves the mean of its copies.
            found = np.roots(factor[::-1])
            is_copy = np.abs(found - found[:, None]) <= _ROOT_SPREAD * np.abs(found)
            roots += (is_copy @ found.real / is_copy.sum(axis=1)).tolist()
            # The constant of (x − a)² + (y − b)² scatters the roots in x too, evenly about a.
            roots += [found.real.mean()] if len(found) else []
        return sorted({root for root in roots if abs(root) > 1}, key=abs)


def described_if_far(exponents: Exponents, coefficients: HostArray, rounded: HostArray) -> bytes:
    """The polynomial as a compiler's constant; empty if its coefficients are of one size."""
    sizes = np.abs(rounded[rounded != 0])
    may_cancel = len(sizes) and _MOST_CANCELLATION * sizes.min() < sizes.max() < np.inf
    return pickle.dumps((exponents, coefficients)) if may_cancel else b""


def _expansions_at_roots(description: bytes, is_double: bool) -> Any:
    return _tuples_at_roots(description, is_double)


# `torch.compile` then calls it and keeps the result, instead of tracing it.
_expansions_at_roots._dynamo_marked_constant = True  # type: ignore[attr-defined]


@functools.lru_cache(maxsize=64)
def _tuples_at_roots(description: bytes, is_double: bool) -> Any:
    found = Expansions(*pickle.loads(description)).at_roots(np.float64 if is_double else np.float32)
    return tuple(
        (tuple(centre.tolist()), exponents, tuple(c.ravel().tolist()), c.shape, np.isrealobj(c))
        for centre, exponents, c, _ in found
    )


def readable(array: Array) -> HostArray | None:
    """The values on the host, unless they are being traced."""
    library = ops(array)
    fixed = array if library.is_concrete(array) else library.stop_gradient(array)
    return library.to_numpy(fixed) if library.is_concrete(fixed) else None


class Sampling(NamedTuple):
    """Floating points `(..., n)` for values, or corners `(k+1, simplices, n)` for means."""

    points: Array
    are_corners: bool

    def monomials(self, offsets: Array, exponents: Exponents) -> Array:
        if self.are_corners:
            return monomial_means(offsets, exponents).T
        return monomial_values(offsets, exponents)

    def summed(
        self,
        expansions: Callable[[], Expansions],
        description: bytes,
        at_origin: Callable[[], Array],
    ) -> tuple[Array, bool]:
        """A polynomial's values or means, and whether they are other than `at_origin()`."""
        library = ops(self.points)
        # Under `jit` a constant can be read, but not what is computed from it, such as a slice.
        is_at_hand = library.is_on_cpu(self.points) and readable(self.points[..., :0]) is not None
        if (host := readable(self.points) if is_at_hand else None) is None:
            return self._summed_blindly(description, at_origin)
        if not host.size or host.dtype.kind != "f":
            return at_origin(), False
        finder, flat = expansions(), host.reshape(-1, host.shape[-1])
        if not np.isfinite(finder.at_origin.coefficients).all():
            return at_origin(), False
        near = finder.for_all(flat)
        values = at_origin() if near is None else self._by(near)
        if total_degree(finder.at_origin.exponents) > 1 and (sums := readable(values)) is not None:
            first, places = near or finder.at_origin, host.mean(0) if self.are_corners else flat
            if others := finder.for_unstable(places, first, sums):
                return self._by_best([first, *others]), True
        return values, near is not None

    def _summed_blindly(
        self, description: bytes, at_origin: Callable[[], Array]
    ) -> tuple[Array, bool]:
        is_double = self.points.dtype == ops(self.points).xp.float64
        found = _expansions_at_roots(description, is_double) if description else ()
        if len(found) < 2:
            return at_origin(), False
        expansions = [
            Expansion(np.array(centre), exponents, np.array(values).reshape(shape), is_real)
            for centre, exponents, values, shape, is_real in found
        ]
        return self._by_best(expansions), True

    def _by(self, expansion: Expansion) -> Array:
        offsets = expansion.offsets(self.points)
        return expansion.combined(self.monomials(offsets, expansion.exponents))

    def _by_best(self, expansions: list[Expansion]) -> Array:
        """Each entry from the expansion whose terms are the smallest there."""
        library = ops(self.points)
        best = least = None
        for own in expansions:
            reach = library.xp.abs(own.offsets(library.stop_gradient(self.points)))
            reach = library.xp.max(reach, axis=0) if self.are_corners else reach
            magnitudes = library.cast(np.abs(own.coefficients), reach)
            sizes = library.combine(monomial_values(reach, own.exponents), magnitudes)
            values = self._by(own)
            if best is not None:
                is_better = (sizes < least) | library.xp.isnan(least)
                values = library.xp.where(is_better, values, best)
                sizes = library.xp.where(is_better, sizes, least)
            best, least = values, sizes
        return best


def _shifted(
    terms: list[tuple[Monomial, HostArray]], axis: int, step: Fraction
) -> list[tuple[Monomial, HostArray]]:
    """The terms with x_axis + `step` in place of x_axis."""
    shifted: dict[Monomial, HostArray] = {}
    for monomial, row in terms:
        for power in range((top := monomial[axis]) + 1):
            lower = (*monomial[:axis], power, *monomial[axis + 1 :])
            term = row * (math.comb(top, power) * step ** (top - power))
            shifted[lower] = shifted.get(lower, 0) + term
    return list(shifted.items())
