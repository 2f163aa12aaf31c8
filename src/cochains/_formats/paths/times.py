"""Dates and clock times, as programs and spreadsheets write them, in seconds."""

import contextlib
import datetime
import re
from collections.abc import Collection, Sequence

import numpy as np

from cochains._base.arrays import HostArray
from cochains._formats.tables.numbers import NO_VALUE

_MINUTE, _HOUR, _DAY = 60, 3_600, 86_400
_STAMP = re.compile(
    r"""(?: (?P<days>-?\d+) \s days?,? \s* \+? | (?P<date>[^:]+?) (?: [\sT,_]+ | $ ) )??
    (?: (?P<clock> \d+ (?: :[0-5]\d ){1,2} ) (?: [.,] (?P<fraction>\d+) )?
        \s* (?: (?P<half>[ap]) \.? m \.? )?
        \s* (?: Z | UTC | GMT )? (?: (?P<sign>[+-]) (?P<zone>\d\d) :? (?P<zone_minutes>\d\d)? )?
    )?""",
    re.VERBOSE | re.IGNORECASE,
)
# Layouts for `strptime`, with a space for each separator.
_DAY_FIRST = ("%d %m %Y", "%d %m %y", "%d %b %Y", "%d %B %Y", "%d %b %y")
_YEAR_FIRST = ("%Y %m %d", "%Y %m", "%Y %b %d")
_NEVER_DOTTED = ("%m %d %Y", "%m %d %y", "%y %m %d", "%b %d %Y", "%B %d %Y")
_EPOCH = datetime.datetime(1970, 1, 1)


def looks_timed(text: str) -> bool:
    """Whether it is a date or a clock time."""
    stamp = _STAMP.fullmatch(text)
    return bool(stamp and (stamp["clock"] or (stamp["date"] and _readings([stamp["date"]]))))


def seconds(stamps: Sequence[str], owners: HostArray | None = None) -> HostArray:
    """Dates as seconds since 1970, in UTC unless they name a zone; bare clock times since 0:00.

    Args:
        stamps: One column, since its other entries tell how to read 01/02/2024 or 12:30.
        owners: The path of each stamp, so that a clock can be followed past midnight.
    """
    stamps = [stamp.strip() for stamp in stamps]
    distinct = [stamp for stamp in dict.fromkeys(stamps) if stamp.casefold() not in NO_VALUE]
    try:
        known, period = dict(zip(distinct, map(_iso_seconds, distinct), strict=True)), None
    except ValueError:
        known, period = _spelt_seconds(distinct)
    times = np.array([known.get(stamp, np.nan) for stamp in stamps], float)
    return times if period is None or owners is None else _unwrapped(times, owners, period)


def _iso_seconds(stamp: str) -> float:
    moment = datetime.datetime.fromisoformat(stamp)
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()


def _spelt_seconds(texts: list[str]) -> tuple[dict[str, float], int | None]:
    """The seconds of each text, and those after which the clock starts again if it has no date."""
    stamps = []
    for text in texts:
        if not (stamp := _STAMP.fullmatch(text)):
            raise _no_time(text)
        stamps.append(stamp)
    dates = _date_seconds(dict.fromkeys(stamp["date"] for stamp in stamps if stamp["date"]))
    for stamp in stamps:
        if dates and not stamp["date"]:
            raise ValueError(f"Expected a date with every time or with none, got {stamp[0]!r}.")
    is_stopwatch = not dates and any(map(_is_minutes_and_seconds, stamps))
    known = {
        stamp[0]: dates.get(stamp["date"], 0) + _clock_seconds(stamp, is_stopwatch)
        for stamp in stamps
    }
    period = _HOUR if is_stopwatch else _DAY
    return known, None if dates or max(known.values()) >= period else period


def _is_minutes_and_seconds(stamp: re.Match[str]) -> bool:
    """Whether it has two fields that cannot be the hours and minutes of a day."""
    fields = tuple(map(int, (stamp["clock"] or "0").split(":")))
    return len(fields) == 2 and (stamp["fraction"] is not None or fields > (24, 0))


def _clock_seconds(stamp: re.Match[str], is_stopwatch: bool) -> float:
    fields = list(map(int, (stamp["clock"] or "0:00").split(":")))
    if len(fields) == 2:
        fields = [0, *fields] if is_stopwatch else [*fields, 0]
    hours, minutes, whole = fields
    if stamp["half"]:
        hours = hours % 12 + 12 * (stamp["half"].lower() == "p")
    zone = _HOUR * int(stamp["zone"] or 0) + _MINUTE * int(stamp["zone_minutes"] or 0)
    whole += _DAY * int(stamp["days"] or 0) + _HOUR * hours + _MINUTE * minutes
    return whole + (zone if stamp["sign"] == "-" else -zone) + float(f"0.{stamp['fraction'] or 0}")


def _date_seconds(dates: Collection[str]) -> dict[str, float]:
    readings = _readings(dates)
    if not readings:
        for date in dates:
            if not _readings([date]):
                raise _no_time(date)
        raise ValueError("Expected the dates in one layout, got several. Write them as 2024-01-31.")
    for other in readings[1:]:
        for date, day in readings[0].items():
            if other[date] != day:
                raise ValueError(
                    f"The date {date!r} is ambiguous: {day:%Y-%m-%d} or {other[date]:%Y-%m-%d}? "
                    "Write the dates like 2024-01-31."
                )
    return {date: (day - _EPOCH).total_seconds() for date, day in readings[0].items()}


def _readings(dates: Collection[str]) -> list[dict[str, datetime.datetime]]:
    """The days in each layout that fits all of them."""
    is_dotted = any(re.match(r"\d+\.\d+\.", date) for date in dates)
    spaced = {date: " ".join(re.findall(r"[^\W_]+", date)) for date in dates}
    readings = []
    for layout in (*_YEAR_FIRST, *_DAY_FIRST, *(() if is_dotted else _NEVER_DOTTED)):
        with contextlib.suppress(ValueError):
            readings.append(
                {date: datetime.datetime.strptime(text, layout) for date, text in spaced.items()}
            )
    return readings


def _no_time(text: str) -> ValueError:
    return ValueError(f"Expected times as numbers or like 2024-01-31 09:30:00, got {text!r}.")


def _unwrapped(times: HostArray, owners: HostArray, period: int) -> HostArray:
    """Count on where a path's clock runs forward row by row, but for passing 0:00."""
    timed = np.flatnonzero(~np.isnan(times))
    rows = timed[np.argsort(owners[timed], kind="stable")]
    paths = owners[rows]
    is_first = np.diff(paths, prepend=-1) != 0
    steps = np.where(is_first, 0, np.diff(times[rows], prepend=0))
    is_shuffled = np.isin(paths, paths[steps % period > period / 4])
    laps = np.cumsum((steps < 0) & ~is_shuffled)
    unwrapped = times.copy()
    unwrapped[rows] += period * (laps - np.maximum.accumulate(laps * is_first))
    return unwrapped
