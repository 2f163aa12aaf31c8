"""Writing a model folder, with its report and pictures, without losing what was there."""

import contextlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cochains._base.storage import contents, filling, require_writable

from .folder import CONFIG, WEIGHTS, holds_model, read_folder, to_files
from .trained import Trained

REPORT, CURVES = "report.json", "learning_curves.png"
ROC, PARITY, PARTS = "roc.png", "parity.png", "parts.png"
# All the files that a model folder may have from us.
MODEL_FILES = CONFIG, WEIGHTS, REPORT, CURVES, ROC, PARITY, PARTS


def checkpoint_path(out: Path) -> Path:
    """Beside the model folder, or within it if nothing can be written beside it."""
    out = out.resolve()
    is_confined = out.is_dir() and not os.access(out.parent, os.W_OK)
    return (out if is_confined else out.parent) / f"{out.name}.checkpoint.safetensors"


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
    with filling(folder, CONFIG, files if is_again else MODEL_FILES) as draft:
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
