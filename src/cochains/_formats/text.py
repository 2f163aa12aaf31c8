"""From a file, gzipped or not, to its text."""

import gzip
import unicodedata
import zlib
from pathlib import Path

from cochains._base import limits
from cochains._base.optional import require

_CHUNK = 1 << 24
# Tried in this order, unless a byte-order mark names another.
_ENCODINGS = ["utf-8", "windows-1252"]


def refuse_oversized(size: int, path: Path) -> None:
    what, remedy = f"decompressed bytes in {path.name}", "Split the file."
    limits.refuse_above(limits.MAX_DECOMPRESSED_BYTES, size, what, remedy)


def suffix_of(path: Path) -> str:
    """The suffix that names the format, such as `.csv` for `DATA.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    """The content, decompressed if the name ends in `.gz`."""
    if path.suffix.lower() != ".gz":
        refuse_oversized(path.stat().st_size, path)
        return path.read_bytes()
    try:
        with gzip.open(path) as stream:
            # The size that gzip records wraps at 4 GiB, so it is measured, keeping nothing.
            while stream.read(_CHUNK):
                refuse_oversized(stream.tell(), path)
            stream.seek(0)
            return stream.read()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(
            f"{path} is truncated or is not gzip ({error}). Copy or download it again."
        ) from error


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with its accents `composed`."""
    content = read_bytes(path)
    if not content:
        return ""
    decoded = require("bs4", extra="tables").UnicodeDammit(content, user_encodings=_ENCODINGS)
    text: str = decoded.unicode_markup
    if not decoded.original_encoding.startswith(("utf", "windows-1252")) or "\0" in text:
        raise ValueError(f"Expected text in {path}, got other data. Save it as UTF-8 text.")
    return composed(text)


def composed(text: str) -> str:
    """With é as one code point. macOS writes it as two, which look the same and compare unequal."""
    return unicodedata.normalize("NFC", text)


def visible_files(folder: Path) -> list[Path]:
    """Files at any depth, by name, without the hidden ones that archivers and editors leave."""
    files = []
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith((".", "__MACOSX", "~$")):
            files += visible_files(entry) if entry.is_dir() else [entry] * entry.is_file()
    return files
