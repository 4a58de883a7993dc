"""Durations, as definitions and workers write them."""

import re
from functools import lru_cache

from hairspring._json import excerpt

_UNITS = {"d": 86400.0, "h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}
# A capital M could mean months, so it alone is not read in either case.
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?)\s*((?i:ms|[dhs])|m)\s*")
_DURATION = re.compile(rf"\s*(?:{_PART.pattern})+")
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
