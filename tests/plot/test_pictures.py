"""Pictures put the right colour in the right place, for values on any backend."""

import jax
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy.sparse
import sympy
import torch
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import cochains as cc
from cochains import plot, symbolic
from cochains.backends import jax as ccj
from cochains.backends import torch as cct
from cochains.plot import _training

# Point 0 is unused, so vertex labels differ from their positions.
SQUARE = cc.Mesh([[1, 2, 3], [1, 3, 4]], [[9, 9], [0, 0], [1, 0], [1, 1], [0, 1]])
BROKEN_MATH = r"_cost in $\frac{ and $"
BLUE, RED = matplotlib.colormaps["coolwarm"]([0.0, 1.0])[:, :3]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def rendered(ax):
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3] / 255


def assert_colours(ax, expected, tolerance=0.03):
    pixels = rendered(ax)
    for point, colour in expected.items():
        x, y = ax.transData.transform(point).astype(int)
        np.testing.assert_allclose(pixels[-1 - y, x], colour, atol=tolerance)


def test_triangles_have_their_own_colours(backend):
    values = backend.cochain(cc.Cochain(SQUARE, 2, [[0, -2], [0, 2]]))
    ax = plot.mesh(backend.mesh(SQUARE), values, channel=1, label=BROKEN_MATH)
    assert_colours(ax, {(0.7, 0.3): BLUE, (0.3, 0.7): RED})


def test_edges_have_their_own_colours_and_arrows_point_along_them():
    ax = plot.mesh(SQUARE, cc.Chain.from_simplices(SQUARE, [[1, 2], [4, 3]]))
    assert_colours(ax, {(0.25, 0): RED, (0.25, 1): BLUE})
    segments = np.array(ax.collections[1].get_segments())
    edges, *barbs = np.diff(segments, axis=1).reshape(3, 5, 2)
    assert ((edges * barbs).sum(axis=-1) > 0).all()


def test_vertices_have_their_own_colours():
    ax = plot.mesh(SQUARE, cc.Cochain(SQUARE, 0, [sympy.Rational(-1, 2), 0, sympy.S.Half, 0]))
    assert_colours(ax, {(0, 0): BLUE, (1, 1): RED})


def test_in_space_the_nearer_triangle_hides_the_farther():
    corners = [[-3, -3], [3, -3], [0, 3]]
    mesh = cc.Mesh([[0, 1, 2], [3, 4, 5]], [[*xy, z] for z in (1, -1) for xy in corners])
    for elevation, colour in ((90, RED), (-90, BLUE)):
        ax = Figure().add_subplot(projection="3d", elev=elevation)
        assert plot.mesh(mesh, cc.Cochain(mesh, 2, [1, -1]), ax=ax) is ax
        assert_colours(ax, {(0, 0): colour})


def test_of_tetrahedra_only_the_surface_is_drawn(rng):
    ax = plot.mesh(cc.Mesh([[0, 1, 2, 3], [1, 2, 3, 4]], rng.random((5, 3))))
    rendered(ax)
    assert len(ax.collections[0].get_paths()) == 6


@pytest.mark.parametrize("ambient_dim", [1, 2, 3])
@pytest.mark.parametrize("simplices", [[[0]], [[0, 1]], [[0, 1, 2], [2, 3], [4]]])
def test_every_degree_is_drawn_on_any_small_mesh(rng, simplices, ambient_dim):
    mesh = cc.Mesh(simplices, rng.random((5, ambient_dim)))
    for degree in range(3):
        ax = Figure((2, 2), dpi=40).add_subplot(projection="3d" if ambient_dim == 3 else None)
        cochain = cc.Cochain(mesh, degree, np.ones(mesh.complex.count(degree)))
        plot.mesh(mesh, cochain, ax=ax, colorbar=False).set_axis_off()
        assert rendered(ax).min() < 0.9


def test_a_sparse_chain_is_drawn_by_column():
    cells = cc.Chain(SQUARE, 2, scipy.sparse.csr_array([[0, 1], [0, -1]]))
    assert_colours(plot.mesh(SQUARE, cells, channel=1), {(0.7, 0.3): RED})


def test_arrows_are_the_components_of_the_form():
    x, y = sympy.symbols("x y")
    dx, dy = symbolic.differentials(x, y)
    arrows = plot.vector_field(x * dy - y * dx, [(-2, 2), (0, 1)]).collections[0]
    turned = (arrows.U + 1j * arrows.V) / (arrows.X + 1j * arrows.Y)
    np.testing.assert_allclose(np.angle(turned), np.pi / 2)
    assert arrows.Y.min() > 0 > arrows.X.min()


def test_a_pole_is_left_out():
    pole = cc.Form(lambda p: p / (p**2).sum(axis=-1, keepdims=True), 1, 2)
    assert plot.vector_field(pole, resolution=5).collections[0].N == 24


def test_barbs_in_space_have_the_colour_of_their_shaft():
    arrows = plot.vector_field(cc.Form(lambda p: p + 2, 1, 3), resolution=2).collections[0]
    tips = np.array(arrows._segments3d)[:, 0]
    assert len(np.unique(np.hstack([tips, arrows.get_colors()]).round(9), axis=0)) == 8


def test_neural_forms_are_called_on_their_own_backend():
    in_torch = cct.NeuralForm(2, 1, 3).double(), torch.tensor
    in_jax = ccj.NeuralForm(2, 1, 3, key=jax.random.key(0)), jax.numpy.asarray
    for form, array in (in_torch, in_jax):
        arrows = plot.vector_field(form, SQUARE, channel=2).collections[0]
        u, v = np.array(form(array(arrows.XY)).tolist())[:, 2].T
        np.testing.assert_allclose(
            np.angle((arrows.U + 1j * arrows.V) / (u + 1j * v)), 0, atol=1e-4
        )


def test_a_density_is_upright(backend):
    form = cc.Form(lambda p: p[..., 1:], 2, 2)
    ax = plot.density(form, backend.array([[0, 4], [-1, 1]]))
    assert_colours(ax, {(1, 0.97): RED, (1, -0.97): BLUE}, tolerance=0.1)


def test_a_density_on_a_mesh_is_per_area_and_follows_orientation():
    mesh = cc.Mesh([[0, 1, 2], [0, 3, 2]], [[0, 0], [5, 0], [1, 1], [0, 1]])
    ax = plot.density(cc.Form(lambda p: 1 + 0 * p[..., :1], 2, 2), mesh)
    assert_colours(ax, {(2, 0.3): RED, (0.3, 0.7): BLUE})


def test_the_integration_matrix_has_a_labelled_row_for_each_simplex(backend):
    meshes = cc.batch([SQUARE, SQUARE])
    matrix = cc.Cochain(meshes, 2, [[0, 0], [0, 3], [0, 0], [-3, 0]])
    ax = plot.integration_matrix(backend.cochain(matrix))
    assert_colours(ax, {(1, 1): RED, (0, 3): BLUE})
    assert ax.get_yticklabels()[3].get_text() == "[4, 6, 7]"


def test_the_ect_is_placed_at_its_thresholds(backend):
    ax = plot.ect(backend.array([[0, 2, 0], [0, 0, -2]]), backend.array([0, 10, 4]))
    assert_colours(ax, {(10, 0): RED, (4, 1): BLUE})


def test_bonds_are_coloured_in_rdkit_order(backend):
    ax = plot.molecule("CCC#N", backend.array([0, 0, 1]), label=BROKEN_MATH)
    rendered(ax)
    picture = np.asarray(ax.images[0].get_array())[..., :3]
    red, black = picture[..., 0] - picture[..., 2] > 0.4, picture.max(axis=-1) < 0.3
    # The triple bond and the letter N hold most of the ink.
    assert black[:, red.any(axis=0)].sum() > 0.5 * black.sum()
    assert red.any(axis=0).mean() < 0.45


def test_an_atom_without_bonds_is_coloured():
    picture = plot.molecule("O", [], atom_values=[-1]).images[0].get_array()
    assert (picture[..., 2] - picture[..., 0] > 0.4).any()


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: plot.mesh(SQUARE, [1, 2]), "Cochain"),
        (lambda: plot.mesh(SQUARE, cc.Cochain(SQUARE, 2, np.eye(2))), "channel="),
        (lambda: plot.mesh(SQUARE, cc.Cochain([[0, 1]], 1, [1])), "same complex"),
        (lambda: plot.mesh(SQUARE, cc.Cochain(SQUARE, 2, sympy.symbols("a b"))), "substitute"),
        (lambda: plot.mesh(SQUARE.with_points(np.eye(5))), "Project"),
        (lambda: plot.mesh(SQUARE.with_points(np.eye(5, 3)), ax=plt.gca()), "projection"),
        (lambda: plot.vector_field(cct.NeuralForm(2, 2)), "density"),
        (lambda: plot.vector_field(cct.NeuralForm(2, 1), (1, 0)), "low < high"),
        (lambda: plot.vector_field(cct.NeuralForm(3, 1), resolution=1000), "limit"),
        (lambda: plot.density(cct.NeuralForm(3, 2)), "Pass a mesh"),
        (lambda: plot.ect(np.zeros((2, 3, 4)), np.arange(4)), r"values\[i\]"),
        (lambda: plot.molecule("C1C", [1]), "RDKit can read"),
        (lambda: plot.molecule("CCO", [1]), r"shape \(2,\)"),
    ],
)
def test_bad_input_is_refused_with_its_cause(draw, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        draw()


def test_training_pictures_keep_text_as_text_and_open_no_figure(tmp_path):
    paths = [tmp_path / f"{name}.svg" for name in ("curves", "roc", "parity")]
    measured = [[1, np.nan], [2, np.nan], [np.nan, np.nan]]
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        _training.save_learning_curves(paths[0], [3, 2, 1], [np.nan, 0.75, 0.5], BROKEN_MATH, 2)
        _training.save_roc(paths[1], {BROKEN_MATH: ([0, 0.5, 1], [0, 1, 1])})
        _training.save_parity(paths[2], measured, [[4, 0], [5, 0], [0, 0]], [BROKEN_MATH, "b"])
    for path, fact in zip(paths, ["0.75 at epoch 2", "AUROC 0.750", "RMSE 3<"], strict=True):
        text = path.read_text(encoding="utf-8")
        assert BROKEN_MATH in text
        assert fact in text
    assert not plt.get_fignums()
