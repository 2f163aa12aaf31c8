"""Molecules as graphs of their heavy atoms."""

from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import numpy as np

from cochains._arrays import HostArray
from cochains._core.cochain import Chain
from cochains._core.mesh import Mesh
from cochains._optional import require

from ._atoms import Gathered, centre_labels
from ._dataset import Dataset, graph_batch, readable_rows
from ._smiles import SmilesParser, find_smiles_column, quiet_rdkit
from ._table import Table, column_named


def from_smiles(smiles: Iterable[str], *, conformers: bool = False, rings: bool = False) -> Dataset:
    """A data set of these molecules, whose table has the one column `smiles`.

    Strings that are no molecule are listed in `skipped`, as are None and NaN. The options are
    those of `read_dataset`.
    """
    if isinstance(smiles, str):
        raise TypeError(f"Expected a list of SMILES, got one string. Write [{smiles!r}].")
    table = Table({"smiles": list(map(_as_text, smiles))})
    return smiles_dataset(table, "smiles", conformers, rings)


def _as_text(entry: object) -> str:
    if isinstance(entry, str):
        return str(entry)
    if entry is None or (isinstance(entry, float) and np.isnan(entry)):
        return ""
    raise TypeError(f"Expected each SMILES as a string, got {type(entry).__name__}.")


def smiles_dataset(table: Table, column: str | None, conformers: bool, rings: bool) -> Dataset:
    with quiet_rdkit() as chem:
        parser = SmilesParser(chem)
        name = find_smiles_column(table, parser) if column is None else column_named(table, column)
        place = conformer if conformers else None
        return assemble(chem, table, name, table[name], parser, place, rings)


def assemble(
    chem: ModuleType,
    table: Table,
    smiles_column: str,
    sources: Iterable[Any],
    parse: Callable[[Any], Any],
    place: Callable[[Any], HostArray] | None,
    rings: bool,
) -> Dataset:
    """Parse a source for each row; `place` gives positions, if the features are not the points."""
    gathered, positions, skipped = Gathered(chem), [], {}
    for row, source in enumerate(sources):
        try:
            molecule = parse(source)
            if place:
                positions.append(place(molecule))
        except ValueError as error:
            skipped[row] = str(error)
        else:
            gathered.add(molecule)
    rows = readable_rows(len(table), skipped, "molecule")
    labels = gathered.labels()
    owners = np.repeat(np.arange(len(rows)), gathered.sizes)
    points = np.concatenate(positions) if place else labels[:, :9]
    meshes, chain = graph_batch(points, gathered.bonds(), owners, len(rows)), None
    if rings:
        meshes, chain, labels = _fill_rings(meshes, labels, *gathered.rings())
    return Dataset(
        meshes=meshes,
        table=table,
        rows=rows,
        skipped=skipped,
        kind="molecules",
        embedded=place is not None,
        vertex_labels=labels,
        smiles_column=smiles_column,
        rings=chain,
    )


def _fill_rings(
    meshes: Mesh, labels: HostArray, atoms: HostArray, sizes: HostArray
) -> tuple[Mesh, Chain, HostArray]:
    from cochains.io import fill_cycles

    ends = np.cumsum(sizes)
    filled, chain = fill_cycles(meshes, np.split(atoms, ends)[:-1])
    # Each member's centres follow its atoms.
    owners = meshes.complex.owners(0)
    order = np.argsort(np.concatenate([owners, owners[atoms[ends - 1]]]), kind="stable")
    return filled, chain, np.concatenate([labels, centre_labels(sizes)])[order]


def conformer(molecule: Any) -> HostArray:
    """Positions by ETKDG (Riniker and Landrum, 2015), the same on every run."""
    geometry = require("rdkit.Chem.rdDistGeom", extra="molecules")
    whole = require("rdkit.Chem", extra="molecules").AddHs(molecule)
    options = geometry.ETKDGv3()
    options.randomSeed, options.maxIterations = 1, 20
    for options.useRandomCoords in (False, True):
        try:
            if geometry.EmbedMolecule(whole, options) >= 0:
                return positions_of(whole)[: molecule.GetNumAtoms()]
        except RuntimeError:
            break
    raise ValueError("RDKit found no 3-D conformer")


def positions_of(molecule: Any) -> HostArray:
    positions = np.asarray(molecule.GetConformer().GetPositions())
    if not (np.abs(positions) <= np.finfo(np.float32).max).all():
        raise ValueError("a coordinate is not finite")
    return positions
