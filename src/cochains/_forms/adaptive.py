"""Quadrature to a tolerance, by bisecting simplices where two rules disagree."""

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

# The second rule's extra exactness. Two more degrees can share most of the first rule's error.
_EXTRA_DEGREES = 4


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

    A piece's error is estimated from two rules, and from how much the last bisection changed the
    value. The result is differentiable, with the pieces held fixed. Choosing them reads values, so
    this cannot run under `jit`, `vmap` or `torch.func`.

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
    pieces = refiner.measure(np.arange(count), np.tile(np.eye(k + 1), (count, 1, 1)))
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

    parts = refiner.integrals(pieces.owners, pieces.corners, exact_to + _EXTRA_DEGREES)
    values = library.segment_sum(parts, pieces.owners, count)
    error = library.cast(errors.reshape(values.shape), points)
    return AdaptiveIntegral(Cochain._unchecked(mesh.complex, k, values), error)


def _tolerance(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"Expected {name} to be a finite number of at least 0, got {value!r}.")
    return float(value)


class _Refiner:
    def __init__(self, form: Form, mesh: Mesh, exact_to: int) -> None:
        self.form, self.mesh, self.exact_to = form, mesh, exact_to
        corners = Cells.of(mesh, form.degree)._floating().points
        self.host_simplices = _readable(corners).astype(float).swapaxes(0, 1)

    def integrals(self, owners: HostArray, corners: HostArray, exact_to: int) -> Array:
        pieces = Cells.of(self.mesh, self.form.degree, owners)._pieces(corners)
        return over_cells(self.form, pieces, exact_to)

    def measure(self, owners: HostArray, corners: HostArray) -> _Pieces:
        count = len(owners)
        # JAX compiles every operation anew for each shape, so it gets few of them.
        size = 8 ** max(2, math.ceil(math.log(count, 8))) if count < 4096 else count
        index = np.arange(size if ops(self.mesh.points).name == "JAX" else count) % count
        coarse, fine = (
            _readable(self.integrals(owners[index], corners[index], self.exact_to + extra))[:count]
            for extra in (0, _EXTRA_DEGREES)
        )
        values, errors = fine.reshape(count, -1), np.abs(fine - coarse).reshape(count, -1)
        if not np.isfinite(errors).all():
            simplex = owners[np.isfinite(errors).all(axis=1).argmin()]
            raise ValueError(
                f"Expected a finite form, got NaN or infinity on simplex {simplex}. Keep the mesh "
                "away from the form's singularities."
            )
        wide = np.result_type(values, float)
        return _Pieces(owners, corners, values.astype(wide), errors.astype(float))

    def refine(self, pieces: _Pieces, chosen: HostArray) -> _Pieces:
        """Halve the chosen pieces across their longest edges."""
        owners, corners = pieces.owners[chosen], pieces.corners[chosen]
        ends = np.array(list(itertools.combinations(range(corners.shape[1]), 2)))
        edges = (corners[:, ends[:, 0]] - corners[:, ends[:, 1]]) @ self.host_simplices[owners]
        longest = ends[(edges**2).sum(axis=2).argmax(axis=1)]
        index = np.arange(len(owners))
        # Moving either end of an edge to its middle keeps the orientation.
        halves = np.stack([corners, corners])
        for side in (0, 1):
            halves[side, index, longest[:, side]] = corners[index[:, None], longest].mean(axis=1)
        children = self.measure(np.tile(owners, 2), np.concatenate(halves))
        change = np.abs(pieces.values[chosen] - sum(np.split(children.values, 2)))
        children = children._replace(errors=children.errors + np.tile(change, (2, 1)) / 2)
        kept = [table[~chosen] for table in pieces]
        return _Pieces(*map(np.concatenate, zip(kept, children, strict=True)))


def _readable(array: Array) -> HostArray:
    library = ops(array)
    values = library.stop_gradient(array)
    if not library.is_concrete(values):
        raise TypeError(
            "Expected values that can be read, since they decide where to refine, got traced ones. "
            "Under jit, vmap or torch.func, use integrate(form, mesh, exact_to=...)."
        )
    return to_numpy(values)
