"""Deletes the stored events that no wait can ask for any more."""

from hairspring_core.store.database import Database


async def delete_arrivals(database: Database, most: int) -> int:
    count: int = await database.fetchval("select fn.expire_arrivals($1)", most)
    return count
