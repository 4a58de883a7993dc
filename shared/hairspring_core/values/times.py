"""Durations and instants. Inside Hairspring both are seconds, as floats; an instant counts from the Unix epoch."""

import re
from datetime import UTC, datetime, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from hairspring._durations import format_duration as format_duration
from hairspring._durations import parse_duration as parse_duration
from hairspring_core.values.data import excerpt, suggest

_INSTANT = re.compile(r"\d{4}-\d\d-\d\d(?:[Tt ]|$)")  # Python would take the minus of an offset for a separator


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
