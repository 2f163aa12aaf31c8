"""The model folder of a run: holding it meanwhile, and the pictures that go into it."""

import contextlib
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cochains._base.arrays import HostArray
from cochains._base.storage import locked, require_unread
from cochains._nn.saving import CURVES, MODEL_FILES, checkpoint_path, require_free

from ._report import results_for
from ._results import Found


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
    for file in (checkpoint, *(folder / name for name in MODEL_FILES)):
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


def draw_pictures(
    fold: dict[str, Any], tested: Found, labels: HostArray, degree: int | None, folder: Path
) -> None:
    """The learning curves of a fold, and pictures of its test rows."""
    from cochains.plot._training import save_learning_curves

    curves = fold["curves"]
    try:
        save_learning_curves(
            folder / CURVES, curves["loss"], curves["valid"], curves["metric"], fold["best_epoch"]
        )
    except ModuleNotFoundError as error:
        warnings.warn(f"No pictures were drawn. {error}", stacklevel=2)
        return
    if len(tested.dataset):
        results_for(degree).draw(folder, tested, labels)
