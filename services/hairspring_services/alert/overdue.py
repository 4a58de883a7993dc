"""Notices triggers that have silently stopped. It needs nothing but PostgreSQL, since anything else may be the cause."""

from hairspring_core.store.alerts.overdue import raise_overdue
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.settings import applied_settings
from hairspring_core.values.times import parse_duration


async def watch_triggers(database: Database) -> float:
    grace = parse_duration((await applied_settings(database)).overdue_after)
    pause = min(10.0, max(0.2, grace / 6))
    await raise_overdue(database, grace, pause)
    return pause
