"""Calendar files, as the dates that a calendar would have listed."""

from datetime import date
from typing import Any

from hairspring_core.schedules.calendar_csv import read_csv
from hairspring_core.schedules.calendar_ics import read_ics


def read_calendar_file(name: str, content: bytes, own_zone: str = "", default_zone: str = "") -> dict[str, list[Any]]:
    """`dates` and `yearly` in a calendar's written form. The ValueError names the file, the line and the remedy."""
    # Only the dates are read, so a holiday's name in some other encoding does no harm.
    text = content.decode("utf-8-sig", errors="replace")
    is_ics = name.lower().endswith((".ics", ".ical")) or text.lstrip().upper().startswith("BEGIN:VCALENDAR")
    try:
        spans, yearly = read_ics(text, own_zone, default_zone) if is_ics else read_csv(text)
    except ValueError as error:
        raise ValueError(f"{name}, {error}") from None
    if not spans and not yearly:
        raise ValueError(f"{name} holds no dates; it must be ICS or CSV in UTF-8, with dates like 2027-12-24")
    return {"dates": [_written(*span) for span in sorted(set(spans))], "yearly": sorted(set(yearly))}


def _written(first: date, last: date) -> str | dict[str, str]:
    return first.isoformat() if first == last else {"from": first.isoformat(), "to": last.isoformat()}
