"""The pictures saved beside a trained model. They use no pyplot state and need no display."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cochains._base.optional import require

from ._canvas import INK, PLAIN_TEXT, real_array, save

_BLUE, _ORANGE, _GREY = "#2f6db5", "#d9701a", "#9aa0a8"
_MOST_CURVES, _MOST_PANELS = 20, 12


def save_learning_curves(
    path: Path, train_loss: Any, valid_scores: Any, metric_name: str, best_epoch: int
) -> None:
    """The loss and the validation score of each epoch; `best_epoch` counts from 1."""
    figure, (left, right) = panels(2, (4.2, 3.3))
    curves = (
        (left, train_loss, "training loss", _BLUE),
        (right, valid_scores, f"validation {metric_name}", _ORANGE),
    )
    for ax, values, name, colour in curves:
        values = real_array(values, name)
        epochs = np.arange(1, len(values) + 1)
        ax.plot(epochs, values, color=colour, marker="." if len(values) <= 30 else None)
        ax.axvline(best_epoch, color=_GREY, linestyle="--", linewidth=1, zorder=1)
        ax.set_xlabel("epoch")
        ax.set_ylabel(name, **PLAIN_TEXT)
        ax.locator_params("x", integer=True, min_n_ticks=1)
        if 1 <= best_epoch <= len(values) and np.isfinite(best := values[best_epoch - 1]):
            ax.plot(best_epoch, best, "o", color=colour, markeredgecolor="white", markersize=8)
            ax.set_title(f"{best:.3g} at epoch {best_epoch}, which is kept", fontsize="medium")
    save(figure, path)


def save_roc(path: Path, curves: Mapping[str, tuple[Any, Any]]) -> None:
    """A curve for each name, from its false and true positive rates, with the area under it."""
    is_crowded = 4 < len(curves) <= _MOST_CURVES
    figure, (ax,) = panels(1, (7.2 if is_crowded else 4.6, 4.4))
    ax.plot([0, 1], [0, 1], color=_GREY, linestyle="--", linewidth=1)
    lines, names = [], []
    for number, (name, rates) in enumerate(curves.items()):
        false, true = (real_array(rate, "the rates") for rate in rates)
        style = {"color": f"C{number % 10}", "linestyle": ["-", "--"][number // 10 % 2]}
        lines += ax.plot(false, true, linewidth=1.2 if len(curves) > 4 else 2, **style)
        names.append(f"{_shortened(name)} (AUROC {np.trapezoid(true, false):.3f})")
    ax.set(xlabel="false positive rate", ylabel="true positive rate", aspect="equal")
    ax.margins(0.02)
    if 0 < len(curves) <= _MOST_CURVES:
        place = (
            {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
            if is_crowded
            else {"loc": "lower right"}
        )
        # Names are set afterwards, since a legend leaves out those that start with "_".
        legend = ax.legend(lines, ["name"] * len(lines), frameon=False, fontsize="small", **place)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name, **PLAIN_TEXT)
    save(figure, path, bbox_inches="tight")


def save_parity(path: Path, measured: Any, predicted: Any, names: Sequence[str]) -> None:
    """Predicted against measured `(rows, targets)`, a panel for each target; NaN is missing."""
    measured, predicted = real_array(measured, "measured"), real_array(predicted, "predicted")
    figure, each = panels(
        min(len(names), _MOST_PANELS), (4.2, 4.2) if len(names) < 3 else (3.2, 3.2)
    )
    if len(names) > _MOST_PANELS:
        figure.suptitle(f"The first {_MOST_PANELS} of {len(names)} targets")
    for column, ax in enumerate(each):
        pairs = np.stack([measured[:, column], predicted[:, column]])
        x, y = pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
        ax.set_title(_shortened(names[column]), fontsize="medium", **PLAIN_TEXT)
        ax.set(xlabel="measured", ylabel="predicted", aspect="equal")
        if pairs.size:
            margin = 0.05 * (np.ptp(pairs) or abs(x[0]) or 1)
            limits = pairs.min() - margin, pairs.max() + margin
            ax.plot(limits, limits, color=_GREY, linestyle="--", linewidth=1)
            ax.scatter(x, y, s=np.clip(3000 / len(x), 4, 24), color=_BLUE, alpha=0.6, linewidths=0)
            ax.set(xlim=limits, ylim=limits)
        summary = f"RMSE {math.dist(x, y) / len(x) ** 0.5:.3g}\n" if len(x) else ""
        ax.text(0.04, 0.97, f"{summary}n = {len(x):,}", va="top", color=INK, transform=ax.transAxes)
    save(figure, path, bbox_inches="tight")


def panels(count: int, size: tuple[float, float]) -> tuple[Any, list[Any]]:
    """A figure with `count` axes of this size in inches, up to four abreast."""
    rows = math.ceil(count / 4)
    columns = math.ceil(count / rows)
    figure = require("matplotlib.figure", extra="plot").Figure(
        figsize=(columns * size[0], rows * size[1]), dpi=130, layout="constrained"
    )
    each = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for ax in each:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, each


def _shortened(name: str) -> str:
    name = " ".join(str(name).split())
    return name if len(name) <= 36 else f"{name[:35]}…"
