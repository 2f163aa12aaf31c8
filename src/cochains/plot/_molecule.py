"""Structural formulas with coloured bonds and atoms."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cochains._base.arrays import Array, HostArray
from cochains._base.checks import instance
from cochains._base.optional import require
from cochains._complex.cochain import Cochain

from ._canvas import add_colorbar, axes, colour_scale, real_array, save
from ._training import panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap

_BOND_PIXELS = 110


def molecule(
    smiles: str,
    bond_values: Cochain | Array,
    *,
    atom_values: Cochain | Array | None = None,
    ax: "Axes | None" = None,
    cmap: "str | Colormap | None" = None,
    label: str | None = None,
    colorbar: bool = True,
) -> "Axes":
    """Draw a molecule with each bond coloured by a signed value, such as its share of a prediction.

    Args:
        smiles: The molecule.
        bond_values: Shape `(bonds,)`, in the order in which RDKit reads the bonds of `smiles`.
        atom_values: Shape `(atoms,)`, in RDKit's order, coloured on the same scale.
        ax: Where to draw; a new figure by default.
        cmap: A Matplotlib colour map; blue to red around zero by default.
        label: Text beside the colour bar.
        colorbar: Whether to add one.

    Examples:
        >>> from cochains import plot
        >>> ax = plot.molecule("CCO", bond_values=[0.1, -0.7])
    """
    chem = require("rdkit.Chem", extra="molecules")
    with require("rdkit.rdBase", extra="molecules").BlockLogs():
        parsed = chem.MolFromSmiles(instance(smiles, str, "smiles").strip())
    if parsed is None or not parsed.GetNumAtoms():
        raise ValueError(f"Expected a SMILES string that RDKit can read, got {smiles!r}.")
    bonds = _one_for_each(bond_values, parsed.GetNumBonds(), "bond")
    atoms = np.zeros(0)
    if atom_values is not None:
        atoms = _one_for_each(atom_values, parsed.GetNumAtoms(), "atom")

    scale = _draw(ax := axes(ax), parsed, atoms, bonds, cmap)
    if colorbar:
        add_colorbar(ax, scale, label)
    return ax


def save_contributions(
    path: Path, parsed: Any, atoms: HostArray, bonds: HostArray, title: str, name: str
) -> None:
    """An RDKit molecule with its atoms' and bonds' shares of the prediction of `name`."""
    figure, (ax,) = panels(1, (6.4, 4.4))
    add_colorbar(ax, _draw(ax, parsed, atoms, bonds, None), f"share of {name}")
    ax.set_title(title, fontsize="medium")
    save(figure, path, bbox_inches="tight")


def _draw(ax: "Axes", parsed: Any, atoms: HostArray, bonds: HostArray, cmap: Any) -> Any:
    scale = colour_scale(np.concatenate([bonds, atoms]), cmap or _shades(), True)
    bond_colours, atom_colours = (
        {i: scale.to_rgba(values[i]) for i in np.flatnonzero(np.isfinite(values)).tolist()}
        for values in (bonds, atoms)
    )
    picture = _formula(parsed, bond_colours, atom_colours)
    ax.imshow(picture)
    # A long, flat molecule would otherwise flatten its colour bar too.
    height, width = picture.shape[:2]
    half = max(height, 0.45 * width) / 2
    ax.set_ylim(height / 2 + half, height / 2 - half)
    ax.set_axis_off()
    return scale


def _one_for_each(values: Any, count: int, part: str) -> HostArray:
    values = real_array(values.values if isinstance(values, Cochain) else values, f"{part}_values")
    if values.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"Expected {part}_values of shape ({count},), one for each {part} of the molecule with "
            f"its hydrogens implicit, got {values.shape}."
        )
    return np.reshape(values, count)


def _shades() -> Any:
    """Blue to red, light enough that black bonds and letters stay legible on it."""
    colours = require("matplotlib.colors", extra="plot")
    return colours.LinearSegmentedColormap.from_list("bonds", ["#4f8fe0", "#f4f4f4", "#ee5f4c"])


def _formula(parsed: Any, bonds: dict[int, Any], atoms: dict[int, Any]) -> HostArray:
    canvas = require("rdkit.Chem.Draw.rdMolDraw2D", extra="molecules").MolDraw2DCairo(-1, -1)
    options = canvas.drawOptions()
    options.useBWAtomPalette()
    options.scalingFactor = min(_BOND_PIXELS, 3000 / max(parsed.GetNumAtoms(), 1) ** 0.75)
    options.bondLineWidth = options.scalingFactor / 25
    options.maxFontSize = -1
    options.highlightBondWidthMultiplier = 8
    canvas.DrawMolecule(
        parsed,
        highlightAtoms=list(atoms),
        highlightAtomColors=atoms,
        highlightBonds=list(bonds),
        highlightBondColors=bonds,
    )
    canvas.FinishDrawing()
    read = require("matplotlib.image", extra="plot").imread
    return np.asarray(read(io.BytesIO(canvas.GetDrawingText())))
