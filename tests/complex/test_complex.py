import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy.combinatorics import Permutation

import cochains as cc

labels = st.sampled_from([0, 1, 2, 3, 5, 8, 64, 1000, 2**40, 2**62])
simplex_lists = st.lists(st.lists(labels, min_size=1, max_size=6, unique=True), max_size=6)


def closure_by_hand(simplices, k):
    """The documented order: the user's simplices, first wins, then faces lexicographically."""
    own = {}
    for simplex in simplices:
        if len(simplex) == k + 1 and k > 0:
            own.setdefault(tuple(sorted(simplex)), simplex)
    faces = {face for s in simplices for face in itertools.combinations(sorted(s), k + 1)}
    return [*own.values(), *map(list, sorted(faces - own.keys()))]


@given(simplex_lists)
def test_simplices_keep_their_order_and_orientation(simplices):
    complex = cc.SimplicialComplex(simplices)
    assert complex.dim == max(map(len, simplices), default=0) - 1
    for k in range(complex.dim + 2):
        assert complex.simplices(k).tolist() == closure_by_hand(simplices, k)
        assert complex.simplices(k).shape == (complex.count(k), k + 1)


@given(simplex_lists)
def test_boundary_is_the_alternating_sum_of_faces(simplices):
    complex = cc.SimplicialComplex(simplices)
    for k in range(1, complex.dim + 2):
        faces = complex.simplices(k - 1).tolist()
        position = {frozenset(face): row for row, face in enumerate(faces)}
        expected = np.zeros((len(faces), complex.count(k)), int)
        for column, simplex in enumerate(complex.simplices(k).tolist()):
            for omitted in range(k + 1):
                face = simplex[:omitted] + simplex[omitted + 1 :]
                row = position[frozenset(face)]
                parity = Permutation([faces[row].index(v) for v in face]).signature()
                expected[row, column] = (-1) ** omitted * parity
        assert np.array_equal(complex.boundary(k).toarray(), expected)
        assert (complex.boundary(k - 1) @ complex.boundary(k)).count_nonzero() == 0


def test_sparse_labels_name_only_their_own_vertices():
    complex = cc.SimplicialComplex([[7, 64, 1000]])
    assert complex.vertices.tolist() == [7, 64, 1000]
    assert complex.boundary(2).toarray().ravel().tolist() == [1, -1, 1]


def test_rows_too_wide_for_one_integer_key_are_still_told_apart(rng):
    simplices = [rng.choice(3000, 8, replace=False).tolist() for _ in range(60)]
    complex = cc.SimplicialComplex(simplices)
    assert complex.simplices(6).tolist() == closure_by_hand(simplices, 6)


def test_both_directions_of_an_edge_count_once():
    assert cc.SimplicialComplex([[1, 0], [0, 1], [1, 2]]).simplices(1).tolist() == [[1, 0], [1, 2]]


def test_arrays_lists_and_several_arguments_agree(backend):
    expected = cc.SimplicialComplex([[2, 1, 0], [2, 3], [5]])
    triangles = backend.array([[2, 1, 0]], "int32")
    assert cc.SimplicialComplex(triangles, iter([(2, 3)]), np.array([[5]], "u1")) == expected
    assert expected != cc.SimplicialComplex([[0, 1, 2], [2, 3], [5]])


def test_euler_characteristic_of_spheres():
    for dim in range(5):
        sphere = cc.SimplicialComplex(itertools.combinations(range(dim + 2), dim + 1))
        assert sphere.euler_characteristic == 1 + (-1) ** dim


def test_a_complex_cannot_be_changed_from_outside():
    given_rows = np.array([[0, 1]])
    complex = cc.SimplicialComplex(given_rows)
    given_rows[0, 0] = 9
    assert complex.simplices(1).tolist() == [[0, 1]]
    with pytest.raises(ValueError, match="read-only"):
        complex.simplices(1)[0, 0] = 9


def test_locate_gives_positions_and_relative_orientations():
    complex = cc.SimplicialComplex([[0, 2, 1], [1, 2, 3]])
    positions, signs = complex.locate([[2, 3, 1], [0, 1, 2]])
    assert (positions.tolist(), signs.tolist()) == ([1, 0], [1, -1])
    with pytest.raises(ValueError, match=r"\[0, 3\]"):
        complex.locate([[0, 3]])


@pytest.mark.parametrize(
    ("simplices", "error", "message"),
    [
        ([[0, 1, 1]], ValueError, r"repeated vertex in \[0, 1, 1\]"),
        ([[0, -1]], ValueError, "got -1"),
        ([[0.5, 1]], TypeError, "integers"),
        ([["a", "b"]], TypeError, "integers"),
        ([[0, 2**70]], TypeError, "integers"),
        ([0, 1, 2], TypeError, "sequence of vertices"),
        ([{0, 1}], TypeError, "order orients"),
        ([[]], ValueError, "none"),
        ([[[0, 1], [2, 3]]], ValueError, "nested"),
        (np.arange(3), ValueError, "one simplex per row"),
        (None, TypeError, "list of simplices"),
        ([range(40)], ValueError, "limit on the dimension"),
        (np.arange(21 * 50).reshape(50, 21), ValueError, "limit on vertex entries"),
    ],
)
def test_bad_simplices_are_named(simplices, error, message):
    with pytest.raises(error, match=message):
        cc.SimplicialComplex(simplices)
