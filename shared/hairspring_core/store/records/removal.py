"""Removes the records of runs and triggers that are gone."""

from hairspring_core.store.database import Database


async def sweep_records(database: Database, most: int) -> bool:
    """Returns whether it found anything to do."""
    owners = await database.fetchval("select fn.sweep_record_owners($1)", most)
    sets = await database.fetchval("select fn.sweep_record_sets($1)", most)
    return bool(owners or sets)
