"""Writing a model folder, with its report and pictures, without losing what was there."""

import contextlib
import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from cochains._base.storage import contents, filling, locked, require_unread, require_writable
from cochains._nn import heads
from cochains._nn.folder import CONFIG, WEIGHTS, holds_model, to_files
from cochains._nn.interfaces import Head
from cochains._nn.lookup import class_in, names_in
from cochains._nn.trained import Trained

from ._checkpoint import checkpoint_path

REPORT, _CURVES = "report.json", "learning_curves.png"


def model_files() -> list[str]:
    """The names of all files that a model folder may have from us."""
    kinds = (class_in(heads.__name__, name, Head) for name in names_in(heads.__name__))
    return [CONFIG, WEIGHTS, REPORT, _CURVES, *(name for kind in kinds for name in kind.pictures)]


def require_free(folder: Path, overwrite: bool) -> None:
    """Raise unless a model may be written to `folder`."""
    require_writable(folder)
    if not folder.exists():
        return
    if folder.is_dir() and set(contents(folder)) <= {checkpoint_path(folder).name}:
        return
    if not holds_model(folder):
        raise FileExistsError(
            f"'{folder}' exists and is not a model folder. Give `out` a new or empty folder."
        )
    if not overwrite:
        raise FileExistsError(
            f"{folder} holds a model. Choose another `out`, or pass `overwrite=True`."
        )


class Claim(os.PathLike[str]):
    """A model folder that this run has checked and locked."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __fspath__(self) -> str:
        return str(self._folder)


@contextlib.contextmanager
def claimed(
    out: str | os.PathLike[str], overwrite: bool, resume: bool, sources: Iterable[Path] = ()
) -> Iterator[Claim]:
    """Hold `out` for one run, unless that would replace a model, a checkpoint or a source."""
    if isinstance(out, Claim):
        yield out
        return
    folder, checkpoint, sources = Path(out), checkpoint_path(Path(out)), list(sources)
    require_free(folder, overwrite)
    for file in (checkpoint, *(folder / name for name in model_files())):
        require_unread(file, sources)
    with locked(folder, checkpoint.parent) if is_first_process() else contextlib.nullcontext():
        if checkpoint.exists() and not (resume or overwrite):
            raise FileExistsError(
                f"An unfinished run left {checkpoint}. Pass `resume=True` to carry on, or "
                "`overwrite=True` to start afresh."
            )
        yield Claim(folder)


def is_first_process() -> bool:
    """Whether it is the first, or the only one, of the processes that share a run."""
    names = ["RANK", "JAX_PROCESS_ID"]
    if "JAX_COORDINATOR_ADDRESS" in os.environ:
        # Where JAX itself looks when it is not told.
        names += ["SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "TPU_WORKER_ID", "JOB_COMPLETION_INDEX"]
    return next(filter(None, map(os.environ.get, names)), "0") == "0"


def save_model(
    folder: Path,
    trained: Trained,
    report: dict[str, Any],
    overwrite: bool,
    draw: Callable[[Path], None] | None = None,
) -> None:
    require_free(folder, overwrite)
    with filling(folder, CONFIG, model_files()) as draft:
        draft.mkdir()
        for name, data in to_files(trained).items():
            (draft / name).write_bytes(data)
        text = json.dumps(report, indent=2, ensure_ascii=False)
        (draft / REPORT).write_text(text + "\n", encoding="utf-8")
        if draw is not None:
            draw(draft)


def draw_pictures(fold: dict[str, Any], draw_test: Callable[[Path], None], folder: Path) -> None:
    """The learning curves of a fold, and its head's pictures of the test rows."""
    from cochains.plot import save_learning_curves

    curves = fold["curves"]
    try:
        save_learning_curves(
            folder / _CURVES, curves["loss"], curves["valid"], curves["metric"], fold["best_epoch"]
        )
    except ModuleNotFoundError as error:
        warnings.warn(f"No pictures were drawn. {error}", stacklevel=2)
    else:
        draw_test(folder)
