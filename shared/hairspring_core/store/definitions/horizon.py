"""How far back the history of definitions reaches. The clock prunes what ended before that."""

from hairspring_core.store.database import Database


async def horizon(database: Database) -> int:
    """The oldest revision that is still known in full."""
    revision: int = await database.fetchval("select revision from hairspring.horizon")
    return revision


async def is_behind_horizon(database: Database, revision: int, arrived_at: float) -> bool:
    """An event with no revision, -1, is either that old, or came while its stream was not being read."""
    query = """select $1::bigint < id and ($1 >= 0 or id > 0 and to_timestamp($2) < applied_at)
               from hairspring.revisions where id = (select revision from hairspring.horizon)"""
    return bool(await database.fetchval(query, revision, arrived_at))
