"""Saying which input rows have no result, and why, and how the others scored."""

import sys
from collections.abc import Mapping
from typing import Any

_MOST_REPORTED = 20


def report_skipped(skipped: Mapping[int, str]) -> None:
    for row in sorted(skipped)[:_MOST_REPORTED]:
        print(f"cochains: skipped row {row}: {skipped[row]}", file=sys.stderr)
    if len(skipped) > _MOST_REPORTED:
        print(f"cochains: skipped {len(skipped) - _MOST_REPORTED:,} more rows", file=sys.stderr)


def score_lines(
    title: str, scores: Mapping[str, Any], by_target: Mapping[str, Mapping[str, Any]]
) -> list[str]:
    """A line of means, and with several targets one for each."""

    def shown(own: Mapping[str, Any]) -> str:
        return ", ".join(f"{k} {'undefined' if v is None else f'{v:.4g}'}" for k, v in own.items())

    each = [f"  {name}: {shown(own)}" for name, own in by_target.items() if len(by_target) > 1]
    return [f"{title}: {shown(scores)}", *each] if scores else []
