"""Columns of text."""

import difflib
from collections.abc import Collection, Iterable, Mapping

from cochains._formats.text import composed


class Table:
    """Named columns of equal length, every cell as the text that the user wrote.

    `table[name]` is a column, as a list. Names match ignoring case and surrounding spaces.

    Args:
        columns: The cells of each column, by name.
        decimal_comma: Whether `1,234` is known to be a little over one, as in a file whose cells
            are separated by semicolons.

    Example:
        >>> from cochains import data
        >>> table = data.Table({"Name": ["water", "urea"], "id": ["007", "12"]})
        >>> len(table), table["ID"]
        (2, ['007', '12'])
    """

    __slots__ = ("_cells", "_decimal_comma", "_length")

    def __init__(
        self, columns: Mapping[str, Collection[str]], *, decimal_comma: bool = False
    ) -> None:
        lengths = {len(cells) for cells in columns.values()}
        if len(lengths) > 1:
            raise ValueError(f"Expected columns of one length, got lengths {sorted(lengths)}.")
        self._cells, self._length = dict(columns), max(lengths, default=0)
        self._decimal_comma = decimal_comma

    @property
    def columns(self) -> tuple[str, ...]:
        """The names, from left to right."""
        return tuple(self._cells)

    def __len__(self) -> int:
        return self._length

    def __contains__(self, name: str) -> bool:
        return bool(matching_columns(self, name))

    def __getitem__(self, name: str) -> list[str]:
        return list(self._cells[column_named(self, name)])

    def __repr__(self) -> str:
        return f"Table({len(self)} rows; columns {listing(self.columns)})"


def matching_columns(table: Table, name: str) -> list[str]:
    if not isinstance(name, str):
        raise TypeError(f"Expected the name of a column, got {name!r}.")
    if name in table._cells:
        return [name]
    return [column for column in table.columns if folded(column) == folded(name)]


def column_named(table: Table, name: str) -> str:
    """The table's own spelling of `name`."""
    matches = matching_columns(table, name)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(f"Several columns match {name!r}: {listing(matches)}. Spell one exactly.")
    close = difflib.get_close_matches(name, table.columns, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"There is no column {name!r} among {listing(table.columns)}.{hint}")


def distinct_names(names: Iterable[str]) -> list[str]:
    """Headings as names: an empty one is called after its position, a repeated one is numbered."""
    taken: dict[str, None] = {}
    for position, heading in enumerate(names, 1):
        name = stem = heading.strip() or f"column {position}"
        copy = 1
        while name in taken:
            copy += 1
            name = f"{stem} ({copy})"
        taken[name] = None
    return list(taken)


def folded(text: str) -> str:
    """`text` without the case, the spacing and the coding of accents that people vary freely."""
    return " ".join(composed(text).split()).casefold()


def listing(names: Iterable[str], most: int = 15) -> str:
    """The first few names, quoted, for a message."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
