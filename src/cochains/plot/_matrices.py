"""The integration matrix and the Euler characteristic transform as images."""

from typing import TYPE_CHECKING

import numpy as np

from cochains._base.arrays import Array
from cochains._base.optional import require
from cochains._complex.cochain import Cochain

from ._canvas import INK, add_colorbar, axes, colour_scale, real_array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap

_MOST_LABELS = 24


def integration_matrix(
    matrix: Cochain | Array,
    *,
    ax: "Axes | None" = None,
    cmap: "str | Colormap | None" = None,
    colorbar: bool = True,
) -> "Axes":
    """Draw X[i, j] = ∫_{σ_i} ω_j, with a row for each simplex and a column for each form.

    Args:
        matrix: The cochain that `integrate` gives, or its values. Lines divide a batch's members.
        ax: Where to draw; a new figure by default.
        cmap: A Matplotlib colour map; blue to red around zero by default.
        colorbar: Whether to add one.

    Examples:
        >>> from cochains import plot
        >>> ax = plot.integration_matrix(np.eye(3))
    """
    values = real_array(matrix.values if isinstance(matrix, Cochain) else matrix, "the matrix")
    if not values.ndim or not values.size:
        raise ValueError(f"Expected a matrix of shape (simplices, forms), got {values.shape}.")
    values = values.reshape(len(values), -1)
    ax, scale = axes(ax), colour_scale(values, cmap, signed=True)
    ax.imshow(values, cmap=scale.cmap, norm=scale.norm, aspect="auto", interpolation="nearest")
    ax.set(xlabel="form", ylabel="simplex")
    ax.locator_params(integer=True, min_n_ticks=1)
    if isinstance(matrix, Cochain):
        complex, k = matrix.complex, matrix.degree
        ax.set_ylabel(dict(enumerate(["vertex", "edge", "triangle"])).get(k, f"{k}-simplex"))
        if len(values) <= _MOST_LABELS:
            ax.set_yticks(range(len(values)), list(map(str, complex.simplices(k).tolist())))
        borders = np.flatnonzero(np.diff(complex.owners(k))) + 0.5
        if len(borders) <= 4 * _MOST_LABELS:
            ax.hlines(borders, -0.5, values.shape[1] - 0.5, colors=INK, linewidths=0.8)
    if colorbar:
        add_colorbar(ax, scale, "integral")
    return ax


def ect(
    values: Array,
    thresholds: Array,
    *,
    ax: "Axes | None" = None,
    cmap: "str | Colormap | None" = None,
    colorbar: bool = True,
) -> "Axes":
    """Draw an Euler characteristic transform, with a row for each direction.

    Args:
        values: Shape `(directions, thresholds)`, on any backend.
        thresholds: Shape `(thresholds,)`.
        ax: Where to draw; a new figure by default.
        cmap: A Matplotlib colour map. By default values of both signs run from blue to red.
        colorbar: Whether to add one.

    Examples:
        >>> from cochains import plot
        >>> ax = plot.ect([[0, 1, 1], [0, 0, 1]], thresholds=[-1, 0, 1])
    """
    values, thresholds = real_array(values, "values"), real_array(thresholds, "thresholds")
    if values.ndim != 2 or thresholds.shape != values.shape[1:] or not values.size:
        raise ValueError(
            "Expected values of shape (directions, thresholds) and one threshold for each column, "
            f"got shapes {values.shape} and {thresholds.shape}. Of a batch, draw values[i]."
        )
    if not np.isfinite(thresholds).all():
        raise ValueError("Expected finite thresholds to draw. Leave out the other columns.")
    order = np.argsort(thresholds)
    ax, scale = axes(ax), colour_scale(values, cmap)
    colouring = {"cmap": scale.cmap, "norm": scale.norm, "shading": "nearest", "rasterized": True}
    ax.pcolormesh(thresholds[order], np.arange(len(values)), values[:, order], **colouring)
    ax.set(xlabel="threshold", ylabel="direction")
    ax.locator_params("y", integer=True, min_n_ticks=1)
    if colorbar:
        ticks = require("matplotlib.ticker", extra="plot").MaxNLocator(6, integer=True)
        add_colorbar(ax, scale, "Euler characteristic", ticks=ticks)
    return ax
