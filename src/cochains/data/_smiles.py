"""Parsing SMILES, and finding the column that holds them."""

import contextlib
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from cochains._base.limits import refuse_above
from cochains._base.optional import require
from cochains._formats.tables.table import Table, folded, listing, matching_columns

from ._stereo import forget_lone_centres, with_relative_centres

_SAMPLE = 200
_CERTAIN = 3
_LONGEST = 20_000
_STEREO_OR_HYDROGEN = re.compile(r"[@|/\\]|\[\d*(H|#)")
_RELATIVE = re.compile(r"[|,]r[|,]")
_FIRST_ATOM = re.compile(r"[BCNOPSFIbcnops*\[]")


@contextlib.contextmanager
def quiet_rdkit() -> Iterator[ModuleType]:
    """`rdkit.Chem`, with its log silenced for the while."""
    with require("rdkit.rdBase", extra="molecules").BlockLogs():
        yield require("rdkit.Chem", extra="molecules")


class SmilesParser:
    """Gives a molecule, or raises a ValueError that says why there is none."""

    def __init__(self, chem: ModuleType) -> None:
        self._chem = chem
        self._full, self._bare = chem.SmilesParserParams(), chem.SmilesParserParams()
        # Otherwise "CC O" would be ethane, named "O".
        self._full.parseName = self._bare.parseName = False
        self._bare.sanitize = self._bare.removeHs = False
        # Metals and radicals are written in brackets.
        steps = chem.SanitizeFlags
        for_brackets = steps.SANITIZE_CLEANUP_ORGANOMETALLICS | steps.SANITIZE_FINDRADICALS
        self._steps = {True: steps.SANITIZE_ALL, False: steps.SANITIZE_ALL ^ for_brackets}

    def __call__(self, text: str) -> Any:
        text = text.strip()
        if not text:
            raise ValueError("the SMILES is empty")
        refuse_above(_LONGEST, len(text), "characters in a SMILES", "Leave the row out.")
        # RDKit stops at a line break, and drops other characters at either end unseen.
        legible = text.isascii() and text.isprintable()
        needs_full = _STEREO_OR_HYDROGEN.search(text)
        if legible and needs_full and (molecule := self._chem.MolFromSmiles(text, self._full)):
            if _RELATIVE.search(text):
                molecule = with_relative_centres(self._chem, molecule)
            return forget_lone_centres(self._chem, molecule)
        # A third of a full parse goes on stereochemistry and on removing hydrogen atoms.
        molecule = self._chem.MolFromSmiles(text, self._bare) if legible else None
        if molecule is not None:
            try:
                self._chem.SanitizeMol(molecule, self._steps["[" in text])
            except (ValueError, RuntimeError) as error:
                cause = " ".join(str(error).split())
                raise ValueError(f"{text!r} is not a valid molecule: {cause}") from error
        if molecule is None or needs_full:
            raise ValueError(f"{text!r} is not valid SMILES")
        return molecule

    def accepts(self, text: str) -> bool:
        try:
            return bool(_FIRST_ATOM.match(text.strip()) and self(text))
        except ValueError:
            return False


def find_smiles_column(table: Table, parser: SmilesParser, usual: str | None = None) -> str:
    """The `usual` column if it holds molecules, or the one called `smiles`, or the only one."""
    for name in matching_columns(table, usual) if usual else ():
        if _evidence(name, table[name], parser) == _CERTAIN:
            return name
    named = matching_columns(table, "smiles")
    if len(named) == 1:
        return named[0]
    evidence = {name: _evidence(name, table[name], parser) for name in table.columns}
    strongest = max(evidence.values())
    found = [name for name in table.columns if evidence[name] == strongest]
    if not strongest:
        raise ValueError(
            f"Expected a column of SMILES, found none among {listing(table.columns)}. "
            "Name it with `smiles`."
        )
    if len(found) > 1:
        raise ValueError(f"Several columns hold SMILES: {listing(found)}. Choose with `smiles`.")
    if parser.accepts(found[0]):
        raise ValueError(
            f"Expected a header, but the table starts with the molecule {found[0]!r}. Add a first "
            "line that names the columns, such as 'smiles'."
        )
    return found[0]


def holds_molecules(table: Table, column: str | None) -> bool:
    """Whether that column, or any, is mostly SMILES."""
    with quiet_rdkit() as chem:
        names = table.columns if column is None else matching_columns(table, column)
        return any(_evidence(name, table[name], SmilesParser(chem)) == _CERTAIN for name in names)


def _evidence(name: str, cells: list[str], parser: SmilesParser) -> int:
    """From 0 to 3. Short codes such as N, CI or NO are valid SMILES too, and prove little."""
    distinct = [text for text in dict.fromkeys(cells) if text.strip()]
    sample = distinct[:: len(distinct) // _SAMPLE + 1]
    valid = list(filter(parser.accepts, sample))
    mostly = 2 * len(valid) > len(sample)
    telling = any(len(text.strip()) > 2 for text in valid) or "smiles" in folded(name)
    return 2 * telling + mostly
