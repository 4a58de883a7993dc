"""The applied calendars and maintenance windows, as the pure code in timing/ takes them."""

import msgspec

from hairspring.definitions.calendars import Calendar
from hairspring.definitions.settings import Settings
from hairspring.store.database import Database
from hairspring.timing.outlook import Forecaster


async def forecaster(database: Database, known: Forecaster) -> Forecaster:
    revision = await database.fetchval("select outlook_revision from hairspring.installation")
    if revision == known.revision:
        return known
    rows = await database.fetch(
        "select name, spec from hairspring.definitions where section in ('settings', 'calendars')"
    )
    specs = {row["name"]: row["spec"] for row in rows}
    settings = msgspec.json.decode(specs.pop("", "{}"), type=Settings)
    return Forecaster(
        revision, settings, {name: msgspec.json.decode(spec, type=Calendar) for name, spec in specs.items()}
    )
