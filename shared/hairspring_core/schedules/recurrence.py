"""The occurrences of a recurrence rule, apart from its COUNT and UNTIL.

Whether a day belongs to a rule is decided from that day's own period, never by stepping on from the start as
dateutil does, so an old rule costs no more than a new one.
"""

from collections.abc import Iterator
from datetime import date, datetime, tzinfo
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

from hairspring_core.schedules import days
from hairspring_core.schedules.days import DAY, HOUR, MINUTE, SECOND
from hairspring_core.schedules.rrule import ELAPSED_UNITS, Rule
from hairspring_core.schedules.series import BARREN_DAYS, Series, Walls, clipped, combined, compact

_LONGEST_PERIOD = {"DAILY": 0, "WEEKLY": 7, "MONTHLY": 31, "YEARLY": 371}


class _DayFilter(NamedTuple):
    """The parts of a rule that choose days, so that rules which differ only in their times share cached months."""

    months: tuple[int, ...]
    weeks: tuple[int, ...]
    year_days: tuple[int, ...]
    month_days: tuple[int, ...]
    weekdays: tuple[tuple[int, int], ...]
    week_start: int
    nth_of_year: bool


def _day_filter(rule: Rule, start: date) -> _DayFilter:
    """What a rule leaves unsaid comes from its start."""
    months, month_days, weekdays = rule.months, rule.month_days, rule.weekdays
    if not (rule.year_days or month_days or weekdays):
        if rule.frequency == "WEEKLY" or rule.weeks:
            weekdays = ((start.weekday(), 0),)
        elif rule.frequency == "MONTHLY":
            month_days = (start.day,)
        elif rule.frequency == "YEARLY":
            months, month_days = months or (start.month,), (start.day,)
    nth_of_year = rule.frequency == "YEARLY" and not months
    return _DayFilter(months, rule.weeks, rule.year_days, month_days, weekdays, rule.week_start, nth_of_year)


def _year(year: int) -> range:
    return range(days.days_in(year * 12).start, days.days_in(year * 12 + 11).stop)


def _places(day: int, span: range, size: int = 1) -> tuple[int, int]:
    """Which day, or which week, of a span this is: from its beginning, and negatively from its end."""
    return (day - span[0]) // size + 1, -((span[-1] - day) // size) - 1


def _week(day: int, week_start: int) -> tuple[int, tuple[int, int]]:
    """A week belongs to the year that has its fourth day, and is numbered there."""
    fourth = day - (days.weekday(day) - week_start) % 7 + 3
    year = date.fromordinal(fourth).year
    return year, _places(fourth, _year(year), 7)


@lru_cache(maxsize=8192)
def _chosen(wanted: _DayFilter, month: int) -> tuple[int, ...]:
    if wanted.months and month % 12 + 1 not in wanted.months:
        return ()
    whole, year = days.days_in(month), _year(month // 12)
    found = list(whole)
    for numbers, span in ((wanted.month_days, whole), (wanted.year_days, year)):
        if numbers:
            named = {span[number - (number > 0)] for number in numbers if abs(number) <= len(span)}
            found = [day for day in found if day in named]
    if weekdays := set(wanted.weekdays):
        span = year if wanted.nth_of_year else whole
        found = [day for day in found if any((days.weekday(day), n) in weekdays for n in (0, *_places(day, span, 7)))]
    if weeks := set(wanted.weeks):
        found = [day for day in found if not weeks.isdisjoint(_week(day, wanted.week_start)[1])]
    return tuple(found)


def _picked(positions: tuple[int, ...], size: int) -> list[int]:
    return sorted(
        {position - 1 if position > 0 else size + position for position in positions if abs(position) <= size}
    )


class Recurrence:
    """A rule that is DAILY or coarser, whose times are on the clock's face."""

    def __init__(self, rule: Rule, start: datetime) -> None:
        self._rule, self._filter = rule, _day_filter(rule, start)
        self._positions = rule.positions
        self.times = combined(
            rule.hours or (start.hour,), rule.minutes or (start.minute,), rule.seconds or (start.second,)
        )
        if rule.frequency == "DAILY" and rule.positions:
            self.times, self._positions = tuple(self.times[at] for at in _picked(rule.positions, len(self.times))), ()
        self._origin = self._period(start.toordinal())
        if rule.weeks and set(rule.weeks).isdisjoint(_week(start.toordinal(), rule.week_start)[1]):
            self._origin = start.year  # a start on 1 January means that year, though its week may be the last one's

    def agenda(self, first: int, last: int) -> Iterator[tuple[int, Walls]]:
        # Positions count through a whole period, however little of it is asked for.
        margin = _LONGEST_PERIOD[self._rule.frequency] if self._positions else 0
        chosen = days.by_month(partial(_chosen, self._filter), max(1, first - margin), last + margin)
        for period, members in groupby(chosen if self.times else (), self._period):
            if (period - self._origin) % self._rule.interval:
                continue
            if self._positions:
                yield from (entry for entry in self._at_positions(list(members)) if first <= entry[0] <= last)
            else:
                yield from ((day, self.times) for day in members)

    def _at_positions(self, members: list[int]) -> Iterator[tuple[int, Walls]]:
        size = len(self.times)
        for member, picks in groupby(_picked(self._positions, len(members) * size), lambda at: at // size):
            yield members[member], tuple(self.times[at % size] for at in picks)

    def _period(self, day: int) -> int:
        match self._rule.frequency:
            case "DAILY":
                return day
            case "WEEKLY":
                return (day - 1 - self._rule.week_start) // 7
            case "MONTHLY":
                return days.month_of(day)
        return _week(day, self._rule.week_start)[0] if self._rule.weeks else date.fromordinal(day).year


@lru_cache(maxsize=512)
def _day_of_steps(phase: int, step: int, offsets: Walls, allowed: tuple[tuple[int, ...], ...]) -> Walls:
    if len(offsets) == 1 and not any(allowed):
        return range((phase + offsets[0]) % step, DAY, step)
    walls = sorted(wall for offset in offsets for wall in range((phase + offset) % step, DAY, step))
    for values, unit, size in zip(map(set, allowed), (HOUR, MINUTE, SECOND), (24, 60, 60), strict=True):
        if values:
            walls = [wall for wall in walls if wall // unit % size in values]
    return compact(walls)


class ElapsedRecurrence:
    """A rule that is HOURLY or finer. Its periods follow elapsed time, and its filters read the local clock."""

    def __init__(self, rule: Rule, start: datetime, instant: int, zone: tzinfo) -> None:
        unit = ELAPSED_UNITS[rule.frequency]
        self._filter, self._zone, self._step = _day_filter(rule, start), zone, unit * rule.interval
        self._origin = instant - instant % SECOND - (start.minute * MINUTE + start.second * SECOND) % unit
        # Parts finer than the frequency place firings inside each period; the others filter them.
        minutes = (rule.minutes or (start.minute,)) if unit > MINUTE else (0,)
        seconds = (rule.seconds or (start.second,)) if unit > SECOND else (0,)
        self._offsets = combined((0,), minutes, seconds)
        if rule.positions:
            self._offsets = tuple(self._offsets[at] for at in _picked(rule.positions, len(self._offsets)))
        self._allowed = (rule.hours, rule.minutes if unit <= MINUTE else (), rule.seconds if unit == SECOND else ())
        self.most_per_day = (2 * DAY // self._step + 2) * max(1, len(self._offsets))

    def between(self, after: int, through: int) -> Iterator[Series]:
        first, last, barren = days.day_of(after, self._zone), days.latest_day(through), 0
        for day in days.by_month(partial(_chosen, self._filter), first, last):
            if (barren := barren + 1) > BARREN_DAYS:
                return
            for low, high, base in days.stretches(day, self._zone):
                walls = _day_of_steps((self._origin - base) % self._step, self._step, self._offsets, self._allowed)
                if walls := clipped(walls, max(after - base, low - 1), min(through - base, high - 1)):
                    barren = 0
                    yield day, base, walls
