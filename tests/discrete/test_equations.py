"""Finite element forms, solutions and eigenforms, against theory and against scikit-fem."""

import itertools
import math
import pickle

import meshio
import numpy as np
import pytest
import skfem
import sympy as sp
from skfem.models import laplace, unit_load

import cochains as cc
from cochains import plot, symbolic
from cochains._hodge import solvers
from cochains._hodge import system as hodge_system
from discrete.spaces import SQUARE, assert_close, floats, grid, jittered, refined, ring, torus

X = sp.symbols("x1:5")
CASES = [(dim, k) for dim in (1, 2, 3) for k in range(dim + 1)]


def polynomial(dim, k, degree, rng, *channels):
    exponents = cc.PolynomialForm.monomials(dim, degree)
    shape = len(exponents), *channels, math.comb(dim, k)
    return cc.PolynomialForm(exponents, rng.normal(size=shape), k)


def wave(dim, k, boundary):
    """An eigenform of the unit cube with the eigenvalue dim · π²."""
    along, across = (sp.sin, sp.cos) if boundary == "absolute" else (sp.cos, sp.sin)
    components = [
        (number + 1) * sp.prod((along if i in index else across)(sp.pi * X[i]) for i in range(dim))
        for number, index in enumerate(itertools.combinations(range(dim), k))
    ]
    return symbolic.SymbolicForm(components, k, X[:dim])


def renumbered(mesh, rng):
    names = rng.permutation(len(mesh.points))
    simplices = rng.permuted(names[mesh.complex.simplices(mesh.complex.dim)], axis=1)
    return cc.Mesh(rng.permutation(simplices), mesh.points[names.argsort()])


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize(("dim", "k"), [*CASES, (4, 2)])
def test_projection_keeps_polynomials_and_commutes_with_d(dim, k, order, rng):
    order = min(order, 6 - dim)
    mesh = renumbered(jittered(grid(dim, 1), rng), rng)
    low, high = polynomial(dim, k, order - 1, rng, 2), polynomial(dim, k, order + 1, rng)
    inside = rng.uniform(0.1, 0.9, (5, dim))
    assert_close(cc.project(low, mesh, order=order)(inside), low(inside), 1e-10)
    projected = cc.project(high, mesh, order=order)
    assert_close(cc.integrate(projected, mesh), cc.integrate(high, mesh))
    assert_close(
        projected(inside), cc.project(high, renumbered(mesh, rng), order=order)(inside), 1e-9
    )
    if k < dim:
        assert cc.norm(cc.d(projected) - cc.project(cc.d(high), mesh, order=order), mesh) < 1e-9
        assert cc.verify(projected, mesh)


def test_on_a_surface_in_space(rng):
    mesh, form = torus(4), polynomial(3, 1, 3, rng)
    projected = cc.project(form, mesh, order=3)
    assert cc.norm(cc.d(projected) - cc.d(form), mesh) < 1e-9 < cc.norm(projected - form, mesh)
    coefficients = projected.coefficients
    energy = coefficients @ cc.mass_matrix(mesh, 1, order=3) @ coefficients
    assert_close(cc.norm(projected, mesh) ** 2, energy)


def test_order_one_is_whitneys(rng):
    cochain, points = floats(SQUARE, 1, rng), rng.random((4, 2))
    assert_close(cc.project(cochain, SQUARE)(points), cc.whitney_form(cochain, SQUARE)(points))


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("mesh", [ring(), torus(3)], ids=["ring", "torus"])
def test_each_sequence_has_the_cohomology_of_the_mesh(mesh, order):
    sizes = [cc.mass_matrix(mesh, k, order=order).shape[0] for k in range(3)]
    forms = (cc.ElementForm(mesh, k, order, np.eye(sizes[k])) for k in range(2))
    ranks = [0, *(np.linalg.matrix_rank(cc.d(form).coefficients) for form in forms), 0]
    assert tuple(sizes[k] - ranks[k] - ranks[k + 1] for k in range(3)) == cc.betti_numbers(mesh)


@pytest.mark.parametrize(
    ("dim", "k", "order", "size"),
    [
        *((2, k, order, 4) for k in range(3) for order in (1, 2, 3, 4)),
        *((3, k, order, 3 if order < 3 else 2) for k, order in enumerate([4, 2, 1, 3])),
        (4, 0, 2, 3),
        (4, 3, 1, 2),
    ],
)
def test_errors_fall_at_the_rate_that_theory_gives(dim, k, order, size):
    boundary = "relative" if (k + order) % 2 else "absolute"
    exact, errors = wave(dim, k, boundary), []
    for mesh in (grid(dim, size), grid(dim, size + 1)):
        settings = {"order": order, "boundary": boundary, "harmonic": "remove"}
        u = cc.solve(dim * np.pi**2 * exact, mesh, **settings)
        errors.append(cc.norm(u - exact, mesh, exact_to=2 * order + 2))
    rate = np.log(errors[0] / errors[1]) / np.log(1 + 1 / size)
    assert abs(rate - (order + (k == 0))) < 0.4


@pytest.mark.parametrize(("dim", "k"), CASES)
def test_a_polynomial_is_found_from_its_traces(dim, k, rng):
    mesh, exact = jittered(grid(dim, 2 - dim // 3), rng), polynomial(dim, k, 2, rng, 2)
    source = 3 * cc.hodge_laplacian(exact)
    boundary = "absolute" if k == dim else "relative"
    u = cc.solve(source, mesh, order=3, boundary=boundary, trace=exact, weight=3)
    assert cc.norm(u - exact, mesh).max() < 1e-9


@pytest.mark.parametrize(("order", "element"), [(1, skfem.ElementTriP1), (3, skfem.ElementTriP3)])
def test_poissons_problem_agrees_with_scikit_fem(order, element, rng):
    mesh = jittered(grid(2, 4), rng)
    basis = skfem.Basis(
        skfem.MeshTri(mesh.points.T, mesh.complex.simplices(2).T), element(), intorder=8
    )
    weighted = skfem.BilinearForm(lambda u, v, w: (1 + w.x[0] ** 2) * laplace.form(u, v, w))
    left = basis.get_dofs(basis.mesh.facets_satisfying(lambda x: x[0] < 0.05, boundaries_only=True))
    given = basis.doflocs[1].copy()
    theirs = skfem.solve(
        *skfem.condense(weighted.assemble(basis), unit_load.assemble(basis), given, D=left)
    )
    settings = {"trace": lambda p: p[..., 1], "weight": lambda p: 1 + p[..., 0] ** 2}
    u = cc.solve(1, mesh, order=order, boundary=lambda p: p[:, 0] < 0.05, **settings)
    assert_close(u(basis.doflocs.T)[:, 0], theirs, 1e-10)


def test_a_weight_on_each_simplex_and_a_point_load():
    rod = cc.Mesh([[0, 1], [2, 1]], [[0.0], [1], [3]])
    u = cc.solve(cc.Chain(rod, 0, [0, 0, 6]), rod, order=2, boundary=[[0]], weight=[2, 3])
    assert_close(u([[0.5], [1], [3]])[:, 0], [1.5, 3, 7])


def l_shape(dim, size):
    mesh = grid(dim, size, lambda p: (p[:, :2] < 0.5).any(axis=1))
    return mesh.with_points(mesh.points * [2, 2, 1][:dim] - [1, 1, 0][:dim])


def test_the_l_shape_has_its_published_eigenvalues_and_no_others():
    mesh = l_shape(2, 8)
    reach = np.abs(mesh.points).max(axis=1, keepdims=True)
    mesh = mesh.with_points(mesh.points * reach**2)
    dirichlet = [9.639723844022, 15.197251926454, 2 * np.pi**2]
    maxwell = [1.47562182408, 3.53403136678, np.pi**2, np.pi**2, 11.3894793979]
    values = cc.eigenforms(mesh, 0, 3, order=4, boundary="relative")[0]
    np.testing.assert_allclose(values, dirichlet, rtol=3e-4)
    values, modes = cc.eigenforms(mesh, 1, 6, order=4, boundary="relative")
    np.testing.assert_allclose(values, sorted([*maxwell, dirichlet[0]]), rtol=3e-4)
    assert_close(cc.norm(cc.d(modes), mesh) ** 2, values * [1, 1, 0, 1, 1, 1], 1e-9)


@pytest.mark.parametrize(
    ("k", "expected"), [(0, [0] + [2] * 3 + [6] * 5), (1, [2] * 6 + [6] * 10), (2, [0, 2, 2, 2, 6])]
)
def test_the_sphere(k, expected):
    octahedron = cc.Mesh(
        list(itertools.product([0, 3], [1, 4], [2, 5])), np.vstack([np.eye(3), -np.eye(3)])
    )
    sphere = refined(octahedron, 3)
    sphere = sphere.with_points(sphere.points / np.linalg.norm(sphere.points, axis=1)[:, None])
    values, modes = cc.eigenforms(sphere, k, len(expected), order=2)
    np.testing.assert_allclose(values, expected, rtol=0.02)
    gram = modes.coefficients.T @ cc.mass_matrix(sphere, k, order=2) @ modes.coefficients
    assert_close(gram, np.eye(len(expected)), 1e-9)


@pytest.mark.parametrize(("scale", "shift"), [(1e-7, 0), (1e6, 0), (1, 2**20)])
def test_numbering_place_and_unit_change_nothing(scale, shift, rng):
    mesh, other = ring(2, 6), renumbered(ring(2, 6), rng)
    other = other.with_points(other.points * scale + shift)
    values, moved = (cc.eigenforms(m, 1, 4, order=2)[0] for m in (mesh, other))
    assert_close(moved * scale**2, values, 1e-8)


def test_harmonic_forms_are_removed_or_refused(rng):
    mesh = ring()
    values, modes = cc.eigenforms(mesh, 1, 2, order=2)
    source = modes[0] + modes[1]
    with pytest.raises(ValueError, match=r"incompatible.*harmonic"):
        cc.solve(source, mesh, order=2)
    u = cc.solve(source, mesh, order=2, harmonic="remove")
    assert cc.norm(u - modes[1] / values[1], mesh) < 1e-12
    with pytest.raises(ValueError, match=r"100% .*its mean"):
        cc.solve(1, mesh)
    with pytest.raises(ValueError, match=r"0.03\d*% .*its mean"):
        cc.solve(lambda p: p[..., 0] - 0.4999, mesh)


@pytest.mark.parametrize("members", [2, 40])
def test_a_batch_is_solved_member_by_member(members, rng):
    meshes = [jittered(ring(), rng) for _ in range(members)]
    source, whole = polynomial(2, 1, 1, rng), cc.batch(meshes)
    found = cc.norm(cc.solve(source, whole, harmonic="remove"), whole)
    assert_close(found[-1], cc.norm(cc.solve(source, meshes[-1], harmonic="remove"), meshes[-1]))


@pytest.mark.parametrize(
    ("k", "order", "boundary"), [(0, 2, "absolute"), (1, 1, "absolute"), (2, 2, "relative")]
)
def test_iterating_gives_what_factorising_does(k, order, boundary, rng, monkeypatch):
    mesh, source = jittered(ring(3), rng), polynomial(3, k, 1, rng)
    settings = {"order": order, "boundary": boundary, "harmonic": "remove"}
    expected = cc.solve(source, mesh, **settings).coefficients
    monkeypatch.setattr(hodge_system, "_ONE_SOLVE", 0)
    monkeypatch.setattr(hodge_system, "_MOST_FACTORISED", 0)
    assert_close(cc.solve(source, mesh, **settings).coefficients, expected, 1e-9)
    monkeypatch.setattr(solvers, "_MOST_ITERATIONS", 2)
    with pytest.raises(ValueError, match="iteration stopped"):
        cc.solve(source, mesh, **settings)


@pytest.mark.parametrize("height", [1e-3, 1e-6, 1e-8, 1e-11, 1e-14])
def test_a_sliver_gives_the_right_eigenvalues_or_is_named(height):
    mesh = cc.Mesh([[0, 1, 2], [0, 3, 1]], [[0, 0], [1, 0], [0.5, height], [0.5, -1]])
    try:
        found = cc.hodge_eigenvectors(mesh, 1, 2, metric="whitney")[0]
    except ValueError as error:
        found = str(error)
    if isinstance(found, str):
        assert height < 1e-3
        assert "[0, 1, 2]" in found
    else:
        np.testing.assert_allclose(found, [18, 24], rtol=10 * height + 1e-5)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"weight": lambda p: p[..., 0] - 0.5}, "positive, finite weight"),
        ({"weight": [1, 2, 3]}, "each of the 2 top simplices"),
        ({"boundary": "dirichlet"}, "absolute, relative"),
        ({"boundary": lambda p: p[:, 0] > 5}, "some true"),
        ({"boundary": "absolute", "trace": 1}, "relative boundary"),
        ({"order": 50}, "limit"),
    ],
)
def test_wrong_data_name_their_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        cc.solve(1, SQUARE, **{"order": 2, "boundary": "relative"} | settings)


def test_a_flat_simplex_is_named():
    with pytest.raises(ValueError, match=r"degenerate \[0, 1, 2\]"):
        cc.solve(1, SQUARE.with_points([[0, 0], [1, 1], [2, 2], [0, 1]]), boundary="relative")


@pytest.mark.parametrize("metric", ["combinatorial", "barycentric", "whitney"])
@pytest.mark.parametrize("k", [0, 1, 2])
def test_the_decomposition_has_potentials(metric, k, rng):
    mesh = jittered(torus(4), rng)
    parts = cc.hodge_decomposition(floats(mesh, k, rng, 2) * (1 + 2j), mesh, metric=metric)
    alpha, beta = parts.potentials
    assert_close(cc.d(alpha) if k else 0 * parts.exact, parts.exact)
    assert_close(cc.codifferential(beta, mesh, metric=metric), parts.coexact)
    assert_close(pickle.loads(pickle.dumps(parts)).potentials[1], beta)


def test_a_relative_decomposition_vanishes_on_the_boundary(rng):
    mesh = cc.orient(ring(2, 6))
    parts = cc.hodge_decomposition(
        floats(mesh, 1, rng), mesh, metric="whitney", boundary="relative"
    )
    rim = cc.SimplicialMap(cc.boundary_complex(mesh), mesh)
    for cochain in (parts.exact, parts.harmonic, parts.potentials[0]):
        assert cc.pullback(rim, cochain) == 0 != cochain
    columns = np.column_stack([part.values for part in parts])
    gram = columns.T @ cc.mass_matrix(mesh, 1) @ columns
    assert_close(gram, np.diag(gram.diagonal()))
    assert abs(cc.d(parts.harmonic).values).max() < 1e-12


def test_solutions_are_drawn_written_and_pickled(tmp_path):
    mesh = l_shape(2, 4)
    u = cc.solve(1, mesh, order=2, boundary="relative")
    cc.io.write_vtu(tmp_path / "u.vtu", mesh, {"u": u, "du": cc.d(u)})
    file, centres = (
        meshio.read(tmp_path / "u.vtu"),
        mesh.points[mesh.complex.simplices(2)].mean(axis=1),
    )
    assert_close(
        file.point_data["u"][mesh.complex.vertices], u(mesh.points[mesh.complex.vertices])[:, 0]
    )
    assert_close(file.cell_data["du"][0][:, :2], cc.d(u)(centres))
    (arrows,) = plot.vector_field(cc.d(u)).collections
    assert len(arrows.U) == len(centres)
    assert plot.mesh(mesh, u).collections
    assert plot.density(cc.project(cc.hodge_star(u), mesh)).collections
    assert_close(pickle.loads(pickle.dumps(u))(centres), u(centres))


def test_eigenvalues_that_their_vectors_do_not_bear_out_are_refused(monkeypatch):
    def rough(*arguments):
        values, vectors = solvers.lowest_pairs(*arguments)
        return 1.01 * values, vectors

    monkeypatch.setattr("cochains._hodge.spectrum.lowest_pairs", rough)
    with pytest.raises(ValueError, match="changes an eigenvalue by 1e-04"):
        cc.eigenforms(grid(2, 18), 0, 2)


def test_a_solve_past_the_limit_is_refused_before_its_data_are_read():
    with pytest.raises(ValueError, match="entries to assemble"):
        cc.solve(lambda p: 1 / 0, grid(2, 100), order=12, boundary=lambda p: 1 / 0)
