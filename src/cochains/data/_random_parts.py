"""Dealing members into parts, by strata of like labels or by groups that stay whole.

The result is an array with `TRAIN`, `VALID` or `TEST` for each member.
"""

from fractions import Fraction

import numpy as np

from cochains._base.arrays import HostArray

TRAIN, VALID, TEST = range(3)


def _hold_out(parts: HostArray, strata: list[HostArray], part: int, share: Fraction) -> None:
    """Move about this share of all members from training to `part`, from each stratum alike.

    A rare stratum goes first to training, then to validation, then to testing.
    """
    if not share:
        return
    pools = [stratum[parts[stratum] == TRAIN] for stratum in strata]
    sizes = np.array([len(pool) for pool in pools])
    total = max(round(float(share) * len(parts)), 1)
    shares = total * sizes / sizes.sum()
    quotas = np.maximum(shares.astype(np.int64), sizes > (2 if part == TEST else 1))
    quotas = np.minimum(quotas, np.maximum(sizes - 1, 0))
    wanting = [
        at for at in np.argsort(quotas - shares, kind="stable") if quotas[at] + 1 < sizes[at]
    ]
    quotas[wanting[: max(total - quotas.sum(), 0)]] += 1
    for pool, quota in zip(pools, quotas, strict=True):
        parts[pool[:quota]] = part


def random_parts(
    strata: list[HostArray], shares: list[Fraction], rng: np.random.Generator
) -> HostArray:
    shuffled = [rng.permutation(stratum) for stratum in strata]
    parts = np.full(sum(map(len, strata)), TRAIN)
    for part in (TEST, VALID):
        _hold_out(parts, shuffled, part, shares[part])
    return parts


def fold_parts(
    strata: list[HostArray], folds: int, valid: Fraction, rng: np.random.Generator
) -> list[HostArray]:
    dealt = np.concatenate([rng.permutation(stratum) for stratum in strata])
    if folds > len(dealt):
        raise ValueError(
            f"Expected at most {len(dealt)} folds, one per distinct member, got {folds}."
        )
    plans = []
    for fold in range(folds):
        parts = np.full(len(dealt), TRAIN)
        parts[dealt[fold::folds]] = TEST
        shuffled = [rng.permutation(stratum) for stratum in strata]
        _hold_out(parts, shuffled, VALID, valid)
        plans.append(parts)
    return plans


def _listed(groups: HostArray) -> list[list[int]]:
    """The positions of each group's members."""
    order = np.argsort(groups, kind="stable")
    return [own.tolist() for own in np.split(order, np.cumsum(np.bincount(groups))[:-1])]


def scaffold_parts(numbers: HostArray, shares: list[Fraction]) -> HostArray:
    """The largest groups go to training, while they fit."""
    groups, parts = _listed(numbers), np.empty(count := len(numbers), np.int64)
    train = valid = 0
    for group in sorted(groups, key=lambda group: (len(group), group[0]), reverse=True):
        if train + len(group) <= shares[TRAIN] * count:
            parts[group], train = TRAIN, train + len(group)
        elif shares[VALID] and train + valid + len(group) <= (1 - shares[TEST]) * count:
            parts[group], valid = VALID, valid + len(group)
        else:
            parts[group] = TEST if shares[TEST] else VALID
    return parts


def _hold_out_groups(
    parts: HostArray, groups: list[list[int]], part: int, share: Fraction, rng: np.random.Generator
) -> None:
    """Move random groups from training to `part` while they fit, and at least the smallest."""
    free = [groups[at] for at in rng.permutation(len(groups)) if parts[groups[at][0]] == TRAIN]
    room = float(share) * len(parts)
    for group in free:
        if len(group) <= room:
            parts[group], room = part, room - len(group)
    if share and len(free) > 1 and part not in parts:
        parts[min(free, key=len)] = part


def drawn_groups(numbers: HostArray, shares: list[Fraction], rng: np.random.Generator) -> HostArray:
    groups, parts = _listed(numbers), np.full(len(numbers), TRAIN)
    for part in (TEST, VALID):
        _hold_out_groups(parts, groups, part, shares[part], rng)
    return parts


def group_folds(
    numbers: HostArray, folds: int, valid: Fraction, rng: np.random.Generator
) -> list[HostArray]:
    """The largest groups first, each to the fold that is smallest so far."""
    if folds > len(groups := _listed(numbers)):
        raise ValueError(f"Expected at most {len(groups)} folds, one per group, got {folds}.")
    plans, sizes = np.full((folds, len(numbers)), TRAIN), np.zeros(folds, np.int64)
    for group in sorted((groups[at] for at in rng.permutation(len(groups))), key=len, reverse=True):
        plans[fold := sizes.argmin(), group] = TEST
        sizes[fold] += len(group)
    for parts in plans:
        _hold_out_groups(parts, groups, VALID, valid, rng)
    return list(plans)
