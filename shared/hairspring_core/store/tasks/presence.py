"""Which workers are present."""

from hairspring_core.store.database import Database


async def present_workers(database: Database, pools: list[str]) -> dict[str, list[str]]:
    """Their names, by pool."""
    rows = await database.fetch(
        """select pool, array_agg(name order by name) from hairspring.workers
           where pool = any($1) and present_until > now() group by pool""",
        pools,
    )
    return {row[0]: row[1] for row in rows}
