"""Notices triggers that have silently stopped. It needs nothing but PostgreSQL, since anything else may be the cause."""

from hairspring.store.database import Database
from hairspring.store.settings import applied_settings
from hairspring.values.times import parse_duration


async def watch_triggers(database: Database) -> float:
    grace = parse_duration((await applied_settings(database)).overdue_after)
    pause = min(10.0, max(0.2, grace / 6))
    await database.execute("select hairspring.watch_triggers($1, $2)", grace, pause)
    return pause
