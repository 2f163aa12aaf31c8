"""Parametrised patches, their boundaries, and integrals over them."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import sympy as sp

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.constants import as_floats, has_symbols
from cochains._forms.exterior import minors
from cochains._forms.form import Form
from cochains._forms.integration import Domain
from cochains._forms.operands import NoExactIntegralError
from cochains._forms.quadrature import quadrature_rule

from ._compile import Program
from ._derivatives import partials
from ._expressions import (
    Formula,
    Formulas,
    Range,
    as_real,
    checked_coordinates,
    each,
    expressions,
    refuse_namesakes,
)
from ._form import SymbolicForm
from ._integrals import iterated


class _Box(NamedTuple):
    """The image of a product of intervals."""

    sign: int
    images: HostArray
    ranges: tuple[Range, ...]

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return tuple(u for u, _, _ in self.ranges)

    def frame(self) -> HostArray:
        """`(1 + k, n)`: the point, and its derivative in each parameter."""
        slopes = (partials(self.images, u, self.parameters) for u in self.parameters)
        return np.stack([self.images, *slopes])

    def renamed(self) -> "_Box":
        """With real parameters that no constant of a form can be mistaken for."""
        names = {}
        for u, *limits in self.ranges:
            is_positive = all(as_real(limit).is_extended_nonnegative for limit in limits)
            names[u] = sp.Dummy(u.name, real=True, positive=is_positive or None)
        ranges = tuple((names[u], start, end) for u, start, end in self.ranges)
        return _Box(self.sign, each(lambda f: f.subs(names), self.images), ranges)


class Patch(Domain):
    """The image of ranges of parameters under a map, oriented by the order of the ranges.

    `integrate`, `boundary` and `verify` take it in place of a mesh.

    Args:
        map: The n coordinates of a point, as expressions in the parameters.
        *ranges: `(parameter, start, end)` for each. Limits may hold constants, and the parameters
            of earlier ranges.

    Examples:
        >>> import sympy as sp
        >>> from cochains import symbolic
        >>> x, y, r, t, a = sp.symbols("x y r t a")
        >>> dx, dy = symbolic.differentials(x, y)
        >>> disc = symbolic.Patch([r * sp.cos(t), r * sp.sin(t)], (r, 0, a), (t, 0, 2 * sp.pi))
        >>> cc.integrate(cc.wedge(dx, dy), disc), cc.integrate(x * dy, cc.boundary(disc))
        (pi*a**2, pi*a**2)
    """

    def __init__(self, map: Formulas, *ranges: Sequence[Formula]) -> None:
        if not ranges or any(not np.iterable(span) or len(list(span)) != 3 for span in ranges):
            raise ValueError(f"Expected ranges such as (theta, 0, pi) after the map, got {ranges}.")
        parameters = checked_coordinates([span[0] for span in ranges])
        limits, images = expressions([span[1:] for span in ranges]), expressions(map).ravel()
        refuse_namesakes(np.concatenate([images, limits.ravel()]), parameters)
        boxed = []
        for i, (u, (start, end)) in reversed(list(enumerate(zip(parameters, limits, strict=True)))):
            if sp.Tuple(start, end).has(*parameters[i:]):
                raise ValueError(f"Expected limits of {u} in earlier parameters, got {start, end}.")
            if sp.Tuple(start, end).has(*parameters):
                share = sp.Dummy(str(u), positive=True)
                place, start, end = _between_fixed_limits(share, start, end)
                u, images = share, _at(images, u, place)
            boxed.append((u, start, end))
        self._boxes = [_Box(1, images, tuple(reversed(boxed)))]

    @property
    def dim(self) -> int:
        """The number of parameters."""
        return len(self._boxes[0].ranges)

    @property
    def ambient_dim(self) -> int:
        """n."""
        return len(self._boxes[0].images)

    def _boundary(self) -> Self:
        if not self.dim:
            raise ValueError("Expected a patch of dimension at least 1: points have no boundary.")
        faces = object.__new__(type(self))
        faces._boxes = [
            _Box(sign * side * (-1) ** i, _at(images, u, limit), ranges[:i] + ranges[i + 1 :])
            for sign, images, ranges in self._boxes
            for i, (u, start, end) in enumerate(ranges)
            for side, limit in ((-1, start), (1, end))
        ]
        return faces

    def _integral(self, form: Form, exact_to: int | None) -> Array:
        if exact_to is not None:
            return sum(_by_quadrature(form, box, exact_to) for box in self._boxes)
        names = tuple(sp.Dummy() for _ in range(self.ambient_dim))
        formula = SymbolicForm._from_form(form, names)
        if formula is None:
            raise NoExactIntegralError("Only a formula has an exact integral over a patch")
        total = expressions(sum(_by_sympy(formula, box) for box in self._boxes))
        return total[()]

    def __repr__(self) -> str:
        return f"Patch(dim={self.dim}, ambient_dim={self.ambient_dim}, pieces={len(self._boxes)})"


def _between_fixed_limits(
    share: sp.Symbol, start: sp.Expr, end: sp.Expr
) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """A parameter as a function of another, and the limits of that one."""
    if end.is_infinite:
        return start + sp.sign(end) * share, sp.S.Zero, sp.oo
    if start.is_infinite:
        return end + sp.sign(start) * share, sp.oo, sp.S.Zero
    return start + (end - start) * share, sp.S.Zero, sp.S.One


def _at(images: HostArray, u: sp.Symbol, value: sp.Expr) -> HostArray:
    return each(lambda f: f.subs(u, value), images)


def _by_sympy(form: SymbolicForm, box: _Box) -> HostArray:
    box = box.renamed()
    blade = expressions(minors(box.frame()[1:]))
    if all(entry == 0 for entry in blade):
        # A face that has shrunk, as at a pole, where the form need not even be defined.
        return np.zeros(form._channel_shape(), object)
    integrands = expressions((form._at(box.images) * blade).sum(axis=-1))
    real = sp.Tuple(*box.images, *box.ranges).free_symbols
    values = each(lambda f: iterated(f, box.ranges[::-1], real, "the patch"), integrands)
    return np.asarray(box.sign * values, object)


def _by_quadrature(form: Form, box: _Box, exact_to: int) -> Array:
    limits = expressions([span[1:] for span in box.ranges]).reshape(-1, 2)
    if has_symbols(limits) or not np.isfinite(limits := as_floats(limits)).all():
        raise TypeError(f"Expected finite numbers as limits for quadrature, got {box.ranges}.")
    rule, k = quadrature_rule(1, exact_to), len(limits)
    grid = np.indices((len(rule.weights),) * k).reshape(k, len(rule.weights) ** k).T
    nodes = np.sum(rule.points[grid] * limits, axis=2) if k else np.zeros((1, 1))
    weights = box.sign * rule.weights[grid].prod(axis=1) * math.prod(limits[:, 1] - limits[:, 0])
    frame = Program(box.frame(), box.parameters)(nodes).swapaxes(0, 1)
    if (like := form._like()) is not None:
        frame = ops(like).cast(frame, ops(like).xp.abs(like))
    values = form.evaluate(*(frame[row, ...] for row in range(k + 1)))
    if ops(values).name == "NumPy" and values.dtype == object:
        values = as_floats(values)
    return ops(values).combine(ops(values).cast(weights, values), values)
