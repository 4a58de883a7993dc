"""Runs that are paused for a trigger's records."""

from hairspring_core.store.database import Database


async def end_record_waits(database: Database, entry: bytes) -> int:
    """Sends `entry` to the runs whose records have come, and returns how many there were."""
    query = "select fn.end_record_waits($1) where exists (select from hairspring.record_waits)"
    return await database.fetchval(query, entry) or 0
