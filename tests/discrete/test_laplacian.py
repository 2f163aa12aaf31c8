"""One operator for many problems: masses, boundary data, regions, metrics, modes and networks."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse.linalg
import sympy as sp
import torch
from scipy.special import jn_zeros

import cochains as cc
from cochains import symbolic
from cochains._forms import elementary
from cochains._hodge import dissection, solvers, system
from discrete.spaces import assert_close, grid, jittered, ring, torus

GMSH = Path(__file__).parents[1] / "io/gmsh"
x, y, z = sp.symbols("x y z")
dx, dy = symbolic.differentials(x, y)
SIDES = {
    "left": lambda p: p[:, 0] == 0,
    "right": lambda p: p[:, 0] == 1,
    "floor": lambda p: p[:, 1] == 0,
    "roof": lambda p: p[:, 1] == 1,
    "middle": lambda p: p[:, 0] == 0.5,
}
HALVES = {"west": lambda p: p[:, 0] < 0.5, "east": lambda p: p[:, 0] > 0.5}
PLATE = grid(2, 4).with_regions(SIDES, dim=1).with_regions(HALVES)


def function(expression):
    return symbolic.function(expression, x, y)


def polynomial(dim, k, rng):
    exponents = cc.PolynomialForm.monomials(dim, 2)
    size = len(exponents), [1, dim, dim * (dim - 1) // 2, 1][k]
    return cc.PolynomialForm(exponents, rng.normal(size=size), k)


def rate(error, sizes):
    return np.log(error(sizes[0]) / error(sizes[1])) / np.log(sizes[1] / sizes[0])


@pytest.mark.parametrize("mass", [3, -7.5, 2j, lambda p: 1 - 9 * p[..., 0] + 1j * p[..., 1]])
@pytest.mark.parametrize("k", [0, 1, 2])
def test_a_polynomial_is_found_with_any_mass(k, mass, rng):
    mesh, exact = jittered(grid(2, 2), rng), polynomial(2, k, rng)
    source = (2 + 1j) * cc.hodge_laplacian(exact) + exact * mass
    settings = {"boundary": "absolute" if k == 2 else "relative", "trace": exact}
    u = cc.solve(source, mesh, order=3, weight=2 + 1j, mass=mass, **settings)
    assert cc.norm(u - exact, mesh) < 1e-10


@pytest.mark.parametrize("k", [0, 1])
def test_a_resonance_is_named(k):
    value = cc.eigenforms(PLATE, k, 2, order=2)[0][1]
    source = function(x) * (dx if k else 1)
    with pytest.raises(ValueError, match="resonance"):
        cc.solve(source, PLATE, order=2, mass=-value)
    assert np.isfinite(cc.solve(source, PLATE, order=2, mass=-1.0001 * value).coefficients).all()


def test_time_steps_share_one_factorisation_by_the_users_solver():
    matrices = []

    def solver(matrix):
        matrices.append(matrix)
        return scipy.sparse.linalg.factorized(matrix)

    value, mode = (own[0] for own in cc.eigenforms(PLATE, 0, 1, order=2, boundary="relative"))
    step, u = cc.Laplacian(PLATE, 0, order=2, boundary="relative", mass=50, solver=solver), mode
    for _ in range(3):
        u = step.solve(u / 0.02)
    assert len(matrices) == 1
    assert cc.norm(u - mode / (1 + 0.02 * value) ** 3, PLATE) < 1e-12
    with pytest.raises(ValueError, match="`solver` is off"):
        cc.solve(1, PLATE, mass=1, solver=lambda matrix: np.copy)


@pytest.mark.parametrize("k", [0, 1])
def test_the_matrices_give_the_same_solution(k, rng):
    A = cc.Laplacian(PLATE, k, order=2, boundary="left", mass=2, weight=3)
    source = cc.project(polynomial(2, k, rng), PLATE, order=2)
    matrix, free, size = A.matrix(), A.free(), len(source.coefficients)
    loads, found = np.zeros((2, matrix.shape[0]))
    loads[-size:] = A.mass_matrix() @ source.coefficients
    found[free] = scipy.sparse.linalg.spsolve(matrix[free][:, free].tocsc(), loads[free])
    assert_close(A.solve(source).coefficients, found[-size:])
    assert_close(A.d_matrix() @ source.coefficients, cc.d(source).coefficients)
    assert_close(
        A.mass_matrix(k + 1).toarray(), 3 * cc.mass_matrix(PLATE, k + 1, order=2).toarray()
    )


@pytest.mark.parametrize("mass", [None, 5j, {"west": 5j}])
def test_maxwells_operator_alone(mass):
    exact = cc.codifferential(
        function(x**2 * (1 - x) ** 2 * y**2 * (1 - y) ** 2) * cc.wedge(dx, dy)
    )
    inside = exact * (lambda p: (p[..., 0] < 0.5) | (mass == 5j))
    source = cc.codifferential(cc.d(exact)) + (inside * 5j if mass else 0)
    u = cc.solve(source, PLATE, order=8, boundary="relative", part="coexact", mass=mass)
    assert cc.norm(u - exact, PLATE) < 1e-10


def test_a_current_that_has_sources_is_refused():
    with pytest.raises(ValueError, match="incompatible"):
        cc.solve(function(x) * dx, PLATE, order=2, boundary="relative", part="coexact")


def test_modes_by_part_and_place():
    settings = {"order": 6, "boundary": "relative"}
    values, modes = cc.eigenforms(PLATE, 1, 3, part="coexact", near=83.0, **settings)
    np.testing.assert_allclose(values / np.pi**2, [8, 9, 9], rtol=1e-5)
    assert_close(cc.norm(cc.d(modes), PLATE) ** 2, values)
    values = cc.eigenforms(PLATE, 1, 3, part="coexact", near=4.0, **settings)[0]
    np.testing.assert_allclose(values / np.pi**2, [1, 1, 2], rtol=1e-5)
    values, modes = cc.eigenforms(PLATE, 1, 3, part="exact", **settings)
    np.testing.assert_allclose(values / np.pi**2, [2, 5, 5], rtol=1e-5)
    assert_close(cc.norm(cc.codifferential(modes), PLATE) ** 2, values)
    assert cc.eigenforms(torus(4), 1, 2, part="harmonic")[0].tolist() == [0, 0]
    with pytest.raises(ValueError, match="at most 2, the number of harmonic"):
        cc.eigenforms(torus(4), 1, 3, part="harmonic")


@pytest.mark.parametrize(("dim", "k"), [(1, 0), (2, 0), (2, 1), (3, 1), (3, 2)])
def test_a_flux_and_robins_condition(dim, k, rng):
    """The normal part of u is left natural, so u vanishes on the face that is not relative."""
    mesh, stretch = grid(dim, 1), rng.normal(size=(dim, dim))
    metric = cc.Metric(stretch @ stretch.T + np.eye(dim))
    height = cc.PolynomialForm(np.eye(1, dim, dtype=int), [[1]], 0)
    exact = polynomial(dim, k, rng) * (height if k else 1)
    source = 3 * cc.hodge_laplacian(exact, metric=metric)
    settings = {"order": 4, "weight": 3, "metric": metric, "boundary": lambda p: p[:, 0] > 0}
    u = cc.solve(source, mesh, trace=exact, flux=3 * cc.d(exact), robin=2 * (k > 0), **settings)
    assert cc.norm(u - exact, mesh) < 1e-9


def test_a_negative_robin_coefficient_needs_a_place_in_the_spectrum():
    A = pickle.loads(pickle.dumps(cc.Laplacian(PLATE, 0, order=4, robin=-2)))
    with pytest.raises(ValueError, match="`near` with a negative `robin`"):
        A.eigenforms(2)
    # The roots of κ tanh(κ / 2) = 2 and of κ coth(κ / 2) = 2 are 2.39936 and 0.
    np.testing.assert_allclose(A.eigenforms(2, near=-50)[0], [-11.51383, -5.756915], rtol=1e-5)


def test_data_by_the_names_of_parts():
    """u = 1 + 2x on the left half, with the flux 2, and with the slope 1/2 on the right."""
    data = {"weight": {"west": 1, "east": 4}, "flux": {"left": -2, "right": 2 + 3 * 2.25}}
    u = cc.solve(0, PLATE, robin={"right": 3}, **data)
    assert_close(u([[0, 0.3], [0.5, 0.3], [1, 0.3]])[:, 0], [1, 2, 2.25])
    sheet = cc.solve(0, PLATE, boundary=["left", "right"], flux={"middle": 4})
    assert_close(sheet([0.5, 0.3]), [1])
    with pytest.raises(ValueError, match=r"no region 'wets'.*'west', 'east'"):
        cc.solve(1, PLATE, mass={"wets": 1})


def test_an_array_means_the_same_in_every_argument():
    centres = PLATE.points[PLATE.complex.simplices(2)].mean(axis=1)

    def stepped(p):
        return 1.0 + (p[..., 0] < 0.5)

    def sloped(p):
        return 1 + p[..., 1]

    for given, values in (stepped, stepped(centres)), (sloped, sloped(PLATE.points)):
        found, expected = (
            cc.solve(
                own,
                PLATE,
                order=2,
                weight=own,
                mass=own,
                flux=sloped(PLATE.points) if own is values else sloped,
            )
            for own in (values, given)
        )
        assert_close(found.coefficients, expected.coefficients)
        assert_close(cc.norm(values, PLATE), cc.norm(given, PLATE, exact_to=2))


def test_darcys_problem_takes_a_pressure_and_an_inflow():
    A = cc.Laplacian(
        PLATE, 2, order=2, boundary=["floor", "roof", "left"], weight={"west": 1, "east": 4}
    )
    p = A.solve(trace={"right": 2.25}, flux={"left": -2})
    assert_close(p([[0.1, 0.3], [0.9, 0.3]])[:, 0], [1.2, 2.2])
    assert_close(A.flux_through("right", p), 2)
    assert_close(A.flux_through("middle", p, inside="east"), -2)
    with pytest.raises(ValueError, match="`trace` of a top-degree form"):
        A.solve(trace={"left": 1})


@pytest.mark.parametrize("order", [1, 2])
def test_fluxes_balance_the_source_in_every_region(order):
    weight, source = {"west": 1, "east": lambda p: 9 + p[..., 1]}, function(x * y)
    A = cc.Laplacian(
        PLATE, 0, order=order, boundary=["left", "floor"], weight=weight, robin={"roof": 2}
    )
    data = {"source": source, "flux": {"right": 3}}
    u = A.solve(trace=function(x - y), **data)
    through = {name: A.flux_through(name, u, **data) for name in SIDES if name != "middle"}
    assert_close(through["right"], 3)
    assert_close(sum(through.values()), -1 / 4)
    west, east = (A.flux_through("middle", u, inside=side, **data) for side in HALVES)
    assert_close(west, -east)
    around = cc.boundary_complex(cc.orient(PLATE.regions["west"]))
    assert_close(A.flux_through(around, u, inside="west", **data), -1 / 16)
    with pytest.raises(ValueError, match="two sides"):
        A.flux_through("middle", u, **data)
    with pytest.raises(ValueError, match="does not solve"):
        A.flux_through("left", u)


def test_parts_that_meet_at_a_corner_keep_their_own_fluxes():
    A = cc.Laplacian(PLATE, 0, boundary="relative")
    u = A.solve(trace=function(x + 5 * y))
    found = [A.flux_through(name, u) for name in ("left", "right", "floor", "roof")]
    assert_close(found, [-1, 1, -5, 5])


def test_the_coaxial_line_from_gmsh():
    mesh = cc.read_mesh(GMSH / "coax.msh")
    A = cc.Laplacian(mesh, 0, order=3, boundary=["core", "shield"], weight={"foam": 2.1, "air": 1})
    u = A.solve(trace={"core": 1, "shield": 0})
    capacitance = 2 * np.pi / (np.log(2) / 2.1 + np.log(1.5))
    foam, air = (cc.norm(cc.d(u), mesh.regions[name]) ** 2 for name in ("foam", "air"))
    np.testing.assert_allclose(2.1 * foam + air, capacitance, rtol=5e-4)
    np.testing.assert_allclose(A.flux_through("core", u), 2.1 * foam + air, rtol=1e-6)
    assert_close(A.flux_through("shield", u), A.flux_through(7, u, inside="foam"))


@pytest.mark.parametrize(("k", "boundary"), [(0, "relative"), (1, "relative"), (2, "absolute")])
def test_the_curved_disk_has_bessels_eigenvalue(k, boundary):
    disk = cc.read_mesh(GMSH / "disk-4.msh")
    value = cc.eigenforms(disk, k, 1, order=5, boundary=boundary, part="exact" if k else None)[0]
    np.testing.assert_allclose(value, jn_zeros(0, 1) ** 2, rtol=1e-6)


def test_cochains_on_a_curved_mesh_have_its_metric(rng):
    disk = cc.read_mesh(GMSH / "disk-4.msh")
    assert_close(cc.mass_matrix(disk, 0).sum(), np.pi, 1e-6)
    c = cc.Cochain(disk, 1, rng.normal(size=disk.complex.count(1)))
    np.testing.assert_allclose(cc.inner(c, c, disk), cc.norm(c, disk) ** 2, rtol=1e-6)
    assert_close(cc.hodge_star(cc.hodge_star(c, disk), disk), -c)


@pytest.mark.parametrize("k", [0, 1])
def test_full_rate_on_the_hyperbolic_plane(k):
    metric = symbolic.metric(sp.eye(2) / (1 + y) ** 2, x, y).assuming(y > -1)
    exact = function(sp.sin(2 * x + y)) * (dx if k else 1)
    settings = {"order": 3, "boundary": "relative", "trace": exact, "metric": metric}
    source = cc.hodge_laplacian(exact, metric=metric)

    def error(size):
        u = cc.solve(source, mesh := grid(2, size), **settings)
        return cc.norm(u - exact, mesh, metric=metric, exact_to=10)

    assert abs(rate(error, (3, 6)) - (4 - k)) < 0.2


def test_a_flat_mesh_in_space_keeps_its_trace_and_a_bent_one_asks(rng):
    frame = np.linalg.qr(rng.normal(size=(3, 2)))[0]
    plane, own = grid(2, 2), polynomial(2, 1, rng)
    tilted, down = plane.with_points(plane.points @ frame.T), cc.AffineMap(frame.T)
    exact = cc.pullback(down, own) + cc.d(
        cc.PolynomialForm(np.eye(3, dtype=int), np.cross(*frame.T)[:, None], 0)
    )
    source, settings = (
        cc.pullback(down, cc.hodge_laplacian(own)),
        {"order": 3, "boundary": "relative"},
    )
    assert cc.norm(cc.solve(source, tilted, trace=exact, **settings) - exact, tilted) < 1e-10
    bent = jittered(tilted, rng)
    with pytest.raises(ValueError, match=r"trace=\(g, δg\)"):
        cc.solve(source, bent, trace=exact, **settings)
    pair = exact, cc.pullback(down, cc.codifferential(own))
    assert cc.norm(cc.solve(source, tilted, trace=pair, **settings) - exact, tilted) < 1e-10


def test_each_member_of_a_batch_has_its_boundary():
    rod = cc.Mesh([[0, 1], [1, 2]], [[0, 2], [0.5, 2], [1, 2]])
    both = cc.batch([rod, grid(2, 2)])
    assert_close(cc.norm(cc.solve(0, both, boundary="relative", trace=1), both), [1, 1])


def test_names_serve_in_a_batch():
    both = cc.batch([PLATE, PLATE.with_points(PLATE.points * [1, 3])])
    A = cc.Laplacian(both, 0, boundary=["left", "right"], weight={"west": 1, "east": 4})
    assert_close(A.flux_through("left", A.solve(trace={"left": 1})), [1.6, 4.8])
    with pytest.raises(ValueError, match="numbers them anew"):
        cc.Laplacian(both, 0, boundary=both.regions["left"])


def test_only_what_discretisation_explains_is_dropped(rng):
    mesh = grid(2, 8)
    for order in (1, 3):
        with pytest.raises(ValueError, match="incompatible"):
            cc.solve(lambda p: np.cos(np.pi * p[..., 0]) + 1e-4, mesh, order=order)
    with pytest.raises(ValueError, match="incompatible"):
        cc.solve(lambda p: np.cos(np.pi * p[..., 0]) + 0.01j, mesh)
    with pytest.raises(ValueError, match="incompatible"):
        cc.solve(lambda p: (p[..., 0] < 0.3) - 0.27, grid(2, 2))
    # Quadrature misses a little of this step, and a polygon a little of the disk.
    step = cc.solve(lambda p: (p[..., 0] < 0.3) - 0.3, mesh, order=3)
    np.testing.assert_allclose(step([0, 0.5]) - step([1, 0.5]), 0.3 * 0.7 / 2, rtol=0.03)
    disk = cc.read_mesh(GMSH / "disk.vtk")
    disk = cc.subdivide(disk.with_points(disk.points[:, :2]))
    rim = cc.boundary_complex(cc.orient(disk)).complex.vertices
    points = disk.points.copy()
    points[rim] /= np.linalg.norm(points[rim], axis=1)[:, None]
    bowl = cc.solve(4, disk.with_points(points), order=2, flux=-2)
    np.testing.assert_allclose(bowl([0, 0]) - bowl([0.5, 0]), 0.25, rtol=0.02)


def test_a_solution_knows_its_codifferential():
    values, modes = cc.eigenforms(ring(), 1, 3, weight=2)
    squares = (
        cc.norm(own, ring(), exact_to=2) ** 2
        for own in (cc.d(modes[2]), cc.codifferential(modes[2]))
    )
    assert_close(2 * sum(squares), values[2])


def test_derivatives_that_lie_in_the_jumps_are_refused():
    u = cc.solve(1, PLATE, boundary="left")
    whitney = cc.whitney_form(cc.integrate(u, PLATE), PLATE)
    for form in (u, whitney):
        with pytest.raises(ValueError, match="jumps between simplices"):
            cc.hodge_laplacian(form)
        with pytest.raises(ValueError, match="jumps between simplices"):
            cc.d(cc.hodge_star(2 * cc.d(form)))


@pytest.mark.parametrize(("dim", "array"), [(3, np.asarray), (2, torch.tensor)])
def test_what_jumps_has_the_mean_of_all_sides(dim, array, rng):
    cube, middle = grid(dim, 2), np.full(dim, 0.5)
    mesh = cc.Mesh(rng.permutation(cube.complex.simplices(dim)), array(cube.points))
    ridge = np.where(cube.points[:, 0] < 0.5, 0.5 - cube.points[:, 0], 3 * cube.points[:, 0] - 1.5)
    slope = cc.d(cc.ElementForm(mesh, 0, 1, array(ridge)))
    points = array(np.stack([middle, middle + np.eye(dim)[1] / 7]))
    assert_close(np.asarray(slope(points)), np.eye(dim)[[0, 0]])
    corners = cube.points[mesh.complex.simplices(dim - 1)]
    flux = cc.integrate(cc.hodge_star(slope), mesh, exact_to=1).values
    assert_close(np.abs(np.asarray(flux))[(corners[..., 0] == 0.5).all(axis=1)].sum(), 1)


@pytest.mark.parametrize("array", [np.asarray, torch.tensor])
def test_functions_of_a_form_have_their_derivatives(array):
    u = cc.project(function(0.2 + x * y / 2), PLATE.with_points(array(PLATE.points)), order=2)
    point, value = array(np.array([0.3, 0.6])), 0.29
    rules = [getattr(np, name) for name in elementary.SLOPES]
    for rule in (*rules, abs, lambda v: v**3, lambda v: v**-2, lambda v: v**0.7, lambda v: 2**v):
        slope = (rule(value + 1e-6) - rule(value - 1e-6)) / 2e-6
        assert_close(np.asarray(rule(u)(point)), [rule(value)])
        assert_close(np.asarray(cc.d(rule(u))(point)), slope * np.array([0.3, 0.15]), 1e-8)
    with pytest.raises(TypeError, match="0-form"):
        np.exp(cc.d(u))


def test_functions_of_a_symbolic_form_stay_symbolic():
    assert cc.d(np.exp(function(x * y)) ** sp.Rational(1, 2)) == sp.sqrt(sp.exp(x * y)) / 2 * (
        y * dx + x * dy
    )


def test_newtons_method_solves_bratus_problem():
    rod = grid(1, 2)
    u = cc.project(0, rod)
    for _ in range(4):
        u = cc.solve(np.exp(u) * (1 - u), rod, order=6, boundary="relative", mass=-np.exp(u))
    assert_close(u([0.5]), [0.14053921440], 1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_networks_agree_with_dense_algebra(seed):
    rng, k = np.random.default_rng(seed), seed % 2
    network = cc.CellComplex.from_edges(rng.integers(0, 6, (8, 2)), range(6))
    B, size = network.boundary(1).toarray(), network.counts[k]
    metric = rng.uniform(0.5, 2, 6), rng.uniform(0.5, 2, 8)
    (load, given), is_given = rng.normal(size=(2, size)), rng.random(size) < 0.3 * (seed % 3)
    mass = [0, 1, -1, 1j, 1][seed % 5] * rng.random(size) * (rng.random(size) < 0.6)
    own, free = metric[k], ~is_given
    matrix = (B * own).T / metric[0] @ (B * own) if k else B * metric[1] @ B.T
    matrix = matrix + np.diag(mass * own)
    expected, roots = np.where(is_given, given, 0j), own[free] ** -0.5
    inverse = np.linalg.pinv(matrix[free][:, free] * roots * roots[:, None], 1e-11)
    expected[free] = roots * (inverse @ (roots * (own * load - matrix @ expected)[free]))
    A = cc.Laplacian(network, k, metric=metric, mass=mass, boundary=is_given)
    trace = cc.Cochain(network, k, np.where(is_given, given, np.nan)) if is_given.any() else None
    assert_close(
        A.solve(cc.Cochain(network, k, load), trace=trace, harmonic="remove"), expected, 1e-9
    )


@pytest.mark.parametrize(
    ("dim", "k", "mass"), [(2, 0, None), (2, 1, -30), (3, 0, 2j), (3, 1, None), (3, 2, 1)]
)
def test_dissection_gives_what_superlu_does(dim, k, mass, rng, monkeypatch):
    pair = cc.batch([jittered(ring(dim), rng), grid(dim, 2)])
    source, settings = (
        polynomial(dim, k, rng),
        {"order": 4 - dim, "mass": mass, "harmonic": "remove"},
    )
    expected = cc.solve(source, pair, solver=scipy.sparse.linalg.factorized, **settings)
    monkeypatch.setattr(dissection, "_LEAF", 8)
    for name in ("_CUT_SOLID", "_CUT_SURFACE"):
        monkeypatch.setattr(system, name, 1)
    for name in ("banded", "factorised"):
        monkeypatch.setattr(solvers, name, lambda *_, **__: pytest.fail("It was not dissected."))
    assert_close(cc.solve(source, pair, **settings).coefficients, expected.coefficients, 1e-9)


def test_points_that_say_nothing_of_neighbours_are_not_dissected(rng):
    matrix = scipy.sparse.eye_array(900, format="csr")
    with pytest.raises(dissection.PoorOrderError):
        dissection.Dissection(matrix, np.array([[0] * 900, [7] * 900]), 400 * 900)


def test_what_is_remembered_of_a_mesh_follows_its_points_and_boundary():
    rod = grid(1, 2)
    points = rod.points.copy()
    mesh = rod.with_points(points)
    for length, boundary, expected in (
        (1, "relative", 1 / 8),
        (2, "relative", 1 / 2),
        (2, [[0]], 1.5),
    ):
        points[:] = length * rod.points
        assert_close(cc.solve(1, mesh, boundary=boundary).coefficients[1], expected)
    assert_close(cc.solve(1, mesh, boundary=[[1]]).coefficients, [0.5, 0, 0.5])


def test_a_solution_is_refined_past_the_error_of_its_factors(monkeypatch):
    expected, banded = cc.solve(1, PLATE, boundary="left").coefficients, solvers.banded
    monkeypatch.setattr(solvers, "banded", lambda matrix: banded(matrix * (1 + 1e-6)))
    assert_close(cc.solve(1, PLATE, boundary="left").coefficients, expected, 1e-14)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"weight": {"west": 1}}, "weight for every region"),
        ({"weight": -1 + 1j}, "positive, finite weight"),
        ({"mass": np.nan}, "finite `mass`"),
        ({"mass": {"west": 1, ("west", "east"): 2}}, "overlap"),
        ({"mass": {"left": 1}}, "top simplices"),
        ({"trace": {"right": 1}}, "Add it to `boundary`"),
        ({"flux": {"left": 1}}, "where the condition is absolute"),
        ({"flux": {"middle": dx}}, "two sides"),
        ({"robin": {"west": 1}}, "`robin` on faces"),
        ({"boundary": "relative", "flux": 1}, "that is absolute"),
        ({"metric": cc.Metric(np.diag([1, -1]))}, "positive definite `metric`"),
        ({"metric": cc.Metric(np.eye(3))}, r"`metric` on R\^2"),
        ({"metric": "barycentric", "order": 2}, "`order` only on a mesh"),
        ({"part": "harmonic"}, "exact, coexact"),
    ],
)
def test_bad_data_name_their_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        cc.solve(1, PLATE, **{"boundary": "left"} | settings)
