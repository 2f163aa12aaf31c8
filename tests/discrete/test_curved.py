"""Curved meshes, from Gmsh's files and from `curve`: each verb sees the curvature or refuses."""

from pathlib import Path

import jax
import matplotlib.pyplot as plt
import meshio
import numpy as np
import pytest
import sympy as sp
import torch

import cochains as cc
import cochains.backends.jax
from cochains import curvature, ect, plot, symbolic

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
GMSH = Path(__file__).parents[1] / "io" / "gmsh"
X_DY = cc.PolynomialForm([[1, 0]], [[0, 1]], degree=1)
CIRCLE = cc.PolynomialForm([[2, 0], [0, 2], [0, 0]], [[1], [1], [-1]], degree=0)
FAN = cc.Mesh(
    [[0, 1, 4], [4, 1, 2], [3, 4, 2], [3, 0, 4]], [[1.0, 0], [0, 1], [-1, 0], [0, -1], [0, 0]]
)


def onto_parabola(points):
    return np.stack([points[:, 0], (points[:, 0] ** 2 - 1) / 2], axis=1)


# The triangle above the x-axis whose base, from -1 to 1, sags as y = (x² − 1) / 2.
SAGGING = cc.curve(
    cc.Mesh([[2, 0, 1]], [[-1.0, 0], [1, 0], [0, 1]]).with_regions({"base": [[0, 1]]}),
    {"base": onto_parabola},
)


def planar(name):
    mesh = cc.read_mesh(GMSH / name)
    return mesh.with_points(mesh.points[:, :2])


def onto_sphere(points):
    return points / (points**2).sum(-1)[:, None] ** 0.5


def test_integrals_over_a_parabolic_triangle(backend):
    def integrals(points):
        mesh, moment = SAGGING.with_points(points), cc.Form(lambda p: p[..., :1] ** 2, 2, 2)
        return [
            cc.integrate(X_DY, mesh).values[0],
            cc.integrate(moment, mesh, exact_to=2).values[0],
            cc.integrate_volume(1, mesh)[0],
        ]

    found = (jax.jit(integrals) if backend.name == "jax" else integrals)(
        backend.array(SAGGING.points)
    )
    assert list(map(backend.numpy, found)) == pytest.approx([2 / 3, 3 / 10, 5 / 3], rel=1e-13)


def test_the_length_of_a_parabola():
    lengths = cc.integrate_volume(1, cc.subdivide(SAGGING).regions["base"])
    assert lengths.sum() == pytest.approx(np.sqrt(2) + np.arcsinh(1), rel=1e-11)
    stretched = cc.integrate_volume(1, SAGGING, metric=cc.Metric([[4, 0], [0, 1]]), exact_to=0)
    assert stretched == pytest.approx([10 / 3])


# As Gmsh's own `getJacobians` integrates them.
@pytest.mark.parametrize(
    ("name", "volume"),
    [
        ("coax.msh", 25.134614208),
        ("coax.vtk", 25.134614208),
        ("disk-quad8.msh", 3.1414377167),
        ("disk-4.msh", 3.1415929853),
        ("ball-3.msh", 4.2052486686),
    ],
)
def test_gmsh_files_keep_their_shape(name, volume):
    assert cc.integrate_volume(1, cc.read_mesh(GMSH / name)).sum() == pytest.approx(volume, 1e-10)
    assert cc.read_mesh(GMSH / name, curved=False).order == 1


@pytest.mark.parametrize("k", [0, 1, 2])
def test_stokes_on_curved_tetrahedra(k, rng):
    ball, exponents = cc.read_mesh(GMSH / "ball-3.msh"), cc.PolynomialForm.monomials(3, 2)
    form = cc.PolynomialForm(exponents, rng.normal(size=(10, 3 if k else 1)), degree=k)
    expected = cc.d(cc.integrate(form, ball)).values
    np.testing.assert_allclose(cc.integrate(cc.d(form), ball).values, expected, atol=1e-13)


def test_a_curve_has_no_integrals_of_higher_degree():
    base = SAGGING.regions["base"]
    assert cc.integrate(cc.d(X_DY), base).values.shape == (0,)
    assert cc.integrate_volume(1, base, dim=2).shape == (0,)


def test_adaptive_integrals_follow_the_curve():
    form = cc.Form(lambda p: np.exp(p[..., :1]), 2, 2)
    found = cc.integrate_adaptive(form, SAGGING).cochain.values
    assert found == pytest.approx([np.e + 3 / np.e - 2], rel=1e-9)


def test_no_formula_for_straight_simplices_is_used():
    x, y = sp.symbols("x y")
    with pytest.raises(cc.NoExactIntegralError, match="curved"):
        cc.integrate(symbolic.SymbolicForm([sp.exp(x), y], 1, [x, y]), SAGGING)
    area = cc.integrate(symbolic.SymbolicForm([1], 2, [x, y]), SAGGING).values
    assert area == pytest.approx([5 / 3])


@pytest.mark.parametrize(("order", "rate"), [(2, 4), (3, 4), (4, 6)])
def test_the_area_of_a_curved_disk_converges(order, rate):
    coarse = cc.curve(cc.subdivide(FAN), CIRCLE, order=1)
    disks = [cc.curve(mesh, CIRCLE, order=order) for mesh in (coarse, cc.subdivide(coarse))]
    errors = [abs(cc.integrate_volume(1, disk).sum() - np.pi) for disk in disks]
    assert np.log2(errors[0] / errors[1]) > rate - 0.3


def test_the_inside_of_a_cell_bends_as_gently_as_its_side():
    higher = cc.curve(cc.curve(SAGGING, {}, order=1), {"base": onto_parabola}, order=4)
    inside = [[0.2, 0.3, 0.5]]
    expected = cc.Cells.of(SAGGING, 2).at(inside).points
    np.testing.assert_allclose(cc.Cells.of(higher, 2).at(inside).points, expected, atol=1e-13)


def test_a_straight_cell_of_a_file_follows_its_curved_neighbour():
    points = [[-1, 0], [1, 0], [0, 1], [0, -0.5], [0.5, 0.5], [-0.5, 0.5], [0, -3]]
    cells = [("triangle6", [range(6)]), ("triangle", [[1, 0, 6]])]
    mesh = cc.io.from_meshio(meshio.Mesh(points, cells))
    assert cc.integrate_volume(1, mesh) == pytest.approx([5 / 3, 7 / 3])


def test_a_surface_takes_all_of_a_mesh_of_its_dimension():
    corners = np.concatenate([np.eye(3), -np.eye(3)])
    cap = cc.subdivide(cc.Mesh([[0, 1, 2], [1, 3, 2]], corners))
    area = cc.integrate_volume(1, cc.curve(cap, onto_sphere, order=6)).sum()
    assert area == pytest.approx(np.pi, rel=1e-4)


def test_curving_each_region_gives_the_mesh_that_gmsh_curved():
    coax = planar("coax.msh")
    circles = {"core": 1, "7": 2, "shield": 3}
    straight = cc.curve(coax, {}, order=1)
    again = cc.curve(straight, {k: lambda p, r=r: r * onto_sphere(p) for k, r in circles.items()})
    np.testing.assert_allclose(cc.integrate_volume(1, again), cc.integrate_volume(1, coax), 1e-7)
    with pytest.raises(ValueError, match="inside out"):
        cc.curve(straight, onto_sphere)
    with pytest.raises(ValueError, match="has 'core', 'shield'"):
        cc.curve(straight, {"cor": onto_sphere})


def test_gradients_reach_the_surface_and_the_nodes():
    def area(radius):
        mesh = FAN.with_points(torch.tensor(FAN.points))
        return cc.integrate_volume(1, cc.curve(mesh, lambda p: radius * onto_sphere(p))).sum()

    radius = torch.tensor(1.2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.grad(area(radius), radius)[0].item() == pytest.approx(
        2 * area(radius).item() / 1.2
    )
    slopes = jax.jit(jax.grad(lambda m: cc.integrate_volume(1, m).sum(), allow_int=True))(
        cochains.backends.jax.as_mesh(SAGGING, dtype="float64")
    )
    # Lowering the middle of a parabola adds two thirds of its base times that.
    assert np.asarray(slopes.points)[3].tolist() == pytest.approx([0, -4 / 3])


def test_a_batch_raises_its_members_to_one_order():
    members = [FAN, planar("disk-4.msh"), SAGGING]
    joined = cc.batch(members)
    expected = np.concatenate([cc.integrate(X_DY, mesh).values for mesh in members])
    np.testing.assert_allclose(cc.integrate(X_DY, joined).values, expected, atol=1e-13)
    assert cc.integrate_volume(1, joined[2]) == pytest.approx([5 / 3])


@pytest.mark.parametrize("k", [0, 1, 2])
def test_element_forms_follow_the_curve(k, rng):
    """d commutes with integration, and a point gives the same however it is reached."""
    mesh = planar("disk-4.msh")
    size = cc.mass_matrix(cc.curve(mesh, {}, order=1), k, order=2).shape[0]
    form = cc.ElementForm(mesh, k, 2, rng.normal(size=(size, 2)))
    integrals = cc.integrate(form, mesh)
    np.testing.assert_allclose(integrals.values, form.coefficients[: mesh.complex.count(k)], 1e-9)
    cells = cc.Cells.of(mesh, 2).at([[0.02, 0.49, 0.49], [0.49, 0.02, 0.49], [0.49, 0.49, 0.02]])
    np.testing.assert_allclose(form(cells.points), form.on_cells(cells), 1e-9)
    if k < 2:
        by_rule = cc.integrate(cc.d(form), mesh, exact_to=2)
        np.testing.assert_allclose(by_rule.values, cc.d(integrals).values, 1e-9)


@pytest.mark.parametrize("array", [np.asarray, torch.tensor])
def test_the_slopes_of_a_function_on_a_curved_cell(array):
    mesh = SAGGING.with_points(array(SAGGING.points))
    height = cc.whitney_form(cc.Cochain(mesh, 0, array(np.array([0.0, 0, 1]))), mesh)
    # On the axis, the map takes λ to y = λ − (1 − λ)² / 2.
    point = array(np.array([0, -1 / 32]))
    assert height(point).tolist() == pytest.approx([0.25])
    assert cc.d(height)(point).tolist() == pytest.approx([0, 4 / 7])


def test_a_form_is_integrated_over_the_regions_of_its_mesh(rng):
    coax = planar("coax.msh")
    flow = cc.Cochain(coax, 1, rng.normal(size=coax.complex.count(1)))
    form, core = cc.whitney_form(flow, coax), coax.regions["core"]
    positions, signs = coax.complex.locate(core.complex.simplices(1))
    np.testing.assert_allclose(cc.integrate(form, core).values, flow.values[positions] * signs)
    with pytest.raises(cc.NoExactIntegralError):
        cc.integrate(form, cc.subdivide(core))
    pieces = cc.integrate(form, cc.subdivide(core), exact_to=1)
    assert cc.coarsen(pieces, core).values == pytest.approx(flow.values[positions] * signs)


FLOW = cc.Cochain(SAGGING, 1, [1.0, 2, 3])


@pytest.mark.parametrize(
    "verb",
    [
        cc.HeatKernel,
        lambda mesh: cc.neighbours(mesh, 1.0),
        lambda mesh: cc.lift_paths(mesh.regions["base"]),
        lambda mesh: cc.pointwise_products(FLOW, FLOW, mesh),
        lambda mesh: cc.hodge_star(FLOW, mesh, metric="barycentric"),
        lambda mesh: cc.hodge_laplacian(mesh, 0, metric="circumcentric"),
        lambda mesh: cc.hodge_star_matrix(mesh, 1, dual="barycentric"),
        lambda mesh: cc.codifferential(cc.whitney_form(FLOW, mesh)),
        lambda mesh: ect.ect(mesh, [[0, 1]], [0]),
        lambda mesh: ect.local_ect(mesh, [[0, 1]], [0]),
        lambda mesh: ect.align(mesh, mesh, [[0, 1]], [0]),
        ect.neighbourhoods,
        lambda mesh: curvature.ollivier_ricci(mesh, lengths="euclidean"),
        lambda mesh: cc.io.clique_complex(mesh, 2),
        lambda mesh: cc.io.fill_cycles(mesh, [[0, 1, 2]]),
        cc.io.to_trimesh,
        cc.io.to_networkx,
        lambda mesh: cochains.backends.jax.Buckets(cc.batch([mesh])),
    ],
)
def test_what_cannot_follow_the_curve_refuses(verb):
    with pytest.raises(ValueError, match=r"Expected straight cells.*curved=False"):
        verb(SAGGING)


@pytest.mark.parametrize("name", ["coax.msh", "disk-4.msh", "ball-3.msh"])
def test_a_written_mesh_keeps_its_shape_and_regions(tmp_path, name):
    mesh = cc.subdivide(cc.read_mesh(GMSH / name))
    cc.io.write_vtu(tmp_path / "a.vtu", mesh)
    again = cc.read_mesh(tmp_path / "a.vtu")
    assert (again.order, list(again.regions)) == (mesh.order, list(mesh.regions))
    pairs = [(mesh.regions[name], again.regions[name]) for name in mesh.regions]
    for ours, theirs in [(mesh, again), *pairs]:
        k = ours.complex.dim
        np.testing.assert_array_equal(theirs.complex.simplices(k), ours.complex.simplices(k))
        np.testing.assert_allclose(cc.integrate_volume(1, theirs), cc.integrate_volume(1, ours))


@pytest.mark.parametrize("array", [np.asarray, torch.tensor])
def test_written_fields_reach_the_nodes_and_the_cells(tmp_path, array):
    fields = {
        "circle": CIRCLE,
        "linear": array([0, 2, 6]),
        "error": array([[0.5, 1.5]]),
        "voltage": {"base": 9},
    }
    cc.io.write_vtu(tmp_path / "a.vtu", SAGGING.with_points(array(SAGGING.points)), fields)
    grid = meshio.read(tmp_path / "a.vtu")
    nodes = grid.cells_dict["triangle6"][0]
    assert grid.points[nodes, 1].tolist() == [1, 0, 0, 0.5, -0.5, 0.5]
    assert grid.point_data["circle"][nodes].tolist() == [0, 0, 0, -0.5, -0.75, -0.5]
    assert grid.point_data["linear"][nodes].tolist() == [6, 0, 2, 3, 1, 4]
    assert grid.cell_data_dict["error"]["triangle6"].tolist() == [[0.5, 1.5]]
    assert grid.cell_data_dict["voltage"]["line3"][0] == 9


def test_an_array_that_fits_both_vertices_and_cells_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"either.*Cochain\(mesh, k, values\)"):
        cc.io.write_vtu(tmp_path / "a.vtu", cc.boundary_complex(SAGGING), {"a": [1, 2, 3]})


@pytest.mark.parametrize("cochain", [None, CIRCLE, FLOW, cc.d(FLOW)])
def test_a_picture_follows_the_curve(cochain):
    ax = plot.mesh(SAGGING, cochain)
    segments = np.array(ax.collections[1].get_segments()[:24])
    x, y = segments[segments[:, :, 1] < 0].T
    assert (len(x), y.tolist()) == (14, pytest.approx((x**2 - 1) / 2))
    assert ax.get_ylim()[0] < -0.5
    plt.close(ax.figure)


def test_a_density_is_taken_over_the_curved_area():
    ax = plot.density(3 * cc.d(X_DY), SAGGING)
    assert ax.child_axes[0].get_ylim() == pytest.approx((-3, 3))
    plt.close(ax.figure)
