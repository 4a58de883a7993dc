"""The applied calendars and maintenance windows, as the pure code in timing/ takes them."""

import msgspec

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.definitions.settings import Settings
from hairspring_core.store.database import Database
from hairspring_core.timing.closures import ClosureSchedule


async def closure_schedule(database: Database, known: ClosureSchedule) -> ClosureSchedule:
    revision = await database.fetchval("select closures_revision from hairspring.installation")
    if revision == known.revision:
        return known
    rows = await database.fetch(
        "select name, spec from hairspring.definitions where section in ('settings', 'calendars')"
    )
    specs = {row["name"]: row["spec"] for row in rows}
    settings = msgspec.json.decode(specs.pop("", "{}"), type=Settings)
    return ClosureSchedule(
        revision, settings, {name: msgspec.json.decode(spec, type=Calendar) for name, spec in specs.items()}
    )
