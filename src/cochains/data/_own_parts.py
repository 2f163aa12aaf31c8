"""The parts into which a data set's makers divided it, by folder, by file name or in a column."""

import re
from pathlib import PurePath

from cochains._formats.tables.table import Table, folded, matching_columns

PARTS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "validation", "val"], "valid"),
    **dict.fromkeys(["test", "testing"], "test"),
    "": "",
}


def part_of(file: PurePath) -> str:
    """`"train"` for `cup/train/1.obj`, `train/cup/1.obj` and `Cups_TRAIN.ts`; `""` for none."""
    stem = PurePath(file.name.lower().removesuffix(".gz")).stem
    names = *map(folded, file.parent.parts), re.split(r"[\W_]", stem)[-1]
    return next(filter(None, map(PARTS.get, names)), "")


def part_column(table: Table) -> str | None:
    """The column called `split` or `part`, if it names parts."""
    for name in (*matching_columns(table, "split"), *matching_columns(table, "part")):
        if any(PARTS.get(folded(cell)) for cell in set(table[name])):
            return name
    return None
