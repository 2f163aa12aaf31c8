"""How far an ensemble's predictions can be trusted: their deviation, and a row's distance.

Both are set on validation rows, and kept as plain arrays.
"""

import numpy as np

from cochains._base.arrays import HostArray

from .layers import Weights

_COVERED, _NORMAL_QUANTILE = 0.9, 1.6448536
_AXES = 32
_BLOCK_ENTRIES = 2**22


def calibration(each: HostArray, labels: HostArray) -> dict[str, HostArray]:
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


def deviations(gauges: Weights, each: HostArray) -> HostArray:
    """From the predictions `(members, rows, outputs)`. For probabilities, their plain deviation."""
    return np.asarray(gauges.get("factor", 1) * np.sqrt(each.var(axis=0) + gauges.get("floor", 0)))


def reference(train: HostArray, held_out: HostArray) -> dict[str, HostArray]:
    """The training rows' features on their main axes, in units of the others' median distance."""
    centre = train.mean(axis=0, dtype=np.float64)
    axes = np.linalg.eigh((train - centre).T @ (train - centre))[1][:, -_AXES:]
    gauges = {"centre": centre, "axes": axes, "unit": np.ones(1)}
    gauges["known"] = _reduced(gauges, train).astype(np.float32)
    apart = distances(gauges, held_out)
    apart = apart[apart > 1e-3 * np.abs(gauges["known"]).max()]
    return gauges | {"unit": np.array([np.median(apart) if len(apart) else 1.0])}


def distances(gauges: Weights, features: HostArray) -> HostArray:
    """From each row of features to the nearest training row."""
    points, known = _reduced(gauges, features), gauges["known"]
    halves, step = np.sum(known * known, axis=1) / 2, max(1, _BLOCK_ENTRIES // len(known))
    blocks = np.split(points.astype(np.float32), range(step, len(points), step))
    nearest = np.concatenate([(block @ known.T - halves).argmax(axis=1) for block in blocks])
    return np.asarray(np.linalg.norm(points - known[nearest], axis=1) / gauges["unit"])


def _reduced(gauges: Weights, features: HostArray) -> HostArray:
    """The coordinates along the axes, and the length of what they leave."""
    along = (centred := features - gauges["centre"]) @ gauges["axes"]
    return np.column_stack([along, np.linalg.norm(centred - along @ gauges["axes"].T, axis=1)])
