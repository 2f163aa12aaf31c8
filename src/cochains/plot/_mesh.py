"""Meshes in the plane and in space, coloured by a cochain."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray, to_numpy
from cochains._base.checks import instance
from cochains._base.optional import require
from cochains._complex.cochain import Chain, Cochain
from cochains._complex.complex import SimplicialComplex, require_same_complex
from cochains._complex.mesh import Mesh
from cochains._converters.values import points_in_space
from cochains._elements.element_form import points_like
from cochains._forms.cells import Cells
from cochains._forms.form import FormLike
from cochains._forms.integration import integrate
from cochains._geometry.volumes import triangle_normals
from cochains._topology.subdivision import subdivide

from ._canvas import (
    INK,
    add_colorbar,
    axes,
    colour_scale,
    frame,
    is_3d,
    one_channel,
    real_array,
    shape_points,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap

_FACE, _PALE = (0.87, 0.9, 0.94, 1.0), (0.98, 0.98, 0.98, 1.0)
_FEW = 200
"""Up to this many vertices get dots, and this many edges get arrowheads."""


def mesh(
    mesh: Mesh,
    cochain: Cochain | Chain | FormLike | None = None,
    *,
    ax: "Axes | None" = None,
    channel: int | None = None,
    cmap: "str | Colormap | None" = None,
    arrows: bool | None = None,
    label: str | None = None,
    colorbar: bool = True,
) -> "Axes":
    """Draw a mesh, with its vertices, edges or triangles coloured by a cochain.

    Curved cells are drawn curved. Of tetrahedra, the outer surface is drawn. The members of a batch
    are drawn over each other.

    Args:
        mesh: In R¹, R² or R³, on any backend. One with constant z is drawn in the plane, unless
            `ax` is 3-D.
        cochain: A cochain or chain of degree 0, 1 or 2 on the mesh's complex; or a form, for
            its integrals.
        ax: Where to draw; a new figure by default.
        channel: Which channel of the cochain, if it has several.
        cmap: A Matplotlib colour map. By default values of both signs run from blue to red.
        arrows: Whether to mark each edge's orientation, to which the sign of a 1-cochain refers.
            By default that is done for 1-cochains on up to 200 edges.
        label: Text beside the colour bar.
        colorbar: Whether to add one.

    Examples:
        >>> from cochains import plot
        >>> triangle = cc.Mesh([[0, 1, 2]], np.eye(3))
        >>> ax = plot.mesh(triangle, cc.Cochain(triangle, 1, [1, -2, 3]))
    """
    complex = instance(mesh, Mesh, "mesh").complex
    host = mesh._moved(points_in_space(mesh), to_numpy)
    is_level = not np.diff(shape_points(host)[:, 2]).any()
    host = host.with_points(host.points[:, :2]) if is_level and not is_3d(ax) else host
    points = host.points[complex.vertices]
    if isinstance(cochain, FormLike):
        like = cochain.as_form()._like()
        moved = mesh if like is None else mesh.with_points(points_like(mesh, like))
        cochain = integrate(cochain, moved, exact_to=getattr(cochain, "order", 5))
    degree, values = _values(complex, cochain, channel)
    shown = _visible(complex, solid=points.shape[1] == 3)
    ax = axes(ax, points.shape[1])
    if not complex.count(0):
        return ax

    vertices, edges, triangles = (
        complex.vertices.searchsorted(complex.simplices(k)[shown[k]]) for k in range(3)
    )
    scale = colour_scale(values[shown[degree or 0]], cmap)
    colours: list[Any]
    if degree == 0:
        colours = [
            scale.to_rgba(values[rows].mean(axis=1)) for rows in (vertices, edges, triangles)
        ]
    else:
        colours = [INK, INK, np.tile(_PALE if degree == 1 else _FACE, (len(triangles), 1))]
        if degree is not None:
            colours[degree] = scale.to_rgba(values[shown[degree]])
    drawing = _Drawing(
        points,
        edges,
        triangles,
        edge_colours=colours[1],
        face_colours=colours[2],
        bold=degree == 1 or not len(triangles),
        arrows=degree == 1 and len(edges) <= _FEW if arrows is None else arrows,
        heights=values if degree == 0 else None,
    )
    if mesh.order > 1:
        drawing = _in_pieces(drawing, host, shown)
    if is_3d(ax):
        _draw_in_space(ax, drawing, complex._coface_counts(1)[shown[1]] == 0)
    else:
        _draw_in_plane(ax, drawing, scale)

    # Dots would shine through a surface in space, and drown a fine one anywhere.
    dotted = (complex._coface_counts(0)[shown[0]] == 0) | (degree == 0 and not len(triangles))
    dotted |= len(vertices) <= _FEW and not (is_3d(ax) and len(triangles))
    if dotted.any():
        size = np.clip(2500 / len(vertices), 3, 30) * (3 if degree == 0 else 0.7)
        dots = colours[0][dotted] if degree == 0 else INK
        style: dict[str, Any] = {"s": size, "c": dots, "linewidths": size / 150}
        if is_3d(ax):
            style["depthshade"] = False
        ax.scatter(*points[vertices[dotted, 0]].T, edgecolors=INK, zorder=3, **style)
    frame(ax, drawing.points)
    if degree is not None and colorbar:
        add_colorbar(ax, scale, label)
    return ax


class _Drawing(NamedTuple):
    points: HostArray
    edges: HostArray
    triangles: HostArray
    edge_colours: Any
    face_colours: Any
    bold: bool
    """Whether the edges are the subject, rather than the outlines of triangles."""
    arrows: bool
    heights: HostArray | None
    """The values of a 0-cochain, which are interpolated across the triangles."""
    pieces: int = 1
    """How many of the edges stand for each one of the mesh."""

    @property
    def line_width(self) -> float:
        width = 1 / np.sqrt(max(len(self.edges) / self.pieces, 1))
        return float(np.clip(35 * width, 0.6, 2.5) if self.bold else np.clip(9 * width, 0.05, 0.9))

    def strokes(self, normal: HostArray) -> tuple[HostArray, HostArray]:
        """The edges and any arrowheads, which lie across `normal`: segments and their colours."""
        to_rgba = require("matplotlib.colors", extra="plot").to_rgba_array
        segments = self.points[self.edges]
        colours = np.broadcast_to(to_rgba(self.edge_colours), (len(segments), 4))
        if not self.arrows or not len(segments):
            return segments, colours
        middles = slice(self.pieces // 2, None, self.pieces)
        along = segments[middles, 1] - segments[middles, 0]
        lengths = np.linalg.norm(along, axis=1, keepdims=True)
        usual = self.pieces * np.median(lengths)
        size = min(0.12 * usual, 0.03 * np.ptp(self.points, axis=0).max())
        along *= size / np.where(lengths, lengths, 1)
        dim = self.points.shape[1]
        across = 0.55 * np.cross(np.pad(along, ((0, 0), (0, 3 - dim))), normal)[:, :dim]
        tips = segments[middles].mean(axis=1) + along / 2
        barbs = [np.stack([tips - along + side, tips], axis=1) for side in (across, -across)]
        colours = np.concatenate([colours, colours[middles], colours[middles]])
        return np.concatenate([segments, *barbs]), colours


def _in_pieces(drawing: _Drawing, mesh: Mesh, shown: list[HostArray]) -> _Drawing:
    """The drawing with each curved edge and triangle cut into straight ones of its colour."""
    halvings = 3 if len(drawing.edges) <= 5 * _FEW else 2 if len(drawing.edges) <= 50 * _FEW else 1
    points, heights, tables, colours = [drawing.points], drawing.heights, [], []
    whole = [(drawing.edges, drawing.edge_colours), (drawing.triangles, drawing.face_colours)]
    for k, (rows, own) in enumerate(whole, start=1):
        pattern = Mesh([range(k + 1)], np.eye(k + 1))
        for _ in range(halvings):
            pattern = subdivide(pattern)
        starts = sum(map(len, points)) + len(pattern.points) * np.arange(len(rows))
        tables.append((starts[:, None, None] + pattern.complex.simplices(k)).reshape(-1, k + 1))
        colours.append(own if isinstance(own, str) else own.repeat(2 ** (k * halvings), axis=0))
        if len(rows):
            places = Cells.of(mesh, k, np.flatnonzero(shown[k])).at(pattern.points).points
            points.append(np.concatenate(places.swapaxes(0, 1)))
        if heights is not None:
            heights = np.append(heights, heights[rows] @ pattern.points.T)
    return drawing._replace(
        points=np.concatenate(points),
        edges=tables[0],
        triangles=tables[1],
        edge_colours=colours[0],
        face_colours=colours[1],
        heights=heights,
        pieces=2**halvings,
    )


def _draw_in_plane(ax: Any, drawing: _Drawing, scale: Any) -> None:
    collections = require("matplotlib.collections", extra="plot")
    points, triangles, heights = drawing.points, drawing.triangles, drawing.heights
    if heights is not None and len(triangles):
        colouring = {"cmap": scale.cmap, "norm": scale.norm, "shading": "gouraud"}
        ax.tripcolor(*points.T, heights, triangles=triangles, **colouring)
        drawing = drawing._replace(edge_colours=INK)
    else:
        faces = {"facecolors": drawing.face_colours, "edgecolors": "face", "linewidths": 0.3}
        ax.add_collection(collections.PolyCollection(points[triangles], **faces))
    segments, colours = drawing.strokes(np.array([0, 0, 1]))
    lines = {"colors": colours, "linewidths": drawing.line_width, "capstyle": "round"}
    ax.add_collection(collections.LineCollection(segments, **lines))


def _draw_in_space(ax: Any, drawing: _Drawing, is_free: HostArray) -> None:
    """`is_free` marks the edges that bound no triangle."""
    elevation, azimuth = np.radians([ax.elev, ax.azim])
    eye = np.append(
        np.cos(elevation) * np.array([np.cos(azimuth), np.sin(azimuth)]), np.sin(elevation)
    )
    corners = drawing.points[drawing.triangles]
    normals = triangle_normals(drawing.points, drawing.triangles)
    lengths = np.linalg.norm(normals, axis=1)
    faces = drawing.face_colours.copy()
    faces[:, :3] *= (0.75 + 0.25 * np.abs(normals @ eye) / np.where(lengths, lengths, 1))[:, None]

    if drawing.bold or drawing.arrows or drawing.pieces > 1:
        segments, colours = drawing.strokes(eye)
        outlines = faces * (drawing.pieces > 1)
    else:
        segments, colours = (part[is_free] for part in drawing.strokes(eye))
        outlines = faces * (0.6, 0.6, 0.6, 1) if len(faces) < 10 * _FEW else faces
    # Matplotlib hides things only within one collection, so edges join it as flat triangles.
    # Sorted by their farthest corners, and nudged to the eye, they come after their triangles.
    segments = segments + 1e-4 * np.ptp(drawing.points, axis=0).max() * eye
    surface = require("mpl_toolkits.mplot3d.art3d", extra="plot").Poly3DCollection(
        np.concatenate([segments[:, [0, 1, 1]], corners]),
        facecolors=np.concatenate([colours, faces]),
        edgecolors=np.concatenate([colours, outlines]),
        linewidths=max(drawing.line_width, 0.4),
        zsort="max",
    )
    if len(segments) or len(corners):
        ax.add_collection3d(surface)


def _values(
    complex: SimplicialComplex, cochain: Any, channel: int | None
) -> tuple[int | None, HostArray]:
    if cochain is None:
        return None, np.zeros(complex.count(0))
    if not isinstance(cochain, Cochain | Chain):
        raise TypeError(
            f"Expected a Cochain to colour by, got {type(cochain).__name__}. Wrap the values as "
            "Cochain(mesh, degree, values)."
        )
    if cochain.degree > 2:
        raise ValueError(f"Expected a cochain of degree 0, 1 or 2 to draw, got {cochain.degree}.")
    require_same_complex(complex, cochain.complex)
    values = cochain.values
    if isinstance(values, scipy.sparse.csr_array):
        values = values.toarray()
    return cochain.degree, one_channel(real_array(values, "the values"), channel)


def _visible(complex: SimplicialComplex, solid: bool) -> list[HostArray]:
    """Masks of the vertices, edges and triangles; if `solid`, less those among tetrahedra."""
    is_inner = (complex._coface_counts(2) == 2) & (solid and complex.dim == 3)
    masks = [~is_inner]
    for k in (1, 0):
        mask = complex._coface_counts(k) == 0
        mask[complex._host_level(k + 1).faces[masks[0]]] = True
        masks.insert(0, mask)
    return masks
