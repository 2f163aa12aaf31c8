"""Betti numbers, orientation, boundaries and subdivision."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import QQ
from sympy.polys.matrices import DomainMatrix

import cochains as cc
from discrete.spaces import (
    MOBIUS_BAND,
    PROJECTIVE_PLANE,
    SQUARE,
    assert_close,
    assert_same,
    complexes,
    cube,
    generators,
    glued_grid,
    integers,
    meshes,
    refined,
    shuffled,
)

schemes = st.sampled_from(["midpoint", "barycentric"])


def rational_rank(matrix):
    return DomainMatrix.from_list(matrix.tolist(), QQ).to_sparse().rank() if matrix.size else 0


def betti_by_sympy(complex):
    ranks = [rational_rank(complex.boundary(k).toarray()) for k in range(complex.dim + 2)]
    return tuple(n - ranks[k] - ranks[k + 1] for k, n in enumerate(complex.counts))


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (list(itertools.combinations(range(4), 3)), (1, 0, 1)),
        ([[0], [1], [2]], (3,)),
        ([], ()),
        ([[7, 64, 10**12]], (1, 0, 0)),
        (SQUARE, (1, 0, 0)),
        (PROJECTIVE_PLANE, (1, 0, 0)),
        (MOBIUS_BAND, (1, 1, 0)),
        (glued_grid(4), (1, 2, 1)),
        (glued_grid(40, twisted=True), (1, 1, 0)),
        (list(itertools.combinations(range(9), 4)), (1, 0, 0, math.comb(8, 4))),
        (cc.batch([glued_grid(3), SQUARE.complex]), (2, 2, 1)),
    ],
)
def test_betti_numbers_of_known_spaces(space, expected):
    found = cc.betti_numbers(space)
    assert found == expected
    assert all(type(number) is int for number in found)


@pytest.mark.parametrize("order", [2, 3, 5])
def test_torsion_is_not_counted(order):
    """A disc whose rim winds `order` times round a triangle has H₁ = Z/order."""
    size = 3 * order
    ring = [3 + i % size for i in range(size + 1)]
    triangles = [
        triangle
        for i in range(size)
        for triangle in (
            [i % 3, (i + 1) % 3, ring[i]],
            [(i + 1) % 3, ring[i], ring[i + 1]],
            [ring[i], ring[i + 1], 99],
        )
    ]
    assert cc.betti_numbers(triangles) == (1, 0, 0)


def test_a_cavity_in_a_solid_is_found():
    solid = refined(cube(3), 3)
    tetrahedra = solid.complex.simplices(3)
    outer = np.abs(solid.points[tetrahedra].mean(axis=1) - 0.5).max(axis=1) > 0.25
    assert cc.betti_numbers(tetrahedra[outer]) == (1, 0, 1, 0)


@given(complexes())
def test_betti_numbers_equal_rational_ranks(complex):
    assert cc.betti_numbers(complex) == betti_by_sympy(complex)


@given(generators, st.integers(2, 4), st.floats(0.1, 0.6))
def test_betti_numbers_of_complexes_with_many_holes(rng, dim, density):
    rows = np.array(list(itertools.combinations(range(9), dim + 1)))
    complex = cc.SimplicialComplex(rng.permuted(rows[rng.random(len(rows)) < density], axis=1))
    assert cc.betti_numbers(complex) == betti_by_sympy(complex)


@settings(max_examples=150)
@given(generators, st.floats(0.05, 0.6), st.integers(1, 4))
def test_any_integer_matrix_has_its_rank_found(rng, density, bound):
    rows, inner, columns = rng.integers(1, 16, 3)
    left, right = (
        rng.integers(-bound, bound + 1, shape) * (rng.random(shape) < density)
        for shape in [(rows, inner), (inner, columns)]
    )
    for matrix in (left, left @ right):
        assert cc.betti_numbers(cc.CellComplex(matrix))[0] == rows - rational_rank(matrix)


def test_rank_is_right_where_floats_fail():
    matrix = np.eye(70, dtype=np.int64) - np.triu(np.ones((70, 70), np.int64), 1)
    matrix = matrix @ matrix.T
    assert np.linalg.matrix_rank(matrix) < 70
    assert cc.betti_numbers(cc.CellComplex(matrix)) == (0, 0)


@given(generators, st.integers(1, 4))
def test_orienting_a_sphere_gives_a_cycle(rng, dim):
    sphere = cc.SimplicialComplex(list(itertools.combinations(range(dim + 2), dim + 1)))
    scrambled = shuffled(cc.batch([sphere, sphere]), rng)[0]
    oriented = cc.orient(scrambled)
    assert not (oriented.boundary(dim) @ np.ones(oriented.count(dim))).any()
    positions, signs = scrambled.locate(oriented.simplices(dim))
    assert (positions.tolist(), signs[0]) == (list(range(2 * dim + 4)), 1)
    rebuilt = cc.SimplicialComplex(*map(oriented.simplices, range(dim + 1)))
    assert (rebuilt.boundary(dim) != oriented.boundary(dim)).nnz == 0


@pytest.mark.parametrize("space", [MOBIUS_BAND, PROJECTIVE_PLANE, glued_grid(4, twisted=True)])
def test_one_sided_surfaces_cannot_be_oriented(space):
    with pytest.raises(ValueError, match="not orientable"):
        cc.orient(space)


def test_orienting_names_a_branching_face():
    with pytest.raises(ValueError, match=r"3 simplices around the face \[0, 1\]"):
        cc.orient([[0, 1, 2], [0, 1, 3], [0, 1, 4]])


@given(generators, st.integers(2, 4))
def test_stokes_on_the_boundary_complex(rng, dim):
    solid = cc.orient(shuffled(cube(dim).complex, rng)[0])
    rim, cochain = cc.boundary_complex(solid), integers(solid, dim - 1, rng, 3)
    restricted = cc.pullback(cc.SimplicialMap(rim, solid), cochain)
    assert restricted.values.sum(axis=0).tolist() == cc.d(cochain).values.sum(axis=0).tolist()
    assert cc.betti_numbers(rim) == (1, *[0] * (dim - 2), 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dim", [2, 3])
def test_the_boundary_of_a_mesh_that_is_not_oriented_is_still_a_cycle(dim):
    oriented = cc.orient(cube(dim).complex)
    rows = oriented.simplices(dim).copy()
    rows[-1, :2] = rows[-1, 1::-1]
    rim = cc.boundary_complex(cc.SimplicialComplex(rows))
    assert rim == cc.boundary_complex(oriented)
    assert not rim.boundary(dim - 1).sum(axis=1).any()


def test_the_rim_of_a_moebius_band_is_a_cycle():
    rim = cc.boundary_complex([[i, (i + 1) % 5, (i + 2) % 5] for i in range(5)])
    assert (rim.counts, rim.boundary(1).sum(axis=1).tolist()) == ((5, 5), [0] * 5)


@pytest.mark.parametrize(
    ("boundaries", "expected"),
    [
        (([[0, 0]], [[0], [0]]), (1, 2, 1)),
        (([[0, 0]], [[2], [0]]), (1, 1, 0)),
        (([[0]], [[2]], [[0]]), (1, 0, 0, 1)),
        ((scipy.sparse.csr_array(([0, 1, -1], ([0, 0, 1], [0, 1, 1]))),), (1, 1)),
    ],
    ids=["torus", "Klein bottle", "projective space", "stored zero"],
)
def test_betti_numbers_of_cell_complexes(boundaries, expected):
    assert cc.betti_numbers(cc.CellComplex(*boundaries)) == expected


def test_a_cell_complex_says_what_it_is_for():
    with pytest.raises(TypeError, match=r"CellComplex\. That serves `homology`"):
        cc.orient(cc.CellComplex([[1], [-1]]))


def test_boundaries_of_a_curve_a_closed_surface_and_a_batch():
    assert cc.boundary_complex([[4, 2], [2, 9]]).vertices.tolist() == [4, 9]
    assert cc.boundary_complex(cc.orient(glued_grid(3))).counts == ()
    fine, shifted = cc.subdivide(SQUARE), SQUARE.with_points(SQUARE.points + 5)
    rims = cc.boundary_complex(cc.batch([fine, shifted]))
    assert [rim.complex.counts for rim in rims] == [(8, 8), (4, 4)]
    assert rims[1].points.tolist() == shifted.points.tolist()


@given(complexes(3), schemes, generators)
def test_subdivision_keeps_the_topology_and_commutes_with_d(complex, scheme, rng):
    fine = cc.subdivide(complex, scheme=scheme)
    assert cc.betti_numbers(fine) == cc.betti_numbers(complex)
    for k in range(complex.dim + 1):
        cochain = integers(fine, k, rng)
        assert_same(
            cc.coarsen(cc.d(cochain), complex, scheme=scheme),
            cc.d(cc.coarsen(cochain, complex, scheme=scheme)),
        )


def cubic_form(rng, k, n):
    weights = rng.normal(size=(n, math.comb(n, k))) / 12
    return cc.Form(lambda p: (p @ weights) ** 3, k, n)


@given(meshes(4), generators)
def test_integration_is_invariant_under_subdivision(mesh, rng):
    scheme = "barycentric" if mesh.complex.dim < 4 and rng.random() < 0.5 else "midpoint"
    mesh = mesh.with_points(mesh.points[:, :5] / 3)
    fine = cc.subdivide(mesh, scheme=scheme)
    for k in range(mesh.complex.dim + 1):
        form = cubic_form(rng, k, 5)
        pieces = cc.integrate(form, fine, exact_to=3)
        assert_close(cc.coarsen(pieces, mesh, scheme=scheme), cc.integrate(form, mesh, exact_to=3))


@pytest.mark.parametrize("dim", [1, 2, 3, 4, 5])
def test_midpoint_pieces_are_equal_and_oriented_as_their_parent(dim):
    points = np.eye(dim + 1, dim, -1)
    fine = cc.subdivide(cc.Mesh([[1, 0, *range(2, dim + 1)]], points))
    corners = fine.points[fine.complex.simplices(dim)]
    assert_close(np.linalg.det(corners[:, 1:] - corners[:, :1]), np.full(2**dim, -(0.5**dim)))


def test_repeated_midpoint_subdivision_keeps_the_shapes():
    fine = refined(cube(3), 3)
    ends = fine.points[fine.complex.simplices(1)]
    assert set(((8 * (ends[:, 0] - ends[:, 1])) ** 2).sum(axis=1)) == {1, 2, 3}


def test_subdivision_keeps_integer_points_exact():
    points = cc.subdivide(SQUARE, scheme="barycentric").points.tolist()
    assert [Fraction(2, 3), Fraction(1, 3)] in points


@pytest.mark.parametrize("scheme", ["midpoint", "barycentric"])
def test_subdividing_a_batch_subdivides_each_member(scheme):
    members = [cc.Mesh([[1, 0]], np.eye(2)), cube(2), cc.Mesh([[0]], [[3.0, 4.0]]), cube(2)]
    fine = cc.subdivide(cc.batch(members), scheme=scheme)
    for member, part in zip(members, fine, strict=True):
        alone = cc.subdivide(member, scheme=scheme)
        assert part.complex == alone.complex
        assert_close(part.points, alone.points)


def test_an_oversized_subdivision_is_refused():
    with pytest.raises(ValueError, match="limit on simplices"):
        cc.subdivide(cc.SimplicialComplex([range(12)]), scheme="barycentric")


@given(meshes(), generators)
def test_the_integration_matrix_is_linear(mesh, rng):
    k = int(rng.integers(mesh.complex.dim + 1))
    forms, mixing = [cubic_form(rng, k, 8) for _ in range(3)], rng.normal(size=(2, 3))
    mixed = cc.Form(lambda p: mixing @ np.stack([form(p) for form in forms], axis=-2), k, 8)
    columns = np.stack([cc.integrate(form, mesh, exact_to=3).values for form in forms], axis=1)
    assert_close(cc.integrate(mixed, mesh, exact_to=3), columns @ mixing.T)
    chains = rng.normal(size=(mesh.complex.count(k), 4))
    over_chains = cc.integrate(mixed, mesh, exact_to=3, over=cc.Chain(mesh, k, chains))
    assert_close(over_chains, chains.T @ columns @ mixing.T)


@given(meshes(4), generators)
def test_the_integration_matrix_is_equivariant_to_permutation_and_reorientation(mesh, rng):
    other, back = shuffled(mesh.complex, rng, relabel=True)
    points = mesh.points.copy()
    points[other.vertices] = back.matrix(0).T @ mesh.points[mesh.complex.vertices]
    for k in range(other.dim + 1):
        form = cubic_form(rng, k, 8)
        expected = back.matrix(k).T @ cc.integrate(form, mesh, exact_to=3).values
        assert_close(cc.integrate(form, cc.Mesh(other, points), exact_to=3), expected)
