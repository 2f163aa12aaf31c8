"""Saying which input rows have no result, and why."""

import sys
from collections.abc import Mapping

_MOST_REPORTED = 20


def report_skipped(skipped: Mapping[int, str]) -> None:
    for row in sorted(skipped)[:_MOST_REPORTED]:
        print(f"cochains: skipped row {row}: {skipped[row]}", file=sys.stderr)
    if len(skipped) > _MOST_REPORTED:
        print(f"cochains: skipped {len(skipped) - _MOST_REPORTED:,} more rows", file=sys.stderr)
