"""Notices triggers that have silently stopped. It needs nothing but PostgreSQL, since anything else may be the cause."""

import msgspec

from hairspring.definitions.settings import Settings
from hairspring.store.database import Database
from hairspring.values.times import parse_duration


async def watch_triggers(database: Database) -> float:
    spec = await database.fetchval("select spec from hairspring.definitions where section = 'settings'")
    grace = parse_duration(msgspec.json.decode(spec or "{}", type=Settings).overdue_after)
    pause = min(10.0, max(0.2, grace / 6))
    await database.execute("select hairspring.watch_triggers($1, $2)", grace, pause)
    return pause
