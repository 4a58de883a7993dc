"""Reads the recurrence rules of RFC 5545."""

import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from hairspring_core.schedules.days import DAY, HOUR, MINUTE, SECOND
from hairspring_core.values.data import excerpt, suggest

ELAPSED_UNITS = {"SECONDLY": SECOND, "MINUTELY": MINUTE, "HOURLY": HOUR}
_FREQUENCIES = (*ELAPSED_UNITS, "DAILY", "WEEKLY", "MONTHLY", "YEARLY")
_DAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_LISTS = {
    "BYSECOND": (0, 59),
    "BYMINUTE": (0, 59),
    "BYHOUR": (0, 23),
    "BYMONTHDAY": (-31, 31),
    "BYYEARDAY": (-366, 366),
    "BYWEEKNO": (-53, 53),
    "BYMONTH": (1, 12),
    "BYSETPOS": (-366, 366),
}
_PARTS = ("FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST", "BYDAY", *_LISTS)
_UNSUITED = {"BYMONTHDAY": ("WEEKLY",), "BYYEARDAY": ("DAILY", "WEEKLY", "MONTHLY"), "BYWEEKNO": _FREQUENCIES[:-1]}


class Rule(NamedTuple):
    """A part that is empty was not given."""

    frequency: str
    interval: int
    times: int | None  # COUNT
    until: str | None  # in ISO 8601, as `end_by` would have it
    week_start: int
    weekdays: tuple[tuple[int, int], ...]  # Monday is 0; then which of the month or year, or 0 for each
    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    month_days: tuple[int, ...]
    year_days: tuple[int, ...]
    weeks: tuple[int, ...]
    months: tuple[int, ...]
    positions: tuple[int, ...]


@lru_cache(maxsize=16384)
def parse_rrule(text: str) -> Rule:
    parts = _parts(text)
    frequency = parts.get("FREQ")
    if frequency not in _FREQUENCIES:
        raise ValueError(f"needs FREQ, as one of {', '.join(_FREQUENCIES)}")
    if "COUNT" in parts and "UNTIL" in parts:
        raise ValueError("takes COUNT or UNTIL, not both")
    for name, unsuited in _UNSUITED.items():
        if name in parts and frequency in unsuited:
            raise ValueError(f"{name} does not go with FREQ={frequency}")
    if [name for name in parts if name.startswith("BY")] == ["BYSETPOS"]:
        raise ValueError("BYSETPOS needs another BY part to choose from")
    if parts.get("WKST", "MO") not in _DAYS:
        raise ValueError(f"WKST takes one of {', '.join(_DAYS)}")
    rule = Rule(
        frequency,
        _number("INTERVAL", parts.get("INTERVAL", "1"), 1, 1_000_000_000),
        _number("COUNT", parts["COUNT"], 1, 1_000_000_000) if "COUNT" in parts else None,
        _until(parts["UNTIL"]) if "UNTIL" in parts else None,
        _DAYS.index(parts.get("WKST", "MO")),
        tuple(sorted({_weekday(term) for term in parts["BYDAY"].split(",")})) if "BYDAY" in parts else (),
        *(_numbers(name, parts.get(name)) for name in _LISTS),
    )
    if any(nth for _, nth in rule.weekdays) and (frequency not in ("MONTHLY", "YEARLY") or rule.weeks):
        raise ValueError("a numbered BYDAY, like 1FR, needs FREQ=MONTHLY, or FREQ=YEARLY without BYWEEKNO")
    if rule.interval * ELAPSED_UNITS.get(frequency, 0) > 366 * DAY:
        raise ValueError(f"with FREQ={frequency} the INTERVAL is at most a year; for a longer one use `every`")
    return rule


def _parts(text: str) -> dict[str, str]:
    if len(text) > 4000:
        raise ValueError("a rule holds up to 4,000 characters")
    text = text.strip().upper().removeprefix("RRULE:")
    if "DTSTART" in text:
        raise ValueError("takes the rule alone; put DTSTART in `start_at`, and its zone in `timezone`")
    if re.search("EXDATE|EXRULE|RDATE", text):
        raise ValueError("takes one rule alone; put the days to leave out in a calendar")
    parts: dict[str, str] = {}
    for part in filter(str.strip, text.split(";")):
        name, _, value = (piece.strip() for piece in part.partition("="))
        if name not in _PARTS:
            hint = suggest(name, _PARTS) or "; write one like FREQ=WEEKLY;BYDAY=MO"
            raise ValueError(f"{excerpt(name, 60)!r} is not part of a rule{hint}")
        if name in parts:
            raise ValueError(f"{name} appears twice; keep one")
        parts[name] = value
    return parts


def _number(name: str, text: str, low: int, high: int) -> int:
    if not re.fullmatch(r"\s*[+-]?[0-9]{1,10}\s*", text) or not low <= int(text) <= high or low < 0 == int(text):
        raise ValueError(f"{name} takes {low} to {high:,}{' except 0' if low < 0 else ''}, not {excerpt(text, 60)!r}")
    return int(text)


def _numbers(name: str, text: str | None) -> tuple[int, ...]:
    return () if text is None else tuple(sorted({_number(name, term, *_LISTS[name]) for term in text.split(",")}))


def _weekday(term: str) -> tuple[int, int]:
    nth, name = term.strip()[:-2], term.strip()[-2:]
    if name not in _DAYS:
        raise ValueError(f"BYDAY takes days like MO, 1FR or -1SU, not {excerpt(term, 60)!r}")
    return _DAYS.index(name), _number("the number in BYDAY", nth, -53, 53) if nth else 0


def _until(text: str) -> str:
    try:
        if not re.fullmatch(r"[12][0-9]{7}(T[0-9]{6}Z?)?|9999[0-9TZ]+", text):
            raise ValueError
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"UNTIL takes 20270301T090000Z or 20270301, not {excerpt(text, 60)!r}") from None
    if moment.year == 9999:  # some calendars' way of saying never, and too near the end of dates to do sums with
        moment = moment.replace(year=3000)
    return moment.isoformat() if "T" in text else moment.date().isoformat()
