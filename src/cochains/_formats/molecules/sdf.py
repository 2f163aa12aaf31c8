"""Structure-data files, as the CTfile specification has them: records and their properties."""

import re
from pathlib import Path
from typing import NamedTuple

from cochains._formats.tables.table import distinct_names
from cochains._formats.text import read_text

SDF_SUFFIXES = (".sdf", ".sd", ".mol")

_END_OF_RECORD = re.compile(r"^\$\$\$\$.*\n?", re.MULTILINE)
_END_OF_ATOMS = re.compile(r"^M  END.*\n?", re.MULTILINE)
_COUNTS = re.compile(r"^[ \d]{6}.* V[23]000 *$", re.MULTILINE)
# A value may begin with ">" too, so a heading needs a name in brackets or a blank line above it.
_HEADING = re.compile(r"^>(?:[ \t\d]|DT|\([^)\n]*\))*<.*>.*|(?<=\n\n)>.*", re.MULTILINE)
_BLANK_LINES = re.compile(r"\A\s*\n|\n\s*\Z")


class SdfRecord(NamedTuple):
    title: str
    block: str
    """The header and the connection table, as a MOL file holds them."""
    properties: dict[str, str]


def read_sdf(path: Path) -> list[SdfRecord]:
    """The records, one by one: RDKit, given them all, can lose the one after a damaged one."""
    *records, rest = _END_OF_RECORD.split(re.sub(r"\r\n?", "\n", read_text(path)))
    if rest.strip() and (records or "M  END" not in rest):
        raise ValueError(
            f"{path} is truncated or is not an SDF: record {len(records)} does not end with a "
            "line '$$$$'. Copy the file again, or add that line."
        )
    if not (records or rest.strip()):
        raise ValueError(f"Expected molecules in {path}, but it is empty.")
    return list(map(_record, records or [rest]))


def _record(text: str) -> SdfRecord:
    block, *items = _END_OF_ATOMS.split(text, 1)
    if counts := _COUNTS.search(block):
        # The header has three lines, but editors add and drop blank ones at its top.
        header = block[: counts.start()].split("\n")
        if not "".join(header[:-4]).strip():
            block = "\n".join(["", "", "", *header][-4:]) + block[counts.start() :]
    properties = _properties("\n\n" + "".join(items or [block]))
    return SdfRecord(block.partition("\n")[0].strip(), block + "M  END\n" * len(items), properties)


def _properties(text: str) -> dict[str, str]:
    """RDKit would hide the names that begin with `_`, and drop unnamed and repeated ones."""
    names = [
        line[line.index("<") + 1 : line.rindex(">")] if re.search("<.*>", line) else line[1:]
        for line in _HEADING.findall(text)
    ]
    values = [_BLANK_LINES.sub("", value) for value in _HEADING.split(text)[1:]]
    return dict(zip(distinct_names(names), values, strict=True))
