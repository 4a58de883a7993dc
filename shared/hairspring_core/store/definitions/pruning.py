"""Removes the definitions, and the sets of SQL functions, that nothing uses any more."""

from hairspring_core.store.database import Database


async def prune(database: Database, most: int) -> bool:
    """Returns whether there is more to do."""
    has_more: bool = await database.fetchval("select fn.prune($1)", most)
    return has_more


async def sweep_deleted(database: Database, most: int) -> bool:
    """Clears up after deleted triggers, and returns whether there is more to do."""
    has_more: bool = await database.fetchval("select fn.sweep_deleted($1)", most)
    return has_more


async def drop_unused_function_sets(database: Database) -> None:
    await database.execute("select fn.drop_unused_sets()")
