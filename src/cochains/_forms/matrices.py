"""Matrices of functions. One is held as a 0-form, or as its *rows*: the 1-forms Σ_j a_ij dx_j.

Minors are wedges of rows, so determinants and inverses are products of forms, of any kind.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cochains._base.arrays import Array, ops
from cochains._base.constants import move_axis

from .exterior import index_columns, star_components
from .form import Form, FormLike, as_form, wedge_forms


def as_components(form: Form, degree: int) -> Form:
    """The last channel axis of a 0-form as the components of a form."""
    return form._mapped(lambda values: values[..., 0], degree)


def as_channels(form: Form) -> Form:
    """The components as the last channel axis of a 0-form."""
    return form._mapped(lambda values: values[..., None], 0)


def transposed(matrix: Form) -> Form:
    return matrix._mapped(lambda values: move_axis(values, -2, -3), matrix.degree)


def compound(rows: Form, k: int) -> Form:
    """The k×k minors, as a k-form with a channel for each set of rows."""
    picks = index_columns(rows.ambient_dim, k)
    factors = (rows._mapped(functools.partial(_rows_at, index), 1) for index in picks)
    return functools.reduce(wedge_forms, factors)


def _rows_at(index: Array, values: Array) -> Array:
    return ops(values).take(values, index, axis=-2)


def determinant(rows: Form) -> Form:
    return compound(rows, rows.ambient_dim)._mapped(lambda values: values[..., 0, :], 0)


def inverse(rows: Form) -> Form:
    """The inverse matrix, as a 0-form: the adjugate over the determinant."""
    if (n := rows.ambient_dim) == 1:
        return 1 / as_channels(rows)

    def adjugate(minors: Array) -> Array:
        return star_components(star_components(minors, n - 1, n).mT, n - 1, n)[..., None]

    cofactors = compound(rows, n - 1)._mapped(adjugate, 0)._simplified()
    return (cofactors / determinant(rows)._simplified())._simplified()


def stacked(entries: Sequence[Any]) -> Form:
    """The form whose leading channel axes are those of nested lists."""
    shape, leaves = [len(entries)], list(entries)
    while leaves and all(isinstance(leaf, list | tuple) for leaf in leaves):
        if len(lengths := {len(leaf) for leaf in leaves}) > 1:
            raise ValueError(f"Expected rows of one length to stack, got {sorted(lengths)}.")
        shape, leaves = [*shape, *lengths], list(itertools.chain(*leaves))
    forms = [leaf.as_form() for leaf in leaves if isinstance(leaf, FormLike)]
    if not forms:
        raise TypeError(f"Expected a list with forms in it, got {entries!r:.60}.")
    known = {form._channel_shape() for form in forms if form._has_formula()}
    if len(known) > 1:
        raise ValueError(f"Expected forms with the same channels to stack, got {sorted(known)}.")
    axes = len(known.pop()) if known else 0
    places = np.eye(len(leaves), dtype=np.int64).reshape(len(leaves), *shape, *[1] * axes)
    zero = 0 * forms[0]
    terms = (
        as_form(leaf if isinstance(leaf, FormLike) else zero + leaf)._of_channels(_same, axes) * at
        for leaf, at in zip(leaves, places, strict=True)
        if not (isinstance(leaf, int) and leaf == 0)
    )
    return as_form(sum(terms))


def _same(values: Array) -> Array:
    return values
