"""Removes messages that are past their time."""

from hairspring_core.store.alerts.retention import delete_messages
from hairspring_core.store.database import Database

_BATCH = 5000


async def expire_messages(database: Database) -> float:
    deleted, retention = await delete_messages(database, _BATCH)
    return 0.0 if deleted >= _BATCH else min(60.0, max(1.0, retention / 4))
