"""XYZ files as a data set of molecules that have positions and no bonds."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from cochains._base.limits import refuse_above
from cochains._formats.molecules.xyz import XyzFrame, read_xyz
from cochains._formats.tables.table import Table, distinct_names, folded, listing
from cochains._formats.text import suffix_of, visible_files

from ._atoms import MAX_ATOMS, bare_labels
from ._dataset import Dataset, graph_batch, readable_rows
from ._meshes import class_of
from ._smiles import quiet_rdkit
from ._source import Source
from ._split_names import one_for_each_part


def read(source: Source) -> Dataset | None:
    """A row for each frame of a file, or of the files in a folder, whose subfolders are classes."""
    is_folder = source.path.is_dir()
    folder = source.path if is_folder else source.path.parent
    candidates = visible_files(folder) if is_folder else [source.path]
    files = [f.relative_to(folder) for f in candidates if suffix_of(f) in (".xyz", ".extxyz")]
    if not files:
        return None
    frames = {file: _frames(folder / file, is_folder) for file in files}
    for label in set(map(class_of, files)):
        long = [folder / f for f in files if len(frames[f]) > 1 and class_of(f) == label]
        one_for_each_part(long, folder)
    found = [(file, frame) for file in files for frame in frames[file]]
    _mention_unread_columns([frame for _, frame in found], source)
    with quiet_rdkit() as chem:
        known = {chem.GetPeriodicTable().GetElementSymbol(z).lower(): z for z in range(1, 119)}
    known |= {str(z): z for z in known.values()} | {"d": 1, "t": 1}
    elements: list[int] = []
    positions, sizes, skipped = [], [], {}
    for row, (file, frame) in enumerate(found):
        try:
            elements += _elements(frame, known)
        except ValueError as error:
            skipped[row] = f"{file.as_posix()}: {error}"
        else:
            positions += frame.positions
            sizes.append(len(frame.symbols))
    owners = np.repeat(np.arange(len(sizes)), np.array(sizes, np.int64))
    points, no_bonds = np.reshape(positions, (-1, 3)), np.zeros((0, 2), np.int64)
    return Dataset(
        meshes=graph_batch(points, no_bonds, owners, len(sizes)).with_points(points),
        table=_table(found),
        rows=readable_rows(len(found), skipped),
        skipped=skipped,
        kind="molecules",
        embedded=True,
        vertex_labels=bare_labels(np.array(elements, np.int64)),
    )


def _mention_unread_columns(frames: list[XyzFrame], source: Source) -> None:
    """Forces and charges belong to atoms, and a row of the table to a whole molecule."""
    unread = dict.fromkeys(name for frame in frames for name in frame.unread)
    if not unread:
        return
    message = (
        f"{source.path} has values on each atom that are not read: {listing(unread)}. Models "
        "learn from the elements and positions, and predict values of whole molecules."
    )
    columns = {folded(name) for frame in frames for name in frame.properties}
    asked = {folded(name) for target in source.targets for name in target.split(",")} - columns
    if asked & set(map(folded, unread)):
        raise ValueError(f"{message} Choose a `target` from the comment lines, such as the energy.")
    warnings.warn(message, stacklevel=6)


def _frames(file: Path, is_one_of_many: bool) -> list[XyzFrame]:
    try:
        return read_xyz(file)
    except (ValueError, OSError) as error:
        if not is_one_of_many:
            raise
        return [XyzFrame({}, [], [], str(error))]


def _elements(frame: XyzFrame, known: dict[str, int]) -> list[int]:
    if frame.problem or not frame.symbols:
        raise ValueError(frame.problem or "it has no atoms")
    refuse_above(MAX_ATOMS, len(frame.symbols), "atoms in a molecule", "Trim it.")
    if not (np.abs(frame.positions) <= np.finfo(np.float32).max).all():
        raise ValueError("a coordinate is not finite")
    # Programs number their atoms, as in C12.
    symbols = [re.sub(r"(?<=[a-z])\d+$", "", symbol.lower()) for symbol in frame.symbols]
    if unknown := set(symbols) - known.keys():
        raise ValueError(f"{min(unknown).capitalize()!r} is no element")
    return [known[symbol] for symbol in symbols]


def _table(found: list[tuple[Path, XyzFrame]]) -> Table:
    own: dict[str, Any] = {"file": [file.as_posix() for file, _ in found]}
    if any(labels := [class_of(file) for file, _ in found]):
        own["label"] = labels
    names = list(dict.fromkeys(name for _, frame in found for name in frame.properties))
    columns = [[frame.properties.get(name, "") for _, frame in found] for name in names]
    return Table(dict(zip(distinct_names([*own, *names]), [*own.values(), *columns], strict=True)))
