"""A schedule in plain English.

Cron expressions are described from their parsed fields, the same ones that decide when they fire. Describing the
text would get Quartz's weekday numbers wrong, and call */25 "every 25 minutes".
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo

from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.schedules import Daily, Monthly, OffDays, Schedule, Weekly
from hairspring_core.schedules import phrases
from hairspring_core.schedules.cron import Cron, MonthDay, parse_cron
from hairspring_core.schedules.days import WEEKDAYS, parse_time_of_day
from hairspring_core.schedules.phrases import counted, each, joined, ordinal
from hairspring_core.schedules.rrule import ELAPSED_UNITS, Rule, parse_rrule
from hairspring_core.values.times import parse_duration, parse_zone

_UNITS = {"SECONDLY": "second", "MINUTELY": "minute", "HOURLY": "hour", "DAILY": "day"}
_UNITS |= {"WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
_OFF_DAYS = {
    "skip": "except on non-working days",
    "next": "moving from a non-working day to the next working day",
    "previous": "moving from a non-working day to the previous working day",
}


def describe(
    schedule: Schedule, default_zone: str, calendar_name: str | None = None, off_days: OffDays = "skip"
) -> str:
    zone = parse_zone(schedule.timezone or default_zone)
    clauses = [f"{_form(schedule, zone)} ({zone})"]
    if schedule.start_at:
        clauses.append(f"from {phrases.moment(schedule.start_at, zone)}")
    rule = parse_rrule(schedule.rrule) if schedule.rrule else None
    clauses += [f"through {phrases.moment(end, zone)}" for end in (rule and rule.until, schedule.end_by) if end]
    if rule and rule.times:
        clauses.append(f"{counted(rule.times, 'time')} in all")
    if schedule.end_after:
        clauses.append(f"ending after {counted(schedule.end_after, 'firing')}")
    if calendar_name:
        clauses.append(f"{_OFF_DAYS[off_days]} of the calendar {calendar_name!r}")
    if schedule.spread and (spread := parse_duration(schedule.spread)):
        clauses.append(f"up to {phrases.duration(spread)} later")
    sentence = ", ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _form(schedule: Schedule, zone: tzinfo) -> str:
    if schedule.at:
        return f"once, on {phrases.moment(schedule.at, zone)}"
    if schedule.cron:
        return _cron(parse_cron(schedule.cron))
    if schedule.rrule:
        start = phrases.local(schedule.start_at, zone) if schedule.start_at else None
        return _rule(parse_rrule(schedule.rrule), start)
    if schedule.every:
        text = "every " + phrases.duration(parse_duration(schedule.every), bare_one=True)
        if schedule.between:
            opens, closes = map(parse_time_of_day, schedule.between)
            text += f" from {phrases.clock(opens)} to {phrases.clock(closes)}{' the next day' * (closes < opens)}"
            return text + (f", opening on {_named(schedule.weekdays)}" if schedule.weekdays else "")
        return text + (f" on {_named(schedule.weekdays)}" if schedule.weekdays else "")
    form = schedule.daily or schedule.weekly or schedule.monthly
    assert form is not None
    return f"{_days(form)} at {joined(map(phrases.clock, sorted(set(map(parse_time_of_day, listed(form.at))))))}"


def _named(names: str | Sequence[str]) -> str:
    return phrases.weekdays(map(WEEKDAYS.index, [names] if isinstance(names, str) else names))


def _days(form: Daily | Weekly | Monthly) -> str:
    if isinstance(form, Daily) and form.weekdays and form.interval == 1:
        return f"on {_named(form.weekdays)}"
    if isinstance(form, Daily):
        return each(form.interval, "day") + (f", on {_named(form.weekdays)} only," if form.weekdays else "")
    if isinstance(form, Weekly):
        return f"{each(form.interval, 'week')} on {_named(form.weekdays)}"
    if form.day:
        day = "the last day" if form.day == 31 else f"the {ordinal(form.day)}"
        day += " (or the last day of a shorter month)" if form.day in (29, 30) else ""
    elif isinstance(form.of, list) or form.of in WEEKDAYS:
        names = [name for index, name in enumerate(phrases.DAY_NAMES) if WEEKDAYS[index] in form.of]
        day = joined(f"the {form.nth} {name}" for name in names)
    else:
        day = f"the {form.nth} {str(form.of).replace('_', ' ')}"
    shift = f"{counted(abs(form.offset_days), 'day')} {'before' if form.offset_days < 0 else 'after'}"
    return f"{shift if form.offset_days else 'on'} {day} of {each(form.interval, 'month')}"


def _numbered_weekdays(wanted: Iterable[tuple[int, int]], of: str) -> str:
    plain = [day for day, nth in wanted if not nth]
    numbered = [f"the {ordinal(nth)} {phrases.DAY_NAMES[day]}" for day, nth in sorted(wanted) if nth]
    parts = [phrases.weekdays(plain)] if plain else []
    return " and ".join([*parts, f"{joined(numbered)} of the {of}"] if numbered else parts)


def _month_days(wanted: Iterable[MonthDay]) -> str:
    plain = [day.number for day in wanted if not day.nearest_weekday]
    parts = [f"the {phrases.places(plain)} day"] if plain else []
    for number in sorted(day.number for day in wanted if day.nearest_weekday):
        parts.append("the last weekday" if number == -1 else f"the weekday nearest the {ordinal(number)} day")
    return f"{joined(parts)} of the month"


def _cron(cron: Cron) -> str:
    days, text = cron.days, phrases.times(cron.hours, cron.minutes, cron.seconds)
    chosen = [_month_days(days.month_days)] if days.month_days else []
    if days.weekdays:
        chosen.append(_numbered_weekdays(days.weekdays, "month"))
    if chosen:
        text += " on " + (" and also on " if days.either else " when it falls on ").join(chosen)
    elif text.startswith("at") and len(cron.hours) < 24:
        text += " every day"
    if len(days.months) < 12:
        text += f", in {phrases.months(days.months)}"
    return text + (f", in {phrases.spans(days.years)}" if days.years else "")


def _rule(rule: Rule, start: datetime | None) -> str:
    unit = _UNITS[rule.frequency]
    text = each(rule.interval, unit)
    if rule.week_start and (rule.weeks or (unit == "week" and rule.interval > 1)):
        text += f" (weeks start on {phrases.DAY_NAMES[rule.week_start]})"
    if rule.months:
        text += f" in {phrases.months(rule.months)}"
    if rule.weeks:
        text += f" in the {phrases.places(rule.weeks)} week"
    if chosen := _rule_days(rule, start):
        text += " on " + " when it falls on ".join(chosen)
    text += _rule_times(rule, start)
    if rule.positions:
        text += f", taking only the {phrases.places(rule.positions)} of these in each {unit}"
    return text


def _rule_days(rule: Rule, start: datetime | None) -> list[str]:
    chosen = [f"the {phrases.places(rule.year_days)} day of the year"] if rule.year_days else []
    if rule.month_days:
        chosen.append(_month_days([MonthDay(number) for number in rule.month_days]))
    if rule.weekdays:
        of = "year" if rule.frequency == "YEARLY" and not rule.months else "month"
        chosen.append(_numbered_weekdays(rule.weekdays, of))
    if chosen or not start:
        return chosen
    if rule.frequency == "WEEKLY" or rule.weeks:
        return [phrases.DAY_NAMES[start.weekday()]]
    if rule.frequency == "YEARLY" and not rule.months:
        return [f"{start.day} {phrases.MONTH_NAMES[start.month - 1]}"]
    return [f"the {ordinal(start.day)}"] if rule.frequency in ("MONTHLY", "YEARLY") else []


def _rule_times(rule: Rule, start: datetime | None) -> str:
    if rule.frequency not in ELAPSED_UNITS and (start or rule.hours):
        start = start or datetime.min
        hours, minutes = rule.hours or (start.hour,), rule.minutes or (start.minute,)
        text = phrases.times(hours, minutes, rule.seconds or (start.second,))
        return f" {text}" if text.startswith("at") else f", {text}"
    parts = (("at second", rule.seconds), ("at minute", rule.minutes))
    text = "".join(f" {name} {phrases.spans(values)}" for name, values in parts if values)
    return text + (f" {phrases.hours(rule.hours)}" if rule.hours else "")
