"""Unix and Quartz cron expressions.

croniter expands the fields, once the terms that it misreads have been rewritten. Finding the next match is left to
the sets that it gives, because its own search is slow and goes wrong where the clocks change.
"""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from hairspring_core.schedules.days import MONTHS, WEEKDAYS, by_month, days_in, weekday
from hairspring_core.schedules.series import Walls, combined
from hairspring_core.values.data import excerpt

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_TERM = re.compile(r"(?:\*|(?=/)|(\w{1,9})(?:-(\w{1,9}))?)(?:/([0-9]{1,9}))?", re.ASCII)
_ANY = ("*", "?")


class _Field(NamedTuple):
    name: str
    slot: int  # its place among croniter's seven
    low: int
    high: int
    names: tuple[str, ...] = ()


_FROM_SUNDAY = (WEEKDAYS[6], *WEEKDAYS[:6])
_SECOND, _MINUTE, _HOUR = _Field("second", 5, 0, 59), _Field("minute", 0, 0, 59), _Field("hour", 1, 0, 23)
_DAY, _MONTH = _Field("day of the month", 2, 1, 31), _Field("month", 3, 1, 12, MONTHS)
_YEAR = _Field("year", 6, 1970, 2099)
# Weekdays go through the minute's slot, where croniter leaves their numbers as they are.
_UNIX_WEEKDAY = _Field("weekday", 0, 0, 6, _FROM_SUNDAY)
_QUARTZ_WEEKDAY = _Field("Quartz weekday (1 is Sunday)", 0, 1, 7, _FROM_SUNDAY)


class MonthDay(NamedTuple):
    number: int  # -1 is the last
    nearest_weekday: bool = False


class CronDays(NamedTuple):
    """A field that is None allows everything."""

    years: tuple[int, ...] | None
    months: tuple[int, ...]
    month_days: frozenset[MonthDay] | None
    weekdays: frozenset[tuple[int, int]] | None  # Monday is 0; then which of the month: 0 for each, -1 for the last
    either: bool

    def ever(self) -> bool:
        years = self.years or range(2001, 2029)  # in 28 years every date falls on every weekday
        return any(_chosen(self, year * 12 + month - 1) for year in years for month in self.months)


class Cron(NamedTuple):
    hours: tuple[int, ...]
    minutes: tuple[int, ...]
    seconds: tuple[int, ...]
    times: Walls
    days: CronDays

    def agenda(self, first: int, last: int) -> Iterator[tuple[int, Walls]]:
        every_day = self.days == _EVERY_DAY
        for day in range(first, last + 1) if every_day else by_month(partial(_chosen, self.days), first, last):
            yield day, self.times


_EVERY_DAY = CronDays(None, tuple(range(1, 13)), None, None, either=False)


@lru_cache(maxsize=16384)
def parse_cron(text: str) -> Cron:
    if len(text) > 1000:
        raise ValueError("a cron expression holds up to 1,000 characters")
    text = text.strip().lower()
    if text.startswith("@") and text not in _MACROS:
        raise ValueError(f"{excerpt(text, 60)!r} is not one of {', '.join(_MACROS)}")
    if re.match(r"(cron_)?tz=", text):
        raise ValueError("put the time zone in `timezone`, beside `cron`")
    fields = _MACROS.get(text, text).split()
    if not 5 <= len(fields) <= 7:
        raise ValueError(
            f"has {len(fields)} fields; Unix cron has 5 (minute, hour, day, month, weekday) and Quartz 6 or 7"
        )
    quartz = len(fields) > 5
    second, minute, hour, day, month, week_day, year = (*([] if quartz else ["0"]), *fields, "*")[:7]
    if quartz:
        _check_quartz_days(day, month, week_day, has_year=len(fields) == 7)
    hours, minutes, seconds = _expand(_HOUR, hour), _expand(_MINUTE, minute), _expand(_SECOND, second)
    days = CronDays(
        years=None if year == "*" else _expand(_YEAR, year),
        months=_expand(_MONTH, month),
        month_days=None if day in _ANY else _month_days(day),
        weekdays=None if week_day in _ANY else _weekdays(_QUARTZ_WEEKDAY if quartz else _UNIX_WEEKDAY, week_day),
        # As in a crontab, where a day field that begins with a star narrows the other one, even with a step.
        either=not day.startswith(_ANY) and not week_day.startswith(_ANY),
    )
    if not days.ever():
        raise ValueError("can never fire: there is no such date")
    return Cron(hours, minutes, seconds, combined(hours, minutes, seconds), days)


def _check_quartz_days(day: str, month: str, week_day: str, *, has_year: bool) -> None:
    if month == "?":
        raise ValueError("six fields are Quartz, which begins with the seconds; if the last is a year, put 0 in front")
    if day == week_day == "?":
        raise ValueError("only one of the two day fields may be ?; write * for the other")
    if day not in _ANY and week_day not in _ANY:
        raise ValueError("six or seven fields are Quartz, which takes a day of the month or a weekday; write ? for one")
    if not has_year and day != "?" and re.search(r"(^|[,-])[0-9]", week_day):
        raise ValueError(
            f"the weekday {excerpt(week_day, 60)!r} is ambiguous in six fields, where 1 is Sunday to Quartz and Monday to "
            "others; write names like MON, or ? as the day of the month for Quartz's numbers"
        )


def _number(field: _Field, text: str) -> int:
    if text in field.names:
        return field.low + field.names.index(text)
    high = 7 if field is _UNIX_WEEKDAY else field.high
    if not (text.isascii() and text.isdigit() and field.low <= int(text) <= high):
        names = f" or {field.names[0].upper()} to {field.names[-1].upper()}" if field.names else ""
        raise ValueError(f"the {field.name} takes {field.low} to {high}{names}, not {excerpt(text, 60)!r}")
    return int(text)


def _rewritten(field: _Field, term: str) -> str:
    if not term or not (match := _TERM.fullmatch(term)):
        raise ValueError(
            f"the {field.name} cannot be {excerpt(term, 60)!r}; write *, a value, a range or a step like */5"
        )
    size, step = field.high - field.low + 1, int(match[3] or 1)
    if not 1 <= step <= size:
        raise ValueError(
            f"a step in the {field.name} is from 1 to {size}, not {step}; for a longer interval use `every`"
        )
    first = _number(field, match[1]) if match[1] else field.low
    last = _number(field, match[2]) if match[2] else first if match[1] and not match[3] else max(first, field.high)
    if first < last <= field.high:
        return f"{first}-{last}/{step}"
    if first > last and field is _YEAR:
        raise ValueError(f"the years {term} run backwards")
    # croniter takes 9-9 for the whole field, and its releases disagree about ranges that wrap.
    values = range(first, last + 1 + (size if first > last else 0), step)
    return ",".join(str((value - field.low) % size + field.low) for value in values)


@lru_cache(maxsize=4096)
def _expand(field: _Field, text: str) -> tuple[int, ...]:
    from croniter import croniter

    slots = ["*"] * 7
    slots[field.slot] = ",".join(_rewritten(field, term) for term in text.split(","))
    values = croniter.expand(" ".join(slots))[0][field.slot]
    return tuple(range(field.low, field.high + 1) if "*" in values else sorted(map(int, values)))


def _month_days(text: str) -> frozenset[MonthDay]:
    days: set[MonthDay] = set()
    for term in text.split(","):
        if match := re.fullmatch(r"l(?:-([12]?[0-9]|30))?(w?)", term):
            days.add(MonthDay(-1 - int(match[1] or 0), bool(match[2])))
        elif re.fullmatch(r"[0-9]+w", term):
            days.add(MonthDay(_number(_DAY, term[:-1]), nearest_weekday=True))
        else:
            days.update(map(MonthDay, _expand(_DAY, term)))
    return frozenset(days)


def _weekdays(field: _Field, text: str) -> frozenset[tuple[int, int]]:
    found: set[tuple[int, int]] = set()
    for term in text.split(","):
        name, marked, nth = term.partition("#")
        if marked:
            if nth not in ("1", "2", "3", "4", "5"):
                raise ValueError(f"# takes 1 to 5, not {excerpt(nth, 60)!r}; the last Friday is FRIL")
            found.add((_number(field, name), int(nth)))
        elif term == "l" and field is _QUARTZ_WEEKDAY:
            found.add((field.high, 0))
        elif re.fullmatch(r"\w+l", term):
            found.add((_number(field, term[:-1]), -1))
        else:
            found.update((number, 0) for number in _expand(field, term))
    return frozenset(((number - field.low - 1) % 7, nth) for number, nth in found)


def _resolved(wanted: MonthDay, days: range) -> int | None:
    if abs(wanted.number) > len(days):
        return None
    day = days[wanted.number - (wanted.number > 0)]
    if not wanted.nearest_weekday or weekday(day) < 5:
        return day
    nearer, further = (day - 1, day + 2) if weekday(day) == 5 else (day + 1, day - 2)
    return nearer if nearer in days else further


@lru_cache(maxsize=16384)
def _chosen(rule: CronDays, month: int) -> tuple[int, ...]:
    if month % 12 + 1 not in rule.months or (rule.years and month // 12 not in rule.years):
        return ()
    days = days_in(month)
    by_date = set(days) if rule.month_days is None else {_resolved(wanted, days) for wanted in rule.month_days}
    by_weekday = set(days if rule.weekdays is None else ())
    for wanted, nth in rule.weekdays or ():
        each = days[(wanted - weekday(days[0])) % 7 :: 7]
        by_weekday.update(each if nth == 0 else each[-1:] if nth < 0 else each[nth - 1 : nth])
    chosen = by_date | by_weekday if rule.either else by_date & by_weekday
    return tuple(day for day in days if day in chosen)
