"""The applied calendars and maintenance windows, as the pure code in timing/ takes them."""

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.definitions.settings import Settings
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.settings import decode_settings
from hairspring_core.store.definitions.specs import UnreadableDefinition, reading_definition
from hairspring_core.timing.closures import ClosureSchedule
from hairspring_core.values import data


async def closure_schedule(database: Database, known: ClosureSchedule) -> ClosureSchedule:
    """Raises UnreadableDefinition if any part of it cannot be read."""
    schedule = await readable_closure_schedule(database, known)
    if problem := schedule.unreadable_settings or next(iter(schedule.unreadable_calendars.values()), None):
        raise UnreadableDefinition(problem)
    return schedule


async def readable_closure_schedule(database: Database, known: ClosureSchedule) -> ClosureSchedule:
    """For a caller that heeds what the schedule says is unreadable. That is read again at each call."""
    revision = await database.fetchval("select closures_revision from hairspring.installation")
    if revision == known.revision and not (known.unreadable_settings or known.unreadable_calendars):
        return known
    rows = await database.fetch(
        "select name, spec from hairspring.definitions where section in ('settings', 'calendars')"
    )
    specs = {row["name"]: row["spec"] for row in rows}
    try:
        with reading_definition("the settings' timezone or maintenance"):
            schedule = ClosureSchedule(revision, decode_settings(specs.pop("", "{}"), "timezone", "maintenance"), {})
    except UnreadableDefinition as error:
        schedule = ClosureSchedule(revision, Settings(), {})
        schedule.unreadable_settings, schedule.unreadable_calendars = str(error), dict.fromkeys(specs, str(error))
        return schedule
    for name, spec in specs.items():
        try:
            with reading_definition(f"the calendar {name!r}"):
                schedule.add_calendar(name, data.decode_as(spec, Calendar))
        except UnreadableDefinition as error:
            schedule.unreadable_calendars[name] = str(error)
    return schedule
