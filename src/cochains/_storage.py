"""Writing files and folders so that an interruption leaves the old one or the new one, whole."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any


@contextlib.contextmanager
def replacing(destination: Path) -> Iterator[Path]:
    """A scratch path to write a file or a folder to, which replaces `destination` on success."""
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{destination.name}.", dir=destination.parent))
    draft, displaced = scratch / "new" / destination.name, scratch / "old"
    try:
        draft.parent.mkdir()
        yield draft
        _flush(draft)
        if draft.is_dir() and destination.is_dir():
            # No rename replaces a full folder, so the old one steps aside first.
            destination.rename(displaced)
        draft.replace(destination)
    finally:
        if displaced.exists() and not destination.exists():
            displaced.rename(destination)
        shutil.rmtree(scratch)


def _flush(path: Path) -> None:
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("r+b") as handle:
            os.fsync(handle.fileno())


def versioned(content: dict[str, Any], kind: str, version: int) -> str:
    """`content` as JSON, headed by the name and the version of its format."""
    heading = {"format": f"cochains {kind}", "format_version": version}
    return json.dumps(heading | content, indent=2, ensure_ascii=False) + "\n"


def read_versioned(text: str | bytes, kind: str, version: int, source: Path) -> dict[str, Any]:
    """The content that `versioned` wrote, unless it is damaged or from a newer release."""
    try:
        content: dict[str, Any] = json.loads(text)
        name, found = content.pop("format"), content.pop("format_version")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{source} is damaged, or is not a cochains {kind}: {error}") from error
    if name != f"cochains {kind}" or type(found) is not int or found < 1:
        raise ValueError(
            f"Expected a cochains {kind} in {source}, got {name!r}, version {found!r}."
        )
    if found > version:
        raise ValueError(
            f"{source} has format version {found}, from a newer release; this one reads up to "
            f"version {version}. Upgrade cochains."
        )
    return content
