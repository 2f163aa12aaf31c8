"""Where data names its own training, validation and test parts: folders, files or a column."""

import re
from collections.abc import Collection
from pathlib import Path, PurePath

from cochains._formats.tables.table import Table, folded, listing, matching_columns

PARTS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "validation", "val"], "valid"),
    **dict.fromkeys(["test", "testing"], "test"),
    "": "",
}
# aeon ships copies of NAME_TRAIN.ts at equal lengths and with no missing values.
_AEON_VARIANT = re.compile(r"(_eq|_nmv)+(?=_(TRAIN|TEST)\.ts$)")


def part_of(file: PurePath) -> str:
    """`"train"` for `cup/train/1.obj`, `train/cup/1.obj` and `Cups_TRAIN.ts`; `""` for none."""
    stem = PurePath(file.name.lower().removesuffix(".gz")).stem
    names = *map(folded, file.parent.parts), re.split(r"[\W_]", stem)[-1]
    return next(filter(None, map(PARTS.get, names)), "")


def part_column(table: Table) -> str | None:
    """A column called `split` or `part` that names parts, or any that holds nothing else."""
    for name in (*matching_columns(table, "split"), *matching_columns(table, "part")):
        if any(PARTS.get(folded(cell)) for cell in set(table[name])):
            return name
    for name, cells in table._cells.items():
        is_all_parts = all(folded(cell) in PARTS for cell in cells)
        if is_all_parts and len({PARTS[folded(cell)] for cell in cells} - {""}) > 1:
            return name
    return None


def one_for_each_part(files: Collection[Path], folder: Path) -> list[Path]:
    """These files of many rows each, of which no two may claim one part by their names.

    Files within a folder such as `train` belong together, as whoever put them there has said.
    """
    copies = [f for f in files if f.with_name(_AEON_VARIANT.sub("", f.name)) in set(files) - {f}]
    kept = [file for file in files if file not in copies]
    claims: dict[str, list[str]] = {}
    for file in (file.relative_to(folder) for file in kept):
        if part_of(file) and not part_of(file.with_name("_")):
            claims.setdefault(part_of(file), []).append(file.as_posix())
    for part, names in claims.items():
        if len(names) > 1:
            raise ValueError(
                f"Expected one file for the {part} part in {folder}, got {listing(names)}. Move "
                f"away those that do not belong, or put them all in a subfolder called {part}."
            )
    return kept
