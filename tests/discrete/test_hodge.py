"""Whitney forms, stars, mass matrices, Laplacians and the Hodge decomposition."""

import itertools
import math

import numpy as np
import pytest
import scipy.linalg
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import cochains as cc
from discrete.spaces import (
    PROJECTIVE_PLANE,
    SQUARE,
    assert_close,
    assert_same,
    complexes,
    cube,
    degrees,
    floats,
    fractions,
    generators,
    glued_grid,
    meshes,
    refined,
    shuffled,
    torus,
)

DUALS = ["barycentric", "circumcentric"]
metrics = st.sampled_from(["combinatorial", *DUALS, "whitney"])


def gram(mesh, k, metric):
    if metric == "combinatorial":
        return np.eye(mesh.complex.count(k))
    if metric == "whitney":
        return cc.mass_matrix(mesh, k).toarray()
    return cc.hodge_star_matrix(mesh, k, dual=metric).toarray()


def volumes(mesh, k):
    corners = mesh.points[mesh.complex.simplices(k)].astype(float)
    edges = corners[:, 1:] - corners[:, :1]
    return np.sqrt(np.linalg.det(edges @ edges.swapaxes(1, 2))) / math.factorial(k)


def skewed_cube(dim, rng):
    solid = cube(dim)
    points = 3 * solid.points + rng.uniform(-0.3, 0.3, solid.points.shape)
    return cc.Mesh(shuffled(solid.complex, rng)[0], points)


@given(meshes(4), generators)
def test_integrating_a_whitney_form_returns_its_cochain(mesh, rng):
    for k in range(mesh.complex.dim + 1):
        cochain = floats(mesh, k, rng, 2)
        form = cc.whitney_form(cochain, mesh)
        assert_close(cc.integrate(form, mesh, exact_to=2), cochain)
        assert_close(cc.integrate(form, mesh), cochain)


@settings(max_examples=10)
@given(meshes(2), generators)
def test_whitney_forms_of_fractions_integrate_exactly_over_a_subdivision(mesh, rng):
    cochain = fractions(mesh, *degrees(mesh.complex, rng, 1), rng)
    pieces = cc.integrate(cc.whitney_form(cochain, mesh), cc.subdivide(mesh))
    assert_same(cc.coarsen(pieces, mesh), cochain)


@given(st.integers(1, 4), generators)
def test_whitney_interpolation_reproduces_constant_forms(dim, rng):
    mesh, k = skewed_cube(dim, rng), int(rng.integers(dim + 1))
    constant = rng.normal(size=math.comb(dim, k))
    form = cc.Form(lambda p: 0 * p[..., :1] + constant, k, dim)
    inside = rng.uniform(0.7, 2.3, (3, 4, dim))
    assert_close(cc.whitney_form(cc.integrate(form, mesh, exact_to=0), mesh)(inside), form(inside))


@given(meshes(), generators)
def test_whitney_interpolation_commutes_with_d(mesh, rng):
    k, fine = int(rng.integers(mesh.complex.dim)), cc.subdivide(mesh.with_points(mesh.points / 1))
    cochain = floats(mesh, k, rng)
    expected = cc.d(cc.integrate(cc.whitney_form(cochain, mesh), fine))
    assert_close(cc.integrate(cc.whitney_form(cc.d(cochain), mesh), fine), expected)
    assert_close(cc.integrate(cc.d(cc.whitney_form(cochain, mesh)), fine, exact_to=0), expected)


@given(st.integers(1, 3), generators)
def test_the_wedge_of_cochains_integrates_the_wedge_of_their_whitney_forms(dim, rng):
    mesh = skewed_cube(dim, rng)
    a, b = (floats(mesh, k, rng) for k in degrees(mesh.complex, rng, 2))
    product = cc.wedge(cc.whitney_form(a, mesh), cc.whitney_form(b, mesh))
    assert_close(cc.wedge(a, b), cc.integrate(product, mesh, exact_to=2))


def test_a_whitney_form_refuses_where_it_has_no_single_value(rng):
    form = cc.whitney_form(floats(SQUARE, 1, rng), SQUARE)
    with pytest.raises(ValueError, match="points on the mesh"):
        form([[0.5, 1.001]])
    with pytest.raises(ValueError, match="exact_to"):
        cc.integrate(form, cc.Mesh([[0, 1]], [[1, 0], [0, 0.9]]))
    twice = cc.batch([SQUARE, SQUARE])
    with pytest.raises(ValueError, match="overlap"):
        cc.whitney_form(floats(twice, 1, rng), twice)([0.5, 0.25])


@given(st.integers(1, 4), generators)
def test_the_mass_matrix_integrates_products_of_whitney_forms(dim, rng):
    mesh, k = skewed_cube(dim, rng), int(rng.integers(dim + 1))
    cochain, rule = floats(mesh, k, rng, 3), cc.quadrature_rule(dim, 2)
    samples = cc.whitney_form(cochain, mesh)(rule.points @ mesh.points[mesh.complex.simplices(dim)])
    expected = np.einsum("t,q,tqai,tqbi->ab", volumes(mesh, dim), rule.weights, samples, samples)
    assert_close(cochain.values.T @ cc.mass_matrix(mesh, k) @ cochain.values, expected)


def test_mass_matrices_of_the_unit_triangle():
    triangle = cc.Mesh([[0, 1, 2]], [[0, 0], [1, 0], [0, 1]])
    assert_close(24 * cc.mass_matrix(triangle, 0).toarray(), 1 + np.eye(3))
    assert_close(6 * cc.mass_matrix(triangle, 1).toarray(), [[2, 1, 0], [1, 2, 0], [0, 0, 1]])
    assert_close(cc.mass_matrix(triangle, 2).toarray(), [[2]])


def test_the_circumcentric_star_has_the_cotangent_weights_also_when_obtuse():
    points = np.array([[0, 0, 0], [4, 0, 1], [1, 1, 0.0]])
    expected = []
    for i, j in itertools.combinations(range(3), 2):
        u, v = points[[i, j]] - points[3 - i - j]
        expected.append(u @ v / np.linalg.norm(np.cross(u, v)) / 2)
    star = cc.hodge_star_matrix(cc.Mesh([[2, 1, 0]], points), 1, dual="circumcentric")
    assert min(expected) < 0
    assert_close(star.diagonal(), expected)


@given(st.integers(1, 4), generators)
def test_circumcentric_cells_and_their_simplices_tile_the_volume(dim, rng):
    mesh = skewed_cube(dim, rng)
    for k in range(dim + 1):
        star = cc.hodge_star_matrix(mesh, k, dual="circumcentric").diagonal()
        assert_close(star @ volumes(mesh, k) ** 2 / math.comb(dim, k), volumes(mesh, dim).sum())


@given(st.integers(1, 3), generators)
def test_barycentric_cells_are_made_of_the_barycentric_subdivision(dim, rng):
    points = np.eye(dim + 1) + rng.uniform(-0.2, 0.2, (dim + 1, dim + 1))
    mesh = cc.Mesh([rng.permutation(dim + 1)], points)
    fine = cc.subdivide(mesh, scheme="barycentric")
    supports = np.linalg.solve(points.T, fine.points.T).T > 1e-9
    for k in range(dim + 1):
        pieces = supports[fine.complex.simplices(dim - k)]
        cells = [
            volumes(fine, dim - k)[pieces[:, :, row].all(axis=(1, 2))].sum()
            for row in mesh.complex.simplices(k)
        ]
        assert_close(
            cc.hodge_star_matrix(mesh, k, dual=DUALS[0]).diagonal(), cells / volumes(mesh, k)
        )


def test_stars_of_exact_values_are_exact():
    ones = cc.Cochain(SQUARE, 1, np.ones(5, object))
    half, side = sp.Rational(1, 2), sp.sqrt(5) / 6
    circumcentric = cc.hodge_star(ones, SQUARE, dual="circumcentric")
    assert circumcentric.values.tolist() == [half, 0, half, half, half]
    assert cc.inner(ones, ones, SQUARE, metric="barycentric") == 4 * side + sp.Rational(1, 3)
    assert cc.codifferential(ones, SQUARE, metric="barycentric").values[0] == -6 * side - 1


def test_the_star_of_a_symbolic_triangle_is_a_formula():
    a = sp.Symbol("a", positive=True)
    mesh = cc.Mesh([[0, 1, 2]], [[0, 0], [a, 0], [0, 1]])
    star = cc.hodge_star(cc.Cochain(mesh, 1, [1, 1, 1]), mesh, dual="circumcentric")
    assert star.values.tolist() == [1 / (2 * a), a / 2, 0]


@pytest.mark.parametrize("metric", [*DUALS, "whitney"])
def test_the_metric_of_a_batch_is_that_of_each_member(metric, rng):
    members = [skewed_cube(2, rng), cc.Mesh([[1, 0], [2]], rng.normal(size=(3, 2)))]
    for k in range(2):
        blocks = scipy.linalg.block_diag(*(gram(member, k, metric) for member in members))
        assert_close(gram(cc.batch(members), k, metric), blocks)


def test_a_thin_triangle_keeps_its_area():
    mesh = cc.Mesh([[0, 1, 2]], [[0, 0], [1, 0], [0.5, 2e-9]])
    assert cc.hodge_star_matrix(mesh, 2).diagonal() == pytest.approx([1e9], rel=1e-12)


@given(meshes(), metrics, generators)
def test_the_codifferential_is_adjoint_to_d(mesh, metric, rng):
    for k in range(mesh.complex.dim):
        a, b = floats(mesh, k, rng, 2), floats(mesh, k + 1, rng, 3)
        assert_close(
            a.values.T @ gram(mesh, k, metric) @ cc.codifferential(b, mesh, metric=metric).values,
            cc.d(a).values.T @ gram(mesh, k + 1, metric) @ b.values,
        )


def laplacian(cochain, mesh, metric):
    up = cc.codifferential(cc.d(cochain), mesh, metric=metric)
    return up + cc.d(cc.codifferential(cochain, mesh, metric=metric)) if cochain.degree else up


@given(meshes(), st.sampled_from(["combinatorial", *DUALS]), generators)
def test_the_laplacian_is_d_delta_plus_delta_d(mesh, metric, rng):
    for k in range(mesh.complex.dim + 1):
        cochain = floats(mesh, k, rng)
        matrix = cc.hodge_laplacian(mesh, k, metric=metric)
        assert_close(matrix @ cochain.values, laplacian(cochain, mesh, metric))


def test_the_laplacian_of_a_graph_is_degree_minus_adjacency():
    expected = [[1, -1, 0], [-1, 2, -1], [0, -1, 1]]
    assert cc.hodge_laplacian([[1, 0], [1, 2]], 0).toarray().tolist() == expected


@given(meshes(), metrics)
def test_harmonic_cochains_are_as_many_as_the_betti_number(mesh, metric):
    for k, betti in enumerate(cc.betti_numbers(mesh)):
        values, vectors = cc.hodge_eigenvectors(mesh, k, mesh.complex.count(k), metric=metric)
        assert (values < 1e-9).sum() == betti
        assert_close(laplacian(vectors, mesh, metric), vectors.values * values)


@pytest.mark.parametrize("metric", ["combinatorial", "barycentric", "whitney"])
@pytest.mark.parametrize(("k", "scale"), [(0, 1e-6), (1, 1), (1, 1e5), (2, 1)])
def test_sparse_eigenvectors_equal_dense_ones_with_multiplicity(k, scale, metric):
    single = torus(7).with_points(scale * torus(7).points)
    mesh = cc.batch([single] * 7)
    everything, _ = cc.hodge_eigenvectors(single, k, single.complex.count(k), metric=metric)
    values, vectors = cc.hodge_eigenvectors(mesh, k, 24, metric=metric)
    assert_close(values / values[-1], np.repeat(everything, 7)[:24] / values[-1], 1e-9)
    assert_close(vectors.values.T @ gram(mesh, k, metric) @ vectors.values, np.eye(24))
    unit = values[-1] * np.abs(vectors.values).max()
    assert_close(laplacian(vectors, mesh, metric) / unit, vectors.values * values / unit, 1e-7)


def test_a_large_graph_with_no_edges_has_only_zero_eigenvalues():
    values, _ = cc.hodge_eigenvectors(np.arange(400)[:, None], 0, 3)
    assert values.tolist() == [0, 0, 0]


def test_whitney_eigenvalues_of_the_square_converge_at_second_order():
    smooth = np.pi**2 * np.array([1, 1, 2, 2])
    coarse, fine = (
        np.abs(cc.hodge_eigenvectors(refined(cube(2), n), 1, 4, metric="whitney")[0] / smooth - 1)
        for n in (3, 4)
    )
    assert np.log2(coarse / fine) == pytest.approx([2] * 4, abs=0.15)


def jittered_square(n):
    points = np.indices((n + 1, n + 1)).reshape(2, -1).T / n
    inside = ((points > 0) & (points < 1)).all(axis=1)
    points[inside] += np.random.default_rng(0).uniform(-0.3, 0.3, (inside.sum(), 2)) / n
    return cc.io.delaunay_complex(points)


def test_everything_in_the_default_metric_converges_on_an_irregular_mesh():
    def swirl(p):
        return np.sin(np.pi * p) * np.cos(np.pi * p[..., ::-1]) * [-np.pi, np.pi]

    def errors(mesh):
        gradient = cc.d(cc.Cochain(mesh, 0, np.cos(np.pi * mesh.points).prod(axis=1)))
        flow = gradient + cc.integrate(cc.Form(swirl, 1, 2), mesh, exact_to=6)
        found = [
            cc.norm(cc.hodge_decomposition(flow, mesh).exact - gradient, mesh),
            cc.inner(flow, flow, mesh) / np.pi**2 - 1,
            cc.pair(gradient, cc.hodge_star(flow, mesh)) / np.pi**2 - 0.5,
            cc.hodge_eigenvectors(mesh, 1, 1)[0][0] / np.pi**2 - 1,
        ]
        return np.abs(found)

    coarse, fine = errors(jittered_square(6)), errors(jittered_square(24))
    assert (fine < coarse / 2).all()
    assert (fine < [0.05, 0.005, 0.005, 0.005]).all()


@settings(max_examples=15)
@given(meshes(), st.sampled_from([None, "combinatorial", "barycentric"]), generators)
def test_inner_norm_and_star_share_one_metric(mesh, metric, rng):
    for k in range(mesh.complex.dim + 1):
        a, b = floats(mesh, k, rng, 2), floats(mesh, k, rng)
        mass = gram(mesh, k, metric or "whitney")
        expected = a.values.T @ mass @ b.values
        assert_close(cc.inner(a, b, mesh, metric=metric), expected)
        assert_close(cc.pair(a, cc.hodge_star(b, mesh, metric=metric)), expected)
        assert_close(cc.inner(b, 1j * b, mesh, metric=metric), 1j * b.values @ mass @ b.values)
        assert_close(cc.norm(1j * b, mesh, metric=metric) ** 2, b.values @ mass @ b.values)


def test_a_batch_has_an_inner_product_for_each_member(rng):
    members = [skewed_cube(2, rng), cc.Mesh([[1, 0], [2]], rng.normal(size=(3, 2)))]
    mesh = cc.batch(members)
    flow = floats(mesh, 1, rng, 3)
    assert_close(cc.inner(flow, flow, mesh), cc.norm(cc.whitney_form(flow, mesh), mesh) ** 2)


@given(meshes(4), metrics, generators)
def test_hodge_decomposition_equals_dense_projections(mesh, metric, rng):
    if metric == "circumcentric" and mesh.complex.dim == 4:
        metric = "whitney"
    for k in range(mesh.complex.dim + 1):
        cochain, mass = floats(mesh, k, rng, 2), gram(mesh, k, metric)
        parts = cc.hodge_decomposition(cochain, mesh, metric=metric)
        lower, upper = (mesh.complex.boundary(j).toarray() for j in (k, k + 1))
        for part, span in [(parts.exact, lower.T), (parts.coexact, np.linalg.solve(mass, upper))]:
            basis = scipy.linalg.orth(span, 1e-10)
            weights = np.linalg.solve(basis.T @ mass @ basis, basis.T @ mass @ cochain.values)
            assert_close(part, basis @ weights)
        assert_close(parts.exact + parts.coexact + parts.harmonic, cochain)
        assert_close(laplacian(parts.harmonic, mesh, metric), 0 * cochain)


@given(complexes(), generators)
def test_harmonic_parts_span_the_cohomology(complex, rng):
    for k, betti in enumerate(cc.betti_numbers(complex)):
        harmonic = cc.hodge_decomposition(floats(complex, k, rng, betti + 4)).harmonic
        assert np.linalg.matrix_rank(harmonic.values, 1e-9) == betti


@pytest.mark.parametrize("space", [PROJECTIVE_PLANE, glued_grid(5, twisted=True)])
def test_a_closed_one_sided_surface_has_only_exact_top_cochains(space, rng):
    cochain = floats(cc.subdivide(space), 2, rng)
    assert_close(cc.hodge_decomposition(cochain).exact, cochain)


def test_complex_values_are_decomposed_linearly(rng):
    mesh = torus(4)
    a, b = floats(mesh, 1, rng, 2), floats(mesh, 1, rng, 2)
    parts = (cc.hodge_decomposition(c, mesh).harmonic for c in (a, b, a + 1j * b))
    assert_close(next(parts) + 1j * next(parts), next(parts))


FLAT = cc.Mesh([[0, 1, 2]], [[0, 0], [0.1, 0.3], [0.3, 0.9]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cc.mass_matrix(FLAT, 1), r"degenerate \[0, 1, 2\]"),
        (lambda: cc.hodge_star_matrix(FLAT, 0), "degenerate"),
        (lambda: cc.hodge_star_matrix(SQUARE, 0, dual="voronoi"), "circumcentric"),
        (lambda: cc.hodge_laplacian(SQUARE, 1, metric="circumcentric"), r"\[0, 2\] is zero"),
        (lambda: cc.hodge_laplacian(SQUARE, 1), "dense.*circumcentric"),
        (lambda: cc.hodge_star(cc.Cochain(SQUARE, 2, sp.symbols("a b")), SQUARE), "diagonal"),
        (lambda: cc.hodge_laplacian(SQUARE, 0, metric=([1, 1, 0, 1], None)), "0 for cell 2"),
        (lambda: cc.hodge_laplacian(SQUARE, 0, metric=(None, [1, 2])), "5 numbers in degree 1"),
        (lambda: cc.hodge_laplacian(SQUARE, 0, metric=np.ones(5)), "tuple"),
        (lambda: cc.hodge_laplacian(SQUARE.complex, 1, metric="barycentric"), "needs points"),
        (lambda: cc.hodge_eigenvectors(SQUARE, 2, 3), "at most 2"),
        (lambda: cc.hodge_eigenvectors(np.arange(20_000)[:, None], 0, 10_000), "limit"),
        (lambda: cc.codifferential(cc.Cochain(SQUARE, 0, [1] * 4)), "at least 1"),
        (lambda: cc.hodge_decomposition(cc.Cochain(SQUARE, 2, [1, 2]), FLAT), "same complex"),
        (lambda: cc.hodge_decomposition(cc.Cochain(SQUARE, 2, [1, np.nan])), "finite"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@settings(max_examples=15)
@given(meshes(), generators, st.sampled_from([None, *DUALS]))
def test_the_star_twice_is_a_sign(mesh, rng, dual):
    n = mesh.complex.dim
    for k in range(n + 1):
        cochain = floats(mesh, k, rng, 2)
        twice = cc.hodge_star(cc.hodge_star(cochain, mesh, dual=dual), mesh, dual=dual)
        assert isinstance(twice, cc.Cochain)
        assert_close(twice, (-1) ** (k * (n - k)) * cochain)


def test_the_star_inverts_exactly_across_negative_cells():
    obtuse = cc.Mesh([[0, 1, 2]], [[0, 0], [4, 0], [2, 1]])
    cochain = cc.Cochain(obtuse, 1, np.array([4, 1, 2], object))
    starred = cc.hodge_star(cochain, obtuse, dual="circumcentric")
    assert starred.values.tolist() == [
        sp.Rational(-3, 2),
        1,
        2,
    ]  # Half the cotangents are -3/8, 1 and 1.
    assert cc.hodge_star(starred, obtuse, dual="circumcentric") == -cochain


@pytest.mark.parametrize("side", [1.0, 1, sp.Symbol("a", positive=True)])
def test_nothing_is_divided_by_a_dual_cell_of_no_volume(side):
    square = cc.Mesh([[0, 1, 2], [0, 2, 3]], [[0, 0], [side, 0], [side, side], [0, side]])
    values = np.array([1, 2, 3, 4, 5], object)
    with pytest.raises(ValueError, match=r"\[0, 2\] is zero"):
        cc.codifferential(cc.Cochain(square, 2, values[:2]), square, metric="circumcentric")
    with pytest.raises(ValueError, match=r"\[0, 2\] is zero"):
        cc.hodge_star(cc.Chain(square, 1, values), square, dual="circumcentric")


def test_d_of_a_whitney_form_integrates_exactly(rng):
    mesh = cc.Mesh([[0, 2, 1], [1, 2, 3], [4, 3]], [[0, 0], [2, 0], [1, 2], [3, 2], [4, 4]])
    for k in (0, 1):
        cochain = fractions(mesh, k, rng)
        assert cc.integrate(cc.d(cc.whitney_form(cochain, mesh)), mesh) == cc.d(cochain)
