"""Local days, and where their wall-clock times lie in a zone.

In this package an instant is whole milliseconds from the epoch, so that cadences add up exactly. A day is a date's
ordinal, and a wall time is milliseconds from midnight on the clock's face.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, tzinfo
from functools import lru_cache
from typing import NamedTuple

from hairspring_core.values.data import excerpt
from hairspring_core.values.times import place

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

# Every search stops at these years, which is what keeps a rule that never matches from looping.
FIRST_YEAR, LAST_YEAR = 1970, 2199
EPOCH_DAY = date(FIRST_YEAR, 1, 1).toordinal()
BEGINNING = -DAY
END = (date(LAST_YEAR + 1, 1, 1).toordinal() - EPOCH_DAY) * DAY


class Stretch(NamedTuple):
    """The wall times from `low` up to `high`, which share a UTC offset: each happens at `base` plus itself."""

    low: int
    high: int
    base: int


def milliseconds(instant: float) -> int:
    """The last whole millisecond not after an instant. An instant that this package gave out comes back exactly."""
    instant = min(max(instant, BEGINNING / 1000), END / 1000)
    nearest = round(instant * 1000)
    return nearest - (nearest / 1000 > instant)


def parse_time_of_day(text: str) -> int:
    if not (match := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?", text)):
        raise ValueError(f"{excerpt(text, 60)!r} is not a time of day; write one from 00:00 to 23:59, like 18:00")
    return int(match[1]) * HOUR + int(match[2]) * MINUTE + int(match[3] or 0) * SECOND


def weekday(day: int) -> int:
    return (day - 1) % 7


def day_of(instant: int, zone: tzinfo) -> int:
    return datetime.fromtimestamp(instant // 1000, zone).toordinal()


def latest_day(instant: int) -> int:
    """No zone is on a later day than this at that instant."""
    return instant // DAY + EPOCH_DAY + 1


def month_of(day: int) -> int:
    """Months are numbered on from January of year 0, so that they can be subtracted."""
    known = date.fromordinal(day)
    return known.year * 12 + known.month - 1


@lru_cache(maxsize=4096)
def days_in(month: int) -> range:
    first, following = (date(number // 12, number % 12 + 1, 1).toordinal() for number in (month, month + 1))
    return range(first, following)


def by_month(chosen: Callable[[int], Sequence[int]], first: int, last: int) -> Iterator[int]:
    """The days from first to last, of those chosen in each month."""
    for month in range(month_of(first), month_of(last) + 1):
        for day in chosen(month):
            if first <= day <= last:
                yield day


@lru_cache(maxsize=16384)
def day_start(day: int, zone: tzinfo) -> int:
    return round(place(datetime.fromordinal(day), zone) * 1000)


def _offset(instant: int, zone: tzinfo) -> int:
    offset = datetime.fromtimestamp(instant // 1000, zone).utcoffset()
    return round(offset.total_seconds() * 1000) if offset else 0


@lru_cache(maxsize=16384)
def stretches(day: int, zone: tzinfo) -> tuple[Stretch, ...]:
    """A day in the order that it happens: one stretch, or two if the clocks change in the course of it."""
    start, end = day_start(day, zone), day_start(day + 1, zone)
    cuts = [start, end]
    if start < end and (before := _offset(start, zone)) != _offset(end - 1, zone):
        seconds = range(start, end, SECOND)
        cuts.insert(1, seconds[bisect_left(seconds, True, key=lambda at: _offset(at, zone) != before)])
    bases = ((day - EPOCH_DAY) * DAY - _offset(cut, zone) for cut in cuts[:-1])
    return tuple(Stretch(cuts[index] - base, cuts[index + 1] - base, base) for index, base in enumerate(bases))


def instant_of(day: int, wall: int, zone: tzinfo) -> int:
    """What `place` gives, from the day's cached stretches."""
    for low, high, base in stretches(day, zone):
        if wall < high:
            return base + max(wall, low)
    return day_start(day + 1, zone)
