"""Cells that stand for no value: words such as `not tested`, and numbers such as -999."""

import re
from collections.abc import Collection, Mapping

from cochains._formats.tables.table import folded

BLANKS = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?"})
"""What programs write for a missing value."""

_REMARK = re.compile(
    r"none|[-–—.?]+|n[./]?[dt]\.?|tbd|missing|unknown|untested|unlabell?ed|undetermined|pending"
    r"|no (data|value|result)|#\w+[!?]|#div/0!|not[ _](determined|tested|measured|done|available"
    r"|applicable|recorded|reported|known|specified|assessed|evaluated)"
)
_CODE = re.compile(r"[A-Z]{1,3}|[A-Z][a-z]")
_REGIONS = frozenset({"AF", "AN", "AS", "EU", "OC", "SA", "APAC", "EMEA", "LATAM", "MENA", "ROW"})
_NINES = re.compile(r"[-−]?99+([.,](9+|0+))?")
# A placeholder lies further than this many times their range from the real values.
_FAR = 5


def is_remark(text: str) -> bool:
    """Whether it is what people write for a missing value. It could also be a class."""
    return bool(_REMARK.fullmatch(folded(text)))


def is_missing(text: str) -> bool:
    return folded(text) in BLANKS or is_remark(text)


def is_nines(text: str) -> bool:
    return bool(_NINES.fullmatch(text))


def codes_among(texts: Collection[str]) -> dict[str, bool]:
    """Those of NA, ND and NT that stand beside other such codes, and whether each surely is one.

    Beside EU and AS, NA is North America. Beside WT and KO, nobody can tell.
    """
    others = {text for text in texts if not is_missing(text)}
    are_regions = bool(others) and others <= _REGIONS
    if not (are_regions or (all(map(_CODE.fullmatch, others)) and 2 in map(len, others))):
        return {}
    found = (text for text in texts if text in ("NA", "ND", "NT", "Na", "Nd"))
    # Sodium and neodymium, as no missing value is spelt.
    return {text: text.istitle() or (are_regions and text == "NA") for text in found}


def far_nines(values: Mapping[str, float]) -> list[str]:
    """The texts such as -999 and 99 whose numbers lie far from all the others."""
    others = [value for text, value in values.items() if not is_nines(text)]
    low, high = min(others, default=0), max(others, default=0)
    margin = _FAR * (high - low)
    nines = filter(is_nines, values)
    return [text for text in nines if margin and not low - margin <= values[text] <= high + margin]
