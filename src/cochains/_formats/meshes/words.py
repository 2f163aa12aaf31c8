"""Numbers from the text or the bytes of a mesh file."""

import codecs
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray

# Old programs pad a file with zeros, or end it with Ctrl-Z.
_BLANKS = bytes.maketrans(b"\r" + bytes(range(10)) + bytes(range(14, 32)), b"\n" + 28 * b" ")


class CutShortError(ValueError):
    """A file ends before what it announced."""

    def __init__(self, where: str) -> None:
        super().__init__(f"it is cut short: {where}")


def without_mark(content: bytes) -> bytes:
    """A file without its byte order mark; in UTF-8 if that mark says UTF-16."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace").encode()
    return content.removeprefix(codecs.BOM_UTF8)


def plain(text: bytes) -> bytes:
    """Text in lower case, with one kind of line break."""
    return text.replace(b"\r\n", b"\n").translate(_BLANKS).lower()


def words_of(text: bytes) -> HostArray:
    split = text.split()
    return np.fromiter(split, object, len(split))


def lines_of(text: bytes) -> tuple[HostArray, HostArray]:
    """The words of a `plain` text; and where each line that has any starts, then their number."""
    codes = np.frombuffer(b" " + text, np.uint8)
    blank = codes <= ord(" ")
    starts = np.flatnonzero(blank[:-1] > blank[1:])
    breaks = np.concatenate([[0], starts.searchsorted(np.flatnonzero(codes == 10)), [len(starts)]])
    return words_of(text), breaks[np.diff(breaks, prepend=-1) > 0]


def reals(values: HostArray) -> HostArray:
    """Words or numbers as float64."""
    try:
        with np.errstate(invalid="ignore"):
            return values.astype(np.float64, copy=False)
    except ValueError:
        word = next(word for word in values.ravel() if not _is_number(word))
        advice = "; write numbers with a decimal point and no commas" if b"," in word else ""
        raise ValueError(f"it has {shown(word)} in place of a number{advice}") from None


def _is_number(word: bytes) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def integers(values: HostArray) -> HostArray:
    """Words or numbers as int64, if they are whole."""
    if values.dtype.kind in "iu":
        return values.astype(np.int64, copy=False)
    numbers = reals(values)
    whole = (numbers == np.rint(numbers)) & (np.abs(numbers) < 2.0**53)
    if not whole.all():
        raise ValueError(f"it has {numbers[~whole][0]} in place of a count or an index")
    return numbers.astype(np.int64)


def whole_number(word: bytes | str) -> int:
    return int(integers(np.array([word.encode() if isinstance(word, str) else word], object))[0])


def typed(values: HostArray, dtype: np.dtype[Any]) -> HostArray:
    """Words or numbers in the precision that the file declares, so that text and binary agree."""
    if values.dtype != object:
        return values.astype(dtype.newbyteorder("="))
    if dtype.kind != "f":
        return integers(values)
    with np.errstate(over="ignore"):
        return reals(values).astype(dtype.newbyteorder("="), copy=False)


def shown(text: bytes) -> str:
    """A piece of a file, for a message."""
    return repr(text[:60].decode(errors="replace"))


class Stream:
    """Values that follow each other in `source`: bytes, or an array of words or numbers."""

    def __init__(self, source: bytes | HostArray, position: int = 0, order: str = "<") -> None:
        self.source, self.position, self.order = source, position, order

    def take(self, count: int, dtype: Any, what: str) -> HostArray:
        """The next `count` values. Only bytes are decoded by `dtype`."""
        dtype, source, start = np.dtype(dtype).newbyteorder(self.order), self.source, self.position
        if count < 0:
            raise ValueError(f"it announces {count} values for {what}")
        self.position += int(count) * (dtype.itemsize if isinstance(source, bytes) else 1)
        if self.position > len(source):
            raise CutShortError(f"it ends within {what}")
        if isinstance(source, bytes):
            return np.frombuffer(source, dtype, count, start)
        return source[start : self.position]
