"""Writing a model folder, with its report and pictures, without losing what was there."""

import contextlib
import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from cochains._base.arrays import HostArray
from cochains._base.storage import contents, filling, locked, require_unread, require_writable
from cochains._nn.folder import CONFIG, WEIGHTS, holds_model, read_folder, to_files
from cochains._nn.trained import Trained

from ._checkpoint import checkpoint_path
from ._member_results import PARITY, ROC
from ._report import results_for
from ._results import Found
from ._simplex_results import PARTS

REPORT, _CURVES = "report.json", "learning_curves.png"
# All the files that a model folder may have from us.
_MODEL_FILES = CONFIG, WEIGHTS, REPORT, _CURVES, ROC, PARITY, PARTS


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
    for file in (checkpoint, *(folder / name for name in _MODEL_FILES)):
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
    files = to_files(trained)
    # A report and pictures go with their model, so they leave only when another model comes.
    is_again = draw is None and _stored_files(folder) == files
    if report or not is_again:
        files[REPORT] = (json.dumps(report, indent=2, ensure_ascii=False) + "\n").encode()
    with filling(folder, CONFIG, files if is_again else _MODEL_FILES) as draft:
        draft.mkdir()
        for name, data in files.items():
            (draft / name).write_bytes(data)
        if draw is not None:
            draw(draft)


def _stored_files(folder: Path) -> dict[str, bytes] | None:
    """The model that is there, as this release would write it."""
    with contextlib.suppress(OSError, ValueError):
        return to_files(read_folder(folder))
    return None


def stored_report(folder: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged, since a model predicts without it."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / REPORT).read_bytes()))
    return {}


def draw_pictures(
    fold: dict[str, Any], tested: Found, labels: HostArray, degree: int | None, folder: Path
) -> None:
    """The learning curves of a fold, and pictures of its test rows."""
    from cochains.plot import save_learning_curves

    curves = fold["curves"]
    try:
        save_learning_curves(
            folder / _CURVES, curves["loss"], curves["valid"], curves["metric"], fold["best_epoch"]
        )
    except ModuleNotFoundError as error:
        warnings.warn(f"No pictures were drawn. {error}", stacklevel=2)
        return
    if len(tested.dataset):
        results_for(degree).draw(folder, tested, labels)
