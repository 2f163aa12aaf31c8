"""Axes, colours and text, as every picture uses them. Matplotlib is loaded on first use."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cochains._base.arrays import HostArray, as_array, to_numpy
from cochains._base.checks import integer
from cochains._base.optional import require
from cochains._base.storage import writing_to
from cochains._complex.mesh import Mesh

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK = "#33373d"
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which a user's `$` and `_` are drawn as they are."""


def axes(ax: "Axes | None", dim: int = 2) -> "Axes":
    """`ax` if it has `dim` dimensions, or such axes in a new figure."""
    if ax is None:
        figure = require("matplotlib.pyplot", extra="plot").figure(layout="constrained")
        ax = figure.add_subplot(projection="3d" if dim == 3 else None)
    if is_3d(ax) != (dim == 3):
        remedy = 'with projection="3d"' if dim == 3 else "without a projection"
        raise ValueError(f"Expected {dim}-D axes for this picture. Make them {remedy}.")
    return ax


def save(figure: Any, path: Path, **options: Any) -> None:
    with writing_to(path):
        figure.savefig(path, **options)


def is_3d(ax: "Axes | None") -> bool:
    return ax is not None and ax.name == "3d"


def real_array(values: Any, what: str) -> HostArray:
    """Exact or machine numbers from any backend, as float64 on the host."""
    array = to_numpy(as_array(values, what))
    remedy = "Plot a real part, or substitute numbers for symbols."
    if array.dtype.kind == "c":
        raise TypeError(f"Expected {what} to be real numbers, got complex ones. {remedy}")
    try:
        return array.astype(np.float64)
    except TypeError as error:
        raise TypeError(f"Expected {what} to be real numbers: {error}. {remedy}") from error


def shape_points(mesh: Mesh) -> HostArray:
    """The points that are vertices, or nodes of curved cells."""
    nodes = [to_numpy(table).ravel() for table in mesh._nodes.values()]
    rows = np.concatenate([mesh.complex.vertices, *nodes])
    return np.asarray(real_array(mesh.points, "points")[rows])


def one_channel(values: HostArray, channel: int | None) -> HostArray:
    """One column of `(rows, *channels)`, with the channels counted in row-major order."""
    count = int(np.prod(values.shape[1:]))
    if channel is None and count != 1:
        raise ValueError(f"Expected one channel to draw, got {count}. Choose one with `channel=`.")
    if integer(channel or 0, "channel") >= count:
        raise ValueError(f"Expected a channel below {count}, got {channel}.")
    return values.reshape(len(values), count)[:, channel or 0]


def colour_scale(values: HostArray, cmap: Any = None, signed: bool = False) -> Any:
    """A `ScalarMappable`: blue to red if `signed` or both signs occur, and else sequential."""
    matplotlib = require("matplotlib", extra="plot")
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    # Rounding errors are neither a second sign nor a range to spread the colours over.
    noise = 1e-6 * max(-low, high)
    if signed := signed or (low < -noise and high > noise) or high - low <= noise:
        high = max(-low, high) or 1
        low = -high
    colours = matplotlib.colormaps.get_cmap(cmap or ("coolwarm" if signed else "viridis"))
    norm = matplotlib.colors.Normalize(low, high)
    return require("matplotlib.cm", extra="plot").ScalarMappable(norm, colours)


def add_colorbar(ax: Any, scale: Any, label: str | None, **options: Any) -> None:
    """A bar beside `ax` that follows its height, however its aspect ratio shrinks it."""
    # In space, the labels of the z axis come between the two.
    inches, height = (0.5, 0.6) if is_3d(ax) else (0.1, 0.9)
    transforms = require("matplotlib.transforms", extra="plot")
    beside = ax.transAxes + transforms.ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
    slot = ax.inset_axes((1, (1 - height) / 2, 0.035, height), transform=beside)
    bar = ax.figure.colorbar(scale, cax=slot, **options)
    bar.outline.set_visible(False)
    bar.set_label(label or "", **PLAIN_TEXT)


def frame(ax: Any, points: HostArray) -> None:
    """Show `points` undistorted, along with whatever `ax` holds already."""
    if is_3d(ax):
        ax.auto_scale_xyz(*points.T, had_data=len(ax.collections) > 1)
        spans = np.array(
            [np.ptp(limits) for limits in (ax.get_xlim(), ax.get_ylim(), ax.get_zlim())]
        )
        ax.set_box_aspect(spans)
        for axis, span in zip((ax.xaxis, ax.yaxis, ax.zaxis), spans, strict=True):
            axis.set_pane_color("none")
            axis.get_major_locator().set_params(nbins=max(1, round(4 * span / spans.max())))
        ax.grid(False)
        return
    margin = 0.02 * (np.ptp(points, axis=0).max() or 1)
    ax.update_datalim([points.min(axis=0) - margin, points.max(axis=0) + margin])
    ax.autoscale_view()
    ax.set_aspect("equal")
