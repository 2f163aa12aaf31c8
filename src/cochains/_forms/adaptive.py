"""Quadrature to a tolerance, by bisecting simplices where two rules disagree."""

import functools
import itertools
import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._base.checks import integer
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh

from .cells import Cells
from .form import Form, FormLike
from .integration import form_on, integrate, over_cells
from .polynomial import PolynomialForm
from .quadrature import QuadratureRule, quadrature_rule

# The second rule's extra exactness. Two more degrees can share most of the first rule's error.
_EXTRA_DEGREES = 4
# At a kink or a singularity the rules err alike, so they differ by less than their error.
_MARGIN = 4
# The search starts from this many pieces in all, or as many as have this many nodes.
_FIRST_PIECES, _FIRST_NODES = 2048, 2**18
_LEAST_PER_SIMPLEX = 8
# Nodes keep off the very corners, where a form may jump or be infinite and do no harm.
_INSET = 2**-20
# At a singular corner those nodes overstate the error. So they raise the estimate by this factor at
# most, unless it is so far below theirs that the other nodes must be blind to something.
_MOST_RAISE, _BLIND = 8, 1e-4


class AdaptiveIntegral(NamedTuple):
    """Integrals, and how far off they are estimated to be."""

    cochain: Cochain
    """The integrals, with values `(n_k, *channels)`."""
    error: Array
    """An estimate, not a bound, of each value's absolute error. It has no gradient."""


class _Pieces(NamedTuple):
    """Small simplices that tile the mesh's."""

    owners: HostArray
    corners: HostArray
    """(pieces, k+1, k+1): the corners, in the barycentric coordinates of the owner."""
    values: HostArray
    """(pieces, all channels)"""
    errors: HostArray


def integrate_adaptive(
    form: FormLike,
    mesh: Mesh,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    exact_to: int = 7,
    max_pieces: int = 1_000_000,
) -> AdaptiveIntegral:
    """∫_σ ω for every k-simplex σ, refined until each error estimate is ≤ atol + rtol · |∫_σ ω|.

    The mesh is first cut into about 2,000 pieces, and each simplex into eight at least. A piece's
    error is estimated from two rules, from the values at its corners, and from how much the last
    bisection changed its integral. The result is differentiable, with the pieces held fixed.
    Choosing them reads values, so this cannot run under `jit`, `vmap` or `torch.func`.

    Args:
        form: A form on the mesh's Rⁿ.
        mesh: A mesh or a batch.
        rtol: Relative tolerance; by default √ε of the points' float type.
        atol: Absolute tolerance; by default the same as `rtol`.
        exact_to: The exactness of the coarser rule; the finer one has four degrees more.
        max_pieces: How many pieces may be added before giving up.

    Returns:
        The pair `(cochain, error)`.

    Raises:
        ValueError: If the tolerance is out of reach, or the form is not finite.

    Examples:
        >>> edge = cc.Mesh([[0, 1]], [[0.0], [9.0]])
        >>> cc.integrate_adaptive(cc.Form(np.sqrt, 1, 1), edge).cochain.values.round(6)
        array([18.])
    """
    form = form_on(form, mesh)
    library, k = ops(mesh.points), form.degree
    points = library.floating(mesh.points)
    epsilon = float(library.xp.finfo(points.dtype).eps)
    rtol = _tolerance(math.sqrt(epsilon) if rtol is None else rtol, "rtol")
    atol = _tolerance(rtol if atol is None else atol, "atol")
    exact_to, max_pieces = integer(exact_to, "exact_to"), integer(max_pieces, "max_pieces")
    count = mesh.complex.count(k)
    if k == 0 or count == 0:
        cochain = integrate(form, mesh, exact_to=0)
        return AdaptiveIntegral(cochain, library.xp.zeros_like(cochain.values))

    refiner = _Refiner(form, mesh, exact_to)
    pieces = refiner.first_pieces(max_pieces // 2)
    on_host = ops(pieces.values)
    while True:
        totals, errors = (on_host.segment_sum(a, pieces.owners, count) for a in pieces[2:])
        allowed = np.maximum(atol + rtol * np.abs(totals), np.finfo(float).tiny)
        unfinished = errors > allowed
        if not unfinished.any():
            break
        with np.errstate(over="ignore"):
            shares = (pieces.errors / allowed[pieces.owners] * unfinished[pieces.owners]).max(1)
        largest = on_host.segment_max(shares, pieces.owners, count)[pieces.owners]
        chosen = (shares > 0) & (shares >= largest / 8)
        crowded = len(pieces.owners) + chosen.sum() - count > max_pieces
        extents = np.ptp(pieces.corners[chosen], axis=1).max(axis=1)
        if crowded or extents.min() < 16 * epsilon:
            worst = int((errors - allowed).max(axis=1).argmax())
            remedy = "raise `max_pieces`" if crowded else "keep away from the form's singularities"
            raise ValueError(
                f"Expected the error to fall within the tolerance, but on simplex {worst} it is "
                f"still about {errors[worst].max():.1e}. Loosen `rtol` and `atol`, or {remedy}."
            )
        pieces = refiner.refine(pieces, chosen)

    parts = refiner.integrals(pieces.owners, pieces.corners, refiner.rules[1])
    values = library.segment_sum(parts, pieces.owners, count)
    sizes = on_host.segment_sum(np.abs(pieces.values), pieces.owners, count)
    errors += epsilon * sizes * np.sqrt(np.bincount(pieces.owners))[:, None]
    error = library.cast(errors.reshape(values.shape), points)
    return AdaptiveIntegral(Cochain._unchecked(mesh.complex, k, values), error)


def _tolerance(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"Expected {name} to be a finite number of at least 0, got {value!r}.")
    return float(value)


class _Refiner:
    def __init__(self, form: Form, mesh: Mesh, exact_to: int) -> None:
        self.form, self.mesh = form, mesh
        k, finer = form.degree, exact_to + _EXTRA_DEGREES
        self.rules = quadrature_rule(k, exact_to), quadrature_rule(k, finer)
        self.outer_rule = _reaching_corners(k, finer)
        corners = Cells.of(mesh, form.degree)._floating().points
        self.host_simplices = _readable(corners).astype(float).swapaxes(0, 1)

    def integrals(self, owners: HostArray, corners: HostArray, rule: QuadratureRule) -> Array:
        pieces = Cells.of(self.mesh, self.form.degree, owners)._pieces(corners)
        return over_cells(self.form, pieces, rule)

    def measure(self, owners: HostArray, corners: HostArray) -> _Pieces:
        count = len(owners)
        # JAX compiles every operation anew for each shape, so it gets few of them.
        size = 8 ** max(2, math.ceil(math.log(count, 8))) if count < 4096 else count
        index = np.arange(size if ops(self.mesh.points).name == "JAX" else count) % count

        def by(rule: QuadratureRule) -> HostArray:
            found = self.integrals(owners[index], corners[index], rule)
            return _readable(found)[:count].reshape(count, -1)

        coarse, values = map(by, self.rules)
        errors = np.abs(values - coarse)
        with np.errstate(all="ignore"):
            unseen = np.abs(by(self.outer_rule) - values)
        unseen[~np.isfinite(unseen)] = 0
        raised = np.clip(unseen, errors, _MOST_RAISE * errors)
        errors = np.where(errors < _BLIND * unseen, unseen, raised) * _MARGIN
        if not np.isfinite(errors).all():
            simplex = owners[np.isfinite(errors).all(axis=1).argmin()]
            raise ValueError(
                f"Expected a finite form, got NaN or infinity on simplex {simplex}. Keep the mesh "
                "away from the form's singularities."
            )
        wide = np.result_type(values, float)
        return _Pieces(owners, corners, values.astype(wide), errors.astype(float))

    def _edges(self, owners: HostArray, corners: HostArray) -> tuple[HostArray, HostArray]:
        """The two corners at the ends of each piece's longest edge, and its length."""
        ends = np.array(list(itertools.combinations(range(corners.shape[1]), 2)))
        edges = (corners[:, ends[:, 0]] - corners[:, ends[:, 1]]) @ self.host_simplices[owners]
        lengths = np.linalg.norm(edges, axis=2)
        return ends[lengths.argmax(axis=1)], lengths.max(axis=1)

    def _halves(self, owners: HostArray, corners: HostArray) -> tuple[HostArray, HostArray]:
        """Each piece cut across its longest edge: all first halves, then all second ones."""
        longest, index = self._edges(owners, corners)[0], np.arange(len(owners))
        # Moving either end of an edge to its middle keeps the orientation.
        halves = np.stack([corners, corners])
        for side in (0, 1):
            halves[side, index, longest[:, side]] = corners[index[:, None], longest].mean(axis=1)
        return np.tile(owners, 2), np.concatenate(halves)

    def first_pieces(self, most_added: int) -> _Pieces:
        """Pieces that are small before any value is seen, so that a narrow peak meets a node."""
        count, k = len(self.host_simplices), self.form.degree
        owners, corners = np.arange(count), np.tile(np.eye(k + 1), (count, 1, 1))
        wanted = min(_FIRST_PIECES, _FIRST_NODES // len(self.rules[1].weights))
        while True:
            if len(owners) < wanted:
                lengths = self._edges(owners, corners)[1]
                chosen = ~(lengths < lengths.max() / 2)
            else:
                chosen = np.bincount(owners)[owners] < min(_LEAST_PER_SIMPLEX, wanted)
            if not 0 < chosen.sum() <= most_added + count - len(owners):
                return self.measure(owners, corners)
            halves = self._halves(owners[chosen], corners[chosen])
            kept = owners[~chosen], corners[~chosen]
            owners, corners = map(np.concatenate, zip(kept, halves, strict=True))

    def refine(self, pieces: _Pieces, chosen: HostArray) -> _Pieces:
        """Halve the chosen pieces."""
        children = self.measure(*self._halves(pieces.owners[chosen], pieces.corners[chosen]))
        change = np.abs(pieces.values[chosen] - sum(np.split(children.values, 2)))
        children = children._replace(errors=children.errors + np.tile(change, (2, 1)))
        kept = [table[~chosen] for table in pieces]
        return _Pieces(*map(np.concatenate, zip(kept, children, strict=True)))


@functools.cache
def _reaching_corners(k: int, exact_to: int) -> QuadratureRule:
    """The rule of this exactness with nodes at the corners too, exact to half the degree.

    A jump or a kink that passes outside all of the usual nodes still parts a corner from them.
    """
    rule = quadrature_rule(k, exact_to)
    corners = (1 - _INSET) * np.eye(k + 1) + _INSET / (k + 1)
    # Unequal, since all symmetric rules agree on a jump near the middle.
    added = np.linspace(4, 1, k + 1) / len(rule.weights)
    powers = PolynomialForm.monomials(k, exact_to // 2)
    inner, outer = (np.prod(nodes[:, None, 1:] ** powers, 2) for nodes in (rule.points, corners))
    removed = np.linalg.lstsq(inner.T, added @ outer)[0]
    weights = np.concatenate([rule.weights - removed, added])
    return QuadratureRule(np.concatenate([rule.points, corners]), weights / weights.sum())


def _readable(array: Array) -> HostArray:
    library = ops(array)
    values = library.stop_gradient(array)
    if not library.is_concrete(values):
        raise TypeError(
            "Expected values that can be read, since they decide where to refine, got traced ones. "
            "Under jit, vmap or torch.func, use integrate(form, mesh, exact_to=...)."
        )
    return to_numpy(values)
