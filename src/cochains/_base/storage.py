"""Writing files and folders so that an interruption leaves the old one or the new one, whole."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

_SCRATCH = ".cochains-"


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, which can be written to but must never be replaced."""
    return path.exists() and not (path.is_file() or path.is_dir())


def require_writable(destination: Path) -> None:
    """Raise now what writing a file or a folder there would raise after the work is done."""
    if is_stream(destination):
        raise ValueError(f"Expected a file or a folder to write, but {destination} is neither.")
    path = destination.resolve()
    holder = path if path.is_dir() else next(filter(Path.exists, path.parents))
    if not holder.is_dir():
        raise NotADirectoryError(f"Cannot write {destination}: {holder} is a file, not a folder.")
    for place in (holder, path):
        if place.exists() and not os.access(place, os.W_OK):
            raise PermissionError(
                f"Cannot write {destination}: {place} is read-only. Choose another place."
            )


def files_in(sources: Iterable[Path]) -> Iterator[Path]:
    """The files among `sources`, and those at any depth in the folders among them."""
    for source in sources:
        if source.is_dir():
            for folder, _, names in os.walk(source, followlinks=True):
                yield from filter(Path.is_file, (Path(folder, name) for name in names))
        elif source.is_file():
            yield source


def require_unread(destination: Path, sources: Iterable[Path]) -> None:
    """Raise if `destination` is, by any name or link, one of the files of `sources`."""
    if destination.is_file() and any(map(destination.samefile, files_in(sources))):
        raise ValueError(f"{destination} is part of the input itself. Choose another `out`.")


def contents(folder: Path) -> list[str]:
    """The names in a folder, without the drafts that a killed process left."""
    return [entry.name for entry in folder.iterdir() if not entry.name.startswith(_SCRATCH)]


@contextlib.contextmanager
def writing_to(destination: Path) -> Iterator[None]:
    """Name `destination` in a failure of the system, which names no file or only a draft."""
    try:
        yield
    except OSError as error:
        # NumPy reports a full disk with no error number. So do our own messages, in subclasses.
        is_ours = error.errno is None and type(error) is not OSError
        if is_ours or (error.filename and _SCRATCH not in str(error.filename)):
            raise
        cause = error.strerror or f"Writing failed ({error})"
        raise OSError(error.errno or errno.EIO, cause, str(destination)) from error


@contextlib.contextmanager
def replacing(destination: Path) -> Iterator[Path]:
    """A scratch path to write a file or a new folder to, which becomes `destination` on success."""
    require_writable(destination)
    target = destination.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        writing_to(destination),
        tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=target.parent) as scratch,
    ):
        yield (draft := Path(scratch, target.name))
        _flush(draft)
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextlib.contextmanager
def filling(folder: Path, index: str, ours: Iterable[str]) -> Iterator[Path]:
    """A path to make a folder at, whose files take the place of those called `ours` in `folder`.

    A folder that exists stays the same folder: it may be a shell's working folder or a mount
    point, and may hold other files. Its `index` leaves first and arrives last, so that a mixture
    of old and new never looks whole.
    """
    place = _exchanging(folder, index, ours) if folder.is_dir() else replacing(folder)
    with writing_to(folder), place as draft:
        yield draft


@contextlib.contextmanager
def _exchanging(folder: Path, index: str, ours: Iterable[str]) -> Iterator[Path]:
    require_writable(folder)
    scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=folder))
    old, new, moves = scratch / "old", scratch / "new", []
    try:
        old.mkdir()
        yield new
        _flush(new)
        leaving = sorted(set(ours) & set(contents(folder)), key=index.__ne__)
        moves += [(folder / name, old / name) for name in leaving]
        moves += [(new / name, folder / name) for name in sorted(contents(new), key=index.__eq__)]
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.rename(source)
        # Not reached if undoing fails, when the scratch folder holds the only copy.
        shutil.rmtree(scratch)
        raise
    shutil.rmtree(scratch)


@contextlib.contextmanager
def locked(destination: Path, place: Path) -> Iterator[None]:
    """Keep other runs from `destination` by a lock in the folder `place`, which a kill releases."""
    import filelock

    file = place / f"{_SCRATCH}{destination.resolve().name}.lock"
    try:
        lock = filelock.FileLock(file).acquire(timeout=0)
    except filelock.Timeout:
        raise FileExistsError(
            f"Another run is writing to {destination}. Wait for it, or choose another `out`."
        ) from None
    with lock:
        try:
            yield
        finally:
            # Windows cannot remove an open file, and removes this one on release.
            with contextlib.suppress(OSError):
                file.unlink()


def _flush(path: Path) -> None:
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("r+b") as handle:
            os.fsync(handle.fileno())
