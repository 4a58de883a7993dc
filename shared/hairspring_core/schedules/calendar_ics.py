"""Reads the days that the events of an iCalendar file cover."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import islice
from typing import Any, NamedTuple

from hairspring_core.schedules.days import EPOCH_DAY
from hairspring_core.schedules.recurrence import Recurrence
from hairspring_core.schedules.rrule import ELAPSED_UNITS, Rule, parse_rrule
from hairspring_core.values.data import excerpt
from hairspring_core.values.times import parse_zone

LAST_REPEAT = date(2099, 12, 31)
MOST_DATES = 50_000
_NEEDED = re.compile(r"(DTSTART|DTEND|DURATION|RRULE|RDATE|EXDATE|EXRULE|STATUS|UID|RECURRENCE-ID)[:;]", re.IGNORECASE)


class _Property(NamedTuple):
    line: int
    text: str

    @property
    def value(self) -> str:
        return self.text.rpartition(":")[2].strip()

    def refuse(self, why: str) -> ValueError:
        return ValueError(f"line {self.line}: {excerpt(self.text, 80)!r} {why}")


type _Event = dict[str, list[_Property]]


def read_ics(text: str, own: str = "", default: str = "") -> tuple[list[tuple[date, date]], list[str]]:
    """A time in UTC falls on its day in the calendar's `own` zone, else in the file's, else in the `default`."""
    lines = _unfolded(text)
    stated = _zone(next((line.value for line in lines if line.text.upper().startswith("X-WR-TIMEZONE")), ""))
    events = list(_events(lines))
    # An event with a RECURRENCE-ID stands in for one occurrence of the event with the same UID.
    replaced: dict[str, list[_Property]] = {}
    for event in events:
        replaced.setdefault(_value(event, "UID"), []).extend(event.get("RECURRENCE-ID", ()))
    spans: list[tuple[date, date]] = []
    yearly: list[str] = []
    for event in events:
        if _value(event, "STATUS").upper() == "CANCELLED":
            continue
        zone = _zone(own) or stated or _zone(default)
        if not stated and _is_whole_days_in_utc(event):
            zone = None
        start, length = _extent(event, zone)
        left_out = event.get("EXDATE", []) + ([] if "RECURRENCE-ID" in event else replaced[_value(event, "UID")])
        rules = [_rule(line) for line in event.get("RRULE", ())]
        if rules and not left_out and "RDATE" not in event and (days := _yearly(rules, start, length)):
            yearly += days
            continue
        starts = {start.date(), *_days(event.get("RDATE", []), zone)}
        for rule in rules:
            starts.update(_repeats(rule, start, _own_zone(event["DTSTART"][0]) or zone))
        spans += [(day, day + length) for day in starts - _days(left_out, zone)]
        if len(spans) > MOST_DATES:
            raise event["DTSTART"][0].refuse(
                f"takes the file past {MOST_DATES:,} dates; for days off each week use `weekends`"
            )
    return spans, yearly


def _unfolded(text: str) -> list[_Property]:
    """icalendar could read the whole file, but it would not say on which line a fault is."""
    lines: list[tuple[int, list[str]]] = []
    for number, line in enumerate(re.split(r"\r*\n|\r", text), 1):
        if lines and line.startswith((" ", "\t")) and not _NEEDED.match(line.lstrip()) and not _boundary(line):
            lines[-1][1].append(line[1:])
        elif line.strip():
            lines.append((number, [line]))
    return [_Property(number, "".join(parts).strip()) for number, parts in lines]


def _boundary(text: str) -> re.Match[str] | None:
    return re.fullmatch(r"(BEGIN|END): ?(V[A-Z]+|STANDARD|DAYLIGHT|X-[A-Z-]+)", text.strip().upper())


def _zone(name: str) -> tzinfo | None:
    try:
        return parse_zone(name) if name else None
    except ValueError:
        return None


def _own_zone(line: _Property) -> tzinfo | None:
    named = re.search(r'TZID="?([^:;"]+)', line.text)
    return _zone(named[1]) if named else None


def _events(lines: list[_Property]) -> Iterator[_Event]:
    inside: list[tuple[str, _Property]] = []
    event: _Event = {}
    for line in lines:
        boundary = _boundary(line.text)
        if boundary and boundary[1] == "BEGIN":
            inside.append((boundary[2], line))
        elif boundary:
            if not inside:
                raise line.refuse("has no BEGIN; export the file again")
            if inside[-1][0] != boundary[2]:
                break
            kind, opening = inside.pop()
            if kind == "VEVENT":
                yield {"BEGIN": [opening], **event}
                event = {}
        elif inside and inside[-1][0] == "VEVENT" and (name := _NEEDED.match(line.text)):
            event.setdefault(name[1].upper(), []).append(line)
    if inside:
        raise inside[-1][1].refuse("has no END, so the file may be cut short; export it again")


def _value(event: _Event, name: str) -> str:
    return event[name][0].text.partition(":")[2].strip() if name in event else ""


def _is_whole_days_in_utc(event: _Event) -> bool:
    """As some programs write an all-day event."""
    ends = [line.value.upper() for name in ("DTSTART", "DTEND") for line in event.get(name, ())]
    return all(end.endswith("T000000Z") for end in ends) and _value(event, "DURATION").upper()[-1:] in ("", "D", "W")


def _parsed(line: _Property, text: str, kind: type) -> Any:
    from icalendar.prop import vDDDTypes

    text = re.sub(r"^(\d{4})-(\d\d)-(\d\d)$", r"\1\2\3", text.strip().upper())
    try:
        value = vDDDTypes.from_ical(text)  # type: ignore[no-untyped-call]
    except ValueError, OverflowError:
        value = None
    if not isinstance(value, kind) or (isinstance(value, date) and not 1600 <= value.year <= 2999):
        raise line.refuse(
            f"cannot be read; write {'a duration like P1D' if kind is timedelta else 'a date like 20271224'}"
        )
    return value


def _moment(line: _Property, text: str, zone: tzinfo | None) -> datetime:
    """As the clock showed it. Only a time in UTC keeps a zone: the calendar's, where that is known."""
    value = _parsed(line, text, date)
    if not isinstance(value, datetime):
        return datetime(value.year, value.month, value.day)
    return value.astimezone(zone or UTC) if value.tzinfo else value


def _days(lines: list[_Property], zone: tzinfo | None) -> set[date]:
    return {_moment(line, text, zone).date() for line in lines for text in line.value.split(",")}


def _extent(event: _Event, zone: tzinfo | None) -> tuple[datetime, timedelta]:
    """When an event starts, and how many days later its last day is."""
    if "DTSTART" not in event:
        raise event["BEGIN"][0].refuse("is an event with no DTSTART; give it a date, or remove it")
    if "EXRULE" in event:
        raise event["EXRULE"][0].refuse("is no longer part of iCalendar; list the days with EXDATE")
    line = event["DTSTART"][0]
    end = start = _moment(line, line.value, zone)
    if "DTEND" in event:
        line = event["DTEND"][0]
        end = _moment(line, line.value, zone)
    elif "DURATION" in event:
        line = event["DURATION"][0]
        end = start + max(timedelta(days=-1), min(_parsed(line, line.value, timedelta), timedelta(days=36500)))
    begins, ends = start.replace(tzinfo=None), end.replace(tzinfo=None)
    if ends < begins:
        raise line.refuse("ends the event before it starts; correct it")
    length = max(begins, ends - timedelta(seconds=1)).date() - begins.date()  # the end is exclusive
    if length and start.tzinfo and not zone and (start.hour or start.minute):
        raise line.refuse("is in UTC, so its local days are unknown; give the calendar a timezone")
    return start, length


def _rule(line: _Property) -> Rule:
    try:
        rule = parse_rrule(line.value)
    except ValueError as error:
        raise line.refuse(f"cannot be read: {error}") from None
    if rule.frequency in ELAPSED_UNITS:
        raise line.refuse("repeats within a day; a calendar takes FREQ=DAILY or longer")
    return rule


def _yearly(rules: list[Rule], start: datetime, length: timedelta) -> list[str]:
    """The days of an event that is on the same dates every year, for ever. Nothing for any other."""
    same_dates = all(
        rule._replace(months=(), month_days=(), week_start=0) == parse_rrule("FREQ=YEARLY")
        and (rule.months, rule.month_days) in (((), ()), ((start.month,), ()), ((start.month,), (start.day,)))
        for rule in rules
    )
    days = [f"{start + timedelta(days=later):%m-%d}" for later in range(min(length.days + 1, 367))]
    crosses_leap_day = "02-28" in days[:-1] or (len(days) > 1 and "02-29" in days)
    return days if same_dates and not crosses_leap_day else []


def _repeats(rule: Rule, start: datetime, zone: tzinfo | None) -> Iterator[date]:
    last = LAST_REPEAT
    if rule.until:
        until = datetime.fromisoformat(rule.until if "T" in rule.until else f"{rule.until}T23:59:59")
        if until.tzinfo and zone and start.time() != datetime.min.time():
            until = until.astimezone(zone) - (start - start.replace(hour=0, minute=0, second=0))
        last = min(last, until.date())
    first = start.toordinal() if rule.times else max(start.toordinal(), EPOCH_DAY)
    agenda = Recurrence(rule, start).agenda(first, last.toordinal())
    return (date.fromordinal(day) for day, _ in islice(agenda, rule.times))
