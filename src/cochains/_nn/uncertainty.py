"""How far an ensemble's predictions can be trusted: their deviation, and a row's distance.

Both are set on validation rows, and kept as plain arrays.
"""

import numpy as np

from cochains._base.arrays import HostArray

from .layers import Weights

_COVERED, _NORMAL_QUANTILE = 0.9, 1.6448536
_AXES = 32
_BLOCK_ENTRIES = 2**22


def deviation_scales(each: HostArray, labels: HostArray) -> dict[str, HostArray]:
    """What makes ± 1.645 `deviations` cover 90% of these labels, `(rows, targets)`.

    The members' variance misses the errors that they share, so its mean is added to it as a floor.
    The factor is that of split conformal prediction, with a smooth quantile (Harrell and Davis).
    """
    from scipy.stats.mstats import hdquantiles

    variances = each.var(axis=0)
    floor = variances.mean(axis=0) + 1e-6 * np.mean(np.nan_to_num(each.mean(0) - labels) ** 2, 0)
    ratios = np.abs(each.mean(axis=0) - labels) / np.sqrt(variances + floor + 1e-300)
    factors = []
    for known in (column[~np.isnan(column)] for column in ratios.T):
        level = min(_COVERED * (1 + 1 / max(len(known), 1)), 0.99)
        factors.append(hdquantiles(known, level)[0] if len(known) > 1 else np.nan)
    return {"floor": floor, "factor": np.array(factors) / _NORMAL_QUANTILE}


def deviations(calibration: Weights, each: HostArray) -> HostArray:
    """From the predictions `(members, rows, outputs)`. For probabilities, their plain deviation."""
    return np.asarray(
        calibration.get("factor", 1) * np.sqrt(each.var(axis=0) + calibration.get("floor", 0))
    )


def distance_scales(train: HostArray, held_out: HostArray) -> dict[str, HostArray]:
    """The training rows' features on their main axes, in units of the others' median distance."""
    centre = train.mean(axis=0, dtype=np.float64)
    axes = np.linalg.eigh((train - centre).T @ (train - centre))[1][:, -_AXES:]
    calibration = {"centre": centre, "axes": axes, "unit": np.ones(1)}
    calibration["known"] = _reduced(calibration, train).astype(np.float32)
    apart = distances(calibration, held_out)
    apart = apart[apart > 1e-3 * np.abs(calibration["known"]).max()]
    return calibration | {"unit": np.array([np.median(apart) if len(apart) else 1.0])}


def distances(calibration: Weights, features: HostArray) -> HostArray:
    """From each row of features to the nearest training row."""
    points, known = _reduced(calibration, features), calibration["known"]
    halves, step = np.sum(known * known, axis=1) / 2, max(1, _BLOCK_ENTRIES // len(known))
    blocks = np.split(points.astype(np.float32), range(step, len(points), step))
    nearest = np.concatenate([(block @ known.T - halves).argmax(axis=1) for block in blocks])
    return np.asarray(np.linalg.norm(points - known[nearest], axis=1) / calibration["unit"])


def _reduced(calibration: Weights, features: HostArray) -> HostArray:
    """The coordinates along the axes, and the length of what they leave."""
    along = (centred := features - calibration["centre"]) @ calibration["axes"]
    return np.column_stack([along, np.linalg.norm(centred - along @ calibration["axes"].T, axis=1)])
