"""Forms as vector fields and densities."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, ops, to_numpy
from cochains._base.checks import integer
from cochains._base.limits import refuse_above
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._elements.piecewise import PiecewiseForm
from cochains._forms.cells import Cells
from cochains._forms.form import FormLike, as_form
from cochains._forms.integration import integrate
from cochains._verbs.integrals import integrate_volume

from ._canvas import (
    add_colorbar,
    axes,
    colour_scale,
    frame,
    is_3d,
    one_channel,
    real_array,
    shape_points,
)
from ._mesh import mesh as draw_mesh

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap

MAX_SAMPLES = 4_000_000
_UNIT_BOX = (-1, 1)


def vector_field(
    form: FormLike,
    region: Mesh | Sequence[float] | Array = _UNIT_BOX,
    *,
    ax: "Axes | None" = None,
    channel: int | None = None,
    resolution: int | None = None,
    cmap: "str | Colormap | None" = None,
    label: str | None = None,
    colorbar: bool = True,
) -> "Axes":
    """Draw the 1-form Σ f_i dx_i on R² or R³ as the arrows (f_1, …, f_n), coloured by length.

    The longest twentieth of the arrows are shortened to fit, so that a pole hides nothing.

    Args:
        form: A 1-form: symbolic, neural or given by a function.
        region: `(low, high)` for all coordinates, one such pair for each, or a mesh for its
            bounding box. The form is called on the backend of its parameters, or else of `region`.
        ax: Where to draw; a new figure by default.
        channel: Which channel of the form, if it has several.
        resolution: Arrows along each axis: 18 in the plane and 6 in space by default.
        cmap: A Matplotlib colour map.
        label: Text beside the colour bar.
        colorbar: Whether to add one.

    Examples:
        >>> from cochains import plot
        >>> ax = plot.vector_field(cc.Form(lambda p: p[..., ::-1] * [-1, 1], 1, 2))
    """
    degree, dim = as_form(form).degree, as_form(form).ambient_dim
    if degree != 1 or dim not in (2, 3):
        raise ValueError(
            f"Expected a 1-form on R² or R³, got a {degree}-form in {dim} dimensions. Use "
            "`density` for a 2-form, and `pullback` to restrict a form to a plane."
        )
    resolution = (18 if dim == 2 else 6) if resolution is None else resolution
    sample = _sampled_in_cells if isinstance(form, PiecewiseForm) else _sampled
    box, points, vectors = sample(form, region, resolution, channel)
    lengths = np.linalg.norm(vectors, axis=1)
    points, vectors, lengths = (part[np.isfinite(lengths)] for part in (points, vectors, lengths))
    longest = np.quantile(lengths, 0.95) if len(lengths) else 0
    longest = longest or lengths.max(initial=0) or 1
    vectors *= np.ptp(box, axis=1).mean() / resolution / np.maximum(lengths, longest)[:, None]

    ax, scale = axes(ax, dim), colour_scale(np.array([0, longest]), cmap)
    colours = scale.to_rgba(lengths)
    style: dict[str, Any]
    if is_3d(ax):
        # Matplotlib lists all shafts, and then the barbs of one side and of the other.
        style = {"colors": np.tile(colours, (3, 1)), "linewidths": 1.2}
        ax.quiver(*points.T, *vectors.T, pivot="middle", **style)
    else:
        style = {"angles": "xy", "scale_units": "xy", "scale": 1.05, "width": 0.09 / resolution}
        ax.quiver(*points.T, *vectors.T, color=colours, pivot="middle", **style)
    frame(ax, box.T)
    if colorbar:
        add_colorbar(ax, scale, label, extend="max" if (lengths > longest).any() else "neither")
    return ax


def density(
    form: FormLike,
    region: Mesh | Sequence[float] | Array = _UNIT_BOX,
    *,
    ax: "Axes | None" = None,
    channel: int | None = None,
    resolution: int = 150,
    cmap: "str | Colormap | None" = None,
    label: str | None = None,
    colorbar: bool = True,
) -> "Axes":
    """Draw a 2-form as its integral per unit area: f for f dx∧dy.

    Args:
        form: A 2-form: symbolic, neural or given by a function.
        region: For a form on R², `(low, high)` or one such pair for each coordinate. Or a mesh in
            R² or R³, where each oriented triangle gets its integral, exact to degree 5, over its
            area. The form is called on the backend of its parameters, or else of `region`.
        ax: Where to draw; a new figure by default.
        channel: Which channel of the form, if it has several.
        resolution: Samples along each side of a box.
        cmap: A Matplotlib colour map. By default values of both signs run from blue to red.
        label: Text beside the colour bar.
        colorbar: Whether to add one.

    Examples:
        >>> from cochains import plot
        >>> ax = plot.density(cc.PolynomialForm([[1, 1]], [[1]], degree=2))  # xy dx∧dy
    """
    degree, dim = as_form(form).degree, as_form(form).ambient_dim
    if degree != 2:
        raise ValueError(f"Expected a 2-form, got a {degree}-form. Use `vector_field` for 1-forms.")
    if isinstance(form, PiecewiseForm) and not isinstance(region, Mesh):
        region = form.mesh
    if isinstance(region, Mesh):
        style: dict[str, Any] = {
            "channel": channel,
            "cmap": cmap,
            "label": label,
            "colorbar": colorbar,
        }
        return draw_mesh(region, _per_area(form, region), ax=ax, **style)
    if dim != 2:
        raise ValueError(
            f"Expected a surface to draw a 2-form in {dim} dimensions on. Pass a mesh as `region`."
        )
    box, _, components = _sampled(form, region, resolution, channel)
    image = components.reshape(resolution, resolution).T
    ax, scale = axes(ax), colour_scale(image, cmap)
    ax.imshow(image, cmap=scale.cmap, norm=scale.norm, origin="lower", extent=tuple(box.ravel()))
    if colorbar:
        add_colorbar(ax, scale, label)
    return ax


def _per_area(form: FormLike, mesh: Mesh) -> Cochain:
    points = real_array(mesh.points, "points")
    moved = mesh.with_points(_on_backend(points, form, mesh.points))
    integrals = real_array(integrate(form, moved, exact_to=5).values, "the integrals")
    areas = integrate_volume(1, mesh._moved(points, to_numpy), dim=2)
    return Cochain(mesh, 2, (integrals.T / np.where(areas, areas, np.nan)).T)


def _sampled(
    form: FormLike, region: Any, resolution: int, channel: int | None
) -> tuple[HostArray, HostArray, HostArray]:
    """The box `(n, 2)`, the centres of a grid of cells in it, and the components there."""
    dim = as_form(form).ambient_dim
    samples = integer(resolution, "resolution", 1) ** dim
    refuse_above(MAX_SAMPLES, samples, "the samples in a picture", "Lower the resolution.")
    box = _box(region, dim)
    centres = (np.indices([resolution] * dim).reshape(dim, -1).T + 0.5) / resolution
    points = box[:, 0] + centres * np.ptp(box, axis=1)
    like = region.points if isinstance(region, Mesh) else as_array(region, "region")
    with np.errstate(all="ignore"):
        components = real_array(as_form(form)(_on_backend(points, form, like)), "the components")
    columns = [one_channel(column, channel) for column in np.moveaxis(components, -1, 0)]
    return box, points, np.stack(columns, axis=1)


def _sampled_in_cells(
    form: Any, region: Any, resolution: int, channel: int | None
) -> tuple[HostArray, HostArray, HostArray]:
    """As `_sampled`, at the centre of one simplex in each cell of the grid that has any."""
    mesh = form.mesh.with_points(form._vertices)
    box, dim = _box(mesh if region is _UNIT_BOX else region, form.ambient_dim), mesh.complex.dim
    centres = Cells.of(mesh, dim).at(np.full((1, dim + 1), 1 / (dim + 1)))
    points = real_array(centres.points, "points")[0]
    places = np.floor((points - box[:, 0]) / np.ptp(box, axis=1) * resolution)
    inside = np.flatnonzero(((places >= 0) & (places < resolution)).all(axis=1))
    shown = inside[np.unique(places[inside], axis=0, return_index=True)[1]]
    components = real_array(form.on_cells(centres), "the components")[0, shown]
    columns = [one_channel(column, channel) for column in np.moveaxis(components, -1, 0)]
    return box, points[shown], np.stack(columns, axis=1)


def _box(region: Any, dim: int) -> HostArray:
    if isinstance(region, Mesh):
        points = shape_points(region)
        margin = 0.05 * (np.ptp(points, axis=0).max() or 1)
        region = np.stack([points.min(axis=0) - margin, points.max(axis=0) + margin], axis=1)
    box = real_array(region, "region")
    if box.shape not in ((2,), (dim, 2)) or not (
        np.isfinite(box).all() and (np.diff(box) > 0).all()
    ):
        raise ValueError(
            f"Expected as region (low, high), {dim} such pairs or a mesh in {dim} dimensions, with "
            f"low < high; got {box.tolist()}."
        )
    return np.broadcast_to(box, (dim, 2))


def _on_backend(points: HostArray, form: FormLike, otherwise: Array) -> Array:
    """`points` in the library, precision and device of the form's parameters, if it has any."""
    parameters: list[Array] = []
    if sys.modules.get("torch") and isinstance(form, sys.modules["torch"].nn.Module):
        parameters = list(form.parameters())
    elif jax := sys.modules.get("jax"):
        parameters = [leaf for leaf in jax.tree.leaves(form) if isinstance(leaf, jax.Array)]
    like = parameters[0] if parameters else otherwise
    return ops(like).cast(points, ops(like).floating(like))
