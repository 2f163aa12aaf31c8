"""The trimmed polynomial forms P⁻ᵣΛᵏ on one simplex, for every order, degree and dimension.

A form is an array `(monomials, C(dim, k))`: its components along the dλ_I with I ⊂ {1, …, dim}, as
homogeneous polynomials of degree r in λ₀, …, λ_dim. Vertices ascend, so neighbours agree on every
shared face with no change of basis.

The basis has three parts: the Whitney forms; d of the bubbles of degree k − 1; and the bubbles of
degree k. A face's *bubbles* span the forms that vanish on its boundary, less the closed ones. So d
is the coboundary on the first part, zero on the second, and a copy on the third. The spanning
forms λ^α W_σ are from Arnold, Falk and Winther, *Geometric decompositions and local bases for
spaces of finite element differential forms* (2009).
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.rows import find_rows, row_ranks
from cochains._forms.exterior import derivative_components, minors, multi_indices
from cochains._forms.quadrature import quadrature_rule

WHITNEY, EXACT, BUBBLE = range(3)
Slots = tuple[int, ...]


class BasisBlock(NamedTuple):
    """The basis forms of one part that belong to each face of one dimension."""

    part: int
    dim: int
    width: int


@functools.cache
def blocks(dim: int, k: int, order: int) -> tuple[BasisBlock, ...]:
    """How the basis is laid out, on one simplex and on a whole complex alike."""
    found = [BasisBlock(WHITNEY, k, 1)] if 0 <= k <= dim else []
    for part, degree in ((EXACT, k - 1), (BUBBLE, k)):
        found += [BasisBlock(part, j, _bubble_count(j, degree, order)) for j in range(dim + 1)]
    return tuple(block for block in found if block.width)


def faces_of(dim: int, face_dim: int) -> list[Slots]:
    return list(itertools.combinations(range(dim + 1), face_dim + 1))


def basis_size(dim: int, k: int, order: int) -> int:
    return math.comb(order + dim, order + k) * math.comb(order + k - 1, k)


@functools.cache
def basis(dim: int, k: int, order: int) -> HostArray:
    """Shape `(forms, monomials, C(dim, k))`, block by block and face by face."""
    forms = []
    for part, face_dim, _ in blocks(dim, k, order):
        for face in faces_of(dim, face_dim):
            if part == WHITNEY:
                form = _whitney(dim, face)
                for degree in range(2, order + 1):
                    form = _multipliers(dim, degree).sum(axis=0) @ form
                forms.append(form[None])
                continue
            degree = k - (part == EXACT)
            mixtures = _bubble_mixtures(face_dim, degree, order)
            bubbles = np.tensordot(mixtures, _spanning(dim, face, degree, order), 1)
            forms.append(_derivative(bubbles, dim, degree, order) if part == EXACT else bubbles)
    return np.concatenate(forms)


@functools.lru_cache(maxsize=64)
def basis_at_nodes(dim: int, k: int, order: int, exact_to: int) -> HostArray:
    """Shape `(nodes, C(dim, k), forms)`: the basis at the nodes of a quadrature rule."""
    values = monomials(quadrature_rule(dim, exact_to).points, order) @ basis(dim, k, order)
    return np.ascontiguousarray(values.transpose(1, 2, 0))


def basis_partials(dim: int, k: int, order: int) -> HostArray:
    """Shape `(forms, monomials, dim, C(dim, k))`: the derivatives of the basis along the edges."""
    return _partials(basis(dim, k, order), dim, order)


def monomials(barycentric: Array, order: int) -> Array:
    """All λ^α with |α| = order, from `(..., dim + 1)` to `(..., monomials)`."""
    library, dim, values = ops(barycentric), barycentric.shape[-1] - 1, barycentric
    for degree in range(2, order + 1):
        slots, rests = (library.index_table(_factor, dim, degree, i, like=values) for i in (0, 1))
        values = library.take(barycentric, slots, axis=-1) * library.take(values, rests, axis=-1)
    return values


@functools.lru_cache(maxsize=64)
def interpolation(dim: int, k: int, order: int, exact_to: int) -> HostArray:
    """The matrix that finds the coefficients of the simplex's own basis forms.

    It acts on a form's components at the nodes, followed by the coefficients of the whole basis,
    of which it reads those of the proper faces. The result has the form's moments against all
    polynomials of degree order + k − dim − 1: the canonical degrees of freedom, which commute
    with d.
    """
    rule, values = quadrature_rule(dim, exact_to), basis_at_nodes(dim, k, order, exact_to)
    tests = np.prod(rule.points[:, None] ** _exponents(dim, order + k - dim - 1), axis=2)
    roots = np.sqrt(rule.weights)[:, None]
    moments = np.kron((np.linalg.qr(roots * tests)[0] * roots).T, np.eye(values.shape[1]))
    of_basis = moments @ values.reshape(-1, values.shape[2])
    is_own = own_forms(dim, k, order)
    return np.linalg.solve(of_basis[:, is_own], np.hstack([moments, -of_basis * ~is_own]))


def own_forms(dim: int, k: int, order: int) -> HostArray:
    """Which basis forms belong to the simplex itself, and not to one of its faces."""
    layout = blocks(dim, k, order)
    return np.repeat(
        [block.dim == dim for block in layout],
        [block.width * math.comb(dim + 1, block.dim + 1) for block in layout],
    )


def permuted_monomials(simplices: HostArray, order: int) -> HostArray:
    """`(m, monomials)`: where those in each simplex's own order stand in the ascending one."""
    exponents, slots = _exponents(simplices.shape[1] - 1, order), simplices.argsort(axis=1)
    first, kinds = row_ranks(slots)
    moved = exponents[:, slots[first]].swapaxes(0, 1)
    return np.asarray(find_rows(exponents, np.concatenate(moved)).reshape(len(first), -1)[kinds])


def _bubble_count(dim: int, k: int, order: int) -> int:
    """The forms that vanish on the boundary are an exact sequence, but for the volume form."""
    if not 0 <= k < dim:
        return 0
    return math.comb(dim, k) * math.comb(order + k - 1, dim) - _bubble_count(dim, k - 1, order)


@functools.cache
def _bubble_mixtures(dim: int, k: int, order: int) -> HostArray:
    """The bubbles in terms of `_spanning`.

    On a regular simplex they are orthogonal to the closed forms, and their derivatives are
    orthonormal. That keeps high orders well conditioned.
    """
    from scipy.linalg import eigh

    rule, count = quadrature_rule(dim, 2 * order), _bubble_count(dim, k, order)
    samples = monomials(rule.points, order) * np.sqrt(rule.weights)[:, None]
    gradients = (np.eye(dim + 1) - 1 / (dim + 1))[1:]

    def gram(forms: HostArray, degree: int) -> HostArray:
        blades = minors(gradients[multi_indices(dim, degree).T])
        values = (samples @ forms @ blades).reshape(len(forms), -1)
        return np.asarray(values @ values.T)

    spanning = _spanning(dim, tuple(range(dim + 1)), k, order)
    energy = gram(_derivative(spanning, dim, k, order), k + 1)
    values, vectors = eigh(energy, gram(spanning, k))
    modes = vectors[:, -count:] / np.sqrt(values[-count:])
    # Eigenvectors differ between machines. Turning them towards fixed directions makes the basis,
    # and so the meaning of stored coefficients, the same everywhere.
    fixed = np.sin(np.outer(np.arange(1, len(spanning) + 1), np.arange(1, count + 1) ** 1.5))
    left, _, right = np.linalg.svd(modes.T @ energy @ (fixed / np.sqrt(energy.diagonal())[:, None]))
    return np.asarray((modes @ left @ right).T)


def _spanning(dim: int, face: Slots, k: int, order: int) -> HostArray:
    """The λ^α W_σ in which each vertex of the face occurs, and σ holds the first."""
    forms = []
    for others in itertools.combinations(face[1:], k):
        missing = [slot for slot in face[1:] if slot not in others]
        for rest in itertools.combinations_with_replacement(face, order - 1 - len(missing)):
            form = _whitney(dim, (face[0], *others))
            for degree, slot in enumerate([*missing, *rest], 2):
                form = _multipliers(dim, degree)[slot] @ form
            forms.append(form)
    return np.array(forms)


def whitney_factors(gradients: Array) -> list[Array]:
    """The factor of each λ_i in Whitney's form W = k! Σ_i (-1)ⁱ λ_i dλ₀ ∧ … (no dλ_i) … ∧ dλ_k.

    `gradients` holds the dλ_i of one k-simplex, `(k + 1, ..., n)`. A factor is `(..., C(n, k))`.
    """
    take, k = ops(gradients).take, gradients.shape[0] - 1
    blades = (minors(take(gradients, np.delete(np.arange(k + 1), i))) for i in range(k + 1))
    return [(-1) ** i * math.factorial(k) * blade for i, blade in enumerate(blades)]


@functools.cache
def _whitney(dim: int, face: Slots) -> HostArray:
    """The Whitney form of a face, as a polynomial of degree 1."""
    gradients = np.vstack([-np.ones(dim), np.eye(dim)])
    form = np.zeros((dim + 1, math.comb(dim, len(face) - 1)))
    form[list(face)] = whitney_factors(gradients[list(face)])
    return form


def _derivative(forms: HostArray, dim: int, k: int, order: int) -> HostArray:
    return np.asarray(derivative_components(_partials(forms, dim, order), k, dim))


def _partials(forms: HostArray, dim: int, order: int) -> HostArray:
    multipliers = _multipliers(dim, order)
    lowering = (multipliers * _exponents(dim, order).T[:, :, None]).swapaxes(1, 2)
    # Multiplying by Σ λ_i = 1 restores the degree.
    along_edges = multipliers.sum(axis=0) @ (lowering[1:] - lowering[0])
    return np.asarray((along_edges @ forms[:, None]).swapaxes(1, 2))


@functools.cache
def _exponents(dim: int, order: int) -> HostArray:
    factors = itertools.combinations_with_replacement(range(dim + 1), order)
    return np.array([np.bincount(np.array(slots, int), minlength=dim + 1) for slots in factors])


@functools.cache
def _multipliers(dim: int, order: int) -> HostArray:
    """For each i, the matrix that multiplies polynomials of degree order − 1 by λ_i."""
    lower, upper = _exponents(dim, order - 1), _exponents(dim, order)
    products = [find_rows(upper, lower + unit) for unit in np.eye(dim + 1, dtype=np.int64)]
    return np.eye(len(upper)).take(products, 0).swapaxes(1, 2)


def _factor(dim: int, order: int, which: int) -> HostArray:
    """Each monomial is λ_i times one of lower degree: that i, or that one's position."""
    multipliers = _multipliers(dim, order)
    slots = multipliers.any(axis=2).argmax(axis=0)
    return np.asarray(multipliers[slots, np.arange(len(slots))].argmax(axis=1) if which else slots)
