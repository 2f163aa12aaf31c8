"""Evaluating SymPy expressions in any array library."""

import contextlib
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp

from cochains._base.arrays import Array, HostArray, ops

from ._expressions import COMPLEX_PARTS, symbols_in

# `lambdify` has no target for the array API, and hands bare numbers to functions of tensors.
_SAME_NAME = "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp log sign floor"
_ARRAY_API = {getattr(sp, name): name for name in _SAME_NAME.split()} | {
    sp.Abs: "abs",
    sp.ceiling: "ceil",
    sp.Lt: "less",
    sp.Le: "less_equal",
    sp.Gt: "greater",
    sp.Ge: "greater_equal",
    sp.Eq: "equal",
    sp.Ne: "not_equal",
    sp.Not: "logical_not",
}
_FOLDS = {sp.Max: "maximum", sp.Min: "minimum", sp.And: "logical_and", sp.Or: "logical_or"}
_RECIPROCALS = {sp.sec: sp.cos, sp.csc: sp.sin, sp.cot: sp.tan}
_RECIPROCALS |= {sp.sech: sp.cosh, sp.csch: sp.sinh, sp.coth: sp.tanh}
# SciPy's are 0 or NaN for some negative arguments.
_BY_GAMMA = sp.factorial, sp.binomial, sp.RisingFactorial, sp.FallingFactorial
# For negative arguments these are complex, and the libraries give only the real part.
_CUT_BELOW_ZERO = sp.Ci, sp.Chi, sp.loggamma
_LAMBDIFY_TARGETS = {"NumPy": "scipy", "Torch": "torch", "JAX": "jax"}

_Step = Callable[..., Array]
"""Takes the points, then the values of earlier steps."""


class Program:
    """An array of expressions as a list of array operations, with equal parts computed once."""

    def __init__(self, components: HostArray, coordinates: tuple[sp.Symbol, ...]) -> None:
        unknown = symbols_in(components) - set(coordinates)
        if unknown:
            raise TypeError(
                f"Expected a form in its coordinates {coordinates} alone, got the symbols "
                f"{', '.join(sorted(map(str, unknown)))}. Substitute values with form.subs(...), "
                "or integrate exactly over NumPy points."
            )
        self._components, self._coordinates, self._shape = components, coordinates, components.shape
        self._steps: list[tuple[_Step, list[int]]] = []
        self._numbers: dict[sp.Basic, int] = {}
        self._outputs = [self._number(entry) for entry in components.flat]

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self._components, self._coordinates)

    def __call__(self, points: Array) -> Array:
        xp, leading = ops(points).xp, tuple(points.shape[:-1])
        values: list[Array] = []
        for step, arguments in self._steps:
            values.append(step(points, *[values[number] for number in arguments]))
        columns = [values[number] for number in self._outputs]
        stacked = xp.stack(columns, axis=-1) if columns else points[..., :0]
        return xp.reshape(stacked, (*leading, *self._shape))

    def _number(self, node: sp.Basic) -> int:
        if node not in self._numbers:
            step, arguments = self._translate(node)
            self._steps.append((step, [self._number(argument) for argument in arguments]))
            self._numbers[node] = len(self._steps) - 1
        return self._numbers[node]

    def _translate(self, node: Any) -> tuple[_Step, tuple[Any, ...]]:
        if node in self._coordinates:
            axis = self._coordinates.index(node)
            return lambda points: points[..., axis], ()
        if node in (sp.true, sp.false):
            truth = float(bool(node))
            return lambda points: _filled(points, truth) > 0, ()
        if node.is_number:
            value = _python_number(node)
            return lambda points: _filled(points, value), ()
        if node.is_Add or node.is_Mul:
            return _arithmetic(node, operator.add if node.is_Add else operator.mul)
        if node.is_Pow:
            if not node.exp.is_number:
                return lambda _, base, exponent: base**exponent, node.args
            power = int(node.exp) if node.exp.is_Integer else _python_number(node.exp)
            return lambda _, base: base**power, (node.base,)
        if node.func is sp.Piecewise:
            pieces = [Program(np.array(value), self._coordinates) for value, _ in node.args]
            return functools.partial(_branches, pieces), tuple(test for _, test in node.args)
        return _function(node)


def _python_number(node: sp.Expr) -> float | complex:
    value = complex(node)
    return value if value.imag else value.real


def _filled(points: Array, value: float | complex) -> Array:
    return ops(points).xp.zeros_like(points[..., 0]) + value


def _arithmetic(node: sp.Expr, combine: Callable[[Any, Any], Any]) -> tuple[_Step, tuple[Any, ...]]:
    varying, constants = sp.sift(node.args, lambda argument: not argument.is_number, binary=True)
    constant = [_python_number(node.func(*constants))] if constants else []
    return lambda _, *values: functools.reduce(combine, [*values, *constant]), tuple(varying)


def _function(node: Any) -> tuple[_Step, tuple[Any, ...]]:
    kind = node.func
    if kind in _ARRAY_API:
        name = _ARRAY_API[kind]
        return lambda points, *values: getattr(ops(points).xp, name)(*values), node.args
    if kind in _FOLDS:
        name = _FOLDS[kind]
        return lambda p, *values: functools.reduce(getattr(ops(p).xp, name), values), node.args
    if kind in _RECIPROCALS:
        return lambda _, value: 1 / value, (_RECIPROCALS[kind](*node.args),)
    if kind in COMPLEX_PARTS:
        return functools.partial(_complex_part, kind), node.args
    if kind in _BY_GAMMA:
        product = sp.expand_func(node)
        return lambda _, value: value, (product.rewrite(sp.gamma, piecewise=False),)
    if kind is sp.KroneckerDelta:
        return _piecewise, (sp.S.One, sp.Eq(*node.args), sp.S.Zero, sp.true)
    if kind is sp.Heaviside:
        x, at_zero = node.args
        return _piecewise, (sp.S.One, x > 0, sp.S.Zero, x < 0, at_zero, sp.true)
    if isinstance(node, sp.core.function.AppliedUndef | sp.DiracDelta) or not node.is_Function:
        raise TypeError(f"Expected functions that have numerical values, got {node}. Replace it.")
    varying = [argument for argument in node.args if not argument.is_Integer]
    return functools.partial(_special, node, tuple(varying)), tuple(varying)


def _complex_part(kind: type, points: Array, values: Array) -> Array:
    xp = ops(points).xp
    real, imaginary = values, xp.zeros_like(values)
    if xp.isdtype(values.dtype, "complex floating"):
        real, imaginary = xp.real(values), xp.imag(values)
        values = xp.conj(values)
    if kind is sp.arg:
        return xp.atan2(imaginary, real)
    return {sp.re: real, sp.im: imaginary, sp.conjugate: values}[kind]


def _branches(programs: list[Program], points: Array, *tests: Array) -> Array:
    """A branch has no gradient where it is not taken, as that might be NaN."""
    library, pieces = ops(points), []
    xp, is_open = library.xp, _filled(points, 1.0) > 0
    for program, test in zip(programs, tests, strict=True):
        own = xp.where((is_open & test)[..., None], points, library.stop_gradient(points))
        with np.errstate(all="ignore") if library.name == "NumPy" else contextlib.nullcontext():
            pieces += [program(own), test]
        is_open = is_open & ~test
    return _piecewise(points, *pieces)


def _piecewise(points: Array, *pieces: Array) -> Array:
    result = _filled(points, float("nan"))
    for position in range(len(pieces) - 2, -1, -2):
        result = ops(points).xp.where(pieces[position + 1], pieces[position], result)
    return result


@functools.lru_cache(maxsize=256)
def _lambdified(node: sp.Expr, arguments: tuple[sp.Expr, ...], target: str) -> _Step:
    dummies = [sp.Dummy() for _ in arguments]
    call = node.func(*[dummies[arguments.index(a)] if a in arguments else a for a in node.args])
    return sp.lambdify(dummies, call, target)  # type: ignore[no-any-return]


def _special(node: sp.Expr, arguments: tuple[sp.Expr, ...], points: Array, *values: Array) -> Array:
    """A function that the array API lacks, through SymPy's own translation."""
    library, xp = ops(points).name, ops(points).xp
    if node.func in _CUT_BELOW_ZERO and xp.isdtype(values[0].dtype, "real floating"):
        values = (xp.where(values[0] < 0, _filled(points, float("nan")), values[0]),)
    try:
        return _lambdified(node, arguments, _LAMBDIFY_TARGETS[library])(*values)
    except (AttributeError, KeyError, NameError, RuntimeError, TypeError, ValueError) as error:
        raise TypeError(
            f"Expected functions that {library} can evaluate, got {node.func}. Rewrite the "
            "expression, or use points in another array library."
        ) from error
