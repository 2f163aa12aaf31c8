"""Exterior calculus from the textbook definitions, in SymPy, sharing nothing with the library.

A form is a dict from ascending index tuples to expressions in `coordinates(n)`.
"""

import itertools

import sympy as sp
from sympy.combinatorics import Permutation


def coordinates(n):
    return sp.symbols(f"x:{n}")


def indices(n, k):
    return list(itertools.combinations(range(n), k))


def from_polynomial(form):
    x = coordinates(form.ambient_dim)
    monomials = [sp.prod(map(sp.Pow, x, row)) for row in form.exponents.tolist()]
    return {
        index: sp.expand(sp.Add(*map(sp.Mul, monomials, form.coefficients[:, column])))
        for column, index in enumerate(indices(form.ambient_dim, form.degree))
    }


def component(form, index):
    """The alternating tensor's entry at indices in any order."""
    if len(set(index)) < len(index):
        return 0
    order = sorted(range(len(index)), key=index.__getitem__)
    return Permutation(order).signature() * form[tuple(sorted(index))]


def d(form, n, k):
    x = coordinates(n)
    return {
        index: sum(
            (-1) ** p * sp.diff(form[index[:p] + index[p + 1 :]], x[i]) for p, i in enumerate(index)
        )
        for index in indices(n, k + 1)
    }


def wedge(left, right, n):
    degree = len(next(iter(left))) + len(next(iter(right)))
    result = dict.fromkeys(indices(n, degree), 0)
    for (i, f), (j, g) in itertools.product(left.items(), right.items()):
        if not set(i) & set(j):
            key = tuple(sorted(i + j))
            result[key] += component({key: f * g}, i + j)
    return result


def interior(field, form, n, k):
    return {
        index: sum(field[j] * component(form, (j, *index)) for j in range(n))
        for index in indices(n, k - 1)
    }


def lie_derivative(field, form, n):
    """The tensor formula, which does not use Cartan's."""
    x = coordinates(n)
    return {
        index: sum(
            field[j] * sp.diff(value, x[j])
            + sum(
                sp.diff(field[j], x[i]) * component(form, (*index[:p], j, *index[p + 1 :]))
                for p, i in enumerate(index)
            )
            for j in range(n)
        )
        for index, value in form.items()
    }


def star(form, n):
    top = {tuple(range(n)): 1}
    rests = {index: tuple(i for i in range(n) if i not in index) for index in form}
    return {rest: component(top, index + rest) * form[index] for index, rest in rests.items()}


def pullback(images, source, form, k):
    place = dict(zip(coordinates(len(images)), map(sp.sympify, images), strict=True))
    jacobian = sp.Matrix(len(images), len(source), lambda i, j: sp.diff(images[i], source[j]))
    return {
        columns: sum(
            sp.sympify(value).xreplace(place) * jacobian.extract(rows, columns).det("berkowitz")
            for rows, value in form.items()
        )
        for columns in indices(len(source), k)
    }


def integral(form, corners):
    """Iterated `sympy.integrate` over the parametrised simplex."""
    first, *others = (sp.Matrix(list(corner)) for corner in corners)
    k, t = len(others), sp.symbols(f"t:{len(others)}")
    place = sum((s * (corner - first) for s, corner in zip(t, others, strict=True)), first)
    value = sp.expand(pullback(list(place), t, form, k)[tuple(range(k))])
    for i in reversed(range(k)):
        antiderivative = sp.integrate(value, t[i])
        ends = [antiderivative.xreplace({t[i]: sp.S(end)}) for end in (0, 1 - sum(t[:i]))]
        value = sp.expand(ends[1] - ends[0])
    return value


def equal(left, right):
    return left.keys() == right.keys() and all(sp.expand(left[i] - right[i]) == 0 for i in left)
