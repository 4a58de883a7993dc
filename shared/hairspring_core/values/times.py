"""Durations and instants. Inside Hairspring both are seconds, as floats; an instant counts from the Unix epoch."""

import re
from datetime import UTC, datetime, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from hairspring_core.values.data import excerpt, suggest

_UNITS = {"d": 86400.0, "h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}
# A capital M could mean months, so it alone is not read in either case.
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?)\s*((?i:ms|[dhs])|m)\s*")
_DURATION = re.compile(rf"\s*(?:{_PART.pattern})+")
_INSTANT = re.compile(r"\d{4}-\d\d-\d\d(?:[Tt ]|$)")  # Python would take the minus of an offset for a separator
_LONGEST = 36500 * 86400


@lru_cache(maxsize=1024)
def parse_duration(text: str) -> float:
    if len(text) > 64 or not _DURATION.fullmatch(text):
        raise ValueError(f"{excerpt(text)!r} is not a duration; write one like 500ms, 30s, 45m, 1h30m or 7d")
    seconds = sum(float(number) * _UNITS[unit.lower()] for number, unit in _PART.findall(text))
    if seconds > _LONGEST:
        raise ValueError(f"{text!r} is longer than the limit of 100 years")
    return round(seconds, 6)


def format_duration(seconds: float) -> str:
    left, parts = round(seconds * 1000), []
    for unit, size in _UNITS.items():
        count, left = divmod(left, round(size * 1000))
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"


@cache
def _zone_names() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones() - {"localtime"}}


@lru_cache(maxsize=1024)
def parse_zone(name: str) -> tzinfo:
    if name.upper() == "UTC":
        return UTC
    if known := _zone_names().get(name.casefold()):
        return ZoneInfo(known)
    hint = suggest(name, _zone_names().values()) or "; write one like Europe/Berlin"
    raise ValueError(f"{excerpt(name)!r} is not an IANA time zone{hint}")


def place(wall: datetime, zone: tzinfo) -> float:
    """The instant of a wall-clock time: the first if it occurs twice, the end of the gap if it never does."""
    first = wall.replace(tzinfo=zone, fold=0).timestamp()
    second = wall.replace(tzinfo=zone, fold=1).timestamp()
    if first <= second:
        return first
    low, high = int(second), int(first) + 1
    while high - low > 1:
        middle = (low + high) // 2
        if datetime.fromtimestamp(middle, zone).replace(tzinfo=None) > wall:
            high = middle
        else:
            low = middle
    return float(high)


def parse_instant(text: str, zone: tzinfo = UTC) -> float:
    """Reads ISO 8601. `zone` applies when the text has no offset."""
    try:
        if not _INSTANT.match(text):
            raise ValueError
        moment = datetime.fromisoformat(text.upper())
        moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)  # overflows at the ends of the calendar
        return moment.timestamp() if moment.tzinfo else place(moment, zone)
    except ValueError, OverflowError:
        raise ValueError(f"{excerpt(text)!r} is not an instant; write one like 2027-03-01T09:00:00Z") from None


def format_instant(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()[:-6] + "Z"
