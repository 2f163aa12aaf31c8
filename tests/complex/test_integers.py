"""Machine integers give the exact result or an error, and never wrap around."""

from fractions import Fraction

import jax
import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given
from hypothesis import strategies as st

import cochains as cc
from cochains import io
from cochains._base.arrays import to_numpy
from cochains.ect import neighbourhoods

TRIANGLE = cc.SimplicialComplex([[0, 2, 1]])
MIRROR = cc.SimplicialMap(TRIANGLE, TRIANGLE, [1, 0, 2])


def edges(values):
    return cc.Cochain(TRIANGLE, 1, values)


def vertices(values):
    return cc.Cochain(TRIANGLE, 0, values)


def chain(values):
    return cc.Chain(TRIANGLE, 1, values)


# Each is an operation on three values, and its result in Python's integers.
OPERATIONS = {
    "negation": (lambda x: (-edges(x)).values, lambda a, b, c: [-a, -b, -c]),
    "sum": (lambda x: (edges(x) + edges(x)).values, lambda a, b, c: [2 * a, 2 * b, 2 * c]),
    "scaling": (lambda x: (-300 * edges(x)).values, lambda *x: [-300 * a for a in x]),
    "d": (lambda x: cc.d(vertices(x)).values, lambda a, b, c: [b - a, c - a, c - b]),
    "boundary": (lambda x: cc.boundary(chain(x)).values, lambda a, b, c: [-a - b, a - c, b + c]),
    "cup": (lambda x: cc.cup(edges(x), edges(x)).values, lambda a, b, c: [-a * c]),
    "pair": (lambda x: cc.pair(edges(x), chain(x)), lambda a, b, c: a * a + b * b + c * c),
    "host pair": (
        lambda x: cc.pair(edges(x), chain([2**40, 0, -1])),
        lambda a, b, c: 2**40 * a - c,
    ),
    "sparse pair": (
        lambda x: cc.pair(edges(x), chain(scipy.sparse.csr_array([[3], [0], [-1]]))),
        lambda a, b, c: [3 * a - c],
    ),
    "pullback": (lambda x: cc.pullback(MIRROR, edges(x)).values, lambda a, b, c: [-a, c, b]),
    "total": (lambda x: cc.readout(edges(x), "sum"), lambda *x: sum(x)),
    "l1": (lambda x: cc.readout(edges(x), "l1"), lambda *x: sum(map(abs, x))),
    "squares": (lambda x: cc.readout(edges(x)), lambda *x: sum(a * a for a in x)),
    "gram": (lambda x: cc.readout(edges(x), "gram"), lambda *x: sum(a * a for a in x)),
}
DTYPES = ["bool", "int8", "uint8", "int16", "int32", "uint32", "int64", "uint64"]


def extremes(dtype):
    if dtype == "bool":
        return [1, 0, 1]
    return [np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max - 1]


def fits(expected, bits):
    return all(
        -(2 ** (bits - 1)) <= entry < 2 ** (bits - 1) for entry in np.ravel(expected).tolist()
    )


@pytest.mark.parametrize("dtype", DTYPES)
@given(data=st.data())
def test_numpy_is_exact(dtype, data):
    low, high = min(extremes(dtype)), max(extremes(dtype))
    entries = st.integers(low, high) | st.sampled_from(extremes(dtype))
    values = data.draw(st.tuples(entries, entries, entries))
    for name, (operation, by_hand) in OPERATIONS.items():
        assert operation(np.array(values, dtype)).tolist() == by_hand(*values), name


@pytest.mark.parametrize("library", ["torch", "vmap", "jax", "jit", "strict"])
def test_other_libraries_are_exact_where_the_result_fits_and_else_raise(library, monkeypatch):
    import array_api_strict

    # JAX remembers the 32-bit copy of a host array, and would hand it to later 64-bit tests.
    monkeypatch.setitem(globals(), "TRIANGLE", triangle := cc.SimplicialComplex([[0, 2, 1]]))
    monkeypatch.setitem(globals(), "MIRROR", cc.SimplicialMap(triangle, triangle, [1, 0, 2]))
    xp, bits = {
        "jax": (jax.numpy, 32),
        "jit": (jax.numpy, 32),
        "strict": (array_api_strict, 64),
    }.get(library, (torch, 64))
    cases = [(dtype, extremes(dtype)) for dtype in (["int8"] if bits == 32 else DTYPES[:4])]
    cases += [(f"int{bits}", extremes(f"int{bits}")), (f"int{bits}", [0, 2 ** (bits - 2), 0])]
    with jax.enable_x64(False):
        for name, (operation, by_hand) in OPERATIONS.items():
            if library == "jit":
                operation = jax.jit(operation)
            elif library == "vmap":
                operation = lambda x, f=operation: torch.vmap(f)(x[None])[0]  # noqa: E731
            for dtype, values in cases[library == "jit" :]:
                expected = np.array(by_hand(*values), object)
                may_refuse = not fits(expected, bits) or name in ("cup", "host pair")
                errors = (OverflowError, jax.errors.JaxRuntimeError, ValueError)
                try:
                    found = to_numpy(operation(xp.asarray(np.array(values, dtype))))
                except errors as error:
                    assert may_refuse and "outgrows" in str(error), (name, values)  # noqa: PT017, PT018
                else:
                    assert found.tolist() == expected.tolist(), (name, values)


def test_compiled_torch_raises_when_it_runs():
    torch.compiler.reset()
    slope = torch.compile(OPERATIONS["d"][0], fullgraph=True, backend="eager")
    assert slope(torch.tensor([100, -100, 0], dtype=torch.int8)).tolist() == [-200, -100, 100]
    with pytest.raises(RuntimeError, match="outgrows"):
        slope(torch.tensor([2**62, -(2**62) - 1, 0]))


def test_a_type_is_kept_while_the_result_is_sure_to_fit(backend):
    small = backend.array([1, 2, 3], "int16")
    for name in ("negation", "sum", "scaling", "d", "boundary", "cup", "total"):
        assert OPERATIONS[name][0](small).dtype == small.dtype, name
    assert cc.d(vertices([2**62, 2**62, 2**62 + 1])).values.dtype == np.int64


def test_exact_numbers_meet_machine_integers_without_wrapping():
    mixed = edges([np.int64(2**62), Fraction(1, 2), 0])
    assert (4 * mixed).values.tolist() == [2**64, 2, 0]
    assert (mixed - edges(np.array([2**63, 0, 1], "uint64"))).values[0] == -(2**62)
    assert (10**30 * edges([1, 2, 3])).values[2] == 3 * 10**30
    assert cc.wedge(edges([2**40, 0, 0]), edges([0, 2**40, 0])).values[0] == Fraction(-(2**80), 6)
    assert cc.readout(edges([2**62] * 3), "mean") == 2.0**62


def test_sparse_chains_widen_or_raise():
    small = chain(scipy.sparse.csr_array(np.array([[200], [200], [0]], "uint8")))
    assert (small + small).values.toarray().T.tolist() == [[400, 400, 0]]
    assert (-small * 3).values.toarray().T.tolist() == [[-600, -600, 0]]
    with pytest.raises(OverflowError, match="sparse"):
        cc.boundary(chain(scipy.sparse.csr_array([[2**62], [2**62 + 1], [0]])))


def test_a_cell_complex_is_not_closed_by_wrapping():
    with pytest.raises(OverflowError, match="squares"):
        cc.CellComplex([[2**32]], [[2**32]])


def test_unsigned_values_can_turn_negative():
    mesh = cc.Mesh([[0, 1]], np.array([[5], [200]], "uint8"))
    assert neighbourhoods(mesh, centred=True).points.ravel().tolist() == [0, 195, -195, 0]
    flow = cc.Cochain(mesh, 1, np.array([7], "uint8"))
    assert io.to_pyg(mesh, edge_attr=flow).edge_attr.tolist() == [7, -7]
