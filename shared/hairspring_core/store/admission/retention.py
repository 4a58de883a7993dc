"""Deletes starts that no rate limit counts any more. Each function returns how many rows it took, up to `most`."""

from hairspring_core.store.database import Database


async def delete_rate_log(database: Database, most: int) -> int:
    return await database.execute(
        """delete from hairspring.rate_log where ctid = any(array(
               select ctid from hairspring.rate_log where expires_at < now() order by expires_at limit $1 for update skip locked))""",
        most,
    )
