"""Bending a mesh onto the surfaces that it stands for."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._base.checks import instance, integer
from cochains._base.limits import MAX_SIMPLICES, refuse_above
from cochains._complex.curved import SimplexMaps, node_points, node_rows
from cochains._complex.incidence import is_maximal
from cochains._complex.lagrange import MAX_CURVED_ORDER, all_nodes, inner_nodes
from cochains._complex.mesh import Mesh
from cochains._forms.cells import Cells
from cochains._forms.exterior import minors
from cochains._forms.form import Form, FormLike, as_function, components_at
from cochains._forms.integration import form_on

from .blending import blended

Surface: TypeAlias = FormLike | Callable[[Array], Array]
_NEWTON_STEPS = 12


def curve(mesh: Mesh, onto: Surface | Mapping[str, Surface], *, order: int = 2) -> Mesh:
    """The mesh with polynomial simplices of this order, whose nodes lie on the given surfaces.

    A surface of the mesh's own dimension takes all of it, and a smaller one takes its boundary.
    Vertices move onto it too, and the simplices beside it bend along. The complex and the regions
    stay, and gradients flow to the points and to whatever the surface depends on.

    Args:
        mesh: A mesh or a batch, straight or curved.
        onto: A function that takes points `(m, n)` to the nearest ones on the surface, or a 0-form
            that vanishes on it. Or one of these for each of some regions, by name.
        order: The polynomial degree.

    Raises:
        ValueError: If that turns a simplex inside out.

    Examples:
        >>> fan = cc.Mesh([[0, 1, 2], [0, 2, 3]], [[1.0, 0], [0, 1], [-1, 0], [0, -1]])
        >>> circle = cc.PolynomialForm([[2, 0], [0, 2], [0, 0]], [[1], [1], [-1]], degree=0)
        >>> cc.integrate_volume(1, cc.curve(cc.subdivide(fan), circle, order=10)).sum().round(7)
        np.float64(3.1415927)
    """
    start = _of_order(instance(mesh, Mesh, "mesh"), integer(order, "order", 1))
    if isinstance(onto, Mapping):
        dims = range(mesh.complex.dim + 1)
        parts = [(onto[name], [mesh.regions.positions(name, k) for k in dims]) for name in onto]
    else:
        parts = [(onto, _all_or_boundary(start, onto))]
    # With the vertices in place first, the nodes between them come out evenly spaced.
    nearer = start if mesh.order > 1 else _of_order(_moved(_of_order(mesh, 1), parts), order)
    curved = _moved(nearer, parts)
    _refuse_inverted(start, curved)
    return curved


def _moved(start: Mesh, parts: list[tuple[Surface, list[HostArray]]]) -> Mesh:
    """With the nodes of the simplices at these positions, by dimension, on their surfaces."""
    complex, library, points = start.complex, ops(start.points), start.points
    is_placed = np.zeros(points.shape[0], bool)
    for surface, positions in parts:
        tables = [node_rows(complex, start._nodes, k, own) for k, own in enumerate(positions)]
        rows = np.unique(np.concatenate([to_numpy(table).ravel() for table in tables]))
        before = library.take(points, rows)
        after = _projected(surface, start, before)
        if not (is_finite := np.isfinite(to_numpy(after)).all(axis=1)).all():
            place = to_numpy(before)[is_finite.argmin()].tolist()
            raise ValueError(f"Expected a point of the surface near {place}, but found none.")
        points = points + library.segment_sum(after - before, rows, len(is_placed))
        is_placed[rows] = True
    unknown = {k: ~is_placed[table[:, 0]] for k, table in start._nodes.items()}
    shifts = blended(points - start.points, complex._map_tables(to_numpy), start._nodes, unknown)
    return start.with_points(start.points + shifts)


def _of_order(mesh: Mesh, order: int) -> Mesh:
    """The mesh with new nodes, which lie where its simplices do."""
    refuse_above(MAX_CURVED_ORDER, order, "the order of a curved mesh", "Subdivide it instead.")
    dims = range(1, min(mesh.complex.dim + 1, order))
    count = sum(mesh.complex.count(k) * len(inner_nodes(k, order)) for k in dims)
    refuse_above(MAX_SIMPLICES, count, "the nodes of a curved mesh", "Lower the `order`.")
    straight = mesh._replace(points=ops(mesh.points).floating(mesh.points), nodes={}, shared={})
    return straight._with_nodes({k: node_points(mesh, k, order) for k in dims})


def _projected(surface: Surface, mesh: Mesh, points: Array) -> Array:
    if not (callable(surface) or isinstance(surface, FormLike)):
        raise TypeError(
            f"Expected a function of points or a 0-form as `onto`, got {type(surface).__name__}. "
            "Give an expression its coordinates with symbolic.function(expression, x, y)."
        )
    form = form_on(as_function(surface, mesh.ambient_dim), mesh)
    with np.errstate(all="ignore"):
        values = components_at(form, Cells(points))[..., 0]
        if not form.degree and values.ndim == 1 and isinstance(surface, FormLike):
            return _zeros_near(form, points)
    if form.degree or values.shape != points.shape:
        raise ValueError(
            f"Expected `onto` to take points {tuple(points.shape)} to as many on the surface, got "
            f"shape {tuple(values.shape)}. Give the equation of a surface as a 0-form."
        )
    return values


def _zeros_near(level: Form, points: Array) -> Array:
    """Newton's method along the gradient. NaN where it finds no zero."""
    xp, slopes = ops(points).xp, level.derivative()
    for _ in range(_NEWTON_STEPS):
        normals = components_at(slopes, Cells(points))
        steps = normals * components_at(level, Cells(points))
        steps = steps / xp.sum(normals**2, axis=1, keepdims=True)
        points = points - steps
    slack = xp.finfo(points.dtype).eps ** 0.5 * xp.max(xp.abs(points), axis=1, keepdims=True)
    return xp.where(xp.abs(steps) <= slack, points, xp.nan)


def _all_or_boundary(mesh: Mesh, surface: Surface) -> list[HostArray]:
    """The positions of the simplices that the surface takes, in each dimension."""
    complex, top = mesh.complex, mesh.complex.dim
    everything = [np.arange(count) for count in complex.counts]
    if top < 1:
        return everything
    cofaces = complex._coface_counts(top - 1)
    if (cofaces != 1).all() or not _flattens(mesh, surface):
        return everything
    return [*(own[:0] for own in everything[:-2]), np.flatnonzero(cofaces == 1)]


def _flattens(mesh: Mesh, surface: Surface) -> bool:
    """Whether the surface is of a lower dimension, so that small simplices go flat on it."""
    top, xp = mesh.complex.dim, ops(mesh.points).xp
    shrunk = 0.01 * np.eye(top + 1) + 0.99 / (top + 1)
    corners = Cells.of(mesh, top).at(shrunk).points
    images = _projected(surface, mesh, xp.reshape(corners, (-1, mesh.ambient_dim)))
    fullness = []
    for own in (to_numpy(corners), np.nan_to_num(to_numpy(images)).reshape(corners.shape)):
        sizes = np.linalg.svd(np.moveaxis(own[1:] - own[:1], 0, 1), compute_uv=False)
        fullness.append(sizes[:, -1] / np.maximum(sizes[:, 0], np.finfo(own.dtype).tiny))
    return bool(np.median(fullness[1] - 0.05 * fullness[0]) < 0)


def _refuse_inverted(start: Mesh, curved: Mesh) -> None:
    """Raise unless each simplex keeps one orientation, which it had if it fills its space."""
    for k in range(1, curved.complex.dim + 1):
        positions = np.flatnonzero(is_maximal(curved.complex, k))
        # Not at the very corners: two sides on one smooth curve meet at a straight angle.
        places = (all_nodes(k, curved.order + 1)[:, None, :] + 0.2) / (curved.order + 1.2 + k / 5)
        before, after = (
            minors(to_numpy(SimplexMaps(mesh, k, positions).edges(places)))
            for mesh in (start, curved)
        )
        side = (before if k == curved.ambient_dim else after).mean(axis=0)
        if (is_folded := ((after * side).sum(axis=2) < 0).any(axis=0)).any():
            simplex = curved.complex.simplices(k)[positions[is_folded.argmax()]].tolist()
            raise ValueError(
                f"Expected a surface that the mesh is near, but it turns {is_folded.sum():,} "
                f"simplices inside out, such as {simplex}. Refine the mesh there, or give each "
                "region of the boundary its own surface."
            )
