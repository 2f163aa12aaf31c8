"""What the reader of each kind of data is given."""

import dataclasses
import functools
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from cochains._formats.tables.delimited import TABLE_SUFFIXES
from cochains._formats.tables.reading import read_table
from cochains._formats.tables.table import Table, distinct_names, matching_columns
from cochains._formats.text import suffix_of, visible_files

from ._split_names import one_for_each_part, part_column, part_of

Degree = int | Literal["any"] | None
"""The simplices that a model predicts on, None for whole members, or "any" that have labels."""


class MoleculeReading(NamedTuple):
    """How molecules are to be read.

    Attributes:
        positions: None at all; those `"given"`, if the source is 3-D; the given ones, which are
            `"needed"`; or conformers `"computed"` for every molecule.
        rings: Whether rings are filled.
        usual_column: The column to take, unless one is named, if it holds molecules.
        hydrogens: Whether those that a file leaves out are placed too.
        as_spelt: Whether conformers are those of the SMILES as spelt, for a model that knows these.
        later: Whether a table of SMILES gives no members, for the caller to read it in pieces.
    """

    positions: Literal["none", "given", "needed", "computed"] = "given"
    rings: bool = False
    usual_column: str | None = None
    hydrogens: bool = False
    as_spelt: bool = False
    later: bool = False

    @property
    def must_place(self) -> bool:
        return self.positions in ("needed", "computed")


@dataclasses.dataclass(frozen=True)
class Source:
    """A file or a folder, and what the user said about it."""

    path: Path
    smiles: str | None
    molecules: MoleculeReading
    targets: tuple[str, ...]
    degree: Degree = "any"

    def files(self, suffixes: Collection[str]) -> list[Path]:
        """The file itself, or the parts in a folder, such as `X_TRAIN.csv`, that end so."""
        return [file for file in self._files if suffix_of(file) in suffixes]

    @functools.cached_property
    def _files(self) -> list[Path]:
        if not self.path.is_dir():
            return [self.path]
        return [file for file in visible_files(self.path) if part_of(file.relative_to(self.path))]

    @functools.cached_property
    def table(self) -> Table | None:
        """The file as a table, or the parts in a folder as one; None if there are none."""
        files = self.files((*TABLE_SUFFIXES, ".smi")) if self.path.is_dir() else [self.path]
        return joined({file: read_table(file) for file in files}, self.path) if files else None


def joined(tables: Mapping[Path, Table], folder: Path) -> Table:
    """The rows of all files, with the part of each in a column `split`. A lone file is itself."""
    if folder in tables:
        return tables[folder]
    columns: dict[str, list[str]] = {}
    parts: list[str] = []
    for file in one_for_each_part(tables, folder):
        table, known = tables[file], Table(columns)
        for name in table.columns:
            spelling = next(iter(matching_columns(known, name)), name)
            cells = columns.setdefault(
                name if spelling in table.columns else spelling, [""] * len(parts)
            )
            cells.extend(table[name])
        parts += [part_of(file.relative_to(folder))] * len(table)
        for cells in columns.values():
            cells.extend([""] * (len(parts) - len(cells)))
    if own := part_column(Table(columns)):
        # A file whose name says test is never trained on, whatever its cells say.
        pairs = zip(columns[own], parts, strict=True)
        columns[own] = [part if part == "test" else cell.strip() or part for cell, part in pairs]
    else:
        # The other columns make room, since parts are looked for under this name.
        names = distinct_names(["split", *columns])[1:]
        columns = dict(zip(names, columns.values(), strict=True)) | {"split": parts}
    return Table(columns, decimal_comma=all(table._decimal_comma for table in tables.values()))
