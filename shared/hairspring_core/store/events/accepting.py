"""Writes events that came by HTTP to the inbox."""

from hairspring_core.store.database import Database
from hairspring_core.store.events.inbox import NewEvent


async def accept_events(database: Database, events: list[NewEvent], capacity: int) -> bool:
    """False, with nothing written, if the inbox is full. `capacity` is in bytes."""
    return bool(await database.fetchval("select fn.accept_events($1, $2)", events, capacity))
