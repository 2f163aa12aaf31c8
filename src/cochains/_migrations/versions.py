"""The version of each stored format, and the JSON that carries it with a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

VERSIONS = {"model": 3, "checkpoint": 3, "data set": 2, "estimator": 2, "slots": 2}
Content = dict[str, Any]


def versioned(content: Content, kind: str) -> str:
    """`content` as JSON, between the name and version of its format and its own checksum."""
    content = {"format": f"cochains {kind}", "format_version": VERSIONS[kind]} | content
    checksum = _checksum(json.loads(json.dumps(content)))
    return json.dumps(content | {"sha256": checksum}, indent=2, ensure_ascii=False) + "\n"


def _checksum(content: Content) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def read_versioned(text: str | bytes, kind: str, source: Path) -> Content:
    """The content that `versioned` wrote, unless it is damaged or from a newer release."""
    try:
        content: Content = json.loads(text)
        name, found = content["format"], content["format_version"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{source} is damaged, or is not a cochains {kind}: {error}.") from error
    if name != f"cochains {kind}" or type(found) is not int or found < 1:
        raise ValueError(
            f"Expected a cochains {kind} in {source}, got {name!r}, version {found!r}."
        )
    refuse_newer(found, kind, str(source))
    checksum = content.pop("sha256", None)
    # Version 1 of every format had none.
    if (checksum or found > 1) and checksum != _checksum(content):
        raise ValueError(f"{source} is damaged or was edited: its checksum does not match.")
    return content


def refuse_newer(found: int, kind: str, source: str) -> None:
    if found > VERSIONS[kind]:
        raise ValueError(
            f"{source} is from a newer release: this one reads up to format version "
            f"{VERSIONS[kind]}, but it has version {found}. Upgrade cochains."
        )
