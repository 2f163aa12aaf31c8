"""Meshes coloured by their parts."""

import colorsys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.optional import require
from cochains._complex.mesh import Mesh
from cochains._geometry.volumes import triangle_normals

from ._canvas import PLAIN_TEXT, save

# Okabe and Ito's colours, which the colour-blind can tell apart.
_FIRST_COLOURS = bytes.fromhex("56b4e9 e69f00 009e73 cc79a7 0072b2 d55e00 f0e442 999999")
_MOST_IN_LEGEND = 24


def class_colours(count: int) -> HostArray:
    """Red, green and blue as bytes, `(count, 3)`."""
    further = [colorsys.hsv_to_rgb(0.618 * n % 1, 0.6, 0.9 - 0.15 * (n % 3)) for n in range(count)]
    first = np.frombuffer(_FIRST_COLOURS, np.uint8).reshape(-1, 3)
    return np.vstack([first, (255 * np.array(further)).astype(np.uint8)])[:count]


def save_parts(
    path: Path,
    panels: Mapping[str, tuple[Mesh, HostArray, HostArray]],
    degree: int,
    classes: Sequence[str],
) -> None:
    """A column for each title, of a mesh with its true classes above its predicted ones."""
    figure = require("matplotlib.figure", extra="plot").Figure(
        figsize=(max(2.8 * len(panels), 5), 6), dpi=130, layout="constrained"
    )
    colours = class_colours(len(classes)) / 255
    grid = figure.subplots(2, len(panels), squeeze=False)
    for column, (title, (mesh, *both)) in zip(grid.T, panels.items(), strict=True):
        for ax, labels in zip(column, both, strict=True):
            _draw(ax, mesh, degree, labels, colours)
        column[0].set_title(title if len(title) < 34 else f"…{title[-32:]}", size=9, **PLAIN_TEXT)
    for ax, name in zip(grid[:, 0], ("true", "predicted"), strict=True):
        ax.text(-0.04, 0.5, name, rotation=90, va="center", ha="right", transform=ax.transAxes)
    if len(classes) <= _MOST_IN_LEGEND:
        patch = require("matplotlib.patches", extra="plot").Patch
        handles = [patch(color=colour) for colour in colours]
        legend = figure.legend(
            handles, ["?"] * len(classes), loc="outside lower center", ncols=8, frameon=False
        )
        for text, name in zip(legend.get_texts(), classes, strict=True):
            text.set(text=name, **PLAIN_TEXT)
    save(figure, path)


def _draw(ax: Any, mesh: Mesh, degree: int, labels: HostArray, colours: HostArray) -> None:
    """The mesh from its broadest side, each triangle in the commonest colour of its simplices."""
    centred = mesh.points - mesh.points.mean(axis=0)
    centred = np.pad(centred, ((0, 0), (0, 3 - mesh.ambient_dim)))
    axes = np.linalg.eigh(centred.T @ centred)[1][:, [1, 2, 0]]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(3)])
    level = mesh.complex._host_level(2)
    corners = (centred @ axes)[level.rows]
    # The median of three labels is the one that two share. Unlabelled simplices sort last.
    around = np.sort(labels[(level.rows, level.faces)[degree]], axis=1) if degree < 2 else None
    shown = labels if around is None else np.where(np.isnan(around[:, 1]), *around.T[:2])
    normals = triangle_normals(centred @ axes, level.rows)
    light = np.abs(normals @ [-0.4, 0.5, 0.77]) / np.maximum(np.linalg.norm(normals, axis=1), 1e-30)
    palette = np.vstack([colours, [0.95, 0.95, 0.95]])
    faces = palette[np.nan_to_num(shown, nan=-1).astype(int)] * (0.55 + 0.45 * light)[:, None]
    order = np.argsort(corners[:, :, 2].mean(axis=1))
    painted = {"facecolors": faces[order].clip(0, 1), "edgecolors": "face", "linewidths": 0.3}
    polygons = require("matplotlib.collections", extra="plot").PolyCollection
    ax.add_collection(polygons(corners[order, :, :2], **painted))
    ax.autoscale()
    ax.set_aspect("equal", "datalim")
    ax.set_axis_off()
