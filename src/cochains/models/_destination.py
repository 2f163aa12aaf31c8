"""Writing a model folder, with its report and pictures, without losing what was there."""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cochains._base.arrays import HostArray
from cochains._base.storage import contents, filling, require_writable
from cochains._nn.folder import CONFIG, WEIGHTS, Trained, holds_model, write_folder
from cochains._nn.prediction import Outputs

from ._checkpoint import checkpoint_path
from ._metrics import rankings, roc_curve

REPORT = "report.json"
_CURVES, _ROC, _PARITY = "learning_curves.png", "roc.png", "parity.png"
_OURS = (CONFIG, WEIGHTS, REPORT, _CURVES, _ROC, _PARITY)


def require_free(folder: Path, overwrite: bool) -> None:
    """Raise unless a model may be written to `folder`."""
    require_writable(folder)
    if not folder.exists():
        return
    if folder.is_dir() and set(contents(folder)) <= {checkpoint_path(folder).name}:
        return
    if not holds_model(folder):
        raise FileExistsError(
            f"'{folder}' exists and is not a model folder. Give --out a new or empty folder."
        )
    if not overwrite:
        raise FileExistsError(f"{folder} holds a model. Choose another --out, or pass --overwrite.")


def save_model(
    folder: Path,
    trained: Trained,
    report: dict[str, Any],
    overwrite: bool,
    draw: Callable[[Path], None] | None = None,
) -> None:
    require_free(folder, overwrite)
    with filling(folder, CONFIG, _OURS) as draft:
        write_folder(trained, draft)
        text = json.dumps(report, indent=2, ensure_ascii=False)
        (draft / REPORT).write_text(text + "\n", encoding="utf-8")
        if draw is not None:
            draw(draft)


def draw_pictures(
    outputs: Outputs, fold: dict[str, Any], labels: HostArray, predictions: HostArray, folder: Path
) -> None:
    """The learning curves of a fold, and the ROC curves or the parity plot of its test rows."""
    from cochains.plot._training import save_learning_curves, save_parity, save_roc

    curves = fold["curves"]
    try:
        save_learning_curves(
            folder / _CURVES, curves["loss"], curves["valid"], curves["metric"], fold["best_epoch"]
        )
    except ModuleNotFoundError as error:
        warnings.warn(f"No pictures were drawn. {error}", stacklevel=2)
        return
    if outputs.task == "regression":
        save_parity(folder / _PARITY, labels, predictions, outputs.names)
    elif ranked := {
        name: roc_curve(*rest) for name, *rest in rankings(outputs, labels, predictions)
    }:
        save_roc(folder / _ROC, ranked)
