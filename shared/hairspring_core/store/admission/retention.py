"""Keeps admission's tables small."""

from hairspring_core.store.database import Database


async def delete_rate_log(database: Database, most: int) -> int:
    """Of starts that no rate limit counts any more. Returns how many rows it took."""
    return await database.execute(
        """delete from hairspring.rate_log where ctid = any(array(
               select ctid from hairspring.rate_log where expires_at < now() order by expires_at limit $1 for update skip locked))""",
        most,
    )


async def renew_tables(database: Database, most_pages: int) -> None:
    """Writes afresh those that another's long transaction has kept a vacuum from emptying."""
    await database.execute("select fn.renew_admission_tables($1)", most_pages)
